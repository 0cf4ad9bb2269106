//! Records what each test covers.

use std::sync::Arc;
use std::time::Duration;

use ripple_core::diff::{Diff, DiffOptions};
use ripple_core::instrument::probes::{Entity, Marks, Plan};
use ripple_core::report::RecordReport;
use ripple_core::selection::coverage::{
    Coverage, Digests, Outcome, RecordedTest, RelationBuilder, digest_of_outputs,
};
use ripple_core::selection::{Carrier, Decision, Selection, Strategy};
use ripple_core::suite::{Suite, SuiteError};
use ripple_core::wasm::module::{LoadError, Module};
use ripple_core::{Both, FORMAT_VERSION};

use super::{Workers, check_suite};
use crate::engine::{Program, Runner};
use crate::sandbox::Limits;

/// Stands in for the time of a step, where there is no clock.
const NOMINAL_STEP_NANOS: u64 = 5;

/// Where a recording starts from.
#[derive(Clone, Copy)]
pub enum Basis<'a> {
    Nothing(Entity),
    /// The tests that safe selection leaves out keep their coverage, and do not run.
    Earlier(&'a Coverage),
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Module(#[from] LoadError),
}

/// After an interruption, the coverage lacks the tests that did not run.
pub async fn record(
    module: &Arc<Module>,
    suite: &Suite,
    basis: Basis<'_>,
    limits: Limits,
    workers: &impl Workers,
) -> Result<(Coverage, RecordReport), RecordError> {
    check_suite(suite, &[module])?;
    let entity = match basis {
        Basis::Nothing(entity) => entity,
        Basis::Earlier(earlier) => earlier.entity,
    };
    let plan = Plan { entity: Some(entity), reads: true, ..Plan::default() };
    let program =
        Program::new(module, limits, workers.engine(), suite.tests.len()).probed(&plan)?;
    let probe_map = program.probes().map(|probes| probes.probe_map.clone()).unwrap_or_default();

    let mut relation = RelationBuilder::default();
    let mut tests = match basis {
        Basis::Nothing(_) => vec![None; suite.tests.len()],
        Basis::Earlier(earlier) => {
            let modules = Both { old: earlier.module.clone(), new: module.clone() };
            let diff = Diff::with_pauses(modules, &DiffOptions::default()).await;
            let selection = Selection::new(earlier, &diff, suite, Strategy::Safe);
            carry_over(
                earlier,
                &Carrier::new(earlier, &diff, &probe_map),
                selection.decisions,
                &mut relation,
            )
        }
    };
    let to_run: Vec<usize> = (0..tests.len()).filter(|&index| tests[index].is_none()).collect();
    let program = program.expecting(to_run.len());
    let clock = workers.clock();
    let work = async |runner: &mut Runner<'_>, turn: usize| {
        let (run, time) = runner.run_timed(&suite.tests[to_run[turn]], clock).await;
        let outcome = Outcome::of(&run.outputs);
        let cost = time.unwrap_or(Duration::from_nanos(run.steps * NOMINAL_STEP_NANOS));
        (run.marks, outcome, digest_of_outputs(&run.outputs), cost)
    };
    let (mut digests, mut ran) = (Digests::default(), 0);
    let take = |turn: usize, (marks, outcome, outputs, cost): (Marks, _, _, _)| {
        let test = &suite.tests[to_run[turn]];
        let (name, digest, row) = (test.name.clone(), digests.of(test), relation.add(&marks));
        tests[to_run[turn]] = Some(RecordedTest { name, digest, row, outcome, outputs, cost });
        ran += 1;
    };
    let is_done = workers.for_each(to_run.len(), || program.runner(), work, take).await;

    let (name, module, relation) = (module.name.clone(), module.clone(), relation.finish());
    let tests = tests.into_iter().flatten().collect();
    let coverage = Coverage { name, module, entity, probe_map, relation, tests };
    let count = |outcome| coverage.tests.iter().filter(|test| test.outcome == outcome).count();
    let report = RecordReport {
        format_version: FORMAT_VERSION,
        entity,
        entities: coverage.probe_map.entities.len(),
        covered_entities: coverage.covered_entities().count(),
        tests: suite.tests.len(),
        ran,
        failed: count(Outcome::Failed),
        cut_short: count(Outcome::CutShort),
        interrupted: !is_done,
    };
    Ok((coverage, report))
}

/// For each test of the suite, its record for the new build, if that is known without running it.
fn carry_over(
    earlier: &Coverage,
    carrier: &Carrier<'_>,
    decisions: Vec<Decision<'_>>,
    relation: &mut RelationBuilder,
) -> Vec<Option<RecordedTest>> {
    let mut rows = vec![None; earlier.relation.row_count()];

    let tests = decisions.into_iter().map(|decision| {
        let Decision::Skip(test) = decision else { return None };
        let carry = || relation.add(&carrier.carry(&earlier.relation.row(test.row)));
        Some(RecordedTest {
            row: *rows[test.row as usize].get_or_insert_with(carry),
            ..test.clone()
        })
    });
    tests.collect()
}
