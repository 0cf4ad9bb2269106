//! The calls on files and folders that preview 1 has in another shape.

use super::{Descriptor, Guest, NANOSECONDS, Value, World, datetime};
use crate::sandbox::Effects;
use crate::sandbox::wasi::abi::{APPEND, Errno, FOLLOW, Kind, Outcome, require, rights};
use crate::sandbox::wasi::clock::EPOCH;
use crate::sandbox::wasi::file_system::size_cell;
use crate::sandbox::wasi::metadata::Cookie;
use crate::sandbox::wasi::transfer::Source;

/// Bits of `descriptor-flags`.
const READ: u64 = 1;
const WRITE: u64 = 2;
const MUTATE_DIRECTORY: u64 = 32;

impl World {
    pub(super) fn get_directories(
        &mut self,
        guest: &mut Guest<'_>,
        []: [u64; 0],
    ) -> Outcome<Value> {
        let folders =
            Vec::from_iter(self.files.preopened().map(|(name, it)| (Value::text(name), it)));
        let opened = folders.into_iter().map(|(name, inode)| {
            Ok(Value::Items(vec![
                self.new_handle(Descriptor::folder(inode), 0, guest.effects)?,
                name,
            ]))
        });
        opened.collect::<Outcome<_>>().map(Value::Items)
    }

    pub(super) fn code_of_error(
        &mut self,
        guest: &mut Guest<'_>,
        [error]: [u64; 1],
    ) -> Outcome<Value> {
        Ok(Value::option(Some(Value::case(self.held_by(error, guest.effects)?))))
    }

