//! `ripple.toml`: the options that a project always uses, and the changes that it accepts.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use ripple_core::propagation::{Accept, CheckReport, Gate, Verdict};
use serde::Deserialize;
use toml::Spanned;

use crate::System;
use crate::inputs::repository_root;
use crate::options::Tests;

const FILE_NAME: &str = "ripple.toml";
const MAX_BYTES: u64 = 1 << 24;

#[derive(Args)]
pub struct ConfigOption {
    /// A file of options and accepted changes [default: the nearest ripple.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// Paths are relative to the file's folder, in which `build` also runs.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub base: Option<String>,
    pub build: Option<String>,
    pub module: Option<PathBuf>,
    /// Patterns for the files that hold the tests of what `build` builds.
    pub test_code: Option<Vec<String>>,
    /// Parts of the names of tests to leave out.
    pub skip: Vec<String>,
    tests: Option<PathBuf>,
    args: Option<String>,
    call: Option<String>,
    require: Option<Verdict>,
    expect_same: bool,
    require_caught: bool,
    accept: Vec<Spanned<Accept>>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    text: String,
}

impl ConfigOption {
    /// The words that name the same file on another command line.
    pub fn words(&self) -> Option<String> {
        self.config.as_ref().map(|path| format!("--config={}", path.display()))
    }

    pub fn read(&self, system: &impl System) -> Result<Config> {
        let candidates = self.config.clone().map_or_else(|| nearest_first(system), |it| vec![it]);
        for path in candidates {
            match system.read(&path, MAX_BYTES) {
                Err(error) if error.kind() == ErrorKind::NotFound && self.config.is_none() => {}
                bytes => {
                    return Config::parse(
                        &path,
                        bytes.with_context(|| path.display().to_string())?,
                    );
                }
            }
        }
        Ok(Config::default())
    }
}

/// The search ends at the root of the repository. A file above that is somebody else's, and it
/// could name a command to run.
fn nearest_first(system: &impl System) -> Vec<PathBuf> {
    let here = system.current_folder().unwrap_or_default();
    let root = repository_root(system).and_then(|root| here.ancestors().position(|it| it == root));
    let path = |depth| std::iter::repeat_n("..", depth).chain([FILE_NAME]).collect();
    (0..=root.unwrap_or(0)).map(path).collect()
}

impl Config {
    fn parse(path: &Path, bytes: Vec<u8>) -> Result<Config> {
        let text = String::from_utf8(bytes).with_context(|| path.display().to_string())?;
        let config = toml::from_str(&text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            anyhow!("{}: {}", position(path, &text, offset), error.message())
        })?;
        let config = Config { path: path.to_owned(), text, ..config };
        if config.require.is_some() && config.expect_same {
            bail!("{}: `require` and `expect-same` exclude each other", path.display());
        }
        if config.skip.iter().any(String::is_empty) {
            bail!("{}: an empty name in `skip` would leave out every test", path.display());
        }
        if config.require_caught && (config.require.is_some() || config.expect_same) {
            bail!("{}: `require-caught` excludes `require` and `expect-same`", path.display());
        }
        for entry in &config.accept {
            entry
                .get_ref()
                .validate()
                .map_err(|cause| anyhow!("{}: {cause}", config.position(entry)))?;
        }
        Ok(config)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// A suite on the command line replaces this file's, along with its `args` or `call`.
    pub fn tests_unless(&self, given: Tests) -> Tests {
        let is_complete = given.args.is_some() || given.call.is_some();
        let tests = self.tests.as_ref().map(|path| self.folder().join(path));
        match given {
            Tests { tests: None, files: None, .. } if is_complete => Tests { tests, ..given },
            Tests { tests: None, files: None, .. } => {
                Tests { tests, args: self.args.clone(), call: self.call.clone(), ..given }
            }
            _ => given,
        }
    }

    pub fn gate(&self) -> Gate {
        Gate {
            require: self.require,
            expect_same: self.expect_same,
            require_caught: self.require_caught,
        }
    }

    pub fn accepts(&self) -> Vec<Accept> {
        self.accept.iter().map(|entry| entry.get_ref().clone()).collect()
    }

    /// Marks the accepted changes, and notes each entry that accepts nothing.
    pub fn accept(&self, report: &mut CheckReport) {
        for entry in &self.accept {
            if !entry.get_ref().apply(report) {
                report
                    .notes
                    .push(format!("{}: this `accept` matches no change", self.position(entry)));
            }
        }
    }

    fn position(&self, entry: &Spanned<Accept>) -> String {
        position(&self.path, &self.text, entry.span().start)
    }
}

fn position(path: &Path, text: &str, offset: usize) -> String {
    let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    format!("{}:{line}", path.display())
}
