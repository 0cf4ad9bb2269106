//! C programs, each with small seeded changes and a pool of generated tests.
//!
//! A change is a replacement in the source, so that no version carries another's `#ifdef`s.

mod held_out;
mod lexer;
mod scheduler;
mod statistics;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use ripple_core::suite::Test;

use crate::{build_folder, command, toolchain};

pub static ALL: [&Subject; 3] = [&SCHEDULER, &LEXER, &STATISTICS];
pub use {held_out::HELD_OUT, lexer::LEXER, scheduler::SCHEDULER, statistics::STATISTICS};

/// The size of a pool, unless there is a reason for another.
pub const POOL_SIZE: usize = 1000;

pub struct Subject {
    pub name: &'static str,
    pub edits: &'static [Edit],
    pub source: &'static str,
    /// Gives a test's arguments and standard input.
    generate: fn(&mut Rng) -> (Vec<String>, String),
}

/// A seeded change. `from` occurs once in the source.
pub struct Edit {
    pub name: &'static str,
    pub from: &'static str,
    pub to: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    O0,
    O2,
}

impl Level {
    pub const ALL: [Level; 2] = [Level::O0, Level::O2];
}

impl Subject {
    pub fn edit(&self, name: &str) -> &'static Edit {
        self.edits.iter().find(|edit| edit.name == name).expect("no edit has that name")
    }

    /// The line, counted from 1, on which an edit starts.
    pub fn line_of(&self, edit: &Edit) -> u32 {
        let before = self.source.split(edit.from).next().unwrap();
        before.matches('\n').count() as u32 + 1
    }

    /// The original module and the edited one.
    pub fn pair(&self, edit: &Edit, level: Level) -> [PathBuf; 2] {
        [None, Some(edit)].map(|edit| self.module(edit, level))
    }

    /// A WASI command with debug information.
    pub fn module(&self, edit: Option<&Edit>, level: Level) -> PathBuf {
        let mut clang = toolchain::clang();
        clang.args([&format!("-{level:?}"), "-g"]);
        self.build(edit, clang, &format!("{}.{level:?}.wasm", self.name))
    }

    /// A native program that writes gcov data beside itself, or under `GCOV_PREFIX`.
    pub fn native_with_gcov(&self, edit: Option<&Edit>) -> PathBuf {
        let mut gcc = Command::new("gcc");
        gcc.args(["-O0", "--coverage", "-dumpdir", "./"]);
        self.build(edit, gcc, self.name)
    }

    /// The same tests on every call. A smaller pool is the start of a larger one.
    pub fn pool(&self, size: usize) -> Vec<Test> {
        let mut random = Rng::with_seed(1);
        let test = |index| {
            let (args, stdin) = (self.generate)(&mut random);
            let name = format!("{}-{index}", self.name);
            Test { name, args, stdin: stdin.as_str().into(), ..Test::default() }
        };
        (0..size).map(test).collect()
    }

    /// The pool as a JSON Lines file.
    pub fn pool_file(&self, size: usize) -> PathBuf {
        suite_file(&self.pool(size))
    }

    fn build(&self, edit: Option<&Edit>, mut compiler: Command, output: &str) -> PathBuf {
        let source = edit.map_or(self.source.to_owned(), |edit| {
            assert_eq!(self.source.matches(edit.from).count(), 1, "{}", edit.name);
            self.source.replace(edit.from, edit.to)
        });
        let version = edit.map_or("original", |edit| edit.name);
        let folder = build_folder(&format!("{}/{version}-{:x}", self.name, digest(&source)));
        let file = format!("{}.c", self.name);
        create_once(&folder.join(&file), |path| std::fs::write(path, source).unwrap());
        create_once(&folder.join(output), |path| {
            compiler.current_dir(&folder).args([&file, "-lm", "-o"]).arg(path);
            command::finish(&mut compiler).succeeded();
        })
    }
}

/// A WASI command from one C or Rust file, with debug information, unless it does not compile.
pub fn compile(file: &str, source: &str, level: Level) -> Option<PathBuf> {
    let folder = build_folder(&format!("compiled/{:x}", digest(source)));
    create_once(&folder.join(file), |path| std::fs::write(path, source).unwrap());
    let module = create_once(&folder.join(format!("{level:?}.wasm")), |path| {
        let mut compiler = toolchain::shell(&compile_command(file, level, "\"$1\""));
        compiler.current_dir(&folder).arg(path);
        if command::finish(&mut compiler).status != 0 {
            std::fs::write(path, "").unwrap();
        }
    });
    (module.metadata().unwrap().len() > 0).then_some(module)
}

/// The shell command that [`compile`] runs.
pub fn compile_command(file: &str, level: Level, output: &str) -> String {
    let clang = toolchain::clang();
    let compiler = match (file.ends_with(".rs"), level) {
        (true, Level::O0) => "rustc --edition=2024 --target=wasm32-wasip1 -Awarnings".to_owned(),
        (true, Level::O2) => {
            "rustc --edition=2024 --target=wasm32-wasip1 -Awarnings -Copt-level=2".to_owned()
        }
        (false, _) => {
            format!("{} --target=wasm32-wasi -{level:?} -w -lm", clang.get_program().display())
        }
    };
    format!("{compiler} -g {file} -o {output}")
}

/// A JSON Lines file that holds the tests.
pub fn suite_file(tests: &[Test]) -> PathBuf {
    let text: String = tests.iter().map(|it| serde_json::to_string(it).unwrap() + "\n").collect();
    cached_file("jsonl", &text)
}

/// A file that holds the text.
pub fn cached_file(extension: &str, text: &str) -> PathBuf {
    let path = build_folder("texts").join(format!("{:x}.{extension}", digest(text)));
    create_once(&path, |path| std::fs::write(path, text).unwrap())
}

/// The file appears whole, so tests that race for it at worst do the work twice.
pub(crate) fn create_once(path: &Path, create: impl FnOnce(&Path)) -> PathBuf {
    if !path.exists() {
        let scratch = tempfile::tempdir_in(path.parent().unwrap()).unwrap();
        let draft = scratch.path().join(path.file_name().unwrap());
        create(&draft);
        std::fs::rename(draft, path).unwrap();
    }
    path.to_owned()
}

pub(crate) fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

const fn edit(name: &'static str, from: &'static str, to: &'static str) -> Edit {
    Edit { name, from, to }
}
