//! Measures every criterion on a pool of tests.

use std::sync::Arc;

use ripple_core::augment::criteria::{Criterion, Scope};
use ripple_core::augment::study::{Pool, StudyReport};
use ripple_core::diff::Diff;
use ripple_core::suite::{Suite, SuiteError};

use super::{Workers, check_suite};
use crate::{Limits, Observer};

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
    let mut versions = Vec::new();
    for diff in diffs {
        let scope = Scope::new(diff, &Criterion::ALL, distance);
        let mut pool = Pool::new(scope.distance);
        let prepare = || Observer::new(&scope, limits);
        let work = async |observer: &mut Observer, index: usize| {
            let (comparison, covered) = observer.observe(&suite.tests[index]).await;
            (comparison.summary(&suite.tests[index].name), covered)
        };
        let take = |_, (test, covered)| pool.add(&test, &covered);
        if !workers.for_each(suite.tests.len(), prepare, work, take).await {
            break;
        }
        versions.push(pool.study(&diff.modules.new.name, seed));
    }
    let interrupted = versions.len() < diffs.len();
    let notes = diffs.iter().flat_map(|diff| diff.notes.clone()).collect();
    Ok(StudyReport { notes, ..StudyReport::new(versions, interrupted) })
}
