//! The command line of `augment`, for the tests that run it.

use std::path::{Path, PathBuf};
use std::process::Command;

use ripple_tests::command::{Finished, binary, finish};
use ripple_tests::ripple;
use ripple_tests::subjects::cached_file;
use serde_json::{Value, json};

pub struct Augment<'a> {
    builds: &'a [PathBuf; 2],
    pub command: Command,
}

impl<'a> Augment<'a> {
    pub fn from_pool(builds: &'a [PathBuf; 2], tests: &Path, pool: &Path) -> Augment<'a> {
        let mut augment = Augment::new(builds, tests);
        augment.command.arg("--pool").arg(pool);
        augment
    }

    pub fn generating(builds: &'a [PathBuf; 2], tests: &Path) -> Augment<'a> {
        Augment::new(builds, tests).with("--generate")
    }

    fn new(builds: &'a [PathBuf; 2], tests: &Path) -> Augment<'a> {
        let mut command = binary("wasm-ripple");
        command.arg("augment").args(builds).arg("--tests").arg(tests);
        Augment { builds, command }
    }

    /// The words are split at spaces.
    pub fn with(mut self, words: &str) -> Augment<'a> {
        self.command.args(words.split(' '));
        self
    }

    pub fn text(mut self) -> String {
        finish(&mut self.command).succeeded().stdout
    }

    pub fn report(self) -> Value {
        self.report_of(|command| finish(command).succeeded())
    }

    /// Also checks that each test that is written out reveals what it was said to.
    pub fn report_of(mut self, run: impl FnOnce(&mut Command) -> Finished) -> Value {
        let (folder, [old, new]) = (tempfile::tempdir().unwrap(), self.builds);
        let written = folder.path().join("added.jsonl");
        let report = run(self.command.arg("--json").arg("-o").arg(&written)).json();
        let added = list(&report, "added");
        if !added.is_empty() {
            let checked =
                ripple!("check", old, new, "--tests", written, "--json").succeeded().json();
            let reveals = |it: &Value| it["reveals"].as_array().cloned().unwrap_or_default();
            let seen = list(&checked, "tests").iter().map(|it| (&it["name"], reveals(it)));
            let said = added.iter().map(|it| (&it["test"]["name"], reveals(it)));
            assert_eq!(Vec::from_iter(seen), Vec::from_iter(said));
        }
        report
    }
}

pub fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap()
}

/// Two modules, in which `VERSION` is 1 and 2.
pub fn versions(fields: &str) -> [PathBuf; 2] {
    ["1", "2"].map(|it| cached_file("wat", &format!("(module {})", fields.replace("VERSION", it))))
}

/// A suite that calls `f` on each number.
pub fn numbers(numbers: impl IntoIterator<Item = i32>) -> PathBuf {
    let test = |it: i32| json!({"name": it.to_string(), "calls": [{"export": "f", "args": [it]}]});
    cached_file(
        "jsonl",
        &String::from_iter(numbers.into_iter().map(|it| format!("{}\n", test(it)))),
    )
}

pub fn suite_of(test: &Value) -> PathBuf {
    cached_file("jsonl", &test.to_string())
}
