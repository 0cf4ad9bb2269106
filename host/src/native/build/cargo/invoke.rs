//! Runs cargo in the copy, where it finds each side's own settings, and reads what it says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::diagnostic::{DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{
    Artifact, BuildScript, CompilerMessage, Message, Metadata, PackageId, Target,
};
use proc_macro2::LineColumn;
use ripple_core::suite::harness::Harness;

use super::{LOCK_FILE, tool};
use crate::inputs::portable_name;
use crate::native::build::announce;
use crate::native::build::backport::normalized;
use crate::native::build::folder::{BuildFolder, Finished};
use crate::native::build::git::Snapshot;
use crate::revisions::CargoOptions;

/// The lines of cargo's that are passed on as they come.
const PROGRESS: [&str; 5] = ["Blocking", "Compiling", "Downloaded", "Locking", "Updating"];

/// Paths are relative to the repository's root, but for `target`.
#[derive(Clone)]
pub struct Cargo<'a> {
    pub options: CargoOptions,
    pub folder: &'a BuildFolder,
    /// Where the user is.
    pub start: PathBuf,
    pub manifest: PathBuf,
    pub workspace: PathBuf,
    pub target: PathBuf,
    /// Values for `--config`.
    pub settings: Vec<String>,
}

/// What came of one build. A target's label is the path of its root file in the workspace.
#[derive(Default)]
pub struct Compiled {
    pub succeeded: bool,
    pub binaries: BTreeMap<String, Binary>,
    /// The root files of the tests that were built for this machine, as a procedural macro's are.
    pub native: Vec<PathBuf>,
    pub errors: Vec<Error>,
    pub build_scripts: Vec<BuildScript>,
    /// The folders of the repository's own packages that were compiled.
    pub packages: BTreeSet<PathBuf>,
    /// Those that are on in the repository's own packages.
    pub features: BTreeSet<String>,
    /// The names of the files that rustc read for those packages.
    names: BTreeSet<String>,
    has_own_build_script: bool,
    /// All but the sources that a build depends on. Cargo digests the compiler, flags, profile and
    /// features into the names of its files, and renews a dependency's file when that changes.
    pub circumstances: BTreeSet<String>,
    /// What cargo itself printed.
    pub log: String,
}

pub struct Binary {
    pub module: PathBuf,
    pub package_id: PackageId,
    /// The package's folder.
    pub package: PathBuf,
}

pub struct Error {
    /// Nothing for a target of a dependency.
    pub label: Option<String>,
    pub target: Target,
    pub message: String,
    pub rendered: String,
    /// The files and positions that it points at. Within a macro, that is where the macro is used.
    pub places: Vec<(String, LineColumn)>,
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The manifest that cargo would start from, and the workspace of that. Neither question makes
/// cargo write a lock file.
pub fn locate(options: &CargoOptions) -> Result<(PathBuf, Metadata)> {
    let ask = |question: &[&str]| {
        let manifest =
            options.manifest_path.iter().flat_map(|path| [Path::new("--manifest-path"), path]);
        let output =
            cargo().args(question).args(manifest).output().context("cargo cannot be run")?;
        ensure!(output.status.success(), complaint(&String::from_utf8_lossy(&output.stderr)));
        Ok(String::from_utf8(output.stdout)?)
    };
    let manifest = ask(&["locate-project", "--message-format=plain"])?;
    let metadata = ask(&["metadata", "--no-deps", "--format-version=1"])?;
    Ok((manifest.trim_end_matches(['\r', '\n']).into(), serde_json::from_str(&metadata)?))
}

/// Builds the tests for this machine where `cargo test` would, so that it finds them built.
pub fn native_tests(options: &CargoOptions) -> Result<Vec<String>> {
    let mut cargo = cargo();
    cargo
        .arg("test")
        .args(options.for_selection().words())
        .args(options.locked.then_some("--locked"));
    let listing =
        cargo.args(["--", "--list", "--format=terse"]).stderr(Stdio::inherit()).output()?;
    ensure!(listing.status.success(), "cargo cannot list the tests for this machine");
    Ok(Harness::Libtest.names(&listing.stdout, |_| true))
}

/// Cargo's first error, on one line.
pub fn complaint(log: &str) -> String {
    let first = log.split("\nerror: ").nth(usize::from(!log.starts_with("error: "))).unwrap_or(log);
    Vec::from_iter(first.trim_start_matches("error: ").split_whitespace()).join(" ")
}

/// Within a macro, that is where the macro is used.
pub fn where_written(span: &DiagnosticSpan) -> &DiagnosticSpan {
    span.expansion.as_ref().map_or(span, |it| where_written(&it.span))
}

impl Cargo<'_> {
    pub fn check_out(&self, snapshot: &Snapshot) -> Result<()> {
        self.folder.check_out(snapshot, &[LOCK_FILE])
    }

