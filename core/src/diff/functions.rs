//! Pairs the functions of two builds, on the surest evidence first: names, then places in paired
//! callers and in the table, then content.

use std::hash::Hash;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builds::Builds;
use super::toolchain::has_minified_exports;
use super::{Pairing, sequences};
use crate::wasm::module::FuncId;
use crate::{Both, Side, digest_of};

/// Each round can settle one more level of functions that differ only in what they call.
const ROUNDS: usize = 8;
/// The share of its code that a function must keep, to be known without a name, and under another
/// one.
const LIKENESS_OF_AN_EDIT: f64 = 0.5;
const LIKENESS_OF_A_RENAME: f64 = 0.85;
/// The most comparisons that the search for look-alikes may make.
const COMPARISONS: usize = 1 << 12;

pub(super) fn pair(builds: &Builds<'_>) -> Pairing<FuncId> {
    let mut pairer = Pairer::new(builds);
    pairer.by_declaration();
    let is_minified = has_minified_exports(builds.modules.old);
    pairer.by_export(|_, _| !is_minified);
    pairer.by_content();
    pairer.by_export(|pairer, pair| pairer.likeness(pair) >= LIKENESS_OF_AN_EDIT);
    for _ in 0..ROUNDS {
        let before = pairer.order.len();
        pairer.by_place_in_edited_lists();
        pairer.by_content();
        if pairer.order.len() == before {
            break;
        }
    }
    pairer.by_what_is_left();
    pairer.by_export(|_, _| true);
    pairer.pairing
}

struct Pairer<'a> {
    builds: &'a Builds<'a>,
    /// Demangled. Functions that their symbol pairs need none.
    names: Both<PrimaryMap<FuncId, Option<String>>>,
    pairing: Pairing<FuncId>,
    /// The pairs as they were found, and how many have had their callees paired.
    order: Vec<Both<FuncId>>,
    followed: usize,
}

