//! Which changes can be undone, and which make no sense without others, as a use of a variable does
//! without its definition.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;

use super::ChangeId;
use crate::{Both, Side};

#[derive(Default)]
pub struct Switches {
    /// The changes that can be undone, each along with its prerequisites. The others stay made.
    pub undoable: BTreeSet<ChangeId>,
    /// The changes that have both an old and a new version.
    pub rewrites: BTreeSet<ChangeId>,
    pub prerequisites: Prerequisites,
}

#[derive(Default)]
pub struct Prerequisites {
    /// The changes that must have the same version as the key, when that has this side's.
    needs: Both<SecondaryMap<ChangeId, BTreeSet<ChangeId>>>,
}

impl Switches {
    /// The other changes that must be undone for this one to be.
    pub fn undone_with(&self, change: ChangeId) -> Vec<ChangeId> {
        let together = self.prerequisites.closure(Side::Old, &[change]);
        together.into_iter().filter(|&other| other != change).collect()
    }
}

impl Prerequisites {
    /// These changes, and all that must go with them to be undone (old) or made (new).
    pub fn closure(&self, side: Side, changes: &[ChangeId]) -> BTreeSet<ChangeId> {
        let (mut found, mut pending) = (BTreeSet::new(), changes.to_vec());
        while let Some(change) = pending.pop() {
            if found.insert(change) {
                pending.extend(&self.needs[side][change]);
            }
        }
        found
    }

    /// Notes that one side's version of `user` relies on that side's version of `provider`.
    pub(crate) fn add(&mut self, side: Side, user: Option<ChangeId>, provider: Option<ChangeId>) {
        if let Some((user, provider)) = user.zip(provider).filter(|_| user != provider) {
            self.needs[side][user].insert(provider);
            self.needs[side.other()][provider].insert(user);
        }
    }
}
