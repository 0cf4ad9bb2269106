//! What a report must show for a check to succeed.

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::{CheckReport, CheckedChange, CheckedMutant, CheckedTest, Verdict};
use crate::count;
use crate::diff::Why;

#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Gate {
    pub require: Option<Verdict>,
    pub expect_same: bool,
    /// Every change must be reached, and every mutant caught.
    pub require_caught: bool,
}

impl Gate {
    pub fn or(self, otherwise: Gate) -> Gate {
        if self.is_set() { self } else { otherwise }
    }

    fn is_set(self) -> bool {
        self.require.is_some() || self.expect_same || self.require_caught
    }

    /// Why the report cannot show that the gate is met, even if it shows no failure.
    pub fn doubt(self, report: &CheckReport) -> Option<String> {
        let failing = report.tests.iter().filter(|test| test.never_passes()).map(|it| &it.name);
        let mut names = report.left_out.iter().map(|it| &it.name).chain(failing);
        let first = names.next().filter(|_| self.expect_same)?;
        let others = Some(names.count()).filter(|&others| others > 0);
        let others = others.map(|others| format!(" and {others} more")).unwrap_or_default();
        Some(format!(
            "`--expect-same` needs every test to run, and cannot vouch for `{first}`{others}. \
             To do without a test, name it under `skip` in ripple.toml"
        ))
    }

    pub fn failure(self, report: &CheckReport) -> Option<String> {
        let changes = report.changes.iter().filter(|change| self.refuses_change(change)).count();
        let tests = self.refused_tests(report).len();
        let broken = report.tests.iter().filter(|test| test.broken).count();
        let unbuilt = report.changes.iter().filter(|it| self.refuses_change(it) && is_unbuilt(it));
        match self.require {
            _ if broken > 0 && self.is_set() => Some(count(broken, "broken test")),
            _ if changes > 0 && unbuilt.count() == changes => Some(format!(
                "{} not built, and no gate passes on code that was not checked",
                if changes == 1 {
                    "1 change is".to_owned()
                } else {
                    format!("{changes} changes are")
                }
            )),
            Some(required) if changes > 0 => {
                Some(format!("`--require {required}` is not met by {}", count(changes, "change")))
            }
            _ if tests > 0 => {
                Some(format!("`--expect-same` is not met by {}", count(tests, "test")))
            }
            _ if self.require_caught => uncaught(report, changes),
            _ => None,
        }
    }

    pub fn refuses_change(self, change: &CheckedChange) -> bool {
        let required = self.require.or(self.require_caught.then_some(Verdict::Executed));
        // Native tests may see code that these builds lack.
        let is_unchecked = self.is_set() && is_unbuilt(change);
        let proven = if change.is_unconfirmed() { Verdict::Infected } else { change.verdict };
        change.accepted.is_none() && (Some(proven) < required || is_unchecked)
    }

    pub fn refuses_mutant(self, mutant: &CheckedMutant) -> bool {
        self.require_caught && mutant.is_open()
    }

    /// The names of the broken tests, and of those whose outputs differ, unless accepted changes
    /// alone are the cause of that.
    pub fn refused_tests(self, report: &CheckReport) -> FxHashSet<&str> {
        let accepted = report.changes.iter().filter(|change| change.accepted.is_some());
        let accepted: FxHashSet<&String> = accepted.map(|change| &change.change.id).collect();
        let is_excused = |test: &CheckedTest| {
            !test.reveals.is_empty()
                && !test.unaccepted
                && test.mark.is_none()
                && test.reveals.iter().all(|id| accepted.contains(id))
        };
        let is_refused = |test: &&CheckedTest| {
            self.is_set() && test.broken || self.expect_same && test.differs && !is_excused(test)
        };
        report.tests.iter().filter(is_refused).map(|test| test.name.as_str()).collect()
    }
}

fn is_unbuilt(checked: &CheckedChange) -> bool {
    checked.change.why == Some(Why::NotBuilt)
}

fn uncaught(report: &CheckReport, unreached_changes: usize) -> Option<String> {
    let Some(mutants) = &report.mutants else {
        return Some("`--require-caught` needs mutants, and none were run".to_owned());
    };
    let survivors = mutants.iter().filter(|it| it.is_open()).count();
    let faults = [(unreached_changes, "unreached change"), (survivors, "surviving mutant")];
    let faults = faults.into_iter().filter(|(number, _)| *number > 0);
    let faults = Vec::from_iter(faults.map(|(number, what)| count(number, what))).join(" and ");
    (!faults.is_empty()).then(|| format!("`--require-caught` is not met by {faults}"))
}
