//! Puts to an experiment what labels say of a test whose outputs differ.
//!
//! Labels show which changes were involved. A harmless change on an infected value is involved too,
//! and a deleted guard that the old build never got to is not, so they cannot give the verdict.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use ripple_core::diff::{ChangeId, Diff};
use ripple_core::instrument::variant::Variant;
use ripple_core::propagation::experiment::{Causes, Experiments, MOST_CANDIDATES};
use ripple_core::propagation::ripple::{Evidence, Infection, Ripple, Value};
use ripple_core::propagation::{Accept, Verdict};
use ripple_core::suite::Test;
use ripple_core::{Both, Side};

use super::compare::Comparisons;
use crate::engine::{Engine, Program, Runner};
use crate::{Comparison, Limits, Tracking};

/// A mix of the builds that takes this many times as long as either is taken to be endless.
const RUNAWAY_FACTOR: u64 = 20;
const LEAST_RUNAWAY_STEPS: u64 = 10_000_000;

type Changes = BTreeSet<ChangeId>;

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
        let is_product = |change: &ChangeId| {
            let id = &self.diff.changes[*change].id;
            !self.diff.test_code.as_ref().is_some_and(|known| known.contains(change))
                && !test.binary.as_ref().is_some_and(|binary| binary.test_code.contains(id))
        };
        let at_least = |verdict| -> Changes {
            ripples.iter().filter(|it| it.verdict >= verdict).map(|it| it.change).collect()
        };
        let [reached, infecting, labelled] =
            [Verdict::Executed, Verdict::Infected, Verdict::Revealed].map(at_least);
        // A build can pass the place of code that it lacks, and no probe or label shows that.
        let one_sided = self.one_sided.get_or_init(|| one_sided(self.diff));
        let mut maybe_run = reached.clone();
        maybe_run.extend(self.diff.changes.keys().filter(|_| *is_partial));
        let met_by = one_sided.as_ref().map(|only_there| &maybe_run | only_there);
        let met = &met_by.old | &met_by.new;
        // A suspect may be what alters the output. No change may take the credit for that because
        // tracking stopped, or excuse it by being accepted.
        let is_untracked = ripples.iter().any(|it| it.is_partial);
        let may_hide_suspect =
            !self.diff.suspects.is_empty() && (is_untracked || !met.is_disjoint(&self.accepted));
        if met.is_empty() || (met.len() == 1 && met == labelled && !may_hide_suspect) {
            return false;
        }

        // A recording holds one build's addresses, so it replays on no variant.
        let can_try = labelled.len() <= MOST_CANDIDATES && test.recorded_runs.is_empty();
        let (variant, mut experiments) = (can_try.then(|| self.variant()).flatten(), None);
        if let Some((variant, program)) = variant {
            let (runner, mut test) = (runner.get_or_insert_with(|| program.runner()), test.clone());
            let ended = Side::BOTH.into_iter().filter(|&it| !outputs[it].ending.is_cut_short());
            let steps = ended.map(|side| steps[side]).max().unwrap_or(0);
            let most_steps = steps.saturating_mul(RUNAWAY_FACTOR).max(LEAST_RUNAWAY_STEPS);
            let run = async move |undone: &Changes| {
                test.switches = undone.iter().map(|change| change.as_u32()).collect();
                runner.run_within(&test, most_steps).await.outputs
            };
            experiments = Experiments::new(variant, outputs, run).await;
        }
        let mut causes = match &mut experiments {
            Some(experiments) => {
                experiments.causes(&labelled, met_by.map(|it| &it - &labelled)).await
            }
            None => Causes::default(),
        };
        if causes.confirmed.is_empty() {
            // The outputs differ for some reason. If only one change can be that reason, it is.
            let has_edited_tests = !self.diff.changes.keys().all(|it| is_product(&it));
            let is_lost = labelled.is_empty() && mark.is_none() && !has_edited_tests;
            let likely = if is_lost { reached } else { labelled };
            let has_other_cause = may_hide_suspect && is_untracked && variant.is_some();
            let is_certain = likely.len() == 1 && !has_other_cause;
            *(if is_certain { &mut causes.confirmed } else { &mut causes.untried }) = likely;
        }
        causes.confirmed.retain(is_product);
        self.apply(&causes, experiments.is_some(), ripples);

        let others: Vec<_> = met.difference(&self.accepted).copied().filter(is_product).collect();
        match &mut experiments {
            _ if self.accepted.is_empty() || !causes.confirmed.is_subset(&self.accepted) => false,
            Some(experiments) => !experiments.is_same_without(&others).await,
            // A variant that fails its check shows that the changes are not all that differs.
            None => variant.is_some() || !infecting.is_subset(&self.accepted),
        }
    }

    fn variant(&self) -> Option<&(Variant, Program)> {
        let build = || {
            let variant = Variant::new(self.diff)?;
            let program = Program::new(&variant.module, self.limits, self.engine, self.test_count);
            Some((variant, program))
        };
        self.variant.get_or_init(build).as_ref()
    }

    fn apply(&self, causes: &Causes, was_tried: bool, ripples: &mut Vec<Ripple>) {
        for &change in &causes.confirmed {
            if let Err(position) = ripples.binary_search_by_key(&change, |it| it.change) {
                ripples.insert(position, Ripple::new(change, Verdict::Executed));
            }
        }
        for ripple in ripples {
            if causes.confirmed.contains(&ripple.change) {
                let variant = was_tried.then(|| self.variant()).flatten();
                let together = variant.map(|(variant, _)| variant.undone_with(ripple.change));
                ripple.verdict = Verdict::Revealed;
                ripple.evidence = Evidence::Confirmed { undone_with: together.unwrap_or_default() };
            } else if causes.untried.contains(&ripple.change) {
                (ripple.verdict, ripple.evidence) = (Verdict::Revealed, Evidence::Unconfirmed);
            } else if ripple.verdict == Verdict::Revealed {
                // A label that reaches an output is noted as an infection of the change's own line,
                // with no values. The experiment has just refuted that too.
                let is_seen = |it: &Infection| {
                    it.flow.from.is_some() || it.values.iter().any(|(_, it)| *it != Value::Opaque)
                };
                let has_infected = ripple.infections.iter().any(is_seen);
                if !has_infected {
                    (ripple.infections, ripple.trail) = Default::default();
                }
                ripple.verdict = if has_infected { Verdict::Infected } else { Verdict::Executed };
                ripple.evidence = Evidence::Refuted;
            }
        }
    }
}

/// The changes that only delete code from a function (old), and those that only add some (new).
fn one_sided(diff: &Diff) -> Both<Changes> {
    let mut found = Both::<Changes>::default();
    for functions in diff.functions.iter().filter(|it| diff.is_edited(Side::Old, it.old)) {
        let changes = diff.changes_in(functions);
        Side::BOTH.into_iter().for_each(|it| found[it].extend(&changes[it] - &changes[it.other()]));
    }
    found
}
