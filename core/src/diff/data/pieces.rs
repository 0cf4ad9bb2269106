//! Pairs the bytes of static data, outward from the addresses that code is known to share.
//!
//! A piece runs from two paired addresses to the end of a cell, and on for as long as the bytes
//! agree. The pointers in it pair more addresses. What lies between pieces is tried where its
//! neighbours went. Every byte that no piece accounts for is a difference.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::anchors::{Anchors, is_end_of_same_variable, is_same_part_of_variable};
use super::compare::{self, Finding, Likeness, has_really_moved, is_read_only};
use super::{Difference, Statics};
use crate::diff::Evidence;
use crate::diff::builds::Builds;
use crate::diff::toolchain::{Form, Position};
use crate::diff::votes::shift;
use crate::{Both, Side};

/// Below this, ordinary integers lie among the addresses.
const UNMISTAKABLE_ADDRESS: u64 = 1 << 16;
const PADDING_BYTES: u64 = 32;

pub(super) fn pair(builds: &Builds<'_>, anchors: Anchors) -> Statics {
    let Anchors { addresses, others, unmoved, heaps } = anchors;
    let found = Statics { same: others, heaps, ..Statics::default() };
    let claimed = builds.layouts().map(|layout| layout.starts.clone());
    let (pieces, pending, doubtful) = Default::default();
    let mut walk = Walk { builds, found, claimed, pieces, pending, doubtful, unmoved };
    walk.set_generated_data_aside();
    addresses.into_iter().for_each(|(pair, evidence)| walk.anchor(pair, evidence));
    walk.follow_pointers();
    for tolerance in [Tolerance::None, Tolerance::None, Tolerance::Half, Tolerance::Any] {
        walk.fill_gaps(tolerance);
        walk.follow_pointers();
    }
    walk.finish()
}

/// Two addresses, and those at which the object that holds them seems to begin.
#[derive(Clone, Copy)]
struct Piece {
    at: Both<u64>,
    origin: Both<u64>,
}

/// How many of two cells' bytes may differ, for them to be paired by their places alone.
#[derive(Clone, Copy, PartialEq)]
enum Tolerance {
    None,
    Half,
    Any,
}

struct Walk<'a> {
    builds: &'a Builds<'a>,
    found: Statics,
    /// For each cell, the address up to which its bytes are accounted for.
    claimed: Both<Vec<u64>>,
    /// By old address, with their lengths. An anchor is here before it is compared.
    pieces: BTreeMap<u64, (Piece, u64)>,
    /// Anchors whose bytes are still to be compared.
    pending: Vec<Both<u64>>,
    /// Differing words that may be pointers, and where they are.
    doubtful: Vec<(Both<u64>, Piece)>,
    /// Numbers that both builds have, and that may or may not be addresses.
    unmoved: FxHashSet<u64>,
}

