//! Presents the files around a test binary as inodes, each made when a test first looks at it.

use std::sync::Arc;

use ripple_core::suite::harness::{FileKind, FileTree, Surroundings};

use super::abi::Kind;
use super::file_system::{Contents, Entry, IMPORT_LOG, Inode, ROOT};

/// The inode of the tree's first node. The working folder is [`ROOT`], wherever it is in the tree.
const FIRST: u32 = IMPORT_LOG + 1;

pub struct Fixtures {
    tree: Arc<FileTree>,
    working_folder: usize,
}

impl Fixtures {
    pub fn new(Surroundings { files, folder, .. }: &Surroundings) -> Fixtures {
        Fixtures { tree: files.clone(), working_folder: files.find(folder).unwrap_or(0) }
    }

    /// How many inodes, and how many cells of names, they take.
    pub fn count(&self) -> usize {
        self.tree.nodes().len()
    }

    /// The folders that a test can reach by absolute paths.
    pub fn mounts(&self) -> impl Iterator<Item = (&str, u32)> {
        let paths = self.tree.mounts().iter();
        paths.filter_map(|path| Some((path.as_str(), self.number(self.tree.find(path)?))))
    }

    pub fn top(&self) -> Option<u32> {
        (!self.tree.mounts().is_empty()).then(|| self.number(0))
    }

    pub fn inode(&self, number: u32) -> Inode {
        let index = if number == ROOT { self.working_folder } else { (number - FIRST) as usize };
        let node = &self.tree.nodes()[index];
        let blank = |kind| Inode {
            links: 1,
            parent: self.number(node.parent),
            ..Inode::new(kind, number.into())
        };
        match &node.kind {
            FileKind::File(bytes) => {
                Inode { contents: Contents::Fixture(bytes.clone()), ..blank(Kind::File) }
            }
            FileKind::Link(target) => {
                Inode { contents: Contents::Given(target.clone()), ..blank(Kind::Link) }
            }
            FileKind::Folder(children) => {
                let entry = |(position, (name, &child)): (u64, (&String, &usize))| {
                    let (inode, cell) = (Some(self.number(child)), child as u64);
                    (name.clone(), Entry { inode, cell, position, uses: 0 })
                };
                let entries = (0..).zip(children).map(entry).collect();
                Inode { entries, names: children.keys().cloned().collect(), ..blank(Kind::Folder) }
            }
        }
    }

    fn number(&self, index: usize) -> u32 {
        if index == self.working_folder { ROOT } else { FIRST + index as u32 }
    }
}
