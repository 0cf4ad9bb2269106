//! Decides which pairs of numbers, in matched instructions, are the two addresses of one thing.
//!
//! Masking every address would hide an edit from `x` to `y`, or from `table[1]` to `table[2]`. So a
//! pair must fit a one-to-one map, and either move with its neighbours or point to the same bytes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{Likeness, is_printable};
use super::landmarks::{HEAP_ALIGNMENT, heap_sizes, is_beside_stack, landmarks};
use super::variables::{is_other_part_of_variable, is_same_variable};
use crate::diff::builds::Builds;
use crate::diff::votes::{Votes, one_to_one, shift};
use crate::{Both, Side};

/// How many neighbours on each side have a say in whether a guessed address is one.
const NEIGHBOURS: usize = 6;
/// With this many uses, one equal byte is enough to tell a constant.
const MANY_USES: u32 = 3;
/// Two constants that agree in this many bytes are versions of one.
const RECOGNISABLE_BYTES: u32 = 16;

#[derive(Default)]
pub(super) struct Anchors {
    /// Pairs whose bytes are to be compared. Sorted.
    pub addresses: Vec<Both<u32>>,
    /// Pairs that are the same, but at which no object begins: table slots, and the ends of things.
    pub others: Vec<Both<u32>>,
    /// Equal numbers that may or may not be addresses.
    pub unmoved: Vec<Both<u32>>,
    pub heap_sizes: Vec<Both<u32>>,
}

pub(super) fn judge(builds: &Builds<'_>, uses: &Votes) -> Anchors {
    let mut anchors = Anchors::default();
    let mut votes = uses.clone();
    let landmarks = landmarks(builds, &mut votes);
    let (mut candidates, mut outside) = (Vec::new(), Vec::new());
    for pair in votes.ranked() {
        let is_static = |side: Side| builds.images[side].statics.contains(&pair[side]);
        if landmarks.contains(&pair)
            || is_beside_stack(builds, &landmarks, pair)
            || (builds.is_same_slot(pair) && !(pair.agree() && is_static(Side::Old)))
        {
            anchors.others.push(pair);
        } else if !Side::BOTH.into_iter().all(is_static) {
            outside.push(pair);
        } else if pair.agree() && !builds.marking.is_exact() {
            anchors.unmoved.push(pair);
        } else {
            candidates.push(pair);
        }
    }

    let likeness = candidates.iter().map(|&pair| (pair, Likeness::of(builds, pair))).collect();
    let judge = Judge { builds, votes: &votes, likeness, landmarks };
    candidates.sort_by_key(|pair| judge.likeness[pair].differing > 0);
    let winners = one_to_one(candidates.clone());
    let mut strays = votes.strays(&winners);
    excuse_displaced(builds, &votes, &winners, &mut strays);
    for (index, &pair) in winners.iter().enumerate() {
        let around =
            &winners[index.saturating_sub(NEIGHBOURS)..winners.len().min(index + NEIGHBOURS + 1)];
        let is_last = index + 1 == winners.len();
        let is_edit =
            || strays.contains(&pair) || (!pair.agree() && is_other_part_of_variable(builds, pair));
        if judge.holds_same_constant(pair)
            || (judge.moves_with(pair, around) && !is_edit())
            || judge.holds_edited_constant(pair)
            || (is_last && judge.is_heap_base(pair))
            || is_same_variable(builds, pair)
        {
            anchors.addresses.push(pair);
        }
    }

    let accepted = anchors.addresses.clone();
    let winners: FxHashSet<_> = winners.into_iter().collect();
    for pair in candidates.into_iter().filter(|pair| !winners.contains(pair)) {
        let before = accepted[..accepted.partition_point(|it| it.old < pair.old)].last();
        let ends_constant = |before: &Both<u32>| {
            shift(*before) == shift(pair) && is_read_only(builds, *before) == Some(true)
        };
        if judge.may_be_shared(pair) {
            anchors.addresses.push(pair);
        } else if before.is_some_and(ends_constant) {
            anchors.others.push(pair);
        }
    }
    // Compilers fold `table[c - 'a']` into an address before the table, perhaps before all data.
    let shifts: FxHashSet<i64> = accepted.iter().map(|&pair| shift(pair)).collect();
    anchors.others.extend(outside.into_iter().filter(|&pair| {
        let is_slot = |side: Side| builds.images[side].function_in(pair[side]).is_some();
        builds.marking.is_exact()
            && !Side::BOTH.into_iter().any(is_slot)
            && (pair.agree() || shifts.contains(&shift(pair)))
    }));
    anchors.addresses.sort_unstable_by_key(|pair| (pair.old, pair.new));
    anchors.heap_sizes = heap_sizes(builds, accepted.last().into_iter().chain(&judge.landmarks));
    anchors
}

