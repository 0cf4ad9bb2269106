use anyhow::Result;
use clap::Args;
use ripple_core::FORMAT_VERSION;
use ripple_core::propagation::slice::Details;
use ripple_core::report::DetailedDiffReport;

use crate::options::{Builds, Format};
use crate::render::{self, Sources};
use crate::{Status, System};

/// List what really changed between two builds
#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    builds: Builds,
    /// Also list the suspects: differences that look like moved addresses or lines, without proof
    #[arg(long, conflicts_with = "dot")]
    all: bool,
    /// Show the instructions and bytes that each change removed and added
    #[arg(long)]
    instructions: bool,
    /// Show the functions, lines and exports that each change can reach
    #[arg(long)]
    slice: bool,
    /// Print each change's slice as a graph for Graphviz
    #[arg(long, conflicts_with_all = ["json", "instructions"])]
    dot: bool,
    #[command(flatten)]
    format: Format,
}

impl Diff {
    pub fn run(self, system: &impl System) -> Result<Status> {
        let diff = self.builds.diff(system)?;
        let details = Details { slices: self.slice || self.dot, instructions: self.instructions };
        let report = DetailedDiffReport {
            format_version: FORMAT_VERSION,
            changes: diff.detailed_changes(details),
            suspect_count: diff.suspects.len(),
            suspects: self.all.then(|| diff.described_suspects()),
            notes: diff.notes.clone(),
        };
        let sources = Sources::on_disk(system, &diff);
        system.print(&self.format.render(&report, || match self.dot {
            true => render::dot(&report, &sources),
            false => render::diff(&report, &sources, &self.builds.words()),
        }));
        Ok(Status::Done)
    }
}
