//! The operating system: real files, threads, the terminal and Ctrl-C.

mod build;
mod engine;
mod history;
mod pipeline;
mod threads;

use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use ripple_interp::block_on;
use ripple_interp::engine::Engine;
use ripple_interp::jobs::Workers;

use crate::options::EngineChoice;
use crate::revisions::{Built, Recipe};
use crate::{Status, System};

/// How long Ctrl-C waits for a command that has run no test to end by itself.
const GRACE: Duration = Duration::from_secs(1);

static HAS_RUN_TESTS: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// Where what can be made again is kept from one run to the next.
fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("WASM_RIPPLE_CACHE").filter(|it| !it.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("wasm-ripple")))
}

pub fn main(command: impl Future<Output = Status>) -> ExitCode {
    let _ = ctrlc::set_handler(interrupt);
    let status = std::panic::catch_unwind(AssertUnwindSafe(|| block_on(command, is_interrupted)));
    let status = status.map(|it| it.unwrap_or_else(|| give_up())).ok();
    ExitCode::from(status.filter(|_| !is_interrupted()).unwrap_or(Status::Incomplete) as u8)
}

/// The first Ctrl-C lets a job report what it has. The second does not wait.
fn interrupt() {
    if IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
        give_up();
    }
    // Loading and matching never pause, and have nothing to show half-way.
    std::thread::spawn(|| {
        std::thread::sleep(GRACE);
        if !HAS_RUN_TESTS.load(Ordering::Relaxed) {
            give_up();
        }
    });
}

fn give_up() -> ! {
    Native.print_error(&crate::render::error(&anyhow::anyhow!("interrupted, with no result")));
    std::process::exit(Status::Incomplete as i32)
}

pub struct Native;

impl System for Native {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let too_large =
            || io::Error::other(format!("it is larger than the limit of {limit} bytes"));
        let file = std::fs::File::open(path)?;
        let len = Some(file.metadata()?.len()).filter(|&len| len <= limit).ok_or_else(too_large)?;
        let mut bytes = Vec::with_capacity(len as usize);
        // A pipe has no length to go by.
        file.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    }

    fn files_under(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>> {
        let entries =
            walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        let files =
            entries.filter(|entry| entry.as_ref().map_or(true, |it| it.file_type().is_file()));
        let relative = files.map(|entry| {
            Ok(entry?.path().strip_prefix(path).map_err(io::Error::other)?.to_owned())
        });
        path.is_dir().then(|| relative.collect())
    }

    fn modified(&self, path: &Path) -> Option<Duration> {
        path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()
    }

    /// A closed pipe is the reader's choice, and no error.
    fn print(&self, text: &str) {
        let _ = anstream::stdout().lock().write_all(text.as_bytes());
    }

    fn print_error(&self, text: &str) {
        let _ = anstream::stderr().lock().write_all(text.as_bytes());
    }

    fn patches(&self, file: &Path) -> Option<String> {
        history::patches(file)
    }

    fn build(&self, base: &str, recipe: &Recipe) -> anyhow::Result<Built> {
        build::build(base, recipe)
    }

    fn engine(&self, choice: EngineChoice) -> Option<&'static dyn Engine> {
        Some(match choice {
            EngineChoice::Auto => &EngineChoice::Auto,
            EngineChoice::Interp => &EngineChoice::Interp,
            EngineChoice::Wasmtime => &EngineChoice::Wasmtime,
        })
    }

    fn workers(&self, count: Option<NonZeroUsize>) -> impl Workers {
        threads::Threads(
            count
                .or_else(|| std::thread::available_parallelism().ok())
                .map_or(1, NonZeroUsize::get),
        )
    }
}
