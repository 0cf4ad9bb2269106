//! A one-to-one relation between things of the two builds.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use crate::{Both, Side};

/// More than a module can have of anything.
const UNPAIRED: u64 = 1 << 31;

#[derive(Clone)]
pub struct Pairing<Id: EntityRef>(Both<SecondaryMap<Id, Option<Id>>>);

impl<Id: EntityRef> Default for Pairing<Id> {
    fn default() -> Self {
        Pairing(Both::from_fn(|_| SecondaryMap::new()))
    }
}

impl<Id: EntityRef> Pairing<Id> {
    pub fn partner(&self, side: Side, id: Id) -> Option<Id> {
        self.0[side][id]
    }

    pub fn contains(&self, pair: Both<Id>) -> bool {
        self.0.old[pair.old] == Some(pair.new)
    }

    /// Pairs the two unless either has another partner, and says whether they are now paired.
    pub fn insert(&mut self, pair: Both<Id>) -> bool {
        if self.0.old[pair.old].is_none() && self.0.new[pair.new].is_none() {
            self.0.old[pair.old] = Some(pair.new);
            self.0.new[pair.new] = Some(pair.old);
        }
        self.contains(pair)
    }

    pub fn extend(&mut self, pairs: impl IntoIterator<Item = Both<Id>>) {
        for pair in pairs {
            self.insert(pair);
        }
    }

    /// A number that a thing shares with its partner, and with nothing else in either build.
    pub fn identity(&self, side: Side, id: Id) -> u64 {
        match (side, self.partner(side, id)) {
            (Side::Old, _) => id.index() as u64,
            (Side::New, Some(old)) => old.index() as u64,
            (Side::New, None) => UNPAIRED + id.index() as u64,
        }
    }

    /// The items of one build that have no partner.
    pub fn lone<'a, T>(
        &self,
        side: Side,
        items: &'a PrimaryMap<Id, T>,
    ) -> impl Iterator<Item = &'a T> {
        items.iter().filter(move |(id, _)| self.partner(side, *id).is_none()).map(|(_, item)| item)
    }

    pub fn remove(&mut self, pair: Both<Id>) {
        self.0.old[pair.old] = None;
        self.0.new[pair.new] = None;
    }

    /// In the order of the old build.
    pub fn iter(&self) -> impl Iterator<Item = Both<Id>> {
        self.0.old.iter().filter_map(|(old, &new)| Some(Both { old, new: new? }))
    }
}
