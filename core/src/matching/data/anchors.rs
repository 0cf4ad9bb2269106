//! Decides which pairs of numbers, in matched instructions, are the two addresses of one thing.
//!
//! Masking every address would hide an edit from `x` to `y`, or from `table[1]` to `table[2]`. So a
//! pair must fit a one-to-one map, and either move with its neighbours or point to the same bytes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::Likeness;
use super::image::{initial_value, stack_top};
use crate::matching::builds::Builds;
use crate::matching::votes::{Votes, one_to_one, shift};
use crate::module::{PAGE_BYTES, Type};
use crate::{Both, Side};

/// How many neighbours on each side have a say in whether a guessed address is one.
const NEIGHBOURS: usize = 6;
const HEAP_ALIGNMENT: u32 = 16;

#[derive(Default)]
pub(super) struct Anchors {
    /// Pairs whose bytes are to be compared. Sorted.
    pub addresses: Vec<Both<u32>>,
    /// Pairs that are the same, but at which no object begins: table slots, and the ends of things.
    pub others: Vec<Both<u32>>,
    /// Equal numbers that may or may not be addresses.
    pub unmoved: Vec<Both<u32>>,
}

pub(super) fn judge(builds: &Builds<'_>, uses: &Votes) -> Anchors {
    let mut anchors = Anchors::default();
    let mut votes = uses.clone();
    let landmarks = landmarks(builds, &mut votes);
    let (mut candidates, mut outside) = (Vec::new(), Vec::new());
    for pair in votes.ranked() {
        let is_static = |side: Side| builds.images[side].statics.contains(&pair[side]);
        if landmarks.contains(&pair)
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
    let judge = Judge { builds, likeness, landmarks };
    candidates.sort_by_key(|pair| judge.likeness[pair].differing > 0);
    let winners = one_to_one(candidates.clone());
    let strays = votes.strays(&winners);
    for (index, &pair) in winners.iter().enumerate() {
        let around =
            &winners[index.saturating_sub(NEIGHBOURS)..winners.len().min(index + NEIGHBOURS + 1)];
        let is_last = index + 1 == winners.len();
        if judge.holds_same_constant(pair)
            || (!strays.contains(&pair) && judge.moves_with(pair, around))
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
    anchors
}

/// The addresses that the linker itself defines. Other globals that may hold one get a vote.
fn landmarks(builds: &Builds<'_>, votes: &mut Votes) -> FxHashSet<Both<u32>> {
    let modules = builds.modules;
    let sizes =
        modules.map(|it| it.memories.values().next().map(|it| it.pages.initial * PAGE_BYTES));
    let sizes = sizes.transpose().filter(|_| builds.marking.is_exact());
    let mut landmarks: FxHashSet<_> =
        sizes.map(|it| it.map(|size| size as u32)).into_iter().collect();
    // A linker may move the stack, but never into the data, to its other side, or without the heap
    // that starts where the stack ends.
    let tops = modules.map(stack_top).transpose().filter(|tops| {
        let places = Both::from_fn(|side| {
            let segments = &builds.images[side].segments;
            let is_below = segments.first().is_none_or(|first| tops[side] <= first.start);
            (is_below, segments.last().is_none_or(|last| tops[side] >= last.end))
        });
        let is_clear = (places.old.0 && places.new.0) || (places.old.1 && places.new.1);
        let is_left_behind = |used: &Both<u32>| used.old == tops.old && used.new != tops.new;
        tops.agree()
            || (is_clear && shift(*tops) % 8 == 0 && !votes.ranked().iter().any(is_left_behind))
    });
    landmarks.extend(tops);
    let exported: FxHashMap<_, _> = (modules.new.exports.iter())
        .filter_map(|(name, item)| match item {
            crate::module::Item::Global(global) if name.starts_with("__") => Some((*global, name)),
            _ => None,
        })
        .collect();
    for pair in builds.items.globals.iter() {
        let globals = Both::from_fn(|side| &modules[side].globals[pair[side]]);
        let values = Both::from_fn(|side| initial_value(modules[side], &globals[side].init) as u32);
        let name = exported.get(&pair.new).copied().or(globals.new.symbol.as_ref());
        let is_landmark = name.is_some_and(|name| {
            ["__data_end", "__heap_base", "__heap_end", "__stack_low", "__stack_high"]
                .iter()
                .any(|landmark| name.ends_with(landmark))
        });
        if globals.new.ty != Type::I32 || values.agree() {
            continue;
        } else if is_landmark {
            landmarks.insert(values);
        }
        if landmarks.contains(&values) || builds.has_layout_changed {
            votes.add(values);
        }
    }
    landmarks
}

struct Judge<'a> {
    builds: &'a Builds<'a>,
    likeness: FxHashMap<Both<u32>, Likeness>,
    landmarks: FxHashSet<Both<u32>>,
}

impl Judge<'_> {
    fn holds_same_constant(&self, pair: Both<u32>) -> bool {
        let likeness = &self.likeness[&pair];
        match is_read_only(self.builds, pair) {
            Some(true) if self.builds.marking.is_exact() => likeness.differing == 0,
            Some(false) => false,
            _ => likeness.is_telling() && has_really_moved(self.builds, pair),
        }
    }

    fn moves_with(&self, pair: Both<u32>, around: &[Both<u32>]) -> bool {
        let company = || around.iter().filter(|&&other| shift(other) == shift(pair));
        let is_proven = || company().any(|&other| self.holds_same_constant(other));
        let landmarks = self.landmarks.iter().filter(|&&other| shift(other) == shift(pair));
        let is_plausible =
            self.builds.marking.is_exact() || company().count() + landmarks.count().min(1) >= 3;
        pair.agree() || (self.builds.has_layout_changed && is_plausible) || is_proven()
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
        text.filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count() >= 3
            || image.location_at(pair.old).is_some()
    })
}

/// Equal bytes prove nothing where both builds have them at both addresses.
pub(super) fn has_really_moved(builds: &Builds<'_>, pair: Both<u32>) -> bool {
    let stays = |address| Likeness::of(builds, Both { old: address, new: address }).differing == 0;
    builds.has_layout_changed || !stays(pair.old) || !stays(pair.new)
}

pub(super) fn is_same_variable(builds: &Builds<'_>, pair: Both<u32>) -> bool {
    let found = Both::from_fn(|side| {
        let variable = builds.modules[side].variable_at(pair[side])?;
        Some((&variable.name, pair[side] - variable.bytes.start))
    });
    found.old.is_some() && found.agree()
}
