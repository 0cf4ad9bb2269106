use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ripple_core::Side;
use ripple_core::augment::criteria::{Criterion, Strategy};
use ripple_interp::jobs;

use super::generate::Generate;
use crate::options::{Builds, Distance, Format, Running, Tests};
use crate::render::{self, Sources};
use crate::{Status, System};

/// Find the few tests that are worth adding to a suite
#[derive(Args)]
pub struct Augment {
    #[command(flatten)]
    builds: Builds,
    #[command(flatten)]
    tests: Tests,
    /// The candidates to choose from: a JSON Lines file of tests, or a folder of inputs
    #[arg(
        long,
        value_name = "SUITE",
        required_unless_present = "generate",
        conflicts_with_all = ["generate", "Generate"]
    )]
    pool: Option<PathBuf>,
    /// Search for candidates instead, by varying the suite's inputs or the arguments in a test binary's tests
    #[arg(long)]
    generate: bool,
    /// Write the chosen tests to this file: as JSON Lines, or for a test binary as source code
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// What the suite is asked to do with each change
    #[arg(long, default_value_t, value_parser = criteria())]
    criterion: Criterion,
    #[command(flatten)]
    distance: Distance,
    /// After one test for each way in which a change shows, add at most this many for the criterion
    #[arg(long, value_name = "N", default_value_t = jobs::DEFAULT_EXTRA_TESTS)]
    extra: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    searching: Generate,
}

fn criteria() -> impl TypedValueParser<Value = Criterion> {
    PossibleValuesParser::new(Criterion::ALL.map(Criterion::name)).try_map(|name| name.parse())
}

impl Augment {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let diff = self.builds.diff(system)?;
        let modules = [&*diff.modules.old, &diff.modules.new];

        let strategy = Strategy { criterion: self.criterion, distance: self.distance.distance };
        let (limits, workers) =
            (self.running.limits(&self.tests), system.workers(self.running.jobs));
        let sources = Sources::on_disk(system, &diff);
        let report = match &self.pool {
            Some(pool) => {
                let [suite, pool] =
                    self.suites(system, pool).map(|tests| tests.suite(system, &modules));
                jobs::augment(&diff, &suite?, &pool?, strategy, self.extra, limits, &workers)
                    .await?
            }
            None => {
                let suite = self.tests.or_own_or_main(system, &diff, limits).await?;
                let read = |path: &str| sources.file(Side::New, path);
                let search = self.searching.search(false, &read, limits);
                search.run(&diff, &suite, (strategy, self.extra), &workers).await?
            }
        };

        let output = self.output.as_deref().filter(|_| !report.interrupted);
        if let Some(output) = output {
            let written = system.write(output, report.to_file().as_bytes());
            written.with_context(|| output.display().to_string())?;
        }
        let as_text = || render::augment(&report, &sources, output);
        system.print(&self.format.render(&report, as_text));
        Ok(if report.is_incomplete() { Status::Incomplete } else { Status::Done })
    }

    /// The suite and the pool. Where only one is a folder, the options for folders are for that one.
    fn suites(&self, system: &impl System, pool: &Path) -> [Tests; 2] {
        let paths = [self.tests.tests.as_deref(), Some(pool)];
        let are_folders = paths.map(|path| path.and_then(|it| system.files_under(it)).is_some());
        [0, 1].map(|index| {
            let tests = Tests { tests: paths[index].map(Path::to_owned), ..self.tests.clone() };
            let is_only_file = !are_folders[index] && are_folders[1 - index];
            if is_only_file { Tests { args: None, call: None, ..tests } } else { tests }
        })
    }
}
