//! The static forward slice: every site that a change can affect, whatever the input.
//!
//! Each build gets one [`graph`] of its dependences, and a slice is a search of both. A points-to
//! analysis was declined: it is not linear, and `memcpy` and `printf` merge nearly all that it tells
//! apart. Instead, [`memory`] sets apart what no pointer can reach, and [`later`] what has
//! finished before the change runs.

mod body;
mod calls;
mod details;
mod graph;
mod later;
mod memory;
mod origin;
mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, SecondaryMap};

pub(crate) use self::calls::Calls;
pub use self::details::{DetailedChange, Details, SliceReport, SlicedEdge, SlicedSite};
use self::graph::Graph;
use self::origin::Origin;
use crate::diff::site::{Site, Sites};
use crate::diff::{ChangeId, Diff};
use crate::propagation::ripple::Dependence;
use crate::wasm::ir::NodeId;
use crate::wasm::module::FuncId;
use crate::{Both, Side};

/// Holds the graphs, which cost far more to build than a slice does to find.
pub struct Slicer<'a> {
    diff: &'a Diff,
    graphs: Both<Graph>,
    origins: SecondaryMap<ChangeId, Both<Origin>>,
    sites: Both<PrimaryMap<FuncId, OnceLock<Sites>>>,
}

/// Covers both builds, since what one stops writing the other still reads.
#[derive(Clone, Debug, Default)]
pub struct Slice {
    pub sites: BTreeMap<Site, Reach>,
    /// Through shared memory or a library, any site could depend on any other. Of such dependences,
    /// only those on a shortest way from the change are here.
    pub edges: BTreeSet<Edge>,
    /// The exported functions whose calls can meet the change or its effects.
    pub exports: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// The least number of dependences from the change.
    pub distance: u32,
    /// The function that holds the site on that way, and its build.
    pub function: (Side, FuncId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    /// Nothing, at the change itself.
    pub from: Option<Site>,
    pub to: Site,
    pub dependence: Dependence,
}

impl<'a> Slicer<'a> {
    pub fn new(diff: &'a Diff) -> Slicer<'a> {
        let modules = diff.modules.as_ref();
        Slicer {
            diff,
            graphs: Both::from_fn(|side| Graph::new(modules[side], &diff.own_code[side])),
            origins: origin::of_each_change(diff),
            sites: modules.map(|it| it.functions.keys().map(|_| OnceLock::new()).collect()),
        }
    }

    pub fn slice(&self, change: ChangeId) -> Slice {
        let mut slice = Slice::default();
        for side in [Side::New, Side::Old] {
            search::extend(&mut slice, self, side, &self.origins[change][side]);
        }
        slice
    }

    /// Whether a node is own code that calls the C library to print.
    pub fn prints(&self, side: Side, function: FuncId, node: NodeId) -> bool {
        let module = &self.diff.modules[side];
        body::prints(&self.graphs[side], module, function, module.body(function).nodes[node].op)
    }

    /// The site of any node, as slices and runs name it.
    pub fn site(&self, side: Side, function: FuncId, node: NodeId) -> Option<Site> {
        let sites = self.sites[side][function].get_or_init(|| {
            let functions = self.diff.pair_of(side, function);
            let matched = functions.transpose().map(|pair| self.diff.body_match(pair));
            Sites::new(self.diff, functions, &matched.unwrap_or_default())
        });
        sites.of(side, node)
    }
}
