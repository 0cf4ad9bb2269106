use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use ripple_core::instrument::probes::Entity;
use ripple_core::selection::coverage::{Coverage, MAX_COVERAGE_BYTES};
use ripple_interp::jobs::{self, Basis};

use crate::options::{Engines, Format, Running, Tests};
use crate::{Status, System, inputs, render};

/// Record what each test covers, for `select` and `predict`
#[derive(Args)]
pub struct Record {
    /// A .wasm or .wat file
    module: PathBuf,
    #[command(flatten)]
    tests: Tests,
    /// The coverage file to write
    #[arg(long, short, value_name = "COVERAGE")]
    output: PathBuf,
    /// The unit of code
    #[arg(long, value_enum, default_value_t = Unit::Block)]
    entity: Unit,
    /// Start from the coverage of an earlier build, and run only the tests that `select` takes
    #[arg(long, value_name = "COVERAGE", conflicts_with = "entity")]
    update: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    engines: Engines,
    #[command(flatten)]
    running: Running,
}

#[derive(Clone, Copy, ValueEnum)]
enum Unit {
    Block,
    Function,
}

impl Record {
    /// Nothing for `--update X -o X`, which is meant to replace its input.
    pub fn output(&self, system: &impl System) -> Option<&Path> {
        let updated = self.update.as_deref().and_then(|path| system.file_id(path));
        (updated.is_none() || updated != system.file_id(&self.output)).then_some(&self.output)
    }

    pub async fn run(self, system: &impl System) -> Result<Status> {
        let module = inputs::module(system, &self.module)?;
        let limits = self.running.limits(&self.tests);
        let suite = self.tests.or_own(system, jobs::Subject::One(&module), limits).await?;
        let earlier = self.update.as_deref().map(|path| read_coverage(system, path)).transpose()?;
        let basis = match (&earlier, self.entity) {
            (Some(earlier), _) => Basis::Earlier(earlier),
            (None, Unit::Block) => Basis::Nothing(Entity::Block),
            (None, Unit::Function) => Basis::Nothing(Entity::Function),
        };
        let workers = self.engines.workers(system, &self.running)?;
        let (coverage, report) = jobs::record(&module, &suite, basis, limits, &workers).await?;
        let output = self.output.display().to_string();
        if !report.interrupted {
            system.write(&self.output, &coverage.to_bytes()).with_context(|| output.clone())?;
        }
        system.print(&self.format.render(&report, || render::record(&report, &output)));
        Ok(if report.interrupted || report.cut_short > 0 {
            Status::Incomplete
        } else {
            Status::Done
        })
    }
}

pub fn read_coverage(system: &impl System, path: &Path) -> Result<Coverage> {
    let bytes = inputs::read(system, path, MAX_COVERAGE_BYTES as u64)?;
    Ok(Coverage::from_bytes(&path.display().to_string(), &bytes)?)
}
