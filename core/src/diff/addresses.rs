//! Where the new build keeps the static data of the old one.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Evidence;
use super::layout::Layout;
use crate::Both;

/// A program seldom computes an integer this large that also lies among its static data.
const TELLING_ADDRESS: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct AddressMap {
    /// Old addresses, sorted and disjoint, and how far each range moved.
    moves: Vec<(Range<u64>, i64)>,
    /// Covers the ranges and the distances, so that most numbers are ruled out at once.
    extent: Range<u64>,
    distances: Range<i64>,
    /// Old and new values of edited data, which are integers however far the addresses moved.
    integers: FxHashSet<Both<u64>>,
    /// The numbers that a report takes for addresses of the new build. Sorted and disjoint.
    statics: Vec<Range<u64>>,
}

impl AddressMap {
    pub fn new(mut moves: Vec<(Range<u64>, i64)>) -> AddressMap {
        moves.retain(|(_, distance)| *distance != 0);
        moves.sort_by_key(|(range, _)| range.start);
        let ends = moves.first().zip(moves.last());
        let extent = ends.map_or(0..0, |(first, last)| first.0.start..last.0.end);
        let distances = moves.iter().map(|(_, distance)| *distance);
        let distances = distances.clone().min().unwrap_or(0)..distances.max().unwrap_or(-1) + 1;
        AddressMap { moves, extent, distances, ..AddressMap::default() }
    }

    /// Lower addresses count only where a proven reference leads to them.
    pub(super) fn note_statics(&mut self, layout: &Layout, references: Evidence) {
        let is_known = |start: &&u64| references == Evidence::Proven && **start < TELLING_ADDRESS;
        self.statics = layout.starts.iter().filter(is_known).map(|&it| it..it + 1).collect();
        let high = TELLING_ADDRESS.max(*layout.statics.start())..*layout.statics.end();
        self.statics.extend(Some(high).filter(|it| !it.is_empty()));
    }

    /// A guess, which only decides how a value is shown.
    pub fn is_static(&self, number: u64) -> bool {
        let after = self.statics.partition_point(|it| it.start <= number);
        self.statics[..after].last().is_some_and(|it| it.contains(&number))
    }

    /// Keeps the words that overlap some edited bytes from passing for addresses.
    pub(super) fn exclude(&mut self, layouts: Both<&Layout>, bytes: &Both<Range<u64>>) {
        let words = bytes.as_ref().map(|it| (it.start & !3..it.end).step_by(4));
        for (old, new) in words.old.zip(words.new) {
            let values =
                Both { old: layouts.old.contents.word(old), new: layouts.new.contents.word(new) };
            if !values.agree() && self.is_same(values.old, values.new) {
                self.integers.insert(values);
            }
        }
    }

    /// Old addresses, sorted and disjoint, and how far each range moved.
    pub fn moves(&self) -> &[(Range<u64>, i64)] {
        &self.moves
    }

    /// Whether two values are equal, or are the two addresses of one thing.
    #[inline(always)]
    pub fn is_same(&self, old: u64, new: u64) -> bool {
        old == new || (self.extent.contains(&old) && self.moved(old, new.wrapping_sub(old) as i64))
    }

    fn moved(&self, old: u64, by: i64) -> bool {
        self.distances.contains(&by) && {
            let after = self.moves.partition_point(|(range, _)| range.start <= old);
            let (range, distance) = &self.moves[after - 1];
            range.contains(&old)
                && *distance == by
                && !self.integers.contains(&Both { old, new: old.wrapping_add_signed(by) })
        }
    }
}
