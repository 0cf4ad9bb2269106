//! Keeps built modules where later builds leave them alone, and those of recent bases for later runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use anyhow::Result;
use ripple_core::propagation::LeftOut;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::announce;
use super::folder::{BuildFolder, digest};
use crate::System;
use crate::native::Native;

const CONTENTS: &str = "contents.json";

/// One kind of build, of which the last few are kept.
pub struct BuildCache {
    /// What the user is told has been reused.
    what: &'static str,
    kept: usize,
}

pub const BASES: BuildCache = BuildCache { what: "the base", kept: 4 };
pub const DOCTESTS: BuildCache = BuildCache { what: "the doctests", kept: 1 };

/// The modules of one build, by label. Each file is named by its digest, which shows any damage.
#[derive(Default, Serialize, Deserialize)]
pub struct Modules {
    #[serde(skip)]
    folder: PathBuf,
    names: BTreeMap<String, String>,
}

/// What is kept beside the modules of a base.
#[derive(Default, Serialize, Deserialize)]
pub struct BaseDetails {
    /// The labels of the modules that hold all of today's tests.
    pub with_todays_tests: BTreeSet<String>,
    pub notes: Vec<String>,
    pub left_out: Vec<LeftOut>,
}

impl BuildCache {
    /// Gives the modules and the result of `build`, which runs unless an earlier run with this `key`
    /// has left both intact.
    pub fn get_or_build<Details: Serialize + DeserializeOwned>(
        &self,
        folder: &BuildFolder,
        key: impl Debug,
        build: impl FnOnce(&mut Modules) -> Result<Details>,
    ) -> Result<(Modules, Details)> {
        let all = folder.path.join("modules").join(digest(self.what));
        let folder = all.join(digest((env!("CARGO_PKG_VERSION"), key)));
        let entry = match read(&folder) {
            Some(entry) => {
                announce("Cached", self.what);
                entry
            }
            None => {
                self.make_room(&all)?;
                let mut modules = Modules::in_folder(folder.clone())?;
                let details = build(&mut modules)?;
                (modules, details)
            }
        };
        // The time of this file says when the entry was last used.
        Native.write(&folder.join(CONTENTS), &serde_json::to_vec(&entry)?)?;
        Ok(entry)
    }

    fn make_room(&self, all: &Path) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(all).into_iter().flatten() {
            let folder = entry?.path();
            let used = folder.join(CONTENTS).metadata().and_then(|it| it.modified());
            entries.push((used.unwrap_or(SystemTime::UNIX_EPOCH), folder));
        }
        entries.sort();
        entries.iter().rev().skip(self.kept - 1).try_for_each(|(_, it)| fs::remove_dir_all(it))
    }
}

fn read<Details: DeserializeOwned>(folder: &Path) -> Option<(Modules, Details)> {
    let json = fs::read(folder.join(CONTENTS)).ok()?;
    let (Modules { names, .. }, details) = serde_json::from_slice(&json).ok()?;
    let is_intact =
        |name: &String| fs::read(folder.join(name)).is_ok_and(|it| name_of(&it) == *name);
    names.values().all(is_intact).then(|| (Modules { folder: folder.to_owned(), names }, details))
}

fn name_of(module: &[u8]) -> String {
    format!("{:.32x}.wasm", Sha256::digest(module))
}

impl Modules {
    /// An empty set that lasts until the next run.
    pub fn uncached(folder: &BuildFolder, name: &str) -> io::Result<Modules> {
        Modules::in_folder(folder.path.join("modules").join(name))
    }

    fn in_folder(folder: PathBuf) -> io::Result<Modules> {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Modules { folder, names: BTreeMap::new() })
    }

    pub fn add(&mut self, label: &str, module: &Path) -> io::Result<()> {
        let bytes = fs::read(module)?;
        let name = name_of(&bytes);
        fs::write(self.folder.join(&name), bytes)?;
        self.names.insert(label.to_owned(), name);
        Ok(())
    }

    pub fn get(&self, label: &str) -> Option<PathBuf> {
        self.names.get(label).map(|name| self.folder.join(name))
    }
}
