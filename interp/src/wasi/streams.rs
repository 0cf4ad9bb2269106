//! Standard input, output and error.

use super::{BAD_DESCRIPTOR, Failure, Guest, STDERR, STDIN, STDOUT, World};
use crate::effects::Space;

impl World {
    pub(super) fn fd_read(&mut self, guest: &mut Guest<'_>, args: &[u64]) -> Result<(), Failure> {
        if args[0] != u64::from(STDIN) {
            return Err(BAD_DESCRIPTOR);
        }
        let (cell, first) = (Space::Descriptors.cell(STDIN), self.stdin_offset);
        guest.effects.read(cell, first);
        let mut offset = first;
        for vector in (args[1]..).step_by(8).take(args[2] as usize) {
            let (start, room) = (guest.read_pointer(vector)?, guest.read_u32(vector + 4)?);
            let rest = &self.contents[STDIN as usize][offset as usize..];
            let bytes = &rest[..rest.len().min(room as usize)];
            guest.copy_in(start, bytes, Space::File(STDIN).span(offset, bytes.len() as u64))?;
            offset += bytes.len() as u64;
        }
        guest.effects.assign(cell, &mut self.stdin_offset, offset);
        Ok(guest.write(args[3], &((offset - first) as u32).to_le_bytes())?)
    }

    pub(super) fn fd_write(&mut self, guest: &mut Guest<'_>, args: &[u64]) -> Result<(), Failure> {
        let inode @ (STDOUT | STDERR) = args[0] as u32 else { return Err(BAD_DESCRIPTOR) };
        let mut written = 0u32;
        for vector in (args[1]..).step_by(8).take(args[2] as usize) {
            let (start, len) = (guest.read_pointer(vector)?, guest.read_u32(vector + 4)?);
            self.spend_output(len.into())?;
            let stream = &mut self.contents[inode as usize];
            stream.extend_from_slice(
                guest.copy_out(start, Space::File(inode).span(stream.len() as u64, len.into()))?,
            );
            written = written.wrapping_add(len);
        }
        Ok(guest.write(args[3], &written.to_le_bytes())?)
    }

    pub(super) fn fd_fdstat_get(
        &mut self,
        guest: &mut Guest<'_>,
        args: &[u64],
    ) -> Result<(), Failure> {
        if args[0] > u64::from(STDERR) {
            return Err(BAD_DESCRIPTOR);
        }
        Ok(guest.write(args[1], &[0; 24])?)
    }
}
