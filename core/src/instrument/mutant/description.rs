//! What people are told about a mutant.

use serde::{Deserialize, Serialize};

use crate::diff::Place;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Mutant {
    /// A digest of the place and the slip, so it is the same in every shard and test binary.
    pub id: String,
    pub kind: MutantKind,
    #[serde(flatten)]
    pub place: Place,
    /// In characters, from 1.
    pub column: Option<u32>,
    /// The source text at the line and column. Empty where the slip only adds text, and null where
    /// it is known only as an instruction.
    pub original: Option<String>,
    /// Putting this in place of `original` gives the source of the mutant.
    pub replacement: Option<String>,
    /// Such as "`>=` could be `>`".
    pub description: String,
}

impl Mutant {
    /// Tells a mutant's id from that of a change.
    pub fn is_id(id: &str) -> bool {
        id.starts_with('m')
    }
}

/// The coarsest slips come first: if one survives, that says most about the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum MutantKind {
    /// A function returns at once, or gives another literal.
    Result,
    /// A comparison is negated.
    Sense,
    Operator,
    /// A call is left out.
    Call,
    /// An assignment is left out.
    Store,
    /// A condition is always true, or always false.
    Branch,
    /// `<` for `<=`, and the like.
    Bound,
    /// A number is one more.
    Constant,
    /// A function panics at once. Any test would catch that, so it is reported only if none calls it.
    Function,
    /// The same for an arm of a `match`, or a `case`.
    Arm,
}

impl MutantKind {
    /// Whether it only asks if some code runs.
    pub fn is_about_reach(self) -> bool {
        matches!(self, MutantKind::Function | MutantKind::Arm)
    }
}
