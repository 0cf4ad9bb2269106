mod mutants;
mod rebuilds;
mod revisions;
mod run_time_inputs;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::propagation::{CheckReport, Gate, Shard};
use ripple_core::suite::Suite;
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Subject, Target};

pub(super) use self::mutants::target;
pub(super) use self::revisions::sources;
use crate::commands::common::Common;
use crate::config::Config;
use crate::filter::Filter;
use crate::gate::GateOptions;
use crate::mutants::{MutantOptions, of_edited_lines};
use crate::options::{Builds, SourceOptions, Tests};
use crate::render::Sources;
use crate::revisions::{CommandRecipe, Recipe};
use crate::shard::{self, Sharder};
use crate::{Status, System, inputs, recorded_builds};

/// Say how far the tests carry each change, and where its effect dies
#[derive(Args)]
pub struct Check {
    /// The old build: a .wasm or .wat file. A folder of recordings that holds two builds needs none
    #[arg(requires = "new", conflicts_with_all = ["base", "build", "module", "go", "explain"])]
    old: Option<PathBuf>,
    /// The new build
    new: Option<PathBuf>,
    /// In place of OLD and NEW, build the working tree and where it left this git revision, or for
    /// `REV..` the revision itself [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The shell command that builds each. It runs in a copy of the repository
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// The module that the command leaves
    #[arg(long, value_name = "PATH")]
    module: Option<PathBuf>,
    /// Build and run the tests of these Go packages, such as `./...`
    #[arg(long, value_name = "PACKAGES", num_args = 1..)]
    #[arg(conflicts_with_all = ["build", "module", "tests", "files"])]
    go: Vec<String>,
    #[command(flatten)]
    tests: Tests,
    #[command(flatten)]
    pub checking: Checking,
    #[command(flatten)]
    sources: SourceOptions,
}

/// What `check` and `cargo ripple` have in common.
#[derive(Args)]
pub struct Checking {
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten)]
    mutants: MutantOptions,
    /// With builds from source: the most further builds that may be made to prove verdicts
    #[arg(long, value_name = "N", default_value_t = 16)]
    rebuilds: usize,
    /// Run one of N parts of the suite, counted from 1. `merge` joins them, and applies `--require`
    #[arg(long, value_name = "K/N", value_parser = shard::parse)]
    shard: Option<Shard>,
    /// With builds from source: follow this one test, as `explain` does
    #[arg(long, value_name = "TEST", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["shard", "require", "expect_same", "require_caught", "markdown", "junit", "lcov", "stryker", "github", "html"])]
    explain: Option<String>,
    /// The change or mutant that `--explain` follows
    #[arg(long, visible_alias = "mutant", value_name = "ID", requires = "explain")]
    change: Option<String>,
    #[command(flatten)]
    pub common: Common,
}

impl Check {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let config = self.checking.common.config.read(system)?;
        let tests = config.tests_unless(self.tests);
        let is_built = self.base.is_some() || self.build.is_some() || config.build.is_some();
        let modules = match (self.old.zip(self.new), &tests.tests) {
            (Some((old, new)), _) => Some(Both { old, new }),
            (None, Some(folder)) if !is_built => recorded_builds::pair(system, folder)?,
            (None, _) => None,
        };
        if let Some(Both { old, new }) = modules {
            let builds = Builds { old, new, sources: self.sources };
            return self.checking.of_modules(system, &config, &builds, &tests).await;
        }

