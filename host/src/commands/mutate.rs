use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result};
use clap::Args;
use ripple_core::Side;
use ripple_core::instrument::mutant::{Scope, is_test_file};
use ripple_core::propagation::{CheckReport, Gate, Shard};
use ripple_core::wasm::source::{PathFilter, PathMapping};
use ripple_interp::Limits;
use ripple_interp::jobs::{Mutation, Subject, Target};

use crate::commands::common::Common;
use crate::config::Config;
use crate::filter::Filter;
use crate::options::{Builds, SourceOptions, Tests};
use crate::render::Sources;
use crate::shard::{self, Sharder};
use crate::{Status, System, mutants};

/// Make small slips in all own code, and say which of them the tests would not catch
#[derive(Args)]
pub struct Mutate {
    /// A .wasm or .wat file, best built with debug information and without optimisation
    module: PathBuf,
    #[command(flatten)]
    tests: Tests,
    #[command(flatten)]
    pub mutating: Mutating,
    /// Look for sources that the build places under FROM in TO
    #[arg(long, value_name = "FROM=TO", help_heading = "Sources")]
    path_map: Vec<PathMapping>,
    /// The build's DWARF file or source map [default: the one beside it that it names]
    #[arg(long, value_name = "FILE", help_heading = "Sources")]
    debug: Option<PathBuf>,
}

/// What `mutate` and `cargo ripple mutate` have in common.
#[derive(Args)]
pub struct Mutating {
    /// Mutate only the files that match, even if they are tests or a dependency's
    #[arg(long, value_name = "GLOB")]
    file: Vec<String>,
    /// Leave the files that match alone
    #[arg(long, value_name = "GLOB")]
    skip_file: Vec<String>,
    /// Exit with 1 if a mutant survives
    #[arg(long)]
    require_caught: bool,
    /// Run one of N parts of the mutants, counted from 1. `merge` joins them, and applies the gate
    #[arg(long, value_name = "K/N", value_parser = shard::parse)]
    shard: Option<Shard>,
    /// Follow the mutant that `--change` names through this test
    #[arg(long, value_name = "TEST", allow_hyphen_values = true, requires = "change")]
    #[arg(conflicts_with_all = ["shard", "require_caught", "markdown", "junit", "lcov", "stryker", "github", "html"])]
    explain: Option<String>,
    /// The mutant that `--explain` follows
    #[arg(long, visible_alias = "mutant", value_name = "ID", requires = "explain")]
    change: Option<String>,
    #[command(flatten)]
    pub common: Common,
}

impl Mutate {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let config = self.mutating.common.config.read(system)?;
        let tests = config.tests_unless(self.tests);
        let limits = self.mutating.common.running.limits(&tests);
        let words = ["wasm-ripple", "mutate", &self.module.display().to_string()].map(String::from);
        let path_map = self.path_map.iter().map(|it| format!("--path-map={it}"));
        let debug = self.debug.iter().map(|it| format!("--debug={}", it.display()));
        let words = words.into_iter().chain(tests.words()).chain(path_map).chain(debug).collect();

        let (path_map, include, exclude) = (self.path_map, Vec::new(), Vec::new());
        let sources = SourceOptions {
            path_map,
            include,
            exclude,
            old_debug: self.debug.clone(),
            new_debug: self.debug,
        };
        let diff = Builds { old: self.module.clone(), new: self.module, sources }.diff(system)?;
        let mut suite = tests.or_own(system, Subject::One(&diff.modules.new), limits).await?;
        Filter::default().also_skipping(&config.skip).apply(&mut suite, "");
        let target = Target::new(&diff.modules.new, suite);
        let subjects =
            Subjects { targets: vec![target], report: CheckReport::untested([]), limits, words };
        let folder = system.current_folder().unwrap_or_default();
        self.mutating
            .run(system, &config, subjects, &Sources::on_disk(system, &diff), &folder)
            .await
    }
}

/// The builds to mutate.
pub struct Subjects<'a> {
    pub targets: Vec<Target<'a>>,
    /// Holds what there is to say about the builds.
    pub report: CheckReport,
    pub limits: Limits,
    /// A command line that gives the same builds and tests.
    pub words: Vec<String>,
}

impl Mutating {
    /// Folders of tests are looked for below `root`.
    pub async fn run(
        &self,
        system: &impl System,
        config: &Config,
        Subjects { targets, mut report, limits, words }: Subjects<'_>,
        sources: &Sources<'_>,
        root: &Path,
    ) -> Result<Status> {
        let everything = ["*".to_owned()];
        let own = PathFilter::new(&self.file, &self.skip_file).map_err(Error::msg)?;
        let unnamed = PathFilter::new(&everything, &self.file).map_err(Error::msg)?;
        let has_file = |path: &str| {
            let is_product =
                || !is_test_file(Path::new(path).strip_prefix(root).unwrap_or(Path::new(path)));
            own.is_own(path)
                && if self.file.is_empty() { is_product() } else { !unnamed.is_own(path) }
        };
        let read = |path: &str| sources.file(Side::New, path);
        let mutation = Mutation {
            targets: &targets,
            scope: Scope { has_file: &has_file, read: &read, edited: None },
            limits,
        };
        if let Some((test, id)) = self.explain.as_ref().zip(self.change.as_ref()) {
            return mutants::explain(
                system,
                &mutation,
                (test, id),
                sources,
                &self.common.publish.format,
            )
            .await;
        }

        let is_wanted = |id: &str| self.shard.as_ref().is_none_or(|shard| shard.holds_mutant(id));
        mutation.run(&mut report, is_wanted, &self.common.workers(system)?).await?;
        let is_whole = self.shard.is_none() && !report.interrupted;
        if is_whole {
            report.drop_redundant_mutants();
            // A gate must not pass for want of anything to judge.
            report.mutants().first().context(
                "there is nothing to mutate: no own code matches, or it was built without debug information",
            )?;
        }
        config.accept(&mut report);
        let gate = Gate {
            require_caught: self.require_caught || config.gate().require_caught,
            ..Gate::default()
        };
        if let Some(shard) = &self.shard {
            let mut sharder = Sharder::new(shard.clone(), limits);
            sharder.add_options(&[&self.file, &self.skip_file]);
            for target in &targets {
                sharder.add_inputs(&[&*target.module()?], &target.suite)?;
            }
            report.shard = Some(sharder.finish(gate));
        }
        self.common.html.page_builder(limits).write(system, &report, sources)?;
        let files = self.file.iter().map(|glob| format!("--file={glob}"));
        let explain =
            Vec::from_iter(words.into_iter().chain(files).chain(["--explain".to_owned()]));
        let gate = if self.shard.is_some() { Gate::default() } else { gate };
        self.common.publish.publish(system, &report, gate, sources, Some(&explain))
    }
}
