//! Searches for tests that reveal the changes which a suite does not.
//!
//! Each candidate's parent depends on all earlier results, so the search is one sequence, on one thread.

use std::sync::Arc;

use ripple_core::generate::{Aim, Guide, Scrutiny, Steering, shrink};
use ripple_core::matching::{ChangeId, Diff};
use ripple_core::outputs::Ending;
use ripple_core::report::{Generation, Unrevealed, Verdict};
use ripple_core::ripple::Ripple;
use ripple_core::suite::{Suite, SuiteError, Test};
use ripple_core::{Both, Side};

use super::check_suite;
use crate::engine::{Engine, Program};
use crate::{Limits, Pair, Solo, Tracking, pause};

/// A candidate may take this many times the steps of the suite's longest test, and a few more.
const STEP_FACTOR: u64 = 10;
const SPARE_STEPS: u64 = 1_000_000;
/// How many candidates that only one build finishes in time are tried again under the full limits.
const SECOND_CHANCES: u32 = 3;

#[derive(Clone, Copy)]
pub struct Search {
    pub seed: u32,
    /// The most candidates to try.
    pub runs: u32,
    pub steering: Steering,
}

#[derive(Clone, Copy)]
pub struct SearchProgress {
    pub runs: u32,
    /// How many changes nothing has revealed yet.
    pub unrevealed: usize,
}

pub struct Generated {
    /// A test that reveals each change, or else the one that took it farthest. It may be empty.
    pub pool: Suite,
    pub generation: Generation,
}

/// `goes_on` is asked before each candidate, and told once more when every change is revealed.
pub async fn generate(
    diff: &Arc<Diff>,
    suite: &Suite,
    search: Search,
    limits: Limits,
    engine: &'static dyn Engine,
    mut goes_on: impl FnMut(SearchProgress) -> bool,
) -> Result<Generated, SuiteError> {
    check_suite(suite, &[&diff.modules.old, &diff.modules.new])?;
    let brief = brief_limits(diff, suite, limits).await;
    let aim = Aim::new(diff);
    let Both { old, new } =
        diff.modules.as_ref().map(|it| Program::new(it, brief, engine, search.runs as usize));
    let new = new.probed(&aim.plan(search.steering));
    let new = new.map_err(|it| SuiteError { suite: it.module, line: None, cause: it.cause })?;
    let legend = &new.probes().expect("it has just been probed").legend;
    let mut guide = Guide::new(diff, &aim, legend, search.steering, search.seed.into());
    let (mut old, mut new) = (old.runner(), new.runner());
    let mut tracker = Tracker::new(diff, brief, limits);

    for test in &suite.tests {
        let marks = new.run(test).await.marks;
        guide.learn(test, marks, &tracker.ripples(test).await);
    }
    let (mut runs, mut found) = (0, Vec::new());
    while let unrevealed = guide.open_count()
        && goes_on(SearchProgress { runs, unrevealed })
        && unrevealed > 0
        && runs < search.runs
    {
        runs += 1;
        pause().await;
        let candidate = guide.propose();
        let (test, run) = (&candidate.test, new.run(&candidate.test).await);
        let is_tracked = match guide.scrutiny(&candidate, &run.marks) {
            Scrutiny::None => false,
            Scrutiny::Compare => {
                let old = old.run(test).await.outputs;
                old != run.outputs
                    && !(old.ending.is_cut_short() && run.outputs.ending.is_cut_short())
            }
            Scrutiny::Track => true,
        };
        let ripples = if is_tracked { tracker.ripples(test).await } else { Vec::new() };
        if !ripples.is_empty() || !run.outputs.ending.is_cut_short() {
            let changes = guide.learn(test, run.marks, &ripples);
            found.extend((!changes.is_empty()).then_some((
                candidate.test,
                changes,
                Verdict::Revealed,
            )));
        }
    }

    let mut unrevealed = Vec::new();
    for (change, verdict, lead) in guide.open() {
        unrevealed.push(Unrevealed { change: diff.changes[change].id.clone(), verdict });
        let lead = lead.filter(|lead| !suite.tests.contains(lead));
        found.extend(lead.map(|lead| (lead.clone(), vec![change], verdict)));
    }
    let mut tests = Vec::new();
    for (test, changes, verdict) in found {
        let verb = match verdict {
            Verdict::Revealed => "reveals",
            Verdict::Infected => "infects",
            _ => "executes",
        };
        let name = format!("{verb}-{}", diff.changes[changes[0]].id);
        tests.push(Test { name, line: None, ..tracker.shrink(test, &changes).await });
    }
    Ok(Generated {
        pool: Suite { name: "the generated tests".to_owned(), tests },
        generation: Generation { seed: search.seed, runs, unrevealed },
    })
}

/// Keeps a candidate that loops for ever from using up the search's time.
async fn brief_limits(diff: &Diff, suite: &Suite, limits: Limits) -> Limits {
    let mut solo = Solo::new(&diff.modules.new, limits);
    let mut longest = 0;
    for test in &suite.tests {
        if !solo.run(test).await.ending.is_cut_short() {
            longest = longest.max(solo.steps());
        }
    }
    Limits { steps: limits.steps.min(longest * STEP_FACTOR + SPARE_STEPS), ..limits }
}

/// Gives only results that `check` would give too, which the brief limits alone cannot promise.
struct Tracker {
    brief: Pair,
    patient: Pair,
    second_chances: u32,
}

impl Tracker {
    fn new(diff: &Arc<Diff>, brief: Limits, full: Limits) -> Tracker {
        let [brief, patient] = [brief, full].map(|it| Pair::new(diff, it, Tracking::WhenNeeded));
        Tracker { brief, patient, second_chances: SECOND_CHANCES }
    }

    async fn ripples(&mut self, test: &Test) -> Vec<Ripple> {
        let comparison = self.brief.run(test).await;
        match Side::BOTH.map(|side| comparison.outputs[side].ending.is_cut_short()) {
            [false, false] => comparison.ripples,
            [true, false] | [false, true] if self.second_chances > 0 => {
                self.second_chances -= 1;
                self.patient.run(test).await.ripples
            }
            _ => Vec::new(),
        }
    }

    /// Lets neither build fail in a new way, so that a wrong answer is not traded for an error message.
    async fn shrink(&mut self, test: Test, changes: &[ChangeId]) -> Test {
        let mut effect = async |test: &Test| {
            let comparison = self.brief.run(test).await;
            let ripples = comparison.ripples.iter().filter(|it| changes.contains(&it.change));
            let reach = ripples.map(|ripple| {
                let frontier = ripple.frontier().filter(|_| ripple.verdict < Verdict::Revealed);
                (ripple.change, ripple.verdict, frontier.map(|(site, ..)| site))
            });
            (Vec::from_iter(reach), comparison.outputs.map(|outputs| outputs.ending))
        };
        let (reach, endings) = effect(&test).await;
        if endings.old.is_cut_short() || endings.new.is_cut_short() {
            return test;
        }
        let is_as_good = async |test: &Test| {
            let (new_reach, new_endings) = effect(test).await;
            let is_no_worse =
                |side| [&endings[side], &Ending::SUCCESS].contains(&&new_endings[side]);
            new_reach == reach && Side::BOTH.into_iter().all(is_no_worse)
        };
        shrink(test, is_as_good).await
    }
}
