use anyhow::Result;
use clap::Args;
use ripple_core::instrument::mutant::Mutant;
use ripple_interp::jobs;

use crate::mutants::explain_any;
use crate::options::{Builds, Format, Running, Tests};
use crate::render::{self, Sources};
use crate::{Status, System};

/// Show one test's path from a change to the output, or to where its effect died
#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    builds: Builds,
    #[command(flatten)]
    tests: Tests,
    /// The test to follow
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    test: String,
    /// The change to follow, or a mutant of the new build [default: a change with the test's highest verdict]
    #[arg(long, visible_alias = "mutant", value_name = "ID")]
    change: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    running: Running,
}

impl Explain {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let diff = self.builds.diff(system)?;
        let limits = self.running.limits(&self.tests);
        let suite = self.tests.or_own(system, jobs::Subject::Pair(&diff), limits).await?;
        if let Some(id) = self.change.as_ref().filter(|id| Mutant::is_id(id)) {
            let targets = [jobs::Target::new(&diff.modules.new, suite)];
            let sources = Sources::on_disk(system, &diff);
            return explain_any(
                system,
                (&targets, limits),
                (&self.test, id),
                &sources,
                &self.format,
            )
            .await;
        }
        let report =
            jobs::explain(&diff, &suite, &self.test, self.change.as_deref(), limits).await?;
        system.print(
            &self
                .format
                .render(&report, || render::explain(&report, &Sources::on_disk(system, &diff))),
        );
        Ok(if report.test.incomplete { Status::Incomplete } else { Status::Done })
    }
}
