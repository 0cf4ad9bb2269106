//! The `wasm-ripple` command: options, files and what is printed. It holds no analysis rules.
//!
//! The commands reach the outside only through a [`System`], of which [`native`] is one.

mod commands;
mod config;
mod gate;
mod inputs;
#[cfg(not(target_family = "wasm"))]
pub mod native;
mod options;
mod publish;
mod render;
mod shard;
mod status;
mod system;

use std::ffi::OsString;

use clap::Parser;

pub use status::Status;
pub use system::System;

/// Runs a command line, whose first word is the program. This is the one place that prints errors.
pub async fn run(args: impl IntoIterator<Item = OsString>, system: &impl System) -> Status {
    match commands::CommandLine::try_parse_from(args) {
        Ok(command_line) => command_line.run(system).await.unwrap_or_else(|error| {
            system.print_error(&render::error(&error));
            Status::BadInput
        }),
        Err(usage) if usage.use_stderr() => {
            system.print_error(&usage.render().ansi().to_string());
            Status::BadInput
        }
        Err(help) => {
            system.print(&help.render().ansi().to_string());
            Status::Done
        }
    }
}
