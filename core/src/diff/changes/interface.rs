//! Compares exports, imports and the start function.

use std::collections::BTreeSet;

use super::Finder;
use super::owners::Lead;
use crate::diff::toolchain::has_minified_exports;
use crate::diff::{ChangeKind, Place, State};
use crate::wasm::module::Item;
use crate::{Both, Side};

impl Finder<'_> {
    pub(super) fn exports(&mut self) {
        let modules = self.builds.modules;
        let names: BTreeSet<&String> =
            modules.old.exports.keys().chain(modules.new.exports.keys()).collect();
        for name in names {
            let items = modules.map(|module| module.exports.get(name).copied());
            let wit_types = modules.map(|module| module.component.as_ref()?.exports.get(name));
            let is_same = items.transpose().is_some_and(|items| self.builds.is_same_item(items))
                && wit_types.agree();
            if !is_same && !self.is_dealt_anew(items) {
                let side = if items.new.is_some() { Side::New } else { Side::Old };
                let change = self.add_named(
                    ChangeKind::Interface,
                    name.clone(),
                    Place { side, ..Place::default() },
                    (),
                );
                self.seed_both(change, |_| State::Export(name.clone()));
                for (side, item) in items.iter() {
                    if let Item::Function(function) = item {
                        self.owners.spread(side, Lead::Function(*function), Some(change));
                    }
                }
            }
        }
        let starts = modules.map(|module| module.start);
        if starts != Both::default()
            && !starts.transpose().is_some_and(|it| self.builds.functions.contains(it))
        {
            let change =
                self.add_named(ChangeKind::Interface, "start".to_owned(), Place::default(), ());
            self.seed_both(change, |_| State::Start);
            starts.iter().for_each(|(side, &start)| {
                self.owners.spread(side, Lead::Function(start), Some(change))
            });
        }
    }

    /// An import that a change calls is part of that change.
    pub(super) fn imports(&mut self) {
        let (builds, items) = (self.builds, &self.builds.items);
        let mut seen = BTreeSet::new();
        for side in [Side::New, Side::Old] {
            let module = builds.modules[side];
            let functions = module.functions.iter().filter(|(id, _)| {
                match builds.functions.partner(side, *id) {
                    Some(partner) => {
                        module.imported(*id) != builds.modules[side.other()].imported(partner)
                    }
                    None => self.owners.of(side, Lead::Function(*id)).flatten().is_none(),
                }
            });
            let mut imports: Vec<_> = functions.map(|(_, function)| &function.import).collect();
            let globals = items.globals.lone(side, &module.globals);
            imports
                .extend(globals.filter(|it| it.string_constant().is_none()).map(|it| &it.import));
            imports.extend(items.tables.lone(side, &module.tables).map(|it| &it.import));
            imports.extend(items.memories.lone(side, &module.memories).map(|it| &it.import));
            imports.extend(items.tags.lone(side, &module.tags).map(|it| &it.import));
            for name in imports
                .into_iter()
                .flatten()
                .map(ToString::to_string)
                .filter(|it| seen.insert(it.clone()))
            {
                let change = self.add_named(
                    ChangeKind::Interface,
                    name,
                    Place { side, ..Place::default() },
                    "import",
                );
                self.seed_both(change, |_| State::Start);
            }
        }
    }

    /// Whether a minifier gave a name to something else, and what had the name another one.
    fn is_dealt_anew(&self, items: Both<Option<Item>>) -> bool {
        let builds = self.builds;
        let is_still_exported = |(side, &item): (Side, &Item)| {
            let mut others = builds.modules[side.other()].exports.values();
            others.any(|&other| {
                builds.is_same_item(Both::from_fn(|it| if it == side { item } else { other }))
            })
        };
        Side::BOTH.into_iter().all(|side| has_minified_exports(builds.modules[side]))
            && items.iter().all(is_still_exported)
    }
}
