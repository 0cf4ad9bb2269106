//! The analyzer of the npm package: `core` and `interp` behind wasm-bindgen.
//!
//! These are bare handles. The package's own interface is the TypeScript in `js/`.

mod augmentation;
mod clock;
mod imports;
mod job;
mod request;
mod selection;

use std::sync::Arc;

use ripple_core::Both;
use ripple_core::matching::Diff;
use ripple_core::module::Module;
use ripple_interp::jobs;
use wasm_bindgen::prelude::*;

use self::job::{Job, json};
use self::request::Request;

/// One loaded module.
#[wasm_bindgen]
pub struct Build(Arc<Module>);

#[wasm_bindgen]
impl Build {
    #[wasm_bindgen(constructor)]
    pub fn new(name: &str, bytes: Vec<u8>) -> Result<Build, JsError> {
        Ok(Build(Arc::new(Module::load(name, bytes)?)))
    }

    pub fn run(&self, request: Request) -> Job {
        let (module, Request { suite, limits }) = (self.0.clone(), request);
        Job::new(async move |workers| json(&jobs::run(&module, &suite, limits, workers).await?))
    }
}

/// Two builds that have been compared.
#[wasm_bindgen]
pub struct Builds(Arc<Diff>);

#[wasm_bindgen]
impl Builds {
    #[wasm_bindgen(constructor)]
    pub fn new(old: &Build, new: &Build) -> Builds {
        Builds(Arc::new(Diff::new(Both { old: old.0.clone(), new: new.0.clone() })))
    }

    pub fn diff(&self) -> Result<String, JsError> {
        json(&self.0.report())
    }

    /// The paths of each build's own source files.
    pub fn files(&self) -> Result<String, JsError> {
        json(&Both::from_fn(|side| self.0.own_files(side)))
    }

    pub fn check(&self, request: Request) -> Job {
        let (diff, Request { suite, limits }) = (self.0.clone(), request);
        Job::new(async move |workers| json(&jobs::check(&diff, &suite, limits, workers).await?))
    }

    pub fn explain(&self, request: Request, test: String, change: Option<String>) -> Job {
        let (diff, Request { suite, limits }) = (self.0.clone(), request);
        Job::new(async move |_| {
            json(&jobs::explain(&diff, &suite, &test, change.as_deref(), limits).await?)
        })
    }

    /// Follows the request's first test.
    pub fn ripple(&self, request: Request) -> Job {
        let (diff, Request { suite, limits }) = (self.0.clone(), request);
        Job::new(async move |_| {
            jobs::check_suite(&suite, &[&diff.modules.old, &diff.modules.new])?;
            json(&jobs::ripple(&diff, &suite.tests[0], limits).await)
        })
    }
}
