//! The answer of `predict`.

use serde::{Deserialize, Serialize};

use crate::instrument::probes::Entity;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct PredictReport {
    pub format_version: u32,
    pub entity: Entity,
    /// |T|
    pub tests: usize,
    /// Tests that failed or were cut short.
    pub always_selected: usize,
    /// |E|
    pub entities: usize,
    /// |E^C|
    pub covered_entities: usize,
    /// CC: the number of pairs of a test and an entity that it covers.
    pub cumulative_coverage: u64,
    /// N_M
    pub tests_per_entity: f64,
    /// N_M^C
    pub tests_per_covered_entity: f64,
    /// π_M, for one changed entity and by coverage alone.
    pub coverage_rate: f64,
    /// How many covered entities are taken to change.
    pub changed: usize,
    /// Whether entities count by how often they have changed before.
    pub weighted: bool,
    /// The share of the suite that safe selection is expected to take.
    pub selection_rate: f64,
    pub costs: Costs,
    pub safe: Outlook,
    pub minimizing: Outlook,
    /// Safe selection, for more and more changed entities.
    pub curve: Vec<CurvePoint>,
    /// π_M of each coverage file, in the order given.
    pub versions: Vec<VersionRate>,
}

/// In seconds of CPU, or in any one unit if all are given by hand.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Costs {
    /// r: running one test.
    pub test: f64,
    /// Preliminary phase: recording one selected test's coverage anew.
    pub record: f64,
    /// Critical phase: finding the changes and selecting, once.
    pub select: f64,
}

/// The Leung–White test of one strategy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Outlook {
    pub selected_tests: f64,
    pub selection_rate: f64,
    /// s_M: what the analysis costs for each selected test.
    pub analysis_cost: f64,
    /// The s_M at which selection breaks even.
    pub analysis_limit: f64,
    pub pays: bool,
    /// The most changed entities at which it pays, or 0.
    pub most_changed: usize,
    /// The same two, where the preliminary phase is free.
    pub pays_in_critical_phase: bool,
    pub most_changed_in_critical_phase: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct CurvePoint {
    pub changed: usize,
    pub selection_rate: f64,
    pub pays: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct VersionRate {
    pub name: String,
    pub coverage_rate: f64,
}
