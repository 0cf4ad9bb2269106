//! The table of open descriptors, and the calls that touch nothing else.

use super::abi::{Errno, Kind, Outcome, require, rights, words};
use super::file_system::{STDERR, STDIN, STDOUT};
use super::{Guest, World};
use crate::sandbox::{Effects, Space, Span};

const MAX_OPEN: usize = 1024;

pub struct Descriptors(Vec<Option<Descriptor>>);

#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    pub inode: u32,
    /// Stands for the inode where the sides are compared, since their numbers may differ.
    pub identity: u64,
    pub kind: Kind,
    pub flags: u64,
    pub rights: u64,
    pub inherited_rights: u64,
    /// Its index among the folders that the test starts with.
    pub preopened: Option<usize>,
    pub offset: u64,
}

impl Descriptor {
    /// For one of the three standard streams.
    pub fn standard(inode: u32) -> Descriptor {
        Descriptor::given(inode, if inode == STDIN { rights::READ } else { rights::WRITE })
    }

    /// For a folder that the test starts with.
    pub fn folder(inode: u32) -> Descriptor {
        Descriptor { kind: Kind::Folder, ..Descriptor::given(inode, rights::ALL) }
    }

    fn given(inode: u32, rights: u64) -> Descriptor {
        let identity = inode.into();
        Descriptor { inode, identity, rights, inherited_rights: rights, ..Descriptor::default() }
    }
}

impl Descriptors {
    pub fn new<'a>(preopened: impl Iterator<Item = (&'a str, u32)>) -> Descriptors {
        let folders = preopened.enumerate().map(|(index, (_, inode))| Descriptor {
            preopened: Some(index),
            ..Descriptor::folder(inode)
        });
        let pipes = [STDIN, STDOUT, STDERR].map(Descriptor::standard);
        Descriptors(pipes.into_iter().chain(folders).map(Some).collect())
    }

    /// Reports a read of all but the offset.
    pub fn get(&self, number: u64, effects: &mut Effects) -> Outcome<Descriptor> {
        let found = self.0.get(number as usize).copied().flatten();
        let state = found.map(|it| (it.identity, it.flags, it.rights, it.inherited_rights));
        effects.read_hash(state_cell(number), state);
        found.ok_or(Errno::BadDescriptor.into())
    }

    /// The same for a call that needs a regular file.
    pub fn file(&self, number: u64, effects: &mut Effects) -> Outcome<Descriptor> {
        let descriptor = self.get(number, effects)?;
        require(descriptor.kind == Kind::File, Errno::BadDescriptor).map(|()| descriptor)
    }

    /// The lowest number that is not in use.
    pub fn free_number(&self, effects: &mut Effects) -> Outcome<u64> {
        let is_free = |&number: &usize| {
            let is_free = self.0.get(number).is_none_or(Option::is_none);
            effects.read_pointer(state_cell(number as u64), is_free.into());
            is_free
        };
        Ok((0..MAX_OPEN).find(is_free).ok_or(Errno::TooManyOpen)? as u64)
    }

    /// Gives the descriptor the lowest number that is not in use.
    pub fn add(&mut self, descriptor: Descriptor, effects: &mut Effects) -> Outcome<u64> {
        let number = self.free_number(effects)?;
        self.put(number, Some(descriptor), effects);
        effects.write(offset_cell(number), || false);
        Ok(number)
    }

    pub fn put(&mut self, number: u64, descriptor: Option<Descriptor>, effects: &mut Effects) {
        self.0.resize(self.0.len().max(number as usize + 1), None);
        self.0[number as usize] = descriptor;
        effects.write(state_cell(number), || true);
    }

    pub fn seek(&mut self, number: u64, offset: u64, effects: &mut Effects) {
        if let Some(descriptor) = &mut self.0[number as usize] {
            effects.assign(offset_cell(number), &mut descriptor.offset, offset);
        }
    }
}

fn state_cell(number: u64) -> Span {
    Space::Descriptors.cell(2 * number)
}

pub fn offset_cell(number: u64) -> Span {
    Space::Descriptors.cell(2 * number + 1)
}

impl World {
    pub(super) fn fd_close(&mut self, guest: &mut Guest<'_>, [fd]: [u64; 1]) -> Outcome {
        self.descriptors.get(fd, guest.effects)?;
        self.descriptors.put(fd, None, guest.effects);
        Ok(())
    }

    pub(super) fn fd_renumber(&mut self, guest: &mut Guest<'_>, [from, to]: [u64; 2]) -> Outcome {
        let moved = self.descriptors.get(from, guest.effects)?;
        self.descriptors.get(to, guest.effects)?;
        self.descriptors.put(from, None, guest.effects);
        self.descriptors.put(to, Some(moved), guest.effects);
        guest.effects.copy(offset_cell(from), offset_cell(to), || true);
        Ok(())
    }

    pub(super) fn fd_fdstat_get(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, result]: [u64; 2],
    ) -> Outcome {
        let it = self.descriptors.get(fd, guest.effects)?;
        let fields = [it.kind as u64 | it.flags << 16, it.rights, it.inherited_rights];
        Ok(guest.write(result, &words(fields))?)
    }

    pub(super) fn fd_fdstat_set_flags(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, flags]: [u64; 2],
    ) -> Outcome {
        let before = self.descriptors.file(fd, guest.effects)?;
        let after = Descriptor { flags: flags & 0xffff, ..before };
        self.descriptors.put(fd, Some(after), guest.effects);
        Ok(())
    }

    pub(super) fn fd_fdstat_set_rights(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, rights, inherited_rights]: [u64; 3],
    ) -> Outcome {
        let before = self.descriptors.get(fd, guest.effects)?;
        let gained = rights & !before.rights | inherited_rights & !before.inherited_rights;
        require(gained == 0, Errno::NotCapable)?;
        let after = Descriptor { rights, inherited_rights, ..before };
        self.descriptors.put(fd, Some(after), guest.effects);
        Ok(())
    }

    pub(super) fn fd_prestat_get(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, result]: [u64; 2],
    ) -> Outcome {
        let name = self.preopened_name(guest, fd)?;
        Ok(guest.write(result, &words([(name.len() as u64) << 32]))?)
    }

    pub(super) fn fd_prestat_dir_name(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, start, room]: [u64; 3],
    ) -> Outcome {
        let name = self.preopened_name(guest, fd)?;
        require(room >= name.len() as u64, Errno::NameTooLong)?;
        Ok(guest.write(start, name)?)
    }

    fn preopened_name(&self, guest: &mut Guest<'_>, fd: u64) -> Outcome<&[u8]> {
        let index = self.descriptors.get(fd, guest.effects)?.preopened;
        let folder = index.and_then(|index| self.files.preopened().nth(index));
        Ok(folder.ok_or(Errno::BadDescriptor)?.0.as_bytes())
    }

    /// Memory needs neither flushing nor advice.
    pub(super) fn fd_sync(&mut self, guest: &mut Guest<'_>, [fd]: [u64; 1]) -> Outcome {
        require(self.descriptors.get(fd, guest.effects)?.kind != Kind::Pipe, Errno::BadDescriptor)
    }

    pub(super) fn use_socket(&mut self, guest: &mut Guest<'_>, [fd]: [u64; 1]) -> Outcome {
        self.descriptors.get(fd, guest.effects)?;
        Err(Errno::NotSocket.into())
    }
}