impl Walk<'_> {
    /// These need no partners: they come and go with the code that they describe.
    fn set_generated_data_aside(&mut self) {
        let layouts = self.builds.layouts();
        let Both { old, new } = layouts.map(|layout| &layout.facts.derived_tables);
        for (old, new) in old.iter().zip(new).filter(|(old, new)| old.1 != new.1) {
            let tables = Both { old, new }.map(|(start, bytes)| *start..start + bytes.len() as u64);
            self.found.positions.push(tables);
        }
        for side in Side::BOTH {
            self.claim(side, layouts[side].facts.bitmaps.clone());
            for position in layouts[side].facts.positions.values() {
                if let Form::Location { path, .. } = &position.form {
                    self.claim(side, position.bytes.clone());
                    self.claim(side, path.clone());
                }
            }
        }
    }

    fn anchor(&mut self, at: Both<u64>, evidence: Evidence) {
        if self.found.same.insert(at, evidence).is_none() {
            self.pieces.entry(at.old).or_insert((Piece { at, origin: at }, 0));
            self.found.anchored.old.insert(at.old);
            self.found.anchored.new.insert(at.new);
            self.pending.push(at);
        }
    }

    /// Each pair that is found may settle whether a doubtful word is a pointer.
    fn follow_pointers(&mut self) {
        loop {
            while let Some(at) = self.pending.pop() {
                self.compare(Piece { at, origin: at });
            }
            let mut doubtful = std::mem::take(&mut self.doubtful);
            doubtful.sort_by_key(|(words, _)| words.old);
            doubtful.into_iter().for_each(|(words, holder)| self.follow(words, holder));
            if self.pending.is_empty() {
                return;
            }
        }
    }

    fn fill_gaps(&mut self, tolerance: Tolerance) {
        let layout = &self.builds.layouts.old;
        for cell in 0..layout.starts.len() {
            loop {
                let gap = self.claimed.old[cell]..layout.cell(cell).end;
                let Some(piece) = self.partner_of_gap(gap.clone(), tolerance) else { break };
                self.compare(piece);
                if self.claimed.old[cell] == gap.start {
                    break;
                }
            }
        }
    }

    /// Old bytes that have no partner yet may have stayed, or moved with the pieces around them.
    fn partner_of_gap(&self, gap: Range<u64>, tolerance: Tolerance) -> Option<Piece> {
        let layouts = self.builds.layouts();
        let old = Some(gap.start).filter(|_| !gap.is_empty())?;
        let own = |at| Piece { at, origin: at };
        let moved = |old: u64, with: Both<u64>| {
            Some(Both { old, new: old.checked_add_signed(shift(with))? })
        };
        let stayed = self.unmoved.contains(&old).then(|| own(Both { old, new: old }));
        let first = layouts.map(|it| it.starts.first().copied()).transpose().map(|it| (own(it), 0));
        let before = self.pieces.range(..=old).next_back().map(|it| *it.1).or(first);
        let continued = before.filter(|(piece, length)| piece.at.old + length >= old);
        let continued = continued.and_then(|(it, _)| Some(Piece { at: moved(old, it.at)?, ..it }));
        let filled = layouts.old.contents.filled(gap).next();
        let around = [before, self.pieces.range(old + 1..).next().map(|it| *it.1)];
        let nearby = around.into_iter().flatten().filter_map(|(it, _)| moved(filled?, it.at));

        let likeness = |piece: &Piece| Likeness::of(self.builds, piece.at);
        let placed = stayed.into_iter().chain(continued).filter(|it| self.is_free(it.at));
        let best = placed.map(|it| (likeness(&it), it)).min_by_key(|(it, _)| it.differing);
        let fits = |Likeness { differing, agreeing, .. }: &Likeness| match tolerance {
            Tolerance::None => *differing == 0,
            Tolerance::Half => differing <= agreeing,
            Tolerance::Any => true,
        };
        let equal = nearby.map(own).find(|it| likeness(it).is_telling());
        match best {
            Some((Likeness { differing: 0, .. }, piece)) => Some(piece),
            _ => equal.or(best.filter(|(it, _)| fits(it)).map(|(_, piece)| piece)),
        }
    }

    fn compare(&mut self, piece: Piece) {
        let (builds, Piece { at, origin }) = (self.builds, piece);
        let rooms = Both::from_fn(|side| builds.layouts[side].room(at[side]));
        let (sure, possible) = (rooms.old.min(rooms.new), rooms.old.max(rooms.new));
        let (mut length, mut has_differed) = (0, false);
        for (distance, bytes, finding) in compare::findings(builds, at, possible) {
            let here = Piece { at: at.map(|it| it + distance), origin };
            if !matches!(finding, Finding::Same { .. } | Finding::MovedSlot(_)) {
                if distance >= sure || (!has_differed && self.is_padding_after_text(at, distance)) {
                    break;
                }
                has_differed = true;
            }
            length = distance + bytes;
            match finding {
                Finding::Same { .. } => {}
                Finding::Differs => self.note_difference(here, distance, bytes),
                Finding::MovedSlot(slots) => {
                    self.found.same.insert(slots, Evidence::Proven);
                    self.note_reference(here, Evidence::Proven);
                }
                Finding::Pointers(words) => self.follow(words, here),
                Finding::Positions(positions) => self.compare_positions(positions),
            }
        }
        Side::BOTH.into_iter().for_each(|side| self.claim(side, at[side]..at[side] + length));
        if length > 0 {
            self.pieces.insert(at.old, (piece, length));
            self.found.pieces.push(at.map(|start| start..start + length.min(rooms.old)));
        }
    }

    /// Optimised code may know a table only by its end, so that it shares a cell with the text
    /// before it. Where the two first differ is then the padding between them.
    fn is_padding_after_text(&self, text: Both<u64>, distance: u64) -> bool {
        let layouts = self.builds.layouts();
        let bytes = (text.old..text.old + distance).map(|it| layouts.old.contents.byte(it));
        let mut after_text = bytes.skip_while(|&it| compare::is_printable(it));
        let is_text = layouts.old.contents.byte(text.old) != 0 && after_text.all(|it| it == 0);
        let next = Both::from_fn(|side| {
            let start = text[side] + distance;
            layouts[side].contents.filled(start..start + PADDING_BYTES).next()
        });
        next.transpose().filter(|&next| is_text && shift(next) != shift(text)).is_some_and(|next| {
            let following = self.pieces.range(next.old..).next();
            let is_inside = |side: Side| {
                layouts[side].variable_at(text[side]).is_some_and(|it| it.1.contains(&next[side]))
            };
            following.is_some_and(|(_, (piece, _))| shift(piece.at) == shift(next))
                && Likeness::of(self.builds, next).is_telling()
                && !Side::BOTH.into_iter().any(is_inside)
        })
    }

    fn compare_positions(&mut self, positions: Both<&Position>) {
        let layouts = self.builds.layouts();
        let mut differing = vec![positions.map(|it| it.bytes.clone())];
        Side::BOTH.into_iter().for_each(|side| self.claim(side, differing[0][side].clone()));
        let locations = positions.map(|position| match &position.form {
            Form::Location { path, line, column } => Some((path.clone(), (line, column))),
            _ => None,
        });
        if let Some(locations) = locations.transpose() {
            let paths = locations.as_ref().map(|it| it.0.clone());
            if !Both::from_fn(|side| layouts[side].contents.bytes(paths[side].clone())).agree() {
                differing.push(paths);
            } else if locations.map(|it| it.1).agree() {
                return;
            }
        }
        let evidence = Both::from_fn(|side| positions[side].evidence(layouts[side]));
        match evidence.old.min(evidence.new) {
            Evidence::Guessed => self.found.suspects.extend(differing),
            Evidence::Proven if positions.old.form == Form::TestSpan => {}
            Evidence::Proven => self.found.positions.extend(differing),
        }
    }

    /// For two words that may be pointers.
    fn follow(&mut self, words: Both<u64>, holder: Piece) {
        let builds = self.builds;
        if words.agree() && builds.relocation_evidence() == Evidence::Guessed {
            self.unmoved.insert(words.old);
        } else if let Some(&evidence) = self.found.same.get(&words) {
            self.note_reference(holder, evidence);
        } else if let Some(evidence) = self.judge(words) {
            self.anchor(words, evidence);
            self.note_reference(holder, evidence);
        } else if is_end_of_same_variable(builds, words) {
            self.found.same.insert(words, Evidence::Proven);
            self.note_reference(holder, Evidence::Proven);
        } else {
            self.doubtful.push((words, holder));
        }
    }

    /// Whether two words, which no instruction has, are the addresses of one thing.
    fn judge(&self, words: Both<u64>) -> Option<Evidence> {
        let builds = self.builds;
        if let Some(is_same) = is_same_part_of_variable(builds, words) {
            return is_same.then_some(Evidence::Proven);
        }
        let (likeness, is_read_only) = (Likeness::of(builds, words), is_read_only(builds, words));
        let is_short_constant = likeness.differing == 0
            && is_read_only == Some(true)
            && (likeness.agreeing > 0 || words.old >= UNMISTAKABLE_ADDRESS);
        let holds_same =
            (likeness.is_telling() || is_short_constant) && has_really_moved(builds, words);
        let around =
            [self.pieces.range(..words.old).next_back(), self.pieces.range(words.old..).next()];
        let is_in_step = around.into_iter().flatten().any(|it| shift(it.1.0.at) == shift(words));
        let is_taken = |side: Side| self.found.anchored[side].contains(&words[side]);
        let is_pointer = match Side::BOTH.into_iter().any(is_taken) {
            true => holds_same && compare::is_constant(builds, words),
            false => is_in_step || words.agree() || (holds_same && is_read_only != Some(false)),
        };
        is_pointer.then_some(Evidence::proven_if(is_read_only == Some(true) || words.agree()))
    }

    /// For a word that was found to be the same, if it is a reference.
    fn note_reference(&mut self, holder: Piece, evidence: Evidence) {
        if evidence.min(self.builds.relocation_evidence()) == Evidence::Guessed {
            self.found.suspects.push(holder.at.map(|start| start..start + 4));
        }
    }

    /// `distance` is from the start of the piece.
    fn note_difference(&mut self, Piece { at, origin }: Piece, distance: u64, length: u64) {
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
            is_anchored: is_first_piece && self.found.same.contains_key(&origin),
        });
    }

    /// Zeros may have been claimed as the padding of what comes before.
    fn is_free(&self, at: Both<u64>) -> bool {
        let layout = &self.builds.layouts.new;
        layout.cell_of(at.new).is_some_and(|cell| {
            let (claimed, end) = (self.claimed.new[cell], layout.cell(cell).end);
            at.new.max(claimed) < end && layout.contents.is_blank(at.new..claimed)
        })
    }

    fn claim(&mut self, side: Side, bytes: Range<u64>) {
        let layout = &self.builds.layouts[side];
        for index in layout.cell_of(bytes.start).unwrap_or(0)..layout.starts.len() {
            let (cell, claimed) = (layout.cell(index), &mut self.claimed[side][index]);
            if cell.start >= bytes.end {
                break;
            } else if layout.contents.is_blank(*claimed..bytes.start) {
                *claimed = bytes.end.min(cell.end).max(*claimed);
            }
        }
    }

    fn finish(mut self) -> Statics {
        let layouts = self.builds.layouts();
        for (_, holder) in std::mem::take(&mut self.doubtful) {
            let distance = holder.at.old - holder.origin.old;
            let is_near = distance < compare::shared_room(self.builds, holder.origin);
            self.note_difference(holder, if is_near { distance } else { 0 }, 4);
        }
        for side in Side::BOTH {
            for (index, &claimed) in self.claimed[side].iter().enumerate() {
                let cell = layouts[side].cell(index);
                let mut filled = layouts[side].contents.filled(claimed..cell.end);
                let Some(first) = filled.next() else { continue };
                let mut bytes = Both::<Range<u64>>::default();
                bytes[side] = first..filled.last().unwrap_or(first) + 1;
                let origin = Both::only(side, cell.start);
                self.found.differences.push(Difference { bytes, origin, is_anchored: false });
            }
        }
        // A number that stayed where an object moved away is taken for an integer.
        for &number in &self.unmoved {
            let has_moved = self.pieces.get(&number).is_some_and(|(piece, _)| !piece.at.agree());
            let at = Both { old: number, new: number };
            if has_moved && self.found.anchored.old.contains(&number) {
                let rooms = Both::from_fn(|side| layouts[side].room(number).max(1));
                self.found.suspects.push(Both::from_fn(|side| at[side]..at[side] + rooms[side]));
            }
        }
        self.found.suspects.sort_unstable_by_key(|it| (it.new.start, it.old.start));
        self.found.suspects.dedup();
        self.found
    }
}
