//! Builds a base revision and the working tree, without touching the user's files.
//!
//! Both are built in turn in one copy of the sources, so that they share their dependencies and
//! have the same paths compiled in. Building in place was declined: a build may write anywhere, and
//! an interrupted `git stash` leaves the user's work hidden.

mod cargo;
mod command;
mod git;
mod graft;
mod rust_source;
mod workshop;

use anyhow::Result;

use crate::revisions::{Built, Recipe};

pub fn build(base: &str, recipe: &Recipe) -> Result<Built> {
    match recipe {
        Recipe::Command { command, folder, module } => {
            command::build(base, command, folder, module)
        }
        Recipe::Cargo(options) => cargo::build(base, options),
    }
}
