//! Puts to an experiment what labels say of a test whose outputs differ.
//!
//! Labels show which changes were involved. A harmless change on an infected value is involved too,
//! and a deleted guard that the old build never got to is not, so they cannot give the verdict.

use std::sync::{Arc, OnceLock};

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::instrument::variant::Variant;
use ripple_core::propagation::Accept;
use ripple_core::propagation::experiment::{
    Causes, Changes, Experiments, MOST_CANDIDATES, runaway_steps,
};
use ripple_core::propagation::involvement::{Circumstances, Involvement};
use ripple_core::suite::Test;

use super::compare::Comparisons;
use crate::engine::{Engine, Program, Runner};
use crate::{Comparison, Limits, Tracking};

/// Runs one test with trails, and gives it the verdicts that `check` would.
pub(super) async fn follow(
    diff: &Arc<Diff>,
    test: &Test,
    limits: Limits,
    engine: &'static dyn Engine,
) -> Comparison {
    let comparisons = Comparisons::new(diff, limits, engine, 1);
    let mut comparison = comparisons.comparer(Tracking::WithTrails).compare(test).await;
    let experimenter = Experimenter::new(diff, &[], limits, engine, 1);
    experimenter.confirm(&mut None, test, &mut comparison).await;
    comparison
}

/// What all workers share. The variant is built for the first test that needs it.
pub(super) struct Experimenter<'a> {
    diff: &'a Diff,
    accepted: Changes,
    limits: Limits,
    engine: &'static dyn Engine,
    test_count: usize,
    one_sided: OnceLock<Both<Changes>>,
    variant: OnceLock<Option<(Variant, Program)>>,
}

impl<'a> Experimenter<'a> {
    pub fn new(
        diff: &'a Diff,
        accepts: &[Accept],
        limits: Limits,
        engine: &'static dyn Engine,
        test_count: usize,
    ) -> Experimenter<'a> {
        let accepted =
            diff.changes.iter().filter(|(_, it)| accepts.iter().any(|accept| accept.matches(it)));
        let accepted = accepted.map(|(id, _)| id).collect();
        let (one_sided, variant) = Default::default();
        Experimenter { diff, accepted, limits, engine, test_count, one_sided, variant }
    }

    /// Leaves `revealed` on the causes alone. Says whether the new outputs also rest on changes that
    /// are not accepted, where some are. Each worker keeps its `runner` from one test to the next.
    pub async fn confirm<'b>(
        &'b self,
        runner: &mut Option<Runner<'b>>,
        test: &Test,
        comparison: &mut Comparison,
    ) -> bool {
        let Comparison { outputs, ripples, mark, is_partial, steps } = comparison;
        if outputs.agree() {
            return false;
        }
        let one_sided = self.one_sided.get_or_init(|| self.diff.one_sided_changes());
        let involved = Involvement::new(self.diff, one_sided, ripples, *is_partial);
        if !involved.needs_experiments(&self.accepted) {
            return false;
        }

        // A recording holds one build's addresses, so it replays on no variant.
        let can_try = involved.labelled.len() <= MOST_CANDIDATES && test.recorded_runs.is_empty();
        let (variant, mut experiments) = (can_try.then(|| self.variant()).flatten(), None);
        if let Some((variant, program)) = variant {
            let (runner, mut test) = (runner.get_or_insert_with(|| program.runner()), test.clone());
            let most_steps = runaway_steps(outputs, *steps);
            let run = async move |undone: &Changes| {
                test.switches = undone.iter().map(|change| change.as_u32()).collect();
                Some(runner.run_within(&test, most_steps).await.outputs)
            };
            experiments = Experiments::new(&variant.switches, outputs, run).await;
        }
        let mut causes = match &mut experiments {
            Some(experiments) => {
                experiments.causes(&involved.labelled, involved.unlabelled()).await
            }
            None => Causes::default(),
        };
        let (test_code, has_variant) = (self.test_code(test), variant.is_some());
        if causes.confirmed.is_empty() {
            let has_edited_tests = !test_code.is_empty() && !self.diff.has_same_tests;
            let circumstances = Circumstances { mark: *mark, has_edited_tests, has_variant };
            involved.fall_back(&mut causes, circumstances);
        }
        causes.confirmed.retain(|it| !test_code.contains(it));
        causes.untried.retain(|it| !test_code.contains(it));
        causes.apply(experiments.as_ref().map(Experiments::switches), ripples);

        if self.accepted.is_empty() || !causes.confirmed.is_subset(&self.accepted) {
            return false;
        }
        let others = Vec::from_iter(&(&involved.met() - &self.accepted) - &test_code);
        match &mut experiments {
            Some(experiments) => !experiments.is_same_without(&others).await,
            None => has_variant || !involved.infecting.is_subset(&self.accepted),
        }
    }

    /// A source diff tells which changes those are. Without one, only the test binary can.
    fn test_code(&self, test: &Test) -> Changes {
        self.diff.test_code.clone().unwrap_or_else(|| {
            let is_listed = |id| test.binary.as_ref().is_some_and(|it| it.test_code.contains(id));
            self.diff.changes.iter().filter(|(_, it)| is_listed(&it.id)).map(|it| it.0).collect()
        })
    }

    fn variant(&self) -> Option<&(Variant, Program)> {
        let build = || {
            let variant = Variant::new(self.diff)?;
            let program = Program::new(&variant.module, self.limits, self.engine, self.test_count);
            Some((variant, program))
        };
        self.variant.get_or_init(build).as_ref()
    }
}
