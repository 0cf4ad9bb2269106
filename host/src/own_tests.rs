//! The suite of a test binary.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ripple_core::diff::Diff;
use ripple_core::suite::Suite;
use ripple_core::suite::harness::{Harness, Surroundings, TestBinary};
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Subject};

use crate::options::Tests;
use crate::revisions::{BuiltPair, TestKind};
use crate::{System, inputs};

const MAX_FIXTURES: usize = 20_000;
const MAX_FIXTURE_BYTES: u64 = 1 << 29;

impl Tests {
    /// The suite that the options name, or else the test binary's own.
    pub async fn or_own(
        &self,
        system: &impl System,
        subject: Subject<'_>,
        limits: Limits,
    ) -> Result<Suite> {
        if self.tests.is_some() {
            return match subject {
                Subject::One(module) => self.suite(system, &[module]),
                Subject::Pair(diff) => Ok(self
                    .suite(system, &[&diff.modules.old, &diff.modules.new])?
                    .recorded_on_pair(diff)),
            };
        }
        ensure!(self.args.is_none() && self.call.is_none(), "`--args` and `--call` need `--tests`");
        let mut surroundings = Surroundings::default();
        if let Some(folder) = &self.files {
            let name = || folder.display().to_string();
            let files =
                system.files_under(folder).context("this is no folder").with_context(name)?;
            surroundings = read(system, folder, &files.with_context(name)?)?;
        }
        Ok(jobs::own_tests(subject, surroundings, limits).await?)
    }

    /// The same, but a program that has no harness is one test, as a file of C's `assert`s is.
    pub async fn or_own_or_main(
        &self,
        system: &impl System,
        diff: &Arc<Diff>,
        limits: Limits,
    ) -> Result<Suite> {
        let module = &diff.modules.new;
        if self.words().is_empty()
            && Harness::of(module).is_none()
            && module.exported_function("_start").is_some()
        {
            let program = TestBinary::new(Harness::Program, Surroundings::default());
            return Ok(program.into_suite(&module.name, &["main".to_owned()]));
        }
        self.or_own(system, Subject::Pair(diff), limits).await
    }
}

impl BuiltPair {
    /// The tests that this pair's modules hold, of which there may be none.
    pub async fn own_tests(&self, subject: Subject<'_>, limits: Limits) -> Result<Suite> {
        let surroundings = self.surroundings.new.clone();
        let mut program = TestBinary::new(Harness::Program, surroundings.clone());
        let names = match &self.kind {
            TestKind::Doctests { names, should_panic } => {
                program.should_panic.clone_from(should_panic);
                names
            }
            _ if Harness::of(subject.newest()).is_some() => {
                return Ok(jobs::own_tests_if_any(subject, surroundings, limits).await?);
            }
            TestKind::Unknown => bail!(
                "no suite was given, and {} is no test binary of Rust's or Go's. Name its inputs \
                 with `--tests`, or if it is a test program, set `test-code` in ripple.toml",
                self.label
            ),
            _ => std::slice::from_ref(&self.label),
        };
        // Many a test program in C prints its failures, and exits with 0 all the same.
        program.has_assertions = self.kind != TestKind::FromTestCode;
        Ok(program.into_suite(&self.label, names))
    }
}

fn read(system: &impl System, folder: &Path, files: &[PathBuf]) -> Result<Surroundings> {
    let too_much = || {
        let (folder, mebibytes) = (folder.display(), MAX_FIXTURE_BYTES >> 20);
        format!("{folder}: tests can be given at most {MAX_FIXTURES} files and {mebibytes} MiB")
    };
    ensure!(files.len() <= MAX_FIXTURES, too_much());
    let mut room = MAX_FIXTURE_BYTES;
    let fixture = |file: &PathBuf| {
        let bytes = inputs::read(system, &folder.join(file), MAX_FIXTURE_BYTES)?;
        room = room.checked_sub(bytes.len() as u64).with_context(too_much)?;
        Ok((inputs::portable_name(file), bytes.into()))
    };
    files.iter().map(fixture).collect()
}
