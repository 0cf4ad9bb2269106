//! What a suite did on one build: all that selecting tests for a later build needs to know.

mod digest;
mod file;
mod relation;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use digest::{Digest, Digests, digest_of_outputs};
pub use file::{CoverageError, MAX_COVERAGE_BYTES};
pub use relation::{Columns, Relation, RelationBuilder, RowId};

use crate::instrument::probes::{Entity, ProbeMap};
use crate::suite::outputs::{Ending, Outputs};
use crate::wasm::module::Module;

pub struct Coverage {
    /// What messages call it: usually its path.
    pub name: String,
    pub module: Arc<Module>,
    pub entity: Entity,
    pub probe_map: ProbeMap,
    pub relation: Relation,
    pub tests: Vec<RecordedTest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedTest {
    pub name: String,
    pub digest: Digest,
    pub row: RowId,
    pub outcome: Outcome,
    pub outputs: Digest,
    /// The CPU time that it took.
    pub cost: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    /// It passed. Only version 0.1.0 writes this, for a test that showed what looks like an address.
    ShowedAddress,
    /// It trapped, or its exit status was not 0.
    Failed,
    CutShort,
}

impl Coverage {
    /// The entities that some test covers, in ascending order.
    pub fn covered_entities(&self) -> impl Iterator<Item = u32> {
        let mut is_covered = vec![false; self.probe_map.mark_count() as usize];
        self.relation.marks().for_each(|mark| is_covered[mark as usize] = true);
        (0..self.probe_map.entities.len() as u32).filter(move |&entity| is_covered[entity as usize])
    }
}

impl Outcome {
    pub fn of(outputs: &Outputs) -> Outcome {
        match &outputs.ending {
            ending if ending.is_cut_short() => Outcome::CutShort,
            ending if *ending != Ending::SUCCESS => Outcome::Failed,
            _ => Outcome::Passed,
        }
    }

    /// Whether every safe selection takes the test.
    pub fn is_always_selected(self) -> bool {
        matches!(self, Outcome::Failed | Outcome::CutShort)
    }
}
