use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::CommandLine;
use crate::{Status, System};

/// Print a script that makes a shell complete commands and options
#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, system: &impl System) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut CommandLine::command(),
            "wasm-ripple",
            &mut script,
        );
        // For bash, clap_complete spells the hyphen in our name in two ways, and so completes no options.
        system.print(&String::from_utf8(script)?.replace("wasm__subcmd__ripple", "wasm__ripple"));
        Ok(Status::Done)
    }
}
