//! Holds a report to the gate and the accepted changes that `check` was given.

use ripple_core::propagation::{Accept, CheckReport, Gate};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use crate::values::options;

#[derive(Deserialize)]
pub struct Policy {
    gate: Option<Gate>,
    #[serde(default)]
    pub accept: Vec<Accept>,
}

#[derive(Serialize)]
pub struct GatedReport {
    #[serde(flatten)]
    report: CheckReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<GateResult>,
}

/// `GateResult` in `js/comparison.ts` says what the fields mean.
#[derive(Serialize)]
struct GateResult {
    passed: bool,
    incomplete: bool,
    failure: Option<String>,
}

impl Policy {
    pub fn read(given: JsValue) -> Result<Policy, JsError> {
        let policy: Policy = options(given)?;
        for (index, accept) in policy.accept.iter().enumerate() {
            accept
                .validate()
                .map_err(|cause| JsError::new(&format!("accept[{index}]: {cause}")))?;
        }
        Ok(policy)
    }

    pub fn apply(&self, mut report: CheckReport) -> GatedReport {
        for (index, accept) in self.accept.iter().enumerate() {
            if !accept.apply(&mut report) {
                report.notes.push(format!("accept[{index}] matches no change"));
            }
        }
        let gate = self.gate.map(|gate| {
            let doubt = gate.doubt(&report);
            let incomplete = report.is_incomplete() || doubt.is_some();
            let failure = gate.failure(&report).or(doubt);
            GateResult { passed: failure.is_none() && !incomplete, incomplete, failure }
        });
        GatedReport { report, gate }
    }
}
