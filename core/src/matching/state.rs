//! Compares what two builds start with: memory, globals, tables and exports.

use std::collections::{BTreeMap, BTreeSet};

use super::{Diff, State};
use crate::module::{ConstExpr, Module, Placement};
use crate::report::ChangeKind;
use crate::{Both, Side};

pub(super) struct Difference {
    pub kind: ChangeKind,
    pub name: String,
    pub state: State,
}

pub(super) fn compare(diff: &Diff) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut note = |kind, name, state| found.push(Difference { kind, name, state });
    let modules = diff.modules.as_ref();

    let bytes = modules.map(|module| {
        let mut bytes = BTreeMap::new();
        for (id, data) in &module.data {
            if let Placement::Active { target, offset } = &data.placement {
                let addresses = (offset_of(module, offset)..).map(|address| (*target, address));
                bytes.extend(addresses.zip(module.data_bytes(id).iter().copied()));
            }
        }
        bytes
    });
    for (memory, address) in differing_keys(&bytes) {
        note(ChangeKind::Data, "data".to_owned(), State::Memory(memory, address..address + 1));
    }

    let globals = Both::from_fn(|side| {
        modules[side]
            .globals
            .iter()
            .map(|(id, global)| (id, value(diff, side, &global.init)))
            .collect()
    });
    for global in differing_keys(&globals)
        .filter(|&it| modules.old.globals.is_valid(it) && modules.new.globals.is_valid(it))
    {
        note(ChangeKind::Global, modules.new.global_name(global), State::Global(global));
    }

    let entries = Both::from_fn(|side| {
        let mut entries = BTreeMap::new();
        for element in modules[side].elements.values() {
            if let Placement::Active { target, offset } = &element.placement {
                let slots = (offset_of(modules[side], offset)..).map(|slot| (*target, slot));
                entries.extend(slots.zip(element.items.iter().map(|item| value(diff, side, item))));
            }
        }
        entries
    });
    for (table, slot) in differing_keys(&entries) {
        note(ChangeKind::Table, format!("table[{slot}]"), State::Table(table, slot..slot + 1));
    }

    let names: BTreeSet<&String> =
        modules.old.exports.keys().chain(modules.new.exports.keys()).collect();
    for name in names {
        let functions = modules.map(|module| module.exported_function(name));
        if functions != Both::default()
            && !functions.transpose().is_some_and(|it| diff.functions.contains(it))
        {
            note(ChangeKind::Interface, name.clone(), State::Export(name.clone()));
        }
    }
    found
}

fn differing_keys<K: Ord + Copy, V: PartialEq + Default + Copy>(
    maps: &Both<BTreeMap<K, V>>,
) -> impl Iterator<Item = K> {
    let keys: BTreeSet<K> = maps.old.keys().chain(maps.new.keys()).copied().collect();
    keys.into_iter()
        .filter(|key| !maps.as_ref().map(|map| map.get(key).copied().unwrap_or_default()).agree())
}

fn offset_of(module: &Module, expr: &ConstExpr) -> u64 {
    expr.evaluate(|global| offset_of(module, &module.globals[global].init).into(), |_| 0) as u64
}

fn value(diff: &Diff, side: Side, expr: &ConstExpr) -> u128 {
    expr.evaluate(
        |global| value(diff, side, &diff.modules[side].globals[global].init),
        |function| {
            diff.pair_of(side, function).old.map_or(u128::MAX, |old| u128::from(old.as_u32()) + 1)
        },
    )
}
