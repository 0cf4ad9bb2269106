//! The answer of `study`. Tables and figures are numbered as in Santelices and Harrold's paper.

use serde::{Deserialize, Serialize};

use crate::augment::criteria::Criterion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct StudyReport {
    pub format_version: u32,
    /// Table II and Figure 2: means over the versions that the pool reveals.
    pub strategies: Vec<StrategyResult>,
    /// Figure 3, with a point for each distance.
    pub by_size: Vec<EqualSize>,
    /// Table III and Figure 4.
    pub by_detectability: Vec<DetectabilityClass>,
    pub t_tests: Vec<TTest>,
    pub versions: Vec<StudiedVersion>,
    pub notes: Vec<String>,
    /// Some tests were not run.
    pub interrupted: bool,
}

/// Means over random suites, each built by adding every test that meets a new requirement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct StrategyResult {
    pub criterion: Criterion,
    /// Null for a criterion without chains.
    pub distance: Option<u32>,
    /// How many of a suite's tests have differing outputs.
    pub differences: f64,
    pub size: f64,
    /// The mean of the suites' ratios of differences to size.
    pub ds_ratio: f64,
    /// The differences in as many random tests that run the change.
    pub random_differences: f64,
}

/// One new build, against the old one. The paper calls this a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct StudiedVersion {
    pub name: String,
    pub tests: u32,
    /// How many tests run a change.
    pub reaching: u32,
    /// How many of those have differing outputs.
    pub differing: u32,
    /// How many tests were cut short on both builds. They are left out.
    pub incomplete: u32,
    /// The length up to which chains were followed.
    pub distance: u32,
    /// How many different chains the pool covers.
    pub chains: u32,
    /// Empty if no test differs, since then no strategy can do better than another.
    pub strategies: Vec<StrategyResult>,
}

/// The differences that each criterion finds when it is repeated up to the size of `prop`'s suites.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct EqualSize {
    pub distance: u32,
    pub size: f64,
    pub differences: Vec<Score>,
}

/// The versions on which a random test that runs the change differs with at most some probability.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct DetectabilityClass {
    pub limit: f64,
    pub versions: u32,
    /// The mean over those versions and over the distances. Empty if there are none.
    pub ds_ratios: Vec<Score>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Score {
    pub criterion: Criterion,
    pub value: f64,
}

/// A two-sided t-test on the ds-ratios of two criteria, paired by version.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct TTest {
    pub criterion: Criterion,
    pub against: Criterion,
    pub mean_difference: f64,
    /// Null with fewer than two versions, or if the difference is the same on all.
    pub p: Option<f64>,
}

impl StudiedVersion {
    /// The probability that a test which runs the change has differing outputs.
    pub fn detectability(&self) -> f64 {
        f64::from(self.differing) / f64::from(self.reaching.max(1))
    }
}

impl StudyReport {
    pub fn is_incomplete(&self) -> bool {
        self.interrupted || self.versions.iter().any(|version| version.incomplete > 0)
    }
}
