use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use ripple_core::selection::prediction::Scope;
use ripple_interp::jobs::{self, History, Question, Workers};

use super::record::read_coverage;
use crate::options::Format;
use crate::{Status, System, render};

/// Predict whether selecting tests pays
#[derive(Args)]
pub struct Predict {
    /// What `record` wrote. Give several versions, oldest first, to see how stable the prediction is
    #[arg(required = true)]
    coverage: Vec<PathBuf>,
    /// How many covered entities a change touches
    #[arg(long, value_name = "K", default_value_t = 1)]
    changed: usize,
    /// Count the entities of libraries too
    #[arg(long)]
    all_code: bool,
    /// Weigh each entity by how many commits changed its lines
    #[arg(long)]
    history: bool,
    #[command(flatten)]
    format: Format,
    /// Running one test [default: as recorded]
    #[arg(long, value_name = "SECONDS", value_parser = cost, help_heading = "Costs")]
    test_cost: Option<f64>,
    /// Recording one test, in the preliminary phase [default: as recorded]
    #[arg(long, value_name = "SECONDS", value_parser = cost, help_heading = "Costs")]
    record_cost: Option<f64>,
    /// Selecting once, in the critical phase [default: measured now]
    #[arg(long, value_name = "SECONDS", value_parser = cost, help_heading = "Costs")]
    select_cost: Option<f64>,
}

impl Predict {
    pub fn run(self, system: &impl System) -> Result<Status> {
        let versions = self.coverage.iter().map(|path| read_coverage(system, path));
        let versions = versions.collect::<Result<Vec<_>>>()?;
        let (latest, earlier) = versions.split_last().context("no coverage file is given")?;
        let history: History<'_> = &|path| system.patches(Path::new(path));
        let question = Question {
            changed: self.changed,
            scope: if self.all_code { Scope::AllCode } else { Scope::OwnCode },
            test_cost: self.test_cost,
            record_cost: self.record_cost,
            select_cost: self.select_cost,
            history: self.history.then_some(history),
        };
        let report = jobs::predict(latest, earlier, &question, system.workers(None).clock())?;
        system.print(&self.format.render(&report, || render::predict(&report)));
        Ok(Status::Done)
    }
}

fn cost(text: &str) -> Result<f64, &'static str> {
    let cost = text.parse().ok().filter(|cost: &f64| cost.is_finite() && *cost >= 0.0);
    cost.ok_or("a cost is a number, and not below 0")
}
