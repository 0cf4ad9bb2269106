//! A temporary folder, and commands that run in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::command::{Finished, binary, finish};

pub struct Scratch(tempfile::TempDir);

/// A finished command, with the most memory that it held at once.
pub struct Measured {
    pub finished: Finished,
    pub peak_kib: u64,
}

impl Scratch {
    pub fn empty() -> Scratch {
        Scratch::with(&[])
    }

    pub fn with(files: &[(&str, &str)]) -> Scratch {
        let scratch = Scratch(tempfile::tempdir().unwrap());
        for (path, text) in files {
            scratch.write(path, text);
        }
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.file(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn suite(&self, tests: impl IntoIterator<Item = Value>) -> PathBuf {
        self.write("tests.jsonl", tests.into_iter().map(|it| format!("{it}\n")).collect::<String>())
    }

    /// Records a module given as text, and gives the coverage file.
    pub fn record(&self, name: &str, module: &str, suite: &Path) -> PathBuf {
        let (module, coverage) = (self.write(&format!("{name}.wat"), module), self.file(name));
        crate::ripple!("record", module, "--tests", suite, "-o", coverage).succeeded();
        coverage
    }

    /// The words are split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = binary("wasm-ripple");
        command.current_dir(self.path()).args(words.split(' '));
        command
    }

    pub fn ripple(&self, words: &str) -> Finished {
        finish(&mut self.command(words))
    }

    /// Goes through GNU time, because a direct child's peak would include this process's own.
    pub fn measure(&self, words: &str) -> Measured {
        let (ripple, mut time) = (self.command(words), Command::new("time"));
        time.current_dir(self.path()).args(["--quiet", "--format=%M", "--output=peak"]);
        let finished = finish(time.arg(ripple.get_program()).args(ripple.get_args()));
        let peak = std::fs::read_to_string(self.path().join("peak")).unwrap();
        Measured { finished, peak_kib: peak.trim().parse().unwrap() }
    }
}
