//! Bounds what tracking one test may cost. It counts steps and work on labels, and never time, so
//! that results depend on no machine.

use ripple_core::Side;

use super::Pair;
use super::align::Interruption;
use crate::exec::NEVER;

/// Steps that come before any change cost far less, so this many times the budget of them are free.
const FREE_BUDGETS: u64 = 8;
/// The free steps are granted in parts, this many to a budget.
const PARTS: u64 = 8;
/// Work on one member of a label takes about as long as tracking this many steps.
const STEPS_PER_MEMBER: u64 = 8;
const MOST_STEPS: u64 = NEVER as u64 / (4 * FREE_BUDGETS);
/// So that a small budget of steps still gets labels.
const LEAST_LABEL_WORK: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub struct Budget {
    /// For each build.
    steps: u64,
    pub(super) label_work: u64,
}

impl Budget {
    /// Gives nothing for a number of steps that no test reaches.
    pub fn new(steps: u64) -> Option<Budget> {
        let label_work = (steps / STEPS_PER_MEMBER).max(LEAST_LABEL_WORK);
        (steps < MOST_STEPS).then_some(Budget { steps, label_work })
    }

    /// No test that takes more steps than this is tracked to its end.
    pub fn most_steps(self) -> u64 {
        (FREE_BUDGETS + 1) * self.steps + 2 * self.part()
    }

    /// The same for labels, for a test that is known to end soon enough.
    pub fn without_steps(self) -> Budget {
        Budget { steps: MOST_STEPS, ..self }
    }

    fn part(self) -> u64 {
        (self.steps / PARTS).max(1)
    }
}

impl Pair {
    /// Only the interpreter replays a recording, so nothing would be gained by stopping in one.
    pub(super) fn start_budget(&mut self) {
        let budget = self.budget.filter(|_| self.replays.iter().next().is_none());
        self.is_spending = false;
        self.pause_at(budget.map_or(NEVER, |budget| budget.part() as i64));
    }

    #[inline]
    pub(super) fn check_budget(&mut self) -> Result<(), Interruption> {
        let pause_at = self.machines.new.pause_at;
        let is_due = |side| self.machines[side].steps > pause_at && self.endings[side].is_none();
        let Some(budget) = self.budget.filter(|_| Side::BOTH.into_iter().any(is_due)) else {
            return Ok(());
        };
        if self.is_spending {
            return Err(Interruption::OutOfSteps);
        }
        self.is_spending = self.tracker.findings.reached().next().is_some()
            || pause_at as u64 >= FREE_BUDGETS * budget.steps;
        let granted = if self.is_spending { budget.steps } else { budget.part() };
        self.pause_at(pause_at + granted as i64);
        Ok(())
    }

    pub(super) fn pause_at(&mut self, steps: i64) {
        Side::BOTH.into_iter().for_each(|side| self.machines[side].pause_at = steps);
    }
}
