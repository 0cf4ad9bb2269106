//! Both sides at the same slot, with one dispatch for the two.
//!
//! While no register of the current frame has a label, the run is quiet: it moves no labels, and
//! only watches for a read of labelled state.

use ripple_core::suite::outputs::Trap;
use ripple_core::{Both, Side};

use super::labelled::LabelledState;
use super::labels::Label;
use super::shadow::Shadows;
use super::tracker::{Cells, ProgramPoint, Traced, Tracker};
use super::{Pair, Position};
use crate::code::{Code, Instr, Meta, Op, Rank, Reg, Role};
use crate::exec::{self, ExecState, Exit, Fault, Flow, Mode, Via};
use crate::sandbox::{Space, Span};

const UNUSED: Traced =
    Traced { bits: Both { old: 0, new: 0 }, labels: Both { old: Label::NONE, new: Label::NONE } };

#[inline(never)]
pub fn run<const TRACKS: bool>(pair: &mut Pair, slice: i64) -> Exit {
    let Pair { code, machines, tracker, position, stack_pointers, .. } = pair;
    let mut labels = tracker.shadows.as_mut().map(|shadows| std::mem::take(&mut shadows.registers));
    let slot = machines.new.slot;
    let states = Both {
        old: LabelledState::new(
            ExecState::new(&mut machines.old, &code.sides.old, slice),
            &mut labels.old,
            stack_pointers.old,
        ),
        new: LabelledState::new(
            ExecState::new(&mut machines.new, &code.sides.new, slice),
            &mut labels.new,
            stack_pointers.new,
        ),
    };
    let instrs = states.as_ref().map(|it| &it.state.code[slot]);
    let watches_tables =
        Side::BOTH.into_iter().any(|side| tracker.shadows[side].has_table_labels());
    let mut mode = Together::<TRACKS> {
        states,
        slot,
        instrs,
        code,
        tracker,
        position,
        watches_tables,
        parted: None,
    };
    let exit = exec::run(&mut mode);

    let slots = mode.parted.unwrap_or(Both { old: mode.slot, new: mode.slot });
    mode.states.map(|it| it.state.close());
    for side in Side::BOTH {
        machines[side].slot = slots[side];
        tracker.shadows[side].registers = std::mem::take(&mut labels[side]);
    }
    exit
}

struct Together<'a, const TRACKS: bool> {
    states: Both<LabelledState<'a>>,
    slot: usize,
    instrs: Both<&'a Instr>,
    code: &'a Code,
    tracker: &'a mut Tracker,
    position: &'a mut Position,
    watches_tables: bool,
    /// Where each side is, once that is not the same slot.
    parted: Option<Both<usize>>,
}

