//! Builds that are made from source: of a base revision, and of the working tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use ripple_core::diff::Diff;
use ripple_core::diff::edits::{Base, Role, SourceEdits};
use ripple_core::propagation::LeftOut;
use ripple_core::suite::Suite;
use ripple_core::suite::harness::{Harness, Surroundings};
use ripple_core::wasm::module::{MAX_MODULE_BYTES, Module};
use ripple_core::wasm::source::DOCTESTS;
use ripple_core::{Both, Side};

use crate::{System, inputs};

pub enum Recipe {
    Command(CommandRecipe),
    /// Patterns of packages, as `go test` takes them.
    Go(Vec<String>),
    Cargo(CargoOptions),
}

pub struct CommandRecipe {
    /// For the shell, which runs in `folder`.
    pub command: String,
    pub folder: PathBuf,
    /// What the command leaves, relative to `folder`.
    pub module: PathBuf,
    /// Patterns for the files of tests, relative to `test_code_folder`.
    pub test_code: Option<Vec<String>>,
    pub test_code_folder: PathBuf,
}

/// These mean what they mean to `cargo test`.
#[derive(Args, Clone, Debug)]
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
    pub lib: bool,
    /// Only this binary's unit tests
    #[arg(long, value_name = "NAME")]
    pub bin: Vec<String>,
    /// Only this integration test
    #[arg(long, value_name = "NAME")]
    pub test: Vec<String>,
    /// Unit and integration tests, and no doctests
    #[arg(long)]
    tests: bool,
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
    /// Build for this version of WASI
    #[arg(long, value_name = "TRIPLE", default_value = TARGETS[0], value_parser = TARGETS)]
    pub target: String,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// Require that the working tree's Cargo.lock is up to date
    #[arg(long)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long)]
    pub offline: bool,
    /// The base keeps its own tests, so that an edit to a test is a change too.
    #[arg(skip)]
    pub base_keeps_its_tests: bool,
}

pub const TARGETS: [&str; 2] = ["wasm32-wasip1", "wasm32-wasip2"];

pub struct Built {
    pub pairs: Vec<BuiltPair>,
    /// The compiler saw the sources in `copy`, and the user has them in `root`.
    pub copy: PathBuf,
    pub root: PathBuf,
    /// Where the doctests were compiled.
    pub doctests: PathBuf,
    /// Gives a file as it was built, by its path below `root`.
    pub source: SourceReader,
    pub rebuild: Rebuilder,
    /// The files that differ between the sides, relative to `root`.
    pub changed: Vec<PathBuf>,
    /// Those of them that one side alone has.
    pub only_in: BTreeMap<PathBuf, Side>,
    pub left_out: Vec<LeftOut>,
    /// What the build knows some files and folders to be for. The longest path that fits counts.
    pub roles: Vec<(PathBuf, Role)>,
    /// Those that Cargo turned on, if it said.
    pub features: Option<BTreeSet<String>>,
    /// The names of all the files that went into the builds, where that is known.
    pub compiled_names: Option<BTreeSet<String>>,
    pub notes: Vec<String>,
}

pub type SourceReader = Box<dyn Fn(Side, &Path) -> Option<String>>;