        let missing = "name the two builds, OLD and NEW, or say how to make them with `--build` and `--module`, or `--go`";
        let base = self.base.as_deref().or(config.base.as_deref()).unwrap_or("HEAD");
        let given = [
            ("--build", self.build.clone()),
            ("--module", self.module.as_ref().map(|it| it.display().to_string())),
        ];
        let given = given.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?]));
        let words = ["wasm-ripple", "check", "--base", base].map(String::from).into_iter();
        let words = words
            .chain(given.flatten())
            .chain(self.go.iter().map(|pattern| format!("--go={pattern}")))
            .chain(tests.words())
            .chain(self.checking.common.config.words())
            .collect();

        let recipe = if self.go.is_empty() {
            let test_code_folder = config.folder().to_owned();
            let folder =
                if self.build.is_some() { PathBuf::new() } else { test_code_folder.clone() };
            let command = self.build.or(config.build.clone()).context(missing)?;
            let module = self.module.or(config.module.clone()).context(missing)?;
            ensure!(
                module.is_relative(),
                "{}: `--module` must be a relative path, since the build runs in a copy",
                module.display()
            );
            let test_code = config.test_code.clone();
            Recipe::Command(CommandRecipe { command, folder, module, test_code, test_code_folder })
        } else {
            Recipe::Go(self.go)
        };
        tests.tests.iter().try_for_each(|suite| inputs::protect(system, suite))?;
        let built = system.build(Some(base), &recipe)?;
        self.checking.of_revisions(system, &config, &built, &tests, Filter::default(), words).await
    }
}

impl Checking {
    async fn of_modules(
        &self,
        system: &impl System,
        config: &Config,
        builds: &Builds,
        tests: &Tests,
    ) -> Result<Status> {
        let (diff, limits) = (builds.diff(system)?, self.common.running.limits(tests));
        let mut suite = tests.or_own(system, Subject::Pair(&diff), limits).await?;
        Filter::default().also_skipping(&config.skip).apply(&mut suite, "");
        ensure!(!suite.tests.is_empty(), "`skip` in ripple.toml leaves no tests to run");
        let mut sharder = self.sharder(limits);
        let mut report =
            self.check(system, config, &diff, &mut suite, limits, &mut sharder).await?;
        let sources = Sources::on_disk(system, &diff);
        let mut html = self.common.html.page_builder(limits);
        let workers = self.common.workers(system)?;
        html.add(&diff, &suite, &report, &sources, "", &workers).await?;
        let words = ["wasm-ripple", "explain"].map(String::from).to_vec();
        let explain = [words, builds.words(), tests.words(), vec!["--test".to_owned()]].concat();
        if self.mutants.are_wanted(false, self.gate.or(config.gate())) {
            let target = Target::new(&diff.modules.new, suite);
            self.mutate(system, &mut report, &[target], &sources, limits).await?;
            report.credit_added_code(&diff.added_changes());
        }
        let gate = self.conclude(config, &mut report, sharder);
        html.write(system, &report, &sources)?;
        self.common.publish.publish(system, &report, gate, &sources, Some(&explain))
    }

    fn sharder(&self, limits: Limits) -> Option<Sharder> {
        self.shard.clone().map(|shard| Sharder::new(shard, limits))
    }

    async fn check(
        &self,
        system: &impl System,
        config: &Config,
        diff: &std::sync::Arc<Diff>,
        suite: &mut Suite,
        limits: Limits,
        sharder: &mut Option<Sharder>,
    ) -> Result<CheckReport> {
        let binary = suite.binary().cloned();
        sharder.iter_mut().try_for_each(|sharder| sharder.keep_own_tests(diff, suite))?;
        let workers = self.common.workers(system)?;
        let mut report = jobs::check(diff, suite, &config.accepts(), limits, &workers).await?;
        // A shard that gets none of a binary's tests must still agree with the others.
        binary.filter(|_| suite.tests.is_empty()).inspect(|binary| binary.annotate(&mut report));
        Ok(report)
    }

    async fn mutate(
        &self,
        system: &impl System,
        report: &mut CheckReport,
        targets: &[Target<'_>],
        sources: &Sources<'_>,
        limits: Limits,
    ) -> Result<()> {
        let targets = if report.interrupted { &[] } else { targets };
        of_edited_lines(report, targets, sources, limits, &self.common.workers(system)?).await
    }

    /// Completes the report, and gives the gate that it is held to.
    fn conclude(
        &self,
        config: &Config,
        report: &mut CheckReport,
        sharder: Option<Sharder>,
    ) -> Gate {
        config.accept(report);
        let gate = self.gate.or(config.gate());
        report.shard = sharder.map(|sharder| sharder.finish(gate));
        match report.shard {
            Some(_) => Gate { require: None, require_caught: false, ..gate },
            None => gate,
        }
    }
}
