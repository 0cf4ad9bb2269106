//! A module's memory as the host reaches it. Every access is reported as an effect.

use ripple_core::module::MemoryId;
use ripple_core::outputs::{Ending, Trap};

use crate::effects::{Effects, Space, Span};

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

pub struct Guest<'a> {
    memory: &'a mut dyn GuestMemory,
    space: Space,
    pub effects: &'a mut Effects,
}

impl<'a> Guest<'a> {
    pub fn new(
        memory: &'a mut dyn GuestMemory,
        address: MemoryId,
        effects: &'a mut Effects,
    ) -> Guest<'a> {
        Guest { memory, space: Space::Memory(address.as_u32()), effects }
    }

    pub fn read(&mut self, start: u64, len: u64) -> Result<&[u8], Ending> {
        let bytes = self.memory.bytes(start, len)?;
        self.effects.read_bytes(self.space.span(start, len), bytes);
        Ok(bytes)
    }

    pub fn read_u32(&mut self, start: u64) -> Result<u32, Ending> {
        let value = self.peek_u32(start)?;
        self.effects.read(self.space.span(start, 4), value.into());
        Ok(value)
    }

    pub fn read_pointer(&mut self, start: u64) -> Result<u64, Ending> {
        let value = self.peek_u32(start)?.into();
        self.effects.read_pointer(self.space.span(start, 4), value);
        Ok(value)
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
        Ok(())
    }

    /// Writes bytes that keep the labels they have at `from`.
    pub fn copy_in(&mut self, start: u64, bytes: &[u8], from: Span) -> Result<(), Ending> {
        let target = self.memory.bytes(start, from.len)?;
        self.effects.copy(from, self.space.span(start, from.len), || target != bytes);
        target.copy_from_slice(bytes);
        Ok(())
    }

    /// Gives bytes that the caller stores at `to`, where they keep their labels.
    pub fn copy_out(&mut self, start: u64, to: Span) -> Result<&[u8], Ending> {
        let bytes = self.memory.bytes(start, to.len)?;
        self.effects.copy(self.space.span(start, to.len), to, || to.len > 0);
        Ok(bytes)
    }

    fn peek_u32(&mut self, start: u64) -> Result<u32, Ending> {
        Ok(self
            .memory
            .bytes(start, 4)?
            .iter()
            .rfold(0, |value, &byte| value << 8 | u32::from(byte)))
    }
}
