//! Finds the suspects that are changes after all, because they make a test's outputs differ.
//!
//! A rebuild can have thousands of suspects, so they are followed only through the tests that have
//! a difference which no change explains.

use std::collections::BTreeSet;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use ripple_core::diff::{AddressMap, Diff, SuspectId};
use ripple_core::propagation::{Accept, CheckReport, Verdict};
use ripple_core::suite::{Suite, SuiteError, Test};

use super::experiments::follow;
use super::{InTurn, Workers};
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
) -> (Arc<Diff>, Comparison) {
    let comparison = follow(diff, test, limits).await;
    let marked = comparison.mark.map(|_| test);
    match with_revealed_suspects(diff, marked.as_slice(), limits, &InTurn(|_, _| {})).await {
        Some(diff) => (diff.clone(), follow(&diff, test, limits).await),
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
    // The map of addresses is made of the very guesses that are in question.
    let mut distrustful = diff.promote(diff.suspects.keys());
    distrustful.addresses = AddressMap::default();
    let distrustful = Arc::new(distrustful);
    let work = async |pair: &mut Pair, index: usize| {
        let ripples = pair.run(tests[index]).await.ripples.into_iter();
        let revealed = ripples.filter(|ripple| ripple.verdict == Verdict::Revealed);
        Vec::from_iter(revealed.filter_map(|it| it.change.index().checked_sub(diff.changes.len())))
    };
    let mut revealed = BTreeSet::new();
    let prepare = || Pair::new(&distrustful, limits, Tracking::WhenNeeded);
    workers.for_each(tests.len(), prepare, work, |_, found| revealed.extend(found)).await;
    (!revealed.is_empty()).then(|| Arc::new(diff.promote(revealed.into_iter().map(SuspectId::new))))
}
