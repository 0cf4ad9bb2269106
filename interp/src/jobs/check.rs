//! Gives each test and each change its verdict.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use ripple_core::FORMAT_VERSION;
use ripple_core::diff::Diff;
use ripple_core::propagation::ripple::Ripple;
use ripple_core::propagation::{Accept, CheckReport, CheckedChange, CheckedTest, Verdict};
use ripple_core::suite::{Suite, SuiteError};

use super::compare::{Comparer, Comparisons};
use super::experiments::Experimenter;
use super::{Workers, check_suite};
use crate::{Limits, Tracking};

pub async fn check(
    diff: &Arc<Diff>,
    suite: &Suite,
    accepts: &[Accept],
    limits: Limits,
    workers: &impl Workers,
) -> Result<CheckReport, SuiteError> {
    check_suite(suite, &[&diff.modules.old, &diff.modules.new])?;
    let mut changes: Vec<CheckedChange> =
        diff.changes.values().cloned().map(CheckedChange::unreached).collect();
    let mut tests = Vec::with_capacity(suite.tests.len());

    let comparisons = Comparisons::new(diff, limits, workers.engine(), suite.tests.len());
    let experimenter =
        Experimenter::new(diff, accepts, limits, workers.engine(), suite.tests.len());
    let work = async |(comparer, runner): &mut (Comparer<'_>, _), index: usize| {
        let mut comparison = comparer.compare(&suite.tests[index]).await;
        let unaccepted = experimenter.confirm(runner, &suite.tests[index], &mut comparison).await;
        let test = CheckedTest { unaccepted, ..comparison.summary(&suite.tests[index].name) };
        let with_distance =
            |ripple: Ripple| (ripple.frontier().map(|(_, distance, _)| distance), ripple);
        (test, comparison.ripples.into_iter().map(with_distance).collect())
    };
    let take = |_, (mut test, ripples): (CheckedTest, Vec<(Option<u32>, Ripple)>)| {
        for (distance, ripple) in ripples {
            let change = &mut changes[ripple.change.index()];
            change.add(diff, &test.name, &ripple, distance);
            test.reveals
                .extend((ripple.verdict == Verdict::Revealed).then(|| change.change.id.clone()));
        }
        tests.push(test);
    };
    let prepare = || (comparisons.comparer(Tracking::WhenNeeded), None);
    let is_done = workers.for_each_test(&suite.tests, prepare, work, take).await;
    let mut report = CheckReport {
        format_version: FORMAT_VERSION,
        changes,
        mutants: None,
        tests,
        edits: Vec::new(),
        left_out: Vec::new(),
        notes: diff.notes.clone(),
        interrupted: !is_done,
        shard: None,
    };
    suite.binary().inspect(|binary| binary.annotate(&mut report));
    Ok(report)
}
