use anyhow::Result;
use clap::{Args, ValueEnum};
use ripple_core::report::{CheckReport, Verdict};
use ripple_interp::jobs;

use crate::options::{Builds, Format, Running, Tests};
use crate::render::{self, Sources};
use crate::{Status, System};

/// Say how far the tests carry each change, and where its effect dies
#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    builds: Builds,
    #[command(flatten)]
    tests: Tests,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    running: Running,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Gate {
    /// Exit with 1 unless every change gets at least this verdict
    #[arg(long, value_name = "VERDICT")]
    require: Option<Required>,
    /// Exit with 1 if any test's outputs differ, as they should not after a refactoring
    #[arg(long)]
    expect_same: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Required {
    Unreached,
    Executed,
    Infected,
    Revealed,
}

impl Check {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let (diff, suite) = (self.builds.diff(system)?, self.tests.suite(system)?);
        let report =
            jobs::check(&diff, &suite, self.running.limits(), &system.workers(self.running.jobs))
                .await?;
        let inputs = [self.builds.words(), self.tests.words()].concat();
        system.print(&self.format.render(&report, || {
            render::check(&report, &Sources::on_disk(system, &diff), Some(&inputs))
        }));
        Ok(self.gate.judge(&report, system))
    }
}

impl Gate {
    pub fn judge(&self, report: &CheckReport, system: &impl System) -> Status {
        let failure = self
            .failure(report)
            .inspect(|failure| system.print_error(&render::gate_not_met(failure)));
        match failure {
            _ if report.is_incomplete() => Status::Incomplete,
            Some(_) => Status::GateNotMet,
            None => Status::Done,
        }
    }

    fn failure(&self, report: &CheckReport) -> Option<String> {
        let required = match self.require {
            None | Some(Required::Unreached) => Verdict::Unreached,
            Some(Required::Executed) => Verdict::Executed,
            Some(Required::Infected) => Verdict::Infected,
            Some(Required::Revealed) => Verdict::Revealed,
        };
        let short = report.changes.iter().filter(|change| change.verdict < required).count();
        let differing = report.tests.iter().filter(|test| test.differs && self.expect_same).count();
        if short > 0 {
            Some(format!("`--require {required}` is not met by {}", render::count(short, "change")))
        } else {
            (differing > 0).then(|| {
                format!("`--expect-same` is not met by {}", render::count(differing, "test"))
            })
        }
    }
}
