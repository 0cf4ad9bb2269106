//! The commands that start from a git repository, on the small projects in `tests/projects`.

mod action;
mod cargo;
mod command;
mod docs;
mod edits;
mod go;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ripple_tests::command::{Finished, finish};
use ripple_tests::fixture;
use ripple_tests::toolchain::shell;
use serde_json::Value;
use tempfile::TempDir;

/// A repository with one commit on `main`, and `>` changed to `>=` in its working tree.
struct Project {
    folder: TempDir,
    /// For build products and the cache.
    outside: TempDir,
}

impl Project {
    fn new(language: &str) -> Project {
        let folder = tempfile::Builder::new().prefix("a project é").tempdir().unwrap();
        let project = Project { folder, outside: tempfile::tempdir().unwrap() };
        let from = fixture("projects").join(language).join(".");
        finish(Command::new("cp").arg("-R").arg(from).arg(project.folder.path())).succeeded();
        project.run("git init -q -b main && git add -A && git commit -qm Begin").succeeded();
        let source = match language {
            "rust" => "src/lib.rs".to_owned(),
            _ => format!("vote.{language}"),
        };
        project.edit(&source, "age > 18", "age >= 18");
        project
    }

    fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    #[track_caller]
    fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert!(text.contains(from), "{file} lacks {from}");
        self.write(file, &text.replacen(from, to, 1));
    }

    /// A shell in the project, with the commands on its PATH.
    fn shell(&self, script: &str) -> Command {
        let mut shell = shell(&format!("set -eu\n{script}"));
        shell.current_dir(self.path(""));
        shell.env("CARGO_TARGET_DIR", self.outside.path().join("target"));
        shell.env("WASM_RIPPLE_CACHE", self.outside.path().join("cache"));
        shell
    }

    fn run(&self, script: &str) -> Finished {
        finish(&mut self.shell(script))
    }

    /// Every file's digest, those of `.git` included.
    fn state(&self) -> String {
        self.run("find . -type f -print0 | sort -z | xargs -0 cksum").succeeded().stdout
    }
}

/// One field of each change or test.
fn column<'a>(report: &'a Value, list: &str, field: &str) -> Vec<&'a Value> {
    report[list].as_array().unwrap().iter().map(|item| &item[field]).collect()
}
