//! Streams, files, folders and links, kept in memory.
//!
//! Nothing is freed before the test ends, and all that is added counts against the output limit.
//! A name stays in its folder when its file is removed, which gives the removal a cell to label.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::ops::{Deref, Index, IndexMut};

use ripple_core::suite::harness::LazyBytes;
use ripple_core::suite::outputs::Limit;
use ripple_core::suite::{Bytes, Test};

use super::abi::Kind;
use super::clock::EPOCH;
use super::fixtures::Fixtures;
use crate::sandbox::{Effects, Space, Span};

/// The inodes that every test starts with.
pub const STDIN: u32 = 0;
pub const STDOUT: u32 = 1;
pub const STDERR: u32 = 2;
pub const ROOT: u32 = 3;
pub const IMPORT_LOG: u32 = 4;

/// What an entry in a folder counts as against the output limit, besides its name.
const ENTRY_BYTES: u64 = 1024;

pub struct FileSystem {
    /// Those of the fixtures are empty until they are used.
    inodes: Vec<OnceCell<Box<Inode>>>,
    fixtures: Option<Fixtures>,
    entry_count: u64,
    output_left: u64,
    /// The listing that the test began with, fixtures apart.
    given: BTreeMap<String, Bytes>,
}

#[derive(Default)]
pub struct Inode {
    pub kind: Kind,
    /// The number that the module sees. It depends on where the file was made, and not on when.
    pub identity: u64,
    pub links: u64,
    /// Of the last access and the last change. They stay as they are until the module sets them.
    pub times: [u64; 2],
    /// For a link, its target.
    pub contents: Contents,
    pub entries: BTreeMap<String, Entry>,
    /// Every name that the folder has held, in the order of their first use.
    pub names: Vec<String>,
    pub parent: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub inode: Option<u32>,
    /// Its cell in [`Space::Tree`]. Cell zero stands for every name that has never been used.
    pub cell: u64,
    /// Its index in the folder's [`Inode::names`].
    pub position: u64,
    /// How often the name has been set. It is zero for a fixture that is still in its place.
    pub uses: u64,
}

/// The test's own bytes are copied only if the module writes to them.
pub enum Contents {
    Given(Bytes),
    Fixture(LazyBytes),
    Written(Vec<u8>),
}

/// Stands for a file's size, or a folder's listing.
pub fn size_cell(inode: u32) -> Span {
    Space::Inodes.cell(2 * u64::from(inode))
}

/// Stands for the times and the number of links.
pub fn status_cell(inode: u32) -> Span {
    Space::Inodes.cell(2 * u64::from(inode) + 1)
}

impl FileSystem {
    pub fn new(test: &Test, output_limit: u64) -> FileSystem {
        let fixtures = test.binary.as_ref().map(|binary| Fixtures::new(&binary.surroundings));
        let count = fixtures.as_ref().map_or(0, Fixtures::count);
        let mut inodes =
            Vec::from_iter((STDIN..=IMPORT_LOG).map(|_| Box::<Inode>::default().into()));
        inodes.resize_with(inodes.len() + count, OnceCell::new);
        let root = Inode { links: 1, parent: ROOT, ..Inode::new(Kind::Folder, ROOT.into()) };
        let root = fixtures.as_ref().map_or(root, |fixtures| fixtures.inode(ROOT));
        let (entry_count, given) = (count as u64, BTreeMap::new());
        let mut files = FileSystem { inodes, fixtures, entry_count, output_left: u64::MAX, given };
        files[STDIN].contents = Contents::Given(test.stdin.clone());
        files[ROOT] = root;
        for (path, bytes) in &test.files {
            files.add_given(path, bytes).expect("no limit is set yet");
        }
        FileSystem { output_left: output_limit, given: files.snapshot(), ..files }
    }

    /// The folders that a test starts with descriptors of, by the names that it is given for them.
    pub fn preopened(&self) -> impl Iterator<Item = (&str, u32)> {
        std::iter::once(("/", ROOT)).chain(self.fixtures.iter().flat_map(Fixtures::mounts))
    }

    /// Where absolute paths start. Only the tests of a repository have such a folder.
    pub fn top(&self) -> Option<u32> {
        self.fixtures.as_ref()?.top()
    }

