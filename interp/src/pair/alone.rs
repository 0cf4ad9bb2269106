//! One side, running until it has passed the place where the other waits.

use ripple_core::Side;
use ripple_core::suite::outputs::Trap;

use super::align::LONGEST_TRACKED_SLICE;
use super::labelled::LabelledState;
use super::labels::Label;
use super::tracker::{ProgramPoint, Tracker};
use super::{Pair, Position};
use crate::code::{Code, Instr, Meta, Op, Rank, Reg, Role};
use crate::exec::{self, ExecState, Exit, Fault, Flow, Mode, Via};
use crate::sandbox::{Space, Span};

#[inline(never)]
pub fn run(pair: &mut Pair, side: Side, until: Rank) -> Exit {
    let Pair { code, machines, tracker, position, stack_pointers, .. } = pair;
    let mut labels = std::mem::take(&mut tracker.shadows[side].registers);
    let slot = machines[side].slot;
    let state = LabelledState::new(
        ExecState::new(&mut machines[side], &code.sides[side], LONGEST_TRACKED_SLICE),
        &mut labels,
        stack_pointers[side],
    );
    let (instr, meta) = (&state.state.code[slot], &code.metas[slot]);
    let mut mode =
        Alone { side, it: state, slot, instr, meta, code, tracker, position, until, stop: 0 };
    mode.find_stop();
    let exit = exec::run(&mut mode);

    let Alone { it, slot, .. } = mode;
    it.state.close();
    machines[side].slot = slot;
    tracker.shadows[side].registers = labels;
    exit
}

struct Alone<'a> {
    side: Side,
    it: LabelledState<'a>,
    slot: usize,
    instr: &'a Instr,
    meta: &'a Meta,
    code: &'a Code,
    tracker: &'a mut Tracker,
    position: &'a mut Position,
    /// Where the other side waits, in the deepest frame that the two share.
    until: Rank,
    /// The first slot of the current frame that is not to be run.
    stop: usize,
}

impl<'a> Alone<'a> {
    #[inline(always)]
    fn depth(&self) -> usize {
        self.it.state.frames.len()
    }

    #[inline(always)]
    fn find_stop(&mut self) {
        self.stop =
            if self.depth() > self.position.common { usize::MAX } else { self.until.first_slot() };
    }

    #[inline(always)]
    fn point(&self) -> ProgramPoint<'a> {
        ProgramPoint::new(self.meta, self.it.state.frames)
    }

    #[inline(always)]
    fn labels(&mut self, first: Reg, second: Reg) -> Label {
        self.tracker.union(self.it.label(first), self.it.label(second))
    }

    #[inline(always)]
    fn give(&mut self, value: u64, operands: Label) -> Flow {
        let (alters, point) = (self.it.state.get(self.instr.dst) != value, self.point());
        let label =
            self.tracker.compute_alone(self.side, point, operands, value, alters, self.depth());
        self.it.state.set(self.instr.dst, value);
        self.it.set_label(self.instr.dst, label);
        self.slot += 1;
        Ok(())
    }

    #[inline(always)]
    fn branch(&mut self, operands: Label) {
        self.tracker.branch_alone(self.point(), operands, self.depth());
    }

    #[inline(always)]
    fn note_write(&mut self, span: Span) {
        self.tracker.open_calls.note_write(self.side, span, self.meta);
    }

    /// Follows the jump in slot `jump`. A side that goes round a loop waits for the other inside it.
    #[inline(always)]
    fn follow(&mut self, jump: usize, target: usize) -> Flow {
        if self.depth() == self.position.common
            && !self.meta.is_in_own_loop[self.side]
            && let Some(wait) =
                self.code.wait_after(jump, target).filter(|&wait| wait >= self.until)
        {
            (self.slot, self.position.waits[self.side]) = (target, Some(wait));
            return Err(Exit::Moved);
        }
        self.go_to(target)
    }

    #[inline(always)]
    fn go_to(&mut self, slot: usize) -> Flow {
        self.slot = slot;
        if self.it.state.fuel < 0 { Err(Exit::Paused) } else { Ok(()) }
    }

    #[inline(always)]
    fn point_at(&mut self, slot: usize) {
        (self.slot, self.instr, self.meta) =
            (slot, &self.it.state.code[slot], &self.code.metas[slot]);
    }
}

