//! Lowers jumps, and links them to their labels.
//!
//! Steps are counted only where control jumps: a frame has run as many as its position in the
//! function says, plus what its jumps went back, less what they skipped.

use cranelift_entity::SecondaryMap;
use ripple_core::wasm::ir::{self, NodeId};
use ripple_core::{Both, Side};

use super::operands::{NARROW, NO_IMMEDIATE};
use super::{Input, Lowering};
use crate::code::{Instr, Op, Rank};

impl Input<'_> {
    fn steps_charged(&self, jump: NodeId, target: usize) -> i32 {
        let label = self.body.targets(jump)[target];
        self.body.nodes[jump].step as i32 + 1 - self.body.nodes[label].step as i32
    }
}

impl Lowering<'_> {
    pub(super) fn jump(&mut self, op: ir::Op) {
        match op {
            ir::Op::Jump => self.jump_to(0),
            ir::Op::Switch => {
                let index = self.operand(0, 0, NO_IMMEDIATE);
                let (input, node) = self.lead();
                let count = input.body.targets(node).len();
                let x = count as u32 - 1;
                self.emit(|input, _| Instr {
                    a: index[input.side].register,
                    x,
                    ..Instr::new(Op::Switch)
                });
                (0..count).for_each(|target| self.jump_to(target));
            }
            _ => self.jump_when(op == ir::Op::JumpIf),
        }
    }

    fn jump_to(&mut self, target: usize) {
        let slot = self.emit(|input, node| Instr {
            x: input.steps_charged(node, target) as u32,
            ..Instr::new(Op::Jump)
        });
        self.link_to_target(slot, target);
    }

    fn jump_when(&mut self, outcome: bool) {
        let fused = self.fused(0, |this| {
            let (input, node) = this.lead();
            let ir::Op::Compute { opcode, .. } = input.body.nodes[node].op else {
                unreachable!("only operators fuse")
            };
            (Op::of_operator(opcode), this.operand(0, 0, NO_IMMEDIATE), this.operand(1, 0, NARROW))
        });
        let (comparison, first, second) = fused.unwrap_or_else(|| {
            (Some(Op::I64Ne), self.operand(0, 0, NO_IMMEDIATE), Both::default())
        });

        let steps = self.per_side(|input, node| i16::try_from(input.steps_charged(node, 0)).ok());
        let is_near = steps.iter().all(|(_, steps)| steps.is_some());
        let op = comparison
            .and_then(|it| it.jump_when(outcome == is_near))
            .expect("only comparisons fuse");
        let after_far_jump = self.code.metas.len() as u32 + 2;
        let slot = self.emit(|input, _| Instr {
            op,
            dst: steps[input.side].flatten().filter(|_| is_near).unwrap_or(0) as u16,
            a: first[input.side].register,
            b: second[input.side].register,
            x: second[input.side].immediate as u32,
            y: after_far_jump,
        });
        if is_near { self.link_to_target(slot, 0) } else { self.jump_to(0) }
    }

    /// Notes that a slot goes to one of its node's targets, if the node has that target.
    pub(super) fn link_to_target(&mut self, slot: usize, target: usize) {
        self.each_input(|input, node| {
            input.links.extend(input.body.targets(node).get(target).map(|&label| (slot, label)));
        });
    }

    pub(super) fn link_jumps(&mut self, merged: &[Both<Option<NodeId>>]) {
        let repeats = self.rank_loops(merged);
        for (side, input) in self.inputs.iter() {
            let code = &mut self.code.sides[side];
            for &(slot, label) in &input.links {
                if input.body.nodes[label].op == ir::Op::Landing {
                    code.handlers.insert(slot, (input.slots[label], input.frame.register(label)));
                } else {
                    code.instrs[slot].y = input.slots[label] as u32;
                    self.code.metas[slot].repeat = repeats[side][label];
                }
            }
        }
    }

    /// Gives each loop's header its index in the code's list of repeats.
    fn rank_loops(&mut self, merged: &[Both<Option<NodeId>>]) -> Both<SecondaryMap<NodeId, u32>> {
        let mut last_slots = Both::<SecondaryMap<NodeId, Option<usize>>>::default();
        for (side, input) in self.inputs.iter() {
            for (header, last) in input.body.loops() {
                last_slots[side][header] = Some(input.slots[last]);
            }
        }
        let mut repeats = Both::<SecondaryMap<NodeId, u32>>::default();
        for (position, nodes) in merged.iter().enumerate() {
            let last_slot =
                Side::BOTH.into_iter().filter_map(|side| last_slots[side][nodes[side]?]).max();
            if let Some(last_slot) = last_slot {
                nodes.iter().for_each(|(side, &header)| {
                    repeats[side][header] = self.code.repeats.len() as u32
                });
                self.code.repeats.push(Rank::repeating(last_slot, position));
            }
        }
        repeats
    }
}
