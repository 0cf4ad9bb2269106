//! The calls on sizes, times and the listings of folders.

use std::ops::Bound::{Excluded, Unbounded};

use super::abi::{Errno, FOLLOW, Kind, Outcome, require, rights, words};
use super::clock::EPOCH;
use super::file_system::{Inode, size_cell, status_cell};
use super::{Guest, World};
use crate::sandbox::Effects;

const DEVICE: u64 = 1;

impl World {
    pub(super) fn fd_filestat_get(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, result]: [u64; 2],
    ) -> Outcome {
        let inode = self.descriptors.get(fd, guest.effects)?.inode;
        self.give_status(guest, inode, result)
    }

    pub(super) fn path_filestat_get(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, lookup, start, len, result]: [u64; 5],
    ) -> Outcome {
        let inode = self.locate(guest, [fd, start, len], lookup & FOLLOW != 0)?.existing()?;
        self.give_status(guest, inode, result)
    }

    fn give_status(&self, guest: &mut Guest<'_>, inode: u32, result: u64) -> Outcome {
        if self.files[inode].kind == Kind::Pipe {
            return Ok(guest.write(result, &words([0; 8]))?);
        }
        let it = self.status(inode, guest.effects);
        let (size, [accessed, changed]) = (it.contents.len() as u64, it.times);
        let fields =
            [DEVICE, it.identity, it.kind as u64, it.links, size, accessed, changed, EPOCH];
        Ok(guest.write(result, &words(fields))?)
    }

    /// Reports a read of the size, the links and the times.
    pub(super) fn status(&self, inode: u32, effects: &mut Effects) -> &Inode {
        let it = &self.files[inode];
        effects.read(size_cell(inode), it.contents.len() as u64);
        effects.read_hash(status_cell(inode), (it.links, it.times));
        it
    }

    pub(super) fn fd_filestat_set_size(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, size]: [u64; 2],
    ) -> Outcome {
        let file = self.descriptors.file(fd, guest.effects)?;
        require(file.rights & rights::WRITE != 0 && size as i64 >= 0, Errno::Invalid)?;
        self.set_size(file.inode, size, guest.effects)
    }

    pub(super) fn fd_allocate(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, offset, len]: [u64; 3],
    ) -> Outcome {
        let file = self.descriptors.file(fd, guest.effects)?;
        require(file.rights & rights::WRITE != 0, Errno::BadDescriptor)?;
        let size = offset.saturating_add(len).max(self.files[file.inode].contents.len() as u64);
        guest.effects.read(size_cell(file.inode), size);
        self.set_size(file.inode, size, guest.effects)
    }

    pub(super) fn set_size(&mut self, inode: u32, size: u64, effects: &mut Effects) -> Outcome {
        let before = self.files[inode].contents.len() as u64;
        effects.read_pointer(size_cell(inode), before.min(size));
        effects.write(size_cell(inode), || size != before);
        Ok(self.files.resize(inode, size, effects)?)
    }

    pub(super) fn fd_filestat_set_times(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, times @ ..]: [u64; 4],
    ) -> Outcome {
        let descriptor = self.descriptors.get(fd, guest.effects)?;
        require(descriptor.kind != Kind::Pipe, Errno::BadDescriptor)?;
        self.set_times(descriptor.inode, times, guest.effects)
    }

    pub(super) fn path_filestat_set_times(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, lookup, start, len, times @ ..]: [u64; 7],
    ) -> Outcome {
        let inode = self.locate(guest, [fd, start, len], lookup & FOLLOW != 0)?.existing()?;
        self.set_times(inode, times, guest.effects)
    }

    /// Each time has two bits of the flags: to take the given time, and to take the present one.
    fn set_times(
        &mut self,
        inode: u32,
        [given @ .., flags]: [u64; 3],
        effects: &mut Effects,
    ) -> Outcome {
        let mut times = self.files[inode].times;
        for (index, time) in times.iter_mut().enumerate() {
            match flags >> (2 * index) & 0b11 {
                0b00 => {}
                0b01 => *time = given[index],
                0b10 => *time = EPOCH.saturating_add(self.elapsed(effects)),
                _ => return Err(Errno::Invalid.into()),
            }
        }
        self.files[inode].times = times;
        effects.amend(status_cell(inode));
        Ok(())
    }

    pub(super) fn fd_readdir(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, start, room, cookie, result]: [u64; 5],
    ) -> Outcome {
        let descriptor = self.descriptors.get(fd, guest.effects)?;
        require(descriptor.kind == Kind::Folder, Errno::BadDescriptor)?;
        let mut bytes = Vec::new();
        for (next, name, inode) in self.entries_after(descriptor.inode, cookie) {
            let it = &self.files[inode];
            bytes.extend(words([next, it.identity, name.len() as u64 | (it.kind as u64) << 32]));
            bytes.extend(name.as_bytes());
            if bytes.len() as u64 >= room {
                break;
            }
        }
        guest.effects.read_hash(size_cell(descriptor.inode), &bytes);
        Ok(guest.write_up_to(start, room, &bytes, result)?)
    }

    /// Lists by name, each entry with the cookie that follows it. A module may add and remove
    /// entries as it goes: see [`Cookie`].
    pub(super) fn entries_after(
        &self,
        inode: u32,
        cookie: u64,
    ) -> impl Iterator<Item = (u64, &str, u32)> {
        let folder = &self.files[inode];
        let cookie = Cookie::read(cookie, folder.names.len() as u64);
        let dots = [(1, ".", inode), (2, "..", folder.parent)];
        let dots = dots.into_iter().filter(move |&(number, ..)| number > cookie.last);
        let after = match cookie.last.checked_sub(Cookie::FIRST_NAME) {
            Some(position) => folder.names.get(position as usize).map(|it| Excluded(it.as_str())),
            None => Some(Unbounded),
        };
        let rest = after.into_iter().flat_map(|it| folder.entries.range::<str, _>((it, Unbounded)));
        let named = rest.filter(move |(_, entry)| entry.position < cookie.name_count).filter_map(
            |(name, entry)| Some((Cookie::FIRST_NAME + entry.position, &**name, entry.inode?)),
        );
        dots.chain(named).map(move |(last, name, it)| (Cookie { last, ..cookie }.bits(), name, it))
    }
}

/// Where a listing goes on. It names an entry, and not a count of entries, so each one that was
/// there at the start is listed once, whatever has been added or removed since.
#[derive(Clone, Copy)]
pub(super) struct Cookie {
    /// The entry listed last: 0 for none, 1 and 2 for `.` and `..`, and then by position.
    last: u64,
    /// How many names the folder had held at the start. Later ones are left out, so that a module
    /// which makes a file for each entry comes to an end.
    name_count: u64,
}

impl Cookie {
    pub const AFTER_DOTS: u64 = 2;
    const FIRST_NAME: u64 = 3;

    /// The upper half is zero at the start, and after C's `telldir`, which keeps only 32 bits.
    fn read(bits: u64, names_now: u64) -> Cookie {
        let name_count = (bits >> 32).checked_sub(1).unwrap_or(names_now);
        Cookie { last: (bits as u32).into(), name_count }
    }

    fn bits(self) -> u64 {
        (self.name_count + 1) << 32 | self.last
    }
}
