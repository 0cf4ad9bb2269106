//! The mutants of the edited lines, which `check` and `cargo ripple` run after the changes.

use anyhow::{Context, Result};
use clap::Args;
use ripple_core::Side;
use ripple_core::instrument::mutant::Scope;
use ripple_core::propagation::{CheckReport, Gate};
use ripple_core::wasm::source::is_library_path;
use ripple_interp::Limits;
use ripple_interp::jobs::{Mutation, Target, Workers};

use crate::options::Format;
use crate::render::{self, Sources};
use crate::{Status, System};

#[derive(Args)]
pub struct MutantOptions {
    /// Make small slips in the changed lines, and say which the tests would not catch [default with `--base`]
    #[arg(long, overrides_with = "no_mutants")]
    mutants: bool,
    /// Run no mutants
    #[arg(long, conflicts_with = "require_caught")]
    no_mutants: bool,
}

impl MutantOptions {
    /// A gate from `ripple.toml` that needs mutants fails under `--no-mutants`, and says why.
    pub fn are_wanted(&self, by_default: bool, gate: Gate) -> bool {
        !self.no_mutants && (self.mutants || by_default || gate.require_caught)
    }
}

pub async fn of_edited_lines(
    report: &mut CheckReport,
    targets: &[Target<'_>],
    sources: &Sources<'_>,
    limits: Limits,
    workers: &impl Workers,
) -> Result<()> {
    let (edited, read) = (report.edited(), |path: &str| sources.file(Side::New, path));
    let scope = Scope { has_file: &is_own, read: &read, edited: Some(&edited) };
    Ok(Mutation { targets, scope, limits }.run(report, |_| true, workers).await?)
}

/// Explains any mutant of own code. The test's name has its target's prefix.
pub async fn explain_any(
    system: &impl System,
    (targets, limits): (&[Target<'_>], Limits),
    test_and_id: (&str, &str),
    sources: &Sources<'_>,
    format: &Format,
) -> Result<Status> {
    let read = |path: &str| sources.file(Side::New, path);
    let scope = Scope { has_file: &is_own, read: &read, edited: None };
    explain(system, &Mutation { targets, scope, limits }, test_and_id, sources, format).await
}

pub async fn explain(
    system: &impl System,
    mutation: &Mutation<'_>,
    (test, id): (&str, &str),
    sources: &Sources<'_>,
    format: &Format,
) -> Result<Status> {
    let report =
        mutation.explain(test, id).await?.with_context(|| format!("no test is named `{test}`"))?;
    system.print(&format.render(&report, || render::explain(&report, sources)));
    Ok(if report.test.incomplete { Status::Incomplete } else { Status::Done })
}

fn is_own(path: &str) -> bool {
    !is_library_path(path)
}
