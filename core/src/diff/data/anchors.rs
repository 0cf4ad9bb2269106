//! Decides which pairs of numbers, in matched instructions, are the two addresses of one thing.
//!
//! Masking every address would hide an edit from `x` to `y`, or from `table[1]` to `table[2]`. So a
//! pair must fit a one-to-one map, and lead to the same variable, to the same bytes, or as far as
//! its neighbours do.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::{Likeness, has_really_moved, is_constant, is_printable, is_read_only};
use crate::diff::Evidence;
use crate::diff::builds::Builds;
use crate::diff::layout::{Layout, initial_value, memory_bytes, stack_top};
use crate::diff::toolchain::HEAP_ALIGNMENT;
use crate::diff::votes::{Votes, one_to_one, shift};
use crate::{Both, Side};

/// How many neighbours on each side have a say in whether an unmarked number is an address.
const NEIGHBOURS: usize = 6;
/// This many uses of a pair, or this many pairs that moved alike, are no coincidence.
const QUORUM: usize = 3;
/// Two constants that agree in this many bytes are versions of one.
const RECOGNISABLE_BYTES: u64 = 16;

#[derive(Default)]
pub(super) struct Anchors {
    /// Pairs whose bytes are to be compared. Sorted.
    pub addresses: Vec<(Both<u64>, Evidence)>,
    /// Pairs that are the same, but at which no object begins: table slots, and the ends of things.
    pub others: FxHashMap<Both<u64>, Evidence>,
    /// Numbers that both builds have, and that may or may not be addresses.
    pub unmoved: FxHashSet<u64>,
    pub heaps: Vec<Both<u64>>,
}

pub(super) fn find(builds: &Builds<'_>, mut votes: Votes) -> Anchors {
    let is_marked = builds.marking.evidence() == Evidence::Proven;
    let landmarks = landmarks(builds, &votes);
    let mut anchors = Anchors::default();
    anchors.others.extend(landmarks.iter().map(|&pair| (pair, Evidence::Proven)));
    moved_globals(builds).for_each(|pair| votes.add(pair));
    let (mut candidates, mut outside) = (Vec::new(), Vec::new());
    for pair in votes.ranked().into_iter().filter(|pair| !landmarks.contains(pair)) {
        let is_static = |side: Side| builds.layouts[side].statics.contains(&pair[side]);
        if builds.is_same_slot(pair) && !(pair.agree() && is_static(Side::Old)) {
            anchors.others.insert(pair, Evidence::Proven);
        } else if !Side::BOTH.into_iter().all(is_static) {
            outside.push(pair);
        } else if pair.agree() && !is_marked {
            anchors.unmoved.insert(pair.old);
        } else {
            candidates.push(pair);
        }
    }

    let likeness = candidates.iter().map(|&pair| (pair, Likeness::of(builds, pair))).collect();
    let judge = Judge { builds, is_marked, votes: &votes, likeness, landmarks: &landmarks };
    candidates.sort_by_key(|pair| judge.likeness[pair].differing > 0);
    let winners = one_to_one(candidates.clone());
    let strays = strays(&builds.layouts.old, &votes, &winners);
    let accepted = winners.iter().enumerate().filter_map(|(index, &pair)| {
        Some((pair, judge.winner(&winners, index, strays.contains(&pair))?))
    });
    let accepted = Vec::from_iter(accepted);

    let winners = FxHashSet::from_iter(winners);
    for pair in candidates.into_iter().filter(|pair| !winners.contains(pair)) {
        let before = accepted[..accepted.partition_point(|it| it.0.old < pair.old)].last();
        let ends_constant = |&(before, _): &(Both<u64>, _)| {
            shift(before) == shift(pair) && is_read_only(builds, before) == Some(true)
        };
        // Linkers merge equal constants, and the tails of strings, in one build and not the other.
        if judge.holds_same_constant(pair) && is_constant(builds, pair) {
            anchors.addresses.push((pair, Evidence::proven_if(judge.likeness[&pair].is_whole)));
        } else if is_end_of_same_variable(builds, pair) {
            anchors.others.insert(pair, Evidence::Proven);
        } else if before.is_some_and(ends_constant) {
            anchors.others.insert(pair, Evidence::Guessed);
        }
    }
    // Compilers fold `table[c - 'a']` into an address before the table, perhaps before all data.
    let shifts = FxHashSet::from_iter(accepted.iter().map(|&(pair, _)| shift(pair)).chain([0]));
    let folded = outside.into_iter().filter(|&pair| {
        let is_slot = |side: Side| builds.layouts[side].function_in(pair[side]).is_some();
        is_marked && !Side::BOTH.into_iter().any(is_slot) && shifts.contains(&shift(pair))
    });
    anchors.others.extend(folded.map(|pair| (pair, Evidence::proven_if(pair.agree()))));
    if !is_marked && builds.has_layout_changed {
        anchors.heaps.extend(landmarks.iter().copied().chain(accepted.last().map(|it| it.0)));
    }
    anchors.addresses.extend(accepted);
    anchors.addresses.sort_unstable_by_key(|(pair, _)| (pair.old, pair.new));
    anchors
}

