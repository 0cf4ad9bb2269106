//! What the viewer shows. An HTML report holds one, and the browser shell can open it again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Both;
use crate::propagation::graph::RippleGraph;
use crate::propagation::{CheckReport, CheckedTest};
use crate::suite::outputs::Outputs;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub format_version: u32,
    /// The names of the two modules.
    pub builds: Both<String>,
    pub check: CheckReport,
    /// Of some tests, and first of all each change's witness.
    pub ripples: Vec<RippleReport>,
    /// Of each test that tells the builds apart.
    #[serde(default)]
    pub outputs: Vec<TestOutputs>,
    /// Source text, by the path that the build knows it under.
    pub sources: Both<BTreeMap<String, String>>,
}

/// The answer of `ripple`: all that one test showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RippleReport {
    pub format_version: u32,
    pub test: CheckedTest,
    /// One for each change that the test reaches.
    pub graphs: Vec<RippleGraph>,
    pub outputs: Both<Outputs>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct TestOutputs {
    pub test: String,
    pub outputs: Both<Outputs>,
    /// Long outputs were cut down to the part around their first difference.
    pub is_cut: bool,
}
