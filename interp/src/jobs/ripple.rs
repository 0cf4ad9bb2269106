//! Follows every change through one test.

use std::sync::Arc;

use ripple_core::FORMAT_VERSION;
use ripple_core::diff::Diff;
use ripple_core::propagation::graph::RippleGraph;
use ripple_core::report::RippleReport;
use ripple_core::suite::Test;

use super::suspects::trace;
use crate::Limits;
use crate::engine::Engine;

/// `engine` finishes a test that is past the budget for tracking.
pub async fn ripple(
    diff: &Arc<Diff>,
    test: &Test,
    limits: Limits,
    engine: &'static dyn Engine,
) -> RippleReport {
    let (diff, comparison) = &trace(diff, test, limits, engine).await;
    RippleReport {
        format_version: FORMAT_VERSION,
        test: comparison.summary(&test.name),
        graphs: comparison.ripples.iter().map(|ripple| RippleGraph::of(diff, ripple)).collect(),
        outputs: comparison.outputs.clone(),
    }
}
