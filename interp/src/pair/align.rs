//! Keeps the two sides aligned through one call of the harness.
//!
//! Alignment is a merge. The sides share some frames, and in the deepest of those each has a rank.
//! At equal ranks they run together; otherwise the one behind runs alone until it has passed the
//! other. A side that jumps back waits at the end of its loop, which takes the place of iteration
//! counts, and one that makes a tail call waits at the end of its function.

use std::cmp::Ordering;

use ripple_core::suite::outputs::Ending;
use ripple_core::{Both, Side, pause};

use super::labels::Label;
use super::tracker::{ProgramPoint, Returned};
use super::{Pair, Tracking, alone, together};
use crate::code::{Allocator, HALT, Rank};
use crate::exec::{Exit, SLICE};
use crate::sandbox::RUNAWAY_STEPS;

/// A tracked run stops now and then to see whether any label is still live. The steps between two
/// such stops double from the first of these to the second.
const SHORTEST_TRACKED_SLICE: i64 = 1 << 7;
pub const LONGEST_TRACKED_SLICE: i64 = 1 << 15;

#[derive(Default)]
pub struct Position {
    /// The depth of the deepest frame that the sides share.
    pub common: usize,
    pub waits: Both<Option<Rank>>,
    /// While the run is quiet, frames from this depth on have no labels.
    pub quiet_depth: usize,
    pub is_quiet: bool,
    tracked_slice: i64,
    /// No frame that starts above this has had labels since they were last cleared.
    highest_base: usize,
    /// Whose turn it has been since the sides parted.
    pub turn: Option<Side>,
    steps_at_parting: Both<i64>,
}

impl Position {
    pub fn restart_count(&mut self) {
        self.steps_at_parting = Both::default();
    }

    #[inline(always)]
    pub fn note_base(&mut self, base: usize) {
        self.highest_base = self.highest_base.max(base);
    }
}

/// Why tracking stopped before a call had ended.
pub enum Interruption {
    Runaway(Side),
    OutOfSteps,
}

/// Why the sides stopped taking turns.
enum Stop {
    Ended,
    Pause,
    /// Both sides, or only this one, are about to run the allocator.
    Allocator(Allocator, Option<Side>),
}

impl Pair {
    /// Runs both sides until each has halted or ended. `seed` labels the choice of function.
    pub(super) async fn run_call(&mut self, seed: Label) -> Result<(), Interruption> {
        self.clear_labels_from(Both::default());
        for side in Side::BOTH {
            self.tracker.shadows[side].registers[usize::from(crate::code::INVOKED)] = seed;
        }
        let is_quiet = seed.is_none() && self.tracking != Tracking::Always;
        let steps_at_parting = self.position.steps_at_parting;
        self.position = Position {
            is_quiet,
            tracked_slice: SHORTEST_TRACKED_SLICE,
            steps_at_parting,
            ..Position::default()
        };

        let mut next_pause = self.total_steps() + SLICE;
        loop {
            match self.run_turns(next_pause)? {
                Stop::Ended => return Ok(()),
                Stop::Allocator(kind, only) => {
                    self.run_allocator(kind, only).await;
                    self.end_turn(only)?;
                }
                Stop::Pause => {
                    next_pause = self.total_steps() + SLICE;
                    self.progress.set(self.total_steps().max(0) as u64);
                    pause().await;
                }
            }
        }
    }

