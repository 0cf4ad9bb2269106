//! What a suite can be asked to do with a change, and which tests do it.
//!
//! Five criteria are those of Santelices and Harrold, "Applying Aggressive Propagation-based
//! Strategies for Testing Changes" (ICST 2011). As there, requirements are not worked out
//! beforehand: a test reports those that it [`Covered`], and an [`Accumulator`] gathers them.

mod accumulator;
mod advice;
mod branch;
mod catalog;
mod choice;
mod output_difference;
mod progress;
mod prune;
mod requirement;
mod scope;
mod shortlist;
mod targets;
mod written;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use accumulator::Accumulator;
pub use branch::{Branch, Fork};
pub use catalog::{CHAIN_BUDGET, Catalog, RequirementId};
pub use choice::{Candidates, Choice};
pub use output_difference::OutputDifference;
pub use progress::{Open, Progress, Showing};
pub use requirement::{Chain, Covered, Goal, Requirement};
pub use scope::Scope;
pub use shortlist::Shortlist;

pub const DEFAULT_DISTANCE: u32 = 10;
pub const MAX_DISTANCE: u32 = 32;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Criterion {
    /// Run the change.
    Random,
    /// After it, take each branch that it can affect.
    Branch,
    /// After it, cover each pair of a definition and a use that it can affect.
    Du,
    /// Cover each chain of dependences that starts at it.
    Chain,
    /// Cover each chain, and confirm an infection at its end.
    Prop,
    /// At any distance, carry an infection over each dependence, to each site in one build alone, and
    /// through each call into a library.
    #[default]
    Flow,
}

/// A criterion, and the longest chain that counts where it has chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct Strategy {
    pub criterion: Criterion,
    pub distance: u32,
}

impl Default for Strategy {
    fn default() -> Strategy {
        Strategy { criterion: Criterion::default(), distance: DEFAULT_DISTANCE }
    }
}

impl Criterion {
    pub const ALL: [Criterion; 6] = {
        use Criterion::*;
        [Random, Branch, Du, Chain, Prop, Flow]
    };

    pub fn name(self) -> &'static str {
        match self {
            Criterion::Random => "random",
            Criterion::Branch => "branch",
            Criterion::Du => "du",
            Criterion::Chain => "chain",
            Criterion::Prop => "prop",
            Criterion::Flow => "flow",
        }
    }

    pub fn has_chains(self) -> bool {
        matches!(self, Criterion::Chain | Criterion::Prop)
    }

    /// Whether it also counts dependences that carry no infection.
    pub fn needs_reach(self) -> bool {
        !matches!(self, Criterion::Random | Criterion::Flow)
    }

    pub fn requires(self, goal: &Goal) -> bool {
        match goal {
            Goal::Execute => self != Criterion::Flow,
            Goal::Branch(..) => self == Criterion::Branch,
            Goal::DefUse { .. } => self == Criterion::Du,
            Goal::Chain(_) => self.has_chains(),
            Goal::InfectedChain(..) => self == Criterion::Prop,
            Goal::Flow(_) | Goal::Alone(..) | Goal::Library { .. } => self == Criterion::Flow,
        }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Criterion {
    type Err = String;

    fn from_str(name: &str) -> Result<Criterion, String> {
        let found = Criterion::ALL.into_iter().find(|criterion| criterion.name() == name);
        found.ok_or_else(|| format!("no criterion is named `{name}`"))
    }
}
