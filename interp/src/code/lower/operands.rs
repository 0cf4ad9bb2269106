//! Brings operands into the form that an instruction takes, by the same steps on both sides.

use ripple_core::Both;
use ripple_core::diff::ChangeId;
use ripple_core::wasm::ir::NodeId;

use super::shortcuts::Shortcut;
use super::{Input, Lowering};
use crate::code::{Instr, Meta, Op, Reg, Role, ZERO};

/// A register plus an immediate.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Operand {
    pub register: Reg,
    pub immediate: u64,
}

/// The largest immediate that an instruction has room for.
pub const NO_IMMEDIATE: u64 = 0;
pub const NARROW: u64 = u32::MAX as u64;
pub const WIDE: u64 = u64::MAX;

impl Operand {
    pub fn register(register: Reg) -> Operand {
        Operand { register, immediate: 0 }
    }

    /// An instruction that has this as its second operand, with a wide immediate.
    pub fn as_second(self, op: Op, dst: Reg) -> Instr {
        let (x, y) = (self.immediate as u32, (self.immediate >> 32) as u32);
        Instr { op, dst, a: ZERO, b: self.register, x, y }
    }
}

impl Input<'_> {
    /// Where a value is. `half` is 1 for the upper half of a vector.
    pub fn locate(&self, value: NodeId, half: usize) -> Operand {
        match self.body.constant(value) {
            Some(bits) => Operand { register: ZERO, immediate: (bits >> (64 * half)) as u64 },
            None => Operand::register(self.frame.register(value) + half as Reg),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn operand(&mut self, index: usize, half: usize, room: u64) -> Both<Operand> {
        let found = self.locate(index, half);
        self.fit(found, self.change_of(index, found), room)
    }

    /// If an operand is fused into the current node, lowers the fused node's own operands.
    pub(super) fn fused<T>(
        &mut self,
        index: usize,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let (input, node) = self.lead();
        if input.shortcuts[input.operand(node, index)] != Shortcut::Fused {
            return None;
        }
        let users = self.at;
        self.at = self.per_side(|input, node| input.operand(node, index));
        self.meta.operand_type = self.meta_of_node().operand_type;
        let lowered = lower(self);
        self.at = users;
        Some(lowered)
    }

    /// Puts the two halves of a vector in adjacent registers.
    pub(super) fn vector_operand(&mut self, index: usize) -> Both<Reg> {
        let halves = [0, 1].map(|half| self.locate(index, half));
        let change = halves.iter().find_map(|&half| self.change_of(index, half));
        let (input, node) = self.lead();
        if change.is_none() && input.body.constant(input.operand(node, index)).is_none() {
            return halves[0].map(|operand| operand.register);
        }
        halves.map(|half| self.copy_to_scratch(half, change))[0].map(|operand| operand.register)
    }

    /// The address of an access, with the instruction's offset as its immediate.
    pub(super) fn address(&mut self, offsets: Both<u64>, is_wide: bool) -> Both<Operand> {
        let found = if is_wide { self.clamped(0) } else { self.locate(0, 0) };
        let sum = Both::from_fn(|side| Operand {
            immediate: found[side].immediate + offsets[side],
            ..found[side]
        });
        self.fit(sum, self.change_of(0, sum), NARROW)
    }

    /// A 64-bit address or index, which no later sum can make wrap around.
    pub(super) fn clamped(&mut self, index: usize) -> Both<Operand> {
        let found = self.operand(index, 0, NO_IMMEDIATE);
        let scratch = self.next_scratch();
        let meta = Meta { role: Role::Temporary, ..self.meta };
        self.emit_with(meta, |input, _| Instr {
            dst: scratch[input.side],
            a: found[input.side].register,
            ..Instr::new(Op::Clamp)
        });
        scratch.map(Operand::register)
    }

    pub(super) fn locate(&self, index: usize, half: usize) -> Both<Operand> {
        self.per_side(|input, node| input.locate(input.operand(node, index), half))
            .map(Option::unwrap_or_default)
    }

    /// The change that makes partners take an operand from different places.
    pub(super) fn change_of(&self, index: usize, found: Both<Operand>) -> Option<ChangeId> {
        let nodes = self.at.transpose()?;
        if self.matched.is_rewired(nodes.old, index) {
            return self.matched.changes.new[nodes.new];
        }
        self.versus?.layout.filter(|_| found.old.immediate != found.new.immediate)
    }

    /// Copies a value, as a change where it is one.
    pub(super) fn copy(
        &mut self,
        from: Both<Operand>,
        to: Both<Reg>,
        change: Option<ChangeId>,
        meta: Meta,
    ) {
        let op = if change.is_some() { Op::Take } else { Op::Copy };
        let meta = Meta { change: change.or(meta.change.expand()).into(), ..meta };
        self.emit_with(meta, |input, _| from[input.side].as_second(op, to[input.side]));
    }

    fn fit(&mut self, found: Both<Operand>, change: Option<ChangeId>, room: u64) -> Both<Operand> {
        let fits = found.old.immediate <= room && found.new.immediate <= room;
        if fits && change.is_none() { found } else { self.copy_to_scratch(found, change) }
    }

    fn next_scratch(&mut self) -> Both<Reg> {
        let scratch = self.per_side(|input, _| (input.frame.scratch + self.scratch_used) as Reg);
        self.scratch_used += 1;
        scratch.map(Option::unwrap_or_default)
    }

    fn copy_to_scratch(&mut self, found: Both<Operand>, change: Option<ChangeId>) -> Both<Operand> {
        let scratch = self.next_scratch();
        let meta = Meta { role: Role::Temporary, result_type: self.meta.operand_type, ..self.meta };
        self.copy(found, scratch, change, meta);
        scratch.map(Operand::register)
    }
}
