//! A module's memory as the host reaches it. Every access is reported as an effect.

use ripple_core::instrument::probes::CoverageBitmap;
use ripple_core::suite::outputs::{Ending, Trap};
use ripple_core::wasm::module::MemoryId;

use crate::sandbox::{Effects, Objects, Space, Span};

/// What an engine supplies.
pub trait GuestMemory {
    fn bytes(&mut self, start: u64, len: u64) -> Result<&mut [u8], Ending>;
}

/// For a module that has no memory.
pub struct NoMemory;

impl NoMemory {
    pub fn get() -> &'static mut NoMemory {
        Box::leak(Box::new(NoMemory))
    }
}

impl GuestMemory for NoMemory {
    fn bytes(&mut self, _: u64, _: u64) -> Result<&mut [u8], Ending> {
        Err(Trap::MemoryOutOfBounds.into())
    }
}

/// A main memory that notes the static data which the host reaches in it.
pub struct ProbedMemory<'a> {
    pub memory: &'a mut dyn GuestMemory,
    pub bitmap: &'a mut CoverageBitmap,
}

impl GuestMemory for ProbedMemory<'_> {
    fn bytes(&mut self, start: u64, len: u64) -> Result<&mut [u8], Ending> {
        let bytes = self.memory.bytes(start, len)?;
        self.bitmap.insert_bytes(start, len);
        Ok(bytes)
    }
}

pub struct Guest<'a> {
    memory: &'a mut dyn GuestMemory,
    space: Space,
    pub(super) bytes_moved: u64,
    pub effects: &'a mut Effects,
    /// Only the interpreter lets the host at them.
    pub objects: Option<&'a mut Objects>,
}

impl<'a> Guest<'a> {
    pub fn new(
        memory: &'a mut dyn GuestMemory,
        address: MemoryId,
        effects: &'a mut Effects,
    ) -> Guest<'a> {
        Guest {
            memory,
            space: Space::Memory(address.as_u32()),
            bytes_moved: 0,
            effects,
            objects: None,
        }
    }

    /// Traps if the bytes are out of bounds.
    pub fn check(&mut self, start: u64, len: u64) -> Result<(), Ending> {
        self.memory.bytes(start, len).map(drop)
    }

    pub fn read(&mut self, start: u64, len: u64) -> Result<&[u8], Ending> {
        let bytes = self.memory.bytes(start, len)?;
        self.effects.read_hash(self.space.span(start, len), &*bytes);
        self.bytes_moved += len;
        Ok(bytes)
    }

    pub fn read_number(&mut self, start: u64, len: u64) -> Result<u64, Ending> {
        let value = self.peek(start, len)?;
        self.effects.read(self.space.span(start, len), value);
        Ok(value)
    }

    /// A pointer, and the length that follows it.
    pub fn read_buffer(&mut self, start: u64) -> Result<(u64, u64), Ending> {
        self.read_buffer_of(start, 4)
    }

    /// The same, where each takes `width` bytes.
    pub fn read_buffer_of(&mut self, start: u64, width: u64) -> Result<(u64, u64), Ending> {
        let pointer = self.peek(start, width)?;
        self.effects.read_pointer(self.space.span(start, width), pointer);
        Ok((pointer, self.read_number(start + width, width)?))
    }

    /// The number of bytes before a NUL.
    pub fn string_len(&mut self, start: u64) -> Result<u64, Ending> {
        let mut len = 0;
        while self.memory.bytes(start + len, 1)? != [0] {
            len += 1;
        }
        self.effects.read(self.space.cell(start + len), len);
        Ok(len)
    }

    pub fn write(&mut self, start: u64, bytes: &[u8]) -> Result<(), Ending> {
        let span = self.space.span(start, bytes.len() as u64);
        let target = self.memory.bytes(start, span.len)?;
        self.effects.write(span, || target != bytes);
        target.copy_from_slice(bytes);
        self.bytes_moved += span.len;
        Ok(())
    }

    /// Alters the module's own data, on both sides alike, so it is no effect of the call.
    pub fn patch(&mut self, start: u64, bytes: &[u8]) -> Result<(), Ending> {
        self.memory.bytes(start, bytes.len() as u64).map(|target| target.copy_from_slice(bytes))
    }

    pub fn write_u32(&mut self, start: u64, value: u64) -> Result<(), Ending> {
        self.write(start, &(value as u32).to_le_bytes())
    }

    /// Writes as many of the bytes as there is room for, and their number at `count`.
    pub fn write_up_to(
        &mut self,
        start: u64,
        room: u64,
        bytes: &[u8],
        count: u64,
    ) -> Result<(), Ending> {
        let len = room.min(bytes.len() as u64);
        self.write(start, &bytes[..len as usize])?;
        self.write_u32(count, len)
    }

    /// Gives bytes that the caller fills.
    pub fn overwrite(&mut self, start: u64, len: u64) -> Result<&mut [u8], Ending> {
        let target = self.memory.bytes(start, len)?;
        self.effects.write(self.space.span(start, len), || len > 0);
        self.bytes_moved += len;
        Ok(target)
    }

    /// Writes bytes that keep the labels they have at `from`.
    pub fn copy_in(&mut self, start: u64, bytes: &[u8], from: Span) -> Result<(), Ending> {
        let target = self.memory.bytes(start, from.len)?;
        self.effects.copy(from, self.space.span(start, from.len), || target != bytes);
        target.copy_from_slice(bytes);
        self.bytes_moved += from.len;
        Ok(())
    }

    /// Gives bytes that the caller stores at `to`, where they keep their labels.
    pub fn copy_out(&mut self, start: u64, to: Span) -> Result<&[u8], Ending> {
        let bytes = self.memory.bytes(start, to.len)?;
        self.effects.copy(self.space.span(start, to.len), to, || to.len > 0);
        self.bytes_moved += to.len;
        Ok(bytes)
    }

    pub(super) fn take_bytes_moved(&mut self) -> u64 {
        std::mem::take(&mut self.bytes_moved)
    }

    fn peek(&mut self, start: u64, len: u64) -> Result<u64, Ending> {
        self.bytes_moved += len;
        let bytes = self.memory.bytes(start, len)?;
        Ok(bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}
