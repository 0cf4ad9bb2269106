//! A call that tells two builds apart, and the test that would make it.

use serde::{Deserialize, Serialize};

use crate::augment::calls::Behaviour;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct UnitTest {
    pub name: String,
    /// The expression that differs, such as `postage(97561)`.
    pub call: String,
    /// What it does on the new build.
    pub new: Behaviour,
    /// What it did on the old one. Null for a test that only catches mutants.
    pub old: Option<Behaviour>,
    /// The ids of the changes that it reveals.
    pub reveals: Vec<String>,
    /// The changes that it runs, where no experiment could say which of them it reveals.
    pub unconfirmed: Vec<String>,
    pub catches: Vec<Caught>,
    /// The whole test. Null where nothing that differs can be named in one.
    pub code: Option<String>,
    /// The test that it was made from.
    pub origin: String,
    /// The code goes after this line of this file.
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Caught {
    /// The mutant's id.
    pub mutant: String,
    /// What the call does with the mutant.
    pub behaviour: Behaviour,
}
