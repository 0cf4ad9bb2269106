//! Shrinks what the search found, for as long as each test still takes its changes as far.

use std::sync::Arc;

use ripple_core::Side;
use ripple_core::augment::generate::shrink;
use ripple_core::diff::Diff;
use ripple_core::propagation::Verdict;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::Ending;

use super::search::Find;
use crate::jobs::Workers;
use crate::jobs::experiments::Experimenter;
use crate::{Limits, Pair, Tracking};

/// A test gets as many attempts as fit in this many steps if each uses up its limit, within bounds.
const STEPS: u64 = 5_000_000_000;
const LEAST_ATTEMPTS: u64 = 20;
const MOST_ATTEMPTS: u64 = 1500;

/// Says whether it got to all of them.
pub async fn shrink_all(
    diff: &Arc<Diff>,
    experimenter: &Experimenter<'_>,
    finds: &mut [Find],
    limits: Limits,
    workers: &impl Workers,
) -> bool {
    let attempts = (STEPS / limits.steps.max(1)).clamp(LEAST_ATTEMPTS, MOST_ATTEMPTS) as u32;
    let prepare = || Pair::new(diff, limits, Tracking::WhenNeeded);
    let work =
        async |pair: &mut Pair, index| shrunk(pair, experimenter, &finds[index], attempts).await;
    let mut tests = Vec::new();
    let take = |index, test| tests.push((index, test));
    let is_done = workers.for_each(finds.len(), prepare, work, take).await;
    tests.into_iter().for_each(|(index, test)| finds[index].test = test);
    is_done
}

/// Lets neither build fail in a new way, so that a wrong answer is not traded for an error message.
async fn shrunk(
    pair: &mut Pair,
    experimenter: &Experimenter<'_>,
    find: &Find,
    attempts: u32,
) -> Test {
    let mut variant = None;
    let mut effect = async |test: &Test| {
        let mut comparison = pair.run(test).await;
        experimenter.confirm(&mut variant, test, &mut comparison).await;
        let ripples = comparison.ripples.iter().filter(|it| find.changes.contains(&it.change));
        let reach = ripples.map(|ripple| {
            let frontier = ripple.frontier().filter(|_| ripple.verdict < Verdict::Revealed);
            (ripple.change, ripple.verdict, frontier.map(|(site, ..)| site))
        });
        (Vec::from_iter(reach), comparison.outputs.map(|outputs| outputs.ending))
    };
    let (reach, endings) = effect(&find.test).await;
    if endings.old.is_cut_short() || endings.new.is_cut_short() {
        return find.test.clone();
    }
    let is_as_good = async |test: &Test| {
        let (new_reach, new_endings) = effect(test).await;
        let is_no_worse = |side| [&endings[side], &Ending::SUCCESS].contains(&&new_endings[side]);
        new_reach == reach && Side::BOTH.into_iter().all(is_no_worse)
    };
    shrink(find.test.clone(), attempts, is_as_good).await
}