/// What moved otherwise than its surroundings may be another element of an array. But a variable
/// that the linker put in another order passes its neighbours, and takes all its uses along.
fn strays(old: &Layout, votes: &Votes, winners: &[Both<u64>]) -> FxHashSet<Both<u64>> {
    let mut strays = votes.strays(winners);
    let runs = Vec::from_iter(winners.chunk_by(|left, right| shift(*left) == shift(*right)));
    for [before, run, after] in runs.array_windows() {
        let arrival = run[0].new.wrapping_add_signed(-shift(before[0]));
        let departure = if arrival < run[0].old { run[0].old - 1 } else { run[run.len() - 1].old };
        let has_passed = old.cell_of(arrival) != old.cell_of(departure);
        let has_left_gap = shift(before[0]) != shift(after[0]);
        if has_passed && (has_left_gap || run.len() > 1 || votes.count(run[0]) > 1) {
            run.iter().for_each(|pair| _ = strays.remove(pair));
        }
    }
    strays
}

/// The addresses that the linker itself defines.
fn landmarks(builds: &Builds<'_>, votes: &Votes) -> Vec<Both<u64>> {
    let Both { old, new } = builds.layouts().map(|layout| &layout.facts.landmarks);
    let named = old.iter().filter_map(|(name, &old)| Some(Both { old, new: *new.get(name)? }));
    let is_marked = builds.marking.evidence() == Evidence::Proven;
    let ends = is_marked.then(|| builds.modules.map(memory_bytes));
    // A linker may move the stack, but never into the data, to its other side, or without the heap
    // that starts where the stack ends.
    let tops = builds.modules.map(stack_top).transpose().filter(|&tops| {
        let all = |holds: fn(u64, &Range<u64>) -> bool| {
            let segments = |side: Side| builds.layouts[side].segments.iter();
            Side::BOTH.into_iter().all(|side| segments(side).all(|it| holds(tops[side], it)))
        };
        let is_clear = all(|top, data| top <= data.start) || all(|top, data| top >= data.end);
        let is_left_behind = |used: Both<u64>| used.old == tops.old && used.new != tops.new;
        tops.agree() || (is_clear && shift(tops) % 4 == 0 && !votes.pairs().any(is_left_behind))
    });
    named.chain(ends).chain(tops).collect()
}

/// The initial values of globals, which may be addresses too.
fn moved_globals<'a>(builds: &'a Builds<'_>) -> impl Iterator<Item = Both<u64>> + 'a {
    let pairs = builds.items.globals.iter().filter(|_| builds.has_layout_changed);
    pairs.filter_map(|pair| {
        let globals = Both::from_fn(|side| &builds.modules[side].globals[pair[side]]);
        let values =
            Both::from_fn(|it| initial_value(builds.modules[it], &globals[it].init) as u64);
        (globals.new.ty == builds.modules.new.pointer_type() && !values.agree()).then_some(values)
    })
}

struct Judge<'a> {
    builds: &'a Builds<'a>,
    is_marked: bool,
    votes: &'a Votes,
    likeness: FxHashMap<Both<u64>, Likeness>,
    landmarks: &'a [Both<u64>],
}