impl Mode for Alone<'_> {
    type Values = u64;

    #[inline(always)]
    fn fetch(&mut self) -> Result<Op, Exit> {
        if self.slot >= self.stop && !self.code.metas[self.slot].is_in_own_loop[self.side] {
            return Err(Exit::Moved);
        }
        self.point_at(self.slot);
        if let Some(reach) = &mut self.tracker.reach {
            reach.before(self.code, self.side, self.slot, &self.it.state);
        }
        if self.meta.change.is_some() || self.depth() < self.tracker.parting.watched_depth {
            self.tracker.step_alone(
                self.side,
                self.point(),
                self.instr.op,
                self.depth(),
                self.it.stack_pointer(),
            );
        }
        Ok(self.instr.op)
    }

    #[inline(always)]
    fn evaluate(&mut self, operator: impl Fn(u64, u64) -> Result<u64, Trap>) -> Result<u64, Exit> {
        self.it.state.evaluate(self.instr, operator)
    }

    #[inline(always)]
    fn assign(&mut self, value: u64) {
        let operands = self.labels(self.instr.a, self.instr.b);
        let _ = self.give(value, operands);
    }

    #[inline(always)]
    fn take(&mut self) -> Flow {
        self.give(self.it.state.second(self.instr), self.it.label(self.instr.b))
    }

    #[inline(always)]
    fn select(&mut self) {
        let chosen =
            if self.it.state.selects_first(self.instr) { self.instr.a } else { self.instr.b };
        let operands = self.labels(chosen, self.instr.x as Reg);
        let _ = self.give(self.it.state.selected(self.instr), operands);
    }

    #[inline(always)]
    fn load<const N: usize>(&mut self, is_indexed: bool, extend: impl Fn([u8; N]) -> u64) -> Flow {
        let address = self.it.state.address(self.instr, is_indexed);
        let bytes = *self.it.state.bytes(address)?;
        let stored = self.tracker.shadows[self.side].first_memory.get::<N>(address);
        let stored = stored.unwrap_or_else(|| {
            self.tracker.label_of(self.side, Space::Memory(0).span(address, N as u64))
        });
        let stored = self.tracker.wake(stored, self.point().site);
        let address = if is_indexed {
            self.labels(self.instr.a, self.instr.b)
        } else {
            self.it.label(self.instr.a)
        };
        let operands = self.tracker.through(address, stored);
        self.give(extend(bytes), operands)
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self) -> Flow {
        let (address, bytes) =
            (self.it.state.address(self.instr, false), self.it.state.stored::<N>(self.instr));
        let alters = std::mem::replace(self.it.state.bytes(address)?, bytes) != bytes;

        let private = self.tracker.private_stack(self.it.private_stack(self.meta), self.depth());
        let operands =
            self.tracker.through(self.it.label(self.instr.a), self.it.label(self.instr.b));
        let value = Some((self.it.state.second_with_y(self.instr), self.meta.operand_type));
        let label = self.tracker.store_alone(
            self.side,
            self.point(),
            operands,
            value,
            alters && !private.contains(address),
        );
        self.tracker.shadows[self.side].first_memory.set::<N>(address, label);
        if label.is_unsettled() && !private.contains(address) {
            self.note_write(Space::Memory(0).span(address, N as u64));
        }
        self.slot += 1;
        Ok(())
    }

    #[inline(always)]
    fn global_get(&mut self) -> Flow {
        let stored = self.tracker.shadows[self.side]
            .globals
            .get::<1>(self.instr.x.into())
            .unwrap_or_default();
        let stored = self.tracker.wake(stored, self.point().site);
        let value = self.it.state.globals[self.instr.x as usize];
        if self.instr.y != 0 {
            let is_of_change =
                self.meta.is_in_edited_function || self.tracker.parting.is_in_change();
            self.tracker.begin_frame(self.side, value, self.instr.y.into(), is_of_change);
        }
        self.give(value, stored)
    }

    #[inline(always)]
    fn global_set(&mut self) {
        let value = self.it.state.second_with_y(self.instr);
        let alters =
            std::mem::replace(&mut self.it.state.globals[self.instr.x as usize], value) != value;
        if self.meta.role != Role::StackPointer {
            let (operand, value) =
                (self.it.label(self.instr.b), Some((value, self.meta.operand_type)));
            let label = self.tracker.store_alone(self.side, self.point(), operand, value, alters);
            self.tracker.shadows[self.side].globals.set::<1>(self.instr.x.into(), label);
            if label.is_unsettled() {
                self.note_write(Space::Globals.cell(self.instr.x));
            }
        }
        self.slot += 1;
    }

    #[inline(always)]
    fn jump_if(&mut self, test: impl Fn(u64, u64) -> bool) -> Flow {
        let operands = self.labels(self.instr.a, self.instr.b);
        self.branch(operands);
        if !test(self.it.state.get(self.instr.a), self.it.state.second_with_x(self.instr)) {
            self.slot += 1;
            return Ok(());
        }
        let target = self.it.state.branch(self.instr);
        self.follow(self.slot, target)
    }

    #[inline(always)]
    fn jump(&mut self) -> Flow {
        let target = self.it.state.jump(self.instr);
        self.follow(self.slot, target)
    }

    #[inline(always)]
    fn switch(&mut self) -> Flow {
        self.branch(self.it.label(self.instr.a));
        self.point_at(self.it.state.case(self.instr, self.slot));
        self.jump()
    }

    #[inline(always)]
    fn split(&mut self) -> Flow {
        self.slot = self.instr.y as usize;
        Ok(())
    }

    #[inline(always)]
    fn call(&mut self, via: Via, is_tail: bool) -> Flow {
        let callee = self.it.state.callee(self.instr, via)?;
        if via != Via::Direct {
            let cell = Space::Table(self.instr.x).cell(self.it.state.get(self.instr.b));
            let entry = if via == Via::Table {
                self.tracker.label_of(self.side, cell)
            } else {
                Label::NONE
            };
            let entry = self.tracker.wake(entry, self.point().site);
            let operands = self.tracker.union(entry, self.it.label(self.instr.b));
            self.branch(operands);
        }
        self.it.enter(self.slot, self.meta, callee, is_tail, true);
        self.position.note_base(self.it.state.base);
        if self.depth() == self.position.common {
            (self.slot, self.position.waits[self.side]) = (callee.slot as usize, Some(Rank::END));
            return Err(Exit::Moved);
        }
        self.stop = usize::MAX;
        self.go_to(callee.slot as usize)
    }

    #[inline(always)]
    fn leave(&mut self) -> Flow {
        let (result, slot) = (self.it.state.second(self.instr), self.slot);
        self.give(result, self.it.label(self.instr.b))?;
        let label = self.it.label(self.instr.dst);
        let call = self.it.leave(slot, true);
        self.point_at(call);
        self.give(result, label)?;
        if self.depth() < self.position.common {
            self.position.common = self.depth();
            return Err(Exit::Moved);
        }
        self.find_stop();
        self.go_to(self.slot)
    }

    #[inline(always)]
    fn vector(&mut self) -> Flow {
        Err(Exit::Slow)
    }

    #[inline(always)]
    fn fault(&self, fault: Fault) -> Exit {
        self.it.state.fail(fault)
    }
}
