//! The `wasm-ripple` command: options, files and what is printed. It holds no analysis rules.
//!
//! The commands reach the outside only through a [`System`], of which [`native`] is one.

mod builds;
mod commands;
mod config;
mod filter;
mod gate;
mod guard;
mod html;
mod inputs;
mod mutants;
#[cfg(not(target_family = "wasm"))]
pub mod native;
mod options;
mod own_tests;
mod publish;
mod recorded_builds;
mod render;
mod revisions;
mod shard;
mod source_edits;
mod status;
mod system;

use std::ffi::OsString;

use anyhow::Context;
use clap::Parser;

pub use options::EngineChoice;
pub use status::Status;
pub use system::{FileId, GIT_PATCHES, System};

/// Runs a command line, whose first word is the program.
pub async fn run(args: impl IntoIterator<Item = OsString>, system: &impl System) -> Status {
    parse_and_run(args, system, async |line: commands::CommandLine| line.run(system).await).await
}

/// The same for `cargo ripple`.
pub async fn run_cargo(args: impl IntoIterator<Item = OsString>, system: &impl System) -> Status {
    // Cargo passes the subcommand's name, and someone who runs `cargo-ripple` itself does not.
    let args = args
        .into_iter()
        .enumerate()
        .filter(|(index, word)| (*index, &**word) != (1, "ripple".as_ref()));
    let run = async |line: commands::CargoRipple| line.run(system).await;
    parse_and_run(args.map(|(_, word)| word), system, run).await
}

/// This is the one place that prints errors.
async fn parse_and_run<CommandLine: Parser>(
    args: impl IntoIterator<Item = OsString>,
    system: &impl System,
    run: impl AsyncFnOnce(CommandLine) -> anyhow::Result<Status>,
) -> Status {
    let status = match CommandLine::try_parse_from(args) {
        Ok(command_line) => run(command_line).await,
        Err(usage) if usage.use_stderr() => {
            system.print_error(&render::without_ci_commands(&usage.render().ansi().to_string()));
            Ok(Status::BadInput)
        }
        Err(help) => {
            system.print(&help.render().ansi().to_string());
            Ok(Status::Done)
        }
    };
    system.flush().context("standard output").and(status).unwrap_or_else(|error| {
        system.print_error(&render::without_ci_commands(&render::error(&error)));
        Status::BadInput
    })
}
