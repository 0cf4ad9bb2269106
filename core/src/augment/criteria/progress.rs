//! What a criterion has to say of a suite.

use serde::{Deserialize, Serialize};

use super::Criterion;
use crate::diff::Place;

/// How far a suite is with a criterion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub criterion: Criterion,
    /// The length up to which chains were followed. Null for a criterion without chains.
    pub distance: Option<u32>,
    /// How many requirements are met, with each kind of difference counted by itself.
    pub requirements: u32,
    /// How much of `total` is met, by any kind of difference. Where they are equal, nothing is left.
    pub covered: u32,
    /// What the static slices hold. Null if that is too much to count.
    pub total: Option<u32>,
    /// The nearest of what is left.
    pub open: Vec<Open>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Open {
    /// The change's id.
    pub change: String,
    /// Where a test has to do something new.
    #[serde(flatten)]
    pub place: Place,
    pub distance: u32,
    /// What the tests do so far, and what none does.
    pub advice: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Showing {
    /// The change's id.
    pub change: String,
    /// What happens to the outputs, such as "standard output has more lines".
    pub how: String,
}
