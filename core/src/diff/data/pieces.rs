//! Pairs the bytes of static data, outward from the addresses that code is known to share.
//!
//! Nothing records where an object ends. A piece runs from two paired addresses to the next cut,
//! and on for as long as the bytes agree. Every byte that no piece accounts for is a difference.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::anchors::{self, Anchors};
use super::contents::{self, Finding, Likeness};
use super::positions::LOCATION_BYTES;
use super::{Difference, Statics, variables};
use crate::diff::builds::Builds;
use crate::diff::votes::shift;
use crate::{Both, Side};

/// Below this, ordinary integers lie among the addresses.
const UNMISTAKABLE_ADDRESS: u32 = 1 << 16;
const PADDING_BYTES: u32 = 32;

pub(super) fn walk(builds: &Builds<'_>, anchors: Anchors) -> Statics {
    let claimed = builds.images.as_ref().map(|image| image.cuts.clone());
    let (found, shifts, taken, anchored, doubtful, loose_ends) = Default::default();
    let mut unmoved = anchors.unmoved;
    unmoved.extend(builds.images.as_ref().map(|image| image.cuts.first().copied()).transpose());
    let mut walk =
        Walk { builds, found, claimed, shifts, taken, anchored, doubtful, loose_ends, unmoved };
    walk.found.same.extend(anchors.others);
    walk.found.heap_sizes = anchors.heap_sizes;
    walk.set_positions_aside();
    anchors.addresses.into_iter().for_each(|pair| walk.anchor(pair));
    walk.spread();
    walk.adopt_leftovers();
    walk.spread();
    walk.finish()
}

/// Two addresses, and those that the object holding them was found at.
#[derive(Clone, Copy)]
struct Piece {
    at: Both<u32>,
    origin: Both<u32>,
}

struct Walk<'a> {
    builds: &'a Builds<'a>,
    found: Statics,
    /// For each cell, the address up to which its bytes are accounted for.
    claimed: Both<Vec<u32>>,
    /// How far each anchor moved, by its old address.
    shifts: BTreeMap<u32, i64>,
    taken: Both<FxHashSet<u32>>,
    /// Anchors whose bytes are still to be compared.
    anchored: Vec<Both<u32>>,
    /// Differing words that may be pointers, and where they are.
    doubtful: Vec<(Both<u32>, Piece)>,
    loose_ends: Vec<Piece>,
    /// Equal numbers that may be addresses.
    unmoved: Vec<Both<u32>>,
}

