//! The answer of `explain`.

use serde::{Deserialize, Serialize};

use crate::Both;
use crate::diff::{Change, Place};
use crate::propagation::ripple::Dependence;
use crate::propagation::{CheckedTest, End, Verdict};
use crate::suite::outputs::Outputs;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct ExplainReport {
    pub format_version: u32,
    pub test: CheckedTest,
    /// The change that is followed. Null if none was asked for and the test reaches none.
    pub change: Option<Change>,
    /// The test's verdict on that change.
    pub verdict: Verdict,
    /// From the change to a differing output, or to where the difference died.
    pub steps: Vec<Step>,
    pub end: Option<End>,
    pub outputs: Both<Outputs>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Step {
    #[serde(flatten)]
    pub place: Place,
    pub distance: u32,
    /// How the step depends on the one before. Null for the first.
    pub dependence: Option<Dependence>,
    /// Null for a side that did not get here.
    pub old: Option<String>,
    pub new: Option<String>,
}
