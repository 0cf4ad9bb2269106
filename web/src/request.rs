//! What every job that runs tests is given.

use std::collections::BTreeMap;

use js_sys::Function;
use ripple_core::suite::recording::Recordings;
use ripple_core::suite::{Bytes, Suite, SuiteError, Test};
use ripple_core::wasm::module::Module;
use ripple_interp::Limits;
use ripple_interp::jobs::{self, Subject};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::imports;
use crate::values::{from_js, options};

#[wasm_bindgen]
pub struct Request {
    /// What errors call the tests.
    name: String,
    source: Source,
    files: Vec<(String, Bytes)>,
    limits: Limits,
}

enum Source {
    Listed(Suite),
    /// The files are recordings of JavaScript tests.
    Recorded,
    /// The module is a test binary, and its tests may read the files.
    Own,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GivenLimits {
    steps: Option<u64>,
    memory: Option<u64>,
    call_depth: Option<u32>,
    output: Option<u64>,
    tracked_steps: Option<u64>,
}

#[wasm_bindgen]
impl Request {
    /// `files` maps each path that the suite names to its bytes.
    #[wasm_bindgen(js_name = ofJsonLines)]
    pub fn of_json_lines(
        name: &str,
        text: &[u8],
        files: JsValue,
        limits: JsValue,
    ) -> Result<Request, JsError> {
        let files: Option<BTreeMap<String, Bytes>> = options(files)?;
        let read = |path: &str| match &files {
            Some(files) => {
                let bytes = files.get(path.trim_start_matches("./")).cloned();
                bytes.ok_or_else(|| format!("`{path}` is not among the files given with the suite"))
            }
            None => refuse_to_read(path),
        };
        Request::new(name, Source::Listed(Suite::from_json_lines(name, text, read)?), limits)
    }

    /// Errors number the tests from 1, as if each were a line.
    #[wasm_bindgen(js_name = ofTests)]
    pub fn of_tests(name: &str, tests: Vec<JsValue>, limits: JsValue) -> Result<Request, JsError> {
        let tests = (1..).map(Some).zip(tests).map(|(line, test)| match from_js::<Test>(test) {
            Ok(test) => Ok(Test { line, ..test }),
            Err(cause) => Err(SuiteError { suite: name.to_owned(), line, cause }),
        });
        let suite = Suite::new(name, tests.collect::<Result<_, _>>()?, refuse_to_read)?;
        Request::new(name, Source::Listed(suite), limits)
    }

    pub fn recorded(name: &str, limits: JsValue) -> Result<Request, JsError> {
        Request::new(name, Source::Recorded, limits)
    }

    pub fn own(name: &str, limits: JsValue) -> Result<Request, JsError> {
        Request::new(name, Source::Own, limits)
    }

    #[wasm_bindgen(js_name = addFile)]
    pub fn add_file(&mut self, path: String, bytes: &[u8]) {
        self.files.push((path, bytes.into()));
    }

    #[wasm_bindgen(js_name = setImports)]
    pub fn set_imports(&mut self, test: usize, instantiate: Function) {
        if let Source::Listed(suite) = &mut self.source {
            suite.tests[test].live_imports = Some(imports::live(instantiate));
        }
    }
}

impl Request {
    fn new(name: &str, source: Source, given: JsValue) -> Result<Request, JsError> {
        let usual = Limits::default_for(matches!(source, Source::Own));
        let limits = limits(given, usual)?;
        Ok(Request { name: name.to_owned(), source, files: Vec::new(), limits })
    }

    pub fn is_own(&self) -> bool {
        matches!(self.source, Source::Own)
    }

    /// The tests to run on the subject, and their limits.
    pub async fn open(self, subject: Subject<'_>) -> Result<(Suite, Limits), JsError> {
        let suite = match (self.source, subject) {
            (Source::Listed(suite), _) => suite,
            (Source::Recorded, Subject::One(module)) => {
                recorded(&self.name, &self.files, &[module])?
            }
            (Source::Recorded, Subject::Pair(diff)) => {
                recorded(&self.name, &self.files, &[&diff.modules.old, &diff.modules.new])?
                    .recorded_on_pair(diff)
            }
            (Source::Own, _) => {
                jobs::own_tests(subject, self.files.into_iter().collect(), self.limits).await?
            }
        };
        Ok((suite, self.limits))
    }

    /// The same, with only the test of this name.
    pub async fn open_one(
        self,
        subject: Subject<'_>,
        name: &str,
    ) -> Result<(Suite, Limits), JsError> {
        let (mut suite, limits) = self.open(subject).await?;
        suite.tests.retain(|test| test.name == name);
        if suite.tests.is_empty() {
            return Err(JsError::new(&format!("{}: no test is named `{name}`", suite.name)));
        }
        Ok((suite, limits))
    }
}

fn recorded(
    name: &str,
    files: &[(String, Bytes)],
    modules: &[&Module],
) -> Result<Suite, SuiteError> {
    let mut recordings = Recordings::new(modules);
    files.iter().try_for_each(|(path, text)| recordings.add_file(path, text))?;
    recordings.into_suite(name)
}

pub fn limits(given: JsValue, default: Limits) -> Result<Limits, JsError> {
    let given: GivenLimits = options(given)?;
    Ok(Limits {
        steps: given.steps.unwrap_or(default.steps),
        memory: given.memory.unwrap_or(default.memory),
        call_depth: given.call_depth.unwrap_or(default.call_depth),
        output: given.output.unwrap_or(default.output),
        tracked_steps: given.tracked_steps.unwrap_or(default.tracked_steps),
        ..default
    })
}

fn refuse_to_read(path: &str) -> Result<Bytes, String> {
    Err(format!("the package reads no files, so pass the bytes of `{path}` in its place"))
}
