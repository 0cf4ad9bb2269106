//! The answer of `check`.

use serde::{Deserialize, Serialize};

use super::{Shard, Verdict};
use crate::diff::edits::AccountedHunk;
use crate::diff::{Change, Diff, Place};
use crate::propagation::ripple::{Death, Evidence, Ripple, Value};
use crate::suite::difference::FirstDifference;
use crate::suite::outputs::Ending;
use crate::{Both, Side};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct CheckReport {
    pub format_version: u32,
    pub changes: Vec<CheckedChange>,
    /// Left out unless mutants were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutants: Option<Vec<super::CheckedMutant>>,
    pub tests: Vec<CheckedTest>,
    /// Each hunk of the source diff, where the builds were made from source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<AccountedHunk>,
    /// The tests that could not be run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    pub notes: Vec<String>,
    /// Some tests were not run.
    pub interrupted: bool,
    /// Left out of the report of a whole suite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct CheckedChange {
    #[serde(flatten)]
    pub change: Change,
    pub verdict: Verdict,
    /// How many dependences far the infection got in the witness.
    pub distance: Option<u32>,
    pub tally: Tally,
    /// Of the tests with the highest verdict, the first in which the infection got farthest.
    pub witness: Option<String>,
    /// Where the witness lost the difference, unless it revealed it.
    pub end: Option<End>,
    /// The ids of the changes that had to be undone with it, in the witness's experiment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undone_with: Vec<String>,
    /// The reason that the user gave for exempting the change from any gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

/// How many tests got at least as far as each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Tally {
    pub executed: u32,
    pub infected: u32,
    pub revealed: u32,
    /// Tests in which the change seems revealed, and no experiment could say. They are not among
    /// those that reveal it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unconfirmed: u32,
}

/// Where a difference was last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct End {
    #[serde(flatten)]
    pub place: Place,
    /// Completes the sentence "It dies here, where …".
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct CheckedTest {
    pub name: String,
    pub verdict: Verdict,
    pub differs: bool,
    /// Left out where the outputs are the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<FirstDifference>,
    pub mark: Option<Mark>,
    /// Both sides were cut short, so the verdict may be too low.
    pub incomplete: bool,
    /// The budget for tracking ran out. `differs` is exact, but a change may have got farther than
    /// the report says.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partly_tracked: bool,
    /// Left out where both sides ended well.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endings: Option<Both<Ending>>,
    /// The ids of the changes that the test reveals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reveals: Vec<String>,
    /// It reveals accepted changes alone, and yet its new outputs may rest on something else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unaccepted: bool,
    /// The one test binary that has the test, so that there are no outputs to compare.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_in: Option<Side>,
    /// A test binary's test that passes on neither build, and so may stop before a change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fails_on_both: bool,
    /// A test with assertions that passes on the old build and not on the new one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
    /// Why a test with assertions does not pass on the newest build that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A test that could not be run, or something that stands for any number of them, such as a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

impl CheckedTest {
    /// Whether the new build has the test, and no build passes it. It then vouches for nothing.
    pub fn never_passes(&self) -> bool {
        self.fails_on_both || self.only_in == Some(Side::New) && self.failure.is_some()
    }
}

impl LeftOut {
    /// Takes the reason for a compiler's error. `place` is such as "on the base".
    pub fn not_building(self, place: &str) -> LeftOut {
        LeftOut { reason: format!("it does not build {place}: {}", self.reason), ..self }
    }
}

/// Why outputs differ that no infection reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    /// Moved addresses or source positions.
    Layout,
    /// A fault of wasm-ripple's.
    Unexplained,
}

impl LeftOut {
    /// The error for a run that has no tests, once these are left out.
    pub fn why_no_tests(all: &[LeftOut], notes: &[String]) -> String {
        let notes = String::from_iter(notes.iter().map(|it| format!("\nnote: {it}")));
        match all.first() {
            Some(LeftOut { name, reason }) => format!("no test can run. {name}: {reason}{notes}"),
            None => "there are no tests to run".to_owned(),
        }
    }
}

impl CheckReport {
    /// The report of no tests on these changes.
    pub fn untested(changes: impl IntoIterator<Item = Change>) -> CheckReport {
        CheckReport {
            format_version: crate::FORMAT_VERSION,
            changes: changes.into_iter().map(CheckedChange::unreached).collect(),
            mutants: None,
            tests: Vec::new(),
            edits: Vec::new(),
            left_out: Vec::new(),
            notes: Vec::new(),
            interrupted: false,
            shard: None,
        }
    }

    pub fn is_incomplete(&self) -> bool {
        self.interrupted || self.tests.iter().any(|test| test.incomplete)
    }
}

impl CheckedChange {
    pub fn unreached(change: Change) -> CheckedChange {
        let (verdict, distance, tally, witness, end, undone_with, accepted) = Default::default();
        CheckedChange { change, verdict, distance, tally, witness, end, undone_with, accepted }
    }

    /// Whether it is `revealed` by labels alone.
    pub fn is_unconfirmed(&self) -> bool {
        self.tally.unconfirmed > 0 && self.tally.revealed == 0
    }

    /// Counts one test's ripple, and makes the test the witness if it is the best so far.
    pub fn add(&mut self, diff: &Diff, test: &str, ripple: &Ripple, distance: Option<u32>) {
        let is_confirmed = ripple.evidence != Evidence::Unconfirmed;
        if (ripple.verdict, is_confirmed, distance)
            > (self.verdict, !self.is_unconfirmed(), self.distance)
        {
            (self.verdict, self.distance) = (ripple.verdict, distance);
            (self.witness, self.end) = (Some(test.to_owned()), End::of(diff, ripple));
            self.undone_with = match &ripple.evidence {
                Evidence::Confirmed { undone_with } => {
                    undone_with.iter().map(|&it| diff.changes[it].id.clone()).collect()
                }
                _ => Vec::new(),
            };
        }
        self.tally.add(if is_confirmed { ripple.verdict } else { Verdict::Infected });
        self.tally.unconfirmed += u32::from(!is_confirmed);
    }
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict) {
        self.executed += u32::from(verdict >= Verdict::Executed);
        self.infected += u32::from(verdict >= Verdict::Infected);
        self.revealed += u32::from(verdict >= Verdict::Revealed);
    }
}

impl End {
    pub fn of(diff: &Diff, ripple: &Ripple) -> Option<End> {
        match ripple.frontier() {
            _ if ripple.verdict == Verdict::Revealed => None,
            _ if ripple.verdict == Verdict::Infected && ripple.evidence == Evidence::Refuted => {
                Some(End::refuted(&diff.changes[ripple.change]))
            }
            Some((_, _, Some(death))) => Some(End::by(diff, death)),
            Some(_) if ripple.is_partial => None,
            Some((site, _, None)) => {
                let cause = "the difference is left behind and nothing that follows depends on it";
                Some(End { place: diff.place(site), cause: cause.to_owned() })
            }
            None => ripple.deaths.first().map(|death| End::by(diff, death)),
        }
    }

    pub(super) fn refuted(change: &Change) -> End {
        let cause = "undoing it alters no output: the test differs through other changes";
        End { place: change.place.clone(), cause: cause.to_owned() }
    }

    pub fn by(diff: &Diff, death: &Death) -> End {
        let cause = match death.value {
            Value::Number { .. } => format!("both sides compute {}", diff.describe(death.value)),
            Value::Address => "both sides point to the same thing".to_owned(),
            Value::Path(_) => "both sides go the same way".to_owned(),
            Value::Opaque => "a call has the same effect on both sides".to_owned(),
        };
        End { place: diff.place(death.at), cause }
    }
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}
