//! Turns the text format, or a component, into a core module. `js/assembler.ts` is the other half.
//!
//! It is a module apart from the analyzer, so that only a page which meets one downloads a parser.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(getter_with_clone)]
pub struct Assembled {
    pub binary: Vec<u8>,
    /// The JSON of its `TextLines`, if it was a module's text.
    pub lines: Option<String>,
}

#[wasm_bindgen]
pub fn assemble(name: &str, bytes: Vec<u8>) -> Result<Assembled, JsError> {
    let (binary, lines) = ripple_core::wasm::module::to_binary(name, bytes)?;
    Ok(Assembled { binary, lines: lines.as_ref().map(serde_json::to_string).transpose()? })
}