impl<'a, const TRACKS: bool> Together<'a, TRACKS> {
    #[inline(always)]
    fn each<T>(&self, find: impl Fn(&ExecState<'a>, &Instr) -> T) -> Both<T> {
        Both {
            old: find(&self.states.old.state, self.instrs.old),
            new: find(&self.states.new.state, self.instrs.new),
        }
    }

    #[inline(always)]
    fn each_mut<T>(
        &mut self,
        mut act: impl FnMut(&mut LabelledState<'a>, &'a Instr, Side) -> T,
    ) -> Both<T> {
        Both {
            old: act(&mut self.states.old, self.instrs.old, Side::Old),
            new: act(&mut self.states.new, self.instrs.new, Side::New),
        }
    }

    #[inline(always)]
    fn traced(
        &self,
        register: impl Fn(&Instr) -> Reg,
        bits: impl Fn(&ExecState<'a>, &Instr) -> u64,
    ) -> Traced {
        let label = |side| {
            if TRACKS { self.states[side].label(register(self.instrs[side])) } else { Label::NONE }
        };
        Traced { labels: Both::from_fn(label), bits: self.each(bits) }
    }

    #[inline(always)]
    fn first(&self) -> Traced {
        self.traced(|instr| instr.a, |state, instr| state.get(instr.a))
    }

    #[inline(always)]
    fn second(&self, bits: impl Fn(&ExecState<'a>, &Instr) -> u64) -> Traced {
        self.traced(|instr| instr.b, bits)
    }

    #[inline(always)]
    fn point_at(&mut self, slot: usize) {
        self.slot = slot;
        self.instrs =
            Both { old: &self.states.old.state.code[slot], new: &self.states.new.state.code[slot] };
    }

    #[inline(always)]
    fn meta(&self) -> &'a Meta {
        &self.code.metas[self.slot]
    }

    #[inline(always)]
    fn point(&self) -> ProgramPoint<'a> {
        ProgramPoint::new(self.meta(), self.states.new.state.frames)
    }

    #[inline(always)]
    fn give(&mut self, values: Both<u64>, label: Label) -> Flow {
        self.each_mut(|it, instr, side| {
            it.state.set(instr.dst, values[side]);
            if TRACKS {
                it.set_label(instr.dst, label);
            }
        });
        self.slot += 1;
        Ok(())
    }

    #[inline(always)]
    fn label_of_result(&mut self, first: Traced, second: Traced, values: Both<u64>) -> Label {
        if first.has_label() | second.has_label() {
            self.tracker.compute(self.point(), first, second, values)
        } else {
            Label::NONE
        }
    }

    #[inline(always)]
    fn bytes<const N: usize>(&mut self, addresses: Both<u64>) -> Result<Both<&mut [u8; N]>, Exit> {
        let Both { old, new } = &mut self.states;
        both_or_exit(old.state.bytes(addresses.old), || new.state.bytes(addresses.new))
    }

    /// Ends a load, or a read of a global. `stored` has a label only where its cells share one.
    #[inline(always)]
    fn give_read(
        &mut self,
        address: [Traced; 2],
        values: Both<u64>,
        stored: impl Fn(&Shadows<Label>, Side) -> Option<Label>,
        cells: impl Fn(Side) -> Span,
    ) -> Flow {
        let labels = Both::from_fn(
            #[inline(always)]
            |side| match stored(&self.tracker.shadows[side], side) {
                Some(label) => label,
                None => self.tracker.label_of(side, cells(side)),
            },
        );
        let stored = Traced { labels, bits: values };
        match stored.has_label() | address[0].has_label() | address[1].has_label() {
            false => self.give(values, Label::NONE),
            true if !TRACKS => Err(Exit::NeedsTracking),
            true => {
                let Span { space, len, .. } = cells(Side::New);
                let cells = (space != Space::Globals).then(|| Cells {
                    memories: self.states.as_ref().map(|it| &*it.state.memory),
                    addresses: Both::from_fn(|side| cells(side).start),
                    len,
                });
                let point = self.point();
                let label = self.tracker.load(point, address, stored, cells);
                self.give(values, label)
            }
        }
    }

    #[inline(always)]
    fn note_writes(&mut self, spans: Both<Span>) {
        let meta = self.meta();
        self.tracker.open_calls.note_write(Side::Old, spans.old, meta);
        self.tracker.open_calls.note_write(Side::New, spans.new, meta);
    }

    #[inline(always)]
    fn go_to(&mut self, slot: usize) -> Flow {
        self.slot = slot;
        if (self.states.old.state.fuel | self.states.new.state.fuel) < 0 {
            Err(Exit::Paused)
        } else {
            Ok(())
        }
    }

    /// Sends each side to its own slot. `jumps` holds the slot of the jump that each took.
    #[inline(always)]
    fn part(&mut self, slots: Both<usize>, jumps: Both<usize>) -> Flow {
        self.position.common = self.states.new.state.frames.len();
        self.position.waits = Both::from_fn(|side| self.code.wait_after(jumps[side], slots[side]));
        self.parted = Some(slots);
        Err(Exit::Moved)
    }

    /// Finds the labels that picked an indirect call's functions.
    #[inline(always)]
    fn branch_on_callee(&mut self, via: Via, is_same_function: bool) -> Flow {
        let index = self.second(|state, instr| state.get(instr.b));
        let mut labels = index.labels;
        if via == Via::Table && self.watches_tables {
            for side in Side::BOTH {
                let entry = self
                    .tracker
                    .label_of(side, Space::Table(self.instrs[side].x).cell(index.bits[side]));
                labels[side] = self.tracker.union(labels[side], entry);
            }
        }
        if labels != UNUSED.labels {
            let point = self.point();
            let labels = labels.map(|label| self.tracker.wake(label, point.site));
            // Equal indices can name different functions, and different ones the same.
            let picked = Traced { labels, bits: Both { old: 0, new: (!is_same_function).into() } };
            self.tracker.branch(point, picked, UNUSED, is_same_function);
        }
        Ok(())
    }
}

/// Tries the new side even if the old one fails, so that each notes its own fault. Holding both
/// results at once would cost as much as fields in [`Exit`].
#[inline(always)]
fn both_or_exit<T>(
    old: Result<T, Exit>,
    new: impl FnOnce() -> Result<T, Exit>,
) -> Result<Both<T>, Exit> {
    match old {
        Ok(old) => Ok(Both { old, new: new()? }),
        Err(_) => new().and(Err(Exit::Fault)),
    }
}

impl<const TRACKS: bool> Mode for Together<'_, TRACKS> {
    type Values = Both<u64>;

    #[inline(always)]
    fn fetch(&mut self) -> Result<Op, Exit> {
        self.point_at(self.slot);
        if TRACKS && let Some(reach) = &mut self.tracker.reach {
            reach.before(self.code, Side::Old, self.slot, &self.states.old.state);
            reach.before(self.code, Side::New, self.slot, &self.states.new.state);
        }
        Ok(self.instrs.new.op)
    }

