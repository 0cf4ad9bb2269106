//! Reads JavaScript values as Rust ones. `js/plain.ts` prepares them.

use serde::de::{DeserializeOwned, value};
use serde_value::{Value, ValueDeserializer};
use wasm_bindgen::prelude::*;

/// By itself, serde-wasm-bindgen asks an object only for the fields that it expects, and would
/// pass over a misspelt one. Reading the whole value first lets `deny_unknown_fields` work.
pub fn from_js<T: DeserializeOwned>(given: JsValue) -> Result<T, String> {
    let whole: Value = serde_wasm_bindgen::from_value(given).map_err(|error| error.to_string())?;
    T::deserialize(ValueDeserializer::<value::Error>::new(whole)).map_err(|error| error.to_string())
}

pub fn options<Options: DeserializeOwned>(given: JsValue) -> Result<Options, JsError> {
    from_js(given).map_err(|cause| JsError::new(&format!("options: {cause}")))
}
