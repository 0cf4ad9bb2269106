//! The answer of `select`.

use serde::{Deserialize, Serialize};

use crate::diff::Change;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct SelectReport {
    pub format_version: u32,
    /// Whether every test that could behave differently is selected.
    pub safe: bool,
    /// How many tests the suite has.
    pub total: usize,
    pub selected: Vec<SelectedTest>,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct SelectedTest {
    pub name: String,
    pub reason: Reason,
    /// The id of the first change that the test may reach.
    pub change: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// It runs changed code, or may read changed data, globals or table entries.
    Change,
    /// It reads a file name or a line number that moved.
    SourcePosition,
    /// It may depend on an address that moved.
    Address,
    /// It meets a difference that only a guess explains.
    Suspect,
    New,
    /// Its inputs or fixtures are not those that were recorded.
    Edited,
    Failed,
    CutShort,
    /// It cannot be shown to be unaffected. A note says why.
    Unknown,
}
