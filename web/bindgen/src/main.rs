//! Writes the JavaScript and TypeScript glue for modules that were built with wasm-bindgen.
//!
//! The generator must have the very version of the crate. An installed `wasm-bindgen` command may
//! not; as a member of the workspace, this one shares the crate's lock file.

mod order;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let folder = paths.next().context("usage: bindgen FOLDER MODULE.wasm...")?;
    paths.try_for_each(|module| bind(&module, &folder).context(module.display().to_string()))
}

fn bind(module: &Path, folder: &Path) -> Result<()> {
    let mut bindgen = Bindgen::new();
    bindgen
        .input_path(module)
        .web(true)?
        .typescript(true)
        .reset_state_function(true)
        .omit_default_module_path(true)
        .remove_producers_section(true)
        .generate(folder)?;
    let bound = folder.join(format!("{}_bg.wasm", bindgen.stem()?));
    Ok(fs::write(&bound, order::by_name(&fs::read(&bound)?)?)?)
}
