//! The operating system: real files, threads, the terminal and Ctrl-C.

mod build;
mod engine;
mod history;
mod interrupt;
mod progress;
mod threads;

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};

use ripple_interp::block_on;
use ripple_interp::engine::Engine;
use ripple_interp::jobs::Workers;

use self::interrupt::is_interrupted;
use crate::options::EngineChoice;
use crate::revisions::{Built, CargoOptions, Recipe};
use crate::{FileId, Status, System};

/// The first error in writing to standard output.
static PRINT_ERROR: OnceLock<io::Error> = OnceLock::new();

/// Where what can be made again is kept from one run to the next.
fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("WASM_RIPPLE_CACHE").filter(|it| !it.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("wasm-ripple")))
}

/// The whole of `wasm-ripple`. With this here, the commands are compiled once for both programs.
pub fn main() -> ExitCode {
    finish(crate::run(std::env::args_os(), &Native))
}

/// The whole of `cargo-ripple`.
pub fn cargo_main() -> ExitCode {
    build::run_as_tool().unwrap_or_else(|| finish(crate::run_cargo(std::env::args_os(), &Native)))
}

fn finish(command: impl Future<Output = Status>) -> ExitCode {
    interrupt::listen();
    progress::start_log();
    let status = std::panic::catch_unwind(AssertUnwindSafe(|| block_on(command, is_interrupted)));
    let status = status.map(|it| it.unwrap_or_else(|| interrupt::give_up())).ok();
    ExitCode::from(status.filter(|_| !is_interrupted()).unwrap_or(Status::Incomplete) as u8)
}

struct Native;

impl System for Native {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let too_large =
            || io::Error::other(format!("it is larger than the limit of {limit} bytes"));
        let file = File::open(path)?;
        let len = Some(file.metadata()?.len()).filter(|&len| len <= limit).ok_or_else(too_large)?;
        let mut bytes = Vec::with_capacity(len as usize);
        // A pipe has no length to go by.
        file.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // /dev/stdout may lead to a plain file, which holds what has been printed so far.
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|folder| path.starts_with(folder));
        if is_descriptor || path.symlink_metadata().is_ok() && !path.is_file() {
            return File::options().create(true).append(true).open(path)?.write_all(bytes);
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let mut file = atomic_write_file::AtomicWriteFile::open(target)?;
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

    fn file_id(&self, path: &Path) -> Option<FileId> {
        let handle = path.is_file().then(|| same_file::Handle::from_path(path))?.ok()?;
        Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(handle))
    }

    fn current_folder(&self) -> Option<PathBuf> {
        std::env::current_dir().ok()
    }

    fn modified(&self, path: &Path) -> Option<Duration> {
        path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()
    }

    fn print(&self, text: &str) {
        let mut stdout = anstream::stdout().lock();
        if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            PRINT_ERROR.get_or_init(|| error);
        }
    }

    fn flush(&self) -> io::Result<()> {
        // A closed pipe is the reader's choice, as with `| head`.
        let error = PRINT_ERROR.get().filter(|it| it.kind() != io::ErrorKind::BrokenPipe);
        error.map_or(Ok(()), |error| Err(io::Error::other(error)))
    }

    fn print_error(&self, text: &str) {
        let _ = anstream::stderr().lock().write_all(text.as_bytes());
    }

    fn patches(&self, file: &Path) -> Option<String> {
        history::patches(file)
    }

    fn build(&self, base: Option<&str>, recipe: &Recipe) -> anyhow::Result<Built> {
        build::build(base, recipe)
    }

    fn native_tests(&self, options: &CargoOptions) -> anyhow::Result<Vec<String>> {
        build::native_tests(options)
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
