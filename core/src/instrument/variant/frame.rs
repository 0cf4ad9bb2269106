//! Where a merged function keeps the stack slots of both its versions.
//!
//! The new version's frame stays as it is. An old slot that it has no place for goes into an annex
//! beside it, at its old offset.

use std::collections::{BTreeMap, BTreeSet};

use super::merge::Merged;
use crate::wasm::ir::{Body, Frame, NodeId, Op};
use crate::wasm::module::Module;
use crate::{Both, Side};

#[derive(Default)]
pub(super) struct MergedFrame<'a> {
    pub frames: Both<Option<Frame<'a>>>,
    /// The new offset of each old one that has a partner.
    partners: BTreeMap<u32, u32>,
    /// The offsets whose address is taken. An object may start at each.
    escaping: Both<BTreeSet<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub is_in_annex: bool,
    pub offset: u32,
}

impl<'a> MergedFrame<'a> {
    pub fn new(modules: Both<&Module>, merged: &Merged<'a>) -> MergedFrame<'a> {
        let bodies = merged.bodies;
        let frames = Both::from_fn(|side| {
            Frame::of(modules[side], bodies[side]).filter(|it| is_at_entry(bodies[side], it.base))
        });
        let escaping = Both::from_fn(|side| {
            let Some(frame) = frames[side] else { return BTreeSet::new() };
            let taken = bodies[side].nodes.keys().filter_map(|node| frame.address_taken(node));
            taken.filter(|&offset| offset < frame.size).collect()
        });
        let mut partners = BTreeMap::new();
        if let Some(frames) = frames.transpose() {
            for pair in merged.nodes.iter() {
                let slots = Both::from_fn(|side| frames[side].slot(pair[side])).transpose();
                let bases = Both::from_fn(|side| frames[side].passes_base(pair[side]).then_some(0));
                partners
                    .extend(slots.into_iter().chain(bases.transpose()).map(|it| (it.old, it.new)));
            }
            partners.insert(frames.old.size, frames.new.size);
        }
        MergedFrame { frames, partners, escaping }
    }

    /// The size of the annex, if the old version has a frame.
    pub fn annex_size(&self) -> u32 {
        self.frames.old.map_or(0, |frame| frame.size.next_multiple_of(16))
    }

    /// The slot that a node loads, stores, or computes the address of.
    pub fn slot_of(&self, side: Side, node: NodeId) -> Option<Slot> {
        Some(self.slot(side, self.frames[side]?.slot(node)?))
    }

    /// The slot at the nearest offset below whose address is taken: the object that may hold it.
    pub fn object_of(&self, side: Side, node: NodeId) -> Option<Slot> {
        let offset = self.frames[side]?.slot(node)?;
        Some(self.slot(side, *self.escaping[side].range(..=offset).next_back()?))
    }

    pub fn slot(&self, side: Side, offset: u32) -> Slot {
        let in_frame = if side == Side::New { Some(offset) } else { self.new_offset(offset) };
        Slot { is_in_annex: in_frame.is_none(), offset: in_frame.unwrap_or(offset) }
    }

    fn new_offset(&self, old: u32) -> Option<u32> {
        let (&above, &new_above) = self.partners.range(old..).next()?;
        let (&below, &new_below) = self.partners.range(..=old).next_back().unwrap_or((&0, &0));
        let from_below = old - below + new_below;
        let from_above = new_above.checked_sub(above - old);
        if from_above == Some(from_below) {
            return from_above;
        }
        let object = *self.escaping.old.range(..=old).next_back()?;
        if self.partners.contains_key(&object) {
            // A field that only the old version touches, of an object that both hand on.
            return Some(from_below).filter(|&it| it < new_above);
        }
        // The other way round: both touch a field, and each hands the object on by itself.
        let start = new_above.checked_sub(above - object)?;
        let is_field = self.frames.old?.size != above && !self.escaping.old.contains(&above);
        from_above.filter(|_| is_field && self.escaping.new.contains(&start))
    }

    /// Whether the node makes the frame or gives it back. A merged function does that by itself.
    pub fn is_upkeep(&self, body: &Body, side: Side, node: NodeId) -> bool {
        let Some(frame) = self.frames[side] else { return false };
        let top = body.operands(frame.base)[0];
        let moves_pointer = match (body.nodes[node].op, body.nodes[top].op) {
            (Op::GlobalSet(set), Op::GlobalGet(pointer)) if set == pointer => {
                let value = body.operands(node)[0];
                [frame.base, top].contains(&value) || frame.slot(value) == Some(frame.size)
            }
            _ => false,
        };
        node == frame.base || moves_pointer
    }
}

/// `wasm-opt` inlines functions with their frames, which may then be made in a branch or a loop.
fn is_at_entry(body: &Body, base: NodeId) -> bool {
    let mut before = body.nodes.iter().take_while(|(id, _)| *id != base);
    before.all(|(id, node)| !node.op.is_label() && body.targets(id).is_empty())
}
