//! Makes changes of the static bytes that differ, named by their variable or by the code that uses them.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::owners::Lead;
use super::{Draft, Finder};
use crate::digest_of;
use crate::matching::data::{Difference, initial_value};
use crate::matching::{ChangeId, State};
use crate::module::{MemoryId, Placement};
use crate::report::{ChangeKind, Place};
use crate::{Both, Side};

/// Bytes this close to a difference belong with it, unless something else refers to them.
const PADDING_BYTES: u32 = 16;
const HEADER_BYTES: u32 = 20;
/// How many of the functions that use a datum are tried, to find one that is own code.
const USERS_TRIED: usize = 8;

#[derive(Default)]
pub(super) struct DataChanges {
    by_origin: FxHashMap<(Side, u32), ChangeId>,
    /// The change of each seeded range, by the range's end.
    by_end: Both<BTreeMap<u32, ChangeId>>,
}

impl Finder<'_> {
    /// Data that both builds use alike.
    pub(super) fn anchored_data(&mut self) {
        for difference in self.statics.differences.iter().filter(|it| it.is_anchored) {
            let change =
                self.owner_of_header(difference).unwrap_or_else(|| self.data_change(difference));
            self.seed_difference(difference, change);
        }
    }

    /// A garbage collector keeps an object's size and type just before its address, where they seem
    /// to end the object before.
    fn owner_of_header(&self, difference: &Difference) -> Option<ChangeId> {
        let mut sides = Side::BOTH.into_iter().filter(|_| !self.builds.marking.is_exact());
        sides.find_map(|side| {
            let start = difference.bytes[side].start;
            let next = start
                + Some(self.builds.images[side].room(start)).filter(|&it| it <= HEADER_BYTES)?;
            self.owners
                .of(side, Lead::Number(next))?
                .filter(|_| !self.statics.anchored[side].contains(&next))
        })
    }

    /// Data that may have come or gone with another change.
    pub(super) fn loose_data(&mut self) {
        for difference in self.statics.differences.iter().filter(|it| !it.is_anchored) {
            let mut sides = difference.origin.iter().map(|(side, _)| side);
            let is_lone = difference.origin.transpose().is_none();
            let owner = sides.find_map(|side| {
                let (image, start) = (&self.builds.images[side], difference.bytes[side].start);
                let cut = image.cut_before(start)?;
                let is_shared = self.statics.anchored[side].contains(&cut);
                let owner = self.owners.of(side, Lead::Number(cut)).filter(|_| !is_shared);
                let before =
                    self.data.by_end[side].range(start.saturating_sub(PADDING_BYTES)..=start);
                let follows = before.last().filter(|_| is_lone).map(|(_, &change)| Some(change));
                owner.filter(|owner| owner.is_some() || is_lone).or(follows)
            });
            let owner =
                owner.or_else(|| self.owner_of_header(difference).filter(|_| !is_lone).map(Some));
            if let Some(change) = owner.unwrap_or_else(|| Some(self.data_change(difference))) {
                self.seed_difference(difference, change);
            }
        }
    }

    /// A number that both builds pass on, although it leads to different things, would compare equal.
    pub(super) fn seed_homonym(&mut self, number: u32, change: ChangeId) {
        let images = self.builds.images.as_ref();
        if images.new.function_in(number).is_some() {
            let slot = u64::from(number);
            self.seed_both(change, |_| State::Table(EntityRef::new(0), slot..slot + 1));
        }
        let end = number + images.old.room(number).max(images.new.room(number));
        let filled =
            Side::BOTH.into_iter().flat_map(|side| images[side].contents.filled(number..end));
        let differing =
            filled.filter(|&address| !images.map(|it| it.contents.byte(address)).agree());
        for bytes in super::runs(differing.map(u64::from)) {
            self.seed_both(change, |_| State::Memory(MemoryId::new(0), bytes.clone()));
        }
    }

    fn seed_difference(&mut self, difference: &Difference, change: ChangeId) {
        for (side, _) in difference.origin.iter() {
            let Range { start, end } = difference.bytes[side];
            self.seed(side, change, State::Memory(MemoryId::new(0), start.into()..end.into()));
            self.data.by_end[side].insert(end, change);
            for word in self.builds.images[side].words(start..end) {
                self.owners.spread(side, Lead::Number(word), Some(change));
            }
        }
    }

    fn data_change(&mut self, difference: &Difference) -> ChangeId {
        let side = if difference.origin.new.is_some() { Side::New } else { Side::Old };
        let (bytes, module) = (&difference.bytes[side], self.builds.modules[side]);
        let origin = difference.origin[side].unwrap_or(bytes.start);
        let variable = module.variable_at(bytes.start);
        let segment = self.segment_in_text(side, bytes.start);
        let key =
            variable.map(|it| it.bytes.start).or(segment.as_ref().map(|it| it.0)).unwrap_or(origin);
        if let Some(&change) = self.data.by_origin.get(&(side, key)) {
            return change;
        }

        let defined = variable.and_then(|it| it.defined.clone());
        let defined = defined.map(|(file, line)| Place {
            side,
            file: Some(file),
            line: Some(line),
            ..Place::default()
        });
        let (name, place) = match segment {
            Some((_, name, place)) => (Some(name), place),
            None => (
                variable.map(|it| it.name.clone()),
                defined.unwrap_or_else(|| self.place_of_user(side, origin)),
            ),
        };
        let anchor = name
            .clone()
            .or(place.function.clone().filter(|it| !it.starts_with("func[")))
            .unwrap_or_default();
        let sample =
            bytes.clone().take(64).map(|address| self.builds.images[side].contents.byte(address));
        let digest = digest_of((bytes.start - key.min(bytes.start), sample.collect::<Vec<_>>()));
        let name =
            name.or_else(|| place.function.is_none().then(|| format!("memory[{origin:#x}]")));
        let change =
            self.add_on_line(Draft { kind: ChangeKind::Data, name, place, anchor, digest });
        self.data.by_origin.insert((side, key), change);
        if let Some(other) = difference.origin[side.other()].filter(|_| key == origin) {
            self.data.by_origin.insert((side.other(), other), change);
        }
        change
    }

    /// The start, name and place of the segment at an address, in a module that was given as text.
    fn segment_in_text(&self, side: Side, address: u32) -> Option<(u32, String, Place)> {
        let module = self.builds.modules[side];
        let lines = &module.text.as_ref()?.data;
        module.data.iter().rev().find_map(|(id, data)| {
            let Placement::Active { offset, .. } = &data.placement else { return None };
            let start = initial_value(module, offset) as u32;
            let name = data.symbol.clone().unwrap_or_else(|| format!("data[{}]", id.index()));
            let is_inside = address.checked_sub(start)? < data.bytes.len() as u32;
            is_inside.then(|| (start, name, self.place_in_text(side, lines.get(id.index()))))
        })
    }

    /// Where code, own code if any does, refers to an object or to one that points to it.
    fn place_of_user(&self, side: Side, address: u32) -> Place {
        let uses = self.users.nearest(side, address).into_iter().take(USERS_TRIED);
        let is_suspect = |file| self.suspects[side][file];
        let places = uses.filter_map(|it| self.users.places(it, is_suspect).next());
        let best = places.min_by_key(|(_, is_suspect)| !is_suspect);
        best.map_or(Place { side, ..Place::default() }, |(place, _)| place)
    }
}
