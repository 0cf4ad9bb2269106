//! The files that tests see, at the paths that they had when the tests were compiled.

use std::fs;
use std::path::Path;

use anyhow::Result;
use ripple_core::Both;
use ripple_core::suite::harness::FileTree;

use super::folder::BuildFolder;
use super::git::{Entries, LINK_MODE, SUBMODULE_MODE};
use crate::System;
use crate::inputs::MAX_INPUT_BYTES;
use crate::native::Native;

/// The old tree is today's, with the base's version of each file that the base has.
pub fn of_repository(folder: &BuildFolder, files: Both<&Entries>) -> Result<Both<FileTree>> {
    let mut trees = Both::from_fn(|_| of_working_tree(folder, files.new));
    for (path, entry) in files.old.iter().filter(|&(path, it)| files.new.get(path) != Some(it)) {
        if ![SUBMODULE_MODE, LINK_MODE].contains(&entry.mode.as_str()) {
            let bytes = folder.git.bytes(entry)?;
            trees.old.add_file(&in_tree(&folder.copy.join(path)), || bytes.into());
        }
    }
    Ok(trees)
}

/// The contents come from the user's files, since the copy may hold the base by now.
fn of_working_tree(folder: &BuildFolder, files: &Entries) -> FileTree {
    let mut tree = FileTree::default();
    tree.mount(&in_tree(&folder.copy));
    for (path, entry) in files {
        let (users, seen) = (folder.git.root.join(path), folder.copy.join(path));
        match entry.mode.as_str() {
            SUBMODULE_MODE => tree.add_folder(&in_tree(&seen)),
            LINK_MODE => {
                let target = fs::read_link(users).unwrap_or_default();
                tree.add_link(&in_tree(&seen), &in_tree(&target));
            }
            _ => add_file(&mut tree, &seen, &users),
        }
    }
    tree
}

/// Shows a folder that a build has filled, at its own path.
pub fn add_folder(tree: &mut FileTree, folder: &Path) {
    for file in Native.files_under(folder).into_iter().flatten().flatten() {
        add_file(tree, &folder.join(&file), &folder.join(&file));
    }
}

fn add_file(tree: &mut FileTree, seen: &Path, real: &Path) {
    let real = real.to_owned();
    // A sparse checkout lacks some files.
    let read = move || Native.read(&real, MAX_INPUT_BYTES).unwrap_or_default().into();
    tree.add_file(&in_tree(seen), read);
}

pub fn in_tree(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
