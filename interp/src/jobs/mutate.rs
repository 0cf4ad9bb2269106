//! Says which mutants the tests catch.
//!
//! Each test first runs once with no mutant on, and notes which of them it reaches and infects.
//! Each mutant then runs on the tests that infect it, cheapest first, until one catches it. The
//! tracker runs last, and only to say where the effect of a survivor dies.

use std::sync::Arc;

use ripple_core::Both;
use ripple_core::count;
use ripple_core::diff::{Change, ChangeKind, Diff};
use ripple_core::instrument::mutant::{Mutant, Mutants, Observation, Samples, Schema, Scope};
use ripple_core::propagation::{CheckReport, CheckedMutant, End, Verdict};
use ripple_core::report::ExplainReport;
use ripple_core::suite::outputs::{Ending, Outputs};
use ripple_core::suite::{Suite, SuiteError, Test};
use ripple_core::wasm::module::{LoadError, Module};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Tasks, Workers, check_suite};
use crate::engine::{Program, Runner};
use crate::{Limits, Pair, Tracking};

/// Tracking costs as much as hundreds of runs, so only the first survivors get it unasked.
const TRACKED_SURVIVORS: usize = 10;
/// And only on a test of at most this [`Observation::cost`].
const TRACKED_COST: u32 = 18;
/// Each is matched with its whole module, so they stop once that adds up to this many bytes of code.
const TRACKED_BYTES: usize = 4 << 20;

/// Switches and probes take steps too, so the limit is this many times higher.
const PROBED_STEPS: u64 = 16;

/// A build and its tests. A workspace has several, which may share source files.
pub struct Target<'a> {
    /// Only one module at a time needs to be in memory.
    pub load: Box<dyn Fn() -> Result<Arc<Module>, String> + 'a>,
    pub suite: Suite,
    /// Goes before the names of its tests in the report.
    pub test_prefix: String,
}

/// What a run of the targets needs besides them.
pub struct Mutation<'a> {
    pub targets: &'a [Target<'a>],
    pub scope: Scope<'a>,
    pub limits: Limits,
}

/// A test that ran to its end with no mutant on.
struct Baseline<'a> {
    test: &'a Test,
    outputs: Outputs,
    observation: Observation,
}

/// The tests that go wrong with no mutant on, each named with its ending.
#[derive(Default)]
struct FaultyTests {
    /// They fail or are cut short, and are not run again.
    useless: Vec<String>,
    /// A trap is an output like any other, but nothing after it is reached.
    trapping: Vec<String>,
}

impl FaultyTests {
    fn notes(&self) -> impl Iterator<Item = String> {
        let note = |tests: &[String], fault: &str, likewise: &str| {
            let others = Some(tests.len().checked_sub(1)?).filter(|&others| others > 0);
            let others = others.map(|it| format!(", {likewise} {}", count(it, "other test")));
            Some(format!("{} {fault}{}", tests[0], others.unwrap_or_default()))
        };
        let useless = "does not pass as it is, so it can catch no mutant";
        let trapping = "ends early even without a mutant";
        [note(&self.useless, useless, "nor can"), note(&self.trapping, trapping, "and likewise")]
            .into_iter()
            .flatten()
    }
}

impl Target<'_> {
    pub fn new(module: &Arc<Module>, suite: Suite) -> Target<'static> {
        let module = module.clone();
        Target { load: Box::new(move || Ok(module.clone())), suite, test_prefix: String::new() }
    }

    pub fn module(&self) -> Result<Arc<Module>, SuiteError> {
        (self.load)().map_err(|cause| SuiteError {
            suite: self.suite.name.clone(),
            line: None,
            cause,
        })
    }
}

