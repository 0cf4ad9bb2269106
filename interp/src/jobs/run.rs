//! Runs a suite on one build.

use std::sync::Arc;

use ripple_core::FORMAT_VERSION;
use ripple_core::report::{RanTest, RunReport};
use ripple_core::suite::{Suite, SuiteError};
use ripple_core::wasm::module::Module;

use super::{Workers, check_suite};
use crate::engine::{Program, Runner};
use crate::sandbox::Limits;

pub async fn run(
    module: &Arc<Module>,
    suite: &Suite,
    limits: Limits,
    workers: &impl Workers,
) -> Result<RunReport, SuiteError> {
    check_suite(suite, &[module])?;
    let mut tests = Vec::with_capacity(suite.tests.len());
    let program = Program::new(module, limits, workers.engine(), suite.tests.len());
    let work =
        async |runner: &mut Runner<'_>, index: usize| runner.run(&suite.tests[index]).await.outputs;
    let take = |index: usize, outputs| {
        tests.push(RanTest { name: suite.tests[index].name.clone(), outputs })
    };
    let is_done = workers.for_each_test(&suite.tests, || program.runner(), work, take).await;
    Ok(RunReport { format_version: FORMAT_VERSION, tests, interrupted: !is_done })
}