    /// Where paths part, this loop turns every few instructions. It is no `async fn`, since those
    /// are compiled with the crate that polls them, at that crate's level of optimisation.
    fn run_turns(&mut self, next_pause: i64) -> Result<Stop, Interruption> {
        while self.is_running(Side::Old) || self.is_running(Side::New) {
            if self.total_steps() > next_pause {
                return Ok(Stop::Pause);
            }
            let (only, exit) = match self.next_turn() {
                None => (None, self.run_together()),
                Some((side, until)) => (Some(side), self.run_alone(side, until)),
            };
            match (exit, only) {
                (Exit::Halted | Exit::Moved, None) => {
                    self.check_costs()?;
                    continue;
                }
                (Exit::NeedsTracking, None) => self.wake_up(),
                (Exit::Paused, None) => {
                    Side::BOTH.into_iter().for_each(|side| self.check_steps(side));
                    self.try_going_quiet();
                }
                (Exit::Fault, _) => self.recover(),
                (Exit::Slow, _) => match (self.allocator_at(only.unwrap_or(Side::New)), only) {
                    (Some(kind), _) => return Ok(Stop::Allocator(kind, only)),
                    (None, None) => self.run_slow_together(),
                    (None, Some(side)) => self.run_slow_alone(side),
                },
                (_, Some(_)) => {}
            }
            self.end_turn(only)?;
        }
        Ok(Stop::Ended)
    }

    fn is_running(&self, side: Side) -> bool {
        self.endings[side].is_none() && self.machines[side].slot != HALT
    }

    /// `only` is the side that ran alone.
    #[inline]
    fn end_turn(&mut self, only: Option<Side>) -> Result<(), Interruption> {
        match only {
            Some(side) => self.check_runaway(side)?,
            None if self.endings == Both::default() => self.position.common = self.shallowest(),
            None => self.position.common = 0,
        }
        self.check_costs()
    }

    #[inline]
    fn check_costs(&mut self) -> Result<(), Interruption> {
        // A budget bounds the labels, and must be spent alike however the run was sliced.
        if self.budget.is_none() {
            self.tracker.collect_garbage(self.ending_label);
        }
        self.check_budget()
    }

    pub(super) fn total_steps(&self) -> i64 {
        self.machines.old.steps + self.machines.new.steps
    }

    /// The side that is behind, and the rank that it must reach.
    fn next_turn(&mut self) -> Option<(Side, Rank)> {
        loop {
            let common = self.position.common;
            let calls = self
                .machines
                .as_ref()
                .map(|machine| machine.frames.get(common).map(|frame| frame.call as usize));
            let ranks = Both::from_fn(|side| match (&self.endings[side], calls[side]) {
                (Some(_), _) => Rank::END,
                (None, Some(call)) => Rank::inside_call(call),
                (None, None) => {
                    self.position.waits[side].unwrap_or(Rank::before(self.machines[side].slot))
                }
            });
            let is_in_own_loop = |&side: &Side| {
                let slot = calls[side].unwrap_or(self.machines[side].slot);
                self.code.metas[slot].is_in_own_loop[side]
                    && self.endings[side].is_none()
                    && self.position.waits[side].is_none()
            };
            if let Some(side) =
                Side::BOTH.into_iter().find(is_in_own_loop).filter(|_| !ranks.agree())
            {
                return Some((side, ranks[side.other()]));
            }
            match (ranks.old.cmp(&ranks.new), calls.old) {
                (Ordering::Less, _) => return Some((Side::Old, ranks.new)),
                (Ordering::Greater, _) => return Some((Side::New, ranks.old)),
                (Ordering::Equal, Some(call)) => return Some((Side::Old, Rank::before(call + 1))),
                (Ordering::Equal, None) if self.position.waits.old.is_none() => return None,
                (Ordering::Equal, None) => {
                    let are_unpaired =
                        ranks.old == Rank::END && self.machines.old.slot != self.machines.new.slot;
                    self.position.common -= usize::from(are_unpaired);
                    self.position.waits = Both::default();
                }
            }
        }
    }

    fn run_together(&mut self) -> Exit {
        self.position.turn = None;
        self.rejoin();
        let exit = match self.position.is_quiet {
            true => together::run::<false>(self, SLICE),
            false => together::run::<true>(self, self.position.tracked_slice),
        };
        self.position.steps_at_parting = self.machines.as_ref().map(|machine| machine.steps);
        exit
    }

