//! Experiments on builds that are made from source with some edits undone.
//!
//! Each mix is built once, when a test first needs it. Tests take their turns in order, so that the
//! budget of builds goes to the same mixes on every machine.

use std::collections::BTreeMap;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::edits::MixedFile;
use ripple_core::propagation::experiment::{Changes, Experiments, runaway_steps};
use ripple_core::propagation::{Accept, CheckReport, Doubts};
use ripple_core::suite::harness::Harness;
use ripple_core::suite::{Suite, Test};
use ripple_core::wasm::module::Module;
use rustc_hash::FxHashMap;

use super::own_tests::{Subject, own_tests_if_any};
use super::{Target, Workers};
use crate::Limits;
use crate::engine::{Engine, Program, Run};

/// Builds the working tree with some files replaced. Gives a module for each target that builds.
pub type Build<'a> = &'a dyn Fn(&[MixedFile<'_>]) -> Vec<Option<Arc<Module>>>;

pub struct Rebuilds<'a> {
    pub targets: &'a [Target<'a>],
    pub build: Build<'a>,
    pub most_builds: usize,
    pub accepts: &'a [Accept],
    pub limits: Limits,
}

/// The builds so far, by the edits that are undone in each.
struct Mixes<'a> {
    job: &'a Rebuilds<'a>,
    doubts: Doubts<'a>,
    engine: &'static dyn Engine,
    test_count: usize,
    built: BTreeMap<Changes, Vec<Option<Mix>>>,
}

struct Mix {
    program: Program,
    /// For a test binary. It lacks the tests that do not compile with this mix.
    own_tests: Option<Suite>,
}

impl Rebuilds<'_> {
    /// Revises the verdicts that are in doubt, as far as the budget goes.
    pub async fn run(&self, report: &mut CheckReport, doubts: Doubts<'_>, workers: &impl Workers) {
        let tests = self.targets.iter().enumerate().flat_map(|(index, target)| {
            let name = |test: &Test| format!("{}{}", target.test_prefix, test.name);
            target.suite.tests.iter().map(move |test| (name(test), (index, test)))
        });
        let tests = FxHashMap::from_iter(tests);
        let is_accepted = |id: &String| {
            let change = report.changes.iter().find(|it| it.change.id == *id);
            change.is_some_and(|it| self.accepts.iter().any(|accept| accept.matches(&it.change)))
        };
        let accepted = doubts.mixer.ids.iter().filter(|(_, id)| is_accepted(id));
        let accepted = Changes::from_iter(accepted.map(|(change, _)| change));

        let (switches, engine) = (&doubts.mixer.switches, workers.engine());
        let test_count = report.tests.iter().filter(|it| it.differs).count();
        let mut mixes = Mixes { job: self, doubts, engine, test_count, built: BTreeMap::new() };
        for checked in report.tests.iter_mut().filter(|it| it.differs && it.mark.is_none()) {
            let (claimed, others) = mixes.doubts.candidates(checked);
            let Some(&(target, test)) = tests.get(&checked.name).filter(|_| !claimed.is_empty())
            else {
                continue;
            };
            let Some(new) = mixes.run(&Changes::new(), target, test, u64::MAX).await else {
                continue;
            };
            let old = mixes.run(&switches.undoable, target, test, u64::MAX).await;
            let Some(old) = old.filter(|old| old.outputs != new.outputs) else { continue };
            let runs = Both { old, new };
            let outputs = runs.as_ref().map(|it| it.outputs.clone());
            let most_steps = runaway_steps(&outputs, runs.map(|it| it.steps));

            let run = async |undone: &Changes| {
                Some(mixes.run(undone, target, test, most_steps).await?.outputs)
            };
            let mut experiments = Experiments::trusting(switches, &outputs, run);
            let others = Both::from_fn(|_| others.clone());
            let mut causes = experiments.single_causes(&claimed, others).await;
            // Each pair costs a build, so only a statement that may have moved is tried.
            let may_be_move = |pair: [_; 2]| pair.iter().all(|it| !switches.rewrites.contains(it));
            experiments.drop_pairs_that_cancel(&mut causes.confirmed, may_be_move).await;
            if !causes.confirmed.is_empty() && causes.confirmed.is_subset(&accepted) {
                let others = Vec::from_iter(&switches.undoable - &accepted);
                checked.unaccepted = !experiments.is_same_without(&others).await;
            }
            mixes.doubts.settle(checked, &causes);
        }
        mixes.doubts.conclude(report);
    }
}

impl Mixes<'_> {
    async fn run(
        &mut self,
        undone: &Changes,
        target: usize,
        test: &Test,
        steps: u64,
    ) -> Option<Run> {
        if !self.built.contains_key(undone) && self.built.len() < self.job.most_builds {
            let mixes = self.build(undone).await;
            self.built.insert(undone.clone(), mixes);
        }
        let mix = self.built.get(undone)?.get(target)?.as_ref()?;
        let has_test = |suite: &Suite| suite.tests.iter().any(|it| it.name == test.name);
        if !mix.own_tests.as_ref().is_none_or(has_test) || !test.recorded_runs.is_empty() {
            return None;
        }
        Some(mix.program.runner().run_within(test, steps).await)
    }

    async fn build(&self, undone: &Changes) -> Vec<Option<Mix>> {
        let modules = (self.job.build)(&self.doubts.mixer.mix(undone));
        let mut mixes = Vec::new();
        for (module, target) in modules.into_iter().zip(self.job.targets) {
            mixes.push(self.prepare(module, &target.suite).await);
        }
        mixes
    }

    async fn prepare(&self, module: Option<Arc<Module>>, suite: &Suite) -> Option<Mix> {
        let (module, limits) = (module?, self.job.limits);
        let own_tests = match suite.binary().filter(|it| it.harness != Harness::Program) {
            Some(binary) => {
                let surroundings = binary.surroundings.clone();
                Some(own_tests_if_any(Subject::One(&module), surroundings, limits).await.ok()?)
            }
            None => None,
        };
        Some(Mix {
            program: Program::new(&module, limits, self.engine, self.test_count),
            own_tests,
        })
    }
}
