//! One report for several pairs of builds of the same sources, such as a workspace's test binaries.

use rustc_hash::{FxHashMap, FxHashSet};

use super::merge::merge;
use super::{CheckReport, CheckedChange, Verdict};
use crate::diff::edits::{Accounts, Excuse, ListedChange, TEST_CODE};

pub struct Combined {
    pub report: CheckReport,
}

impl Default for Combined {
    fn default() -> Combined {
        Combined { report: CheckReport::untested([]) }
    }
}

impl Combined {
    /// The prefix keeps the names of these tests apart from the others'.
    pub fn add(&mut self, mut part: CheckReport, prefix: &str) {
        part.changes.retain(|it| it.change.id != TEST_CODE);
        for checked in &mut part.changes {
            checked.witness.iter_mut().for_each(|name| name.insert_str(0, prefix));
        }
        for test in &mut part.tests {
            test.name.insert_str(0, prefix);
            test.reveals.retain(|id| id != TEST_CODE);
        }
        let known = FxHashSet::from_iter(self.report.changes.iter().map(|it| it.change.id.clone()));
        let unknown = part.changes.iter().map(|it| &it.change).filter(|it| !known.contains(&it.id));
        self.report.changes.extend(unknown.cloned().map(CheckedChange::unreached));
        merge(&mut self.report, part);
    }

    /// Lists the changes as the source diff has them, and then any that no edit explains.
    pub fn finish(mut self, accounts: Accounts) -> CheckReport {
        let Accounts { mut changes, hunks } = accounts;
        // The builds that were not looked at may hold what the others lack.
        changes.retain(|it| it.change.why.is_none() || !self.report.interrupted);
        let judged = std::mem::take(&mut self.report.changes);
        let by_id = FxHashMap::from_iter(judged.iter().map(|it| (&it.change.id, it)));
        let listed = FxHashSet::from_iter(changes.iter().map(|it| it.change.id.clone()));
        let has_difference = self.report.tests.iter().any(|it| it.differs);
        let with_verdict = |ListedChange { change, judged_as, excuse }| {
            let mut checked = match by_id.get(&judged_as) {
                Some(&found) => CheckedChange { change, ..found.clone() },
                None => CheckedChange::unreached(change),
            };
            // What may be behind a differing output is never accepted unasked.
            let holds = |it: &Excuse| {
                checked.verdict == Verdict::Unreached || (*it == Excuse::Version && !has_difference)
            };
            if let Some(excuse) = excuse.filter(holds) {
                checked.accepted = Some(excuse.reason().to_owned());
            }
            checked
        };
        let unexplained = judged.iter().filter(|it| !listed.contains(&it.change.id)).cloned();
        let changes = changes.into_iter().map(with_verdict).chain(unexplained).collect();
        CheckReport { changes, edits: hunks, ..self.report }
    }
}
