//! One report for several pairs of builds of the same sources, such as a workspace's test binaries.

use rustc_hash::FxHashMap;

use super::merge::merge;
use super::{CheckReport, CheckedChange};
use crate::diff::{Change, ChangeKind, Place};

pub struct Combined {
    pub report: CheckReport,
    ids: FxHashMap<(Identity, usize), String>,
}

/// What is the same about a change in every build that has it.
type Identity = (ChangeKind, Option<String>, Place);

impl Default for Combined {
    fn default() -> Combined {
        Combined { report: CheckReport::untested([]), ids: FxHashMap::default() }
    }
}

impl Combined {
    /// The prefix keeps the names of these tests apart from the others'.
    pub fn add(&mut self, mut part: CheckReport, prefix: &str) {
        let ids = self.number(part.changes.iter().map(|checked| &checked.change));
        for (checked, (_, id)) in part.changes.iter_mut().zip(&ids) {
            checked.change.id = id.clone();
            checked.witness.iter_mut().for_each(|name| name.insert_str(0, prefix));
        }
        let ids: FxHashMap<_, _> = ids.into_iter().collect();
        for test in &mut part.tests {
            test.name.insert_str(0, prefix);
            test.reveals = test.reveals.iter().filter_map(|id| ids.get(id).cloned()).collect();
        }
        merge(&mut self.report, part);
    }

    /// Lists the changes of one pair that are not yet known. Gives each one's id there and here.
    pub fn number<'a>(
        &mut self,
        changes: impl Iterator<Item = &'a Change>,
    ) -> Vec<(String, String)> {
        let mut seen = FxHashMap::<Identity, usize>::default();
        let number = |change: &Change| {
            let identity = identity(change);
            let earlier = *seen.entry(identity.clone()).and_modify(|it| *it += 1).or_default();
            let id = self.ids.entry((identity, earlier)).or_insert_with(|| {
                let id = format!("c{}", self.report.changes.len() + 1);
                self.report
                    .changes
                    .push(CheckedChange::unreached(Change { id: id.clone(), ..change.clone() }));
                id
            });
            (change.id.clone(), id.clone())
        };
        changes.map(number).collect()
    }
}

/// Offsets differ from build to build, and so may the function that a line is compiled into.
fn identity(Change { kind, name, place, .. }: &Change) -> Identity {
    let function = place.function.clone().filter(|_| place.line.is_none());
    (*kind, name.clone(), Place { function, offset: None, ..place.clone() })
}
