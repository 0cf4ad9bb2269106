//! Makes one change of each static object that differs, named by its variable or by the code that
//! uses it.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::data::HEADER_BYTES;
use super::{Draft, Finder};
use crate::diff::builds::Builds;
use crate::diff::code::number;
use crate::diff::data::{Difference, initial_value};
use crate::diff::{ChangeId, ChangeKind, Place};
use crate::wasm::ir::NodeId;
use crate::wasm::module::{FuncId, Placement};
use crate::{Both, Side, digest_of};

/// If more of Go's constants differ, that is the linker's doing: it keeps only the types and
/// methods that are used, so new code alters many of them.
const EDITED_GO_CONSTANTS: usize = 8;
/// How many of the functions that use a datum are tried, to find one that is own code.
const USERS_TRIED: usize = 8;
/// How far the store of a string's length can be from that of its address.
const NEARBY_NODES: usize = 4;

#[derive(Default)]
pub(super) struct Objects<'a> {
    by_origin: FxHashMap<(Side, u32), ChangeId>,
    /// Addresses that go with an edited number, as a string's goes with its length.
    beside_edits: FxHashMap<(Side, u32), ChangeId>,
    /// The differences that both builds have bytes for, by where they start in the new one.
    in_place: BTreeMap<u32, &'a Difference>,
    holders_of_slots: Both<FxHashMap<u32, &'a Difference>>,
    are_go_types_relinked: bool,
    go_types: Option<ChangeId>,
}

impl<'a> Objects<'a> {
    pub fn new(builds: &Builds<'_>, differences: &'a [Difference]) -> Objects<'a> {
        let shared = differences.iter().filter(|it| it.origin.transpose().is_some());
        let in_place: BTreeMap<_, _> = shared.map(|it| (it.bytes.new.start, it)).collect();
        let constants =
            in_place.iter().filter(|(start, _)| builds.images.new.is_in_go_types(**start));
        let origins: FxHashSet<_> = constants.map(|(_, it)| it.origin).collect();
        let are_go_types_relinked = origins.len() > EDITED_GO_CONSTANTS;
        let holders_of_slots = Both::from_fn(|side| {
            let image = &builds.images[side];
            let words = |it: &'a Difference| {
                image.words(it.bytes[side].clone()).map(move |word| (word, it))
            };
            let words = differences.iter().rev().flat_map(words);
            words.filter(|(word, _)| image.function_in(*word).is_some()).collect()
        });
        Objects { in_place, holders_of_slots, are_go_types_relinked, ..Objects::default() }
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
    pub(super) fn change_of_pointer_to(&mut self, side: Side, slot: u32) -> Option<ChangeId> {
        let difference = *self.objects.holders_of_slots[side].get(&slot)?;
        Some(self.owner_of(difference).flatten().unwrap_or_else(|| self.data_change(difference)))
    }

    /// A string's length is kept after the pointer to it, or in a header just before its bytes.
    fn with_length(&self, difference: &'a Difference) -> &'a Difference {
        let (image, in_place) = (&self.builds.images.new, &self.objects.in_place);
        let origin = difference.origin.new.filter(|_| self.builds.modules.new.text.is_none());
        let Some(origin) = origin else { return difference };
        let holder =
            image.holders_of(origin).next().filter(|_| image.holders_of(origin).count() == 1);
        let length = holder.and_then(|it| in_place.range(it..it.saturating_add(12)).next());
        let start = difference.bytes.new.start;
        let next = start + image.room(start);
        let is_header = !self.builds.marking.is_exact() && next - start <= HEADER_BYTES;
        let text = in_place
            .range(next..)
            .next()
            .filter(|it| is_header && image.cut_before(*it.0) == Some(next));
        length.or(text).map_or(difference, |(_, other)| other)
    }

    pub(super) fn data_change(&mut self, difference: &'a Difference) -> ChangeId {
        let difference = self.with_length(difference);
        let side = if difference.origin.new.is_some() { Side::New } else { Side::Old };
        let (bytes, module) = (&difference.bytes[side], self.builds.modules[side]);
        let origin = difference.origin[side].unwrap_or(bytes.start);
        if self.objects.are_go_types_relinked
            && self.builds.images[side].is_in_go_types(bytes.start)
        {
            let change = self.objects.go_types.unwrap_or_else(|| {
                self.add_named(ChangeKind::Data, "types and constants".into(), Place::default(), ())
            });
            return *self.objects.go_types.insert(change);
        }
        let mut holders = self.builds.images[side].holders_of(origin);
        let variable =
            module.variable_at(bytes.start).or_else(|| module.variable_at(holders.next()?));
        let segment = self.segment_in_text(side, bytes.start);
        let key =
            variable.map(|it| it.bytes.start).or(segment.as_ref().map(|it| it.0)).unwrap_or(origin);
        let known = self.objects.by_origin.get(&(side, key));
        let cell = self.builds.images[side].cut_before(bytes.start).unwrap_or(origin);
        let beside =
            [origin, cell].into_iter().find_map(|it| self.objects.beside_edits.get(&(side, it)));
        if let Some(&change) = known.or(beside) {
            return change;
        }

        let defined = variable.and_then(|it| it.defined.clone());
        let defined = defined.map(|(file, line)| Place {
            side,
            file: Some(file),
            line: Some(line),
            ..Place::default()
        });
        let (name, place) = match segment {
            Some((_, name, place)) => (Some(name), place),
            None => (
                variable.map(|it| it.name.clone()),
                defined.unwrap_or_else(|| self.place_of_user(side, [origin, cell])),
            ),
        };
        let anchor = name
            .clone()
            .or(place.function.clone().filter(|it| !it.starts_with("func[")))
            .unwrap_or_default();
        let sample =
            bytes.clone().take(64).map(|address| self.builds.images[side].contents.byte(address));
        let digest = digest_of((bytes.start - key.min(bytes.start), sample.collect::<Vec<_>>()));
        let name =
            name.or_else(|| place.function.is_none().then(|| format!("memory[{origin:#x}]")));
        let change =
            self.add_on_line(Draft { kind: ChangeKind::Data, name, place, anchor, digest });
        self.objects.by_origin.insert((side, key), change);
        if let Some(other) = difference.origin[side.other()].filter(|_| key == origin) {
            self.objects.by_origin.insert((side.other(), other), change);
        }
        change
    }

    /// The start, name and place of the segment at an address, in a module that was given as text.
    fn segment_in_text(&self, side: Side, address: u32) -> Option<(u32, String, Place)> {
        let module = self.builds.modules[side];
        let lines = &module.text.as_ref()?.data;
        module.data.iter().rev().find_map(|(id, data)| {
            let Placement::Active { offset, .. } = &data.placement else { return None };
            let start = initial_value(module, offset) as u32;
            let name = data.symbol.clone().unwrap_or_else(|| format!("data[{}]", id.index()));
            let is_inside = address.checked_sub(start)? < data.bytes.len() as u32;
            is_inside.then(|| (start, name, self.place_in_text(side, lines.get(id.index()))))
        })
    }

    /// Where code, own code if any does, refers to one of an object's possible starts, or leads to
    /// it.
    fn place_of_user(&self, side: Side, starts: [u32; 2]) -> Place {
        let uses = |start| self.users.nearest(side, start).into_iter().take(USERS_TRIED);
        let uses = starts.into_iter().flat_map(uses);
        let is_suspect = |file| self.suspects[side][file];
        let places = uses.filter_map(|it| self.users.places(it, is_suspect).next());
        let best = places.min_by_key(|(_, is_suspect)| !is_suspect);
        best.map_or(Place { side, ..Place::default() }, |(place, _)| place)
    }
}
