//! `augment`, `study`, and offering one test at a time.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::criteria::{MAX_DISTANCE, Strategy};
use ripple_core::generate::Steering;
use ripple_core::matching::Diff;
use ripple_interp::jobs::{self, Augmenter, Generated, Search};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::clock::{Clocked, now};
use crate::job::{Job, json};
use crate::request::{self, Request, options};
use crate::{Build, Builds};

#[derive(Deserialize)]
struct Options {
    #[serde(flatten)]
    strategy: Strategy,
    extra: Option<usize>,
    #[serde(default)]
    seed: u64,
}

impl Options {
    fn read(given: &str) -> Result<Options, JsError> {
        let options: Options = options(given)?;
        if !(1..=MAX_DISTANCE).contains(&options.strategy.distance) {
            return Err(JsError::new(&format!("options: `distance` is from 1 to {MAX_DISTANCE}")));
        }
        Ok(options)
    }

    fn extra(&self) -> usize {
        self.extra.unwrap_or(jobs::DEFAULT_EXTRA_TESTS)
    }
}

/// A search ends at whichever of `runs` and `seconds` comes first.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Budget {
    runs: Option<u32>,
    seconds: Option<f64>,
    #[serde(default)]
    seed: u32,
}

#[wasm_bindgen]
impl Builds {
    pub fn augment(&self, request: Request, pool: Request, given: &str) -> Result<Job, JsError> {
        let (diff, Request { suite, limits }) = (self.0.clone(), request);
        let options = Options::read(given)?;
        let (strategy, extra) = (options.strategy, options.extra());
        Ok(Job::new(async move |workers| {
            json(
                &jobs::augment(&diff, &suite, &pool.suite, strategy, extra, limits, workers)
                    .await?,
            )
        }))
    }

    pub fn generate(&self, request: Request, budget: &str, given: &str) -> Result<Job, JsError> {
        let (diff, Request { suite, limits }) = (self.0.clone(), request);
        let (Budget { runs, seconds, seed }, options) = (options(budget)?, Options::read(given)?);
        if runs.is_none() && seconds.is_none() {
            return Err(JsError::new("`generate` needs `runs` or `seconds`"));
        }
        let search = Search { seed, runs: runs.unwrap_or(u32::MAX), steering: Steering::Full };
        let (strategy, extra) = (options.strategy, options.extra());
        let deadline = seconds.map(|seconds| now() + seconds * 1e3);
        Ok(Job::new(async move |workers| {
            let has_time = |_| deadline.is_none_or(|deadline| now() < deadline);
            let Generated { pool, generation } =
                jobs::generate(&diff, &suite, search, limits, &Clocked, has_time).await?;
            let mut report =
                jobs::augment(&diff, &suite, &pool, strategy, extra, limits, workers).await?;
            report.generation = Some(generation);
            json(&report)
        }))
    }

    pub fn offers(&self, limits: &str, given: &str) -> Result<Offers, JsError> {
        let augmenter =
            Augmenter::new(&self.0, Options::read(given)?.strategy, request::limits(limits)?);
        Ok(Offers(Rc::new(RefCell::new(augmenter))))
    }
}

#[wasm_bindgen]
pub struct Offers(Rc<RefCell<Augmenter>>);

#[wasm_bindgen]
impl Offers {
    /// Offers the request's first test.
    #[expect(clippy::await_holding_refcell_ref, reason = "JavaScript makes one offer at a time")]
    pub fn offer(&self, request: Request) -> Job {
        let augmenter = self.0.clone();
        Job::new(async move |_| json(&augmenter.borrow_mut().offer(&request.suite.tests[0]).await?))
    }
}

#[wasm_bindgen]
pub fn study(
    old: &Build,
    versions: Vec<Build>,
    request: Request,
    given: &str,
) -> Result<Job, JsError> {
    let (Options { strategy, seed, .. }, Request { suite, limits }) =
        (Options::read(given)?, request);
    let diff = |new: Build| Arc::new(Diff::new(Both { old: old.0.clone(), new: new.0 }));
    let diffs: Vec<_> = versions.into_iter().map(diff).collect();
    Ok(Job::new(async move |workers| {
        json(&jobs::study(&diffs, &suite, strategy.distance, seed, limits, workers).await?)
    }))
}
