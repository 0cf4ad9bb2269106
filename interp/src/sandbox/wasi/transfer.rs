//! Reading, writing and seeking. The bytes keep their labels on the way.

use super::abi::{APPEND, Errno, Kind, Outcome, require, rights};
use super::descriptors::{Descriptor, offset_cell};
use super::file_system::size_cell;
use super::{Guest, World};
use crate::sandbox::{Effects, Space, Span};

/// As with `IOV_MAX`. A call that has more buffers moves fewer bytes than it asks for.
const MAX_BUFFERS: u64 = 1024;
const FROM_START: u64 = 0;
const FROM_HERE: u64 = 1;
const FROM_END: u64 = 2;

/// The start and length of a list of buffers, in the module's memory.
type Buffers = [u64; 2];

/// Where the bytes of a write come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Buffers(Buffers),
    /// The start and length of one buffer.
    Buffer(u64, u64),
    /// With the part of a file whose labels they keep.
    Host(&'a [u8], Option<Span>),
}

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
        let count = self.write_on(guest, fd, Source::Buffers(buffers))?;
        Ok(guest.write_u32(result, count)?)
    }

    /// Writes where the descriptor has got to, and gives the number of bytes.
    pub(super) fn write_on(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u64,
        source: Source<'_>,
    ) -> Outcome<u64> {
        let target = self.open_for(rights::WRITE, fd, guest.effects)?;
        let size = self.files[target.inode].contents.len() as u64;
        if target.kind == Kind::Pipe {
            return self.write(guest, target.inode, size, source);
        }
        let (cell, offset) = match target.flags & APPEND {
            0 => (offset_cell(fd), target.offset),
            _ => (size_cell(target.inode), size),
        };
        guest.effects.read_pointer(cell, offset);
        let count = self.write(guest, target.inode, offset, source)?;
        self.descriptors.seek(fd, offset + count, guest.effects);
        Ok(count)
    }

    pub(super) fn fd_pwrite(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, buffers @ .., offset, result]: [u64; 5],
    ) -> Outcome {
        let count = self.write_from(guest, fd, offset, Source::Buffers(buffers))?;
        Ok(guest.write_u32(result, count)?)
    }

    /// Writes at an offset, which leaves the descriptor's own as it is.
    pub(super) fn write_from(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u64,
        offset: u64,
        source: Source<'_>,
    ) -> Outcome<u64> {
        let file = self.open_for(rights::WRITE, fd, guest.effects)?;
        require(file.kind == Kind::File, Errno::NotSeekable)?;
        let mut offset = checked(offset as i64)?;
        // As on Linux, appending overrides the offset.
        if file.flags & APPEND != 0 {
            offset = self.files[file.inode].contents.len() as u64;
            guest.effects.read_pointer(size_cell(file.inode), offset);
        }
        self.write(guest, file.inode, offset, source)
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

    pub(super) fn open_for(
        &self,
        right: u64,
        fd: u64,
        effects: &mut Effects,
    ) -> Outcome<Descriptor> {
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
        source: Source<'_>,
    ) -> Outcome<u64> {
        let size = self.files[inode].contents.len() as u64;
        if offset > size {
            // It decides which bytes become zeros.
            guest.effects.read_pointer(size_cell(inode), size);
        }
        let count = match source {
            Source::Buffers(buffers) => each(buffers).try_fold(0, |count, buffer| {
                let (start, len) = guest.read_buffer(buffer)?;
                self.write_buffer(guest, inode, offset + count, start, len).map(|()| count + len)
            })?,
            Source::Buffer(start, len) => {
                self.write_buffer(guest, inode, offset, start, len).map(|()| len)?
            }
            Source::Host(bytes, from) => {
                let to = Space::File(inode).span(offset, bytes.len() as u64);
                self.room(inode, to, guest.effects)?.copy_from_slice(bytes);
                match from {
                    Some(from) => guest.effects.copy(from, to, || to.len > 0),
                    None => guest.effects.write(to, || to.len > 0),
                }
                to.len
            }
        };
        if self.files[inode].kind == Kind::File && offset + count > size {
            guest.effects.write(size_cell(inode), || true);
        }
        Ok(count)
    }

    fn write_buffer(
        &mut self,
        guest: &mut Guest<'_>,
        inode: u32,
        offset: u64,
        start: u64,
        len: u64,
    ) -> Outcome {
        if len > 0 {
            // A buffer that is out of bounds traps, and leaves the file as it was.
            guest.check(start, len)?;
            let to = Space::File(inode).span(offset, len);
            self.room(inode, to, guest.effects)?.copy_from_slice(guest.copy_out(start, to)?);
        }
        Ok(())
    }

    /// Bytes of a file to overwrite. It grows to hold them.
    fn room(
        &mut self,
        inode: u32,
        Span { start, len, .. }: Span,
        effects: &mut Effects,
    ) -> Outcome<&mut [u8]> {
        if len == 0 {
            return Ok(&mut []);
        }
        if start + len > self.files[inode].contents.len() as u64 {
            self.files.resize(inode, start + len, effects)?;
        }
        Ok(&mut self.files[inode].contents.to_mut()[start as usize..][..len as usize])
    }
}

fn each([start, count]: Buffers) -> impl Iterator<Item = u64> {
    (start..).step_by(8).take(count.min(MAX_BUFFERS) as usize)
}

fn checked(offset: i64) -> Outcome<u64> {
    offset.try_into().map_err(|_| Errno::Invalid.into())
}
