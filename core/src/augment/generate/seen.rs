//! The marks that some tests have left between them.

use crate::instrument::probes::{Marks, ProbeMap, Word};

#[derive(Clone)]
pub struct SeenMarks {
    words: Vec<u64>,
    comparisons: std::ops::Range<u32>,
}

impl SeenMarks {
    pub fn new(probe_map: &ProbeMap) -> SeenMarks {
        let words = vec![0; probe_map.mark_count().div_ceil(64) as usize];
        SeenMarks { words, comparisons: probe_map.comparison_marks() }
    }

    pub fn lacks_any(&self, marks: &Marks) -> bool {
        marks.0.iter().any(|&word| self.lacking(word).bits != 0)
    }

    /// Says whether any was new. A comparison probe's reading is new only if it is the closest yet on its side.
    pub fn add(&mut self, marks: &Marks) -> bool {
        let has_new = self.lacks_any(marks);
        for &word in &marks.0 {
            for mark in self.lacking(word).iter() {
                let end = match self.comparisons.contains(&mark) {
                    true => crate::instrument::probes::end_of_side(self.comparisons.start, mark),
                    false => mark + 1,
                };
                (mark..end).for_each(|mark| self.words[mark as usize / 64] |= 1 << (mark % 64));
            }
        }
        has_new
    }

    fn lacking(&self, word: Word) -> Word {
        Word { bits: word.bits & !self.words[word.index as usize], ..word }
    }
}
