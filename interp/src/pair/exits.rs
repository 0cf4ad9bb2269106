//! What follows when the dispatch loop cannot run an instruction: a fault, the end of a side's test,
//! or a slow operation, whose effects say how labels move.

use ripple_core::suite::outputs::Ending;
use ripple_core::{Both, Side};

use super::Pair;
use super::labels::Label;
use super::tracker::{PrivateStack, ProgramPoint};
use crate::code::Op;
use crate::exec::Fault;
use crate::sandbox::{Origin, Space};

impl Pair {
    /// Ends one side's test. `cause` is the label of whatever decided how.
    pub(super) fn end(&mut self, side: Side, ending: Ending, cause: Label) {
        let site = self.point_of(side).site;
        if self.catch(side, &ending, cause) {
            return self.tracker.part(cause, site);
        }
        self.endings[side].get_or_insert(ending);
        self.ending_label = self.tracker.union(self.ending_label, cause);
        self.tracker.part(cause, site);
        self.position.common = 0;
    }

    pub(super) fn point_of(&self, side: Side) -> ProgramPoint<'_> {
        ProgramPoint::new(&self.code.metas[self.machines[side].slot], &self.machines[side].frames)
    }

    /// Lets the sides try their instruction again, or ends those that cannot.
    pub(super) fn recover(&mut self) {
        let faults = self.machines.as_mut().map(|machine| machine.fault.take());
        let mut endings = Both::<Option<Ending>>::default();
        for (side, &fault) in faults.iter() {
            if let Fault::NotLowered(function) = fault {
                self.lower(side, function);
            }
            let machine = &mut self.machines[side];
            endings[side] = machine.recover(fault).err();
            self.tracker.shadows[side].registers.resize(machine.stack.len(), Label::NONE);
        }
        if endings == Both::default() {
            return;
        }
        // Stated as effects, the operands of the faulting instruction are compared like any others.
        for side in Side::BOTH {
            let machine = &mut self.machines[side];
            let instr = self.code.sides[side].instrs[machine.slot];
            let is_call = instr.op.is_call();
            machine.effects.restart(true);
            for register in [instr.b, instr.a].into_iter().take(if is_call { 1 } else { 2 }) {
                let index = machine.base + usize::from(register);
                machine.effects.read(Space::Registers.cell(index as u64), machine.stack[index]);
            }
            if matches!(instr.op, Op::CallTable | Op::TailCallTable) {
                let index = machine.stack[machine.base + usize::from(instr.b)];
                machine.effects.read(Space::Table(instr.x).cell(index), side as u64);
                machine.effects.read(Space::TableSizes.cell(instr.x), side as u64);
            } else if matches!(faults.iter().next(), Some((_, Fault::Uncommitted { .. }))) {
                machine.effects.read(Space::MemorySizes.cell(0u32), side as u64);
            }
        }
        let slot = self.machines[self.position.turn.unwrap_or(Side::New)].slot;
        let cause = self.apply_effects(self.position.turn, slot);
        self.end_some(endings, cause);
    }

    pub(super) fn end_some(&mut self, mut endings: Both<Option<Ending>>, cause: Label) {
        for side in Side::BOTH {
            if let Some(ending) = endings[side].take() {
                self.end(side, ending, cause);
            }
        }
    }

    pub(super) fn run_slow_together(&mut self) {
        let is_blank = Side::BOTH.into_iter().all(|side| self.tracker.shadows[side].is_blank());
        let (tracks, slot) = (!(self.position.is_quiet && is_blank), self.machines.new.slot);
        self.agree_on_serials();
        let endings = Both::from_fn(|side| self.run_slow(side, tracks));
        let cause = if tracks { self.apply_effects(None, slot) } else { Label::NONE };
        if cause.is_some() || self.shallowest() < self.position.quiet_depth {
            self.wake_up();
        }
        let places = self.machines.as_ref().map(|machine| (machine.slot, machine.frames.len()));
        if !places.agree() {
            self.tracker.part(cause, self.code.metas[slot].site);
        }
        self.end_some(endings, cause);
    }

    pub(super) fn run_slow_alone(&mut self, side: Side) {
        let slot = self.machines[side].slot;
        self.machines[side].store.objects.origin = Origin::Alone(side);
        let ending = self.run_slow(side, true);
        self.machines[side].store.objects.origin = Origin::Together;
        let cause = self.apply_effects(Some(side), slot);
        self.position.common = self.position.common.min(self.machines[side].frames.len());
        match ending {
            Some(ending) => self.end(side, ending, cause),
            None if self.code.sides[side].throws_at(slot) => {
                self.tracker.part(cause, self.code.metas[slot].site);
                self.tracker.take_turn(self.code.metas[self.machines[side.other()].slot].site);
            }
            None => {}
        }
    }

    /// Lets the objects that both sides make next correspond.
    pub(super) fn agree_on_serials(&mut self) {
        let Both { old, new } = self.machines.as_mut().map(|it| &mut it.store.objects.serial);
        *old = (*old).max(*new);
        *new = *old;
    }

    fn run_slow(&mut self, side: Side, reports_effects: bool) -> Option<Ending> {
        let (mut process, code) = self.process(side);
        process.machine.effects.restart(reports_effects);
        process.run_slow(code).err()
    }

    /// Moves labels as the effects of the operation at `slot` say, for one side or for both.
    pub(super) fn apply_effects(&mut self, only: Option<Side>, slot: usize) -> Label {
        if let Some(reach) = &mut self.tracker.reach {
            for side in Side::BOTH.into_iter().filter(|side| only != Some(side.other())) {
                reach.apply(&self.code, side, &self.machines[side].effects);
            }
        }
        let (meta, machines) = (&self.code.metas[slot], &self.machines);
        let private = Both::from_fn(|side| {
            PrivateStack::new(meta, &machines[side].frames, self.stack_pointer(side))
        });
        let lead = &machines[only.unwrap_or(Side::New)];
        let point = ProgramPoint::new(meta, &lead.frames);
        match only {
            Some(side) => self.tracker.apply_alone(
                side,
                point,
                &lead.effects,
                private[side],
                lead.frames.len(),
            ),
            None => self.tracker.apply_together(
                point,
                machines.as_ref().map(|machine| &machine.effects),
                private,
            ),
        }
    }
}