impl<'a> Pairer<'a> {
    fn new(builds: &'a Builds<'a>) -> Pairer<'a> {
        let (names, pairing, order, followed) = Default::default();
        Pairer { builds, names, pairing, order, followed }
    }

    fn by_declaration(&mut self) {
        let modules = self.builds.modules;
        let imports = Both::from_fn(|side| {
            let imports = modules[side].functions.iter().filter_map(|(id, function)| {
                Some((id, (function.import.as_ref()?, modules[side].signature(id).identity)))
            });
            imports.collect()
        });
        self.add(sequences::in_order(imports));

        let symbol =
            |side: Side, function: FuncId| modules[side].functions[function].symbol.as_ref();
        self.add(sequences::unique(self.unpaired(symbol)));
        self.names = Both::from_fn(|side| {
            let is_needed = |&id: &FuncId| symbol(side, id).is_some() && self.is_free(side, id);
            let name = |id| modules[side].given_name(Some(id).filter(is_needed)?);
            modules[side].functions.keys().map(name).collect()
        });
        self.add(sequences::unique(self.unpaired(|side, id| self.names[side][id].as_ref())));
    }

    fn by_export(&mut self, is_acceptable: impl Fn(&Self, Both<FuncId>) -> bool) {
        let modules = self.builds.modules;
        let mut names: Vec<&String> = modules.old.exports.keys().collect();
        names.sort_unstable();
        let exported = names.into_iter().map(|name| modules.map(|it| it.exported_function(name)));
        let pairs = exported.chain([modules.map(|it| it.start)]).filter_map(Both::transpose);
        let pairs: Vec<_> = pairs.filter(|&pair| is_acceptable(self, pair)).collect();
        self.add(pairs);
    }

    fn by_content(&mut self) {
        for _ in 0..ROUNDS {
            self.follow_calls();
            let content = |side, id| (self.digest(side, id), self.callees_digest(side, id));
            let named = self.unpaired(|side, id| Some((&self.names[side][id], content(side, id))));
            let mut pairs = sequences::unique(named);
            pairs.extend(sequences::unique(self.unpaired(|side, id| Some(content(side, id)))));
            pairs.retain(|&pair| self.may_be_renamed(pair));
            if pairs.is_empty() {
                return;
            }
            self.add(pairs);
        }
        self.follow_calls();
    }

    /// Partners that have one shape call partners.
    fn follow_calls(&mut self) {
        let outlines = &self.builds.outlines;
        while let Some(&callers) = self.order.get(self.followed) {
            self.followed += 1;
            let Both { old, new } = Both::from_fn(|side| &outlines[side][callers[side]]);
            if old.digest == new.digest {
                for (old, new) in old.callees().zip(new.callees()) {
                    self.add_if_alike(Both { old, new });
                }
            }
        }
    }

    /// Lines up the callees of edited functions, the tables, and the two lists of all functions.
    fn by_place_in_edited_lists(&mut self) {
        let Builds { outlines, layouts, modules, .. } = self.builds;
        for index in 0..self.order.len() {
            let callers = self.order[index];
            self.line_up(Both::from_fn(|side| outlines[side][callers[side]].callees().collect()));
        }
        self.line_up(layouts.as_ref().map(|it| it.slots().map(|(_, id)| id).collect()));
        if self.followed == self.order.len() {
            self.line_up(modules.map(|module| module.functions.keys().collect()));
        }
    }

    fn line_up(&mut self, lists: Both<Vec<FuncId>>) {
        let has_free = |side: Side| lists[side].iter().any(|&id| self.is_free(side, id));
        if !Side::BOTH.into_iter().all(has_free) {
            return;
        }
        for is_by_content in [true, false] {
            let key = |side: Side, id: FuncId| {
                let name = &self.names[side][id];
                match self.pairing.partner(side, id) {
                    Some(_) => self.pairing.identity(side, id),
                    None if is_by_content => digest_of((name, self.digest(side, id))),
                    None => self.builds.modules[side].signature(id).identity,
                }
            };
            let keyed =
                Both::from_fn(|side| lists[side].iter().map(|&id| (id, key(side, id))).collect());
            sequences::common(&keyed).into_iter().for_each(|pair| self.add_if_alike(pair));
        }
    }

    fn by_what_is_left(&mut self) {
        let copies = self.unpaired(|side, id| Some((&self.names[side][id], self.digest(side, id))));
        self.add(sequences::in_order(copies));
        self.follow_calls();

        let left = self.unpaired(|side, id| Some(self.builds.modules[side].signature(id).identity));
        let mut by_signature = FxHashMap::<u64, Vec<FuncId>>::default();
        left.new.iter().for_each(|&(new, key)| by_signature.entry(key).or_default().push(new));
        let candidates = left.old.iter().flat_map(|&(old, key)| {
            by_signature.get(&key).into_iter().flatten().map(move |&new| Both { old, new })
        });
        let mut scored: Vec<_> =
            candidates.take(COMPARISONS).map(|pair| (self.likeness(pair), pair)).collect();
        scored.retain(|&(likeness, pair)| {
            likeness >= self.likeness_needed(pair) && self.may_be_renamed(pair)
        });
        scored.sort_by(|left, right| right.0.total_cmp(&left.0));
        self.add(scored.into_iter().map(|(_, pair)| pair));
        self.follow_calls();
    }

    /// For two functions that stand in the same place.
    fn add_if_alike(&mut self, pair: Both<FuncId>) {
        if Side::BOTH.into_iter().all(|side| self.is_free(side, pair[side])) {
            let names = Both::from_fn(|side| &self.names[side][pair[side]]);
            let signatures = Both::from_fn(|side| self.builds.modules[side].signature(pair[side]));
            if (names.agree() && (names.old.is_some() || signatures.agree()))
                || self.likeness(pair) >= self.likeness_needed(pair)
            {
                self.add([pair]);
            }
        }
    }

    fn likeness_needed(&self, pair: Both<FuncId>) -> f64 {
        let names = Both::from_fn(|side| self.names[side][pair[side]].as_ref()).transpose();
        if names.is_none_or(|it| it.agree()) { LIKENESS_OF_AN_EDIT } else { LIKENESS_OF_A_RENAME }
    }

    /// Instances of one generic function differ in their types, which nothing but callers can tell.
    fn may_be_renamed(&self, pair: Both<FuncId>) -> bool {
        const TELLING_BYTES: usize = 48;
        Both::from_fn(|side| &self.names[side][pair[side]]).agree()
            || self.builds.outlines.new[pair.new].shape.len() >= TELLING_BYTES
    }

    /// The share of short runs of bytes that two functions have in common.
    fn likeness(&self, pair: Both<FuncId>) -> f64 {
        const SAMPLE_BYTES: usize = 1 << 10;
        let Both { old, new } = Both::from_fn(|side| &self.builds.outlines[side][pair[side]].shape);
        if old.len().max(new.len()) > 2 * old.len().min(new.len()) {
            return 0.0;
        }
        let [old, new]: [FxHashSet<&[u8]>; 2] =
            [old, new].map(|shape| shape.windows(4).take(SAMPLE_BYTES).collect());
        old.intersection(&new).count() as f64 / old.len().max(new.len()) as f64
    }

    fn digest(&self, side: Side, function: FuncId) -> u64 {
        self.builds.outlines[side][function].digest
    }

    fn callees_digest(&self, side: Side, function: FuncId) -> u64 {
        self.builds.outlines[side][function].callees().fold(0, |digest, callee| {
            let known =
                self.pairing.partner(side, callee).map(|_| self.pairing.identity(side, callee));
            digest_of((digest, known.unwrap_or_else(|| self.digest(side, callee))))
        })
    }

    fn is_free(&self, side: Side, function: FuncId) -> bool {
        self.pairing.partner(side, function).is_none()
            && self.builds.modules[side].functions[function].import.is_none()
    }

    fn unpaired<Key: Hash>(
        &self,
        key: impl Fn(Side, FuncId) -> Option<Key>,
    ) -> Both<Vec<(FuncId, Key)>> {
        Both::from_fn(|side| {
            let all = self.builds.modules[side].functions.keys();
            let free = all.filter(|&id| self.is_free(side, id));
            free.filter_map(|id| Some((id, key(side, id)?))).collect()
        })
    }

    fn add(&mut self, pairs: impl IntoIterator<Item = Both<FuncId>>) {
        for pair in pairs {
            let modules = self.builds.modules;
            let imports = Both::from_fn(|side| &modules[side].functions[pair[side]].import);
            if imports.agree() && !self.pairing.contains(pair) && self.pairing.insert(pair) {
                self.order.push(pair);
            }
        }
    }
}