    #[inline(always)]
    fn evaluate(
        &mut self,
        operator: impl Fn(u64, u64) -> Result<u64, Trap>,
    ) -> Result<Both<u64>, Exit> {
        let Both { old, new } = &self.states;
        both_or_exit(
            old.state.evaluate(self.instrs.old, &operator),
            #[inline(always)]
            || new.state.evaluate(self.instrs.new, &operator),
        )
    }

    #[inline(always)]
    fn assign(&mut self, values: Both<u64>) {
        let label = self.label_of_result(self.first(), self.second(ExecState::second), values);
        let _ = self.give(values, label);
    }

    #[inline(always)]
    fn take(&mut self) -> Flow {
        let (operand, point) = (self.second(ExecState::second), self.point());
        if !TRACKS && !operand.bits.agree() {
            return Err(Exit::NeedsTracking);
        }
        let seed =
            self.tracker.seed(point.meta.change.unwrap(), point.site, point.meta.is_incidental);
        let label = self.tracker.take(point, seed, operand);
        if label.is_some() {
            self.tracker.open_calls.open(self.states.new.state.frames.len());
        }
        self.give(operand.bits, label)
    }

    #[inline(always)]
    fn select(&mut self) {
        let (values, is_first) =
            (self.each(ExecState::selected), self.each(ExecState::selects_first));
        let chosen = |side: Side| {
            let instr = self.instrs[side];
            if TRACKS {
                self.states[side].label(if is_first[side] { instr.a } else { instr.b })
            } else {
                Label::NONE
            }
        };
        let chosen = Traced { labels: Both::from_fn(chosen), bits: values };
        let condition =
            self.traced(|instr| instr.x as Reg, |state, instr| state.selects_first(instr).into());
        let label = self.label_of_result(chosen, condition, values);
        let _ = self.give(values, label);
    }

    #[inline(always)]
    fn load<const N: usize>(&mut self, is_indexed: bool, extend: impl Fn([u8; N]) -> u64) -> Flow {
        let addresses = self.each(|state, instr| state.address(instr, is_indexed));
        let values = self.bytes(addresses)?.map(|bytes| extend(*bytes));
        let shadows = &self.tracker.shadows;
        if !TRACKS && shadows.old.first_memory.is_blank() && shadows.new.first_memory.is_blank() {
            return self.give(values, Label::NONE);
        }
        let index =
            if is_indexed { self.second(|state, instr| state.get(instr.b)) } else { UNUSED };
        self.give_read(
            [self.first(), index],
            values,
            #[inline(always)]
            |shadows, side| shadows.first_memory.get::<N>(addresses[side]),
            |side| Space::Memory(0).span(addresses[side], N as u64),
        )
    }

    #[inline(always)]
    fn store<const N: usize>(&mut self) -> Flow {
        let (addresses, bytes) = (
            self.each(|state, instr| state.address(instr, false)),
            self.each(ExecState::stored::<N>),
        );
        let targets = self.bytes::<N>(addresses)?;
        (*targets.old, *targets.new) = (bytes.old, bytes.new);

        let value =
            self.second(|state, instr| state.second_with_y(instr) & (u64::MAX >> (64 - 8 * N)));
        let (address, mut label) = (self.first(), Label::NONE);
        if address.has_label() | value.has_label() {
            let is_private = self.states.new.private_stack(self.meta()).contains(addresses.new);
            label = self.tracker.store(self.point(), address, value, is_private);
            if label.is_unsettled() && !is_private {
                self.note_writes(addresses.map(|address| Space::Memory(0).span(address, N as u64)));
            }
        }
        for side in Side::BOTH {
            let shadow = &mut self.tracker.shadows[side].first_memory;
            if TRACKS || !shadow.is_blank() {
                shadow.set::<N>(addresses[side], label);
            }
        }
        self.slot += 1;
        Ok(())
    }

    #[inline(always)]
    fn global_get(&mut self) -> Flow {
        let (values, slots) = (
            self.each(|state, instr| state.globals[instr.x as usize]),
            self.each(|_, instr| instr.x),
        );
        let frame_sizes = self.each(|_, instr| u64::from(instr.y));
        if frame_sizes.old | frame_sizes.new != 0 {
            let is_edited = self.meta().is_in_edited_function;
            self.tracker.begin_frame(Side::Old, values.old, frame_sizes.old, is_edited);
            self.tracker.begin_frame(Side::New, values.new, frame_sizes.new, is_edited);
        }
        let stored =
            |shadows: &Shadows<Label>, side| shadows.globals.get::<1>(u64::from(slots[side]));
        self.give_read([UNUSED; 2], values, stored, |side| Space::Globals.cell(slots[side]))
    }