impl Judge<'_> {
    /// Judges one of the pairs that fit the one-to-one map. They are sorted.
    fn winner(&self, winners: &[Both<u64>], index: usize, is_stray: bool) -> Option<Evidence> {
        let (builds, pair) = (self.builds, winners[index]);
        if pair.agree() {
            return Some(Evidence::Proven);
        } else if let Some(is_same) = is_same_part_of_variable(builds, pair) {
            return is_same.then_some(Evidence::Proven);
        }
        let around = |reach: usize| {
            &winners[index.saturating_sub(reach)..winners.len().min(index + reach + 1)]
        };
        let is_read_only = is_read_only(builds, pair) == Some(true);
        let likeness = &self.likeness[&pair];
        // rustc orders nameless constants by a hash, so one that is edited may also change places.
        let is_literal = |side: Side| is_literal(&builds.layouts[side], pair[side]);
        let is_edited_constant = self.is_marked
            && is_read_only
            && (likeness.agreeing >= RECOGNISABLE_BYTES || Side::BOTH.into_iter().all(is_literal));
        let is_heap = self.is_marked
            && builds.has_layout_changed
            && index + 1 == winners.len()
            && likeness.agreeing == 0
            && (pair.old | pair.new).is_multiple_of(HEAP_ALIGNMENT);
        let is_accepted = self.holds_same_constant(pair)
            || (!is_stray && self.moves_with(pair, around(NEIGHBOURS)))
            || is_edited_constant
            || is_heap;
        let is_in_step = around(1).iter().all(|&other| shift(other) == shift(pair));
        let is_proven = is_in_step || is_heap || (is_read_only && (likeness.is_whole || !is_stray));
        is_accepted.then_some(Evidence::proven_if(is_proven))
    }

    fn holds_same_constant(&self, pair: Both<u64>) -> bool {
        let likeness = &self.likeness[&pair];
        let is_often_used = likeness.agreeing > 0 && self.votes.count(pair) as usize >= QUORUM;
        likeness.differing == 0
            && match is_read_only(self.builds, pair) {
                Some(true) if self.is_marked => true,
                Some(false) => false,
                _ => {
                    (likeness.is_telling() || is_often_used) && has_really_moved(self.builds, pair)
                }
            }
    }

    fn moves_with(&self, pair: Both<u64>, around: &[Both<u64>]) -> bool {
        let builds = self.builds;
        let company = || around.iter().filter(|&&other| shift(other) == shift(pair));
        let has_landmark = self.landmarks.iter().any(|&other| shift(other) == shift(pair));
        let is_address = self.is_marked
            || Side::BOTH.into_iter().all(|side| builds.accessed[side].contains(&pair[side]))
            || company().count() + usize::from(has_landmark) >= QUORUM;
        // Linking other functions can reorder the zeroed variables, which no segment shows.
        let is_relinked =
            builds.has_layout_changed || !builds.modules.map(|it| it.functions.len()).agree();
        (is_relinked && is_address) || company().any(|&other| self.holds_same_constant(other))
    }
}

/// Whether a cell is a whole C string, which no other data points to.
fn is_literal(layout: &Layout, start: u64) -> bool {
    let text = || layout.contents.text(start);
    layout.contents.byte(start.wrapping_sub(1)) == 0
        && layout.holders_of(start).next().is_none()
        && (1..layout.room(start))
            .contains(&(text().take_while(|&it| is_printable(it)).count() as u64))
        && text().all(is_printable)
}

/// Gives nothing unless both addresses lie in variables of one name. Fields do move in a variable
/// that grew, so that too leaves the question open.
pub(super) fn is_same_part_of_variable(builds: &Builds<'_>, pair: Both<u64>) -> Option<bool> {
    let (offsets, sizes) = places_in_variable(builds, pair)?;
    Some(offsets.agree()).filter(|&is_same| is_same || sizes.agree())
}

/// A pointer just past a buffer has the address of whatever the linker put next.
pub(super) fn is_end_of_same_variable(builds: &Builds<'_>, pair: Both<u64>) -> bool {
    let last_bytes = places_in_variable(builds, pair.map(|address| address.saturating_sub(1)));
    last_bytes.is_some_and(|(offsets, sizes)| offsets.map(|offset| offset + 1) == sizes)
}

/// The offsets of two addresses in the variable that holds both, and its sizes.
fn places_in_variable(builds: &Builds<'_>, pair: Both<u64>) -> Option<(Both<u64>, Both<u64>)> {
    let found = Both::from_fn(|side| builds.layouts[side].variable_at(pair[side])).transpose()?;
    let offsets = Both::from_fn(|side| pair[side] - found[side].1.start);
    (found.old.0 == found.new.0).then(|| (offsets, found.map(|(_, it)| it.end - it.start)))
}
