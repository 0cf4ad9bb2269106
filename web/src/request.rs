//! What every job that runs tests is given.

use ripple_core::suite::Suite;
use ripple_interp::Limits;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use crate::imports::{self, ImportFactory};

#[wasm_bindgen]
pub struct Request {
    pub(crate) suite: Suite,
    pub(crate) limits: Limits,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GivenLimits {
    steps: Option<u64>,
    memory: Option<u64>,
    call_depth: Option<u32>,
    output: Option<u64>,
}

#[wasm_bindgen]
impl Request {
    /// `tests` is JSON Lines, and `limits` is JSON.
    #[wasm_bindgen(constructor)]
    pub fn new(name: &str, tests: &str, limits: &str) -> Result<Request, JsError> {
        let suite = Suite::from_json_lines(name, tests.as_bytes(), |path| {
            Err(format!("the package reads no files, so pass the bytes of `{path}` in its place"))
        })?;
        Ok(Request { suite, limits: self::limits(limits)? })
    }

    #[wasm_bindgen(js_name = setImports)]
    pub fn set_imports(&mut self, test: usize, factory: ImportFactory) {
        self.suite.tests[test].live_imports = Some(imports::live(factory));
    }
}

pub fn limits(json: &str) -> Result<Limits, JsError> {
    let (given, default): (GivenLimits, _) = (options(json)?, Limits::default());
    Ok(Limits {
        steps: given.steps.unwrap_or(default.steps),
        memory: given.memory.unwrap_or(default.memory),
        call_depth: given.call_depth.unwrap_or(default.call_depth),
        output: given.output.unwrap_or(default.output),
    })
}

pub fn options<Options: DeserializeOwned>(json: &str) -> Result<Options, JsError> {
    serde_json::from_str(json).map_err(|error| JsError::new(&format!("options {json}: {error}")))
}
