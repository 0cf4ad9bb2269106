//! The bytes of a memory before anything runs.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Both;
use crate::wasm::module::{ConstExpr, DataId, MemoryId, Module, Placement};

const CHUNK_BYTES: u64 = 1 << 12;

/// Sparse, since segments may lie gigabytes apart.
#[derive(Default)]
pub(crate) struct Contents(FxHashMap<u64, Box<[u8; CHUNK_BYTES as usize]>>);

impl Contents {
    pub fn new(module: &Module, memory: MemoryId) -> Contents {
        Contents::of_segments(module, &active_segments(module, memory))
    }

    pub fn of_segments(module: &Module, segments: &[(DataId, Range<u64>)]) -> Contents {
        let mut contents = Contents::default();
        for (data, range) in segments {
            let (mut address, mut bytes) = (range.start, module.data_bytes(*data));
            while !bytes.is_empty() {
                let chunk = contents.0.entry(address / CHUNK_BYTES);
                let chunk = chunk.or_insert_with(|| Box::new([0; CHUNK_BYTES as usize]));
                let room = &mut chunk[(address % CHUNK_BYTES) as usize..];
                let count = room.len().min(bytes.len());
                room[..count].copy_from_slice(&bytes[..count]);
                (bytes, address) = (&bytes[count..], address + count as u64);
            }
        }
        contents
    }

    /// The addresses at which two memories differ, in order.
    pub fn differences(memories: Both<&Contents>) -> impl Iterator<Item = u64> {
        let chunks = BTreeSet::from_iter(memories.old.0.keys().chain(memories.new.0.keys()));
        let addresses = chunks.into_iter().flat_map(|it| it * CHUNK_BYTES..(it + 1) * CHUNK_BYTES);
        addresses.filter(move |&address| !memories.map(|it| it.byte(address)).agree())
    }

    /// Gives some bytes, and leaves zeros in their place.
    pub fn take(&mut self, bytes: Range<u64>) -> Vec<u8> {
        let take = |address: u64| match self.0.get_mut(&(address / CHUNK_BYTES)) {
            Some(chunk) => std::mem::take(&mut chunk[(address % CHUNK_BYTES) as usize]),
            None => 0,
        };
        bytes.map(take).collect()
    }

    pub fn byte(&self, address: u64) -> u8 {
        self.rest_of_chunk(address).map_or(0, |rest| rest[0])
    }

    pub fn bytes(&self, range: Range<u64>) -> Vec<u8> {
        range.map(|address| self.byte(address)).collect()
    }

    /// Four bytes, little-endian.
    pub fn word(&self, address: u64) -> u64 {
        let whole = self.rest_of_chunk(address).and_then(|rest| rest.first_chunk().copied());
        let pieced = || [0, 1, 2, 3].map(|index| self.byte(address.wrapping_add(index)));
        u32::from_le_bytes(whole.unwrap_or_else(pieced)).into()
    }

    /// How many bytes from an address on are sure to be zero, up to the end of its chunk.
    pub fn blank_from(&self, address: u64) -> u64 {
        self.rest_of_chunk(address).map_or(CHUNK_BYTES - address % CHUNK_BYTES, |_| 0)
    }

    /// The addresses in a range that do not hold zero.
    pub fn filled(&self, range: Range<u64>) -> impl Iterator<Item = u64> {
        let chunks = range.start / CHUNK_BYTES..range.end.div_ceil(CHUNK_BYTES);
        let stored = chunks.filter(|chunk| self.0.contains_key(chunk)).map(|it| it * CHUNK_BYTES);
        let addresses =
            stored.flat_map(move |it| it.max(range.start)..(it + CHUNK_BYTES).min(range.end));
        addresses.filter(|&address| self.byte(address) != 0)
    }

    pub fn is_blank(&self, range: Range<u64>) -> bool {
        self.filled(range).next().is_none()
    }

    /// The bytes from an address to the next NUL.
    pub fn text(&self, address: u64) -> impl Iterator<Item = u8> {
        (address..).map(|address| self.byte(address)).take_while(|&byte| byte != 0)
    }

    /// The addresses in a range that hold some byte.
    pub fn find(&self, byte: u8, range: Range<u64>) -> impl Iterator<Item = u64> {
        let chunks = range.start / CHUNK_BYTES..range.end.div_ceil(CHUNK_BYTES);
        let found = chunks.flat_map(move |chunk| {
            let start = range.start.max(chunk * CHUNK_BYTES);
            let rest = self.rest_of_chunk(start).unwrap_or(&[0]);
            memchr::memchr_iter(byte, rest).map(move |offset| start + offset as u64)
        });
        found.take_while(move |&address| address < range.end)
    }

    fn rest_of_chunk(&self, address: u64) -> Option<&[u8]> {
        Some(&self.0.get(&(address / CHUNK_BYTES))?[(address % CHUNK_BYTES) as usize..])
    }
}

/// In the order in which they are written.
pub(super) fn active_segments(module: &Module, memory: MemoryId) -> Vec<(DataId, Range<u64>)> {
    let segments = module.data.iter().filter_map(|(id, data)| {
        let Placement::Active { target, offset } = &data.placement else { return None };
        let start = initial_value(module, offset) as u64;
        let range = start..start.saturating_add(data.bytes.len() as u64);
        (*target == memory && !range.is_empty()).then_some((id, range))
    });
    segments.collect()
}

/// An imported global counts as zero.
pub(in crate::diff) fn initial_value(module: &Module, expr: &ConstExpr) -> u128 {
    expr.evaluate(|global| module.globals[global].initial, |_| 0)
}
