//! Finds the few tests of a pool that are worth adding to a suite.

use std::sync::Arc;

use ripple_core::FORMAT_VERSION;
use ripple_core::augment::criteria::{
    Accumulator, Candidates, Covered, OutputDifference, Scope, Shortlist, Strategy,
};
use ripple_core::diff::Diff;
use ripple_core::propagation::Verdict;
use ripple_core::propagation::ripple::Evidence;
use ripple_core::report::{AddedTest, AugmentReport};
use ripple_core::suite::{Suite, SuiteError, Test};
use rustc_hash::FxHashSet;

use super::experiments::Experimenter;
use super::{Workers, check_suite};
use crate::{Limits, Observer, Pair, Tracking};

/// How many tests are added for their requirements alone, unless the user says otherwise.
pub const DEFAULT_EXTRA_TESTS: usize = 5;
/// How many candidates, beyond those, get a close look where the criterion has chains.
const SHORTLISTED: usize = 20;

/// Picks a test from the pool for each new way in which a change shows, and `extra` more at most.
pub async fn augment(
    diff: &Arc<Diff>,
    suite: &Suite,
    pool: &Suite,
    strategy: Strategy,
    extra: usize,
    limits: Limits,
    workers: &impl Workers,
) -> Result<AugmentReport, SuiteError> {
    check_suite(suite, &[&diff.modules.old, &diff.modules.new])?;
    check_suite(pool, &[&diff.modules.old, &diff.modules.new])?;
    refuse_recordings(pool)?;
    let tests: Vec<&Test> = suite.tests.iter().chain(&pool.tests).collect();
    let scope = Scope::for_augmenting(diff, strategy);
    let mut candidates = Candidates::new(Accumulator::new(&scope, strategy.criterion));
    let experimenter = Experimenter::new(diff, &[], limits, workers.engine(), tests.len());
    let mut survey = Survey {
        experimenter: &experimenter,
        tests: &tests,
        suite_size: suite.tests.len(),
        revealing: 0,
        incomplete: Vec::new(),
        is_done: true,
    };
    let (mut indices, listed) = (Vec::from_iter(0..tests.len()), SHORTLISTED.saturating_add(extra));

    // Thousands of tests with 100,000 chains each cannot all be kept for an exact choice.
    let is_narrowed = strategy.criterion.has_chains() && pool.tests.len() > listed;
    if is_narrowed {
        let (mut shortlist, mut distance) = (Shortlist::default(), scope.distance);
        let prepare = || Observer::of_new_chains(&scope, limits);
        let take = |role, covered: Covered, differences| {
            distance = distance.min(covered.distance);
            match role {
                Role::Candidate(index) => {
                    shortlist.consider(index, size(tests[index]), &covered, differences)
                }
                Role::Suite | Role::Incomplete => _ = shortlist.note(&covered),
            }
        };
        survey.run(&indices, prepare, workers, take).await;
        candidates.suite.offer(&Covered { requirements: Vec::new(), distance });
        indices.splice(suite.tests.len().., shortlist.indices(listed));
    }
    let totals = is_narrowed.then(|| (survey.revealing, survey.incomplete.clone()));
    let take = |role, covered: Covered, differences| match role {
        Role::Suite => candidates.add_to_suite(&covered, differences),
        Role::Candidate(index) => {
            candidates.consider(index, size(tests[index]), &covered, differences)
        }
        Role::Incomplete => {}
    };
    survey.run(&indices, || Observer::new(&scope, limits), workers, take).await;
    let Survey { revealing, incomplete, is_done, .. } = survey;
    let (revealing, incomplete) = totals.unwrap_or((revealing, incomplete));

    let before = candidates.suite.progress();
    let mut names: FxHashSet<String> = suite.tests.iter().map(|test| test.name.clone()).collect();
    // Keeping every candidate's outputs could take any amount of memory, so the chosen run again.
    let mut pair = Pair::new(diff, limits, Tracking::WhenNeeded);
    let (mut added, mut runner) = (Vec::new(), None);
    for choice in if is_done { candidates.choose(extra) } else { Vec::new() } {
        let test = tests[choice.index];
        let mut comparison = pair.run(test).await;
        experimenter.confirm(&mut runner, test, &mut comparison).await;
        let revealed = comparison.ripples.iter().filter(|it| it.verdict == Verdict::Revealed);
        let ids = |is_confirmed| {
            let chosen = revealed
                .clone()
                .filter(|it| (it.evidence != Evidence::Unconfirmed) == is_confirmed);
            chosen.map(|ripple| diff.changes[ripple.change].id.clone()).collect()
        };
        added.push(AddedTest {
            test: Test { name: unused_name(&test.name, &mut names), ..test.clone() },
            reveals: ids(true),
            unconfirmed: ids(false),
            catches: None,
            shows: choice.differences.iter().map(|difference| difference.describe(diff)).collect(),
            adds: choice.adds,
            outputs: comparison.outputs,
        });
    }
    added.sort_by_key(|added| added.reveals.is_empty() && added.unconfirmed.is_empty());
    Ok(AugmentReport {
        format_version: FORMAT_VERSION,
        changes: diff.changes.values().cloned().collect(),
        before,
        after: candidates.suite.progress(),
        added,
        unit_tests: Vec::new(),
        mutants: Vec::new(),
        candidates: pool.tests.len() as u32,
        revealing,
        remaining: candidates.remaining(),
        incomplete,
        generation: None,
        notes: scope.notes().collect(),
        interrupted: !is_done,
    })
}

