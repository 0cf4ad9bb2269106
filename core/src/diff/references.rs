//! What a number in one build refers to, and what stands for that in the other.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::code::number;
use super::data::Statics;
use super::layout::{memory_bytes, stack_top};
use super::{Diff, Evidence};
use crate::wasm::ir::{NodeId, Op};
use crate::wasm::module::FuncId;
use crate::{Both, Side};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// In the first memory.
    Address(u64),
    /// By way of a slot of the first table.
    Function(FuncId),
}

/// A piece of static data. Where a build does not record its objects, it may be part of one.
pub struct Object {
    pub bytes: Range<u64>,
    /// Where it begins in the other build.
    pub partner: Option<u64>,
    pub contents: Vec<u8>,
    /// Each word that is a reference, by its address.
    pub references: Vec<(u64, Target)>,
}

/// What matching paired, to be looked up from either build.
pub(super) struct Partners {
    /// How the references in code are known.
    marking: Evidence,
    numbers: Both<FxHashMap<u64, u64>>,
    /// Bytes, and where their partners begin. Sorted.
    pieces: Both<Vec<(Range<u64>, u64)>>,
}

impl Partners {
    pub fn new(statics: &Statics, marking: Evidence) -> Partners {
        let mut same = Vec::from_iter(statics.same.keys());
        same.sort_unstable_by_key(|pair| (pair.old, pair.new));
        let numbers =
            Both::from_fn(|side| same.iter().map(|it| (it[side], it[side.other()])).collect());
        let pieces = Both::from_fn(|side| {
            let pieces = statics.pieces.iter().map(|it| (it[side].clone(), it[side.other()].start));
            let mut pieces = Vec::from_iter(pieces);
            pieces.sort_by_key(|(bytes, _)| bytes.start);
            pieces
        });
        Partners { marking, numbers, pieces }
    }
}

impl Diff {
    /// What a node's constant or memory offset refers to, by proof or by the best guess.
    pub fn reference(&self, side: Side, function: FuncId, node: NodeId) -> Option<Target> {
        let (layout, holder) =
            (&self.layouts[side], &self.modules[side].body(function).nodes[node]);
        let number = number(holder).filter(|_| !self.integers.contains(&(side, function, node)))?;
        let is_paired = self.partners.numbers[side].contains_key(&number);
        let is_reference = match self.partners.marking {
            Evidence::Proven => holder.padded,
            // A small number is far likelier an integer than a slot.
            Evidence::Guessed if layout.statics.contains(&number) => {
                is_paired
                    || self.partner_address(side, number).is_none()
                        && !layout.contents.is_blank(number..number + 1)
            }
            Evidence::Guessed => layout.code_addresses().contains(&number),
        };
        let called = layout
            .function_in(number)
            .filter(|_| matches!(holder.op, Op::Const(_)) && !layout.statics.contains(&number));
        is_reference.then(|| called.map_or(Target::Address(number), Target::Function))
    }

    /// Where the other build has the byte at an address, or the same landmark, such as the heap's start.
    pub fn partner_address(&self, side: Side, address: u64) -> Option<u64> {
        let pieces = &self.partners.pieces[side];
        let piece = pieces[..pieces.partition_point(|(bytes, _)| bytes.start <= address)].last();
        let piece = piece.filter(|(bytes, _)| bytes.contains(&address));
        let exact = self.partners.numbers[side].get(&address).copied();
        exact.or(piece.map(|(bytes, partner)| partner + (address - bytes.start)))
    }

    /// The object that an address points into.
    pub fn object(&self, side: Side, address: u64) -> Object {
        let layout = &self.layouts[side];
        let bytes = match layout.variable_at(address) {
            Some((_, bytes)) => bytes,
            None => self.cells_around(side, address),
        };
        // An object that is not aligned shares its first word with what lies before it.
        let own = layout.references_in(bytes.clone()).filter(|(at, _)| *at >= bytes.start);
        let references = own.filter_map(|(at, readings)| {
            let called = || layout.function_in(readings.functions[0]?).map(Target::Function);
            Some((at, readings.addresses[0].map(Target::Address).or_else(called)?))
        });
        Object {
            partner: self
                .partner_address(side, address)
                .and_then(|it| it.checked_sub(address - bytes.start)),
            contents: layout.contents.bytes(bytes.clone()),
            references: references.collect(),
            bytes,
        }
    }

    /// Each word of static data that points into a range, and the address that it holds.
    pub fn pointers_into(&self, side: Side, range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        let pointers = &self.layouts[side].pointers;
        let rest = &pointers[pointers.partition_point(|(target, _)| *target < range.start)..];
        rest.iter().take_while(move |it| it.0 < range.end).map(|&(target, holder)| (holder, target))
    }

    /// Each function whose code points into a range, perhaps more than once.
    pub fn functions_pointing_into(
        &self,
        side: Side,
        range: Range<u64>,
    ) -> impl Iterator<Item = FuncId> {
        self.layouts[side].uses_in(range).iter().map(|used| used.function)
    }

    /// Whether any data, the stack, the heap or any function in the table has another address.
    pub fn has_moved_references(&self) -> bool {
        let extents = self.layouts.as_ref().map(|it| {
            (it.segments.last().map(|it| it.end), stack_top(&it.module), memory_bytes(&it.module))
        });
        let slots = self.layouts.as_ref().map(|it| it.slots().count());
        !extents.agree()
            || !slots.agree()
            || !self.addresses.moves().is_empty()
            || self.partners.numbers.old.iter().any(|(old, new)| old != new)
    }

    /// Whether code can be moved between the builds. It cannot where a runtime has tables that
    /// describe the code.
    pub fn can_mix_code(&self) -> bool {
        self.layouts.new.facts.derived_tables.is_empty()
    }

    /// An address's cell, and where that has no partner, those that follow and have none either.
    fn cells_around(&self, side: Side, address: u64) -> Range<u64> {
        let layout = &self.layouts[side];
        let Some(first) = layout.cell_of(address).filter(|_| layout.room(address) > 0) else {
            return address..address;
        };
        let is_lone = |&cell: &usize| self.partner_address(side, layout.starts[cell]).is_none();
        let last = (first..layout.starts.len()).take_while(is_lone).last().unwrap_or(first);
        layout.starts[first]..layout.cell(last).end
    }
}
