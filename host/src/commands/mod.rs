//! The command line. Each subcommand has a module.

mod augment;
mod cargo;
mod cargo_augment;
mod cargo_select;
mod check;
mod common;
mod completions;
mod demo;
mod diff;
mod explain;
mod generate;
mod merge;
mod mutate;
mod predict;
mod record;
mod run;
mod select;
mod study;

use std::path::Path;

use anyhow::Result;
use clap::{Parser, Subcommand};

pub use cargo::CargoRipple;

use crate::guard::Guarded;
use crate::{Status, System};

/// Follow a change through two builds of a WebAssembly module
#[derive(Parser)]
#[command(name = "wasm-ripple", bin_name = "wasm-ripple", version, max_term_width = 100)]
#[command(after_help = "To see it work, run `wasm-ripple demo`.")]
pub struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Diff(diff::Diff),
    Check(Box<check::Check>),
    Explain(explain::Explain),
    Mutate(Box<mutate::Mutate>),
    Record(record::Record),
    Select(select::Select),
    Predict(predict::Predict),
    Augment(augment::Augment),
    Study(study::Study),
    Run(run::Run),
    Merge(merge::Merge),
    Completions(completions::Completions),
}

impl CommandLine {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let system = &Guarded::new(system, self.command.outputs(system))?;
        match self.command {
            Command::Demo(command) => command.run(system).await,
            Command::Diff(command) => command.run(system),
            Command::Check(command) => command.run(system).await,
            Command::Explain(command) => command.run(system).await,
            Command::Mutate(command) => command.run(system).await,
            Command::Record(command) => command.run(system).await,
            Command::Select(command) => command.run(system).await,
            Command::Predict(command) => command.run(system),
            Command::Augment(command) => command.run(system).await,
            Command::Study(command) => command.run(system).await,
            Command::Run(command) => command.run(system).await,
            Command::Merge(command) => command.run(system),
            Command::Completions(command) => command.run(system),
        }
    }
}

impl Command {
    /// The files that the command may write.
    fn outputs(&self, system: &impl System) -> Vec<&Path> {
        match self {
            Command::Check(command) => command.checking.common.outputs(),
            Command::Mutate(command) => command.mutating.common.outputs(),
            Command::Record(command) => Vec::from_iter(command.output(system)),
            Command::Select(command) => Vec::from_iter(command.output.as_deref()),
            Command::Augment(command) => Vec::from_iter(command.output.as_deref()),
            Command::Study(command) => Vec::from_iter(command.svg.as_deref()),
            Command::Merge(command) => command.outputs(),
            Command::Demo(_)
            | Command::Diff(_)
            | Command::Explain(_)
            | Command::Predict(_)
            | Command::Run(_)
            | Command::Completions(_) => Vec::new(),
        }
    }
}
