//! Tests, and the JSON Lines form in which a suite is stored.

mod bytes;
mod call;
pub mod difference;
mod faults;
pub mod harness;
mod live;
pub mod outputs;
pub mod recording;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use bytes::Bytes;
pub use call::{Argument, Call, Number, Returns};
pub use live::{CallerMemory, Importer, LiveImports};

use crate::wasm::module::{Import, Type};

pub struct Suite {
    /// What messages call the suite: usually its path.
    pub name: String,
    pub tests: Vec<Test>,
}

/// Everything that a module sees of the world during one test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(deny_unknown_fields)]
pub struct Test {
    pub name: String,
    /// Without the program's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "Bytes::is_empty")]
    pub stdin: Bytes,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Bytes>,
    /// Without calls, the test runs `_start`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<Vec<Call>>,
    /// What each import, named `module.name`, returns: one value after another, then the last again.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub imports: BTreeMap<String, Vec<Argument>>,
    /// These come before `imports`.
    #[serde(skip)]
    pub live_imports: Option<LiveImports>,
    /// What a JavaScript test did on each build that it was recorded on.
    #[serde(skip)]
    pub recorded_runs: recording::RecordedRuns,
    /// Set for a test binary's own test.
    #[serde(skip)]
    pub binary: Option<std::sync::Arc<harness::TestBinary>>,
    /// The patches to turn on before anything runs, if the module is a variant.
    #[serde(skip)]
    pub switches: Vec<u32>,
    /// Where the test stands in its suite's file.
    #[serde(skip)]
    pub line: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
#[error("{suite}{}: {cause}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct SuiteError {
    pub suite: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl Suite {
    /// `read` gives the bytes of a file that a test names by its path.
    pub fn new(
        name: &str,
        mut tests: Vec<Test>,
        mut read: impl FnMut(&str) -> Result<Bytes, String>,
    ) -> Result<Suite, SuiteError> {
        let error = |line, cause| SuiteError { suite: name.to_owned(), line, cause };
        if tests.is_empty() {
            return Err(error(None, "the suite has no tests".to_owned()));
        }
        let mut names = FxHashSet::default();
        if let Some(test) = tests.iter().find(|test| !names.insert(&test.name)) {
            return Err(error(test.line, format!("a second test is named `{}`", test.name)));
        }
        for test in &mut tests {
            let line = test.line;
            faults::check(test)
                .and_then(|()| test.inputs_mut().try_for_each(|bytes| bytes.resolve(&mut read)))
                .and_then(|()| {
                    let results = test.imports.values_mut().flatten();
                    results.filter_map(Argument::bytes_mut).try_for_each(|it| it.resolve(&mut read))
                })
                .map_err(|cause| error(line, cause))?;
        }
        Ok(Suite { name: name.to_owned(), tests })
    }

    pub fn from_json_lines(
        name: &str,
        text: &[u8],
        read: impl FnMut(&str) -> Result<Bytes, String>,
    ) -> Result<Suite, SuiteError> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
        let tests = lines.filter(|(_, text)| !text.trim_ascii().is_empty()).map(|(line, text)| {
            let error = |cause| SuiteError { suite: name.to_owned(), line: Some(line), cause };
            let test = faults::parse_line(text.trim_ascii_end()).map_err(error)?;
            Ok(Test { line: Some(line), ..test })
        });
        Suite::new(name, tests.collect::<Result<_, _>>()?, read)
    }

    pub fn error(&self, test: &Test, cause: &str) -> SuiteError {
        let cause = format!("test `{}`: {cause}", test.name);
        SuiteError { suite: self.name.clone(), line: test.line, cause }
    }
}

impl Test {
    /// The bits of an imported global: the first number that the test gives for it, or zero.
    pub fn imported_global(&self, import: &Import, ty: Type) -> u128 {
        let given = self.imports.get(&import.to_string()).and_then(|values| values.first());
        given.and_then(|value| value.bits(ty).ok()).unwrap_or(0)
    }

    /// Standard input, each file, and each call argument that is bytes.
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Bytes> {
        let arguments = self.calls.iter_mut().flatten().flat_map(|call| &mut call.args);
        let passed = arguments.filter_map(Argument::bytes_mut);
        std::iter::once(&mut self.stdin).chain(self.files.values_mut()).chain(passed)
    }
}
