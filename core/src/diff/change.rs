//! A change as people and reports know it.

use serde::{Deserialize, Serialize};

use crate::Side;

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
