use anyhow::Result;
use clap::Args;
use ripple_core::report::Shard;
use ripple_interp::jobs;

use crate::config::ConfigOption;
use crate::gate::{Gate, GateOptions};
use crate::options::{Builds, Engines, Running, Tests};
use crate::publish::Publish;
use crate::render::Sources;
use crate::shard::{self, Dealer};
use crate::{Status, System};

/// Say how far the tests carry each change, and where its effect dies
#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    builds: Builds,
    #[command(flatten)]
    tests: Tests,
    #[command(flatten)]
    gate: GateOptions,
    /// Run one of N parts of the suite, counted from 1. `merge` joins them, and applies `--require`
    #[arg(long, value_name = "K/N", value_parser = shard::parse)]
    shard: Option<Shard>,
    #[command(flatten)]
    config: ConfigOption,
    #[command(flatten)]
    publish: Publish,
    #[command(flatten)]
    engines: Engines,
    #[command(flatten)]
    running: Running,
}

impl Check {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let config = self.config.read(system)?;
        let diff = self.builds.diff(system)?;
        let mut suite = self.tests.suite(system, &[&diff.modules.old, &diff.modules.new])?;
        let (limits, mut gate) = (self.running.limits(), self.gate.or(config.gate()));
        let builds = [&diff.modules.old.bytes[..], &diff.modules.new.bytes];
        let mut dealer = self.shard.map(|shard| Dealer::new(shard, builds, limits));
        dealer.iter_mut().try_for_each(|dealer| dealer.deal(&mut suite))?;
        let mut report =
            jobs::check(&diff, &suite, limits, &self.engines.workers(system, &self.running)?)
                .await?;
        config.accept(&mut report);
        if let Some(dealer) = dealer {
            report.shard = Some(dealer.finish(gate));
            gate = Gate { require: None, ..gate };
        }
        let words = ["wasm-ripple", "explain"].map(String::from).to_vec();
        let explain =
            [words, self.builds.words(), self.tests.words(), vec!["--test".to_owned()]].concat();
        self.publish.publish(
            system,
            &report,
            gate,
            &Sources::on_disk(system, &diff),
            Some(&explain),
        )
    }
}
