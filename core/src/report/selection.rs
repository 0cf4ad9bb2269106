//! The answers of `record`, `select` and `predict`.

use serde::{Deserialize, Serialize};

use super::Change;
use crate::probes::Entity;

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
    /// It may print a file name or a line number that moved.
    SourcePosition,
    /// Addresses moved, and it showed what looks like one or another test proved to depend on them.
    Address,
    New,
    /// Its inputs or fixtures are not those that were recorded.
    Edited,
    Failed,
    CutShort,
    /// It cannot be shown to be unaffected. A note says why.
    Unknown,
}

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
