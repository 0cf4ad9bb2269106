//! The documents that jobs put together from what the layers found. They are plain data: the JSON
//! of the command and the values of the npm package.
//!
//! A document that one layer computes whole, such as [`crate::propagation::CheckReport`], lives in
//! that layer.

mod augment;
mod explain;
mod generation;
mod page;
mod unit_test;

use serde::{Deserialize, Serialize};

pub use augment::{AddedTest, AugmentReport, Offer};
pub use explain::{ExplainReport, Step};
pub use generation::{Generation, Unrevealed};
pub use page::{Page, RippleReport, TestOutputs};
pub use unit_test::{Caught, UnitTest};

use crate::FORMAT_VERSION;
use crate::diff::{Change, Diff};
use crate::instrument::probes::Entity;
use crate::propagation::slice::DetailedChange;
use crate::suite::outputs::Outputs;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct DiffReport {
    pub format_version: u32,
    pub changes: Vec<Change>,
    /// How many differences only a guess explains.
    #[serde(default)]
    pub suspect_count: usize,
    /// Where the answer is coarser than usual, and why.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RunReport {
    pub format_version: u32,
    pub tests: Vec<RanTest>,
    /// Some tests were not run.
    pub interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RanTest {
    pub name: String,
    #[serde(flatten)]
    pub outputs: Outputs,
}

/// A [`DiffReport`] whose changes have further fields.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DetailedDiffReport {
    pub format_version: u32,
    pub changes: Vec<DetailedChange>,
    pub suspect_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspects: Option<Vec<Change>>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RecordReport {
    pub format_version: u32,
    pub entity: Entity,
    pub entities: usize,
    pub covered_entities: usize,
    pub tests: usize,
    /// The others kept their coverage from an earlier build.
    pub ran: usize,
    /// These and the tests that were cut short are in every safe selection.
    pub failed: usize,
    pub cut_short: usize,
    /// Some tests were not run.
    pub interrupted: bool,
}

impl From<&Diff> for DiffReport {
    fn from(diff: &Diff) -> DiffReport {
        let changes = diff.changes.values().cloned().collect();
        let (suspect_count, notes) = (diff.suspects.len(), diff.notes.clone());
        DiffReport { format_version: FORMAT_VERSION, changes, suspect_count, notes }
    }
}
