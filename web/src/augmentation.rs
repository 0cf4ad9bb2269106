//! `augment`, `study`, and offering one test at a time.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use ripple_core::Both;
use ripple_core::augment::criteria::{MAX_DISTANCE, Strategy};
use ripple_core::diff::Diff;
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Augmenter, Search, Subject, WhichMutants};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::clock::elapsed;
use crate::job::{Job, json};
use crate::mutants::Sources;
use crate::request::{self, Request};
use crate::values::{self, options};
use crate::{Build, Builds, compare};

#[derive(Deserialize)]
struct Options {
    #[serde(flatten)]
    strategy: Strategy,
    extra: Option<usize>,
    #[serde(default)]
    seed: u64,
}

impl Options {
    fn read(given: JsValue) -> Result<Options, JsError> {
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
    mutants: Option<Mutants>,
}

/// `true` stands for those of the changed lines.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`mutants` is true, false or \"all\"")]
enum Mutants {
    Wanted(bool),
    Named(All),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum All {
    All,
}

#[wasm_bindgen]
impl Builds {
    pub fn augment(&self, request: Request, pool: Request, given: JsValue) -> Result<Job, JsError> {
        let (diff, options) = (self.diff(), Options::read(given)?);
        let (strategy, extra) = (options.strategy, options.extra());
        Ok(Job::new(async move |workers| {
            let (suite, limits) = request.open(Subject::Pair(&diff)).await?;
            let (pool, _) = pool.open(Subject::Pair(&diff)).await?;
            json(&jobs::augment(&diff, &suite, &pool, strategy, extra, limits, workers).await?)
        }))
    }

    pub fn generate(
        &self,
        request: Request,
        budget: JsValue,
        sources: JsValue,
        given: JsValue,
    ) -> Result<Job, JsError> {
        let diff = self.diff();
        let (Budget { runs, seconds, seed, mutants }, options) =
            (options(budget)?, Options::read(given)?);
        if runs.is_none() && seconds.is_none() {
            return Err(JsError::new("`generate` needs `runs` or `seconds`"));
        }
        let time = seconds.map(Duration::try_from_secs_f64).transpose()?;
        let budget = jobs::Budget::new(runs, time, || elapsed().unwrap_or_default());
        let mutants = match mutants {
            None | Some(Mutants::Wanted(false)) => WhichMutants::None,
            Some(Mutants::Wanted(true)) => WhichMutants::OfEditedLines,
            Some(Mutants::Named(All::All)) => WhichMutants::All,
        };
        let (choice, sources): (_, Sources) =
            ((options.strategy, options.extra()), values::options(sources)?);
        Ok(Job::new(async move |workers| {
            let (suite, limits) = request.open(Subject::Pair(&diff)).await?;
            let read = |path: &str| sources.get(path).cloned();
            let search = Search { seed, budget, mutants, read: &read, limits };
            json(&search.run(&diff, &suite, choice, workers).await?)
        }))
    }

    pub fn offers(&self, limits: JsValue, given: JsValue) -> Result<Offers, JsError> {
        let diff = self.diff();
        let augmenter = Augmenter::new(
            &diff,
            Options::read(given)?.strategy,
            request::limits(limits, Limits::default())?,
        );
        Ok(Offers { augmenter: Rc::new(RefCell::new(augmenter)), diff })
    }
}

#[wasm_bindgen]
pub struct Offers {
    augmenter: Rc<RefCell<Augmenter>>,
    diff: Arc<Diff>,
}

#[wasm_bindgen]
impl Offers {
    /// Offers the request's first test.
    #[expect(clippy::await_holding_refcell_ref, reason = "JavaScript makes one offer at a time")]
    pub fn offer(&self, request: Request) -> Job {
        let (augmenter, diff) = (self.augmenter.clone(), self.diff.clone());
        Job::new(async move |_| {
            let (suite, _) = request.open(Subject::Pair(&diff)).await?;
            json(&augmenter.borrow_mut().offer(&suite.tests[0]).await?)
        })
    }
}

#[wasm_bindgen]
pub fn study(
    old: &Build,
    versions: Vec<Build>,
    request: Request,
    given: JsValue,
) -> Result<Job, JsError> {
    let (Options { strategy, seed, .. }, old) = (Options::read(given)?, old.module());
    Ok(Job::new(async move |workers| {
        let mut diffs = Vec::new();
        for new in versions {
            diffs.push(compare(Both { old: old.clone(), new: new.module() }).await);
        }
        let (suite, limits) = request.open(Subject::One(&old)).await?;
        json(&jobs::study(&diffs, &suite, strategy.distance, seed, limits, workers).await?)
    }))
}
