//! Reading, writing and seeking. The bytes keep their labels on the way.

use super::abi::{APPEND, Errno, Kind, Outcome, require, rights};
use super::descriptors::{Descriptor, offset_cell};
use super::file_system::size_cell;
use super::{Guest, World};
use crate::sandbox::{Effects, Space};

/// As with `IOV_MAX`. A call that has more buffers moves fewer bytes than it asks for.
const MAX_BUFFERS: u64 = 1024;
const FROM_START: u64 = 0;
const FROM_HERE: u64 = 1;
const FROM_END: u64 = 2;

/// The start and length of a list of buffers, in the module's memory.
type Buffers = [u64; 2];

impl World {
    pub(super) fn fd_read(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, buffers @ .., result]: [u64; 4],
    ) -> Outcome {
        let Descriptor { inode, offset, .. } = self.open_for(rights::READ, fd, guest.effects)?;
        guest.effects.read(offset_cell(fd), offset);
        let count = self.read(guest, inode, offset, buffers)?;
        self.descriptors.seek(fd, offset + count, guest.effects);
        Ok(guest.write_u32(result, count)?)
    }

    pub(super) fn fd_pread(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, buffers @ .., offset, result]: [u64; 5],
    ) -> Outcome {
        let file = self.open_for(rights::READ, fd, guest.effects)?;
        require(file.kind == Kind::File, Errno::NotSeekable)?;
        let count = self.read(guest, file.inode, checked(offset as i64)?, buffers)?;
        Ok(guest.write_u32(result, count)?)
    }

    pub(super) fn fd_write(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, buffers @ .., result]: [u64; 4],
    ) -> Outcome {
        let target = self.open_for(rights::WRITE, fd, guest.effects)?;
        let size = self.files[target.inode].contents.len() as u64;
        if target.kind == Kind::Pipe {
            let count = self.write(guest, target.inode, size, buffers)?;
            return Ok(guest.write_u32(result, count)?);
        }
        let (cell, offset) = match target.flags & APPEND {
            0 => (offset_cell(fd), target.offset),
            _ => (size_cell(target.inode), size),
        };
        guest.effects.read_pointer(cell, offset);
        let count = self.write(guest, target.inode, offset, buffers)?;
        self.descriptors.seek(fd, offset + count, guest.effects);
        Ok(guest.write_u32(result, count)?)
    }

    pub(super) fn fd_pwrite(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, buffers @ .., offset, result]: [u64; 5],
    ) -> Outcome {
        let file = self.open_for(rights::WRITE, fd, guest.effects)?;
        require(file.kind == Kind::File, Errno::NotSeekable)?;
        let mut offset = checked(offset as i64)?;
        // As on Linux, appending overrides the offset.
        if file.flags & APPEND != 0 {
            offset = self.files[file.inode].contents.len() as u64;
            guest.effects.read_pointer(size_cell(file.inode), offset);
        }
        let count = self.write(guest, file.inode, offset, buffers)?;
        Ok(guest.write_u32(result, count)?)
    }

    pub(super) fn fd_seek(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, by, whence, result]: [u64; 4],
    ) -> Outcome {
        let file = self.descriptors.get(fd, guest.effects)?;
        require(file.kind != Kind::Pipe, Errno::NotSeekable)?;
        require(file.kind == Kind::File, Errno::BadDescriptor)?;
        let known = match whence {
            FROM_START => None,
            FROM_HERE => Some((offset_cell(fd), file.offset)),
            FROM_END => Some((size_cell(file.inode), self.files[file.inode].contents.len() as u64)),
            _ => return Err(Errno::Invalid.into()),
        };
        known.inspect(|&(cell, origin)| guest.effects.read(cell, origin));
        let origin = known.map_or(0, |(_, origin)| origin as i64);
        let offset = checked(origin.checked_add(by as i64).unwrap_or(-1))?;
        self.descriptors.seek(fd, offset, guest.effects);
        Ok(guest.write(result, &offset.to_le_bytes())?)
    }

    pub(super) fn fd_tell(&mut self, guest: &mut Guest<'_>, [fd, result]: [u64; 2]) -> Outcome {
        self.fd_seek(guest, [fd, 0, FROM_HERE, result])
    }

    fn open_for(&self, right: u64, fd: u64, effects: &mut Effects) -> Outcome<Descriptor> {
        let it = self.descriptors.get(fd, effects)?;
        require(it.kind != Kind::Folder && it.rights & right != 0, Errno::BadDescriptor)?;
        Ok(it)
    }

    fn read(
        &self,
        guest: &mut Guest<'_>,
        inode: u32,
        offset: u64,
        buffers: Buffers,
    ) -> Outcome<u64> {
        let (contents, mut count) = (&self.files[inode].contents, 0);
        for buffer in each(buffers) {
            let (start, room) = guest.read_buffer(buffer)?;
            let from = (offset + count).min(contents.len() as u64);
            let len = room.min(contents.len() as u64 - from);
            let bytes = &contents[from as usize..][..len as usize];
            guest.copy_in(start, bytes, Space::File(inode).span(from, len))?;
            count += len;
        }
        // The size matters only as far as it cuts the read short.
        guest.effects.read(size_cell(inode), count);
        Ok(count)
    }

    fn write(
        &mut self,
        guest: &mut Guest<'_>,
        inode: u32,
        offset: u64,
        buffers: Buffers,
    ) -> Outcome<u64> {
        let (size, mut count) = (self.files[inode].contents.len() as u64, 0);
        if offset > size {
            // It decides which bytes become zeros.
            guest.effects.read_pointer(size_cell(inode), size);
        }
        for buffer in each(buffers) {
            let (start, len) = guest.read_buffer(buffer)?;
            let to = Space::File(inode).span(offset + count, len);
            if len == 0 {
                continue;
            }
            // A buffer that is out of bounds traps, and leaves the file as it was.
            guest.check(start, len)?;
            if to.start + len > size {
                self.files.resize(inode, to.start + len, guest.effects)?;
            }
            let contents = self.files[inode].contents.to_mut();
            contents[to.start as usize..][..len as usize]
                .copy_from_slice(guest.copy_out(start, to)?);
            count += len;
        }
        if self.files[inode].kind == Kind::File && offset + count > size {
            guest.effects.write(size_cell(inode), || true);
        }
        Ok(count)
    }
}

fn each([start, count]: Buffers) -> impl Iterator<Item = u64> {
    (start..).step_by(8).take(count.min(MAX_BUFFERS) as usize)
}

fn checked(offset: i64) -> Outcome<u64> {
    offset.try_into().map_err(|_| Errno::Invalid.into())
}
