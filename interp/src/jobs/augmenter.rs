//! Santelices and Harrold's loop: tests are offered one at a time, and their requirements accumulate.

use std::sync::Arc;

use ripple_core::augment::criteria::{Accumulator, Progress, Scope, Strategy};
use ripple_core::diff::Diff;
use ripple_core::report::Offer;
use ripple_core::suite::{Suite, SuiteError, Test};

use super::check_suite;
use super::experiments::Experimenter;
use crate::engine::Interpreter;
use crate::{Limits, Observer};

pub struct Augmenter {
    diff: Arc<Diff>,
    observer: Observer,
    accumulator: Accumulator,
    limits: Limits,
}

impl Augmenter {
    pub fn new(diff: &Arc<Diff>, strategy: Strategy, limits: Limits) -> Augmenter {
        let scope = Scope::for_augmenting(diff, strategy);
        Augmenter {
            diff: diff.clone(),
            observer: Observer::new(&scope, limits),
            accumulator: Accumulator::new(&scope, strategy.criterion),
            limits,
        }
    }

    /// A test in which both builds are cut short adds nothing.
    pub async fn offer(&mut self, test: &Test) -> Result<Offer, SuiteError> {
        let suite = Suite { name: "the offer".to_owned(), tests: vec![test.clone()] };
        check_suite(&suite, &[&self.diff.modules.old, &self.diff.modules.new])?;
        let (mut comparison, covered) = self.observer.observe(test).await;
        let experimenter = Experimenter::new(&self.diff, &[], self.limits, &Interpreter, 1);
        experimenter.confirm(&mut None, test, &mut comparison).await;
        let test = comparison.summary(&test.name);
        let adds = if test.incomplete { 0 } else { self.accumulator.offer(&covered) };
        Ok(Offer { test, adds, outputs: comparison.outputs, progress: self.progress() })
    }

    pub fn progress(&self) -> Progress {
        self.accumulator.progress()
    }
}
