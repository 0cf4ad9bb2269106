//! The WebAssembly specification's own tests, read from the folder that `RIPPLE_SPEC_TESTS` names.

mod engines;
mod legacy;
mod script;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ripple_interp::{Pair, Solo};

use self::engines::Engine;

/// All that are not left out, in WebAssembly/testsuite at 193e551.
const ASSERTIONS: usize = 62_764;

#[derive(Default)]
struct Tally {
    passed: usize,
    failures: Vec<String>,
    /// By reason, then by file.
    left_out: BTreeMap<&'static str, BTreeMap<String, usize>>,
}

#[test]
#[ignore = "needs RIPPLE_SPEC_TESTS; `scripts/test` runs it where that is set"]
fn every_assertion_holds_untracked() {
    run_folder::<Solo>();
}

#[test]
#[ignore = "needs RIPPLE_SPEC_TESTS; `scripts/test` runs it where that is set"]
fn every_assertion_holds_side_by_side_with_tracking_on() {
    run_folder::<Pair>();
}

fn run_folder<E: Engine>() {
    let folder = std::env::var_os("RIPPLE_SPEC_TESTS").map(PathBuf::from);
    let folder = folder.expect("RIPPLE_SPEC_TESTS should name a checkout of WebAssembly/testsuite");
    let mut tally = Tally::default();
    let files = ["", "legacy", "proposals/threads"].map(|part| scripts_in(&folder.join(part)));
    for file in files.iter().flatten() {
        let name = file.strip_prefix(&folder).unwrap().display().to_string();
        let text = std::fs::read_to_string(file).unwrap();
        let text = if name.starts_with("legacy") { legacy::unfold(&text) } else { text };
        script::run::<E>(&name, &text, &mut tally);
    }
    println!("{} assertions passed", tally.passed);
    for (reason, files) in &tally.left_out {
        println!("{} left out, {reason}: {files:?}", files.values().sum::<usize>());
    }
    let failures = &tally.failures;
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    assert_eq!(tally.passed, ASSERTIONS, "{} should be the testsuite at 193e551", folder.display());
}

fn scripts_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| {
        panic!("RIPPLE_SPEC_TESTS names no spec tests: {}: {error}", folder.display())
    });
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "wast"));
    files.sort();
    files
}
