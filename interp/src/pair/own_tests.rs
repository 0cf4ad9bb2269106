//! What a comparison leaves out when the test is a test binary's own.

use ripple_core::Both;
use ripple_core::propagation::Verdict;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::Limit;

use super::{Comparison, Pair};
use crate::solo::Solo;

impl Pair {
    /// Tracks a test to its end.
    pub async fn run(&mut self, test: &Test) -> Comparison {
        let comparison = self.track(test).await.expect("only `check` sets a budget");
        self.without_test_code(test, comparison).await
    }

    pub(crate) async fn without_test_code(
        &self,
        test: &Test,
        mut comparison: Comparison,
    ) -> Comparison {
        let Some(binary) = &test.binary else { return comparison };
        let changes = &self.diffs[0].changes;
        comparison.ripples.retain(|ripple| !binary.test_code.contains(&changes[ripple.change].id));
        let Some(&side) = binary.only_in.get(&test.name) else { return comparison };

        // The other build ran no test, so all that is known is which changes this one executed.
        for ripple in &mut comparison.ripples {
            ripple.verdict = ripple.verdict.min(Verdict::Executed);
            (ripple.infections, ripple.deaths, ripple.trail) = Default::default();
        }
        let mut outputs = comparison.outputs[side].clone();
        if outputs.ending == Limit::Runaway.into() {
            let limits = self.machines[side].limits;
            outputs = Solo::new(&self.diffs[0].modules[side], limits).run(test).await;
        }
        Comparison {
            outputs: Both::from_fn(|_| outputs.clone()),
            mark: None,
            is_partial: false,
            ..comparison
        }
    }
}
