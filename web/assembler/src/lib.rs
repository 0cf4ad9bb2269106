//! Turns the text format into the binary one. `js/assembler.ts` is the other half.
//!
//! It is a module apart from the analyzer, so that only a page which meets text downloads a parser.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(getter_with_clone)]
pub struct Assembled {
    pub binary: Vec<u8>,
    /// The JSON of its `TextLines`.
    pub lines: String,
}

#[wasm_bindgen]
pub fn assemble(name: &str, text: &[u8]) -> Result<Assembled, JsError> {
    let (binary, lines) = ripple_core::wasm::module::assemble(name, text)?;
    Ok(Assembled { binary, lines: serde_json::to_string(&lines)? })
}
