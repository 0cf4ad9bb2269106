//! `augment` without a pool: finds what a suite misses, and searches for the tests that would not.

use std::path::Path;
use std::sync::Arc;

use ripple_core::augment::criteria::Strategy;
use ripple_core::augment::generate::Guidance;
use ripple_core::diff::Diff;
use ripple_core::instrument::mutant::{Edited, Mutants, Scope, is_test_file};
use ripple_core::propagation::{CheckReport, Verdict};
use ripple_core::report::{AddedTest, AugmentReport};
use ripple_core::suite::{Suite, SuiteError, Test};
use ripple_core::wasm::source::is_library_path;
use ripple_core::{Both, Side};

use super::calls::UnitTests;
use super::generate::{Generated, SearchOptions, generate};
use super::mutate::{compare, suite_error};
use super::{Budget, Mutation, Target, Workers, augment, check};
use crate::{Limits, Solo};

/// Each mutant is a module of its own, so only the foremost are searched for.
const MOST_MUTANTS: usize = 64;
/// A program that imports none of these has no input to vary.
const READS_INPUT: [&str; 2] = ["fd_read", "args_get"];

#[derive(Clone, Copy, PartialEq)]
pub enum WhichMutants {
    None,
    OfEditedLines,
    All,
}

pub struct Search<'a> {
    pub seed: u32,
    /// Its time starts once the suite and the mutants have run.
    pub budget: Budget,
    pub mutants: WhichMutants,
    /// Gives a source file of the new build.
    pub read: &'a dyn Fn(&str) -> Option<String>,
    pub limits: Limits,
}