    fn add_given(&mut self, path: &str, bytes: &Bytes) -> Result<(), Limit> {
        let (mut inode, effects) = (ROOT, &mut Effects::default());
        for part in path.split_inclusive('/').filter(|part| !matches!(*part, "/" | "./" | ".")) {
            let kind = if part.ends_with('/') { Kind::Folder } else { Kind::File };
            let name = part.trim_end_matches('/');
            inode = match self.entry(inode, name).inode {
                Some(found) if self[found].kind == kind => found,
                _ => self.create(inode, name, kind, effects)?,
            };
        }
        if self[inode].kind == Kind::File {
            self[inode].contents = Contents::Given(bytes.clone());
        }
        Ok(())
    }

    pub fn entry(&self, folder: u32, name: &str) -> Entry {
        self[folder].entries.get(name).copied().unwrap_or_default()
    }

    pub fn create(
        &mut self,
        folder: u32,
        name: &str,
        kind: Kind,
        effects: &mut Effects,
    ) -> Result<u32, Limit> {
        let identity = digest([self[folder].identity, self.entry(folder, name).uses], name);
        let inode = self.inodes.len() as u32;
        self.inodes.push(Box::new(Inode::new(kind, identity)).into());
        self.attach(folder, name, Some(inode), effects).map(|()| inode)
    }

    /// Makes a name stand for an inode, or for nothing.
    pub fn attach(
        &mut self,
        folder: u32,
        name: &str,
        inode: Option<u32>,
        effects: &mut Effects,
    ) -> Result<(), Limit> {
        let before = self.entry(folder, name);
        if let Some(added) = inode {
            self.spend(ENTRY_BYTES + name.len() as u64)?;
            self[added].parent = folder;
        }
        for (linked, change) in [(before.inode, -1), (inode, 1)] {
            if let Some(linked) = linked {
                self[linked].links = self[linked].links.saturating_add_signed(change);
                effects.amend(status_cell(linked));
            }
        }
        let mut entry = Entry { inode, uses: before.uses + 1, ..before };
        if before.cell == 0 {
            self.entry_count += 1;
            (entry.cell, entry.position) = (self.entry_count, self[folder].names.len() as u64);
            self[folder].names.push(name.to_owned());
        }
        self[folder].entries.insert(name.to_owned(), entry);
        effects.write(Space::Tree.cell(entry.cell), || true);
        effects.amend(size_cell(folder));
        Ok(())
    }

    /// Cuts a file short, or fills it up with zeros.
    pub fn resize(&mut self, inode: u32, len: u64, effects: &mut Effects) -> Result<(), Limit> {
        let before = self[inode].contents.len() as u64;
        if let Some(added) = len.checked_sub(before) {
            self.spend_on(inode, added)?;
            effects.write(Space::File(inode).span(before, added), || added > 0);
        }
        self[inode].contents.to_mut().resize(len as usize, 0);
        Ok(())
    }

    /// Adds bytes of the host's own making to a stream or a link.
    pub fn append(&mut self, inode: u32, bytes: &[u8], effects: &mut Effects) -> Result<(), Limit> {
        let start = self[inode].contents.len();
        self.resize(inode, (start + bytes.len()) as u64, effects)?;
        self[inode].contents.to_mut()[start..].copy_from_slice(bytes);
        Ok(())
    }

    /// A file shows in the outputs once for each of its names.
    fn spend_on(&mut self, inode: u32, bytes: u64) -> Result<(), Limit> {
        self.spend(bytes.saturating_mul(self[inode].links.max(1)))
    }

    pub fn spend(&mut self, bytes: u64) -> Result<(), Limit> {
        self.output_left = self.output_left.checked_sub(bytes).ok_or(Limit::Output)?;
        Ok(())
    }

    /// Everything in the tree, by path, but for the fixtures that are as the test found them. A
    /// folder's path ends in `/`, and a link's in `@`.
    pub fn listing(&self) -> BTreeMap<String, u32> {
        self.walk().into_iter().filter_map(|(path, inode)| Some((path, inode?))).collect()
    }