impl Mutation<'_> {
    /// Fills the report's `mutants`, with those whose ids `is_wanted` accepts.
    pub async fn run(
        &self,
        report: &mut CheckReport,
        is_wanted: impl Fn(&str) -> bool,
        workers: &impl Workers,
    ) -> Result<(), SuiteError> {
        report.add_mutants(Vec::new());
        // What it takes to track each infected survivor, by its id.
        let mut witnesses = FxHashMap::<_, Option<(Arc<Mutants>, _, _)>>::default();
        let mut faulty = FaultyTests::default();
        for target in self.targets {
            let module = target.module()?;
            check_suite(&target.suite, &[&module])?;
            let caught = report.mutants().iter().filter(|it| it.is_caught()).map(|it| &it.mutant);
            let caught = FxHashSet::from_iter(caught.map(|it| (&it.place.file, &it.id)));
            let mut mutants = Mutants::find(&module, &self.scope).await;
            mutants.retain(|it| is_wanted(&it.id) && !caught.contains(&(&it.place.file, &it.id)));
            report.add_notes(std::mem::take(&mut mutants.notes));
            let (mutants, mut checked) = (Arc::new(mutants), Vec::new());
            let take = |position, found: CheckedMutant, witness: Option<&Baseline<'_>>| {
                let id = found.mutant.id.clone();
                if found.is_caught() {
                    witnesses.remove(&id);
                } else if let Some(witness) = witness.filter(|_| found.verdict == Verdict::Infected)
                {
                    let is_short = witness.observation.cost <= TRACKED_COST;
                    witnesses.entry(id).or_insert_with(|| {
                        is_short.then(|| (mutants.clone(), position, witness.test.clone()))
                    });
                }
                checked.push(found);
            };
            report.interrupted |=
                !self.run_target(target, &mutants, &mut faulty, take, workers).await?;
            report.add_mutants(checked);
            if report.interrupted {
                return Ok(());
            }
        }
        // Where builds are compared, the report names the failing tests already.
        if report.tests.is_empty() {
            report.add_notes(faulty.notes());
        }
        let tracked = report
            .survivors()
            .into_iter()
            .filter_map(|it| Some((it.mutant.id.clone(), witnesses.remove(&it.mutant.id)??)));
        let mut bytes = 0;
        let tracked = tracked.take(TRACKED_SURVIVORS).take_while(|(_, (mutants, ..))| {
            let code = mutants.module().functions.values().map(|it| it.code.len());
            let before = bytes;
            bytes += code.sum::<usize>();
            before < TRACKED_BYTES
        });
        let (tracked, limits) = (Vec::from_iter(tracked), self.limits);
        let work = async |_: &mut (), index: usize| {
            let (_, (mutants, position, test)) = &tracked[index];
            end(mutants, *position, test, limits).await
        };
        let mut ends = FxHashMap::default();
        let take = |index: usize, end| _ = ends.insert(&tracked[index].0, end);
        report.interrupted = !workers.for_each(tracked.len(), || (), work, take).await;
        for checked in report.mutants.iter_mut().flatten() {
            checked.end = ends.remove(&checked.mutant.id).flatten();
        }
        Ok(())
    }

    /// The original and one mutant of it, to be explained like any other pair of builds.
    pub async fn diff(
        &self,
        target: &Target<'_>,
        id: &str,
    ) -> Result<(Mutant, Arc<Diff>), SuiteError> {
        let mutants = Mutants::find(&target.module()?, &self.scope).await;
        let cause = format!("no mutant has the id `{id}`");
        let missing = || SuiteError { suite: mutants.module().name.clone(), line: None, cause };
        let position = mutants.iter().position(|it| it.id == id).ok_or_else(missing)?;
        Ok((mutants.get(position).clone(), compare(&mutants, position).await.map_err(suite_error)?))
    }

    /// Follows a mutant through one test, which is named with its target's prefix. Gives nothing if
    /// there is no such test.
    pub async fn explain(&self, test: &str, id: &str) -> Result<Option<ExplainReport>, SuiteError> {
        let found = self.targets.iter().find_map(|target| {
            let name = test.strip_prefix(&target.test_prefix)?;
            target.suite.tests.iter().any(|test| test.name == name).then_some((target, name))
        });
        let Some((target, name)) = found else { return Ok(None) };
        let (mutant, diff) = self.diff(target, id).await?;
        let mut report = super::explain(&diff, &target.suite, name, None, self.limits).await?;
        let (id, name, place) = (mutant.id, Some(mutant.description), mutant.place);
        report.change =
            Some(Change { id, kind: ChangeKind::Code, name, place, ..Change::default() });
        Ok(Some(report))
    }

    /// Says whether it was not interrupted.
    async fn run_target(
        &self,
        target: &Target<'_>,
        mutants: &Mutants,
        faulty: &mut FaultyTests,
        mut take: impl FnMut(usize, CheckedMutant, Option<&Baseline<'_>>),
        workers: &impl Workers,
    ) -> Result<bool, SuiteError> {
        let count = mutants.iter().len();
        if count == 0 {
            return Ok(true);
        }
        let (schema, probes) = Schema::new(mutants).map_err(suite_error)?;
        let limits =
            Limits { steps: self.limits.steps.saturating_mul(PROBED_STEPS), ..self.limits };
        let runs = target.suite.tests.len() + count;
        let program =
            Program::new(mutants.module(), limits, workers.engine(), runs).with_probes(probes);
        let Some((baselines, samples)) = probe(target, &program, schema, faulty, workers).await
        else {
            return Ok(false);
        };

        let work = async |runner: &mut Runner<'_>, mutant: usize| {
            let infecting = baselines.iter().filter(|it| schema.infects(&it.observation, mutant));
            for baseline in infecting.clone() {
                let switches = vec![schema.switch(mutant, baseline.observation.cost)];
                let run = runner.run(&Test { switches, ..baseline.test.clone() }).await;
                if schema.has_run_away(&run.marks) || run.outputs != baseline.outputs {
                    return (Verdict::Revealed, Some(baseline), None);
                }
            }
            if let Some(first) = infecting.clone().next() {
                return (Verdict::Infected, Some(first), Some(unnoticed(first, infecting.count())));
            }
            match baselines.iter().find(|it| schema.reaches(&it.observation, mutants, mutant)) {
                Some(first) => (
                    Verdict::Executed,
                    Some(first),
                    Some(mutants.why_not_infected(mutant, &samples)),
                ),
                None => (Verdict::Unreached, None, Some("no test gets here".to_owned())),
            }
        };
        let take = |position, (verdict, baseline, advice): (_, Option<&Baseline<'_>>, _)| {
            let witness = baseline.map(|it| format!("{}{}", target.test_prefix, it.test.name));
            let mutant = mutants.get(position).clone();
            take(
                position,
                CheckedMutant { mutant, verdict, witness, end: None, advice, accepted: None },
                baseline,
            );
        };
        let name = |position| Some(mutants.get(position).description.as_str());
        let tasks = Tasks { count, noun: "mutants", name: &name };
        Ok(workers.for_each_task(tasks, || program.runner(), work, take).await)
    }
}

