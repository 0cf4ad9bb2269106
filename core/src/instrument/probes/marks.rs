//! The coverage of one test. A mark is one bit of it: a block or function that the test entered, or
//! a granule of static data that it read.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ProbeMap;
use crate::wasm::module::GRANULE;

/// A set of marks, which a [`ProbeMap`] explains. It takes room only where it has members.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks(pub Vec<Word>);

/// The members among 64 neighbouring marks. Tests have many words in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Word {
    pub index: u32,
    pub bits: u64,
}

/// Marks while they are being gathered.
#[derive(Clone, Default)]
pub struct CoverageBitmap {
    words: Vec<u64>,
    entity_count: u32,
    granules: Range<u64>,
}

impl Marks {
    pub fn contains(&self, mark: u32) -> bool {
        let found = self.0.binary_search_by_key(&(mark / 64), |word| word.index);
        found.is_ok_and(|at| self.0[at].bits & 1 << (mark % 64) != 0)
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|word| word.iter())
    }
}

impl Word {
    pub fn iter(self) -> impl Iterator<Item = u32> {
        let rests =
            std::iter::successors(Some(self.bits), |bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(move |bits| self.index * 64 + bits.trailing_zeros())
    }
}

impl CoverageBitmap {
    pub fn new(probe_map: &ProbeMap) -> CoverageBitmap {
        CoverageBitmap {
            words: vec![0; probe_map.mark_count().div_ceil(64) as usize],
            entity_count: probe_map.entities.len() as u32,
            granules: probe_map.data.granules.clone(),
        }
    }

    /// Says whether the mark is new.
    pub fn insert(&mut self, mark: u32) -> bool {
        let (word, bit) = (&mut self.words[mark as usize / 64], 1 << (mark % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    pub fn watches_data(&self) -> bool {
        !self.granules.is_empty()
    }

    /// Notes bytes of the main memory that the host reaches, which no probe sees.
    pub fn insert_bytes(&mut self, start: u64, len: u64) {
        let first = (start / GRANULE).max(self.granules.start);
        let end = start.saturating_add(len).div_ceil(GRANULE).min(self.granules.end);
        for granule in first..end {
            self.insert(self.entity_count + (granule - self.granules.start) as u32);
        }
    }

    pub fn finish(self) -> Marks {
        let words = (0..).zip(self.words).filter(|&(_, bits)| bits != 0);
        Marks(words.map(|(index, bits)| Word { index, bits }).collect())
    }
}

/// Most bytes are zero, and are passed over many at a time.
pub(super) fn for_each_nonzero(bytes: &[u8], mut visit: impl FnMut(u32)) {
    const ZEROS: [u8; 32] = [0; 32];
    for (first, chunk) in (0..).step_by(ZEROS.len()).zip(bytes.chunks(ZEROS.len())) {
        if *chunk != ZEROS {
            (first..).zip(chunk).filter(|(_, byte)| **byte != 0).for_each(|(at, _)| visit(at));
        }
    }
}
