//! Matches static data by what refers to it and by what it holds, wherever the linker put it.

mod anchors;
mod compare;
mod pieces;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builds::Builds;
use super::layout::stack_top;
use super::votes::{Votes, shift};
use super::{AddressMap, Evidence, toolchain};
use crate::Both;

/// How much of the stack is taken to move with its top: all of it, by a C linker's default.
const STACK_BYTES: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Statics {
    /// The pairs of addresses, and of table slots, that stand for one thing if they are references.
    pub same: FxHashMap<Both<u64>, Evidence>,
    /// The addresses that have a partner.
    pub anchored: Both<FxHashSet<u64>>,
    /// Bytes that stand for each other.
    pub pieces: Vec<Both<Range<u64>>>,
    pub differences: Vec<Difference>,
    /// The source positions that are proven, and differ.
    pub positions: Vec<Both<Range<u64>>>,
    /// Bytes that are the same only by a guess.
    pub suspects: Vec<Both<Range<u64>>>,
    /// Where the heap may begin.
    heaps: Vec<Both<u64>>,
}

pub(super) struct Difference {
    /// Empty on a side that has nothing in their place.
    pub bytes: Both<Range<u64>>,
    /// Where the object that holds the bytes seems to begin.
    pub origin: Both<Option<u64>>,
    /// Whether both builds surely use the object in the same way. If not, it may be only what
    /// edited code brought along.
    pub is_anchored: bool,
}

impl Statics {
    /// `uses` holds the numbers of matched instructions that may be references.
    pub fn compare(builds: &Builds<'_>, uses: Votes) -> Statics {
        pieces::pair(builds, anchors::find(builds, uses))
    }

    /// Whether two numbers in code that may be references are the same, and on what evidence.
    pub fn judge(&self, builds: &Builds<'_>, numbers: Both<u64>) -> Option<Evidence> {
        let marked = builds.marking.evidence();
        if marked == Evidence::Guessed && numbers.agree() {
            return (!builds.is_replaced_function(numbers.old)).then_some(Evidence::Proven);
        }
        let paired = self.same.get(&numbers).map(|&evidence| evidence.min(marked));
        paired.or_else(|| self.judge_unmarked(builds, numbers))
    }

    /// The same for two numbers that differ, and lie where no object does.
    pub fn judge_unmarked(&self, builds: &Builds<'_>, numbers: Both<u64>) -> Option<Evidence> {
        let follow = toolchain::follow_from_landmarks(builds.layouts(), &self.heaps, numbers);
        follow.then_some(Evidence::Guessed)
    }

    pub fn address_map(&self, builds: &Builds<'_>) -> AddressMap {
        let moved = |piece: &Both<Range<u64>>| shift(piece.as_ref().map(|it| it.start));
        let mut moves = Vec::from_iter(self.pieces.iter().map(|it| (it.old.clone(), moved(it))));
        let tops =
            builds.modules.map(stack_top).transpose().filter(|it| self.same.contains_key(it));
        moves.extend(tops.map(|it| (it.old.saturating_sub(STACK_BYTES)..it.old + 1, shift(it))));
        moves.sort_by_key(|(range, _)| range.start);
        let mut merged: Vec<(Range<u64>, i64)> = Vec::new();
        for (range, distance) in moves {
            match merged.last_mut() {
                Some((last, moved)) if *moved == distance && last.end >= range.start => {
                    last.end = last.end.max(range.end);
                }
                last => {
                    last.into_iter().for_each(|(last, _)| last.end = last.end.min(range.start));
                    merged.push((range, distance));
                }
            }
        }
        let mut map = AddressMap::new(merged);
        self.differences.iter().for_each(|it| map.exclude(builds.layouts(), &it.bytes));
        map.note_statics(&builds.layouts.new, builds.marking.evidence());
        map
    }
}