/// Where a test loses the effect of a mutant.
async fn end(mutants: &Mutants, position: usize, test: &Test, limits: Limits) -> Option<End> {
    let diff = compare(mutants, position).await.ok()?;
    let ripples = Pair::new(&diff, limits, Tracking::WhenNeeded).run(test).await.ripples;
    End::of(
        &diff,
        ripples.iter().max_by_key(|ripple| ripple.frontier().map(|(_, distance, _)| distance))?,
    )
}

/// Gives the tests that can catch a mutant, cheapest first. Nothing if it was interrupted.
async fn probe<'a>(
    target: &'a Target<'_>,
    program: &Program,
    schema: Schema,
    faulty: &mut FaultyTests,
    workers: &impl Workers,
) -> Option<(Vec<Baseline<'a>>, Samples)> {
    let tests = &target.suite.tests;
    let (mut baselines, mut samples) = (Vec::new(), Samples::default());
    let work = async |runner: &mut Runner<'_>, index: usize| {
        runner.run(&Test { switches: vec![Schema::PROBE], ..tests[index].clone() }).await
    };
    let take = |index: usize, run: crate::engine::Run| {
        let (test, ending) = (&tests[index], &run.outputs.ending);
        let name = || format!("`{}{}` ({ending})", target.test_prefix, test.name);
        if ending.is_cut_short() || (run.outputs.has_assertions && !run.outputs.has_passed()) {
            return faulty.useless.push(name());
        } else if matches!(ending, Ending::Trap { .. }) {
            faulty.trapping.push(name());
        }
        let outputs = run.outputs;
        baselines.push(Baseline {
            test,
            outputs,
            observation: schema.observe(run.marks, &mut samples),
        });
    };
    let is_done = workers.for_each_test(tests, || program.runner(), work, take).await;
    baselines.sort_by_key(|baseline| baseline.observation.cost);
    is_done.then_some((baselines, samples))
}

fn unnoticed(first: &Baseline<'_>, tests: usize) -> String {
    let fault =
        if first.outputs.has_assertions { "no assertion fails" } else { "no output shows it" };
    match tests - 1 {
        0 => format!("it infects `{}`, and {fault}", first.test.name),
        others => format!(
            "it infects `{}` and {}, and {fault}",
            first.test.name,
            count(others, "other test")
        ),
    }
}

pub(super) async fn compare(mutants: &Mutants, position: usize) -> Result<Arc<Diff>, LoadError> {
    let modules = Both { old: mutants.module().clone(), new: mutants.variant(position)? };
    Ok(Arc::new(Diff::with_pauses(modules, &Default::default()).await))
}

pub(super) fn suite_error(LoadError { module, cause }: LoadError) -> SuiteError {
    SuiteError { suite: module, line: None, cause }
}
