//! Runs tests side by side, and says which requirements each one meets.

use std::sync::Arc;

use ripple_core::criteria::{Covered, Criterion, MAX_DISTANCE};
use ripple_core::matching::Diff;
use ripple_core::ripple::Ripple;
use ripple_core::suite::Test;

use crate::{Comparison, Limits, Pair, Tracking};

pub struct Observer {
    pair: Pair,
    criteria: Vec<Criterion>,
    distance: u32,
}

impl Observer {
    pub fn new(
        diff: &Arc<Diff>,
        limits: Limits,
        criteria: &[Criterion],
        distance: u32,
    ) -> Observer {
        let pair = Pair::new(diff, limits, Tracking::WhenNeeded);
        Observer { pair, criteria: criteria.to_vec(), distance: distance.min(MAX_DISTANCE) }
    }

    pub async fn observe(&mut self, test: &Test) -> (Comparison, Covered) {
        let comparison = self.pair.run(test).await;
        let requirements = comparison.ripples.iter().flat_map(Ripple::requirements);
        let requirements = requirements
            .filter(|it| self.criteria.iter().any(|criterion| criterion.requires(&it.goal)))
            .collect();
        (comparison, Covered { requirements, distance: self.distance })
    }
}