    /// Builds as many as it can of the chosen test binaries of what is checked out.
    pub fn build(&self) -> Result<Compiled> {
        let chosen = self.options.target_words();
        let mut first_try = None;
        if !chosen.is_empty() {
            let compiled = self.compile(self.command(&["test", "--no-run"])?.args(&chosen))?;
            if compiled.succeeded {
                return Ok(compiled);
            }
            first_try = Some(compiled);
        }
        // Only `build` goes on after an error, and it cannot choose among unit tests.
        let compiled = self.compile(&mut self.command(&["build", "--tests", "--keep-going"])?)?;
        Ok(first_try.filter(|_| compiled.binaries.is_empty()).unwrap_or(compiled))
    }

    /// The workspace of what is checked out, with its dependencies for WASI.
    pub fn metadata(&self, more: &[&str]) -> Result<Metadata> {
        let mut cargo = self.bare_command(&["metadata", "--format-version=1"])?;
        cargo
            .args(["--filter-platform", &self.options.target])
            .args(self.options.feature_words())
            .args(more);
        let finished = self.run(&mut cargo)?;
        ensure!(finished.status.success(), complaint(&finished.stderr));
        Ok(serde_json::from_str(&finished.stdout)?)
    }

    /// A subcommand that builds the chosen packages for WASI.
    pub fn command(&self, words: &[&str]) -> Result<Command> {
        let (mut cargo, profile) = (self.bare_command(words)?, &self.options.profile);
        cargo.args([
            "--message-format=json-diagnostic-rendered-ansi",
            "--target",
            &self.options.target,
        ]);
        cargo.args(["debug=2", "strip=false"].map(|it| format!("--config=profile.{profile}.{it}")));
        cargo.args(["--profile", profile]).arg("--target-dir").arg(&self.target);
        // The user may have settings that would mix our intermediate files with theirs.
        cargo.env("CARGO_BUILD_BUILD_DIR", &self.target);
        cargo.args(self.options.package_words()).args(self.options.feature_words());
        Ok(cargo)
    }

    fn bare_command(&self, words: &[&str]) -> Result<Command> {
        let (mut cargo, copy) = (cargo(), &self.folder.copy);
        // The base may lack the folder that the user is in.
        let start = copy.join(&self.start);
        cargo.current_dir(start.ancestors().find(|folder| folder.exists()).unwrap_or(copy));
        cargo.args(words).arg("--color=never").arg("--manifest-path");
        let manifest = Some(copy.join(&self.manifest)).filter(|it| it.exists());
        cargo.arg(manifest.unwrap_or_else(|| copy.join(&self.workspace).join("Cargo.toml")));
        cargo.args(self.settings.iter().flat_map(|setting| ["--config", setting]));
        cargo.args(self.options.offline.then_some("--offline"));
        tool::install(&mut cargo)?;
        Ok(cargo)
    }

    pub fn run(&self, cargo: &mut Command) -> Result<Finished> {
        self.folder.run(cargo, |line| {
            let parts = line.trim().split_once(' ');
            if let Some((verb, what)) = parts.filter(|(verb, _)| PROGRESS.contains(verb)) {
                // The path of the copy would mean nothing to the user.
                announce(verb, what.split(" (").next().unwrap_or(what));
            }
        })
    }

