//! `mutate`, and the mutants of `check` and `ripple`.

use std::collections::BTreeMap;
use std::sync::Arc;

use ripple_core::instrument::mutant::{Edited, Scope};
use ripple_core::propagation::CheckReport;
use ripple_core::suite::Suite;
use ripple_core::wasm::module::Module;
use ripple_core::wasm::source::is_library_path;
use ripple_interp::Limits;
use ripple_interp::engine::Interpreter;
use ripple_interp::jobs::{self, Mutation, Subject, Target, Workers};
use wasm_bindgen::prelude::*;

use crate::gate::Policy;
use crate::job::{Job, json};
use crate::request::Request;
use crate::values::options;
use crate::{Build, Builds};

/// The text of a build's source files, by the paths that the build knows them by.
pub type Sources = BTreeMap<String, String>;

/// One build, with the tests and the sources that its mutants need.
pub struct Mutable {
    module: Arc<Module>,
    targets: [Target<'static>; 1],
    sources: Sources,
    limits: Limits,
}

#[wasm_bindgen]
impl Build {
    pub fn mutate(
        &self,
        request: Request,
        sources: JsValue,
        policy: JsValue,
    ) -> Result<Job, JsError> {
        let (module, sources, policy) = (self.module(), options(sources)?, Policy::read(policy)?);
        Ok(Job::new(async move |workers| {
            let (suite, limits) = request.open(Subject::One(&module)).await?;
            let mut report = CheckReport::untested([]);
            Mutable::new(module, suite, sources, limits).run(&mut report, None, workers).await?;
            report.drop_redundant_mutants();
            if report.mutants().is_empty() {
                return Err(JsError::new("there is nothing to mutate: no own code was found"));
            }
            json(&policy.apply(report))
        }))
    }
}

#[wasm_bindgen]
impl Builds {
    /// The ripple from the new build to one mutant of it.
    #[wasm_bindgen(js_name = rippleOfMutant)]
    pub fn ripple_of_mutant(
        &self,
        request: Request,
        test: String,
        id: String,
        sources: JsValue,
    ) -> Result<Job, JsError> {
        let (diff, sources) = (self.diff(), options(sources)?);
        Ok(Job::new(async move |_| {
            let (suite, limits) = request.open_one(Subject::Pair(&diff), &test).await?;
            let mutable = Mutable::new(diff.modules.new.clone(), suite, sources, limits);
            let [target] = &mutable.targets;
            let read = |path: &str| mutable.read(path);
            let (_, mutated) = mutable.mutation(&read, None).diff(target, &id).await?;
            let mut report =
                jobs::ripple(&mutated, &target.suite.tests[0], limits, &Interpreter).await;
            report.graphs.iter_mut().for_each(|graph| graph.change.clone_from(&id));
            json(&report)
        }))
    }
}

impl Mutable {
    pub fn new(module: Arc<Module>, suite: Suite, sources: Sources, limits: Limits) -> Mutable {
        Mutable { targets: [Target::new(&module, suite)], module, sources, limits }
    }

    /// Adds the mutants of the `edited` lines to the report, or else those of all own code.
    pub async fn run(
        &self,
        report: &mut CheckReport,
        edited: Option<&Edited>,
        workers: &impl Workers,
    ) -> Result<(), JsError> {
        let read = |path: &str| self.read(path);
        Ok(self.mutation(&read, edited).run(report, |_| true, workers).await?)
    }

    fn mutation<'a>(
        &'a self,
        read: &'a dyn Fn(&str) -> Option<String>,
        edited: Option<&'a Edited>,
    ) -> Mutation<'a> {
        let scope = Scope { has_file: &|path| !is_library_path(path), read, edited };
        Mutation { targets: &self.targets, scope, limits: self.limits }
    }

    fn read(&self, path: &str) -> Option<String> {
        let text = self.module.text.as_ref().map(|text| &text.source);
        text.or(self.sources.get(path)).cloned()
    }
}
