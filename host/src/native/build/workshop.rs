//! The folder in which a project is built: a copy of its sources, and the modules of recent bases.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use ripple_core::{Both, Side};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::git::{Entries, Git, Tree};
use crate::System;
use crate::native::{Native, cache_folder, is_interrupted};
use crate::render;
use crate::revisions::{Built, BuiltPair};

const BASES_KEPT: usize = 4;
/// Cargo looks for a workspace no higher than `target/package`, so one around the cache is not found.
const COPY: &str = "target/package/source";
const CONTENTS: &str = "contents.json";

pub struct Workshop {
    pub git: Git,
    pub copy: PathBuf,
    folder: PathBuf,
    /// Other runs wait for it. The system lets go of it however this one ends.
    lock: File,
}

/// The modules of one revision, which later builds leave alone.
#[derive(Default, Serialize, Deserialize)]
pub struct Shelf {
    #[serde(skip)]
    folder: PathBuf,
    /// File names by label.
    modules: BTreeMap<String, String>,
    /// The labels of the modules that hold today's tests.
    pub with_todays_tests: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl Workshop {
    /// Runs that give the same `purpose` share a folder.
    pub fn open(root: &Path, purpose: impl Debug) -> Result<Workshop> {
        let cache = cache_folder().context("there is no cache folder to build in")?;
        let folder = cache.join("builds").join(digest(purpose));
        fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
        let folder = dunce::canonicalize(folder)?;
        let lock = File::create(folder.join("lock"))?;
        if lock.try_lock().is_err() {
            announce("Waiting", "for another run on this project");
            lock.lock()?;
        }
        Git::reset(&folder.join("git"))?;
        let git = Git::open(root, &folder.join("git"))?;
        Ok(Workshop { git, copy: folder.join(COPY), folder, lock })
    }

    pub fn check_out(&self, tree: &Tree, kept: &[&str]) -> Result<()> {
        stop_if_interrupted()?;
        self.git.check_out(tree, &self.copy, kept)
    }

    /// An empty shelf, for the working tree.
    pub fn shelf(&self) -> Result<Shelf> {
        Shelf::empty(self.folder.join("new"))
    }

    /// The shelf of a base. It is filled only if no earlier run with this `key` has filled it.
    pub fn base(
        &self,
        key: impl Debug,
        fill: impl FnOnce(&mut Shelf) -> Result<()>,
    ) -> Result<Shelf> {
        let folder = self.folder.join("bases").join(digest((env!("CARGO_PKG_VERSION"), key)));
        let contents = folder.join(CONTENTS);
        let stored = fs::read(&contents).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let shelf = match stored.map(|stored| Shelf { folder: folder.clone(), ..stored }) {
            Some(shelf) if shelf.modules.values().all(|name| folder.join(name).exists()) => {
                announce("Cached", "the base");
                shelf
            }
            _ => {
                let mut shelf = Shelf::empty(folder)?;
                fill(&mut shelf)?;
                // A build that Ctrl-C ended says nothing about whether the sources compile.
                stop_if_interrupted()?;
                shelf
            }
        };
        Native.write(&contents, &serde_json::to_vec(&shelf)?)?;
        self.forget_old_bases()?;
        Ok(shelf)
    }

    fn forget_old_bases(&self) -> Result<()> {
        let mut bases = Vec::new();
        for entry in fs::read_dir(self.folder.join("bases"))? {
            let folder = entry?.path();
            let used = folder.join(CONTENTS).metadata().and_then(|it| it.modified());
            bases.push((used.unwrap_or(SystemTime::UNIX_EPOCH), folder));
        }
        bases.sort();
        bases
            .iter()
            .rev()
            .skip(BASES_KEPT)
            .try_for_each(|(_, folder)| Ok(fs::remove_dir_all(folder)?))
    }

    /// `folders` gives each label in order, with the folder in which its tests run.
    pub fn finish(
        self,
        trees: Both<Tree>,
        shelves: Both<Shelf>,
        folders: impl IntoIterator<Item = (String, PathBuf)>,
    ) -> Result<Built> {
        let Workshop { git, copy, lock, .. } = self;
        let entries = Both::try_from_fn(|side| git.entries(&trees[side]))?;
        let pairs = folders.into_iter().filter_map(|(label, folder)| {
            let (old, new) = (shelves.old.get(&label), shelves.new.get(&label)?);
            let has_same_tests = shelves.old.with_todays_tests.contains(&label);
            let files = files_under(&entries.new, &folder);
            Some(BuiltPair { label, old, new, has_same_tests, files, folder })
        });
        let (pairs, root) = (pairs.collect(), git.root.clone());
        let source = move |side: Side, path: &Path| {
            let _held_while_the_modules_are_read = &lock;
            git.read(entries[side].get(&git_path(path))?).ok()?
        };
        Ok(Built {
            pairs,
            copy,
            root,
            source: Box::new(source),
            edited: Vec::new(),
            notes: [shelves.new.notes, shelves.old.notes].concat(),
        })
    }
}

impl Shelf {
    fn empty(folder: PathBuf) -> Result<Shelf> {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Shelf { folder, ..Shelf::default() })
    }

    pub fn put(&mut self, label: &str, module: &Path) -> std::io::Result<()> {
        let name = format!("{}.wasm", digest(label));
        fs::copy(module, self.folder.join(&name))?;
        self.modules.insert(label.to_owned(), name);
        Ok(())
    }

    pub fn get(&self, label: &str) -> Option<PathBuf> {
        self.modules.get(label).map(|name| self.folder.join(name))
    }
}

/// Links are left out, since they may lead anywhere.
fn files_under(entries: &Entries, folder: &Path) -> Vec<PathBuf> {
    let files = entries.iter().filter(|(_, entry)| entry.mode.starts_with("100"));
    files
        .filter_map(|(path, _)| Some(Path::new(path).strip_prefix(folder).ok()?.to_owned()))
        .collect()
}

/// A relative path as git writes it.
pub fn git_path(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

pub fn announce(verb: &str, what: &str) {
    Native.print_error(&render::progress(verb, what));
}

pub fn stop_if_interrupted() -> Result<()> {
    ensure!(!is_interrupted(), "interrupted");
    Ok(())
}

fn digest(value: impl Debug) -> String {
    format!("{:.16x}", Sha256::digest(format!("{value:?}")))
}