    /// The listing, and the paths of the fixtures that have been removed.
    fn walk(&self) -> Vec<(String, Option<u32>)> {
        let fixture_cells = 1..self.fixtures.as_ref().map_or(0, Fixtures::count) as u64;
        let (mut found, mut folders) = (Vec::new(), vec![(String::new(), ROOT)]);
        while let Some((prefix, folder)) = folders.pop() {
            for (name, entry) in &self[folder].entries {
                let Some(inode) = entry.inode else {
                    let was_fixture = fixture_cells.contains(&entry.cell);
                    found.extend(was_fixture.then(|| (format!("{prefix}{name}"), None)));
                    continue;
                };
                let Some(it) = self.inodes[inode as usize].get() else { continue };
                let path = match it.kind {
                    Kind::Folder => format!("{prefix}{name}/"),
                    Kind::Link => format!("{prefix}{name}@"),
                    Kind::File | Kind::Pipe => format!("{prefix}{name}"),
                };
                folders.extend((it.kind == Kind::Folder).then(|| (path.clone(), inode)));
                let is_written =
                    it.kind == Kind::File && !matches!(it.contents, Contents::Fixture(_));
                found.extend((entry.uses > 0 || is_written).then_some((path, Some(inode))));
            }
        }
        found
    }

    fn snapshot(&self) -> BTreeMap<String, Bytes> {
        let listing = self.listing().into_iter();
        listing.map(|(path, inode)| (path, self[inode].contents.share())).collect()
    }

    /// What is not as the test found it.
    pub fn changes(&self) -> BTreeMap<String, Option<Bytes>> {
        let now = self.snapshot();
        let removed = self.given.keys().filter(|path| !now.contains_key(*path));
        let written = now.iter().filter(|(path, bytes)| self.given.get(*path) != Some(bytes));
        let written = written.map(|(path, bytes)| (path.clone(), Some(bytes.clone())));
        let fixtures = self.fixtures.iter().flat_map(|_| self.walk());
        let removed = removed.cloned().chain(fixtures.filter(|it| it.1.is_none()).map(|it| it.0));
        removed.map(|path| (path, None)).chain(written).collect()
    }

    /// The cells of the entries along a path of the listing, and of the size of what it names.
    pub fn outline(&self, path: &str) -> Vec<Span> {
        let (mut cells, mut inode) = (Vec::new(), ROOT);
        for name in path.split_terminator('/') {
            let names = [Some(name), name.strip_suffix('@')].into_iter().flatten();
            let mut entries = names.map(|name| self.entry(inode, name));
            let entry = entries.find(|entry| entry.cell != 0).unwrap_or_default();
            cells.push(Space::Tree.cell(entry.cell));
            let Some(next) = entry.inode else { return cells };
            inode = next;
        }
        cells.extend((self[inode].kind == Kind::File).then(|| size_cell(inode)));
        cells
    }
}

/// The same on every platform.
fn digest<const N: usize>(numbers: [u64; N], name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    numbers.iter().for_each(|number| hasher.write(&number.to_le_bytes()));
    hasher.write(name.as_bytes());
    hasher.finish()
}

impl Inode {
    pub fn new(kind: Kind, identity: u64) -> Inode {
        Inode { kind, identity, times: [EPOCH; 2], ..Inode::default() }
    }
}

impl Contents {
    pub fn to_mut(&mut self) -> &mut Vec<u8> {
        match self {
            Contents::Written(bytes) => bytes,
            Contents::Given(_) | Contents::Fixture(_) => {
                *self = Contents::Written(self.to_vec());
                self.to_mut()
            }
        }
    }

    pub fn share(&self) -> Bytes {
        match self {
            Contents::Given(bytes) => bytes.clone(),
            Contents::Fixture(bytes) => Bytes::clone(bytes),
            Contents::Written(bytes) => bytes.as_slice().into(),
        }
    }
}

impl Default for Contents {
    fn default() -> Contents {
        Contents::Written(Vec::new())
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Contents::Given(bytes) => bytes,
            Contents::Fixture(bytes) => bytes,
            Contents::Written(bytes) => bytes,
        }
    }
}

impl Index<u32> for FileSystem {
    type Output = Inode;

    fn index(&self, inode: u32) -> &Inode {
        let fixtures = || self.fixtures.as_ref().expect("all other inodes are made at once");
        self.inodes[inode as usize].get_or_init(|| Box::new(fixtures().inode(inode)))
    }
}

impl IndexMut<u32> for FileSystem {
    fn index_mut(&mut self, inode: u32) -> &mut Inode {
        let _made = &self[inode];
        self.inodes[inode as usize].get_mut().expect("it has just been made")
    }
}
