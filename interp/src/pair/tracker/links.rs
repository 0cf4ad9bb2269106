//! Which objects of the two sides correspond.
//!
//! Those that the sides make together do from the start, and so do the constants of paired globals.
//! Two that each side made alone do from the first time that references to them are compared. All
//! that such an object holds has a label, so any difference between them shows when it is read.

use ripple_core::{Both, Side};
use rustc_hash::FxHashMap;

use super::Tracker;
use crate::sandbox::{Origin, Reference};

/// After this many, further objects that were made alone correspond to none.
const MOST_LINKS: usize = 1 << 20;

/// Each object's partner, from either side.
#[derive(Default)]
pub struct Links(FxHashMap<Reference, Reference>);

impl Links {
    pub fn add(&mut self, Both { old, new }: Both<Reference>) {
        self.0.extend([(old, new), (new, old)]);
    }

    pub(super) fn partner(&self, object: Reference) -> Option<Reference> {
        self.0.get(&object).copied()
    }

    #[inline(never)]
    fn correspond(&mut self, bits: Both<u64>) -> bool {
        let Some(objects) = bits.map(Reference::new).transpose() else { return false };
        let origins = objects.map(Reference::origin);
        if origins.agree() {
            return origins.new == Origin::Together && objects.map(Reference::serial).agree();
        }
        let is_single = |side: Side| {
            origins[side] == Origin::Alone(side) && self.partner(objects[side]).is_none()
        };
        if Side::BOTH.into_iter().all(is_single) && self.0.len() < 2 * MOST_LINKS {
            self.add(objects);
        }
        self.partner(objects.old) == Some(objects.new)
    }
}

impl Tracker {
    /// As [`Tracker::is_same`], for values that may be references.
    #[inline(always)]
    pub(super) fn is_same_value(&mut self, bits: Both<u64>, is_reference: bool) -> bool {
        self.is_same(bits) || (is_reference && self.links.correspond(bits))
    }
}