    fn run_alone(&mut self, side: Side, until: Rank) -> Exit {
        if self.position.turn.replace(side) != Some(side) {
            self.tracker.take_turn(self.code.metas[self.machines[side.other()].slot].site);
        }
        self.position.waits[side] = None;
        self.wake_up();
        alone::run(self, side, until)
    }

    #[inline]
    fn check_runaway(&mut self, side: Side) -> Result<(), Interruption> {
        self.check_steps(side);
        let is_other_cut_short =
            self.endings[side.other()].as_ref().is_some_and(Ending::is_cut_short);
        let steps_alone = self.machines[side].steps - self.position.steps_at_parting[side];
        match steps_alone > RUNAWAY_STEPS as i64
            && self.endings[side].is_none()
            && !is_other_cut_short
        {
            true => Err(Interruption::Runaway(side)),
            false => Ok(()),
        }
    }

    /// Notes that the sides are at the same place, which may be the end of calls that held changes.
    pub(super) fn rejoin(&mut self) {
        self.tracker.rejoin();
        let machine = &self.machines.new;
        if machine.frames.len() >= self.tracker.open_calls.depth {
            return;
        }
        let call = machine.slot.saturating_sub(1);
        let caller = ProgramPoint::new(&self.code.metas[call], &machine.frames).site;
        let is_caller_edited = !machine.frames.is_empty() && self.tracker.is_edited(caller);
        let stack_pointers = Both::from_fn(|side| self.stack_pointer(side));
        let returned =
            Returned { diff: &self.diffs[0], machines: self.machines.as_ref(), stack_pointers };
        self.tracker.close_calls(&returned, is_caller_edited);
    }

    /// Zero for a module that has no stack in linear memory.
    pub(super) fn stack_pointer(&self, side: Side) -> u64 {
        self.machines[side].store.globals.get(self.stack_pointers[side]).copied().unwrap_or(0)
    }

    pub(super) fn shallowest(&self) -> usize {
        self.machines.old.frames.len().min(self.machines.new.frames.len())
    }

    fn check_steps(&mut self, side: Side) {
        if let Err(ending) = self.machines[side].check_steps() {
            self.end(side, ending, self.tracker.parting.cause);
        }
    }

    pub(super) fn wake_up(&mut self) {
        self.position.is_quiet = false;
        self.position.note_base(self.machines.old.base.max(self.machines.new.base));
    }

    fn try_going_quiet(&mut self) {
        if self.position.is_quiet {
            self.tracker.shadows.as_mut().map(|shadows| shadows.first_memory.sweep());
        }
        if self.position.is_quiet
            || self.tracking == Tracking::Always
            || self.endings != Both::default()
        {
            return;
        }
        let extent = self.code.extent_at(self.machines.new.slot);
        let bases = self.machines.as_ref().map(|machine| machine.base);
        self.clear_labels_from(bases.map(|base| base + extent));
        let is_clean = |side: Side| {
            self.tracker.shadows[side].registers[bases[side]..][..extent]
                .iter()
                .all(|it| it.is_none())
        };
        self.position.is_quiet = Side::BOTH.into_iter().all(is_clean);
        self.position.quiet_depth = self.machines.new.frames.len();
        self.position.tracked_slice = if self.position.is_quiet {
            SHORTEST_TRACKED_SLICE
        } else {
            (2 * self.position.tracked_slice).min(LONGEST_TRACKED_SLICE)
        };
    }

    /// Takes away the labels that returned calls have left behind.
    fn clear_labels_from(&mut self, first: Both<usize>) {
        let end = self.position.highest_base + self.code.largest_extent;
        for side in Side::BOTH {
            let labels = &mut self.tracker.shadows[side].registers;
            labels.iter_mut().take(end).skip(first[side]).for_each(|label| *label = Label::NONE);
        }
        self.position.highest_base = self.machines.old.base.max(self.machines.new.base);
    }
}
