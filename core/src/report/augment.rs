//! The answers of `augment`, and of offering one test at a time.

use serde::{Deserialize, Serialize};

use super::Generation;
use crate::Both;
use crate::augment::criteria::{Progress, Showing};
use crate::diff::Change;
use crate::propagation::CheckedTest;
use crate::suite::Test;
use crate::suite::outputs::Outputs;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct AugmentReport {
    pub format_version: u32,
    pub changes: Vec<Change>,
    /// With the suite alone.
    pub before: Progress,
    /// With the added tests too.
    pub after: Progress,
    /// Those that show a change in a new way come first.
    pub added: Vec<AddedTest>,
    pub candidates: u32,
    /// How many candidates reveal a change.
    pub revealing: u32,
    /// How many candidates that were left out would add a further requirement.
    pub remaining: u32,
    /// The tests in which both builds were cut short. None of them is added.
    pub incomplete: Vec<String>,
    /// Null unless the candidates were generated.
    pub generation: Option<Generation>,
    pub notes: Vec<String>,
    /// Some tests were not run.
    pub interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct AddedTest {
    /// As it is written out, under a name that the suite does not have.
    pub test: Test,
    /// The ids of the changes that it reveals.
    pub reveals: Vec<String>,
    /// The ways in which it is the first to show a change.
    pub shows: Vec<Showing>,
    /// How many requirements it is the first to meet.
    pub adds: u32,
    pub outputs: Both<Outputs>,
}

/// What one more test did for a suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub test: CheckedTest,
    /// How many requirements it is the first to meet.
    pub adds: u32,
    pub outputs: Both<Outputs>,
    pub progress: Progress,
}

impl AugmentReport {
    pub fn is_incomplete(&self) -> bool {
        let was_search_stopped = self.generation.as_ref().is_some_and(|it| it.interrupted);
        self.interrupted || was_search_stopped || !self.incomplete.is_empty()
    }

    /// The added tests, as a suite.
    pub fn json_lines(&self) -> String {
        let line =
            |added: &AddedTest| serde_json::to_string(&added.test).expect("it is plain data");
        self.added.iter().map(|added| line(added) + "\n").collect()
    }
}
