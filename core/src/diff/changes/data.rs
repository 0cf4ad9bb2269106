//! Gives each static byte that differs to a change: to one that brought it along, or else to its
//! own.

use cranelift_entity::EntityRef;

use super::Finder;
use super::owners::Lead;
use crate::Side;
use crate::diff::data::Difference;
use crate::diff::toolchain::HEADER_BYTES;
use crate::diff::{ChangeId, Evidence, State};

impl<'a> Finder<'a> {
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
        let mut sides =
            Side::BOTH.into_iter().filter(|_| self.builds.marking.evidence() == Evidence::Guessed);
        sides.find_map(|side| {
            let start = difference.bytes[side].start;
            let next = start
                + Some(self.builds.layouts[side].room(start)).filter(|&it| it <= HEADER_BYTES)?;
            self.owners
                .of(side, Lead::Number(next))?
                .filter(|_| !self.statics.anchored[side].contains(&next))
        })
    }

    /// Gives the changes so far the data that came or went with them, and returns the rest.
    pub(super) fn owned_data(&mut self) -> Vec<&'a Difference> {
        let loose = self.statics.differences.iter().filter(|it| !it.is_anchored);
        let is_left = |difference: &&Difference| {
            let owner = self.owner_of(difference).flatten();
            owner.inspect(|&change| self.seed_difference(difference, change)).is_none()
        };
        loose.filter(is_left).collect()
    }

    pub(super) fn loose_data(&mut self, differences: Vec<&'a Difference>) {
        for difference in differences {
            let owner = self.owner_of(difference);
            if let Some(change) = owner.unwrap_or_else(|| Some(self.data_change(difference))) {
                self.seed_difference(difference, change);
            }
        }
    }

    /// As [`super::owners::Owners::of`], for bytes that the two builds may not use alike.
    pub(super) fn owner_of(&self, difference: &Difference) -> Option<Option<ChangeId>> {
        let is_lone = difference.origin.transpose().is_none();
        let owner = difference.origin.iter().find_map(|(side, _)| {
            let (layout, start) = (&self.builds.layouts[side], difference.bytes[side].start);
            let cell = layout.start_of_cell(start)?;
            let is_shared = self.statics.anchored[side].contains(&cell);
            let owner = self.owners.of(side, Lead::Number(cell)).filter(|_| !is_shared);
            let before = self.seeded_ends[side].range(..=start).next_back();
            let is_adjacent = |end: u64| layout.contents.is_blank(end..start);
            let follows = before.filter(|(end, _)| is_lone && is_adjacent(**end));
            let follows = follows.map(|(_, &change)| Some(change));
            owner.filter(|owner| owner.is_some() || is_lone).or(follows)
        });
        owner.or_else(|| self.owner_of_header(difference).filter(|_| !is_lone).map(Some))
    }

    /// A number that both builds pass on, although it leads to different things, would compare
    /// equal.
    pub(super) fn seed_reused_number(&mut self, number: u64, change: ChangeId) {
        let layouts = self.builds.layouts();
        if layouts.new.function_in(number).is_some() {
            let slot = layouts.new.slot_of(number);
            self.seed_both(change, |_| State::Table(EntityRef::new(0), slot..slot + 1));
        }
        let end = number + layouts.old.room(number).max(layouts.new.room(number));
        let filled =
            Side::BOTH.into_iter().flat_map(|side| layouts[side].contents.filled(number..end));
        let differing =
            filled.filter(|&address| !layouts.map(|it| it.contents.byte(address)).agree());
        for bytes in super::runs(differing) {
            self.seed_both(change, |side| layouts[side].state_of(bytes.clone()));
        }
    }

    fn seed_difference(&mut self, difference: &Difference, change: ChangeId) {
        for (side, _) in difference.origin.iter() {
            let (layout, bytes) = (&self.builds.layouts[side], &difference.bytes[side]);
            self.seed(side, change, layout.state_of(bytes.clone()));
            self.seeded_ends[side].insert(bytes.end, change);
            for word in layout.targets_in(bytes.clone()) {
                self.owners.spread(side, Lead::Number(word), Some(change));
            }
        }
    }
}
