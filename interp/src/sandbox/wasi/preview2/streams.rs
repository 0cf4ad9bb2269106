//! Streams, which are always ready and need no flushing.

use super::{Descriptor, Guest, Value, World};
use crate::sandbox::wasi::abi::{Errno, Kind, Outcome, require, rights};
use crate::sandbox::wasi::descriptors::offset_cell;
use crate::sandbox::wasi::file_system::{STDERR, STDIN, STDOUT, size_cell};
use crate::sandbox::wasi::transfer::Source;
use crate::sandbox::{Effects, Space, Span};

/// What a guest is told that it may write at once.
const WRITE_PERMIT: u64 = 1 << 20;

impl World {
    pub(super) fn get_stdin(&mut self, guest: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        self.new_handle(Descriptor::standard(STDIN), 0, guest.effects)
    }

    pub(super) fn get_stdout(&mut self, guest: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        self.new_handle(Descriptor::standard(STDOUT), 0, guest.effects)
    }

    pub(super) fn get_stderr(&mut self, guest: &mut Guest<'_>, []: [u64; 0]) -> Outcome<Value> {
        self.new_handle(Descriptor::standard(STDERR), 0, guest.effects)
    }

    pub(super) fn subscribe_stream(
        &mut self,
        guest: &mut Guest<'_>,
        [stream]: [u64; 1],
    ) -> Outcome<Value> {
        self.descriptors.get(stream, guest.effects)?;
        self.subscribe_instant(guest, [0])
    }

    pub(super) fn read_stream(
        &mut self,
        guest: &mut Guest<'_>,
        [stream, most]: [u64; 2],
    ) -> Outcome<Value> {
        let (inode, bytes) = self.advance(stream, most, guest.effects)?;
        Ok(self.contents(inode, bytes))
    }

    pub(super) fn skip(
        &mut self,
        guest: &mut Guest<'_>,
        [stream, most]: [u64; 2],
    ) -> Outcome<Value> {
        Ok(Value::Bits(self.advance(stream, most, guest.effects)?.1.len))
    }

    pub(super) fn check_write(
        &mut self,
        guest: &mut Guest<'_>,
        [stream]: [u64; 1],
    ) -> Outcome<Value> {
        self.flush(guest, [stream]).map(|()| Value::Bits(WRITE_PERMIT))
    }

    pub(super) fn flush(&mut self, guest: &mut Guest<'_>, [stream]: [u64; 1]) -> Outcome {
        self.open_for(rights::WRITE, stream, guest.effects).map(drop)
    }

    pub(super) fn write_stream(
        &mut self,
        guest: &mut Guest<'_>,
        [stream, start, len]: [u64; 3],
    ) -> Outcome {
        self.write_on(guest, stream, Source::Buffer(start, len)).map(drop)
    }

    pub(super) fn write_zeroes(
        &mut self,
        guest: &mut Guest<'_>,
        [stream, len]: [u64; 2],
    ) -> Outcome {
        require(len <= WRITE_PERMIT, Errno::Invalid)?;
        self.write_on(guest, stream, Source::Host(&vec![0; len as usize], None)).map(drop)
    }

    pub(super) fn splice(
        &mut self,
        guest: &mut Guest<'_>,
        [to, from, most]: [u64; 3],
    ) -> Outcome<Value> {
        let (inode, bytes) = self.advance(from, most, guest.effects)?;
        let copy = self.bytes_at(inode, bytes);
        self.write_on(guest, to, Source::Host(&copy, Some(bytes))).map(Value::Bits)
    }

    pub(super) fn describe_error(
        &mut self,
        guest: &mut Guest<'_>,
        [error]: [u64; 1],
    ) -> Outcome<Value> {
        Ok(Value::text(&format!("error code {}", self.held_by(error, guest.effects)?)))
    }

    /// Moves a stream past its next bytes, and gives their place in its file.
    fn advance(&mut self, stream: u64, most: u64, effects: &mut Effects) -> Outcome<(u32, Span)> {
        let kind = self.open_for(rights::READ, stream, effects)?.kind;
        // All streams of standard input go on from one position.
        let fd = if kind == Kind::Pipe { STDIN.into() } else { stream };
        let Descriptor { inode, offset, .. } = self.descriptors.get(fd, effects)?;
        effects.read(offset_cell(fd), offset);
        let bytes = self.readable(inode, offset, most, effects);
        self.descriptors.seek(fd, offset + bytes.len, effects);
        require(bytes.len > 0 || most == 0, Errno::Closed).map(|()| (inode, bytes))
    }

    /// The part of a file that a read gets. Its size matters only as far as it cuts that short.
    pub(super) fn readable(
        &self,
        inode: u32,
        offset: u64,
        most: u64,
        effects: &mut Effects,
    ) -> Span {
        let size = self.files[inode].contents.len() as u64;
        let len = most.min(size.saturating_sub(offset));
        effects.read(size_cell(inode), len);
        Space::File(inode).span(offset.min(size), len)
    }

    pub(super) fn contents(&self, inode: u32, bytes: Span) -> Value {
        Value::Bytes(self.bytes_at(inode, bytes), Some(bytes))
    }

    fn bytes_at(&self, inode: u32, Span { start, len, .. }: Span) -> Vec<u8> {
        self.files[inode].contents[start as usize..][..len as usize].to_vec()
    }
}
