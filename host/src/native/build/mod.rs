//! Builds a base revision and the working tree, without touching the user's files.
//!
//! Both are built in turn in one copy of the sources, so that they share their dependencies and
//! have the same paths compiled in. Building in place was declined: a build may write anywhere, and
//! an interrupted `git stash` leaves the user's work hidden.

mod backport;
mod cache;
mod cargo;
mod command;
mod files;
mod folder;
mod git;
mod go;
mod mixes;
mod rust_source;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};
pub use cargo::{native_tests, run_as_tool};
use ripple_core::propagation::LeftOut;
use ripple_core::{Both, Side};

use self::folder::BuildFolder;
use self::git::Snapshot;
use self::mixes::BuildMix;
use super::{Native, is_interrupted};
use crate::inputs::portable_name;
use crate::revisions::{Built, Recipe};
use crate::{System, render};

pub fn build(base: Option<&str>, recipe: &Recipe) -> Result<Built> {
    match recipe {
        Recipe::Command(recipe) => command::build(base, recipe),
        Recipe::Go(packages) => go::build(base, packages),
        Recipe::Cargo(options) => cargo::build(base, options),
    }
}

/// What every recipe's result has, before its pairs are added.
fn without_pairs(
    folder: BuildFolder,
    sources: Both<Snapshot>,
    (today, build_mix): (Snapshot, BuildMix),
) -> Built {
    let folder = Rc::new(folder);
    let rebuild = mixes::rebuilder(folder.clone(), today, build_mix);
    let files = sources.map(|snapshot| snapshot.files);
    let paths = std::collections::BTreeSet::from_iter(files.old.keys().chain(files.new.keys()));
    let changed = paths.iter().copied().filter(|&path| files.old.get(path) != files.new.get(path));
    let only_in = changed.clone().filter_map(|path| {
        let lacking = Side::BOTH.into_iter().find(|&side| !files[side].contains_key(path))?;
        Some((path.into(), lacking.other()))
    });
    let (only_in, changed) = (only_in.collect(), changed.map(PathBuf::from).collect());
    let (copy, root) = (folder.copy.clone(), folder.git.root.clone());
    let doctests = folder.doctests();
    // This keeps the folder, and so its lock, for as long as the modules in it are in use.
    let source = move |side: Side, path: &Path| {
        folder.git.read(files[side].get(&portable_name(path))?).ok()?
    };
    let (pairs, roles, features, compiled_names, notes, left_out) = Default::default();
    let source = Box::new(source);
    Built {
        pairs,
        copy,
        root,
        doctests,
        source,
        rebuild,
        changed,
        only_in,
        roles,
        features,
        compiled_names,
        notes,
        left_out,
    }
}

/// Puts the file or package that a test is in before its name.
fn within(place: &str, test: LeftOut) -> LeftOut {
    LeftOut { name: format!("{place}::{}", test.name), ..test }
}

fn announce(verb: &str, what: &str) {
    Native.print_error(&render::progress(verb, &render::text(what)));
}

fn stop_if_interrupted() -> Result<()> {
    ensure!(!is_interrupted(), "interrupted");
    Ok(())
}
