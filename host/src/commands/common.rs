//! The options that `check` and `mutate` share, with or without cargo.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use ripple_interp::jobs::Workers;

use crate::System;
use crate::config::ConfigOption;
use crate::html::Html;
use crate::options::{Engines, Running};
use crate::publish::Publish;

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub config: ConfigOption,
    #[command(flatten)]
    pub publish: Publish,
    #[command(flatten)]
    pub html: Html,
    #[command(flatten)]
    engines: Engines,
    #[command(flatten)]
    pub running: Running,
}

impl Common {
    /// The files that the command will write.
    pub fn outputs(&self) -> Vec<&Path> {
        self.publish.outputs().chain(self.html.output()).collect()
    }

    pub fn workers(&self, system: &impl System) -> Result<impl Workers> {
        self.engines.workers(system, &self.running)
    }
}
