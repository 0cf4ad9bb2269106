//! The options that set a gate, and the exit status that comes of it.

use clap::{Args, ValueEnum};
use ripple_core::propagation::{CheckReport, Gate, Verdict};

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
    /// Exit with 1 if no test reaches a change, or if a mutant of a changed line survives
    #[arg(long)]
    require_caught: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Required {
    Unreached,
    Executed,
    Infected,
    Revealed,
}

impl GateOptions {
    /// Any option replaces the whole of the gate that would otherwise hold.
    pub fn or(&self, otherwise: Gate) -> Gate {
        let require = self.require.map(|required| match required {
            Required::Unreached => Verdict::Unreached,
            Required::Executed => Verdict::Executed,
            Required::Infected => Verdict::Infected,
            Required::Revealed => Verdict::Revealed,
        });
        Gate { require, expect_same: self.expect_same, require_caught: self.require_caught }
            .or(otherwise)
    }
}

pub fn judge(gate: Gate, report: &CheckReport, system: &impl System) -> Status {
    let failure =
        gate.failure(report).inspect(|failure| system.print_error(&render::gate_not_met(failure)));
    match failure {
        _ if report.is_incomplete() => Status::Incomplete,
        Some(_) => Status::GateNotMet,
        None => gate.doubt(report).map_or(Status::Done, |doubt| {
            system.print_error(&render::gate_in_doubt(&doubt));
            Status::Incomplete
        }),
    }
}
