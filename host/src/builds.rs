//! Reads modules together with their debug files, and compares two of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use ripple_core::diff::{Diff, DiffOptions};
use ripple_core::wasm::module::{MAX_MODULE_BYTES, Module};
use ripple_core::wasm::source::{PathFilter, embed_debug_file, embed_glue, named_debug_file};
use ripple_core::{Both, Side};

use crate::System;
use crate::inputs::{protect_sources, read};
use crate::options::{Builds, SourceOptions};

pub fn module(system: &impl System, path: &Path) -> Result<Arc<Module>> {
    let bytes = read(system, path, MAX_MODULE_BYTES as u64)?;
    let debug_file = debug_file_beside(system, path, &bytes);
    Ok(Arc::new(load(system, path, bytes, debug_file.as_deref())?))
}

impl Builds {
    pub fn diff(&self, system: &impl System) -> Result<Arc<Diff>> {
        self.sources.diff(system, Both { old: &self.old, new: &self.new })
    }
}

impl SourceOptions {
    pub fn diff(&self, system: &impl System, paths: Both<&Path>) -> Result<Arc<Diff>> {
        let own_files =
            PathFilter::new(&self.include, &self.exclude).map_err(|cause| anyhow!(cause))?;
        let mut bytes =
            Both::try_from_fn(|side| read(system, paths[side], MAX_MODULE_BYTES as u64))?;
        let mut beside = Both::from_fn(|side| debug_file_beside(system, paths[side], &bytes[side]));
        // A copy of an earlier build still names the file that the later build has overwritten.
        if beside.agree() && !bytes.agree() {
            beside.old = None;
        }
        let given = Both { old: &self.old_debug, new: &self.new_debug };
        let modules = Both::try_from_fn(|side: Side| {
            let debug_file = given[side].as_ref().or(beside[side].as_ref()).map(PathBuf::as_path);
            let mut module =
                load(system, paths[side], std::mem::take(&mut bytes[side]), debug_file)?;
            module.map_paths(&self.path_map);
            anyhow::Ok(Arc::new(module))
        })?;
        let diff = Diff::with_options(modules, &DiffOptions { own_files });
        protect_sources(system, &diff).map(|()| Arc::new(diff))
    }
}

fn load(
    system: &impl System,
    path: &Path,
    mut bytes: Vec<u8>,
    debug_file: Option<&Path>,
) -> Result<Module> {
    debug_file.into_iter().try_for_each(|file| embed(system, path, &mut bytes, file))?;
    embed_glue_beside(system, path, &mut bytes)?;
    Ok(Module::load(&path.display().to_string(), bytes)?)
}

/// Puts the debug file that lies beside a module into it, for a module that is about to be moved.
#[cfg(not(target_family = "wasm"))]
pub fn embed_debug_file_beside(system: &impl System, path: &Path) -> Result<()> {
    let mut bytes = read(system, path, MAX_MODULE_BYTES as u64)?;
    let len = bytes.len();
    if let Some(file) = debug_file_beside(system, path, &bytes) {
        embed(system, path, &mut bytes, &file)?;
    }
    embed_glue_beside(system, path, &mut bytes)?;
    if bytes.len() > len {
        system.write(path, &bytes)?;
    }
    Ok(())
}

fn embed_glue_beside(system: &impl System, path: &Path, bytes: &mut Vec<u8>) -> Result<()> {
    let script = path.with_extension("mjs");
    if system.modified(&script).is_some() {
        embed_glue(bytes, &read(system, &script, MAX_MODULE_BYTES as u64)?);
    }
    Ok(())
}

fn embed(system: &impl System, path: &Path, bytes: &mut Vec<u8>, file: &Path) -> Result<()> {
    let contents = read(system, file, MAX_MODULE_BYTES as u64)?;
    let folder = file.parent().unwrap_or(Path::new("")).display().to_string();
    embed_debug_file(bytes, &contents, &folder).map_err(|cause| {
        anyhow!("{}: cannot be the debug file of {}: {cause}", file.display(), path.display())
    })
}

/// Only the module's own folder is searched, whatever path or address the module gives.
fn debug_file_beside(system: &impl System, module: &Path, bytes: &[u8]) -> Option<PathBuf> {
    let name = named_debug_file(bytes)?.rsplit(['/', '\\']).next()?;
    let name = Path::new(name).file_name()?;
    let candidates = [module.with_added_extension("map"), module.with_file_name(name)];
    candidates.into_iter().find(|it| it != module && system.modified(it).is_some())
}
