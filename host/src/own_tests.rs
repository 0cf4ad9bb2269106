//! The suite of a test binary, and the files that its tests may read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ripple_core::suite::harness::mentions;
use ripple_core::suite::{Bytes, Suite};
use ripple_core::wasm::module::Module;
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Subject};

use crate::options::Tests;
use crate::revisions::{Built, BuiltPair};
use crate::{System, inputs};

type Fixtures = BTreeMap<String, Bytes>;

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
        let mut fixtures = Fixtures::new();
        if let Some(folder) = &self.files {
            let name = || folder.display().to_string();
            let files =
                system.files_under(folder).context("this is no folder").with_context(name)?;
            fixtures = read(system, folder, &files.with_context(name)?)?;
        }
        let suite = jobs::own_tests(subject, fixtures, limits).await?;
        ensure!(!suite.tests.is_empty(), "{}: the test binary has no tests", suite.name);
        Ok(suite)
    }
}

/// Tests expect to run in their package's folder. Each instance starts with a file system of its
/// own, so it gets only the files and folders that the module could ask for by name.
pub fn package_files(
    system: &impl System,
    built: &Built,
    pair: &BuiltPair,
    module: &Module,
) -> Result<Fixtures> {
    let mut is_mentioned = BTreeMap::new();
    let mut files = pair.files.clone();
    files.retain(|path| {
        let top = path.iter().next().unwrap_or_default().to_string_lossy().into_owned();
        !path.extension().is_some_and(|extension| extension == "rs" || extension == "go")
            && *is_mentioned.entry(top).or_insert_with_key(|top| mentions(module, top))
    });
    let folder = built.root.join(&pair.folder);
    let mut fixtures = read(system, &folder, &files)?;
    // A path may start from `env!("CARGO_MANIFEST_DIR")`, which is in the copy.
    let compiled_in =
        built.copy.join(&pair.folder).components().collect::<PathBuf>().display().to_string();
    if mentions(module, &compiled_in) {
        let absolute = fixtures.clone().into_iter();
        fixtures.extend(absolute.map(|(path, bytes)| (format!("{compiled_in}/{path}"), bytes)));
    }
    Ok(fixtures)
}

fn read(system: &impl System, folder: &Path, files: &[PathBuf]) -> Result<Fixtures> {
    let too_much = || {
        let (folder, mebibytes) = (folder.display(), MAX_FIXTURE_BYTES >> 20);
        format!("{folder}: tests can be given at most {MAX_FIXTURES} files and {mebibytes} MiB")
    };
    ensure!(files.len() <= MAX_FIXTURES, too_much());
    let mut room = MAX_FIXTURE_BYTES;
    let fixture = |file: &PathBuf| {
        let bytes = inputs::read(system, &folder.join(file), MAX_FIXTURE_BYTES)?;
        room = room.checked_sub(bytes.len() as u64).with_context(too_much)?;
        let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy()).collect();
        Ok((parts.join("/"), bytes.into()))
    };
    files.iter().map(fixture).collect()
}
