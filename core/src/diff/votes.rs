//! Finds the renaming that most uses agree on: of locals, labels, stack slots or addresses.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Both;

const WEIGHT_OF_COMPANY: u32 = 4;

/// How many uses have each old number where the new build has each new one.
#[derive(Default)]
pub(super) struct Votes<N = u64>(FxHashMap<Both<N>, u32>);

pub(super) fn shift(pair: Both<impl Into<u64>>) -> i64 {
    pair.new.into().wrapping_sub(pair.old.into()) as i64
}

impl<N: Copy + Hash + Ord + Into<u64>> Votes<N> {
    pub fn pairs(&self) -> impl Iterator<Item = Both<N>> {
        self.0.keys().copied()
    }

    pub fn add(&mut self, pair: Both<N>) {
        *self.0.entry(pair).or_default() += 1;
    }

    /// Makes the pair win over any that was only counted.
    pub fn fix(&mut self, pair: Both<N>) {
        self.0.insert(pair, u32::MAX / 2);
    }

    pub fn count(&self, pair: Both<N>) -> u32 {
        self.0.get(&pair).copied().unwrap_or(0)
    }

    /// The strongest first. Having moved as far as other pairs did counts as a few more uses.
    pub fn ranked(&self) -> Vec<Both<N>> {
        let mut company = FxHashMap::<i64, u32>::default();
        self.0.keys().for_each(|&pair| *company.entry(shift(pair)).or_default() += 1);
        let mut pairs: Vec<_> = self.0.keys().copied().collect();
        pairs.sort_by_cached_key(|&pair| {
            let company = company[&shift(pair)];
            let strength = (self.0[&pair] + company.min(WEIGHT_OF_COMPANY), company);
            (Reverse(strength), shift(pair).unsigned_abs(), pair.old, pair.new)
        });
        pairs
    }

    pub fn winners(&self) -> Vec<Both<N>> {
        one_to_one(self.ranked())
    }

    /// The pairs, of some that are sorted, that moved otherwise than what lies around them: a
    /// stretch amid larger ones that agree, or a single use by itself. These may be other elements
    /// of an array, and not the same thing in another place.
    pub fn strays(&self, sorted: &[Both<N>]) -> FxHashSet<Both<N>> {
        let runs: Vec<_> = sorted.chunk_by(|left, right| shift(*left) == shift(*right)).collect();
        let weight = |run: &[Both<N>]| run.iter().map(|&it| u64::from(self.count(it))).sum::<u64>();
        let is_enclosed = |index: usize| {
            let around = index.checked_sub(1).map(|before| runs[before]).zip(runs.get(index + 1));
            around.is_some_and(|(before, after)| {
                shift(before[0]) == shift(after[0])
                    && runs[index].len() < before.len() + after.len()
            })
        };
        let strays = (0..runs.len()).filter(|&index| {
            shift(runs[index][0]) != 0 && (is_enclosed(index) || weight(runs[index]) == 1)
        });
        strays.flat_map(|index| runs[index]).copied().collect()
    }
}

/// Keeps each pair whose numbers no earlier pair has taken, and sorts them.
pub(super) fn one_to_one<N: Copy + Hash + Ord>(mut ranked: Vec<Both<N>>) -> Vec<Both<N>> {
    let mut taken = Both::<FxHashSet<N>>::default();
    ranked.retain(|pair| {
        let is_free = !taken.old.contains(&pair.old) && !taken.new.contains(&pair.new);
        is_free && taken.old.insert(pair.old) && taken.new.insert(pair.new)
    });
    ranked.sort_unstable_by_key(|pair| pair.old);
    ranked
}
