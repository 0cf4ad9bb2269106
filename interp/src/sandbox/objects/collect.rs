//! Finds room for objects, and frees those that nothing refers to, by marking and sweeping.
//!
//! Registers have no types, so any word that is exactly an object's reference keeps that object.
//! Maps of the registers that hold references were declined: they would tie every call to a table.

use ripple_core::suite::outputs::Limit;

use super::reference::PLACE_BITS;
use super::{Objects, Reference, WORD};

/// No collection comes before this much has been allocated since the last.
const LEAST_BETWEEN_COLLECTIONS: u64 = 4 << 20;
/// Near the limit, collections come after this share of it, and not at every allocation.
const LAST_SHARE: u64 = 32;
const LEAST_GROWTH: usize = 4 << 10;

impl Objects {
    /// Whether to collect before `bytes` more are allocated.
    pub fn is_due(&self, bytes: u64) -> bool {
        let taken = self.taken + bytes;
        taken > self.kept.max(LEAST_BETWEEN_COLLECTIONS)
            || (self.kept + taken > self.limit && taken > self.limit / LAST_SHARE)
    }

    pub fn collect(&mut self, roots: impl Iterator<Item = u64>) {
        let mut marks = vec![0u64; self.starts.len()];
        let mut pending = Vec::new();
        let mut mark = |bits: u64, pending: &mut Vec<Reference>| {
            let Some(object) = self.find(bits) else { return };
            let word = object.start() / WORD;
            if marks[word / 64] >> (word % 64) & 1 == 0 {
                marks[word / 64] |= 1 << (word % 64);
                pending.extend(self.header(object).has_references.then_some(object));
            }
        };
        roots.chain([self.pinned]).for_each(|bits| mark(bits, &mut pending));
        while let Some(object) = pending.pop() {
            for &item in self.body(object).as_chunks().0 {
                mark(u64::from_le_bytes(item), &mut pending);
            }
        }

        self.starts = marks;
        let (mut gaps, mut end) = (Vec::new(), 0);
        let kept = self.all().map(|object| (object.start(), self.header(object).size() as usize));
        for (start, size) in kept.chain([(self.bytes.len(), 0)]) {
            gaps.extend((start > end).then_some((start - end, end)));
            end = start + size;
        }
        self.kept = (self.bytes.len() - gaps.iter().map(|(len, _)| len).sum::<usize>()) as u64;
        (self.gap, self.gaps, self.taken) = (0..0, gaps.into_iter().collect(), 0);
        self.shared.take();
    }

    /// Every object that has not been freed, in the order of their places.
    pub(super) fn all(&self) -> impl Iterator<Item = Reference> {
        let words = self.starts.iter().enumerate().flat_map(|(index, &bits)| {
            let rest = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            rest.take_while(|&bits| bits != 0)
                .map(move |bits| 64 * index + bits.trailing_zeros() as usize)
        });
        words.filter_map(|word| Reference::new(self.word(word * WORD)))
    }

    /// Gives the start of so many free bytes.
    pub(super) fn take(&mut self, size: u64) -> Result<usize, Limit> {
        if self.kept + self.taken + size > self.limit {
            return Err(Limit::Memory);
        }
        let size = usize::try_from(size).map_err(|_| Limit::Memory)?;
        if self.gap.len() < size {
            self.gaps.extend((!self.gap.is_empty()).then_some((self.gap.len(), self.gap.start)));
            self.gap = 0..0;
            let fitting = self.gaps.range((size, 0)..).next().copied();
            let (len, start) = fitting.map_or_else(|| self.grow(size), Ok)?;
            self.gaps.remove(&(len, start));
            self.gap = start..start + len;
        }
        self.taken += size as u64;
        self.gap.start += size;
        Ok(self.gap.start - size)
    }

    /// Gives the length and the start of the new gap.
    fn grow(&mut self, size: usize) -> Result<(usize, usize), Limit> {
        let start = self.bytes.len();
        let len = size.max(start / 8).max(LEAST_GROWTH).next_multiple_of(WORD);
        // Gaps that are too small for any use may double the room that the objects take.
        let most = self.limit.saturating_mul(2).min((WORD as u64) << PLACE_BITS);
        if start as u64 + len as u64 > most || self.bytes.try_reserve_exact(len).is_err() {
            return Err(Limit::Memory);
        }
        self.bytes.resize(start + len, 0);
        self.starts.resize(self.bytes.len().div_ceil(64 * WORD), 0);
        Ok((len, start))
    }
}
