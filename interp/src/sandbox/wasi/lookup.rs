//! Finds what a path names. No path leads out of the folder that it starts from, except
//! within a repository, whose tests may reach above their package.

use super::abi::{Errno, Kind, Outcome, require};
use super::{Guest, World};
use crate::sandbox::{Effects, Space};

const MAX_PATH_BYTES: u64 = 4096;
const MAX_NAME_BYTES: usize = 255;
const MAX_LINKS_FOLLOWED: u32 = 40;

/// A descriptor of a folder, and the start and length of a path in the module's memory.
pub type PathArgs = [u64; 3];

pub struct Location {
    pub folder: u32,
    /// A path that ends in `.` or `..` names a folder, and no entry.
    pub name: Option<String>,
    pub inode: Option<u32>,
    pub ends_in_slash: bool,
}

impl Location {
    pub fn existing(&self) -> Outcome<u32> {
        self.inode.ok_or(Errno::NoEntry.into())
    }

    pub fn entry_name(&self) -> Outcome<&str> {
        self.name.as_deref().ok_or(Errno::Invalid.into())
    }

    /// The name under which something of this kind can be made.
    pub fn vacancy(&self, kind: Kind) -> Outcome<&str> {
        require(self.inode.is_none(), Errno::Exists)?;
        require(kind == Kind::Folder || !self.ends_in_slash, Errno::NoEntry)?;
        self.entry_name()
    }
}

pub fn read_path(guest: &mut Guest<'_>, start: u64, len: u64) -> Outcome<String> {
    require(len <= MAX_PATH_BYTES, Errno::NameTooLong)?;
    let path = str::from_utf8(guest.read(start, len)?).map_err(|_| Errno::IllegalBytes)?;
    require(!path.is_empty(), Errno::NoEntry)?;
    require(!path.contains('\0'), Errno::Invalid)?;
    Ok(path.to_owned())
}

impl World {
    /// Finds a file. A link at the end of the path is followed if `follows`, or if a slash ends it.
    pub(super) fn locate(
        &self,
        guest: &mut Guest<'_>,
        path: PathArgs,
        follows: bool,
    ) -> Outcome<Location> {
        let location = self.resolve(guest, path, |ends_in_slash| follows || ends_in_slash)?;
        self.check_slash(&location).map(|()| location)
    }

    /// Finds a name to make, move or remove. A link at the end of the path is never followed.
    pub(super) fn locate_entry(&self, guest: &mut Guest<'_>, path: PathArgs) -> Outcome<Location> {
        self.resolve(guest, path, |_| false)
    }

    /// Only a folder's path may end in a slash.
    pub(super) fn check_slash(&self, location: &Location) -> Outcome {
        let is_folder = |inode: u32| self.files[inode].kind == Kind::Folder;
        require(!location.ends_in_slash || location.inode.is_none_or(is_folder), Errno::NotFolder)
    }

    fn resolve(
        &self,
        guest: &mut Guest<'_>,
        [fd, start, len]: PathArgs,
        follows: impl FnOnce(bool) -> bool,
    ) -> Outcome<Location> {
        let base = self.descriptors.get(fd, guest.effects)?;
        require(base.kind != Kind::Pipe, Errno::BadDescriptor)?;
        require(base.kind == Kind::Folder, Errno::NotFolder)?;
        require(self.files[base.inode].links > 0, Errno::NoEntry)?;
        let path = read_path(guest, start, len)?;
        require(!path.starts_with('/'), Errno::NotPermitted)?;
        let ends_in_slash = path.ends_with('/');
        let (folder, name, inode) =
            self.walk(base.inode, &path, follows(ends_in_slash), guest.effects)?;
        Ok(Location { folder, name: name.map(str::to_owned), inode, ends_in_slash })
    }

    fn walk<'a>(
        &'a self,
        base: u32,
        path: &'a str,
        follows: bool,
        effects: &mut Effects,
    ) -> Outcome<(u32, Option<&'a str>, Option<u32>)> {
        let names_of = |path: &'a str| path.rsplit('/').filter(|name| !name.is_empty());
        let mut pending: Vec<&str> = names_of(path).collect();
        let (mut folder, mut links_followed) = (base, 0);
        while let Some(name) = pending.pop() {
            if name == ".." {
                require(folder != base || self.files.top().is_some(), Errno::NotPermitted)?;
                folder = self.files[folder].parent;
            } else if name != "." {
                let inode = self.look_up(folder, name, effects)?;
                match inode.map(|inode| (inode, self.files[inode].kind)) {
                    Some((link, Kind::Link)) if follows || !pending.is_empty() => {
                        links_followed += 1;
                        require(links_followed <= MAX_LINKS_FOLLOWED, Errno::LinkLoop)?;
                        let target = self.link_target(link, effects);
                        if target.starts_with('/') {
                            folder = self.files.top().ok_or(Errno::NotPermitted)?;
                        }
                        pending.extend(names_of(target));
                    }
                    _ if pending.is_empty() => return Ok((folder, Some(name), inode)),
                    Some((next, Kind::Folder)) => folder = next,
                    Some(_) => return Err(Errno::NotFolder.into()),
                    None => return Err(Errno::NoEntry.into()),
                }
            }
        }
        Ok((folder, None, Some(folder)))
    }

    fn look_up(&self, folder: u32, name: &str, effects: &mut Effects) -> Outcome<Option<u32>> {
        require(name.len() <= MAX_NAME_BYTES, Errno::NameTooLong)?;
        let entry = self.files.entry(folder, name);
        let found = entry.inode.map(|inode| (self.files[inode].identity, self.files[inode].kind));
        effects.read_hash(Space::Tree.cell(entry.cell), found);
        Ok(entry.inode)
    }

    pub(super) fn link_target(&self, link: u32, effects: &mut Effects) -> &str {
        let target = &*self.files[link].contents;
        effects.read_hash(Space::File(link).span(0, target.len() as u64), target);
        str::from_utf8(target).expect("a link's target was read as a path")
    }
}
