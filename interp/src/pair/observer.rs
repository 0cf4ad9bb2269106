//! Runs tests side by side, and says which requirements each one meets.

use std::sync::Arc;

use ripple_core::augment::criteria::{Covered, Scope};
use ripple_core::propagation::ripple::Ripple;
use ripple_core::suite::Test;

use super::{Comparison, Pair};
use crate::sandbox::Limits;

pub struct Observer {
    scope: Arc<Scope>,
    pair: Pair,
}

impl Observer {
    pub fn new(scope: &Arc<Scope>, limits: Limits) -> Observer {
        Observer::within(scope, scope.distance, limits)
    }

    /// One that follows chains only this far.
    pub fn within(scope: &Arc<Scope>, distance: u32, limits: Limits) -> Observer {
        Observer { scope: scope.clone(), pair: Pair::for_criteria(scope, distance, limits) }
    }

    /// One that may leave out the chains that it has reported for an earlier test.
    pub fn of_new_chains(scope: &Arc<Scope>, limits: Limits) -> Observer {
        let mut observer = Observer::new(scope, limits);
        observer.pair.skip_known_chains();
        observer
    }

    pub async fn observe(&mut self, test: &Test) -> (Comparison, Covered) {
        let comparison = self.pair.run(test).await;
        let nothing = || Covered { requirements: Vec::new(), distance: self.scope.distance };
        let mut covered = self.pair.take_reached().unwrap_or_else(nothing);
        covered.requirements.extend(comparison.ripples.iter().flat_map(Ripple::requirements));
        covered.requirements.retain(|requirement| self.scope.counts(requirement));
        (comparison, covered)
    }
}
