//! The verdict on edits to what tests read while they run.

use rustc_hash::FxHashMap;

use super::{CheckReport, CheckedChange, Tally, Verdict};
use crate::Both;
use crate::diff::Change;
use crate::suite::difference::FirstDifference;
use crate::suite::outputs::Outputs;

/// What the old build's tests show with the base's inputs, and with today's.
#[derive(Default)]
pub struct InputExperiment {
    /// By the test's name.
    differing: FxHashMap<String, Differing>,
}

struct Differing {
    passed_on_the_base: bool,
    difference: Option<FirstDifference>,
}

impl InputExperiment {
    pub fn add(&mut self, test: String, outputs: Both<&Outputs>) {
        if !outputs.agree() {
            let (passed_on_the_base, difference) =
                (outputs.old.has_passed(), FirstDifference::of(outputs));
            self.differing.insert(test, Differing { passed_on_the_base, difference });
        }
    }

    pub fn has_difference(&self) -> bool {
        !self.differing.is_empty()
    }

    /// Adds the changes to a report of the same tests. They were made together, so they share a verdict.
    pub fn conclude(mut self, changes: Vec<Change>, report: &mut CheckReport) {
        let ids = Vec::from_iter(changes.iter().map(|it| it.id.clone()));
        let (mut tally, mut witness) = (Tally::default(), None);
        for test in &mut report.tests {
            let Some(found) = self.differing.remove(&test.name) else { continue };
            (test.verdict, test.differs) = (Verdict::Revealed, true);
            test.difference = test.difference.take().or(found.difference);
            test.broken |= found.passed_on_the_base && test.failure.is_some();
            test.fails_on_both &= !found.passed_on_the_base;
            test.reveals.extend(ids.iter().cloned());
            tally.add(Verdict::Revealed);
            witness.get_or_insert_with(|| test.name.clone());
        }
        // Which tests read a file is not known, but only that some test did.
        tally.executed = tally.executed.max(1);
        let verdict = if witness.is_some() { Verdict::Revealed } else { Verdict::Executed };
        report.changes.extend(changes.into_iter().map(|change| {
            let others = ids.iter().filter(|&it| witness.is_some() && *it != change.id);
            let (undone_with, witness) = (others.cloned().collect(), witness.clone());
            CheckedChange {
                verdict,
                tally,
                witness,
                undone_with,
                ..CheckedChange::unreached(change)
            }
        }));
    }
}
