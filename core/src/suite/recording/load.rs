//! Reads recorded files, each line of which is one instance, and makes tests of their parts.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::reads::join_reads;
use super::{Event, Part, RecordedRun, Recording};
use crate::suite::{Suite, SuiteError, Test};
use crate::wasm::module::Module;

pub const EXTENSION: &str = "recording";
const FORMAT_VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    format_version: u32,
    #[serde(default)]
    module: String,
}

#[derive(Deserialize)]
struct Stored {
    parts: Vec<StoredPart>,
}

#[derive(Deserialize)]
struct StoredPart {
    name: String,
    events: Vec<Event>,
}

/// Gathers the recordings of some builds into one suite.
pub struct Recordings<'a> {
    modules: &'a [&'a Module],
    tests: Vec<Test>,
    /// The index of each test.
    indices: FxHashMap<String, usize>,
    /// How many parts of each name each build has had.
    counts: FxHashMap<(String, String), u32>,
}

impl<'a> Recordings<'a> {
    pub fn new(modules: &'a [&'a Module]) -> Recordings<'a> {
        let (tests, indices, counts) = Default::default();
        Recordings { modules, tests, indices, counts }
    }

    /// Passes over the instances of other modules, such as those that a test framework uses.
    pub fn add_file(&mut self, name: &str, text: &[u8]) -> Result<(), SuiteError> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
        lines.filter(|(_, text)| !text.trim_ascii().is_empty()).try_for_each(|(line, text)| {
            let error = |cause| SuiteError { suite: name.to_owned(), line: Some(line), cause };
            self.add_instance(text).map_err(error)
        })
    }

    pub fn into_suite(self, name: &str) -> Result<Suite, SuiteError> {
        let is_recorded =
            |module| self.tests.iter().any(|test| test.recorded_runs.on(module).is_some());
        if let Some(module) = self.modules.iter().find(|module| !is_recorded(module)) {
            let cause = format!(
                "nothing here was recorded on {}: run the JavaScript tests on that very build, \
                 with WASM_RIPPLE_RECORDINGS set to this folder",
                module.name
            );
            return Err(SuiteError { suite: name.to_owned(), line: None, cause });
        }
        Ok(Suite { name: name.to_owned(), tests: self.tests })
    }

    fn add_instance(&mut self, text: &[u8]) -> Result<(), String> {
        let damaged = |error: serde_json::Error| {
            let cause = error.to_string().replace("at line 1 column", "at column");
            format!("the recording is damaged: {cause}")
        };
        let Header { format_version, module } = serde_json::from_slice(text).map_err(damaged)?;
        if format_version != FORMAT_VERSION {
            return Err(format!(
                "the recording has format version {format_version}, and this wasm-ripple reads \
                 version {FORMAT_VERSION}: record it again"
            ));
        }
        if self.modules.iter().all(|it| it.fingerprint() != module) {
            return Ok(());
        }
        let stored: Stored = serde_json::from_slice(text).map_err(damaged)?;
        let (mut events, mut parts) = (Vec::new(), Vec::new());
        for part in stored.parts {
            let first = events.len();
            events.extend(join_reads(part.events));
            let name = self.unique_name(&module, part.name);
            parts.push(Part { name, events: first..events.len() });
        }
        let (digest, addresses) = (Sha256::digest(text).into(), OnceLock::new());
        let recording = Arc::new(Recording { module, digest, events, parts, addresses });
        for (part, Part { name, .. }) in recording.parts.iter().enumerate() {
            let index = *self.indices.entry(name.clone()).or_insert_with(|| {
                self.tests.push(Test { name: name.clone(), ..Test::default() });
                self.tests.len() - 1
            });
            self.tests[index]
                .recorded_runs
                .0
                .push(RecordedRun { recording: recording.clone(), part });
        }
        Ok(())
    }

    /// Tests can share a name, and one test can use several instances.
    fn unique_name(&mut self, module: &str, name: String) -> String {
        let count = self.counts.entry((module.to_owned(), name.clone())).or_default();
        *count += 1;
        match *count {
            1 => name,
            count => self.unique_name(module, format!("{name} #{count}")),
        }
    }
}
