//! Compares the rest of what two builds start with: globals, tables, sizes and segments.

use std::collections::BTreeSet;
use std::hash::Hash;

use cranelift_entity::EntityRef;

use super::owners::Lead;
use super::{Draft, Finder, runs};
use crate::diff::layout::{Contents, table_entries};
use crate::diff::votes::shift;
use crate::diff::{ChangeId, ChangeKind, Evidence, Place, State};
use crate::wasm::module::{ConstExpr, ConstOp, Data, Element, Placement, TableId};
use crate::{Both, Side, digest_of};

const FEW_BLOCKS: usize = 8;

impl Finder<'_> {
    pub(super) fn globals(&mut self) {
        let modules = self.builds.modules;
        for pair in self.builds.items.globals.iter() {
            let globals = Both::from_fn(|side| &modules[side].globals[pair[side]]);
            let values = Both::from_fn(|side| self.value(side, &globals[side].init));
            let numbers = values.map(|value| value as u64);
            if values.agree()
                || (globals.new.ty == modules.new.pointer_type()
                    && self.statics.same.contains_key(&numbers))
            {
                continue;
            }
            let lines = modules.new.text.as_ref().map(|text| &text.globals[..]).unwrap_or_default();
            let line = (pair.new.index() + lines.len()).checked_sub(modules.new.globals.len());
            let place = self.place_in_text(Side::New, line.and_then(|index| lines.get(index)));
            let change = self.add_named(
                ChangeKind::Global,
                modules.new.global_name(pair.new),
                place,
                values.new,
            );
            self.seed_both(change, |side| State::Global(pair[side]));
            Side::BOTH.into_iter().for_each(|side| {
                self.owners.spread(side, Lead::Number(numbers[side]), Some(change))
            });
        }
    }

    pub(super) fn tables(&mut self) {
        let modules = self.builds.modules;
        for pair in self.builds.items.tables.iter() {
            let is_complete = |it: Side| self.builds.layouts[it].lists_every_function();
            if Side::BOTH.into_iter().all(is_complete) && pair.new.index() == 0 {
                continue;
            }
            let count = self.found.seeds.new.len() + self.found.seeds.old.len();
            self.entries(pair);
            let has_other_entries = self.found.seeds.new.len() + self.found.seeds.old.len() > count;
            let tables = Both::from_fn(|side| &modules[side].tables[pair[side]]);
            let fills = Both::from_fn(|side| self.value(side, &tables[side].init));
            // A linker sizes the table to its entries.
            let is_fitted = |side: Side| {
                let last =
                    table_entries(modules[side], pair[side]).last_key_value().map(|it| *it.0);
                tables[side].size.initial == last.unwrap_or(0) + 1
            };
            let is_linked = (has_other_entries
                || self.builds.marking.evidence() == Evidence::Proven)
                && Side::BOTH.into_iter().all(is_fitted);
            if !fills.agree() || (!is_linked && !tables.map(|table| table.size).agree()) {
                let name = format!("table {}", pair.new.index());
                let change = self.add_named(
                    ChangeKind::Table,
                    name,
                    Place::default(),
                    tables.new.size.initial,
                );
                self.seed_both(change, |side| State::TableSize(pair[side]));
                let sizes = tables.map(|table| table.size.initial);
                let first = if fills.agree() { sizes.old.min(sizes.new) } else { 0 };
                self.seed_both(change, |side| {
                    State::Table(pair[side], first..sizes[side].max(first))
                });
            }
        }
    }

    fn entries(&mut self, tables: Both<TableId>) {
        let builds = self.builds;
        let entries = Both::from_fn(|side| table_entries(builds.modules[side], tables[side]));
        let is_first = tables.map(TableId::index) == Both::default();
        let moves = self
            .statics
            .same
            .keys()
            .filter(|&&slots| is_first && !slots.agree() && builds.is_same_slot(slots));
        let moved: Both<BTreeSet<u64>> =
            Both::from_fn(|side| moves.clone().map(|it| it[side]).collect());
        // Entries that nothing refers to move with the others, where those moved in a few blocks.
        let mut shifts: BTreeSet<i64> = moves.map(|&slots| shift(slots)).collect();
        if shifts.len() > FEW_BLOCKS {
            shifts.clear();
        }
        let has_moved = |side: Side, slot: u64| {
            moved[side].contains(&slot)
                || shifts.iter().any(|&shift| {
                    let other =
                        slot.wrapping_add_signed(if side == Side::Old { shift } else { -shift });
                    builds.is_same_slot(Both::from_fn(|it| if it == side { slot } else { other }))
                })
        };
        for &slot in entries.old.keys().chain(entries.new.keys()).collect::<BTreeSet<_>>() {
            let held = Both::from_fn(|side| entries[side].get(&slot).copied());
            let values = Both::from_fn(|side| held[side].map_or(0, |item| self.value(side, item)));
            let is_open = Both::from_fn(|side| held[side].is_some() && !has_moved(side, slot));
            if values.agree() || is_open == Both::default() {
                continue;
            }
            let open = || Side::BOTH.into_iter().filter(|&side| is_first && is_open[side]);
            let owner = open().find_map(|side| self.owners.of(side, Lead::Number(slot)).flatten());
            let is_lone =
                |side: &Side| !is_open[side.other()] && builds.modules[*side].text.is_none();
            let owner = owner.or_else(|| self.change_of_pointer_to(open().find(is_lone)?, slot));
            let change = owner.unwrap_or_else(|| {
                let side = if is_open.new { Side::New } else { Side::Old };
                let module = builds.modules[side];
                let function = match held[side].map(|item| &item.0[..]) {
                    Some([ConstOp::Function(function)]) => module.given_name(*function),
                    _ => None,
                };
                let holds = |element: &Element| {
                    element
                        .items
                        .iter()
                        .any(|it| held[side].is_some_and(|held| std::ptr::eq(it, held)))
                };
                let line = module
                    .text
                    .as_ref()
                    .and_then(|text| text.elements.get(module.elements.values().position(holds)?));
                self.add_named(
                    ChangeKind::Table,
                    format!("table[{slot}]"),
                    self.place_in_text(side, line),
                    function,
                )
            });
            for side in Side::BOTH.into_iter().filter(|&side| is_open[side] || held[side].is_none())
            {
                self.seed(side, change, State::Table(tables[side], slot..slot + 1));
                self.owners.spread(side, Lead::Number(slot), Some(change));
            }
        }
    }

    /// Sizes, and the contents of all but the first, which are compared byte for byte.
    pub(super) fn memories(&mut self) {
        let modules = self.builds.modules;
        for pair in self.builds.items.memories.iter() {
            let name = || format!("memory {}", pair.new.index());
            let sizes = Both::from_fn(|side| modules[side].memories[pair[side]].pages);
            let is_first = pair.map(|memory| memory.index()) == Both::default();
            let ends = self.builds.layouts().map(|layout| layout.segments.last());
            // A linker sizes the memory to the static data.
            let is_fitted = is_first
                && modules.new.text.is_none()
                && (self.builds.marking.evidence() == Evidence::Proven || !ends.agree());
            if !sizes.map(|size| size.maximum).agree() || (!sizes.agree() && !is_fitted) {
                let change = self.add_named(
                    ChangeKind::Interface,
                    name(),
                    Place::default(),
                    (sizes.new.initial, sizes.new.maximum),
                );
                self.seed_both(change, |side| State::MemorySize(pair[side]));
            }
            if !is_first {
                let contents = Both::from_fn(|side| Contents::new(modules[side], pair[side]));
                let differing = Contents::differences(contents.as_ref());
                self.add_ranges(ChangeKind::Data, name(), differing, |side, bytes| {
                    State::Memory(pair[side], bytes)
                });
            }
        }
    }

    pub(super) fn passive_segments(&mut self) {
        let modules = self.builds.modules;
        // Those that the module copies to fixed places were compared as the memory that they fill.
        let are_copied = self.builds.layouts().map(|it| it.facts.loader).transpose().is_some();
        for pair in self.builds.items.data.iter().filter(|_| !are_copied) {
            let bytes = Both::from_fn(|side| modules[side].data_bytes(pair[side]));
            let name = modules.new.data[pair.new]
                .symbol
                .clone()
                .unwrap_or_else(|| format!("data[{}]", pair.new.index()));
            self.add_ranges(ChangeKind::Data, name, differing(bytes), |side, bytes| {
                State::Data(pair[side], bytes)
            });
        }
        for pair in self.builds.items.elements.iter() {
            let items: Both<Vec<u128>> = Both::from_fn(|side| {
                modules[side].elements[pair[side]]
                    .items
                    .iter()
                    .map(|item| self.value(side, item))
                    .collect()
            });
            let name = format!("elem[{}]", pair.new.index());
            let differing = differing(items.as_ref().map(Vec::as_slice));
            self.add_ranges(ChangeKind::Table, name, differing, |side, items| {
                State::Element(pair[side], items)
            });
        }
    }

    /// A segment that lies out of bounds traps at the start, even if it is empty.
    pub(super) fn stray_segments(&mut self) {
        let strays = Both::from_fn(|side| self.first_stray(side));
        if let Some(kind) = strays.new.or(strays.old).filter(|_| !strays.agree()) {
            let name = format!("{kind} segment out of bounds");
            let change = self.add_named(ChangeKind::Interface, name, Place::default(), ());
            self.seed_both(change, |_| State::Start);
        }
    }

    fn first_stray(&self, side: Side) -> Option<&'static str> {
        let module = self.builds.modules[side];
        let globals = self.builds.values_of_globals(side, |_, it| it.import.as_ref().map(|_| 0));
        let end = |offset: &ConstExpr, length: usize| {
            self.builds.value(side, offset, &globals) + length as u128
        };
        let overruns_table = |element: &Element| {
            matches!(&element.placement, Placement::Active { target, offset }
                if end(offset, element.items.len()) > module.tables[*target].size.initial.into())
        };
        let overruns_memory = |data: &Data| {
            matches!(&data.placement, Placement::Active { target, offset }
                if end(offset, data.bytes.len()) > module.memories[*target].initial_bytes().into())
        };
        let element = module.elements.values().any(overruns_table).then_some("element");
        element.or_else(|| module.data.values().any(overruns_memory).then_some("data"))
    }

    fn add_ranges(
        &mut self,
        kind: ChangeKind,
        name: String,
        cells: impl Iterator<Item = u64>,
        state: impl Fn(Side, std::ops::Range<u64>) -> State,
    ) {
        let ranges = runs(cells);
        if !ranges.is_empty() {
            let change = self.add_named(kind, name, Place::default(), &ranges);
            ranges
                .into_iter()
                .for_each(|range| self.seed_both(change, |side| state(side, range.clone())));
        }
    }

    pub(super) fn add_named(
        &mut self,
        kind: ChangeKind,
        name: String,
        place: Place,
        content: impl Hash,
    ) -> ChangeId {
        let digest = digest_of(content);
        self.drafts.push(Draft { kind, anchor: name.clone(), name: Some(name), place, digest })
    }

    fn value(&self, side: Side, expr: &ConstExpr) -> u128 {
        self.builds.value(side, expr, &self.global_values[side])
    }
}

/// The positions at which two lists differ, or which only one has.
fn differing<T: PartialEq>(lists: Both<&[T]>) -> impl Iterator<Item = u64> {
    let positions = 0..lists.old.len().max(lists.new.len());
    positions.filter(move |&at| lists.old.get(at) != lists.new.get(at)).map(|at| at as u64)
}
