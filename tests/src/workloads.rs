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
    let sizes = [
        (Language::C, false, [1200, 400, 2000]),
        (Language::C, true, [3200, 1400, 7200]),
        (Language::Rust, false, [120, 80, 400]),
        (Language::Rust, true, [2400, 1400, 8000]),
    ];
    let workloads = sizes.into_iter().flat_map(|(language, is_optimised, rounds)| {
        let exports = ["parse", "sort", "floats"].into_iter().zip(rounds);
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