    pub(super) fn open_at(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, lookup, start, len, how, flags]: [u64; 6],
    ) -> Outcome<Value> {
        let right = |flag, right| if flags & flag != 0 { right } else { 0 };
        let rights = right(READ, rights::READ) | right(WRITE, rights::WRITE);
        self.open(guest, [fd, lookup, start, len, how, rights, 0, 0]).map(Value::Bits)
    }

    pub(super) fn get_flags(&mut self, guest: &mut Guest<'_>, [fd]: [u64; 1]) -> Outcome<Value> {
        let it = self.descriptors.get(fd, guest.effects)?;
        let flag = |right, flag| if it.rights & right != 0 { flag } else { 0 };
        let writing = if it.kind == Kind::Folder { MUTATE_DIRECTORY } else { WRITE };
        Ok(Value::Bits(flag(rights::READ, READ) | flag(rights::WRITE, writing)))
    }

    pub(super) fn get_type(&mut self, guest: &mut Guest<'_>, [fd]: [u64; 1]) -> Outcome<Value> {
        Ok(descriptor_type(self.descriptors.get(fd, guest.effects)?.kind))
    }

    pub(super) fn is_same_object(
        &mut self,
        guest: &mut Guest<'_>,
        fds: [u64; 2],
    ) -> Outcome<Value> {
        let [one, other] = fds.map(|fd| self.descriptors.get(fd, guest.effects));
        Ok(Value::Bits((one?.inode == other?.inode).into()))
    }

    pub(super) fn read_via_stream(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, offset]: [u64; 2],
    ) -> Outcome<Value> {
        let file = self.open_for(rights::READ, fd, guest.effects)?;
        self.new_handle(file, offset.min(i64::MAX as u64), guest.effects)
    }

    pub(super) fn write_via_stream(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, offset]: [u64; 2],
    ) -> Outcome<Value> {
        let file = self.open_for(rights::WRITE, fd, guest.effects)?;
        self.new_handle(file, offset.min(i64::MAX as u64), guest.effects)
    }

    pub(super) fn append_via_stream(
        &mut self,
        guest: &mut Guest<'_>,
        [fd]: [u64; 1],
    ) -> Outcome<Value> {
        let file = self.open_for(rights::WRITE, fd, guest.effects)?;
        self.new_handle(Descriptor { flags: APPEND, ..file }, 0, guest.effects)
    }

    pub(super) fn read_at(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, most, offset]: [u64; 3],
    ) -> Outcome<Value> {
        let inode = self.open_for(rights::READ, fd, guest.effects)?.inode;
        let bytes = self.readable(inode, offset, most, guest.effects);
        let is_at_end = bytes.len == 0 && most > 0;
        Ok(Value::Items(vec![self.contents(inode, bytes), Value::Bits(is_at_end.into())]))
    }

    pub(super) fn write_at(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, start, len, offset]: [u64; 4],
    ) -> Outcome<Value> {
        self.write_from(guest, fd, offset, Source::Buffer(start, len)).map(Value::Bits)
    }

    pub(super) fn stat(&mut self, guest: &mut Guest<'_>, [fd]: [u64; 1]) -> Outcome<Value> {
        let inode = self.descriptors.get(fd, guest.effects)?.inode;
        Ok(self.stat_of(inode, guest.effects))
    }

    pub(super) fn stat_at(&mut self, guest: &mut Guest<'_>, path: [u64; 4]) -> Outcome<Value> {
        let inode = self.inode_at(guest, path)?;
        Ok(self.stat_of(inode, guest.effects))
    }

    fn stat_of(&self, inode: u32, effects: &mut Effects) -> Value {
        let it = self.status(inode, effects);
        let mut fields = vec![descriptor_type(it.kind)];
        fields.extend([it.links, it.contents.len() as u64].map(Value::Bits));
        fields
            .extend([it.times[0], it.times[1], EPOCH].map(|it| Value::option(Some(datetime(it)))));
        Value::Items(fields)
    }

    pub(super) fn metadata_hash(
        &mut self,
        guest: &mut Guest<'_>,
        [fd]: [u64; 1],
    ) -> Outcome<Value> {
        let inode = self.descriptors.get(fd, guest.effects)?.inode;
        Ok(Value::numbers([self.files[inode].identity, 0]))
    }

    pub(super) fn metadata_hash_at(
        &mut self,
        guest: &mut Guest<'_>,
        path: [u64; 4],
    ) -> Outcome<Value> {
        Ok(Value::numbers([self.files[self.inode_at(guest, path)?].identity, 0]))
    }

    fn inode_at(&self, guest: &mut Guest<'_>, [fd, lookup, start, len]: [u64; 4]) -> Outcome<u32> {
        self.locate(guest, [fd, start, len], lookup & FOLLOW != 0)?.existing()
    }

    pub(super) fn set_times_of(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, times @ ..]: [u64; 7],
    ) -> Outcome {
        let [accessed, changed, flags] = as_in_preview_1(times);
        self.fd_filestat_set_times(guest, [fd, accessed, changed, flags])
    }

    pub(super) fn set_times_at(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, lookup, start, len, times @ ..]: [u64; 10],
    ) -> Outcome {
        let [accessed, changed, flags] = as_in_preview_1(times);
        self.path_filestat_set_times(guest, [fd, lookup, start, len, accessed, changed, flags])
    }

    pub(super) fn symlink_at(
        &mut self,
        guest: &mut Guest<'_>,
        [fd, target, target_len, start, len]: [u64; 5],
    ) -> Outcome {
        self.path_symlink(guest, [target, target_len, fd, start, len])
    }

    pub(super) fn readlink_at(&mut self, guest: &mut Guest<'_>, path: [u64; 3]) -> Outcome<Value> {
        self.read_link(guest, path).map(Value::text)
    }

    pub(super) fn read_directory(
        &mut self,
        guest: &mut Guest<'_>,
        [fd]: [u64; 1],
    ) -> Outcome<Value> {
        let folder = self.descriptors.get(fd, guest.effects)?;
        require(folder.kind == Kind::Folder, Errno::NotFolder)?;
        self.new_handle(folder, Cookie::AFTER_DOTS, guest.effects)
    }

    pub(super) fn read_directory_entry(
        &mut self,
        guest: &mut Guest<'_>,
        [stream]: [u64; 1],
    ) -> Outcome<Value> {
        let folder = self.descriptors.get(stream, guest.effects)?.inode;
        let cookie = self.held_by(stream, guest.effects)?;
        let next = self.entries_after(folder, cookie).next();
        let next = next.map(|(cookie, name, inode)| (cookie, name, self.files[inode].kind));
        guest.effects.read_hash(size_cell(folder), next);
        let Some((cookie, name, kind)) = next else { return Ok(Value::option(None)) };
        let entry = Value::Items(vec![descriptor_type(kind), Value::text(name)]);
        self.descriptors.seek(stream, cookie, guest.effects);
        Ok(Value::option(Some(entry)))
    }
}

fn descriptor_type(kind: Kind) -> Value {
    Value::case(match kind {
        Kind::Pipe => 0,
        Kind::Folder => 3,
        Kind::Link => 5,
        Kind::File => 6,
    })
}

/// Turns two of `new-timestamp`, each a case with seconds and nanoseconds, into two times and flags.
fn as_in_preview_1(times: [u64; 6]) -> [u64; 3] {
    let time = |at: usize| times[at + 1].saturating_mul(NANOSECONDS).saturating_add(times[at + 2]);
    let flags = |at: usize| match times[at] {
        0 => 0b00,
        1 => 0b10,
        _ => 0b01,
    };
    [time(0), time(3), flags(0) | flags(3) << 2]
}