impl Search<'_> {
    /// For a suite of inputs, picks those worth adding from what it finds, as [`augment`] does.
    pub async fn run(
        &self,
        diff: &Arc<Diff>,
        suite: &Suite,
        choice: (Strategy, usize),
        workers: &impl Workers,
    ) -> Result<AugmentReport, SuiteError> {
        let has_unit_tests = has_unit_tests(diff, suite);
        let mut checked = match has_unit_tests {
            true => check(diff, suite, &[], self.limits, workers).await?,
            false => CheckReport::untested(diff.changes.values().cloned()),
        };
        let copy = Suite { name: suite.name.clone(), tests: suite.tests.clone() };
        self.add_mutants(&mut checked, &[Target::new(&diff.modules.new, copy)], workers).await?;
        checked.credit_added_code(&diff.added_changes());
        if has_unit_tests {
            return Ok(self
                .find_unit_tests(&checked, &[UnitTests { diff, suite, test_prefix: "" }], workers)
                .await);
        }

        let AugmentReport { mutants, notes, .. } = AugmentReport::after_check(&checked, self.seed);
        let budget = self.budget.restarted();
        let first = budget.share(if mutants.is_empty() { 1 } else { 2 }, 0);
        let Generated { pool, generation } = self.generate(diff, suite, first, workers).await?;
        let mut report =
            augment(diff, suite, &pool, choice.0, choice.1, self.limits, workers).await?;
        (report.generation, report.mutants) = (Some(generation), mutants);
        report.notes.extend(notes);
        self.catch_with_inputs(diff, suite, &mut report, budget, workers).await?;
        Ok(report)
    }

    /// Says which of the chosen mutants survive the targets' tests.
    pub async fn add_mutants(
        &self,
        checked: &mut CheckReport,
        targets: &[Target<'_>],
        workers: &impl Workers,
    ) -> Result<(), SuiteError> {
        if self.mutants == WhichMutants::None || checked.interrupted {
            return Ok(());
        }
        let edited: Option<Edited> =
            (self.mutants == WhichMutants::OfEditedLines).then(|| checked.edited());
        let has_file = |path: &str| {
            !is_library_path(path) && (edited.is_some() || !is_test_file(Path::new(path)))
        };
        let scope = Scope { has_file: &has_file, read: self.read, edited: edited.as_ref() };
        Mutation { targets, scope, limits: self.limits }.run(checked, |_| true, workers).await?;
        checked.drop_redundant_mutants();
        Ok(())
    }

    /// Searches a project's test binaries in turn, for what a check of them has left open.
    pub async fn find_unit_tests(
        &self,
        checked: &CheckReport,
        binaries: &[UnitTests<'_>],
        workers: &impl Workers,
    ) -> AugmentReport {
        let (mut report, budget) =
            (AugmentReport::after_check(checked, self.seed), self.budget.restarted());
        let mut has_calls = false;
        for (position, binary) in binaries.iter().enumerate() {
            if report.is_incomplete() {
                return report;
            }
            let mutants = self.open_mutants(binary.diff, &report).await;
            let share = budget.share(binaries.len() - position, report.runs());
            has_calls |= binary.search(self, &mutants, &mut report, share, workers).await;
        }
        let is_go = binaries.iter().any(|it| it.diff.modules.new.is_go());
        report.notes.extend((!has_calls).then(|| match is_go {
            true => "Go's builds do not record the types of arguments, so none can be varied".to_owned(),
            false => "no test makes a call whose arguments can be varied. That takes the tests' sources, in Rust \
                      or C, and a build with debug information and without optimisation".to_owned(),
        }));
        report
    }

    async fn generate(
        &self,
        diff: &Arc<Diff>,
        suite: &Suite,
        budget: Budget,
        workers: &impl Workers,
    ) -> Result<Generated, SuiteError> {
        let options =
            SearchOptions { seed: self.seed, runs: budget.runs, guidance: Guidance::Full };
        generate(diff, suite, options, self.limits, workers, |_| budget.has_time()).await
    }

    /// A mutant is a change like any other, from the new build to a variant of it.
    async fn catch_with_inputs(
        &self,
        diff: &Diff,
        suite: &Suite,
        report: &mut AugmentReport,
        budget: Budget,
        workers: &impl Workers,
    ) -> Result<(), SuiteError> {
        let mutants = self.open_mutants(diff, report).await;
        for (position, mutant) in mutants.iter().enumerate() {
            let share = budget.share(mutants.iter().len() - position, report.runs());
            if report.is_incomplete() || !share.has_time() {
                break;
            }
            let mutated = compare(&mutants, position).await.map_err(suite_error)?;
            let mut solos =
                Both::from_fn(|side| Solo::new(&mutated.modules[side.other()], self.limits));
            let known = report.added.iter().map(|it| it.test.clone());
            let suite = Suite {
                name: suite.name.clone(),
                tests: known.chain(suite.tests.clone()).collect(),
            };
            let Generated { pool, generation } =
                self.generate(&mutated, &suite, share, workers).await?;
            report.add_runs(generation.runs, generation.interrupted);
            if generation.unrevealed.len() == mutated.changes.len() {
                continue;
            }
            // With an empty pool, it is caught by a test that was added before.
            let known = suite.tests.iter().take(report.added.len());
            for (index, test) in known.chain(&pool.tests).enumerate() {
                let new = solos[Side::New].run(test).await;
                solos.old.set_step_limit(
                    crate::sandbox::runaway_limit(solos.new.steps()).min(self.limits.steps),
                );
                let outputs = Both { old: solos.old.run(test).await, new };
                if outputs.agree() || outputs.new.ending.is_cut_short() {
                    continue;
                } else if index >= report.added.len() {
                    let test = Test { name: format!("catches-{}", mutant.id), ..test.clone() };
                    let (reveals, unconfirmed, shows, adds) = Default::default();
                    report.added.push(AddedTest {
                        test,
                        catches: Some(mutant.id.clone()),
                        reveals,
                        unconfirmed,
                        shows,
                        adds,
                        outputs,
                    });
                }
                let name = report.added[index.min(report.added.len() - 1)].test.name.clone();
                report.catch(&mutant.id, &name);
                break;
            }
        }
        Ok(())
    }

    /// Those of the report's surviving mutants that the new build has code for.
    async fn open_mutants(&self, diff: &Diff, report: &AugmentReport) -> Mutants {
        let open =
            report.mutants.iter().filter(|it| it.verdict < Verdict::Revealed).take(MOST_MUTANTS);
        let open = Vec::from_iter(open.map(|it| &it.mutant));
        let mut edited = Edited::default();
        open.iter().for_each(|it| edited.add(&it.place, None));
        let scope = Scope {
            has_file: &|path| edited.lines.contains_key(path),
            read: self.read,
            edited: Some(&edited),
        };
        let mut mutants = Mutants::find(&diff.modules.new, &scope).await;
        mutants.retain(|mutant| open.iter().any(|it| it.id == mutant.id));
        mutants
    }
}

/// Whether the tests are code in the module, as in a test binary or in a program of assertions.
fn has_unit_tests(diff: &Diff, suite: &Suite) -> bool {
    let reads_input = diff.modules.new.imports().any(|it| READS_INPUT.contains(&&*it.name));
    let runs_main = |test: &Test| test.calls.is_none() && test.recorded_runs.is_empty();
    suite.binary().is_some() || (!reads_input && suite.tests.iter().all(runs_main))
}
