//! Builds that are made from source: of a base revision, and of the working tree.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use ripple_core::diff::{Change, ChangeKind, Diff, Place};
use ripple_core::wasm::module::{MAX_MODULE_BYTES, Module};
use ripple_core::{Both, Side};

use crate::{System, inputs};

pub enum Recipe {
    /// A shell command that runs in `folder`, and the module that it leaves, relative to that.
    Command {
        command: String,
        folder: PathBuf,
        module: PathBuf,
    },
    Cargo(CargoOptions),
}

/// These mean what they mean to `cargo test`.
#[derive(Args, Clone)]
#[command(next_help_heading = "Cargo")]
pub struct CargoOptions {
    /// A package to check
    #[arg(long, short, value_name = "SPEC")]
    package: Vec<String>,
    /// Check every package in the workspace
    #[arg(long)]
    workspace: bool,
    /// A package to leave out
    #[arg(long, value_name = "SPEC")]
    exclude: Vec<String>,
    /// Only the library's unit tests
    #[arg(long)]
    lib: bool,
    /// Only this binary's unit tests
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Only this integration test
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Features to turn on, separated by commas or spaces
    #[arg(long, short = 'F', value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Leave the `default` feature off
    #[arg(long)]
    no_default_features: bool,
    /// Build with this profile, and with debug information
    #[arg(
        long,
        value_name = "NAME",
        default_value = "test",
        default_value_if("release", "true", "release")
    )]
    pub profile: String,
    /// The same as `--profile release`
    #[arg(long, short, conflicts_with = "profile")]
    release: bool,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// Require that the working tree's Cargo.lock is up to date
    #[arg(long)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
}

pub struct Built {
    pub pairs: Vec<BuiltPair>,
    /// The compiler saw the sources in `copy`, and the user has them in `root`.
    pub copy: PathBuf,
    pub root: PathBuf,
    /// Gives a file as it was built, by its path below `root`.
    pub source: SourceReader,
    pub edited: Vec<EditedFunction>,
    pub notes: Vec<String>,
}

pub type SourceReader = Box<dyn Fn(Side, &std::path::Path) -> Option<String>>;

pub struct BuiltPair {
    /// What tells this pair from the others, such as `tests/cli.rs`.
    pub label: String,
    /// The base may have no such test binary.
    pub old: Option<PathBuf>,
    pub new: PathBuf,
    /// Whether the base was built with today's tests.
    pub has_same_tests: bool,
    /// The folder in which the tests would run, relative to `root`.
    pub folder: PathBuf,
    /// The files under that folder which git does not ignore, relative to it.
    pub files: Vec<PathBuf>,
}

/// A function whose source differs. If no test calls it, no test binary holds it.
pub struct EditedFunction {
    pub name: String,
    pub file: String,
    pub lines: std::ops::RangeInclusive<u32>,
    pub first_edit: u32,
}

impl Built {
    pub fn diff(&self, system: &impl System, pair: &BuiltPair) -> Result<Arc<Diff>> {
        let load = |path: &PathBuf, name: &str| -> Result<_> {
            let mut module =
                Module::load(name, inputs::read(system, path, MAX_MODULE_BYTES as u64)?)?;
            module.relocate_sources(&self.copy, &self.root);
            Ok(Arc::new(module))
        };
        let new = load(&pair.new, &pair.label)?;
        let old =
            pair.old.as_ref().map(|old| load(old, &format!("{} (old)", pair.label))).transpose()?;
        let diff = Diff::new(Both { old: old.unwrap_or_else(|| new.clone()), new });
        inputs::protect_sources(system, &diff).map(|()| Arc::new(diff))
    }
}

impl EditedFunction {
    pub fn change(&self) -> Change {
        let place = Place {
            function: Some(self.name.clone()),
            file: Some(self.file.clone()),
            line: Some(self.first_edit),
            ..Place::default()
        };
        Change { kind: ChangeKind::Code, place, ..Change::default() }
    }
}

impl CargoOptions {
    /// The options that choose what is built and how, but not which test binaries.
    pub fn build_words(&self) -> Vec<String> {
        let flags = [
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--offline", self.offline),
        ];
        let profile = Vec::from_iter(Some(self.profile.clone()).filter(|it| it != "test"));
        let lists = [
            ("--package", &self.package),
            ("--exclude", &self.exclude),
            ("--features", &self.features),
            ("--profile", &profile),
        ];
        words(&flags, &lists)
    }

    pub fn target_words(&self) -> Vec<String> {
        words(&[("--lib", self.lib)], &[("--bin", &self.bin), ("--test", &self.test)])
    }
}

fn words(flags: &[(&str, bool)], lists: &[(&str, &Vec<String>)]) -> Vec<String> {
    let flags = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.to_string());
    let pairs = lists.iter().flat_map(|(name, values)| values.iter().map(move |it| [*name, it]));
    flags.chain(pairs.flatten().map(str::to_owned)).collect()
}
