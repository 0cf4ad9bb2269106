//! What the commands need from the outside.

use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ripple_interp::engine::Engine;
use ripple_interp::jobs::Workers;

use crate::options::EngineChoice;
use crate::revisions::{Built, CargoOptions, Recipe};

/// The same for every path that leads to one file.
pub type FileId = u64;

pub trait System: Sized {
    /// Refuses a file of more than `limit` bytes without reading it.
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>>;

    /// Fails if an output of the command would replace this file. Reading a file asks this too.
    fn protect(&self, _input: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Writes a plain file whole, or not at all. A link, a pipe or a device is written through.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;

    /// The files under a folder, sorted and relative to it. A path that is no folder gives nothing.
    fn files_under(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>>;

    /// Only plain files have one.
    fn file_id(&self, path: &Path) -> Option<FileId>;

    /// When a file was last written, since the Unix epoch.
    fn modified(&self, path: &Path) -> Option<Duration>;

    /// Where relative paths start, if the system can tell.
    fn current_folder(&self) -> Option<PathBuf>;

    /// The text may hold ANSI styles, which are kept only where they are wanted.
    fn print(&self, text: &str);

    fn print_error(&self, text: &str);

    /// Fails if any of what `print` was given has been lost, other than to a closed pipe.
    fn flush(&self) -> io::Result<()>;

    /// The same system, on which commands to a CI runner can be printed.
    fn unguarded(&self) -> &impl System {
        self
    }

    /// As many as there are cores, unless `count` says otherwise.
    fn workers(&self, count: Option<NonZeroUsize>) -> impl Workers;

    /// A source file's patches without context, newest first, if git has any.
    fn patches(&self, file: &Path) -> Option<String>;

    /// Builds the working tree, and a revision if one is given.
    fn build(&self, _base: Option<&str>, _recipe: &Recipe) -> anyhow::Result<Built> {
        anyhow::bail!("`--base` needs the native command")
    }

    /// The names that `cargo test` lists on this machine, once for each binary that has the test.
    fn native_tests(&self, _options: &CargoOptions) -> anyhow::Result<Vec<String>> {
        anyhow::bail!("`cargo ripple` needs the native command")
    }

    /// Gives nothing for an engine that this system lacks.
    fn engine(&self, choice: EngineChoice) -> Option<&'static dyn Engine>;
}

/// What git is told, for [`System::patches`]. The last two keep a repository's settings from
/// running other programs.
pub const GIT_PATCHES: [&str; 11] = [
    "--literal-pathspecs",
    "log",
    "--max-count=2000",
    "--first-parent",
    "--follow",
    "--format=",
    "--unified=0",
    "--inter-hunk-context=0",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
];
