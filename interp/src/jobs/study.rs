//! Measures every criterion on a pool of tests.

use std::sync::Arc;

use ripple_core::augment::criteria::{Criterion, Scope};
use ripple_core::augment::study::{Pool, StudyReport};
use ripple_core::diff::Diff;
use ripple_core::suite::{Suite, SuiteError, Test};

use super::{Workers, check_suite};
use crate::{Limits, Observer};

/// How many tests each round has.
const ROUNDS: [usize; 4] = [2, 8, 32, usize::MAX];

/// Each diff is one version, which goes by the name of its new build.
pub async fn study(
    diffs: &[Arc<Diff>],
    suite: &Suite,
    distance: u32,
    seed: u64,
    limits: Limits,
    workers: &impl Workers,
) -> Result<StudyReport, SuiteError> {
    diffs
        .iter()
        .try_for_each(|diff| check_suite(suite, &[&diff.modules.old, &diff.modules.new]))?;
    let (mut versions, mut notes) = (Vec::new(), Vec::new());
    for diff in diffs {
        let scope = Scope::new(diff, &Criterion::ALL, distance);
        notes.extend(scope.notes());
        let Some(pool) = observe(&scope, &suite.tests, limits, workers).await else { break };
        versions.push(pool.study(&diff.modules.new.name, seed));
    }
    let interrupted = versions.len() < diffs.len();
    Ok(StudyReport { notes, ..StudyReport::new(versions, interrupted) })
}

/// Gives nothing if it was interrupted.
///
/// The tests run in rounds, each of which follows chains only as far as the earlier ones have shown
/// to be affordable. Were each test to tell the next, results would depend on the workers' order.
async fn observe(
    scope: &Arc<Scope>,
    tests: &[Test],
    limits: Limits,
    workers: &impl Workers,
) -> Option<Pool> {
    let (mut pool, mut rest) = (Pool::new(scope.distance), tests);
    for size in ROUNDS {
        let round = rest.split_off(..size.min(rest.len())).unwrap_or_default();
        let distance = pool.afford(tests.len());
        let prepare = || Observer::within(scope, distance, limits);
        let work = async |observer: &mut Observer, index: usize| {
            let (comparison, covered) = observer.observe(&round[index]).await;
            (comparison.summary(&round[index].name), covered)
        };
        let take = |_, (test, covered)| pool.add(&test, &covered);
        workers.for_each_test(round, prepare, work, take).await.then_some(())?;
    }
    Some(pool)
}
