//! `record`, `select` and `predict`.

use std::cell::Cell;
use std::rc::Rc;

use ripple_core::instrument::probes::Entity;
use ripple_core::selection::Strategy;
use ripple_core::selection::coverage::Coverage;
use ripple_core::selection::prediction::Scope;
use ripple_interp::jobs::{self, Basis, Question, Subject};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::Build;
use crate::clock::elapsed;
use crate::job::{Job, json};
use crate::request::Request;
use crate::values::options;

/// Keeps the coverage file, which is no part of its job's report.
#[wasm_bindgen]
#[derive(Default)]
pub struct Recording(Rc<Cell<Vec<u8>>>);

#[derive(Deserialize)]
struct RecordOptions {
    #[serde(default)]
    entity: Entity,
}

#[wasm_bindgen]
impl Recording {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Recording {
        Recording::default()
    }

    pub fn record(
        &self,
        build: &Build,
        request: Request,
        given: JsValue,
        earlier: Option<Vec<u8>>,
    ) -> Result<Job, JsError> {
        let RecordOptions { entity } = options(given)?;
        let earlier = earlier.map(|bytes| Coverage::from_bytes("update", &bytes)).transpose()?;
        let (file, module) = (self.0.clone(), build.module());
        Ok(Job::new(async move |workers| {
            let (suite, limits) = request.open(Subject::One(&module)).await?;
            let basis = earlier.as_ref().map_or(Basis::Nothing(entity), Basis::Earlier);
            let (coverage, report) = jobs::record(&module, &suite, basis, limits, workers).await?;
            file.set(coverage.to_bytes());
            json(&report)
        }))
    }

    #[wasm_bindgen(js_name = takeCoverage)]
    pub fn take_coverage(&self) -> Vec<u8> {
        self.0.take()
    }
}

#[wasm_bindgen]
pub fn select(
    coverage: &[u8],
    new: &Build,
    request: Request,
    minimize: bool,
) -> Result<Job, JsError> {
    let (coverage, new) = (Coverage::from_bytes("coverage", coverage)?, new.module());
    let strategy = if minimize { Strategy::Minimizing } else { Strategy::Safe };
    Ok(Job::new(async move |workers| {
        // Recordings are of the build that was covered, but only the new binary lists a new test.
        let subject = Subject::One(if request.is_own() { &new } else { &coverage.module });
        let (suite, limits) = request.open(subject).await?;
        json(&jobs::select(&coverage, &new, &suite, strategy, limits, workers).await?)
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PredictOptions {
    changed: Option<usize>,
    #[serde(default)]
    all_code: bool,
    test_cost: Option<f64>,
    record_cost: Option<f64>,
    select_cost: Option<f64>,
}

#[wasm_bindgen]
pub fn predict(coverage: &[u8], given: JsValue) -> Result<String, JsError> {
    let PredictOptions { changed, all_code, test_cost, record_cost, select_cost } = options(given)?;
    if [test_cost, record_cost, select_cost].into_iter().flatten().any(f64::is_sign_negative) {
        return Err(JsError::new("options: a cost cannot be below 0"));
    }
    let question = Question {
        changed: changed.unwrap_or(Question::default().changed),
        scope: if all_code { Scope::AllCode } else { Scope::OwnCode },
        test_cost,
        record_cost,
        select_cost,
        history: None,
    };
    json(&jobs::predict(&Coverage::from_bytes("coverage", coverage)?, &[], &question, elapsed)?)
}
