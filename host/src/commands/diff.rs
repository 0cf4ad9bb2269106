use anyhow::Result;
use clap::Args;

use crate::options::{Builds, Format};
use crate::render::{self, Sources};
use crate::{Status, System};

/// List what really changed between two builds
#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    builds: Builds,
    #[command(flatten)]
    format: Format,
}

impl Diff {
    pub fn run(self, system: &impl System) -> Result<Status> {
        let diff = self.builds.diff(system)?;
        let report = diff.report();
        system.print(&self.format.render(&report, || {
            render::diff(&report, &Sources::on_disk(system, &diff), &self.builds.words())
        }));
        Ok(Status::Done)
    }
}
