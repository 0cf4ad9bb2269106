//! What a report must show for the command to succeed.

use std::collections::HashSet;

use clap::{Args, ValueEnum};
use ripple_core::report::{CheckReport, CheckedChange, CheckedTest, Verdict};

use crate::{Status, System, render};

#[derive(Args)]
#[group(multiple = false)]
pub struct GateOptions {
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

#[derive(Clone, Copy, Default)]
pub struct Gate {
    pub require: Option<Verdict>,
    pub expect_same: bool,
}

impl GateOptions {
    /// Either option replaces the whole of the gate that would otherwise hold.
    pub fn or(&self, otherwise: Gate) -> Gate {
        let require = self.require.map(|required| match required {
            Required::Unreached => Verdict::Unreached,
            Required::Executed => Verdict::Executed,
            Required::Infected => Verdict::Infected,
            Required::Revealed => Verdict::Revealed,
        });
        Gate { require, expect_same: self.expect_same }.or(otherwise)
    }
}

impl Gate {
    pub fn or(self, otherwise: Gate) -> Gate {
        if self.require.is_some() || self.expect_same { self } else { otherwise }
    }

    pub fn judge(self, report: &CheckReport, system: &impl System) -> Status {
        let failure = self
            .failure(report)
            .inspect(|failure| system.print_error(&render::gate_not_met(failure)));
        match failure {
            _ if report.is_incomplete() => Status::Incomplete,
            Some(_) => Status::GateNotMet,
            None => Status::Done,
        }
    }

    pub fn failure(self, report: &CheckReport) -> Option<String> {
        let changes = report.changes.iter().filter(|change| self.refuses_change(change)).count();
        let tests = self.refused_tests(report).len();
        match self.require {
            Some(required) if changes > 0 => Some(format!(
                "`--require {required}` is not met by {}",
                render::count(changes, "change")
            )),
            _ if tests > 0 => {
                Some(format!("`--expect-same` is not met by {}", render::count(tests, "test")))
            }
            _ => None,
        }
    }

    pub fn refuses_change(self, change: &CheckedChange) -> bool {
        change.accepted.is_none() && Some(change.verdict) < self.require
    }

    /// The names of the tests whose outputs differ, unless accepted changes alone are the cause.
    pub fn refused_tests(self, report: &CheckReport) -> HashSet<&str> {
        let accepted = report.changes.iter().filter(|change| change.accepted.is_some());
        let accepted: HashSet<&String> = accepted.map(|change| &change.change.id).collect();
        let is_excused = |test: &CheckedTest| {
            !test.reveals.is_empty() && test.reveals.iter().all(|id| accepted.contains(id))
        };
        let differing = report.tests.iter().filter(|test| self.expect_same && test.differs);
        differing.filter(|test| !is_excused(test)).map(|test| test.name.as_str()).collect()
    }
}
