//! The calls that open, make, move and remove things by their paths.

use super::abi::{Errno, FOLLOW, Kind, Outcome, require, rights};
use super::descriptors::Descriptor;
use super::file_system::size_cell;
use super::lookup::{PathArgs, read_path};
use super::{Guest, World};
use crate::sandbox::Effects;

const CREATE: u64 = 1;
const ONLY_FOLDER: u64 = 2;
const EXCLUSIVE: u64 = 4;
const TRUNCATE: u64 = 8;

impl World {
    pub(super) fn path_open(
        &mut self,
        guest: &mut Guest<'_>,
        [request @ .., result]: [u64; 9],
    ) -> Outcome {
        let number = self.open(guest, request)?;
        Ok(guest.write_u32(result, number)?)
    }

    /// Gives the new descriptor's number.
    pub(super) fn open(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, lookup, start, len, how, rights, inherited_rights, flags]: [u64; 8],
    ) -> Outcome<u64> {
        let has = |bits| how & bits == bits;
        require(!has(ONLY_FOLDER) || how & (CREATE | EXCLUSIVE | TRUNCATE) == 0, Errno::Invalid)?;
        let follows = lookup & FOLLOW != 0 && !has(CREATE | EXCLUSIVE);
        let location = self.locate(guest, [fd, start, len], follows)?;
        // No file is made for which there would be no descriptor.
        self.descriptors.free_number(guest.effects)?;
        let inode = if has(CREATE) && (has(EXCLUSIVE) || location.inode.is_none()) {
            require(!location.ends_in_slash, Errno::IsFolder)?;
            let name = location.vacancy(Kind::File)?;
            self.files.create(location.folder, name, Kind::File, guest.effects)?
        } else {
            location.existing()?
        };

        let (kind, identity) = (self.files[inode].kind, self.files[inode].identity);
        let writes = rights & rights::WRITE != 0 || has(CREATE) || has(TRUNCATE);
        require(kind == Kind::Folder || !has(ONLY_FOLDER), Errno::NotFolder)?;
        require(kind != Kind::Link, Errno::LinkLoop)?;
        require(kind != Kind::Folder || !writes || has(ONLY_FOLDER), Errno::IsFolder)?;
        if has(TRUNCATE) {
            self.set_size(inode, 0, guest.effects)?;
        }
        // Libraries ask a folder which rights they may request for what is in it.
        let [rights, inherited_rights] =
            if kind == Kind::Folder { [rights::ALL; 2] } else { [rights, inherited_rights] };
        let flags = flags & 0xffff;
        let opened =
            Descriptor { inode, identity, kind, flags, rights, inherited_rights, ..<_>::default() };
        self.descriptors.add(opened, guest.effects)
    }

    pub(super) fn path_create_directory(
        &mut self,
        guest: &mut Guest<'_>,
        path: PathArgs,
    ) -> Outcome {
        let location = self.locate_entry(guest, path)?;
        let name = location.vacancy(Kind::Folder)?;
        self.files.create(location.folder, name, Kind::Folder, guest.effects)?;
        Ok(())
    }

    pub(super) fn path_remove_directory(
        &mut self,
        guest: &mut Guest<'_>,
        path: PathArgs,
    ) -> Outcome {
        let location = self.locate_entry(guest, path)?;
        let (inode, name) = (location.existing()?, location.entry_name()?);
        self.require_empty_folder(inode, guest.effects)?;
        Ok(self.files.attach(location.folder, name, None, guest.effects)?)
    }

    pub(super) fn path_unlink_file(&mut self, guest: &mut Guest<'_>, path: PathArgs) -> Outcome {
        let location = self.locate_entry(guest, path)?;
        self.check_slash(&location)?;
        require(self.files[location.existing()?].kind != Kind::Folder, Errno::IsFolder)?;
        Ok(self.files.attach(location.folder, location.entry_name()?, None, guest.effects)?)
    }

    pub(super) fn path_rename(
        &mut self,
        guest: &mut Guest<'_>,
        [from_fd, from_start, from_len, to @ ..]: [u64; 6],
    ) -> Outcome {
        let from = self.locate_entry(guest, [from_fd, from_start, from_len])?;
        self.check_slash(&from)?;
        let to = self.locate_entry(guest, to)?;
        let (inode, from_name, to_name) = (from.existing()?, from.entry_name()?, to.entry_name()?);
        if to.inode == Some(inode) {
            return Ok(());
        }
        if self.files[inode].kind == Kind::Folder {
            let mut above = std::iter::successors(Some(to.folder), |&folder| {
                Some(self.files[folder].parent).filter(|&parent| parent != folder)
            });
            require(above.all(|folder| folder != inode), Errno::Invalid)?;
            to.inode.map(|it| self.require_empty_folder(it, guest.effects)).transpose()?;
        } else {
            require(
                to.inode.is_none_or(|it| self.files[it].kind != Kind::Folder),
                Errno::IsFolder,
            )?;
            require(!to.ends_in_slash, Errno::NotFolder)?;
        }
        self.files.attach(to.folder, to_name, Some(inode), guest.effects)?;
        Ok(self.files.attach(from.folder, from_name, None, guest.effects)?)
    }

    pub(super) fn path_link(
        &mut self,
        guest: &mut Guest<'_>,
        [from_fd, lookup, from_start, from_len, to @ ..]: [u64; 7],
    ) -> Outcome {
        let from = self.locate(guest, [from_fd, from_start, from_len], lookup & FOLLOW != 0)?;
        let (inode, to) = (from.existing()?, self.locate_entry(guest, to)?);
        let name = to.vacancy(Kind::File)?;
        require(self.files[inode].kind != Kind::Folder, Errno::NotPermitted)?;
        self.files.spend(self.files[inode].contents.len() as u64)?;
        Ok(self.files.attach(to.folder, name, Some(inode), guest.effects)?)
    }

    pub(super) fn path_symlink(
        &mut self,
        guest: &mut Guest<'_>,
        [start, len, path @ ..]: [u64; 5],
    ) -> Outcome {
        let (target, location) = (read_path(guest, start, len)?, self.locate_entry(guest, path)?);
        require(!target.starts_with('/') || self.files.top().is_some(), Errno::NotPermitted)?;
        let name = location.vacancy(Kind::Link)?;
        let link = self.files.create(location.folder, name, Kind::Link, guest.effects)?;
        Ok(self.files.append(link, target.as_bytes(), guest.effects)?)
    }

    pub(super) fn path_readlink(
        &mut self,
        guest: &mut Guest<'_>,
        [path @ .., start, room, result]: [u64; 6],
    ) -> Outcome {
        let target = self.read_link(guest, path)?;
        Ok(guest.write_up_to(start, room, target.as_bytes(), result)?)
    }

    pub(super) fn read_link(&self, guest: &mut Guest<'_>, path: PathArgs) -> Outcome<&str> {
        let link = self.locate(guest, path, false)?.existing()?;
        require(self.files[link].kind == Kind::Link, Errno::Invalid)?;
        Ok(self.link_target(link, guest.effects))
    }

    fn require_empty_folder(&self, inode: u32, effects: &mut Effects) -> Outcome {
        require(self.files[inode].kind == Kind::Folder, Errno::NotFolder)?;
        let is_empty = self.files[inode].entries.values().all(|entry| entry.inode.is_none());
        effects.read(size_cell(inode), is_empty.into());
        require(is_empty, Errno::NotEmpty)
    }
}
