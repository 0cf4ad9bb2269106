use anyhow::Result;
use clap::Parser;

use super::check::Checking;
use crate::guard::Guarded;
use crate::options::Tests;
use crate::revisions::{CargoOptions, Recipe};
use crate::{Status, System};

/// Say how far a workspace's own tests carry each change since a git revision
#[derive(Parser)]
#[command(name = "cargo-ripple", bin_name = "cargo ripple", version, max_term_width = 100)]
pub struct CargoRipple {
    /// The revision to compare the working tree with [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    cargo: CargoOptions,
}

impl CargoRipple {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let system = &Guarded::new(system, self.checking.outputs())?;
        let config = self.checking.config.read(system)?;
        let base = self.base.as_deref().or(config.base.as_deref()).unwrap_or("HEAD");
        let manifest =
            self.cargo.manifest_path.iter().map(|it| format!("--manifest-path={}", it.display()));
        let words =
            ["cargo", "ripple", "--base", base].map(String::from).into_iter().chain(manifest);
        let words =
            words.chain(self.cargo.build_words()).chain(self.cargo.target_words()).collect();
        let built = system.build(base, &Recipe::Cargo(self.cargo))?;
        self.checking.of_revisions(system, &config, &built, &Tests::default(), words).await
    }
}
