//! The commands of `host` on a [`System`] that Node provides. `js/command.ts` is the other half.
//!
//! It is a module apart from the analyzer, so that a page never downloads the command line.

#[path = "../../src/clock.rs"]
mod clock;
#[path = "../../src/job.rs"]
mod job;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use js_sys::{Error, Reflect};
use ripple_interp::engine::{Engine, Interpreter};
use ripple_interp::jobs::{InTurn, Workers};
use wasm_bindgen::prelude::*;
use wasm_ripple::{EngineChoice, FileId, GIT_PATCHES, System};

use self::clock::elapsed;
use self::job::{Job, json};

#[wasm_bindgen(typescript_custom_section)]
const NODE: &str = "
export interface Node {
    read(path: string, limit: number): Uint8Array;
    write(path: string, bytes: Uint8Array): void;
    filesUnder(path: string): string[] | undefined;
    modified(path: string): number | undefined;
    fileId(path: string): string | undefined;
    flush(): void;
    folder(): string;
    git(args: string[], path: string): string | undefined;
    print(stream: 1 | 2, styled: string, plain: string): void;
}";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Node")]
    pub type Node;

    #[wasm_bindgen(method, catch, js_name = read)]
    fn read_file(this: &Node, path: &str, limit: f64) -> Result<Vec<u8>, Error>;

    #[wasm_bindgen(method, catch, js_name = write)]
    fn write_file(this: &Node, path: &str, bytes: &[u8]) -> Result<(), Error>;

    #[wasm_bindgen(method, catch, js_name = filesUnder)]
    fn list(this: &Node, path: &str) -> Result<Option<Vec<String>>, Error>;

    #[wasm_bindgen(method, js_name = modified)]
    fn modified_milliseconds(this: &Node, path: &str) -> Option<f64>;

    #[wasm_bindgen(method, js_name = fileId)]
    fn device_and_inode(this: &Node, path: &str) -> Option<String>;

    #[wasm_bindgen(method, catch, js_name = flush)]
    fn check_printing(this: &Node) -> Result<(), Error>;

    #[wasm_bindgen(method, js_name = print)]
    fn print_either(this: &Node, stream: u32, styled: &str, plain: &str);

    #[wasm_bindgen(method)]
    fn folder(this: &Node) -> String;

    #[wasm_bindgen(method)]
    fn git(this: &Node, args: Vec<String>, path: &str) -> Option<String>;
}

/// The job's answer is the exit status.
#[wasm_bindgen]
pub fn run(args: Vec<String>, node: Node) -> Job {
    let args = args.into_iter().map(Into::into);
    Job::new(async move |_| json(&(wasm_ripple::run(args, &node).await as u8)))
}

impl System for Node {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        self.read_file(&path.to_string_lossy(), limit as f64).map_err(io_error)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.write_file(&path.to_string_lossy(), bytes).map_err(io_error)
    }

    fn files_under(&self, path: &Path) -> Option<io::Result<Vec<PathBuf>>> {
        let files = self.list(&path.to_string_lossy()).transpose()?;
        Some(files.map_err(io_error).map(|files| {
            let mut files: Vec<PathBuf> = files.into_iter().map(PathBuf::from).collect();
            files.sort();
            files
        }))
    }

    fn modified(&self, path: &Path) -> Option<Duration> {
        Duration::try_from_secs_f64(self.modified_milliseconds(&path.to_string_lossy())? / 1e3).ok()
    }

    fn file_id(&self, path: &Path) -> Option<FileId> {
        let id = self.device_and_inode(&path.to_string_lossy())?;
        Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(id))
    }

    fn flush(&self) -> io::Result<()> {
        self.check_printing().map_err(io_error)
    }

    fn print(&self, text: &str) {
        self.print_either(1, text, &anstream::adapter::strip_str(text).to_string());
    }

    fn print_error(&self, text: &str) {
        self.print_either(2, text, &anstream::adapter::strip_str(text).to_string());
    }

    fn workers(&self, _: Option<NonZeroUsize>) -> impl Workers {
        InTurn(|_, _| ()).with_clock(elapsed)
    }

    fn engine(&self, choice: EngineChoice) -> Option<&'static dyn Engine> {
        (choice != EngineChoice::Wasmtime).then_some(&Interpreter)
    }

    fn current_folder(&self) -> Option<PathBuf> {
        Some(self.folder().into())
    }

    fn patches(&self, file: &Path) -> Option<String> {
        self.git(GIT_PATCHES.map(String::from).to_vec(), &file.to_string_lossy())
    }
}

fn io_error(thrown: Error) -> io::Error {
    let is_missing = Reflect::get(&thrown, &"code".into()).is_ok_and(|code| code == "ENOENT");
    let kind = if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other };
    io::Error::new(kind, String::from(thrown.message()))
}
