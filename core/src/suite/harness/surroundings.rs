//! What a test binary's tests find around them: files, a working folder and variables.
//!
//! All the tests of a repository share one tree, and a file is read when a test first needs its
//! contents. So a test costs the same however large the repository is.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use sha2::{Digest, Sha256};

use crate::suite::Bytes;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    pub files: Arc<FileTree>,
    /// The path in `files` at which relative paths start.
    pub folder: String,
    pub env: BTreeMap<String, String>,
}

/// Paths in it have `/` between their parts. Adding one also adds the folders on the way.
pub struct FileTree {
    /// The first is the root.
    nodes: Vec<FileNode>,
    mounts: Vec<String>,
    digest: Option<[u8; 32]>,
}

pub struct FileNode {
    pub parent: usize,
    pub kind: FileKind,
}

pub enum FileKind {
    /// The index of each entry.
    Folder(BTreeMap<String, usize>),
    File(LazyBytes),
    Link(Bytes),
}

pub type LazyBytes = Arc<LazyLock<Bytes, Box<dyn FnOnce() -> Bytes + Send>>>;

impl FileTree {
    pub fn add_file(&mut self, path: &str, read: impl FnOnce() -> Bytes + Send + 'static) {
        self.add(path, FileKind::File(Arc::new(LazyLock::new(Box::new(read)))));
    }

    pub fn add_link(&mut self, path: &str, target: &str) {
        self.add(path, FileKind::Link(target.into()));
    }

    pub fn add_folder(&mut self, path: &str) {
        self.folder_at(parts(path));
    }

    /// Lets tests reach a folder by its absolute path.
    pub fn mount(&mut self, path: &str) {
        self.add_folder(path);
        self.mounts.push(path.to_owned());
    }

    pub fn mounts(&self) -> &[String] {
        &self.mounts
    }

    /// Of the paths and contents, if the files were given with their bytes.
    pub fn digest(&self) -> Option<[u8; 32]> {
        self.digest
    }

    pub fn nodes(&self) -> &[FileNode] {
        &self.nodes
    }

    /// Whether any test so far has asked for a file's contents or size. Of a link, that is not known.
    pub fn may_have_been_read(&self, path: &str) -> bool {
        self.find(path).is_some_and(|index| match &self.nodes[index].kind {
            FileKind::File(bytes) => LazyLock::get(bytes).is_some(),
            FileKind::Link(_) | FileKind::Folder(_) => true,
        })
    }

    /// The index of a path, without following links.
    pub fn find(&self, path: &str) -> Option<usize> {
        parts(path).try_fold(0, |folder, name| self.entry(folder, name))
    }

    fn entry(&self, folder: usize, name: &str) -> Option<usize> {
        let FileKind::Folder(entries) = &self.nodes[folder].kind else { return None };
        entries.get(name).copied()
    }

    fn add(&mut self, path: &str, kind: FileKind) {
        let mut parts = parts(path);
        if let Some(name) = parts.next_back() {
            let folder = self.folder_at(parts);
            self.insert(folder, name, kind);
        }
    }

    fn folder_at<'a>(&mut self, parts: impl Iterator<Item = &'a str>) -> usize {
        parts.fold(0, |folder, name| match self.entry(folder, name) {
            Some(found) => found,
            None => self.insert(folder, name, FileKind::Folder(BTreeMap::new())),
        })
    }

    fn insert(&mut self, parent: usize, name: &str, kind: FileKind) -> usize {
        let index = self.nodes.len();
        self.nodes.push(FileNode { parent, kind });
        if let FileKind::Folder(entries) = &mut self.nodes[parent].kind {
            entries.insert(name.to_owned(), index);
        }
        index
    }
}

fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

impl Default for FileTree {
    fn default() -> FileTree {
        let root = FileNode { parent: 0, kind: FileKind::Folder(BTreeMap::new()) };
        FileTree { nodes: vec![root], mounts: Vec::new(), digest: None }
    }
}

/// Comparing contents would read every file.
impl PartialEq for FileTree {
    fn eq(&self, other: &FileTree) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for FileTree {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "FileTree of {}", self.nodes.len())
    }
}

/// These files alone, below the working folder. A path that ends in `/` is a folder.
impl FromIterator<(String, Bytes)> for Surroundings {
    fn from_iter<Files: IntoIterator<Item = (String, Bytes)>>(files: Files) -> Surroundings {
        let mut tree = FileTree::default();
        for (path, bytes) in files {
            let so_far = Sha256::new_with_prefix(tree.digest.unwrap_or_default());
            tree.digest = Some(
                so_far.chain_update(format!("{path}\0")).chain_update(&*bytes).finalize().into(),
            );
            match path.ends_with('/') {
                true => tree.add_folder(&path),
                false => tree.add_file(&path, || bytes),
            }
        }
        Surroundings { files: Arc::new(tree), ..Surroundings::default() }
    }
}
