//! Runs a call of the allocator as one step, with nothing inside it tracked.
//!
//! Where a block lies, and the allocator's own lists, are not the program's state. So they get no
//! labels, and a change that only moves the heap infects nothing.

use ripple_core::suite::outputs::Ending;
use ripple_core::wasm::module::OUT_OF_REACH;
use ripple_core::{Both, Side};

use super::Pair;
use super::calls::OneSide;
use super::labels::Label;
use super::tracker::{Block, Seen};
use crate::code::{Allocator, FIRST_RESULT, INVOKE, INVOKED_BASE, Op, SlowKind};
use crate::exec::{CallFrame, NEVER};
use crate::sandbox::Space;
use crate::solo::Untracked;

/// One side's call.
struct Call {
    args: [u64; 4],
    labels: [Label; 4],
}

impl Pair {
    /// What the function does that a side is at the start of, if it is the allocator's.
    pub(super) fn allocator_at(&self, side: Side) -> Option<Allocator> {
        let code = &self.code.sides[side];
        let instr = &code.instrs[self.machines[side].slot];
        match (instr.op == Op::Slow).then(|| code.slow_ops[instr.x as usize].kind)? {
            SlowKind::Allocator(kind) => Some(kind),
            _ => None,
        }
    }

    /// Runs the call on one side, or on both.
    pub(super) async fn run_allocator(&mut self, kind: Allocator, only: Option<Side>) {
        let site = self.point_of(only.unwrap_or(Side::New)).site;
        let calls = Both::from_fn(|side| (only != Some(side.other())).then(|| self.call_at(side)));
        let labels = calls.iter().flat_map(|(_, call)| call.labels);
        let operands = labels.fold(Label::NONE, |all, label| self.tracker.union(all, label));
        let mut results = Both::<Option<Result<u64, Ending>>>::default();
        for (side, _) in calls.iter() {
            results[side] = Some(self.finish_call_untracked(side).await);
        }

        // Only whether there is a block says anything of the program.
        let outcomes =
            results.as_ref().map(|it| it.as_ref().map(|it| it.clone().map(|it| it != 0)));
        let cause = match only {
            Some(_) => self.tracker.with_cause(operands),
            None if outcomes.agree() => self.tracker.die(operands, site, || Seen::Opaque),
            None => operands,
        };
        let id = self.tracker.heap.new_id();
        for (side, call) in calls.iter() {
            match results[side].take().expect("the side has run") {
                Ok(result) => {
                    let block = Block { start: result, size: 0, id, is_scratch: only.is_some() };
                    self.update_heap(side, kind, call, block);
                    let is_resize = matches!(kind, Allocator::Resize { .. });
                    let pointer = if is_resize { call.labels[0] } else { Label::NONE };
                    let label = self.tracker.union(cause, pointer);
                    self.return_from_call(side, result, label);
                }
                Err(ending) => {
                    let cause = self.tracker.union(cause, operands);
                    self.end(side, ending, cause);
                }
            }
        }
        if only.is_some() {
            self.position.common = self.position.common.min(self.shallowest());
        } else if cause.is_some() || self.shallowest() < self.position.quiet_depth {
            self.wake_up();
        }
    }

    fn call_at(&self, side: Side) -> Call {
        let (machine, code) = (&self.machines[side], &self.code.sides[side]);
        let mut call = Call { args: [0; 4], labels: [Label::NONE; 4] };
        let params = &code.slow_ops[code.instrs[machine.slot].x as usize].operands;
        for (position, &register) in params.iter().enumerate() {
            call.args[position] = machine.register(register);
            if !self.position.is_quiet {
                let labels = &self.tracker.shadows[side].registers;
                call.labels[position] = labels[machine.base + usize::from(register)];
            }
        }
        call
    }

    /// Runs the current function to its return, and gives its result. Its frame stays.
    async fn finish_call_untracked(&mut self, side: Side) -> Result<u64, Ending> {
        let machine = &mut self.machines[side];
        let (base, depth) = (machine.base, machine.frames.len() - 1);
        // Returning as if to the harness makes the machine halt.
        let frame = machine.frames[depth];
        machine.frames[depth] =
            CallFrame { call: INVOKE as u32, caller_base: base as u32, ..frame };
        let pause_at = std::mem::replace(&mut machine.pause_at, NEVER);
        machine.slot += 1;
        let outcome = Untracked(&mut OneSide(self, side)).finish_call().await;
        let machine = &mut self.machines[side];
        machine.pause_at = pause_at;
        machine.frames.truncate(depth);
        machine.frames.push(frame);
        self.tracker.shadows[side].registers.resize(machine.stack.len(), Label::NONE);
        outcome.map(|()| machine.stack[base + INVOKED_BASE + usize::from(FIRST_RESULT)])
    }

    fn return_from_call(&mut self, side: Side, result: u64, label: Label) {
        let machine = &mut self.machines[side];
        let frame = machine.frames.pop().expect("the call's frame has stayed");
        (machine.slot, machine.base) = (frame.call as usize + 1, frame.caller_base as usize);
        let register = self.code.sides[side].instrs[frame.call as usize].dst;
        machine.effects.restart(self.tracker.reach.is_some());
        machine.assign(register, result);
        self.tracker.shadows[side].registers[machine.base + usize::from(register)] = label;
        if let Some(reach) = &mut self.tracker.reach {
            reach.apply(&self.code, side, &machine.effects);
        }
    }

    /// `block` is what the call has given, if its start is not null. Its size is still to be found.
    fn update_heap(&mut self, side: Side, kind: Allocator, call: &Call, mut block: Block) {
        let (size, is_zeroed, given_back) = match kind {
            Allocator::Allocate { size, is_zeroed } => {
                (call.args[usize::from(size)], is_zeroed, None)
            }
            Allocator::AllocateArray => (call.args[0].wrapping_mul(call.args[1]), true, None),
            Allocator::Resize { size } => (
                call.args[usize::from(size)],
                false,
                Some(call.args[0]).filter(|_| block.start != 0),
            ),
            Allocator::Free => (0, false, Some(call.args[0])),
        };
        let size = size.min(OUT_OF_REACH);
        block.start = block.start.min(OUT_OF_REACH);
        let (heap, shadows) = (&mut self.tracker.heap, &mut self.tracker.shadows[side]);
        let mut moved = Vec::new();
        if let Some(old) = given_back.and_then(|start| heap.remove(side, start)) {
            let runs = shadows.runs(Space::Memory(0), old.start..old.start + old.size.min(size));
            moved.extend(
                runs.into_iter()
                    .map(|(it, label)| (it.start - old.start..it.end - old.start, label)),
            );
            shadows.first_memory.erase(old.start..old.start + old.size);
            block = Block { start: block.start, ..old };
        }
        if kind != Allocator::Free && block.start != 0 {
            heap.add(side, Block { size, is_scratch: block.is_scratch && !is_zeroed, ..block });
            shadows.first_memory.erase(block.start..block.start + size);
            for (offsets, label) in moved {
                shadows
                    .first_memory
                    .fill(block.start + offsets.start..block.start + offsets.end, label);
            }
        }
    }
}
