//! Makes one change of each static object that differs, named by its variable or by the code that
//! uses it.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, Finder};
use crate::diff::builds::Builds;
use crate::diff::code::number;
use crate::diff::data::Difference;
use crate::diff::layout::initial_value;
use crate::diff::toolchain::HEADER_BYTES;
use crate::diff::{ChangeId, ChangeKind, Evidence, Place};
use crate::wasm::ir::NodeId;
use crate::wasm::module::{FuncId, Placement};
use crate::{Both, Side, digest_of};

/// If more objects among the type descriptors differ, that is the linker's doing: it keeps only
/// the types and methods that are used, so new code alters many of them.
const MOST_EDITED_DESCRIPTORS: usize = 8;
/// How far the store of a string's length can be from that of its address.
const NEARBY_NODES: usize = 4;

#[derive(Default)]
pub(super) struct Objects<'a> {
    by_origin: FxHashMap<(Side, u64), ChangeId>,
    /// Addresses that go with an edited number, as a string's goes with its length.
    beside_edits: FxHashMap<(Side, u64), ChangeId>,
    /// The differences that both builds have bytes for, by where they start in the new one.
    in_place: BTreeMap<u64, &'a Difference>,
    holders_of_slots: Both<FxHashMap<u64, &'a Difference>>,
    are_types_relinked: bool,
    types: Option<ChangeId>,
}

impl<'a> Objects<'a> {
    pub fn new(builds: &Builds<'_>, differences: &'a [Difference]) -> Objects<'a> {
        let shared = differences.iter().filter(|it| it.origin.transpose().is_some());
        let in_place: BTreeMap<_, _> = shared.map(|it| (it.bytes.new.start, it)).collect();
        let constants = in_place
            .iter()
            .filter(|(start, _)| builds.layouts.new.facts.type_descriptors.contains(start));
        let origins: FxHashSet<_> = constants.map(|(_, it)| it.origin).collect();
        let are_types_relinked = origins.len() > MOST_EDITED_DESCRIPTORS;
        let holders_of_slots = Both::from_fn(|side| {
            let layout = &builds.layouts[side];
            let words = |it: &'a Difference| {
                layout.targets_in(it.bytes[side].clone()).map(move |word| (word, it))
            };
            let words = differences.iter().rev().flat_map(words);
            words.filter(|(word, _)| layout.function_in(*word).is_some()).collect()
        });
        Objects { in_place, holders_of_slots, are_types_relinked, ..Objects::default() }
    }
}

impl<'a> Finder<'a> {
    /// For an edited node that has no line by which to find its data.
    pub(super) fn note_addresses_beside(
        &mut self,
        side: Side,
        function: FuncId,
        node: NodeId,
        change: ChangeId,
    ) {
        let module = self.builds.modules[side];
        let body = module.body(function);
        let end = body.nodes.len().min(node.index() + NEARBY_NODES + 1);
        let nearby = (node.index().saturating_sub(NEARBY_NODES)..end).map(NodeId::new);
        let operands = nearby.flat_map(|it| body.operands(it));
        let constants =
            operands.filter(|&&it| module.text.is_none() && body.constant(it).is_some());
        for address in constants.filter_map(|&it| number(&body.nodes[it])) {
            self.objects.beside_edits.entry((side, address)).or_insert(change);
        }
    }

    /// The change of the differing bytes that hold a table slot.
    pub(super) fn change_of_pointer_to(&mut self, side: Side, slot: u64) -> Option<ChangeId> {
        let difference = *self.objects.holders_of_slots[side].get(&slot)?;
        Some(self.owner_of(difference).flatten().unwrap_or_else(|| self.data_change(difference)))
    }

    /// A string's length is kept after the pointer to it, or in a header just before its bytes.
    fn with_length(&self, difference: &'a Difference) -> &'a Difference {
        let (layout, in_place) = (&self.builds.layouts.new, &self.objects.in_place);
        let origin = difference.origin.new.filter(|_| self.builds.modules.new.text.is_none());
        let Some(origin) = origin else { return difference };
        let holder =
            layout.holders_of(origin).next().filter(|_| layout.holders_of(origin).count() == 1);
        let length = holder.and_then(|it| in_place.range(it..it.saturating_add(12)).next());
        let start = difference.bytes.new.start;
        let next = start + layout.room(start);
        let is_header =
            self.builds.marking.evidence() == Evidence::Guessed && next - start <= HEADER_BYTES;
        let text = in_place
            .range(next..)
            .next()
            .filter(|it| is_header && layout.start_of_cell(*it.0) == Some(next));
        length.or(text).map_or(difference, |(_, other)| other)
    }

    pub(super) fn data_change(&mut self, difference: &'a Difference) -> ChangeId {
        let difference = self.with_length(difference);
        let side = if difference.origin.new.is_some() { Side::New } else { Side::Old };
        let (bytes, layout) = (&difference.bytes[side], &self.builds.layouts[side]);
        let origin = difference.origin[side].unwrap_or(bytes.start);
        if self.objects.are_types_relinked && layout.facts.type_descriptors.contains(&bytes.start) {
            let change = self.objects.types.unwrap_or_else(|| {
                self.add_named(ChangeKind::Data, "types and constants".into(), Place::default(), ())
            });
            return *self.objects.types.insert(change);
        }
        let variable = layout.owning_variable(origin, bytes.start);
        let segment = self.segment_in_text(side, bytes.start);
        let key = variable
            .map(|it| it.bytes.start.into())
            .or(segment.as_ref().map(|it| it.0))
            .unwrap_or(origin);
        let known = self.objects.by_origin.get(&(side, key));
        let cell = layout.start_of_cell(bytes.start).unwrap_or(origin);
        let beside =
            [origin, cell].into_iter().find_map(|it| self.objects.beside_edits.get(&(side, it)));
        if let Some(&change) = known.or(beside) {
            return change;
        }

        let is_editable = |file| self.editable_files[side][file];
        let (name, place) = match segment {
            Some((_, name, place)) => (Some(name), place),
            None => layout.describe(side, origin, bytes.start, is_editable),
        };
        let anchor = name
            .clone()
            .filter(|it| !it.starts_with("memory["))
            .or(place.function.clone().filter(|it| !it.starts_with("func[")))
            .unwrap_or_default();
        let sample = bytes.clone().take(64).map(|address| layout.contents.byte(address));
        let digest = digest_of((bytes.start - key.min(bytes.start), sample.collect::<Vec<_>>()));
        let change =
            self.add_on_line(Draft { kind: ChangeKind::Data, name, place, anchor, digest });
        self.objects.by_origin.insert((side, key), change);
        if let Some(other) = difference.origin[side.other()].filter(|_| key == origin) {
            self.objects.by_origin.insert((side.other(), other), change);
        }
        change
    }

    /// The start, name and place of the segment at an address, in a module that was given as text.
    fn segment_in_text(&self, side: Side, address: u64) -> Option<(u64, String, Place)> {
        let module = self.builds.modules[side];
        let lines = &module.text.as_ref()?.data;
        module.data.iter().rev().find_map(|(id, data)| {
            let Placement::Active { offset, .. } = &data.placement else { return None };
            let start = initial_value(module, offset) as u64;
            let name = data.symbol.clone().unwrap_or_else(|| format!("data[{}]", id.index()));
            let is_inside = address.checked_sub(start)? < data.bytes.len() as u64;
            is_inside.then(|| (start, name, self.place_in_text(side, lines.get(id.index()))))
        })
    }
}
