//! Stands between every command and the system, so that no command has to remember these rules:
//!
//! - No output replaces a file that the command reads, by whatever path.
//! - No text of a user's or a program's is printed in a form that a CI runner would obey.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use ripple_interp::engine::Engine;
use ripple_interp::jobs::Workers;

use crate::options::EngineChoice;
use crate::render::without_ci_commands;
use crate::revisions::{Built, CargoOptions, Recipe};
use crate::system::{FileId, System};

pub struct Guarded<'a, S> {
    system: &'a S,
    /// The outputs that are files already.
    replaced: Vec<(FileId, PathBuf)>,
}

impl<'a, S: System> Guarded<'a, S> {
    /// `outputs` are all the files that the command may write.
    pub fn new(system: &'a S, outputs: Vec<&Path>) -> Result<Self> {
        let folder = system.current_folder().unwrap_or_default();
        let ids = Vec::from_iter(outputs.iter().map(|path| system.file_id(path)));
        for (later, path) in outputs.iter().enumerate() {
            let is_same = |earlier: usize| match ids[later] {
                Some(_) => ids[earlier] == ids[later],
                // A device, such as /dev/null, can take any number of outputs.
                None if system.modified(path).is_some() => false,
                None => folder.join(outputs[earlier]) == folder.join(path),
            };
            ensure!(!(0..later).any(is_same), "{}: two outputs name this file", path.display());
        }
        let replaced = ids.into_iter().zip(outputs).filter_map(|(id, it)| Some((id?, it.into())));
        Ok(Guarded { system, replaced: replaced.collect() })
    }
}

impl<S: System> System for Guarded<'_, S> {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        self.protect(path)?;
        self.system.read(path, limit)
    }

    fn protect(&self, input: &Path) -> io::Result<()> {
        let id = self.replaced.first().and_then(|_| self.file_id(input));
        match self.replaced.iter().find(|(output, _)| Some(*output) == id) {
            Some((_, output)) => Err(io::Error::other(format!(
                "writing to {} would replace the input",
                output.display()
            ))),
            None => Ok(()),
        }
    }

    fn print(&self, text: &str) {
        self.system.print(&without_ci_commands(text));
    }

    fn print_error(&self, text: &str) {
        self.system.print_error(&without_ci_commands(text));
    }

    fn unguarded(&self) -> &impl System {
        self.system
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.system.write(path, bytes)
    }

    fn files_under(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>> {
        self.system.files_under(path)
    }

    fn file_id(&self, path: &Path) -> Option<FileId> {
        self.system.file_id(path)
    }

    fn modified(&self, path: &Path) -> Option<Duration> {
        self.system.modified(path)
    }

    fn current_folder(&self) -> Option<PathBuf> {
        self.system.current_folder()
    }

    fn flush(&self) -> io::Result<()> {
        self.system.flush()
    }

    fn workers(&self, count: Option<NonZeroUsize>) -> impl Workers {
        self.system.workers(count)
    }

    fn patches(&self, file: &Path) -> Option<String> {
        self.system.patches(file)
    }

    fn build(&self, base: Option<&str>, recipe: &Recipe) -> Result<Built> {
        self.system.build(base, recipe)
    }

    fn native_tests(&self, options: &CargoOptions) -> Result<Vec<String>> {
        self.system.native_tests(options)
    }

    fn engine(&self, choice: EngineChoice) -> Option<&'static dyn Engine> {
        self.system.engine(choice)
    }
}
