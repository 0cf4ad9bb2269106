//! Searches for tests that reveal the changes which a suite does not.

mod search;
mod shrinking;
mod trial;

use std::sync::Arc;

use ripple_core::Both;
use ripple_core::augment::generate::{ChangedBlocks, Guidance, Guide};
use ripple_core::diff::Diff;
use ripple_core::propagation::Verdict;
use ripple_core::report::{Generation, Unrevealed};
use ripple_core::suite::{Suite, SuiteError, Test};

use self::search::{Find, Search};
use self::trial::TrialRunner;
use super::augment::refuse_recordings;
use super::experiments::Experimenter;
use super::{Workers, check_suite};
use crate::engine::Program;
use crate::{Limits, Solo};

/// A candidate may take this many times the steps of the suite's longest test, and a few more.
const STEP_FACTOR: u64 = 10;
const SPARE_STEPS: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct SearchOptions {
    pub seed: u32,
    /// The most candidates to try.
    pub runs: u32,
    pub guidance: Guidance,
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

/// `goes_on` is asked once the suite has run, and again after each candidate.
///
/// An interruption ends the search as its budget would, and a further one ends the shrinking.
pub async fn generate(
    diff: &Arc<Diff>,
    suite: &Suite,
    options: SearchOptions,
    limits: Limits,
    workers: &impl Workers,
    goes_on: impl FnMut(SearchProgress) -> bool,
) -> Result<Generated, SuiteError> {
    check_suite(suite, &[&diff.modules.old, &diff.modules.new])?;
    refuse_recordings(suite)?;
    let brief = brief_limits(diff, suite, limits, workers).await;
    let (changed_blocks, engine) = (ChangedBlocks::new(diff), workers.engine());
    let Both { old, new } =
        diff.modules.as_ref().map(|it| Program::new(it, brief, engine, options.runs as usize));
    let new = new.probed(&changed_blocks.plan(options.guidance));
    let new = new.map_err(|it| SuiteError { suite: it.module, line: None, cause: it.cause })?;
    let probe_map = &new.probes().expect("it has just been probed").probe_map;
    let guide = Guide::new(diff, &changed_blocks, probe_map, options.guidance, options.seed.into());

    let mut search = Search::new(guide, &suite.tests, options.runs, goes_on);
    let experimenter = Experimenter::new(diff, &[], limits, engine, suite.tests.len());
    let prepare =
        || TrialRunner::new(diff, &experimenter, Both { old: &old, new: &new }, brief, limits);
    let is_done = workers.follow(&mut search, prepare, async |it, task| it.run(task).await).await;
    let Search { guide, runs, mut finds, .. } = search;
    let survive_interruption = |is_done: bool| {
        if !is_done && runs > 0 {
            workers.carry_on();
        }
    };
    survive_interruption(is_done);

    let mut unrevealed = Vec::new();
    for (change, verdict, lead) in guide.open() {
        unrevealed.push(Unrevealed { change: diff.changes[change].id.clone(), verdict });
        let lead = lead.filter(|lead| !suite.tests.contains(lead));
        finds.extend(lead.map(|lead| Find { test: lead.clone(), changes: vec![change], verdict }));
    }
    let is_shrunk = shrinking::shrink_all(diff, &experimenter, &mut finds, brief, workers).await;
    survive_interruption(is_shrunk);

    let tests = finds.into_iter().map(|find| find.into_test(diff)).collect();
    let interrupted = !is_done || !is_shrunk;
    Ok(Generated {
        pool: Suite { name: "the generated tests".to_owned(), tests },
        generation: Generation { seed: options.seed, runs, unrevealed, interrupted },
    })
}

/// Keeps a candidate that loops for ever from using up the search's time.
async fn brief_limits(diff: &Diff, suite: &Suite, full: Limits, workers: &impl Workers) -> Limits {
    let prepare = || Solo::new(&diff.modules.new, full);
    let steps = async |solo: &mut Solo, index: usize| {
        if solo.run(&suite.tests[index]).await.ending.is_cut_short() { 0 } else { solo.steps() }
    };
    let mut longest = 0;
    workers.for_each(suite.tests.len(), prepare, steps, |_, it| longest = longest.max(it)).await;
    Limits { steps: full.steps.min(longest * STEP_FACTOR + SPARE_STEPS), ..full }
}

impl Find {
    fn into_test(self, diff: &Diff) -> Test {
        let verb = match self.verdict {
            Verdict::Revealed => "reveals",
            Verdict::Infected => "infects",
            _ => "executes",
        };
        let name = format!("{verb}-{}", diff.changes[self.changes[0]].id);
        Test { name, line: None, ..self.test }
    }
}