    pub fn compile(&self, cargo: &mut Command) -> Result<Compiled> {
        let Finished { status, stdout, stderr: log } = self.run(cargo)?;
        let mut compiled = Compiled { succeeded: status.success(), log, ..Compiled::default() };
        // Besides messages, there is whatever procedural macros print.
        for message in stdout.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match message {
                Message::CompilerArtifact(artifact) => self.take_artifact(artifact, &mut compiled),
                Message::CompilerMessage(message) => compiled.errors.extend(self.error(message)?),
                Message::BuildScriptExecuted(script) => compiled.build_scripts.push(script),
                _ => {}
            }
        }
        Ok(compiled)
    }

    fn take_artifact(&self, artifact: Artifact, compiled: &mut Compiled) {
        let package = Path::new(&artifact.manifest_path).parent().and_then(|it| self.in_copy(it));
        for file in &artifact.filenames {
            let written =
                package.is_none().then(|| file.metadata().and_then(|it| it.modified()).ok());
            compiled.circumstances.insert(format!("{file:?} {written:?}"));
        }
        let Some(package) = package else { return };
        compiled.packages.insert(package.clone());
        compiled.features.extend(artifact.features);
        compiled.names.extend(artifact.filenames.iter().flat_map(|it| names_read_for(it.as_ref())));
        compiled.has_own_build_script |= artifact.target.is_custom_build();
        let (target, is_test) = (&artifact.target, artifact.profile.test);
        let executable = artifact.executable.filter(|_| is_test && self.is_chosen(target));
        let Some((module, label)) = executable.zip(self.label(target)) else { return };
        if Path::new(&module).extension() == Some("wasm".as_ref()) {
            let binary = Binary { module: module.into(), package_id: artifact.package_id, package };
            compiled.binaries.insert(label, binary);
        } else {
            compiled.native.extend(self.in_copy(&target.src_path));
        }
    }

    fn error(
        &self,
        CompilerMessage { target, message, .. }: CompilerMessage,
    ) -> Result<Option<Error>> {
        ensure!(
            !message.children.iter().any(|it| it.message.contains("target may not be installed")),
            "the Rust target {0} is not installed. To add it: rustup target add {0}",
            self.options.target
        );
        let place = |span: &DiagnosticSpan| {
            let span = where_written(span);
            let file =
                self.in_copy(self.folder.copy.join(&self.workspace).join(&span.file_name))?;
            let column = span.column_start.saturating_sub(1);
            Some((portable_name(&file), LineColumn { line: span.line_start, column }))
        };
        let places = message.spans.iter().filter(|it| it.is_primary).filter_map(place).collect();
        let matters = message.level == DiagnosticLevel::Error
            && (!target.is_test() || self.is_chosen(&target));
        Ok(matters.then(|| Error {
            label: self.label(&target),
            rendered: message.rendered.unwrap_or_default(),
            message: message.message,
            places,
            target,
        }))
    }

    fn is_chosen(&self, target: &Target) -> bool {
        let CargoOptions { lib, bin, test, .. } = &self.options;
        let is_named = |patterns: &[String]| {
            patterns
                .iter()
                .any(|it| glob::Pattern::new(it).is_ok_and(|it| it.matches(&target.name)))
        };
        match target {
            _ if self.options.target_words().is_empty() => true,
            _ if target.is_test() => is_named(test),
            _ if target.is_bin() => is_named(bin),
            _ => *lib,
        }
    }

    /// The path within the repository.
    pub fn in_copy(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        normalized(path.as_ref()).strip_prefix(&self.folder.copy).ok().map(Path::to_owned)
    }

    fn label(&self, target: &Target) -> Option<String> {
        self.in_copy(&target.src_path).map(|path| self.label_of(&path))
    }

    pub fn label_of(&self, path: &Path) -> String {
        portable_name(path.strip_prefix(&self.workspace).unwrap_or(path))
    }
}

/// Beside `libNAME.rlib` or `NAME.wasm`, rustc leaves `NAME.d`, with a line `PATH:` for each input.
fn names_read_for(output: &Path) -> Vec<String> {
    let stem = output.file_stem().unwrap_or_default().to_string_lossy();
    let stems = [Some(&*stem), stem.strip_prefix("lib")].into_iter().flatten();
    let lists =
        stems.filter_map(|it| fs::read_to_string(output.with_file_name(format!("{it}.d"))).ok());
    let text = String::from_iter(lists).replace("\\ ", " ");
    let names =
        text.lines().filter_map(|it| Path::new(it.strip_suffix(':')?).file_name()?.to_str());
    names.map(str::to_owned).collect()
}

impl Compiled {
    /// Nothing if one of the repository's packages has a build script, which may read any file.
    pub fn all_names(&self) -> Option<BTreeSet<String>> {
        (!self.has_own_build_script).then(|| self.names.clone())
    }

    pub fn has_tests_of(&self, package: &PackageId) -> bool {
        self.binaries.values().any(|binary| binary.package_id == *package)
    }

    /// The names of the packages that failed to compile, or whose build scripts did.
    pub fn failed_packages(&self) -> BTreeSet<&str> {
        let openings =
            ["error: could not compile `", "error: failed to run custom build command for `"];
        let rests = self
            .log
            .lines()
            .filter_map(|line| openings.iter().find_map(|it| line.strip_prefix(it)));
        rests.filter_map(|rest| rest.split(['`', ' ']).next()).collect()
    }
}
