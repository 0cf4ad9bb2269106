//! The calls on sizes, times and the listings of folders.

use super::abi::{Errno, FOLLOW, Kind, Outcome, require, rights, words};
use super::clock::EPOCH;
use super::file_system::{size_cell, status_cell};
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
        let it = &self.files[inode];
        if it.kind == Kind::Pipe {
            return Ok(guest.write(result, &words([0; 8]))?);
        }
        let (size, [accessed, changed]) = (it.contents.len() as u64, it.times);
        guest.effects.read(size_cell(inode), size);
        guest.effects.read_hash(status_cell(inode), (it.links, it.times));
        let fields =
            [DEVICE, it.identity, it.kind as u64, it.links, size, accessed, changed, EPOCH];
        Ok(guest.write(result, &words(fields))?)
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

    /// Lists by name. A removed entry keeps its cookie, so a module may remove as it goes.
    pub(super) fn fd_readdir(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, start, room, cookie, result]: [u64; 5],
    ) -> Outcome {
        let descriptor = self.descriptors.get(fd, guest.effects)?;
        require(descriptor.kind == Kind::Folder, Errno::BadDescriptor)?;
        let folder = &self.files[descriptor.inode];
        guest.effects.read(size_cell(descriptor.inode), folder.listing);

        let dots = [(".", Some(descriptor.inode)), ("..", Some(folder.parent))];
        let named = folder.entries.iter().map(|(name, entry)| (name.as_str(), entry.inode));
        let mut bytes = Vec::new();
        for (next, (name, inode)) in (1..).zip(dots.into_iter().chain(named)) {
            let Some(inode) = inode.filter(|_| next > cookie) else { continue };
            let it = &self.files[inode];
            bytes.extend(words([next, it.identity, name.len() as u64 | (it.kind as u64) << 32]));
            bytes.extend(name.as_bytes());
            if bytes.len() as u64 >= room {
                break;
            }
        }
        Ok(guest.write_up_to(start, room, &bytes, result)?)
    }
}