impl Walk<'_> {
    fn set_positions_aside(&mut self) {
        let tables = self.builds.images.as_ref().map(|it| it.go.iter().flat_map(|go| &go.tables));
        for (old, new) in tables.old.zip(tables.new).filter(|(old, new)| old.1 != new.1) {
            let tables = Both { old, new };
            self.note_position(tables.map(|it| it.0), tables.map(|it| it.1.len() as u32));
        }
        for side in Side::BOTH {
            let image = &self.builds.images[side];
            image.go.iter().for_each(|go| self.claim(side, go.masks.clone()));
            for &(_, address) in &image.pointers {
                if let Some(path) = image.location_at(address) {
                    self.claim(side, address..address.saturating_add(LOCATION_BYTES));
                    self.claim(side, path);
                }
            }
        }
    }

    /// Takes the surest step that is left, until none is.
    fn spread(&mut self) {
        // By how unlike they are: in some bytes, or in most.
        let mut deferred: [Vec<Piece>; 2] = Default::default();
        let (mut judged_with, mut tried) = (0, FxHashSet::default());
        loop {
            if let Some(at) = self.anchored.pop() {
                self.compare(Piece { at, origin: at });
            } else if let Some(piece) = self.loose_ends.pop() {
                if self.is_free(piece.at) {
                    self.compare_or_defer(piece, &mut deferred);
                }
            } else if !self.doubtful.is_empty()
                && self.shifts.len() > judged_with + judged_with / 16
            {
                judged_with = self.shifts.len();
                self.judge_doubtful();
            } else if let Some(at) = self.unmoved.pop() {
                if tried.insert(at) && self.has_only_zeros_claimed(at) {
                    self.compare_or_defer(Piece { at, origin: at }, &mut deferred);
                }
            } else if let Some(piece) = deferred.iter_mut().find_map(Vec::pop) {
                if self.has_only_zeros_claimed(piece.at) {
                    self.compare(piece);
                }
            } else if !self.judge_doubtful() {
                return;
            }
        }
    }

    /// Bytes that no piece ran on to, behind a false cut, may have moved with the pieces around
    /// them.
    fn adopt_leftovers(&mut self) {
        let image = &self.builds.images.old;
        let moves = self.found.moves.iter().filter(|(bytes, _)| !bytes.is_empty());
        let shifts: BTreeMap<u32, i64> =
            moves.map(|(bytes, shift)| (bytes.start, *shift)).collect();
        for cell in 0..image.cuts.len() {
            let old = self.claimed.old[cell];
            if image.contents.filled(old..image.cell(cell).end).next().is_none() {
                continue;
            }
            let around = [shifts.range(..old).next_back(), shifts.range(old..).next()];
            let moved = around.into_iter().flatten().map(|(_, shift)| i64::from(old) + shift);
            let mut places = moved.filter_map(|new| Some(Both { old, new: new.try_into().ok()? }));
            if let Some(at) = places.find(|&at| Likeness::of(self.builds, at).is_telling()) {
                self.compare(Piece { at, origin: at });
            }
        }
    }

    fn compare_or_defer(&mut self, piece: Piece, deferred: &mut [Vec<Piece>; 2]) {
        match Likeness::of(self.builds, piece.at) {
            Likeness { differing: 0, .. } => self.compare(piece),
            Likeness { differing, agreeing } => {
                deferred[usize::from(differing > agreeing)].push(piece)
            }
        }
    }

    fn anchor(&mut self, pair: Both<u32>) {
        if self.found.same.insert(pair) {
            self.shifts.entry(pair.old).or_insert(shift(pair));
            self.taken.old.insert(pair.old);
            self.taken.new.insert(pair.new);
            self.anchored.push(pair);
        }
    }

    fn compare(&mut self, piece: Piece) {
        let Piece { at, origin } = piece;
        if let Some(lengths) = contents::moved_paths(self.builds, at) {
            self.note_position(at, lengths);
            return Side::BOTH
                .into_iter()
                .for_each(|it| self.claim(it, at[it]..at[it] + lengths[it]));
        }
        let rooms = Both::from_fn(|side| self.builds.images[side].room(at[side]));
        let (sure, possible) = (rooms.old.min(rooms.new), rooms.old.max(rooms.new));
        let (mut length, mut has_differed) = (0, false);
        for (distance, bytes, finding) in contents::compare(self.builds, at, possible) {
            let here = Piece { at: at.map(|it| it + distance), origin };
            let is_plain = matches!(finding, Finding::Same { .. } | Finding::MovedSlot(_));
            if distance >= sure && !is_plain {
                break;
            } else if !is_plain && !has_differed {
                has_differed = true;
                if let Some(next) = self.object_after_padding(at, distance) {
                    self.loose_ends.push(Piece { at: next, origin: next });
                    return self.settle(at, distance);
                }
            }
            length = distance + bytes;
            match finding {
                Finding::Same { .. } => {}
                Finding::Differs => self.note_difference(here, distance, 1),
                Finding::MovedSlot(slots) => drop(self.found.same.insert(slots)),
                Finding::Pointers(words) if words.agree() => self.unmoved.push(words),
                Finding::Pointers(words) => self.judge(words, here),
                Finding::Locations => self.compare_locations(here.at),
                Finding::MovedLine => self.note_position(here.at, Both::from_fn(|_| bytes)),
            }
        }
        self.settle(at, length);
        if length > 0 {
            self.loose_ends.push(Piece { at: at.map(|it| it + length), origin });
        }
    }

    fn settle(&mut self, at: Both<u32>, length: u32) {
        for side in Side::BOTH {
            self.claim(side, at[side]..at[side] + length);
        }
        let own = length.min(self.builds.images.old.room(at.old));
        self.found.moves.push((at.old..at.old + own, shift(at)));
    }

    /// Optimised code may know a table only by its end, so that no cut parts it from the text
    /// before it. `distance` is where the two first differ, which is then in the padding between
    /// them.
    fn object_after_padding(&self, text: Both<u32>, distance: u32) -> Option<Both<u32>> {
        let images = self.builds.images.as_ref();
        let bytes = (text.old..text.old + distance).map(|it| images.old.contents.byte(it));
        let mut after_text = bytes.skip_while(|&it| contents::is_printable(it));
        let is_text = images.old.contents.byte(text.old) != 0 && after_text.all(|it| it == 0);
        let next = Both::from_fn(|side| {
            let start = text[side] + distance;
            images[side].contents.filled(start..start.saturating_add(PADDING_BYTES)).next()
        });
        let next = next.transpose().filter(|&next| is_text && shift(next) != shift(text))?;
        let mut following = self.shifts.range(next.old..).take(2);
        let is_inside = |it: Side| variables::is_one_variable(self.builds, it, text[it], next[it]);
        (following.any(|(_, &moved)| moved == shift(next))
            && Likeness::of(self.builds, next).is_telling()
            && !Side::BOTH.into_iter().any(is_inside))
        .then_some(next)
    }

    fn compare_locations(&mut self, at: Both<u32>) {
        let images = self.builds.images.as_ref();
        let numbers =
            Both::from_fn(|side| [4, 8, 12].map(|it| images[side].contents.word(at[side] + it)));
        let paths = Both::from_fn(|side| images[side].location_at(at[side]).unwrap_or_default());
        let text = |side: Side| paths[side].clone().map(move |it| images[side].contents.byte(it));
        if !text(Side::Old).eq(text(Side::New)) {
            self.note_position(
                paths.as_ref().map(|it| it.start),
                paths.as_ref().map(|it| it.len() as u32),
            );
        } else if numbers.agree() {
            return;
        }
        self.note_position(at, Both::from_fn(|_| LOCATION_BYTES));
    }

    fn judge(&mut self, words: Both<u32>, holder: Piece) {
        if self.found.same.contains(&words) || self.is_pointer(words) {
            self.anchor(words);
        } else if variables::is_end_of_same_variable(self.builds, words) {
            self.found.same.insert(words);
        } else {
            self.doubtful.push((words, holder));
        }
    }

    /// Says whether any word turned out to be a pointer.
    fn judge_doubtful(&mut self) -> bool {
        let count = self.doubtful.len();
        let mut doubtful = std::mem::take(&mut self.doubtful);
        doubtful.sort_by_key(|(words, _)| words.old);
        doubtful.into_iter().for_each(|(words, holder)| self.judge(words, holder));
        self.doubtful.len() < count
    }

    fn is_pointer(&self, words: Both<u32>) -> bool {
        let builds = self.builds;
        let likeness = Likeness::of(builds, words);
        let is_short_constant = likeness.differing == 0
            && anchors::is_read_only(builds, words) == Some(true)
            && (likeness.agreeing > 0 || words.old >= UNMISTAKABLE_ADDRESS);
        let holds_same = (likeness.is_telling() || is_short_constant)
            && anchors::has_really_moved(builds, words);
        if Side::BOTH.into_iter().any(|side| self.taken[side].contains(&words[side])) {
            return holds_same && anchors::is_constant(builds, words);
        }
        let around =
            [self.shifts.range(..words.old).next_back(), self.shifts.range(words.old..).next()];
        around.into_iter().flatten().any(|(_, &moved)| moved == shift(words))
            || (holds_same && anchors::is_read_only(builds, words) != Some(false))
            || variables::is_same_variable(builds, words)
    }

    fn note_position(&mut self, at: Both<u32>, lengths: Both<u32>) {
        for side in Side::BOTH {
            self.found.positions[side].push(at[side]..at[side] + lengths[side]);
        }
    }

    /// `distance` is from the start of the piece.
    fn note_difference(&mut self, Piece { at, origin }: Piece, distance: u32, length: u32) {
        if let Some(last) = self.found.differences.last_mut()
            && last.bytes.as_ref().map(|it| it.end) == at
            && last.origin == origin.map(Some)
        {
            return last.bytes = Both::from_fn(|side| last.bytes[side].start..at[side] + length);
        }
        let is_first_piece = at.old - distance == origin.old;
        self.found.differences.push(Difference {
            bytes: at.map(|start| start..start + length),
            origin: origin.map(Some),
            is_anchored: is_first_piece && self.found.same.contains(&origin),
        });
    }

    fn is_free(&self, at: Both<u32>) -> bool {
        Side::BOTH.into_iter().all(|side| {
            let image = &self.builds.images[side];
            image.cell_of(at[side]).is_some_and(|cell| self.claimed[side][cell] <= at[side])
                && image.room(at[side]) > 0
        })
    }

    /// Zeros may have been claimed as the padding of what comes before.
    fn has_only_zeros_claimed(&self, at: Both<u32>) -> bool {
        Side::BOTH.into_iter().all(|side| {
            let image = &self.builds.images[side];
            image.cell_of(at[side]).is_some_and(|cell| {
                let claimed = self.claimed[side][cell];
                claimed < image.cell(cell).end
                    && image.contents.filled(at[side]..claimed).next().is_none()
            })
        })
    }

    fn claim(&mut self, side: Side, bytes: Range<u32>) {
        let image = &self.builds.images[side];
        for index in image.cell_of(bytes.start).unwrap_or(0)..image.cuts.len() {
            let (cell, claimed) = (image.cell(index), &mut self.claimed[side][index]);
            if cell.start >= bytes.end {
                break;
            } else if bytes.start <= *claimed
                || image.contents.filled(*claimed..bytes.start).next().is_none()
            {
                *claimed = bytes.end.min(cell.end).max(*claimed);
            }
        }
    }

    fn finish(mut self) -> Statics {
        for (_, holder) in std::mem::take(&mut self.doubtful) {
            let distance = holder.at.old - holder.origin.old;
            let is_near = distance < contents::shared_room(self.builds, holder.origin);
            self.note_difference(holder, if is_near { distance } else { 0 }, 4);
        }
        for side in Side::BOTH {
            let image = &self.builds.images[side];
            for (index, &claimed) in self.claimed[side].iter().enumerate() {
                let mut filled = image.contents.filled(claimed..image.cell(index).end);
                let Some(first) = filled.next() else { continue };
                let mut bytes = Both::<Range<u32>>::default();
                bytes[side] = first..filled.last().unwrap_or(first) + 1;
                let origin = Both::only(side, image.cuts[index]);
                self.found.differences.push(Difference { bytes, origin, is_anchored: false });
            }
        }
        self.found.anchored = self.taken;
        self.found
    }
}
