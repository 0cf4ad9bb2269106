//! Edits to what tests read while they run: files outside the test code, and cargo's `[env]`.
//!
//! Both builds are compared with today's, so that these edits make no difference there. They are
//! put to one experiment, all together: the old build runs again with the base's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ripple_core::diff::edits::{Role, SourceEdits};
use ripple_core::propagation::{CheckReport, InputExperiment};
use ripple_core::suite::Suite;
use ripple_core::suite::harness::TestBinary;
use ripple_core::wasm::source::syntax::Language;
use ripple_core::{Both, Side};
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Workers};

use crate::System;
use crate::revisions::{Built, BuiltPair};

/// `checked` has the pairs that `report` is of, each with its suite.
pub(super) async fn add(
    system: &impl System,
    (built, edits): (&Built, &mut SourceEdits<'_>),
    checked: &[(&BuiltPair, &Suite)],
    report: &mut CheckReport,
    limits: Limits,
    workers: &impl Workers,
) -> Result<()> {
    let whole = |path: &Path| built.root.join(path).display().to_string();
    let data = built.changed.iter().filter(|path| {
        let path = whole(path);
        Language::of(&path).is_none() && built.role(&path) != Role::Test
    });
    let is_used = |path: &&PathBuf| {
        checked.iter().any(|(pair, _)| {
            let has_other_variables = pair.surroundings.old.env != pair.surroundings.new.env;
            built.has_been_read(pair, path) || (has_other_variables && is_cargo_settings(path))
        })
    };
    // A file that the base lacks is as likely a new test's, which the base gets too.
    let is_new =
        |path: &Path| built.only_in.get(path) == Some(&Side::New) && !is_cargo_settings(path);
    let used = Vec::from_iter(data.clone().filter(|it| is_used(it) && !is_new(it)));
    // Nothing shows that a test asked for a file which is gone, but that it fails.
    let has_failures = report.tests.iter().any(|it| it.fails_on_both);
    let deleted = Vec::from_iter(
        data.filter(|&it| has_failures && built.only_in.get(it) == Some(&Side::Old)),
    );
    if report.interrupted || (used.is_empty() && deleted.is_empty()) {
        return Ok(());
    }

    let mut experiment = InputExperiment::default();
    for &(pair, suite) in checked {
        let (Some(old), Some(binary)) = (&pair.old, suite.binary()) else { continue };
        let module = built.load(system, Side::Old, old, &pair.label)?;
        let shared = suite.tests.iter().filter(|it| !binary.only_in.contains_key(&it.name));
        let names = Vec::from_iter(shared.map(|it| it.name.clone()));
        let suites = pair.surroundings.clone().map(|surroundings| {
            TestBinary { surroundings, ..TestBinary::clone(binary) }.into_suite(&suite.name, &names)
        });
        let runs = Both {
            old: jobs::run(&module, &suites.old, limits, workers).await?,
            new: jobs::run(&module, &suites.new, limits, workers).await?,
        };
        report.interrupted |= runs.old.interrupted || runs.new.interrupted;
        let prefix = built.test_prefix(pair, suite);
        for (old, new) in runs.old.tests.iter().zip(&runs.new.tests) {
            let outputs = Both { old: &old.outputs, new: &new.outputs };
            experiment.add(format!("{prefix}{}", old.name), outputs);
        }
    }
    let paths = if used.is_empty() && experiment.has_difference() { deleted } else { used };
    let changes = paths.iter().filter_map(|path| edits.list_as_input(&whole(path)));
    experiment.conclude(changes.collect(), report);
    Ok(())
}

fn is_cargo_settings(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with(".cargo"))
}
