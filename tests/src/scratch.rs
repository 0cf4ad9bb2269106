//! A temporary folder, and commands that run in it.

use std::path::Path;
use std::process::Command;

use crate::command::{Finished, binary, finish};

pub struct Scratch(tempfile::TempDir);

/// A finished command, with the most memory that it held at once.
pub struct Measured {
    pub finished: Finished,
    pub peak_kib: u64,
}

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Scratch {
        let scratch = Scratch(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| scratch.write(path, text));
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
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
