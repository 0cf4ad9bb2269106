//! What a search for new tests did, and what it did not find.

use serde::{Deserialize, Serialize};

use crate::propagation::Verdict;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Generation {
    /// With `runs`, this repeats the search.
    pub seed: u32,
    /// How many candidates were tried.
    pub runs: u32,
    /// The search found no test that reveals these. That does not mean that there is none.
    pub unrevealed: Vec<Unrevealed>,
    /// It was stopped before its budget was spent. What it had found is kept.
    pub interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Unrevealed {
    /// The change's id.
    pub change: String,
    /// The highest of any test that was tracked.
    pub verdict: Verdict,
}
