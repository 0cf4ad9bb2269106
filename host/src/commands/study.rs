use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_interp::jobs;

use crate::options::{Distance, Format, Running, Tests};
use crate::{Status, System, inputs, render};

/// Compare the criteria: how many of the tests that each picks from a pool show a difference
#[derive(Args)]
pub struct Study {
    /// The old build: a .wasm or .wat file
    old: PathBuf,
    /// The new builds, each of which is compared with the old one
    #[arg(required = true)]
    new: Vec<PathBuf>,
    #[command(flatten)]
    tests: Tests,
    #[command(flatten)]
    distance: Distance,
    /// Decides the random suites
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Draw the three figures in this file
    #[arg(long, value_name = "FILE")]
    pub svg: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    running: Running,
}

impl Study {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let old = inputs::module(system, &self.old)?;
        let diff = |new| {
            Ok(Arc::new(Diff::new(Both { old: old.clone(), new: inputs::module(system, new)? })))
        };
        let diffs = self.new.iter().map(PathBuf::as_path).map(diff).collect::<Result<Vec<_>>>()?;
        let pool = self.tests.suite(system, &[&old])?;

        let (limits, workers) =
            (self.running.limits(&self.tests), system.workers(self.running.jobs));
        let report =
            jobs::study(&diffs, &pool, self.distance.distance, self.seed, limits, &workers).await?;
        system.print(&self.format.render(&report, || render::study(&report)));
        if let Some(path) = self.svg.as_ref().filter(|_| !report.interrupted) {
            let written = system.write(path, render::figures(&report)?.as_bytes());
            written.with_context(|| path.display().to_string())?;
        }
        Ok(if report.is_incomplete() { Status::Incomplete } else { Status::Done })
    }
}
