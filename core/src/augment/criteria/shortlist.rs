//! Picks the likeliest candidates from a large pool in a first pass. With `chain` and `prop`, one
//! test can cover a million chains, so the requirements of every candidate cannot be kept.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::requirement::digest;
use super::{Covered, OutputDifference};

/// Once this many requirements are known, later tests are judged only by their output differences.
const MAX_KNOWN: usize = 14_000_000;

/// Takes the suite and then the pool, in order. A test need not report what an earlier one has met.
#[derive(Default)]
pub struct Shortlist {
    /// Digests, which take a sixth of the room.
    known: FxHashSet<u64>,
    /// Each candidate, with how many requirements it was the first to meet.
    firsts: Vec<(Reverse<usize>, usize)>,
    /// For each set of output differences, the size and index of the smallest candidate with it.
    smallest: FxHashMap<Vec<OutputDifference>, (usize, usize)>,
}

impl Shortlist {
    /// Says how many requirements a test is the first to meet.
    pub fn note(&mut self, covered: &Covered) -> usize {
        if self.known.len() > MAX_KNOWN {
            return 0;
        }
        // Digesting first lets the processor wait for many of the table's cache misses at once.
        let digests: Vec<_> = covered.requirements.iter().map(digest).collect();
        let before = self.known.len();
        digests.into_iter().for_each(|digest| _ = self.known.insert(digest));
        self.known.len() - before
    }

    pub fn consider(
        &mut self,
        index: usize,
        size: usize,
        covered: &Covered,
        differences: Vec<OutputDifference>,
    ) {
        let firsts = self.note(covered);
        self.firsts.extend((firsts > 0).then_some((Reverse(firsts), index)));
        let smallest = self.smallest.entry(differences).or_insert((size, index));
        *smallest = (size, index).min(*smallest);
    }

    /// One candidate for each set of output differences, and the `count` that met the most
    /// requirements which no earlier test had met.
    pub fn indices(mut self, count: usize) -> Vec<usize> {
        self.firsts.sort_unstable();
        let richest = self.firsts.iter().take(count).map(|&(_, index)| index);
        let mut indices: Vec<_> = richest.chain(self.smallest.values().map(|it| it.1)).collect();
        indices.sort_unstable();
        indices.dedup();
        indices
    }
}
