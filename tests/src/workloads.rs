//! Long-running kernels in C and Rust, unoptimised and optimised, each with edits of several kinds.

use std::path::PathBuf;

use crate::command::finish;
use crate::toolchain::{clang, tool};
use crate::{build_folder, fixture};

/// For `--max-steps`: the longest tests take more than the default.
pub const ENOUGH_STEPS: &str = "1000000000000";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    C,
    Rust,
}

#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub language: Language,
    pub is_optimised: bool,
    pub export: &'static str,
    /// Enough to keep wasmi busy for a few tenths of a second.
    pub rounds: u32,
}

/// Each is the constant that the edit adds one to.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    InfectsEverything = 101,
    PartsPaths = 202,
    DiesEarly = 303,
    ReachedLate = 404,
    Unreached = 505,
}

pub fn all() -> Vec<Workload> {
    let sizes: [(_, _, &[u32]); 4] = [
        (Language::C, false, &[1200, 400, 2000, 2000, 1500, 1500]),
        (Language::C, true, &[3200, 1400, 7200, 6000, 5000, 4000]),
        (Language::Rust, false, &[120, 80, 400]),
        (Language::Rust, true, &[2400, 1400, 8000]),
    ];
    let workloads = sizes.into_iter().flat_map(|(language, is_optimised, rounds)| {
        let exports = ["parse", "sort", "floats", "lookup", "compress", "machine"];
        let exports = exports.into_iter().zip(rounds.iter().copied());
        exports.map(move |(export, rounds)| Workload { language, is_optimised, export, rounds })
    });
    workloads.collect()
}

impl Workload {
    pub fn name(&self) -> String {
        format!(
            "{:?} {} {}",
            self.language,
            if self.is_optimised { "optimised" } else { "debug" },
            self.export
        )
    }

    /// Builds the module, unless an earlier run has built it from the same source.
    pub fn module(&self, edit: Option<Edit>) -> PathBuf {
        let file = if self.language == Language::C { "kernels.c" } else { "kernels.rs" };
        let mut source = std::fs::read_to_string(fixture("workloads").join(file)).unwrap();
        let constant = edit.map_or(0, |edit| edit as u32);
        if edit.is_some() {
            source = source.replacen(&constant.to_string(), &(constant + 1).to_string(), 1);
        }
        let level = if self.is_optimised { "2" } else { "0" };
        let folder = build_folder(&format!("workloads/{file}-O{level}-{constant}"));
        let module = folder.join("kernels.wasm");
        if module.exists()
            && std::fs::read_to_string(folder.join(file)).is_ok_and(|built| built == source)
        {
            return module;
        }
        std::fs::write(folder.join(file), source).unwrap();
        let (mut compiler, flags) = match self.language {
            Language::C => {
                (clang(), format!("-O{level} -mexec-model=reactor -fdebug-compilation-dir=."))
            }
            Language::Rust => {
                let remap = format!("--remap-path-prefix={}=.", folder.display());
                let mut rustc = tool("rustc");
                rustc.arg(remap);
                (
                    rustc,
                    format!(
                        "-Copt-level={level} --edition=2024 --crate-type=cdylib --target=wasm32-unknown-unknown"
                    ),
                )
            }
        };
        finish(compiler.current_dir(&folder).args(flags.split(' ')).args([
            "-g",
            file,
            "-o",
            "kernels.wasm",
        ]))
        .succeeded();
        module
    }

    /// A suite of one long test.
    pub fn suite(&self) -> PathBuf {
        let Workload { export, rounds, .. } = self;
        let path = build_folder("workloads").join(format!("{export}-{rounds}.jsonl"));
        let test =
            serde_json::json!({"name": export, "calls": [{"export": export, "args": [rounds]}]});
        std::fs::write(&path, test.to_string()).unwrap();
        path
    }
}

/// A module whose export `run` takes a seed and a number of calls, and makes those to functions
/// picked at random. Each adds to one of 64 cells from another, so that changes mix without end.
pub fn shared_cells(functions: usize, changes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let bodies = String::from_iter((0..functions).map(|index| {
        let [to, from] = [(); 2].map(|()| 4 * random.u32(..64));
        let added = 2 * index + usize::from(index < changes);
        format!(
            "(func $f{index} (param i32) (i32.store (i32.const {to})
               (i32.add (i32.add (i32.load (i32.const {from})) (local.get 0)) (i32.const {added}))))\n"
        )
    }));
    let names = String::from_iter((0..functions).map(|index| format!(" $f{index}")));
    format!(
        r#"(module (memory 1) (table funcref (elem {names})) {bodies}
          (func (export "run") (param $state i32) (param $left i32) (result i32)
            (loop $call
              (local.set $state (i32.add (i32.mul (local.get $state) (i32.const 1664525)) (i32.const 1013904223)))
              (call_indirect (param i32) (local.get $left)
                (i32.rem_u (i32.shr_u (local.get $state) (i32.const 8)) (i32.const {functions})))
              (br_if $call (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
            (i32.load (i32.const 0))))"#
    )
}
