//! Selects tests, and predicts whether that pays.

use std::sync::Arc;
use std::time::Duration;

use ripple_core::Both;
use ripple_core::diff::{Diff, DiffOptions};
use ripple_core::selection::coverage::{Coverage, CoverageError, digest_of_outputs};
use ripple_core::selection::prediction::{self, Costs, Entities, PredictReport, Scope};
use ripple_core::selection::{SelectReport, Selection, Strategy};
use ripple_core::suite::{Suite, SuiteError};
use ripple_core::wasm::module::Module;

use super::{Workers, check_suite};
use crate::engine::{Clock, Program, Runner};
use crate::sandbox::Limits;

pub async fn select(
    coverage: &Coverage,
    new: &Arc<Module>,
    suite: &Suite,
    strategy: Strategy,
    limits: Limits,
    workers: &impl Workers,
) -> Result<SelectReport, SuiteError> {
    check_suite(suite, &[&coverage.module, new])?;
    let modules = Both { old: coverage.module.clone(), new: new.clone() };
    let diff = Diff::with_pauses(modules, &DiffOptions::default()).await;
    let mut selection = Selection::new(coverage, &diff, suite, strategy);
    try_doubtful(&mut selection, new, suite, limits, workers).await;
    Ok(selection.report(&diff, suite))
}

/// Coverage cannot tell whether a test depends on something that only moved. Running it can.
async fn try_doubtful(
    selection: &mut Selection<'_>,
    new: &Arc<Module>,
    suite: &Suite,
    limits: Limits,
    workers: &impl Workers,
) {
    // A recording of JavaScript's calls fits only the build that it was made on.
    let doubtful = selection.doubtful().filter(|it| suite.tests[it.0].recorded_runs.is_empty());
    let doubtful = Vec::from_iter(doubtful);
    let program = Program::new(new, limits, workers.engine(), doubtful.len());
    let work = async |runner: &mut Runner<'_>, turn: usize| {
        let (index, recorded) = doubtful[turn];
        digest_of_outputs(&runner.run(&suite.tests[index]).await.outputs) == recorded.outputs
    };
    let take = |turn: usize, is_same| {
        if is_same {
            selection.clear(doubtful[turn].0);
        }
    };
    workers.for_each(doubtful.len(), || program.runner(), work, take).await;
}

/// A cost that is not given is measured.
pub struct Question<'a> {
    pub changed: usize,
    pub scope: Scope,
    pub test_cost: Option<f64>,
    pub record_cost: Option<f64>,
    pub select_cost: Option<f64>,
    /// Gives the patches of a source file, to weigh entities by how often they have changed.
    pub history: Option<History<'a>>,
}

pub type History<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Default for Question<'_> {
    fn default() -> Self {
        let (scope, test_cost, record_cost, select_cost, history) = Default::default();
        Question { changed: 1, scope, test_cost, record_cost, select_cost, history }
    }
}

/// The earlier versions only show how stable the prediction is.
pub fn predict(
    coverage: &Coverage,
    earlier: &[Coverage],
    question: &Question<'_>,
    clock: Clock,
) -> Result<PredictReport, CoverageError> {
    let recorded: Duration = coverage.tests.iter().map(|test| test.cost).sum();
    let recorded = recorded.as_secs_f64() / coverage.tests.len() as f64;
    let costs = Costs {
        test: question.test_cost.unwrap_or(recorded),
        record: question.record_cost.unwrap_or(recorded),
        select: question
            .select_cost
            .unwrap_or_else(|| time_selection(coverage, clock).unwrap_or_default().as_secs_f64()),
    };
    let mut entities = Entities::new(coverage, question.scope);
    if let Some(history) = question.history {
        entities.weigh_by_history(coverage, history);
        if !entities.is_weighted() {
            let cause = "git has no history of any source file that its module names".to_owned();
            return Err(CoverageError { file: coverage.name.clone(), cause });
        }
    }
    let versions =
        earlier.iter().chain([coverage]).map(|it| prediction::version_rate(it, question.scope));
    Ok(PredictReport {
        versions: versions.collect::<Result<_, _>>()?,
        ..prediction::predict(coverage, &entities, question.changed, costs)?
    })
}

/// Rehearses the bulk of a selection: loading two builds, matching them, and reading the relation.
fn time_selection(coverage: &Coverage, clock: Clock) -> Option<Duration> {
    let start = clock()?;
    let Module { name, bytes, .. } = &*coverage.module;
    let load = |_| Module::from_binary(name, bytes.clone(), None).map(Arc::new);
    std::hint::black_box(Diff::new(Both::try_from_fn(load).ok()?));
    std::hint::black_box(coverage.relation.fold_rows(|mark| mark, u32::max));
    Some(clock()? - start)
}
