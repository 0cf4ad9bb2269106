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
use crate::suite::outputs::{CallResult, Ending, Outputs};
use crate::wasm::module::{Module, PAGE_BYTES};

/// Linkers leave the lowest addresses unused.
const LOWEST_ADDRESS: u64 = 1024;
/// How far past the memory's first size a number is still taken for an address.
const LIKELY_HEAP: u64 = 16 << 20;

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
    /// It passed, and showed what looks like an address.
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
    pub fn of(outputs: &Outputs, module: &Module) -> Outcome {
        match &outputs.ending {
            ending if ending.is_cut_short() => Outcome::CutShort,
            ending if *ending != Ending::SUCCESS => Outcome::Failed,
            _ if shows_address(outputs, module) => Outcome::ShowedAddress,
            _ => Outcome::Passed,
        }
    }

    /// Whether every safe selection takes the test.
    pub fn is_always_selected(self) -> bool {
        matches!(self, Outcome::Failed | Outcome::CutShort)
    }
}

/// Looks at results, at the arguments of imports, and at what is printed as `%p` and `{:p}` print.
fn shows_address(outputs: &Outputs, module: &Module) -> bool {
    let Some(memory) = module.main_memory() else { return false };
    let addresses =
        LOWEST_ADDRESS..module.memories[memory].pages.initial * PAGE_BYTES + LIKELY_HEAP;
    let is_address = |digits: &[u8], radix| {
        let number = u64::from_str_radix(str::from_utf8(digits).unwrap_or_default(), radix);
        number.is_ok_and(|number| addresses.contains(&number))
    };
    let in_decimal =
        |text: &[u8]| text.split(|it| !it.is_ascii_digit()).any(|it| is_address(it, 10));
    let in_hexadecimal = |text: &[u8]| {
        let words = text.split(|it| !it.is_ascii_alphanumeric());
        words.filter_map(|word| word.strip_prefix(b"0x")).any(|it| is_address(it, 16))
    };
    let in_result = |result: &CallResult| match result {
        CallResult::Numbers(numbers) => {
            numbers.iter().any(|it| is_address(it.to_string().as_bytes(), 10))
        }
        CallResult::Bytes { bytes } => in_hexadecimal(bytes),
    };
    let mut texts =
        [&outputs.stdout, &outputs.stderr].into_iter().chain(outputs.files.values().flatten());
    texts.any(|text| in_hexadecimal(text))
        || outputs.results.iter().any(in_result)
        || in_decimal(&outputs.imports)
}
