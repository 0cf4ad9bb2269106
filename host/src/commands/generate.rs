//! The options of `augment --generate`.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use ripple_core::augment::criteria::Strategy;
use ripple_core::augment::generate::Guidance;
use ripple_core::diff::Diff;
use ripple_core::report::AugmentReport;
use ripple_core::suite::Suite;
use ripple_interp::Limits;
use ripple_interp::jobs::{self, SearchOptions, Workers};
use web_time::Instant;

const DEFAULT_SECONDS: u64 = 30;

#[derive(Args)]
#[command(next_help_heading = "Generating candidates")]
pub struct Generate {
    /// Mutate the suite's tests until every change is revealed, or the budget is spent
    #[arg(long)]
    generate: bool,
    /// Give up after this long [default: 30, unless `--runs` is given]
    #[arg(long, value_name = "SECONDS")]
    time: Option<u64>,
    /// Give up after this many candidates, which gives the same result on any machine
    #[arg(long, value_name = "N")]
    runs: Option<u32>,
    /// Another seed tries other candidates
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
}

impl Generate {
    pub async fn run(
        &self,
        diff: &Arc<Diff>,
        suite: &Suite,
        choice: (Strategy, usize),
        limits: Limits,
        workers: &impl Workers,
    ) -> Result<AugmentReport> {
        let runs = self.runs.unwrap_or(u32::MAX);
        let search = SearchOptions { seed: self.seed, runs, guidance: Guidance::Full };
        let seconds = self.time.or(self.runs.is_none().then_some(DEFAULT_SECONDS));
        let start = Instant::now();
        let has_time = |_| seconds.is_none_or(|seconds| start.elapsed().as_secs() < seconds);
        Ok(jobs::augment_by_search(diff, suite, search, choice, limits, workers, has_time).await?)
    }
}
