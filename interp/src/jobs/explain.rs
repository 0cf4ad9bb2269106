//! Follows one change through one test.

use std::cmp::Reverse;
use std::sync::Arc;

use ripple_core::FORMAT_VERSION;
use ripple_core::diff::Diff;
use ripple_core::propagation::End;
use ripple_core::propagation::ripple::Ripple;
use ripple_core::report::{ExplainReport, Step};
use ripple_core::suite::{Suite, SuiteError};

use super::check_suite;
use super::suspects::trace;
use crate::Limits;
use crate::engine::Interpreter;

/// How many times the usual work on labels a test may take. Only hundreds of changes use it up.
const LABEL_BUDGETS: u64 = 4;

/// Without a change's id, it follows the change that the test takes farthest.
pub async fn explain(
    diff: &Arc<Diff>,
    suite: &Suite,
    name: &str,
    change: Option<&str>,
    limits: Limits,
) -> Result<ExplainReport, SuiteError> {
    let error = |cause| SuiteError { suite: suite.name.clone(), line: None, cause };
    let test = suite.tests.iter().find(|test| test.name == name);
    let test = test.ok_or_else(|| error(format!("no test is named `{name}`")))?;
    check_suite(
        &Suite { name: suite.name.clone(), tests: vec![test.clone()] },
        &[&diff.modules.old, &diff.modules.new],
    )?;
    // One test has been asked for by name, so it is followed to its end.
    let tracked_steps = limits.tracked_steps.saturating_mul(LABEL_BUDGETS);
    let limits = Limits { tracked_steps, tracks_to_end: true, ..limits };
    let (diff, comparison) = trace(diff, test, limits, &Interpreter).await;
    let diff = &diff;
    let asked = change.map(|id| {
        let found = diff.changes.iter().find(|(_, change)| change.id == id);
        found.map(|(found, _)| found).ok_or_else(|| error(format!("no change has the id `{id}`")))
    });
    let asked = asked.transpose()?;

    let candidates =
        comparison.ripples.iter().filter(|ripple| asked.is_none_or(|asked| asked == ripple.change));
    let ripple =
        candidates.min_by_key(|ripple| Reverse((ripple.verdict, !ripple.trail.is_empty())));
    Ok(ExplainReport {
        format_version: FORMAT_VERSION,
        test: comparison.summary(name),
        change: ripple.map(|ripple| ripple.change).or(asked).map(|id| diff.changes[id].clone()),
        verdict: ripple.map(|ripple| ripple.verdict).unwrap_or_default(),
        steps: ripple.map(|ripple| steps(diff, ripple)).unwrap_or_default(),
        end: ripple.and_then(|ripple| End::of(diff, ripple)),
        outputs: comparison.outputs,
    })
}

fn steps(diff: &Diff, ripple: &Ripple) -> Vec<Step> {
    let steps = (0..).zip(&ripple.trail).map(|(distance, infection)| {
        let values = infection.values.map(|value| value.map(|value| diff.describe(value)));
        let dependence = infection.flow.from.map(|_| infection.flow.dependence);
        Step {
            place: diff.place(infection.flow.to),
            distance,
            dependence,
            old: values.old,
            new: values.new,
        }
    });
    let mut steps: Vec<Step> = steps.collect();
    // A change that infects nothing is still a step, with the value that both sides came to.
    if let Some(death) = ripple.deaths.first().filter(|_| steps.is_empty()) {
        let value = Some(diff.describe(death.value));
        steps.push(Step {
            place: diff.place(death.at),
            distance: 0,
            dependence: None,
            old: value.clone(),
            new: value,
        });
    }
    steps
}
