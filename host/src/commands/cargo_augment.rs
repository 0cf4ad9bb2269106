//! `cargo ripple augment`: checks a workspace as `cargo ripple` does, and then searches its test binaries.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use clap::Args;
use ripple_core::Side;
use ripple_core::diff::edits::{Project, SourceEdits};
use ripple_core::propagation::{Combined, LeftOut, Verdict};
use ripple_core::suite::Suite;
use ripple_interp::jobs::{self, Subject, UnitTests};

use super::cargo::AfterDashes;
use super::check::{sources, target};
use super::generate::Generate;
use crate::config::ConfigOption;
use crate::guard::Guarded;
use crate::options::{Format, Running, Tests};
use crate::revisions::{CargoOptions, Recipe};
use crate::{Status, System, render};

/// Find the tests that are missing: vary the arguments in your tests until a change or a mutant shows
#[derive(Args)]
pub struct CargoAugment {
    /// The revision to compare with, as `cargo ripple` takes it [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    config: ConfigOption,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    generate: Generate,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    cargo: CargoOptions,
    #[command(flatten)]
    after_dashes: AfterDashes,
}

impl CargoAugment {
    pub async fn run(self, system: &impl System) -> Result<Status> {
        let system = &Guarded::new(system, Vec::new())?;
        let config = self.config.read(system)?;
        let filter = self.after_dashes.filter()?.also_skipping(&config.skip);
        let base = self.base.as_deref().or(config.base.as_deref()).unwrap_or("HEAD");
        let built = &system.build(Some(base), &Recipe::Cargo(self.cargo.without_doctests()))?;
        let (limits, workers) =
            (self.running.limits(&Tests::default()), system.workers(self.running.jobs));

        let diffs = built.file_diffs();
        let (read, role) =
            (|path: &str| built.read(Side::New, path), |path: &str| built.role(path));
        let features = built.features.as_ref();
        let mut edits =
            SourceEdits::new(Project { diffs: &diffs, read: &read, role: &role, features });
        let (mut combined, mut targets, mut binaries) =
            (Combined::default(), Vec::new(), Vec::new());
        let mut left_out = built.left_out.clone();
        for pair in &built.pairs {
            let diff = built.diff(system, pair, &mut edits)?;
            let mut suite = match pair.own_tests(Subject::Pair(&diff), limits).await {
                Ok(suite) => suite,
                Err(error) => {
                    left_out.push(LeftOut { name: pair.label.clone(), reason: error.to_string() });
                    continue;
                }
            };
            let prefix = built.test_prefix(pair, &suite);
            filter.apply(&mut suite, &prefix);
            if suite.tests.is_empty() {
                continue;
            }
            let checked = jobs::check(&diff, &suite, &[], limits, &workers).await?;
            let reached =
                checked.changes.iter().filter(|it| it.verdict > Verdict::Unreached).count();
            combined.add(checked, &prefix);
            targets.push(target(
                system,
                built,
                pair,
                Suite { name: suite.name.clone(), tests: suite.tests.clone() },
            ));
            binaries.push((Reverse(reached), diff, suite, prefix));
        }
        binaries.sort_by_key(|it| it.0);
        let (_, diff, ..) =
            binaries.first().with_context(|| LeftOut::why_no_tests(&left_out, &built.notes))?;

        let search = self.generate.search(true, &read, limits);
        let mut checked = combined.finish(edits.accounts());
        let left_out =
            left_out.iter().map(|it| format!("`{}` is left out: {}", it.name, it.reason));
        checked.notes.splice(..0, built.notes.iter().cloned().chain(left_out));
        search.add_mutants(&mut checked, &targets, &workers).await?;
        let added = edits.in_added_functions().map(|id| (id.to_owned(), Verdict::Revealed));
        checked.credit_added_code(&added.collect());
        config.accept(&mut checked);
        let binaries = binaries.iter().map(|(_, diff, suite, test_prefix)| UnitTests {
            diff,
            suite,
            test_prefix,
        });
        let mut report =
            search.find_unit_tests(&checked, &Vec::from_iter(binaries), &workers).await;
        report.follow_hosts(&edits.accounts());
        let as_text = || render::augment(&report, &sources(system, built, diff), None);
        system.print(&self.format.render(&report, as_text));
        Ok(if report.is_incomplete() { Status::Incomplete } else { Status::Done })
    }
}
