//! What the jobs answer. These types are the JSON of the command and the data of the npm package.

mod augment;
mod check;
mod combine;
mod diff;
mod explain;
mod generation;
mod merge;
mod page;
mod ripple;
mod selection;
mod study;

use serde::{Deserialize, Serialize};

pub use augment::{AddedTest, AugmentReport, Offer, Open, Progress, Showing};
pub use check::{CheckReport, CheckedChange, CheckedTest, End, Mark, Tally, Verdict};
pub use combine::Combined;
pub use diff::{DetailedChange, DetailedDiffReport, Details, SliceReport, SlicedEdge, SlicedSite};
pub use explain::{ExplainReport, Step};
pub use generation::{Generation, Unrevealed};
pub use merge::{Shard, merge_shards};
pub use page::Page;
pub use ripple::{DeadEdge, InfectedEdge, RippleGraph, RippleReport, RippleSite};
pub use selection::{
    Costs, CurvePoint, Outlook, PredictReport, Reason, RecordReport, SelectReport, SelectedTest,
    VersionRate,
};
pub use study::{
    DetectabilityClass, EqualSize, Score, StrategyResult, StudiedVersion, StudyReport, TTest,
};

use crate::Side;
use crate::matching::Diff;
use crate::outputs::Outputs;
use crate::ripple::Value;
use crate::suite::Number;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct DiffReport {
    pub format_version: u32,
    pub changes: Vec<Change>,
    /// Where the answer is coarser than usual, and why.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub id: String,
    pub kind: ChangeKind,
    /// The variable, global, table entry or export, for a change outside code.
    pub name: Option<String>,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum ChangeKind {
    Code,
    Data,
    Global,
    Table,
    Interface,
}

/// As much as is known of where something is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Place {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file offset in the module, where a statement stands in for a line.
    pub offset: Option<u32>,
    /// The build that the place is in: the old one only for what the new one lacks.
    pub side: Side,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RunReport {
    pub format_version: u32,
    pub tests: Vec<RanTest>,
    /// Some tests were not run.
    pub interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RanTest {
    pub name: String,
    #[serde(flatten)]
    pub outputs: Outputs,
}

impl Diff {
    pub fn report(&self) -> DiffReport {
        let changes = self.changes.values().cloned().collect();
        DiffReport { format_version: FORMAT_VERSION, changes, notes: self.notes.clone() }
    }

    /// A value in words.
    pub fn describe(&self, value: Value) -> String {
        match value {
            Value::Number { bits, ty } => Number::from_bits(bits.into(), ty).to_string(),
            Value::Path(Some(site)) => match self.place(site) {
                Place { line: Some(line), .. } => format!("on to line {line}"),
                place => format!("on to {place}"),
            },
            Value::Path(None) => "on into library code".to_owned(),
            Value::Opaque => "…".to_owned(),
        }
    }
}

impl std::fmt::Display for Place {
    /// The short form, with the file's name and not its whole path.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.file.as_deref().and_then(|path| path.rsplit(['/', '\\']).next());
        match (name.zip(self.line), &self.function, self.offset) {
            (Some((name, line)), ..) => write!(formatter, "{name}:{line}"),
            (None, Some(function), Some(offset)) => write!(formatter, "{function}@{offset:#x}"),
            (None, Some(function), None) => formatter.write_str(function),
            (None, None, _) => formatter.write_str("an unknown place"),
        }
    }
}
