//! The options of a search for tests.

use std::sync::LazyLock;
use std::time::Duration;

use clap::Args;
use ripple_interp::Limits;
use ripple_interp::jobs::{Budget, Search, WhichMutants};
use web_time::Instant;

const DEFAULT_SECONDS: u64 = 30;

#[derive(Args)]
#[command(next_help_heading = "Searching")]
pub struct Generate {
    /// Give up after this long [default: 30, unless `--runs` is given]
    #[arg(long, value_name = "SECONDS")]
    time: Option<u64>,
    /// Give up after this many candidates, which gives the same result on any machine
    #[arg(long, value_name = "N")]
    runs: Option<u32>,
    /// Another seed tries other candidates
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Also catch the mutants that survive on the changed lines [default for `cargo ripple augment`]
    #[arg(long, overrides_with = "no_mutants")]
    mutants: bool,
    /// The same for the mutants of all own code
    #[arg(long, conflicts_with = "no_mutants")]
    all_mutants: bool,
    /// Run no mutants
    #[arg(long)]
    no_mutants: bool,
}

impl Generate {
    /// `read` gives a source file of the new build.
    pub fn search<'a>(
        &self,
        has_mutants_by_default: bool,
        read: &'a dyn Fn(&str) -> Option<String>,
        limits: Limits,
    ) -> Search<'a> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let seconds = self.time.or(self.runs.is_none().then_some(DEFAULT_SECONDS));
        let budget = Budget::new(self.runs, seconds.map(Duration::from_secs), || START.elapsed());
        let mutants = match (
            self.all_mutants,
            self.mutants || (has_mutants_by_default && !self.no_mutants),
        ) {
            (true, _) => WhichMutants::All,
            (false, true) => WhichMutants::OfEditedLines,
            (false, false) => WhichMutants::None,
        };
        Search { seed: self.seed, budget, mutants, read, limits }
    }
}
