//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use ripple_core::augment::criteria::{DEFAULT_DISTANCE, MAX_DISTANCE};
use ripple_core::wasm::source::PathMapping;
use ripple_interp::Limits;
use ripple_interp::jobs::Workers;

#[derive(Args)]
pub struct Builds {
    /// The old build: a .wasm or .wat file
    pub old: PathBuf,
    /// The new build
    pub new: PathBuf,
    #[command(flatten)]
    pub sources: SourceOptions,
}

#[derive(Args)]
#[group(requires = "old")]
pub struct SourceOptions {
    /// Look for sources that the builds place under FROM in TO
    #[arg(long, value_name = "FROM=TO", help_heading = "Sources")]
    pub path_map: Vec<PathMapping>,
    /// Count the files that match as own code, even in a dependency
    #[arg(long, value_name = "GLOB", help_heading = "Sources")]
    pub include: Vec<String>,
    /// Count the files that match as library code, unless they hold a change
    #[arg(long, value_name = "GLOB", help_heading = "Sources")]
    pub exclude: Vec<String>,
    /// The old build's DWARF file or source map [default: the one beside it that it names]
    #[arg(long, value_name = "FILE", help_heading = "Sources")]
    pub old_debug: Option<PathBuf>,
    /// The same for the new build
    #[arg(long, value_name = "FILE", help_heading = "Sources")]
    pub new_debug: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
pub struct Tests {
    /// A JSON Lines file of tests, or a folder in which each file is the input of one
    /// [default: the module's own, if it is a test binary of Rust's or Go's]
    #[arg(long, value_name = "SUITE")]
    pub tests: Option<PathBuf>,
    /// A folder whose files a test binary's own tests may read
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["tests", "args", "call"])]
    pub files: Option<PathBuf>,
    /// The arguments for each test in a folder. `@@` stands for its file, which is otherwise standard input
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub args: Option<String>,
    /// Pass each file in a folder to this export, as a pointer and a length
    #[arg(long, value_name = "EXPORT", conflicts_with = "args")]
    pub call: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct Running {
    /// How many tests to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Stop a build after this many wasm instructions in one test [default: 10^10, or 10^12 in a
    /// test binary's own tests]
    #[arg(long, value_name = "STEPS")]
    max_steps: Option<u64>,
    /// Make `memory.grow` fail past this size
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().memory)]
    max_memory: u64,
    /// Stop a build whose calls nest deeper than this
    #[arg(long, value_name = "CALLS", default_value_t = Limits::default().call_depth)]
    max_depth: u32,
    /// Stop a build that writes more than this in one test
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().output)]
    max_output: u64,
    /// Follow values for this many steps once a test has reached a change, or for `all`. Past that,
    /// outputs are still compared, but a verdict may be too low
    #[arg(long, value_name = "STEPS", default_value_t = Limits::default().tracked_steps)]
    #[arg(value_parser = steps_or_all)]
    track_steps: u64,
}

fn steps_or_all(text: &str) -> Result<u64, &'static str> {
    if text == "all" { Ok(u64::MAX) } else { text.parse().map_err(|_| "give a number, or `all`") }
}

#[derive(Args)]
pub struct Engines {
    /// What runs a build by itself. The results are the same on each
    #[arg(long, value_enum, default_value_t = EngineChoice::Auto)]
    engine: EngineChoice,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum EngineChoice {
    /// Interpret until the suite proves long enough to gain by compiling
    Auto,
    Interp,
    /// Compile at once
    Wasmtime,
}

impl Engines {
    pub fn workers(
        &self,
        system: &impl crate::System,
        running: &Running,
    ) -> anyhow::Result<impl Workers> {
        let missing = || anyhow::anyhow!("`--engine wasmtime` needs the native command");
        let engine = system.engine(self.engine).ok_or_else(missing)?;
        Ok(system.workers(running.jobs).with_engine(engine))
    }
}

#[derive(Args)]
pub struct Distance {
    /// The most dependences in a chain, for the criteria `chain` and `prop`
    #[arg(long, value_name = "D", default_value_t = DEFAULT_DISTANCE)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_DISTANCE)))]
    pub distance: u32,
}

#[derive(Args)]
pub struct Format {
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
}

impl Running {
    pub fn limits(&self, tests: &Tests) -> Limits {
        let usual = Limits::default_for(tests.tests.is_none());
        Limits {
            steps: self.max_steps.unwrap_or(usual.steps),
            memory: self.max_memory,
            call_depth: self.max_depth,
            output: self.max_output,
            tracked_steps: self.track_steps,
            ..usual
        }
    }
}

impl Format {
    pub fn render(
        &self,
        report: &impl serde::Serialize,
        as_text: impl FnOnce() -> String,
    ) -> String {
        if self.json { crate::render::json(report) } else { as_text() }
    }
}

impl Builds {
    /// The words that name the same builds on another command line.
    pub fn words(&self) -> Vec<String> {
        let SourceOptions { path_map, include, exclude, old_debug, new_debug } = &self.sources;
        let text = |path: &PathBuf| path.display().to_string();
        let options: [(&str, Vec<String>); 5] = [
            ("--path-map", path_map.iter().map(ToString::to_string).collect()),
            ("--include", include.clone()),
            ("--exclude", exclude.clone()),
            ("--old-debug", old_debug.iter().map(text).collect()),
            ("--new-debug", new_debug.iter().map(text).collect()),
        ];
        let options = options.into_iter().flat_map(|(name, values)| {
            values.into_iter().flat_map(move |value| [name.to_owned(), value])
        });
        [text(&self.old), text(&self.new)].into_iter().chain(options).collect()
    }
}

impl Tests {
    /// The words that name the same suite on another command line.
    pub fn words(&self) -> Vec<String> {
        let options = [
            ("--tests", self.tests.as_ref().map(|path| path.display().to_string())),
            ("--files", self.files.as_ref().map(|path| path.display().to_string())),
            ("--args", self.args.clone()),
            ("--call", self.call.clone()),
        ];
        options
            .into_iter()
            .filter_map(|(name, value)| Some([name.to_owned(), value?]))
            .flatten()
            .collect()
    }
}
