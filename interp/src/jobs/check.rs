//! Gives each test and each change its verdict.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use ripple_core::FORMAT_VERSION;
use ripple_core::diff::Diff;
use ripple_core::propagation::ripple::Ripple;
use ripple_core::propagation::{CheckReport, CheckedChange, CheckedTest, End, Verdict};
use ripple_core::suite::{Suite, SuiteError};

use super::compare::{Comparer, Comparisons};
use super::{Workers, check_suite};
use crate::{Limits, Tracking};

pub async fn check(
    diff: &Arc<Diff>,
    suite: &Suite,
    limits: Limits,
    workers: &impl Workers,
) -> Result<CheckReport, SuiteError> {
    check_suite(suite, &[&diff.modules.old, &diff.modules.new])?;
    let mut changes: Vec<CheckedChange> =
        diff.changes.values().cloned().map(CheckedChange::unreached).collect();
    let mut tests = Vec::with_capacity(suite.tests.len());

    let comparisons = Comparisons::new(diff, limits, workers.engine(), suite.tests.len());
    let work = async |comparer: &mut Comparer<'_>, index: usize| {
        let comparison = comparer.compare(&suite.tests[index]).await;
        let test = comparison.summary(&suite.tests[index].name);
        let with_distance =
            |ripple: Ripple| (ripple.frontier().map(|(_, distance, _)| distance), ripple);
        (test, comparison.ripples.into_iter().map(with_distance).collect())
    };
    let take = |_, (mut test, ripples): (CheckedTest, Vec<(Option<u32>, Ripple)>)| {
        for (distance, ripple) in ripples {
            let change = &mut changes[ripple.change.index()];
            change.tally.add(ripple.verdict);
            test.reveals
                .extend((ripple.verdict == Verdict::Revealed).then(|| change.change.id.clone()));
            if (ripple.verdict, distance) > (change.verdict, change.distance) {
                (change.verdict, change.distance) = (ripple.verdict, distance);
                (change.witness, change.end) = (Some(test.name.clone()), End::of(diff, &ripple));
            }
        }
        tests.push(test);
    };
    let prepare = || comparisons.comparer(Tracking::WhenNeeded);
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
