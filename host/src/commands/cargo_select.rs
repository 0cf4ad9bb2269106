//! `cargo ripple select`. It starts from the tests that cargo lists on this machine, and takes away
//! those that are cleared on WASI. So a test that could not run here is always selected.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Args;
use ripple_core::instrument::probes::Entity;
use ripple_core::selection::Strategy;
use ripple_core::suite::harness::Harness;
use ripple_core::wasm::module::Module;
use ripple_core::{Both, count};
use ripple_interp::jobs::{self, Basis, Subject};

use crate::config::ConfigOption;
use crate::guard::Guarded;
use crate::options::{Engines, Running, Tests};
use crate::revisions::{Built, BuiltPair, CargoOptions, Recipe};
use crate::{Status, System, render};

/// An edit to one of these may alter a native build in any way.
const BUILD_INPUTS: [&str; 6] =
    ["Cargo.toml", "Cargo.lock", "build.rs", ".cargo", "rust-toolchain", "rust-toolchain.toml"];
const PLATFORM_WORDS: [&str; 3] = ["unix", "windows", "target_"];

/// Name the tests that must run again, for `cargo test -- --exact` or `cargo nextest run -- --exact`
#[derive(Args)]
pub struct CargoSelect {
    /// The revision on which the tests passed, as `cargo ripple` takes it [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    config: ConfigOption,
    #[command(flatten)]
    engines: Engines,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    cargo: CargoOptions,
}

impl CargoSelect {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let system = &Guarded::new(system, Vec::new())?;
        let config = self.config.read(system)?;
        let base = self.base.as_deref().or(config.base.as_deref()).unwrap_or("HEAD");
        let built = system.build(Some(base), &Recipe::Cargo(self.cargo.for_selection()))?;
        // Two binaries may have a test of one name, and cargo then runs both or neither.
        let mut cleared = BTreeMap::<String, usize>::new();
        let mut compiled = BTreeSet::new();
        for pair in &built.pairs {
            let Some(old) = &pair.old else { continue };
            let paths = Both { old, new: &pair.new };
            let modules =
                Both::try_from_fn(|side| built.load(system, side, paths[side], &pair.label))?;
            for module in [&modules.old, &modules.new] {
                compiled.extend(module.debug_info().files.values().map(|file| file.path.clone()));
            }
            for name in self.cleared(system, &built, pair, modules).await? {
                *cleared.entry(name).or_default() += 1;
            }
        }
        let unseen = built.changed.iter().find(|path| may_matter_unseen(&built, path, &compiled));
        if unseen.is_some() {
            cleared.clear();
        }

        let all = system.native_tests(&self.cargo)?;
        let mut is_cleared = |name: &String| {
            cleared.get_mut(name).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
        };
        let selected = BTreeSet::from_iter(all.iter().filter(|name| !is_cleared(name)));
        system.print(&render::names(selected.iter().map(|name| name.as_str())));
        let running = all.iter().filter(|name| selected.contains(name)).count();
        let unseen = unseen.map(|path| {
            format!("all are selected: an edit to {} may do more than WASI shows", path.display())
        });
        let doctests = "doctests are never named: run `cargo test --doc` as well".to_owned();
        let summary = format!("Selected {running} of {}.\n", count(all.len(), "test"));
        system.print_error(&(summary + &render::notes(unseen.into_iter().chain([doctests]))));
        Ok(Status::Done)
    }

    /// The tests of one binary that passed on the base, and that no change can affect.
    async fn cleared(
        &self,
        system: &impl System,
        built: &Built,
        pair: &BuiltPair,
        modules: Both<Arc<Module>>,
    ) -> Result<Vec<String>> {
        let limits = self.running.limits(&Tests::default());
        let old = pair.own_tests(Subject::One(&modules.old), limits).await;
        let new = pair.own_tests(Subject::One(&modules.new), limits).await;
        let (Ok(old), Ok(new)) = (old, new) else { return Ok(Vec::new()) };
        if [&old, &new].iter().any(|it| it.binary().is_none_or(|it| it.harness != Harness::Libtest))
        {
            return Ok(Vec::new());
        }
        let workers = self.engines.workers(system, &self.running)?;
        let basis = Basis::Nothing(Entity::Block);
        let (coverage, recorded) =
            jobs::record(&modules.old, &old, basis, limits, &workers).await?;
        ensure!(!recorded.interrupted, "interrupted");
        if built.changed.iter().any(|path| built.has_been_read(pair, path)) {
            return Ok(Vec::new());
        }
        let report =
            jobs::select(&coverage, &modules.new, &new, Strategy::Safe, limits, &workers).await?;
        let selected = BTreeSet::from_iter(report.selected.iter().map(|test| &test.name));
        Ok(new
            .tests
            .into_iter()
            .map(|test| test.name)
            .filter(|it| !selected.contains(it))
            .collect())
    }
}

/// Whether an edit may have an effect that no run on WASI shows.
fn may_matter_unseen(built: &Built, path: &Path, compiled: &BTreeSet<String>) -> bool {
    let texts = Both::from_fn(|side| (built.source)(side, path));
    if path.iter().any(|part| BUILD_INPUTS.iter().any(|name| part == *name)) {
        return true;
    }
    // A test may list a folder, or ask whether a file exists.
    if path.extension() != Some("rs".as_ref()) {
        return texts.transpose().is_none();
    }
    let asks_for_platform =
        |text: &String| text.contains("cfg") && PLATFORM_WORDS.iter().any(|it| text.contains(it));
    !compiled.contains(&built.root.join(path).display().to_string())
        || texts.old.iter().chain(&texts.new).any(asks_for_platform)
}
