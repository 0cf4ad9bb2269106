use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ripple_interp::jobs;

use crate::options::{Engines, Format, Running, Tests};
use crate::{Status, System, inputs, render};

/// Run the tests on one build, and show their outputs
#[derive(Args)]
pub struct Run {
    /// A .wasm or .wat file
    module: PathBuf,
    #[command(flatten)]
    tests: Tests,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    engines: Engines,
    #[command(flatten)]
    running: Running,
}

impl Run {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let module = inputs::module(system, &self.module)?;
        let limits = self.running.limits(&self.tests);
        let suite = self.tests.or_own(system, jobs::Subject::One(&module), limits).await?;
        let workers = self.engines.workers(system, &self.running)?;
        let report = jobs::run(&module, &suite, limits, &workers).await?;
        system.print(&self.format.render(&report, || render::run(&report)));
        let is_cut_short = report.tests.iter().any(|test| test.outputs.ending.is_cut_short());
        Ok(if report.interrupted || is_cut_short { Status::Incomplete } else { Status::Done })
    }
}
