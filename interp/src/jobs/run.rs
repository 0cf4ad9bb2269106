//! Runs a suite on one build.

use std::sync::Arc;

use ripple_core::module::Module;
use ripple_core::report::{FORMAT_VERSION, RanTest, RunReport};
use ripple_core::suite::{Suite, SuiteError};

use super::{Workers, check_suite};
use crate::{Limits, Solo};

pub async fn run(
    module: &Arc<Module>,
    suite: &Suite,
    limits: Limits,
    workers: &impl Workers,
) -> Result<RunReport, SuiteError> {
    check_suite(suite, &[module])?;
    let mut tests = Vec::with_capacity(suite.tests.len());
    let work = async |solo: &mut Solo, index: usize| solo.run(&suite.tests[index]).await;
    let take = |index: usize, outputs| {
        tests.push(RanTest { name: suite.tests[index].name.clone(), outputs })
    };
    let is_done =
        workers.for_each(suite.tests.len(), || Solo::new(module, limits), work, take).await;
    Ok(RunReport { format_version: FORMAT_VERSION, tests, interrupted: !is_done })
}
