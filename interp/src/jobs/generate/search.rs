//! The order of the search: which candidates are out with the workers, and when it ends.
//!
//! A candidate is proposed a set number of results ahead. That keeps workers busy, and yet no
//! choice depends on how many they are or on which is done first.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use ripple_core::augment::generate::{Candidate, FollowUp, Guide};
use ripple_core::diff::ChangeId;
use ripple_core::propagation::Verdict;
use ripple_core::suite::Test;

use super::SearchProgress;
use super::trial::{Outcome, Task, Trial};
use crate::jobs::Agenda;

/// A young search learns from most results, so it looks ahead by only one run in this many.
const RUNS_FOR_ONE_AHEAD: u32 = 32;
const LEAST_AHEAD: u32 = 4;
const MOST_AHEAD: u32 = 256;
/// How many candidates that only one build finishes in time are tried again under the full limits.
const SECOND_CHANCES: u32 = 3;

pub struct Search<'a, GoesOn> {
    pub guide: Guide<'a>,
    /// How many results have come in, apart from the suite's.
    pub runs: u32,
    pub finds: Vec<Find>,
    suite: std::slice::Iter<'a, Test>,
    /// How many of the suite's results are still to come in.
    suite_left: usize,
    proposed: u32,
    budget: u32,
    retries: VecDeque<Test>,
    second_chances: u32,
    goes_on: GoesOn,
}

/// A test, and how far it takes some changes.
pub struct Find {
    pub test: Test,
    pub changes: Vec<ChangeId>,
    pub verdict: Verdict,
}

impl<'a, GoesOn> Search<'a, GoesOn> {
    pub fn new(guide: Guide<'a>, suite: &'a [Test], budget: u32, goes_on: GoesOn) -> Self {
        Search {
            guide,
            runs: 0,
            finds: Vec::new(),
            suite: suite.iter(),
            suite_left: suite.len(),
            proposed: 0,
            budget,
            retries: VecDeque::new(),
            second_chances: SECOND_CHANCES,
            goes_on,
        }
    }
}

impl<GoesOn: FnMut(SearchProgress) -> bool> Agenda for Search<'_, GoesOn> {
    type Task = Task;
    type Done = Trial;

    fn next(&mut self) -> Option<Task> {
        if self.suite_left > 0 {
            return self.suite.next().cloned().map(Task::with_full_limits);
        }
        let ahead = (self.runs / RUNS_FOR_ONE_AHEAD).clamp(LEAST_AHEAD, MOST_AHEAD);
        if self.proposed >= self.budget.min(self.runs.saturating_add(ahead)) {
            return None;
        }
        self.proposed += 1;
        let retry = self.retries.pop_front().map(Task::with_full_limits);
        Some(retry.unwrap_or_else(|| Task {
            candidate: self.guide.propose(),
            may_use_full_limits: false,
        }))
    }

    fn take(&mut self, Trial { test, marks, outcome }: Trial) -> ControlFlow<()> {
        let is_given = self.suite_left > 0;
        match outcome {
            Outcome::Ended(ripples) => {
                let changes = self.guide.learn(&test, marks, &ripples);
                let is_found = !is_given && !changes.is_empty();
                self.finds.extend(is_found.then_some(Find {
                    test,
                    changes,
                    verdict: Verdict::Revealed,
                }));
            }
            // A suite of nothing but such tests still has to give parents.
            _ if is_given => drop(self.guide.learn(&test, marks, &[])),
            Outcome::OneCutShort if self.second_chances > 0 => {
                self.second_chances -= 1;
                self.retries.push_back(test);
            }
            Outcome::OneCutShort | Outcome::CutShort => {}
        }
        self.suite_left -= usize::from(is_given);
        self.runs += u32::from(!is_given);
        let progress = SearchProgress { runs: self.runs, unrevealed: self.guide.open_count() };
        let goes_on = self.suite_left > 0 || ((self.goes_on)(progress) && progress.unrevealed > 0);
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn status(&self) -> String {
        match (self.suite_left, self.guide.open_count()) {
            (0, 1) => format!("{} candidates tried, 1 change still to reveal", self.runs),
            (0, open) => format!("{} candidates tried, {open} changes still to reveal", self.runs),
            (left, _) => format!("running the suite, {left} to go"),
        }
    }
}

impl Task {
    fn with_full_limits(test: Test) -> Task {
        Task { candidate: Candidate::with(test, FollowUp::Track), may_use_full_limits: true }
    }
}