    #[inline(always)]
    fn global_set(&mut self) {
        let (value, mut label) = (self.second(ExecState::second_with_y), Label::NONE);
        self.each_mut(|it, instr, side| it.state.globals[instr.x as usize] = value.bits[side]);
        if value.has_label() && self.meta().role != Role::StackPointer {
            label = self.tracker.store(self.point(), UNUSED, value, false);
            if label.is_unsettled() {
                self.note_writes(self.each(|_, instr| Space::Globals.cell(instr.x)));
            }
        }
        for side in Side::BOTH {
            self.tracker.shadows[side].globals.set::<1>(self.instrs[side].x.into(), label);
        }
        self.slot += 1;
    }

    #[inline(always)]
    fn jump_if(&mut self, test: impl Fn(u64, u64) -> bool) -> Flow {
        let (first, second) = (self.first(), self.second(ExecState::second_with_x));
        let is_taken = Both::from_fn(|side| test(first.bits[side], second.bits[side]));
        if first.has_label() | second.has_label() {
            self.tracker.branch(self.point(), first, second, is_taken.agree());
        }
        let next = self.slot + 1;
        if !is_taken.agree() {
            let slots = self.each_mut(
                |it, instr, side| if is_taken[side] { it.state.branch(instr) } else { next },
            );
            self.part(slots, Both { old: self.slot, new: self.slot })
        } else if is_taken.new {
            let targets = self.each_mut(|it, instr, _| it.state.branch(instr));
            self.go_to(targets.new)
        } else {
            self.slot = next;
            Ok(())
        }
    }

    #[inline(always)]
    fn jump(&mut self) -> Flow {
        let targets = self.each_mut(|it, instr, _| it.state.jump(instr));
        self.go_to(targets.new)
    }

    #[inline(always)]
    fn switch(&mut self) -> Flow {
        let (index, slot) = (self.first(), self.slot);
        let cases = self.each(|state, instr| state.case(instr, slot));
        let targets = self.each_mut(|it, _, side| it.state.jump(&it.state.code[cases[side]]));
        if index.has_label() {
            self.tracker.branch(self.point(), index, UNUSED, targets.agree());
        }
        if targets.agree() { self.go_to(targets.new) } else { self.part(targets, cases) }
    }

    #[inline(always)]
    fn split(&mut self) -> Flow {
        self.part(self.each(|_, instr| instr.y as usize), Both { old: self.slot, new: self.slot })
    }

    #[inline(always)]
    fn call(&mut self, via: Via, is_tail: bool) -> Flow {
        let callees = both_or_exit(
            self.states.old.state.callee(self.instrs.old, via),
            #[inline(always)]
            || self.states.new.state.callee(self.instrs.new, via),
        )?;
        let (entries, slot, meta) =
            (callees.map(|callee| callee.slot as usize), self.slot, self.meta());
        if via != Via::Direct && (TRACKS || self.watches_tables) {
            self.branch_on_callee(via, entries.agree())?;
        }
        let depth = self.states.new.state.frames.len();
        self.states.old.enter(slot, meta, callees.old, is_tail, TRACKS);
        self.states.new.enter(slot, meta, callees.new, is_tail, TRACKS);
        if TRACKS {
            self.position.note_base(self.states.old.state.base.max(self.states.new.state.base));
        }
        if entries.agree() {
            return self.go_to(entries.new);
        }
        self.position.common = depth;
        self.position.waits = Both::from_fn(|_| is_tail.then_some(Rank::END));
        self.parted = Some(entries);
        Err(Exit::Moved)
    }

    #[inline(always)]
    fn leave(&mut self) -> Flow {
        if !TRACKS && self.states.new.state.frames.len() <= self.position.quiet_depth {
            return Err(Exit::NeedsTracking);
        }
        let (result, slot) = (self.second(ExecState::second), self.slot);
        let label = self.label_of_result(result, UNUSED, result.bits);
        self.states.old.leave(slot, TRACKS);
        let call = self.states.new.leave(slot, TRACKS);
        self.point_at(call);
        let label = self.label_of_result(
            Traced { labels: Both { old: label, new: label }, ..result },
            UNUSED,
            result.bits,
        );
        self.give(result.bits, label)?;
        if TRACKS && self.states.new.state.frames.len() < self.tracker.open_calls.depth {
            return Err(Exit::Paused);
        }
        self.go_to(self.slot)
    }

    #[inline(always)]
    fn vector(&mut self) -> Flow {
        if TRACKS {
            return Err(Exit::Slow);
        }
        self.each(ExecState::vector);
        self.slot += 1;
        Ok(())
    }

    #[inline(always)]
    fn fault(&self, fault: Fault) -> Exit {
        self.each(|state, _| state.fail(fault)).new
    }
}
