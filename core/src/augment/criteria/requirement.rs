//! Requirements, named so that any worker and any test gives the same name to the same one.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Branch;
use crate::Side;
use crate::diff::ChangeId;
use crate::diff::site::Site;
use crate::propagation::ripple::{Dependence, Difference, Flow, Ripple};
use crate::propagation::slice::Edge;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Requirement {
    pub change: ChangeId,
    pub goal: Goal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Goal {
    /// Run the change, or read it.
    Execute,
    Branch(Site, Branch),
    DefUse {
        definition: Site,
        usage: Site,
    },
    Chain(Chain),
    InfectedChain(Chain, Difference),
    /// Make the values, or the branches taken, differ at the end of one dependence.
    Flow(Edge),
    /// Have one build alone alter something at a site. Nothing is compared there, so no dependence
    /// is known to be the one that carried the infection.
    Alone(Site, Side),
    /// Have a difference survive the library code that a site calls, as a small one does not survive
    /// being rounded. It counts once for each way in which it can point.
    Library {
        site: Site,
        is_larger: bool,
    },
}

/// A sequence of dependences from a change that visits no site twice.
///
/// There can be a million, so a chain is known by a 64-bit digest and not by its sites.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Chain {
    digest: u64,
    /// How many dependences it has.
    pub length: u32,
}

impl Chain {
    /// The chain that has not left the change's own site.
    pub fn at(site: Site) -> Chain {
        Chain { digest: digest(site), length: 0 }
    }

    pub fn then(self, dependence: Dependence, site: Site) -> Chain {
        Chain { digest: digest((self.digest, dependence, site)), length: self.length + 1 }
    }
}

pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Goal {
    fn of_flow(Flow { from, to, dependence, difference }: Flow) -> Goal {
        match difference {
            Difference::Values => Goal::Flow(Edge { from, to, dependence }),
            Difference::OnlyOld => Goal::Alone(to, Side::Old),
            Difference::OnlyNew => Goal::Alone(to, Side::New),
        }
    }

    /// The least distance at which this is required. Only chains have one.
    pub fn distance(&self) -> u32 {
        match self {
            Goal::Chain(chain) | Goal::InfectedChain(chain, _) => chain.length,
            _ => 0,
        }
    }
}

/// The requirements that one test meets, in no order and perhaps twice. None depends on whether the outputs differ.
#[derive(Clone, Debug)]
pub struct Covered {
    pub requirements: Vec<Requirement>,
    /// Chains are complete up to this length. It is less than was asked for if the budget ran out.
    pub distance: u32,
}

impl Ripple {
    /// The requirements that need nothing but the infection.
    pub fn requirements(&self) -> impl Iterator<Item = Requirement> {
        let flows = self.infections.iter().map(|infection| infection.flow);
        // Some infections of the change's own site are confirmed only once they are used.
        let starts = flows.clone().filter(|flow| flow.from.is_none());
        let starts = starts.map(|flow| Goal::InfectedChain(Chain::at(flow.to), flow.difference));
        let left = self
            .left_by_libraries
            .iter()
            .map(|&(site, is_larger)| Goal::Library { site, is_larger });
        let goals = std::iter::once(Goal::Execute)
            .chain(flows.map(Goal::of_flow))
            .chain(starts)
            .chain(left);
        goals.map(|goal| Requirement { change: self.change, goal })
    }
}
