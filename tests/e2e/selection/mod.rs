//! `record`, `select` and `predict`, and the engines under them.

mod commands;
mod engines;
mod mutants;
mod prediction;
mod safety;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::instrument::probes::Entity;
use ripple_core::selection::coverage::Coverage;
use ripple_core::selection::{Reason, SelectedTest, Selection, Strategy};
use ripple_core::suite::outputs::Outputs;
use ripple_core::suite::{Suite, Test};
use ripple_core::wasm::module::Module;
use ripple_interp::jobs::{self, Basis, InTurn, Workers};
use ripple_interp::{Limits, block_on};
use ripple_tests::scratch::Scratch;
use serde_json::{Value, json};

pub use self::engines::assert_same_reports;

/// Many times what any test here takes, unless a mutant makes it endless.
const STEPS: u64 = 20_000_000;

/// A build, a suite, and what the suite does on it.
pub struct Recorded {
    suite: Suite,
    coverage: Coverage,
    outputs: Vec<Outputs>,
}

/// Of some tests on some new builds, how many were left out and how many differ.
#[derive(Debug, Default)]
pub struct Tally {
    pub tests: usize,
    pub left_out: usize,
    pub differing: usize,
}

impl Recorded {
    pub fn new(module: &Arc<Module>, tests: Vec<Test>, entity: Entity) -> Recorded {
        let suite = Suite { name: "suite".to_owned(), tests };
        let coverage = record(module, &suite, Basis::Nothing(entity)).0;
        let coverage = Coverage::from_bytes("coverage", &coverage.to_bytes()).unwrap();
        Recorded { outputs: run(module, &suite), suite, coverage }
    }

    /// From coverage alone, and without the tests that are taken only because addresses moved:
    /// either would hide a miss.
    fn select(&self, new: &Arc<Module>) -> Vec<SelectedTest> {
        let diff = Diff::new(Both { old: self.coverage.module.clone(), new: new.clone() });
        let selection = Selection::new(&self.coverage, &diff, &self.suite, Strategy::Safe);
        let mut selected = selection.report(&diff, &self.suite).selected;
        selected.retain(|test| test.reason != Reason::Address);
        selected
    }

    /// Fails if a test that is left out differs.
    pub fn assert_safe(&self, new: &Arc<Module>, tally: &mut Tally) -> Vec<SelectedTest> {
        let selected = self.select(new);
        let names: HashSet<&String> = selected.iter().map(|test| &test.name).collect();
        for ((test, old), outputs) in
            self.suite.tests.iter().zip(&self.outputs).zip(run(new, &self.suite))
        {
            let (differs, is_left_out) = (*old != outputs, !names.contains(&test.name));
            assert!(
                !(differs && is_left_out),
                "`{}` differs on {} and is left out",
                test.name,
                new.name
            );
            tally.tests += 1;
            tally.left_out += usize::from(is_left_out);
            tally.differing += usize::from(differs);
        }
        selected
    }

    /// Fails if updating the coverage loses a mark that recording anew gives. Says how many tests ran.
    pub fn assert_updates(&self, new: &Arc<Module>) -> usize {
        let (updated, ran) = record(new, &self.suite, Basis::Earlier(&self.coverage));
        let (fresh, _) = record(new, &self.suite, Basis::Nothing(self.coverage.entity));
        assert_eq!(updated.tests.len(), fresh.tests.len());
        for (kept, test) in updated.tests.iter().zip(&fresh.tests) {
            let marks: HashSet<u32> = updated.relation.row(kept.row).iter().collect();
            let lost: Vec<u32> =
                fresh.relation.row(test.row).iter().filter(|it| !marks.contains(it)).collect();
            assert!(
                lost.is_empty(),
                "`{}` on {} loses {lost:?} of {}",
                test.name,
                new.name,
                fresh.probe_map.entities.len()
            );
        }
        ran
    }
}

fn limits() -> Limits {
    Limits { steps: STEPS, ..Limits::default() }
}

fn workers() -> impl Workers {
    InTurn(|_, _| {})
}

fn finish<T>(work: impl Future<Output = T>) -> T {
    block_on(work, || false).unwrap()
}

fn record(module: &Arc<Module>, suite: &Suite, basis: Basis<'_>) -> (Coverage, usize) {
    let (coverage, report) =
        finish(jobs::record(module, suite, basis, limits(), &workers())).unwrap();
    (coverage, report.ran)
}

fn run(module: &Arc<Module>, suite: &Suite) -> Vec<Outputs> {
    let mut solo = ripple_interp::Solo::new(module, limits());
    suite.tests.iter().map(|test| finish(solo.run(test))).collect()
}

fn load(path: &Path) -> Arc<Module> {
    Arc::new(Module::load(&path.display().to_string(), std::fs::read(path).unwrap()).unwrap())
}

fn read_tests(path: &Path) -> Vec<Test> {
    let text = std::fs::read(path).unwrap();
    Suite::from_json_lines("suite", &text, |_| unreachable!()).unwrap().tests
}

fn cases() -> impl Iterator<Item = [PathBuf; 3]> {
    let folders = ripple_tests::fixture("cases").read_dir().unwrap().map(|it| it.unwrap().path());
    folders.map(|case| ["old.wat", "new.wat", "tests.jsonl"].map(|name| case.join(name)))
}

/// A test of one call, named after it.
fn call(export: &str, argument: i64) -> Value {
    json!({"name": format!("{export}({argument})"), "calls": [{"export": export, "args": [argument]}]})
}