/// Builds the pairs of these labels from the working tree, with some files replaced or removed. Gives
/// the modules that could be built, by label. They last until the next call.
pub type Rebuilder = Box<dyn Fn(&Replacements<'_>, &[&str]) -> Result<BTreeMap<String, PathBuf>>>;
/// By their paths below the root.
pub type Replacements<'a> = BTreeMap<&'a Path, Option<&'a str>>;

pub struct BuiltPair {
    /// What tells this pair from the others, such as `tests/cli.rs`.
    pub label: String,
    pub kind: TestKind,
    /// The base may have no such test binary.
    pub old: Option<PathBuf>,
    pub new: PathBuf,
    /// Whether the base was built with all of today's tests.
    pub has_same_tests: bool,
    /// Both builds are compared in today's. The base's have the files and variables that it had.
    pub surroundings: Both<Surroundings>,
}

#[derive(Clone, PartialEq)]
pub enum TestKind {
    /// What a command built: a test binary, or a program that needs a suite.
    Unknown,
    /// The same, built from `test-code`. A program is then a test of its own.
    FromTestCode,
    /// A test binary, or with `harness = false` a program that is one test.
    CargoTarget,
    /// A program that runs any one of these.
    Doctests { names: Vec<String>, should_panic: BTreeSet<String> },
}

impl Built {
    /// What a report puts before the names of a pair's tests, to keep them apart from the others'.
    pub fn test_prefix(&self, pair: &BuiltPair, suite: &Suite) -> String {
        let is_binary = |pair: &&BuiltPair| !matches!(pair.kind, TestKind::Doctests { .. });
        let is_one_test = suite.binary().is_some_and(|it| it.harness == Harness::Program);
        let has_others = self.pairs.iter().filter(is_binary).nth(1).is_some();
        if has_others && !is_one_test { format!("{}::", pair.label) } else { String::new() }
    }

    /// Whether any test so far has read one of today's files.
    pub fn has_been_read(&self, pair: &BuiltPair, path: &Path) -> bool {
        pair.surroundings
            .new
            .files
            .may_have_been_read(&inputs::portable_name(&self.copy.join(path)))
    }

    /// Compares a pair, and makes the source edits its changes.
    pub fn diff(
        &self,
        system: &impl System,
        pair: &BuiltPair,
        edits: &mut SourceEdits<'_>,
    ) -> Result<Arc<Diff>> {
        let new = self.load(system, Side::New, &pair.new, &pair.label)?;
        let (old, base) = match &pair.old {
            None => (new.clone(), Base::Missing),
            Some(old) => {
                let base = if pair.has_same_tests { Base::TodaysTests } else { Base::OwnTests };
                (self.load(system, Side::Old, old, &format!("{} (old)", pair.label))?, base)
            }
        };
        let diff = edits.compare(Both { old, new }, base);
        inputs::protect_sources(system, &diff).map(|()| Arc::new(diff))
    }

    /// Reads a module that was built, and gives its sources the paths that the user knows.
    pub fn load(
        &self,
        system: &impl System,
        side: Side,
        path: &Path,
        name: &str,
    ) -> Result<Arc<Module>> {
        let mut module = Module::load(name, inputs::read(system, path, MAX_MODULE_BYTES as u64)?)?;
        module.relocate_sources(&self.copy, &self.root);
        module.relocate_sources(&self.doctests, Path::new(DOCTESTS));
        module.locate_sources(&self.root, |path| (self.source)(side, path).is_some());
        Ok(Arc::new(module))
    }
}

impl CargoOptions {
    /// Doctests are not built, since a test runner cannot be given their names.
    pub fn for_selection(&self) -> CargoOptions {
        CargoOptions { base_keeps_its_tests: true, ..self.without_doctests() }
    }

    pub fn without_doctests(&self) -> CargoOptions {
        CargoOptions { tests: self.target_words().is_empty(), ..self.clone() }
    }

    /// The words that make the same builds on another command line.
    pub fn words(&self) -> Vec<String> {
        let manifest = Vec::from_iter(self.manifest_path.iter().map(|it| it.display().to_string()));
        let profile = Vec::from_iter(Some(self.profile.clone()).filter(|it| it != "test"));
        let others = words(
            &[("--tests", self.tests), ("--offline", self.offline)],
            &[("--manifest-path", &manifest), ("--profile", &profile)],
        );
        [self.package_words(), self.feature_words(), self.target_words(), others].concat()
    }

    pub fn package_words(&self) -> Vec<String> {
        let lists = [("--package", &self.package), ("--exclude", &self.exclude)];
        words(&[("--workspace", self.workspace)], &lists)
    }

    pub fn feature_words(&self) -> Vec<String> {
        let flags = [
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ];
        words(&flags, &[("--features", &self.features)])
    }

    /// Nothing, if every test binary is wanted.
    pub fn target_words(&self) -> Vec<String> {
        let words = words(&[("--lib", self.lib)], &[("--bin", &self.bin), ("--test", &self.test)]);
        if self.tests { Vec::new() } else { words }
    }
}

/// For when some part of a workspace does not build.
#[cfg(not(target_family = "wasm"))]
impl CargoOptions {
    pub fn wants_doctests(&self) -> bool {
        !self.tests && self.target_words().is_empty()
    }

    pub fn choose_packages(&mut self, names: Vec<String>) {
        (self.package, self.exclude, self.workspace) = (names, Vec::new(), false);
    }

    pub fn for_one_package(&self, name: &str, feature: Option<&str>) -> CargoOptions {
        let features = Vec::from_iter(feature.map(str::to_owned));
        let mut options = CargoOptions {
            features,
            all_features: false,
            no_default_features: true,
            ..self.clone()
        };
        options.choose_packages(vec![name.to_owned()]);
        options
    }

    pub fn remove_package(&mut self, name: &str) {
        self.package.retain(|spec| spec.split('@').next() != Some(name));
        self.retain_features(|feature| feature.split_once('/').is_none_or(|it| it.0 != name));
    }

    pub fn remove_feature(&mut self, name: &str) {
        self.retain_features(|feature| feature.rsplit('/').next() != Some(name));
    }

    fn retain_features(&mut self, is_kept: impl Fn(&str) -> bool) {
        let features = self.features.iter().flat_map(|list| list.split([',', ' ']));
        self.features = features.filter(|it| is_kept(it)).map(str::to_owned).collect();
    }
}

fn words(flags: &[(&str, bool)], lists: &[(&str, &Vec<String>)]) -> Vec<String> {
    let flags = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.to_string());
    let pairs = lists.iter().flat_map(|(name, values)| values.iter().map(move |it| [*name, it]));
    flags.chain(pairs.flatten().map(str::to_owned)).collect()
}
