//! A linear memory that costs only as much as the program reaches into it.

use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::module::{MAX_WIDE_PAGES, PAGE_BYTES, Size};

use crate::sandbox::GuestMemory;

const MAX_PAGES: u64 = 1 << 16;
/// A larger buffer is handed back between tests, which is faster than clearing it.
const KEPT_BYTES: usize = 32 << 20;

pub struct Memory {
    pub declared: Size,
    /// Zero beyond `committed`.
    buffer: Vec<u8>,
    committed: usize,
    pages: u64,
}

impl Memory {
    pub fn new(declared: Size) -> Memory {
        Memory { declared, buffer: Vec::new(), committed: 0, pages: declared.initial }
    }

    pub fn reset(&mut self) {
        if self.buffer.len() > KEPT_BYTES {
            self.buffer = Vec::new();
        } else {
            self.buffer[..self.committed].fill(0);
        }
        (self.committed, self.pages) = (0, self.declared.initial);
    }

    /// Goes back to an earlier size, and to the bytes that were then committed from `start` on.
    pub fn restore(&mut self, pages: u64, start: usize, bytes: &[u8]) -> Result<(), Ending> {
        let end = start + bytes.len();
        self.pages = pages;
        self.commit(end as u64)?;
        self.buffer[start..end].copy_from_slice(bytes);
        self.buffer[end..self.committed].fill(0);
        self.committed = end;
        Ok(())
    }

    pub fn pages(&self) -> u64 {
        self.pages
    }

    /// Says whether the memory could grow without passing `limit` bytes.
    pub fn grow(&mut self, by: u64, limit: u64) -> bool {
        let most = (limit / PAGE_BYTES).min(if self.declared.is_wide {
            MAX_WIDE_PAGES
        } else {
            MAX_PAGES
        });
        let fits = self.may_grow(by) && self.pages + by <= self.pages.max(most);
        self.pages += if fits { by } else { 0 };
        fits
    }

    /// Whether the module's own declaration leaves room for so many more pages.
    pub fn may_grow(&self, by: u64) -> bool {
        self.pages + by
            <= self.declared.maximum.unwrap_or(if self.declared.is_wide {
                u64::MAX
            } else {
                MAX_PAGES
            })
    }

    /// The part that has been reached. An access beyond it must [`Memory::commit`] first.
    #[inline(always)]
    pub fn committed(&mut self) -> &mut [u8] {
        &mut self.buffer[..self.committed]
    }

    pub fn contents(&self) -> &[u8] {
        &self.buffer[..self.committed]
    }

    /// Makes the bytes below `end` accessible.
    pub fn commit(&mut self, end: u64) -> Result<(), Ending> {
        if end <= self.committed as u64 {
            return Ok(());
        }
        if end > self.pages * PAGE_BYTES {
            return Err(Trap::MemoryOutOfBounds.into());
        }
        let end = usize::try_from(end.next_multiple_of(PAGE_BYTES)).map_err(|_| Limit::Memory)?;
        if end > self.buffer.len() {
            self.reallocate(end.max(self.buffer.len().saturating_mul(2)))
                .or_else(|_| self.reallocate(end))?;
        }
        self.committed = end;
        Ok(())
    }

    /// The system maps zeroed memory lazily, so only pages that hold something are copied.
    fn reallocate(&mut self, len: usize) -> Result<(), Limit> {
        const ZEROS: [u8; 4096] = [0; 4096];
        let mut larger = bytemuck::try_zeroed_vec::<u8>(len).map_err(|()| Limit::Memory)?;
        for (from, to) in self.committed().chunks(ZEROS.len()).zip(larger.chunks_mut(ZEROS.len())) {
            if *from != ZEROS {
                to.copy_from_slice(from);
            }
        }
        self.buffer = larger;
        Ok(())
    }
}

impl GuestMemory for Memory {
    fn bytes(&mut self, start: u64, len: u64) -> Result<&mut [u8], Ending> {
        self.commit(start.saturating_add(len))?;
        Ok(&mut self.buffer[start as usize..][..len as usize])
    }
}
