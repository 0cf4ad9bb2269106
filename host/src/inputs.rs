//! Reads modules and suites.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ripple_core::Side;
use ripple_core::diff::Diff;
use ripple_core::suite::recording::{self, Recordings};
use ripple_core::suite::{Argument, Bytes, Call, Suite, Test};
use ripple_core::wasm::module::Module;

use crate::System;
pub use crate::builds::module;
use crate::options::Tests;

/// The largest suite file, and the largest single input.
pub const MAX_INPUT_BYTES: u64 = 1 << 30;
const FILE_MARK: &str = "@@";

pub fn read(system: &impl System, path: &Path, limit: u64) -> Result<Vec<u8>> {
    system.read(path, limit).with_context(|| path.display().to_string())
}

/// Refuses an output that names a file which is read later, or by another program.
pub fn protect(system: &impl System, path: &Path) -> Result<()> {
    system.protect(path).with_context(|| path.display().to_string())
}

/// The same for the source files of two builds.
pub fn protect_sources(system: &impl System, diff: &Diff) -> Result<()> {
    let mut files = Side::BOTH.into_iter().flat_map(|side| diff.own_files(side));
    files.try_for_each(|file| protect(system, Path::new(file)))
}

/// A relative path with `/` between its parts. A byte that is not UTF-8 is spelled as in `\xff`, so
/// that different files keep different names.
pub fn portable_name(path: &Path) -> String {
    let spell = |part: &OsStr| -> String {
        let chunks = part.as_encoded_bytes().utf8_chunks();
        chunks.map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii())).collect()
    };
    Vec::from_iter(path.iter().map(spell)).join("/")
}

fn is_recording(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == recording::EXTENSION)
}

impl Tests {
    /// Of a folder of recordings, it takes those of `modules`.
    pub fn suite(&self, system: &impl System, modules: &[&Module]) -> Result<Suite> {
        let path = self.tests.as_deref().context("this command needs `--tests`")?;
        let name = path.display().to_string();
        if let Some(files) = system.files_under(path) {
            let files = files.with_context(|| name.clone())?;
            if files.iter().any(|file| is_recording(file))
                && self.args.is_none()
                && self.call.is_none()
            {
                let mut recordings = Recordings::new(modules);
                for path in files.iter().filter(|it| is_recording(it)).map(|it| path.join(it)) {
                    recordings.add_file(
                        &path.display().to_string(),
                        &read(system, &path, MAX_INPUT_BYTES)?,
                    )?;
                }
                return Ok(recordings.into_suite(&name)?);
            }
            let tests = files
                .iter()
                .map(|file| self.test_of_file(system, path, file))
                .collect::<Result<_>>()?;
            return Ok(Suite::new(&name, tests, |_| unreachable!("each file has been read"))?);
        }
        if self.args.is_some() || self.call.is_some() {
            bail!(
                "{name}: `--args` and `--call` are for a folder of inputs, and this is a file of tests"
            );
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut fixtures = HashMap::<String, Bytes>::new();
        let read_fixture = |path: &str| {
            if !fixtures.contains_key(path) {
                let bytes = read(system, &folder.join(path), MAX_INPUT_BYTES)
                    .map_err(|error| format!("{error:#}"))?;
                fixtures.insert(path.to_owned(), bytes.into());
            }
            Ok(fixtures[path].clone())
        };
        Ok(Suite::from_json_lines(&name, &read(system, path, MAX_INPUT_BYTES)?, read_fixture)?)
    }

    fn test_of_file(&self, system: &impl System, folder: &Path, file: &Path) -> Result<Test> {
        let bytes = Bytes::from(read(system, &folder.join(file), MAX_INPUT_BYTES)?);
        let args = shlex::split(self.args.as_deref().unwrap_or_default())
            .context("`--args` has an unclosed quote")?;
        let mut test = Test { name: portable_name(file), ..Test::default() };
        if let Some(export) = self.call.clone() {
            test.calls =
                Some(vec![Call { export, args: vec![Argument::Bytes { bytes }], returns: None }]);
        } else if args.iter().any(|arg| arg.contains(FILE_MARK)) {
            // Programs often tell a file's format by its extension.
            let input = Path::new("input")
                .with_extension(file.extension().unwrap_or_default())
                .display()
                .to_string();
            test.args = args.iter().map(|arg| arg.replace(FILE_MARK, &input)).collect();
            test.files.insert(input, bytes);
        } else {
            (test.args, test.stdin) = (args, bytes);
        }
        Ok(test)
    }
}

/// The root of the git repository that the current folder lies in.
pub fn repository_root(system: &impl System) -> Option<PathBuf> {
    let here = system.current_folder()?;
    here.ancestors().find(|it| system.modified(&it.join(".git")).is_some()).map(Path::to_owned)
}
