use anyhow::{Result, anyhow};
use clap::{Args, Parser, Subcommand};

use super::cargo_augment::CargoAugment;
use super::cargo_select::CargoSelect;
use super::check::Checking;
use super::mutate::Mutating;
use crate::filter::Filter;
use crate::guard::Guarded;
use crate::options::Tests;
use crate::revisions::{CargoOptions, Recipe};
use crate::{Status, System};

/// Say how far a workspace's own tests carry each change since a git revision
#[derive(Parser)]
#[command(name = "cargo-ripple", bin_name = "cargo ripple", version, max_term_width = 100)]
#[command(args_conflicts_with_subcommands = true)]
pub struct CargoRipple {
    #[command(subcommand)]
    command: Option<CargoCommand>,
    /// Compare the working tree with where it left this revision, or for `REV..` with the revision
    /// itself [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    cargo: CargoOptions,
    #[command(flatten)]
    after_dashes: AfterDashes,
}

#[derive(Subcommand)]
enum CargoCommand {
    Augment(Box<CargoAugment>),
    Mutate(Box<CargoMutate>),
    Select(Box<CargoSelect>),
}

/// Make small slips in all of a workspace's code, and say which of them its tests would not catch
#[derive(Args)]
struct CargoMutate {
    #[command(flatten)]
    mutating: Mutating,
    #[command(flatten)]
    cargo: CargoOptions,
    #[command(flatten)]
    after_dashes: AfterDashes,
}

#[derive(Args)]
pub struct AfterDashes {
    /// Filters, `--skip NAME` and `--exact`, as for `cargo test`
    #[arg(last = true, value_name = "ARGS", help_heading = "Arguments")]
    test_args: Vec<String>,
}

impl AfterDashes {
    pub fn filter(&self) -> Result<Filter> {
        #[derive(Parser)]
        #[command(name = "cargo ripple --", no_binary_name = true, disable_help_flag = true)]
        struct Line {
            #[command(flatten)]
            filter: Filter,
        }
        let line = Line::try_parse_from(&self.test_args).map_err(|error| {
            let message = error.to_string();
            let first = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
            anyhow!("{first}: after `--` come only filters, `--skip NAME` and `--exact`")
        })?;
        Ok(line.filter)
    }
}

impl CargoMutate {
    async fn run(self, system: &impl System) -> Result<Status> {
        let system = &Guarded::new(system, self.mutating.common.outputs())?;
        let (filter, config) =
            (self.after_dashes.filter()?, self.mutating.common.config.read(system)?);
        let words = ["cargo", "ripple", "mutate"].map(String::from).into_iter();
        let words =
            words.chain(self.cargo.words()).chain(self.mutating.common.config.words()).collect();
        let built = system.build(None, &Recipe::Cargo(self.cargo))?;
        self.mutating.of_working_tree(system, &config, &built, filter, words).await
    }
}

impl CargoRipple {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        match self.command {
            Some(CargoCommand::Augment(command)) => return command.run(system).await,
            Some(CargoCommand::Mutate(command)) => return command.run(system).await,
            Some(CargoCommand::Select(command)) => return command.run(system).await,
            None => {}
        }
        let system = &Guarded::new(system, self.checking.common.outputs())?;
        let filter = self.after_dashes.filter()?;
        let config = self.checking.common.config.read(system)?;
        let base = self.base.as_deref().or(config.base.as_deref()).unwrap_or("HEAD");
        let words = ["cargo", "ripple", "--base", base].map(String::from).into_iter();
        let words =
            words.chain(self.cargo.words()).chain(self.checking.common.config.words()).collect();
        let built = system.build(Some(base), &Recipe::Cargo(self.cargo))?;
        self.checking.of_revisions(system, &config, &built, &Tests::default(), filter, words).await
    }
}
