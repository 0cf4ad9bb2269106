//! What a label of reach stands for: the site that wrote a value, and the chains that end there.

use cranelift_entity::packed_option::PackedOption;
use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};
use ripple_core::instrument::probes::Word;
use rustc_hash::FxBuildHasher;

use crate::code::SiteId;

/// What a set takes apart from its members, with the memoised results that lead to it.
const BYTES_OF_SET: usize = 128;

type Set = (PackedOption<SiteId>, Box<[Word]>);

/// The index of a set.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ReachLabel(u32);

impl ReachLabel {
    pub const NONE: ReachLabel = ReachLabel(0);
    /// An address that comes from the stack pointer alone, and so carries no dependence.
    pub const STACK_ADDRESS: ReachLabel = ReachLabel(u32::MAX);

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self == ReachLabel::NONE
    }

    #[inline(always)]
    pub fn is_some(self) -> bool {
        self != ReachLabel::NONE
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0
    }
}

pub struct Sets {
    /// By the label's bits, each with its number of chains. Words are in order, and none is empty.
    sets: IndexMap<Set, usize, FxBuildHasher>,
    pub bytes: usize,
}

impl Default for Sets {
    fn default() -> Sets {
        Sets { sets: IndexMap::from_iter([Default::default()]), bytes: 0 }
    }
}

impl Sets {
    pub fn site(&self, label: ReachLabel) -> PackedOption<SiteId> {
        self.key(label).0
    }

    pub fn members(&self, label: ReachLabel) -> &[Word] {
        &self.key(label).1
    }

    pub fn count(&self, label: ReachLabel) -> usize {
        self.sets[label.bits() as usize]
    }

    pub fn union(&self, left: ReachLabel, right: ReachLabel) -> Vec<Word> {
        let [lefts, rights] = [left, right].map(|it| self.members(it));
        let mut members = Vec::with_capacity(lefts.len() + rights.len());
        let pairs = lefts.iter().merge_join_by(rights, |left, right| left.index.cmp(&right.index));
        pairs.for_each(|pair| {
            members.push(match pair {
                EitherOrBoth::Both(left, right) => Word { bits: left.bits | right.bits, ..*left },
                EitherOrBoth::Left(word) | EitherOrBoth::Right(word) => *word,
            })
        });
        members
    }

    pub fn intern(&mut self, site: PackedOption<SiteId>, members: Vec<Word>) -> ReachLabel {
        let entry = self.sets.entry((site, members.into()));
        let label = ReachLabel(entry.index() as u32);
        entry.or_insert_with_key(|(_, members)| {
            self.bytes += BYTES_OF_SET + size_of_val(&members[..]);
            members.iter().map(|word| word.bits.count_ones() as usize).sum()
        });
        label
    }

    fn key(&self, label: ReachLabel) -> &(PackedOption<SiteId>, Box<[Word]>) {
        self.sets.get_index(label.bits() as usize).expect("every label has a set").0
    }
}
