//! Matches static data by what refers to it and by what it holds, wherever the linker put it.

mod anchors;
mod contents;
mod go;
mod image;
mod landmarks;
mod pieces;
mod positions;
mod users;
mod variables;

use std::ops::Range;

use rustc_hash::FxHashSet;

pub(super) use self::go::BLOCK_BITS;
pub(crate) use self::image::Contents;
pub(super) use self::image::{Image, initial_value, table_entries};
pub(super) use self::positions::file_name;
pub(crate) use self::users::Users;
use super::AddressMap;
use super::builds::Builds;
use super::votes::{Votes, shift};
use crate::Both;

/// How much of the stack is taken to move with its top: all of it, by a C linker's default.
const STACK_BYTES: u32 = 1 << 16;

#[derive(Default)]
pub(super) struct Statics {
    /// The pairs of addresses, and of table slots, that stand for one thing.
    pub same: FxHashSet<Both<u32>>,
    pub differences: Vec<Difference>,
    /// The bytes of the source positions that moved.
    pub positions: Both<Vec<Range<u32>>>,
    /// The addresses that have a partner.
    pub anchored: Both<FxHashSet<u32>>,
    /// What is left of the memory after each address at which the heap may begin.
    heap_sizes: Vec<Both<u32>>,
    /// Old addresses, and how far they moved.
    moves: Vec<(Range<u32>, i64)>,
}

pub(super) struct Difference {
    /// Empty on a side that has nothing in their place.
    pub bytes: Both<Range<u32>>,
    /// Where the object that holds the bytes seems to begin.
    pub origin: Both<Option<u32>>,
    /// Whether both builds surely use the object in the same way. If not, it may be only what
    /// edited code brought along.
    pub is_anchored: bool,
}

impl Statics {
    /// `uses` holds the numbers of matched instructions that may be addresses or table slots.
    pub fn compare(builds: &Builds<'_>, uses: &Votes) -> Statics {
        pieces::walk(builds, anchors::judge(builds, uses))
    }

    /// For two numbers that may be addresses or table slots.
    pub fn is_same(&self, builds: &Builds<'_>, numbers: Both<u32>) -> bool {
        (numbers.agree() && !builds.marking.is_exact() && !builds.is_other_function(numbers.old))
            || self.same.contains(&numbers)
            || self.is_size_of_heap(numbers)
    }

    /// `wasm-opt` folds the subtraction by which an allocator finds the room after the static data.
    pub fn is_size_of_heap(&self, numbers: Both<u32>) -> bool {
        const BOOKKEEPING_BYTES: i64 = 128;
        self.heap_sizes.iter().any(|sizes| {
            let spare = Both::from_fn(|side| i64::from(sizes[side]) - i64::from(numbers[side]));
            spare.agree() && spare.old.abs() <= BOOKKEEPING_BYTES
        })
    }

    pub fn address_map(&self, builds: &Builds<'_>) -> AddressMap {
        let mut moves = self.moves.clone();
        if let Some(tops) = builds.modules.map(image::stack_top).transpose()
            && self.same.contains(&tops)
        {
            moves.push((
                tops.old.saturating_sub(STACK_BYTES)..tops.old.saturating_add(1),
                shift(tops),
            ));
        }
        moves.retain(|(range, _)| !range.is_empty());
        moves.sort_by_key(|(range, _)| range.start);
        let mut merged: Vec<(Range<u64>, i64)> = Vec::new();
        for (range, distance) in moves {
            let range = u64::from(range.start)..u64::from(range.end);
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
        AddressMap::new(merged)
    }
}
