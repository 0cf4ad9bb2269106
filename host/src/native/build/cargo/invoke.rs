//! Runs cargo on the copy, and reads what it says. It runs in the user's own folder, so that it
//! finds the user's toolchain and configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::messages::{Artifact, Diagnostic, Message, Metadata, Target};
use crate::System;
use crate::native::Native;
use crate::native::build::workshop::{git_path, stop_if_interrupted};
use crate::revisions::CargoOptions;

const TARGET: &str = "wasm32-wasip1";

pub struct Cargo<'a> {
    pub options: &'a CargoOptions,
    pub manifest: PathBuf,
    pub target: PathBuf,
    pub copy: &'a Path,
    /// Relative to the copy.
    pub workspace: &'a Path,
}

/// A test binary's label is the path of its root file in the workspace.
#[derive(Default)]
pub struct Compiled {
    pub succeeded: bool,
    pub binaries: BTreeMap<String, Binary>,
    /// The first error in each binary that has one.
    pub errors: BTreeMap<String, String>,
    /// All but the sources that a build depends on. Cargo digests the compiler, flags, profile and
    /// features into the names of its files, and renews a dependency's file when that changes.
    pub circumstances: BTreeSet<String>,
    lacks_target: bool,
}

pub struct Binary {
    pub module: PathBuf,
    /// The package's folder, relative to the copy.
    pub package: PathBuf,
    /// The options that ask cargo for this binary.
    pub selection: Vec<String>,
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
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = Vec::from_iter(complaint.trim_start_matches("error: ").split_whitespace());
        ensure!(output.status.success(), "{}", complaint.join(" "));
        Ok(String::from_utf8(output.stdout)?)
    };
    let manifest = ask(&["locate-project", "--message-format=plain"])?;
    let metadata = ask(&["metadata", "--no-deps", "--format-version=1"])?;
    Ok((manifest.trim_end_matches(['\r', '\n']).into(), serde_json::from_str(&metadata)?))
}

impl Cargo<'_> {
    pub fn build_working_tree(&self) -> Result<Compiled> {
        let mut words = self.targets();
        words.extend(self.options.locked.then(|| "--locked".to_owned()));
        let compiled = self.run(&words, true)?;
        ensure!(
            !compiled.lacks_target,
            "the Rust target {TARGET} is not installed. To add it: rustup target add {TARGET}"
        );
        ensure!(
            compiled.succeeded,
            "the tests do not build for {TARGET}. They are built in a copy of the repository, \
             which lacks the files that git ignores"
        );
        Ok(compiled)
    }

    /// The base may lack a test target that was asked for by name.
    pub fn build_base(&self) -> Result<Compiled> {
        let compiled = self.run(&["--tests".to_owned()], self.options.target_words().is_empty())?;
        if compiled.succeeded {
            return Ok(compiled);
        }
        let chosen =
            (!self.options.target_words().is_empty()).then(|| self.run(&self.targets(), true));
        chosen
            .transpose()?
            .filter(|it| it.succeeded)
            .with_context(|| format!("the base does not build for {TARGET}"))
    }

    /// Shows no errors, since the caller has another way.
    pub fn try_build(&self, targets: &[String]) -> Result<Compiled> {
        self.run(&or_all_tests(targets.to_vec()), false)
    }

    fn targets(&self) -> Vec<String> {
        or_all_tests(self.options.target_words())
    }

    fn run(&self, words: &[String], is_shown: bool) -> Result<Compiled> {
        let profile = &self.options.profile;
        let mut cargo = cargo();
        cargo.args([
            "test",
            "--no-run",
            "--message-format=json-diagnostic-rendered-ansi",
            "--target",
            TARGET,
        ]);
        cargo.args(["debug=2", "strip=false"].map(|it| format!("--config=profile.{profile}.{it}")));
        cargo.arg("--manifest-path").arg(&self.manifest).arg("--target-dir").arg(&self.target);
        cargo
            .args(self.options.build_words())
            .args(words)
            .stdin(Stdio::null())
            .stdout(Stdio::piped());
        let mut child =
            cargo.stderr(if is_shown { Stdio::inherit() } else { Stdio::null() }).spawn()?;

        let mut compiled = Compiled::default();
        for line in BufReader::new(child.stdout.take().context("no pipe")?).split(b'\n') {
            // Besides other messages, there is whatever procedural macros print.
            match serde_json::from_slice(&line?) {
                Ok(Message::CompilerArtifact(artifact)) => {
                    self.take_artifact(&artifact, &mut compiled)
                }
                Ok(Message::CompilerMessage { target, message }) if message.level == "error" => {
                    compiled.lacks_target |= says_target_is_missing(&message);
                    if is_shown && !compiled.lacks_target {
                        Native.print_error(message.rendered.as_deref().unwrap_or_default());
                    }
                    if let Some(label) = self.label(&target) {
                        compiled.errors.entry(label).or_insert(message.message);
                    }
                }
                _ => {}
            }
        }
        compiled.succeeded = child.wait()?.success();
        stop_if_interrupted()?;
        Ok(compiled)
    }

    fn take_artifact(&self, artifact: &Artifact, compiled: &mut Compiled) {
        let package =
            artifact.manifest_path.parent().and_then(|it| it.strip_prefix(self.copy).ok());
        for file in &artifact.filenames {
            let written =
                package.is_none().then(|| file.metadata().and_then(|it| it.modified()).ok());
            compiled.circumstances.insert(format!("{file:?} {written:?}"));
        }
        // The tests of a procedural macro are built for the host.
        let module =
            artifact.executable.as_ref().filter(|it| it.extension() == Some("wasm".as_ref()));
        if let Some((module, package)) = module.zip(package).filter(|_| artifact.profile.test)
            && let Some(label) = self.label(&artifact.target)
        {
            let selection = match &artifact.target {
                target if target.is("test") => vec![format!("--test={}", target.name)],
                target if target.is("bin") => vec![format!("--bin={}", target.name)],
                _ => vec!["--lib".to_owned()],
            };
            let binary = Binary { module: module.into(), package: package.into(), selection };
            compiled.binaries.insert(label, binary);
        }
    }

    fn label(&self, target: &Target) -> Option<String> {
        let path = target.src_path.strip_prefix(self.copy).ok()?;
        Some(git_path(path.strip_prefix(self.workspace).unwrap_or(path)))
    }
}

/// Without `--tests`, cargo would build the examples as well.
fn or_all_tests(targets: Vec<String>) -> Vec<String> {
    if targets.is_empty() { vec!["--tests".to_owned()] } else { targets }
}

fn says_target_is_missing(error: &Diagnostic) -> bool {
    error.children.iter().any(|note| note.message.contains("target may not be installed"))
}
