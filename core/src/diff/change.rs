//! A change as people and reports know it.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::Side;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub id: String,
    pub kind: ChangeKind,
    /// The variable, global, table entry or export, for a change outside code.
    pub name: Option<String>,
    #[serde(flatten)]
    pub place: Place,
    /// The last of its lines, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_line: Option<u32>,
    /// The lines of the old file that an edit took the place of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Lines>,
    /// For a deletion, the line of the new file at which it was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed_at: Option<u32>,
    /// Other lines of the new build whose code differs because of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_at: Vec<FileLine>,
    /// Why no build holds it, so that no test could reach it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
    /// For a change that is not built, the `cfg`, `#if` or build tag that is off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Why {
    /// No test uses the code, so the compiler or the linker dropped it.
    NotLinked,
    /// The code is for another target, or for a feature that is off.
    NotBuilt,
}

/// From 1, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Lines {
    pub line: u32,
    pub end_line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct FileLine {
    pub file: String,
    pub line: u32,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum ChangeKind {
    #[default]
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

impl Change {
    /// In the file of its place's side.
    pub fn lines(&self) -> Option<Lines> {
        self.place.line.map(|line| Lines { line, end_line: self.end_line.unwrap_or(line) })
    }

    /// Where today's source has it. A deletion has the one line at which it was made.
    pub fn current_lines(&self) -> Option<Lines> {
        match self.place.side {
            Side::New => self.lines(),
            Side::Old => self.removed_at.map(Lines::one),
        }
    }
}

impl Lines {
    pub fn one(line: u32) -> Lines {
        Lines { line, end_line: line }
    }

    /// The shortest run that has both.
    pub fn with(self, other: Lines) -> Lines {
        Lines { line: self.line.min(other.line), end_line: self.end_line.max(other.end_line) }
    }

    pub fn numbers(self) -> RangeInclusive<u32> {
        self.line..=self.end_line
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