/// Variables that a linker put in another order look like strays, but what lies around them gives
/// way.
fn excuse_displaced(
    builds: &Builds<'_>,
    votes: &Votes,
    winners: &[Both<u32>],
    strays: &mut FxHashSet<Both<u32>>,
) {
    let runs: Vec<_> = winners.chunk_by(|left, right| shift(*left) == shift(*right)).collect();
    let shifts: Both<FxHashMap<u32, i64>> =
        Both::from_fn(|side| winners.iter().map(|&it| (it[side], shift(it))).collect());
    for runs in runs.windows(2) {
        let (before, first) = (runs[0][runs[0].len() - 1], runs[1][0]);
        let side = if shift(first) > shift(before) { Side::New } else { Side::Old };
        let cuts = &builds.images[side].cuts;
        let after = cuts[cuts.partition_point(|&cut| cut <= before[side])..].iter();
        let mut between = after.take_while(|&&cut| cut < first[side]);
        let has_intruder = between.any(|cut| shifts[side].get(cut) != Some(&shift(before)));
        if has_intruder && (runs[1].len() > 1 || votes.count(first) > 1) {
            for pair in runs[1] {
                strays.remove(pair);
            }
        }
    }
    let mut in_new_order = winners.to_vec();
    in_new_order.sort_unstable_by_key(|pair| pair.new);
    let displacing = |order: &[Both<u32>]| -> FxHashMap<_, _> {
        let triples = order.windows(3).filter(|it| shift(it[0]) != shift(it[2]));
        triples.map(|it| (it[1], [it[0], it[2]])).collect()
    };
    let new_neighbours = displacing(&in_new_order);
    for (pair, old) in displacing(winners) {
        if new_neighbours.get(&pair).is_some_and(|new| !new.iter().any(|it| old.contains(it))) {
            strays.remove(&pair);
        }
    }
}

struct Judge<'a> {
    builds: &'a Builds<'a>,
    votes: &'a Votes,
    likeness: FxHashMap<Both<u32>, Likeness>,
    landmarks: FxHashSet<Both<u32>>,
}

impl Judge<'_> {
    fn holds_same_constant(&self, pair: Both<u32>) -> bool {
        let likeness = &self.likeness[&pair];
        match is_read_only(self.builds, pair) {
            Some(true) if self.builds.marking.is_exact() => likeness.differing == 0,
            Some(false) => false,
            _ => {
                let is_equal = likeness.differing == 0 && likeness.agreeing > 0;
                (likeness.is_telling() || (is_equal && self.votes.count(pair) >= MANY_USES))
                    && has_really_moved(self.builds, pair)
            }
        }
    }

    /// rustc orders nameless constants by a hash, so one that is edited may also change places.
    fn holds_edited_constant(&self, pair: Both<u32>) -> bool {
        self.builds.marking.is_exact()
            && is_read_only(self.builds, pair) == Some(true)
            && self.likeness[&pair].agreeing >= RECOGNISABLE_BYTES
            && !is_other_part_of_variable(self.builds, pair)
    }

    fn moves_with(&self, pair: Both<u32>, around: &[Both<u32>]) -> bool {
        let company = || around.iter().filter(|&&other| shift(other) == shift(pair));
        let is_proven = || company().any(|&other| self.holds_same_constant(other));
        let landmarks = self.landmarks.iter().filter(|&&other| shift(other) == shift(pair));
        let is_plausible = self.builds.marking.is_exact()
            || Side::BOTH.into_iter().all(|it| self.builds.accessed[it].contains(&pair[it]))
            || company().count() + landmarks.count().min(1) >= 3;
        // Linking other functions can reorder the zeroed variables, which no segment shows.
        let is_relinked = self.builds.has_layout_changed
            || !self.builds.modules.map(|module| module.functions.len()).agree();
        pair.agree() || (is_relinked && is_plausible) || is_proven()
    }

    fn is_heap_base(&self, pair: Both<u32>) -> bool {
        self.builds.marking.is_exact()
            && self.builds.has_layout_changed
            && pair.old.is_multiple_of(HEAP_ALIGNMENT)
            && pair.new.is_multiple_of(HEAP_ALIGNMENT)
            && self.likeness[&pair].agreeing == 0
    }

    /// Linkers merge equal constants, and the tails of strings, in one build and not in the other.
    fn may_be_shared(&self, pair: Both<u32>) -> bool {
        self.holds_same_constant(pair) && is_constant(self.builds, pair)
    }
}

pub(super) fn is_read_only(builds: &Builds<'_>, pair: Both<u32>) -> Option<bool> {
    let known = Both::from_fn(|side| builds.images[side].is_read_only(pair[side])).transpose()?;
    Some(known.old && known.new)
}

/// Where segments have no names, only text and source positions are taken to be constant.
pub(super) fn is_constant(builds: &Builds<'_>, pair: Both<u32>) -> bool {
    let image = &builds.images.old;
    is_read_only(builds, pair).unwrap_or_else(|| {
        let text = image.contents.text(pair.old).take(4);
        text.filter(|&byte| is_printable(byte)).count() >= 3
            || image.location_at(pair.old).is_some()
    })
}

/// Equal bytes prove nothing where both builds have them at both addresses.
pub(super) fn has_really_moved(builds: &Builds<'_>, pair: Both<u32>) -> bool {
    let stays = |address| Likeness::of(builds, Both { old: address, new: address }).differing == 0;
    builds.has_layout_changed || !stays(pair.old) || !stays(pair.new)
}
