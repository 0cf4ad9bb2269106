//! Compares the two builds on one test, at a bounded cost.
//!
//! A test that is tracked to its end within the budget has that result. Any other also runs on the
//! fast engine, whose probes give its outputs and the changes that it executes; tracking adds what
//! it had found by then. The fast run goes first wherever compiled code is at hand, and mostly makes
//! tracking needless. The result does not depend on which went first.

mod reach;

use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ripple_core::diff::{ChangeId, Diff};
use ripple_core::propagation::ripple::Ripple;
use ripple_core::propagation::{Mark, Verdict};
use ripple_core::suite::Test;
use ripple_core::{Both, Side};

use self::reach::{ProbedBuild, Reach, find_reach};
use crate::engine::{Engine, Runner, race};
use crate::pair::Budget;
use crate::{Comparison, Limits, Pair, Tracking};

/// A suite that takes fewer steps than this is over before probes could be added.
const STEPS_WORTH_PROBES: u64 = 4_000_000;
/// No engine counts more than this many steps, with those of probes, for one of the interpreter's.
const MOST_OVERCOUNT: u64 = 3;

/// What all workers share.
pub struct Comparisons<'a> {
    diff: &'a Arc<Diff>,
    limits: Limits,
    engine: &'static dyn Engine,
    test_count: usize,
    builds: OnceLock<Both<ProbedBuild>>,
    /// The steps so far of tests that reached no change.
    idle_steps: AtomicU64,
}

/// One worker's means to compare the builds.
pub struct Comparer<'a> {
    shared: &'a Comparisons<'a>,
    pair: Pair,
    /// A trail is worth having even where the verdict is known without one.
    wants_trails: bool,
    runners: Option<Both<Runner<'a>>>,
}

impl<'a> Comparisons<'a> {
    pub fn new(
        diff: &'a Arc<Diff>,
        limits: Limits,
        engine: &'static dyn Engine,
        test_count: usize,
    ) -> Comparisons<'a> {
        let (builds, idle_steps) = Default::default();
        Comparisons { diff, limits, engine, test_count, builds, idle_steps }
    }

    pub fn comparer(&'a self, tracking: Tracking) -> Comparer<'a> {
        let pair = Pair::new(self.diff, self.limits, tracking).with_budget(self.budget());
        Comparer {
            shared: self,
            pair,
            wants_trails: tracking == Tracking::WithTrails,
            runners: None,
        }
    }

    fn budget(&self) -> Option<Budget> {
        let budget = Budget::new(self.limits.tracked_steps)?;
        Some(if self.limits.tracks_to_end { budget.without_steps() } else { budget })
    }

    fn builds(&self) -> &Both<ProbedBuild> {
        let Comparisons { diff, limits, engine, test_count, .. } = *self;
        let build = |side| ProbedBuild::new(diff, side, limits, engine, test_count);
        self.builds.get_or_init(|| Both::from_fn(build))
    }

    /// Whether compiled code is worth having for a test that has been tracked for so many steps.
    fn is_compiled(&self, steps: u64) -> bool {
        let is_long = steps + self.idle_steps.load(Relaxed) > STEPS_WORTH_PROBES;
        (is_long || self.engine.is_eager() || self.builds.get().is_some())
            && Side::BOTH
                .into_iter()
                .all(|it| self.builds()[it].program.compiled(steps / 2).is_some())
    }

    /// Counts a test that was tracked to its end.
    fn count(&self, comparison: &Comparison) {
        let steps = if comparison.ripples.is_empty() { comparison.steps } else { Both::default() };
        self.idle_steps.fetch_add(steps.old + steps.new, Relaxed);
        if let Some(builds) = self.builds.get() {
            Side::BOTH.into_iter().for_each(|side| builds[side].program.count_test(steps[side]));
        }
    }

    /// Whether tracking would add nothing to what the probes have shown.
    fn is_settled(&self, reach: &Reach) -> bool {
        let steps = reach.steps.old.max(reach.steps.new) / MOST_OVERCOUNT;
        let is_past_budget = self.budget().is_some_and(|budget| steps > budget.most_steps());
        let has_ended =
            !reach.outputs.old.ending.is_cut_short() && !reach.outputs.new.ending.is_cut_short();
        has_ended
            && match reach.outputs.agree() {
                true => reach.met.is_empty(),
                false => reach.met.len() <= 1 && is_past_budget,
            }
    }
}

impl<'a> Comparer<'a> {
    pub async fn compare(&mut self, test: &Test) -> Comparison {
        let comparison = self.compare_all_code(test).await;
        self.pair.without_test_code(test, comparison).await
    }

    async fn compare_all_code(&mut self, test: &Test) -> Comparison {
        let Comparer { shared, pair, wants_trails, runners } = self;
        let wants_trails = *wants_trails;
        let shared: &'a Comparisons<'a> = shared;
        let mut run_fast = async || {
            let builds = shared.builds().as_ref();
            let runners = runners.get_or_insert_with(|| builds.map(|build| build.program.runner()));
            find_reach(builds, runners, test).await
        };
        let progress = pair.progress();
        progress.set(0);
        let mut tracking = pin!(pair.track(test));
        // Only the interpreter replays recordings.
        let is_overtaken = |_| {
            !wants_trails && test.recorded_runs.is_empty() && shared.is_compiled(progress.get())
        };
        let first =
            race(async { Some(tracking.as_mut().await) }, |it| is_overtaken(it).then_some(None));
        match first.await {
            Some(Ok(comparison)) => {
                shared.count(&comparison);
                comparison
            }
            Some(Err(ripples)) => combine(run_fast().await, ripples, wants_trails),
            None => {
                let reach = run_fast().await;
                if shared.is_settled(&reach) {
                    return combine(reach, Vec::new(), false);
                }
                tracking.await.unwrap_or_else(|ripples| combine(reach, ripples, false))
            }
        }
    }
}

/// `ripples` is what tracking had found when it stopped.
fn combine(reach: Reach, mut ripples: Vec<Ripple>, wants_trails: bool) -> Comparison {
    let Reach { outputs, steps, mut executed, maybe_read, met } = reach;
    if !outputs.agree() && met.len() <= 1 {
        // Nothing else can be the cause, but for moved addresses and positions.
        // What tracking found is left out, since it is skipped where the fast run goes first.
        let tracked = ripples.pop().filter(|it| wants_trails && met.contains(&it.change));
        let mut ripples = Vec::from_iter(tracked.or(met.first().map(|&change| untracked(change))));
        ripples.iter_mut().for_each(|ripple| ripple.verdict = Verdict::Revealed);
        let mark = ripples.is_empty().then_some(Mark::Layout);
        return Comparison { outputs, mark, ripples, is_partial: false, steps };
    }
    ripples.iter().for_each(|ripple| _ = executed.remove(&ripple.change));
    ripples.extend(executed.into_iter().map(untracked));
    ripples.sort_by_key(|ripple| ripple.change);
    let is_reached = |change| ripples.binary_search_by_key(change, |it| it.change).is_ok();
    let may_have_missed = !maybe_read.iter().all(is_reached);
    let comparison = Comparison { outputs, mark: None, ripples, is_partial: true, steps };
    Comparison { is_partial: may_have_missed || comparison.may_go_farther(), ..comparison }
}

fn untracked(change: ChangeId) -> Ripple {
    Ripple { is_partial: true, ..Ripple::new(change, Verdict::Executed) }
}
