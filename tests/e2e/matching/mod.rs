//! `diff` reports every real change, and none of a rebuild's noise.

mod edits;
mod mutants;
mod noise;
mod pairs;
mod references;
mod renaming;
mod sources;
mod spills;
mod test_code;

use std::path::Path;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::{Change, Diff};
use ripple_core::wasm::module::Module;
use ripple_core::wasm::source::embed_debug_file;

fn changes(old: &Path, new: &Path) -> Vec<Change> {
    Diff::new(Both { old, new }.map(load)).changes.values().cloned().collect()
}

fn load(path: &Path) -> Arc<Module> {
    let mut bytes = std::fs::read(path).unwrap();
    if let Ok(map) = std::fs::read(path.with_added_extension("map")) {
        embed_debug_file(&mut bytes, &map, "").unwrap();
    }
    Arc::new(Module::load(&path.display().to_string(), bytes).unwrap())
}

/// The functions that hold any part of a change, by their new names. Sorted.
fn edited_functions(old: &Path, new: &Path) -> Vec<String> {
    let diff = Diff::new(Both { old, new }.map(load));
    let edited = diff.functions.iter().filter(|it| diff.is_edited(ripple_core::Side::New, it.new));
    let mut names: Vec<_> = edited.map(|it| diff.modules.new.function_name(it.new)).collect();
    names.sort();
    names
}
