//! Writes the JavaScript and TypeScript glue for modules that were built with wasm-bindgen.
//!
//! The generator must have the very version of the crate. An installed `wasm-bindgen` command may
//! not; as a member of the workspace, this one shares the crate's lock file.

use anyhow::{Context, Result};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let folder = args.next().context("usage: bindgen FOLDER MODULE.wasm...")?;
    args.try_for_each(|module| {
        Bindgen::new()
            .input_path(&module)
            .web(true)?
            .typescript(true)
            .reset_state_function(true)
            .omit_default_module_path(true)
            .remove_name_section(true)
            .remove_producers_section(true)
            .generate(&folder)
            .with_context(|| module.clone())
    })
}
