use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use ripple_core::selection::Strategy;
use ripple_interp::jobs;

use super::record::read_coverage;
use crate::options::{Format, Running, Tests};
use crate::{Status, System, inputs, render};

/// Name the tests that must run again on a new build
#[derive(Args)]
pub struct Select {
    /// What `record` wrote for the old build
    coverage: PathBuf,
    /// The new build
    new: PathBuf,
    #[command(flatten)]
    tests: Tests,
    /// Take only enough tests to cover each affected entity once. This is not safe
    #[arg(long)]
    minimize: bool,
    /// Write the selected tests as a suite, in place of printing their names
    #[arg(long, short, value_name = "SUITE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    running: Running,
}

impl Select {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let coverage = read_coverage(system, &self.coverage)?;
        let new = inputs::module(system, &self.new)?;
        let (limits, workers) =
            (self.running.limits(&self.tests), system.workers(self.running.jobs));
        let suite = match self.tests.tests {
            Some(_) => self.tests.suite(system, &[&coverage.module])?,
            None => self.tests.or_own(system, jobs::Subject::One(&new), limits).await?,
        };
        let strategy = if self.minimize { Strategy::Minimizing } else { Strategy::Safe };
        let report = jobs::select(&coverage, &new, &suite, strategy, limits, &workers).await?;

        if let Some(path) = &self.output {
            let is_recorded = suite.tests.iter().any(|test| !test.recorded_runs.is_empty());
            anyhow::ensure!(
                !is_recorded,
                "`--output` cannot write recorded tests: use their names"
            );
            let names: HashSet<&str> = report.selected.iter().map(|it| it.name.as_str()).collect();
            let tests = suite.tests.iter().filter(|test| names.contains(test.name.as_str()));
            let lines = tests.map(|test| serde_json::to_string(test).map(|line| line + "\n"));
            let lines = lines.collect::<Result<String, _>>()?;
            system.write(path, lines.as_bytes()).with_context(|| path.display().to_string())?;
        }
        // Standard output holds only names, for another runner to read.
        let names =
            || if self.output.is_none() { render::selected_names(&report) } else { String::new() };
        system.print(&self.format.render(&report, names));
        if !self.format.json {
            system.print_error(&render::select(&report));
        }
        Ok(Status::Done)
    }
}