pub(super) fn refuse_recordings(candidates: &Suite) -> Result<(), SuiteError> {
    let cause = "a recording cannot be written out as a test, so it is no candidate";
    let recording = candidates.tests.iter().find(|test| !test.recorded_runs.is_empty());
    recording.map_or(Ok(()), |test| Err(candidates.error(test, cause)))
}

/// The suite's tests and then the pool's, and what is known of them once they have run.
struct Survey<'a> {
    experimenter: &'a Experimenter<'a>,
    tests: &'a [&'a Test],
    suite_size: usize,
    revealing: u32,
    incomplete: Vec<String>,
    is_done: bool,
}

enum Role {
    Suite,
    Candidate(usize),
    Incomplete,
}

impl Survey<'_> {
    async fn run(
        &mut self,
        indices: &[usize],
        prepare: impl Fn() -> Observer + Sync,
        workers: &impl Workers,
        mut take: impl FnMut(Role, Covered, Vec<OutputDifference>),
    ) {
        let (tests, experimenter) = (self.tests, self.experimenter);
        let work = async |(observer, runner): &mut (Observer, _), position: usize| {
            let test = tests[indices[position]];
            let (mut comparison, covered) = observer.observe(test).await;
            experimenter.confirm(runner, test, &mut comparison).await;
            let differences = OutputDifference::all_of(&comparison.ripples, &comparison.outputs);
            (comparison.summary(&test.name), covered, differences)
        };
        let is_done = workers.for_each(
            indices.len(),
            || (prepare(), None),
            work,
            |position, (test, covered, differences)| {
                let role = if test.incomplete {
                    self.incomplete.push(test.name);
                    Role::Incomplete
                } else if indices[position] < self.suite_size {
                    Role::Suite
                } else {
                    self.revealing += u32::from(test.verdict == Verdict::Revealed);
                    Role::Candidate(indices[position])
                };
                take(role, covered, differences)
            },
        );
        self.is_done &= is_done.await;
    }
}

/// How much a person has to read to understand a test.
fn size(test: &Test) -> usize {
    let bytes: usize = test.clone().inputs_mut().map(|bytes| bytes.len()).sum();
    let numbers: usize = test.calls.iter().flatten().map(|call| 1 + call.args.len()).sum();
    bytes + numbers + test.args.iter().map(|arg| 1 + arg.len()).sum::<usize>()
}

fn unused_name(name: &str, names: &mut FxHashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut choices = std::iter::once(name.to_owned()).chain(numbered);
    choices.find(|name| names.insert(name.clone())).expect("the numbers never run out")
}
