//! Finds the suspects that are changes after all, because they make a test's outputs differ.
//!
//! A rebuild can have thousands of suspects, so they are followed only through the tests that have
//! a difference which no change explains.

use std::collections::BTreeSet;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use ripple_core::diff::{AddressMap, ChangeId, Diff};
use ripple_core::propagation::{Accept, CheckReport, Verdict};
use ripple_core::suite::{Suite, SuiteError, Test};

use super::experiments::follow;
use super::{InTurn, Workers};
use crate::engine::Engine;
use crate::pair::Budget;
use crate::{Comparison, Limits, Pair, Tracking};

/// Gives each test and each change its verdict.
pub async fn check(
    diff: &Arc<Diff>,
    suite: &Suite,
    accepts: &[Accept],
    limits: Limits,
    workers: &impl Workers,
) -> Result<CheckReport, SuiteError> {
    let report = super::check::check(diff, suite, accepts, limits, workers).await?;
    let marked = suite.tests.iter().zip(&report.tests).filter(|(_, it)| it.mark.is_some());
    let marked = Vec::from_iter(marked.map(|(test, _)| test).filter(|_| !report.interrupted));
    match with_revealed_suspects(diff, &marked, limits, workers).await {
        Some(diff) => super::check::check(&diff, suite, accepts, limits, workers).await,
        None => Ok(report),
    }
}

/// Runs one test with trails. The diff that comes back has the suspects that it reveals as changes.
pub(super) async fn trace(
    diff: &Arc<Diff>,
    test: &Test,
    limits: Limits,
    engine: &'static dyn Engine,
) -> (Arc<Diff>, Comparison) {
    let comparison = follow(diff, test, limits, engine).await;
    let marked = comparison.mark.map(|_| test);
    match with_revealed_suspects(diff, marked.as_slice(), limits, &InTurn(|_, _| {})).await {
        Some(diff) => (diff.clone(), follow(&diff, test, limits, engine).await),
        None => (diff.clone(), comparison),
    }
}

/// Gives nothing if the tests reveal no suspect.
async fn with_revealed_suspects(
    diff: &Diff,
    tests: &[&Test],
    limits: Limits,
    workers: &impl Workers,
) -> Option<Arc<Diff>> {
    if tests.is_empty() || diff.suspects.is_empty() {
        return None;
    }
    let mut suspects = Vec::from_iter(diff.suspects.keys());
    // The map of addresses is made of the very guesses that are in question, so the first round goes
    // without it. That also blames true addresses through which a difference was read. Later rounds
    // clear those.
    let mut promoted = diff.promote(suspects.iter().copied());
    promoted.addresses = AddressMap::default();
    let (mut promoted, mut is_first) = (Arc::new(promoted), true);
    loop {
        let revealed = revealed_changes(&promoted, tests, limits, workers).await;
        let revealed = revealed.iter().filter_map(|it| it.index().checked_sub(diff.changes.len()));
        let kept = Vec::from_iter(revealed.map(|index| suspects[index]));
        if kept.is_empty() {
            return None;
        } else if kept == suspects && !is_first {
            return Some(promoted);
        }
        (promoted, suspects, is_first) =
            (Arc::new(diff.promote(kept.iter().copied())), kept, false);
    }
}

async fn revealed_changes(
    diff: &Arc<Diff>,
    tests: &[&Test],
    limits: Limits,
    workers: &impl Workers,
) -> BTreeSet<ChangeId> {
    let work = async |pair: &mut Pair, index: usize| {
        let ripples = pair.run(tests[index]).await.ripples.into_iter();
        Vec::from_iter(ripples.filter(|it| it.verdict == Verdict::Revealed).map(|it| it.change))
    };
    // A test is followed to its end, but the labels of thousands of suspects must not fill the memory.
    let budget = Budget::new(limits.tracked_steps).map(Budget::without_steps);
    let prepare = || Pair::new(diff, limits, Tracking::WhenNeeded).with_budget(budget);
    let mut revealed = BTreeSet::new();
    workers.for_each(tests.len(), prepare, work, |_, found| revealed.extend(found)).await;
    revealed
}
