//! What the tracker knows of linear memory: which differences are only in where things lie, and
//! which bytes of the stack hold nothing.

use std::ops::Range;

use ripple_core::{Both, Side};

use super::{Label, Seen, Tracker};
use crate::sandbox::Space;

/// A larger frame holds a buffer, and labelling it at each call would cost more than it tells.
const LARGEST_LABELLED_FRAME: u64 = 8 << 10;

/// The stack in linear memory, which grows downwards.
#[derive(Clone, Default)]
pub struct Stack {
    /// As far as frames have reached so far.
    pub used: Range<u64>,
    /// No frame below this has had labels since they were last cleared.
    labelled_from: u64,
}

impl Stack {
    pub fn new(top: u64) -> Stack {
        Stack { used: top..top, labelled_from: top }
    }
}

/// Bytes at an address of each side's memory.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub memories: Both<&'a [u8]>,
    pub addresses: Both<u64>,
    pub len: u64,
}

impl Cells<'_> {
    /// Up to eight bytes. Memory that has not been reached is zero.
    pub fn bits(self) -> Both<u64> {
        Both::from_fn(|side| read(self.memories[side], self.addresses[side], self.len))
    }

    /// In pieces of the size of a pointer.
    pub fn words(self) -> impl Iterator<Item = Self> {
        (0..self.len).step_by(4).map(move |offset| Cells {
            addresses: self.addresses.map(|address| address + offset),
            len: (self.len - offset).min(4),
            ..self
        })
    }
}

fn read(memory: &[u8], start: u64, len: u64) -> u64 {
    let bytes = usize::try_from(start).ok().and_then(|start| memory.get(start..));
    let bytes = bytes.unwrap_or_default();
    match bytes.first_chunk() {
        Some(word) if (1..=8).contains(&len) => {
            u64::from_le_bytes(*word) & u64::MAX >> (64 - 8 * len)
        }
        _ => bytes.iter().take(len as usize).rfold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

impl Tracker {
    /// Whether two values are equal, or are the two addresses of one thing.
    #[inline(always)]
    pub(super) fn is_same(&mut self, bits: Both<u64>) -> bool {
        self.addresses.is_same(bits.old, bits.new) || self.heap.is_same(bits)
    }

    /// Whether a word of memory is the same to the program on both sides.
    pub(super) fn is_same_word(&mut self, word: Cells<'_>) -> bool {
        let read_word = |side: Side, address| read(word.memories[side], address, 4);
        self.is_same(word.bits())
            || (word.len == 4 && self.heap.is_spare_capacity(word.addresses, read_word))
    }

    /// Whether each labelled word is, of cells that have some label. One load often copies two
    /// fields of a structure.
    #[inline(never)]
    pub(super) fn has_same_words(&mut self, cells: Cells<'_>) -> bool {
        if cells.len <= 4 {
            return self.is_same_word(cells);
        }
        cells
            .words()
            .all(|word| self.label_of_cells(word) == Both::default() || self.is_same_word(word))
    }

    pub(super) fn label_of_cells(
        &mut self,
        Cells { addresses, len, .. }: Cells<'_>,
    ) -> Both<Label> {
        Both::from_fn(|side| self.label_of(side, Space::Memory(0).span(addresses[side], len)))
    }

    /// Whether two values differ only as pointers into the stack. Each build lays out its frames in
    /// its own way, so only what is read through them can tell whether that matters.
    #[inline(always)]
    pub(super) fn are_stack_addresses(&self, bits: Both<u64>) -> bool {
        [0, 32].into_iter().all(|shift| {
            let half = bits.map(|bits| u64::from((bits >> shift) as u32));
            half.agree()
                || Side::BOTH.into_iter().all(|it| self.stacks[it].used.contains(&half[it]))
        })
    }

    /// Shows a pointer as what it is.
    pub(super) fn without_address(&self, seen: Seen) -> Seen {
        let is_address = |bits| {
            self.stacks.new.used.contains(&bits)
                || self.addresses.is_static(bits)
                || self.heap.block_at(Side::New, bits).is_some()
        };
        match seen {
            Seen::Number(bits, _) if is_address(bits as u32 as u64) || is_address(bits >> 32) => {
                Seen::Address
            }
            _ => seen,
        }
    }

    /// Notes a new frame. If changed code may use it, its bytes are labelled as unwritten.
    #[inline(always)]
    pub fn begin_frame(&mut self, side: Side, top: u64, size: u64, is_of_change: bool) {
        let (stack, bottom) = (&mut self.stacks[side], top.saturating_sub(size));
        if top <= stack.used.end {
            stack.used.start = stack.used.start.min(bottom);
            stack.labelled_from = stack.labelled_from.min(bottom);
            if is_of_change && size <= LARGEST_LABELLED_FRAME {
                let label = self.unwritten();
                self.shadows[side].first_memory.fill(bottom..top, label);
            }
        }
    }

    /// Takes the labels from the frames of calls that have returned.
    pub(super) fn clear_dead_frames(&mut self, side: Side, stack_pointer: u64) {
        let stack = &mut self.stacks[side];
        let end = stack_pointer.min(stack.used.end);
        let start = std::mem::replace(&mut stack.labelled_from, end);
        self.shadows[side].first_memory.erase(start..end);
    }
}
