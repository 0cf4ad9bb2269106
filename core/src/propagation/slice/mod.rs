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

/// The steps of searching that all whole slices may take together: about a second's worth.
const WHOLE_STEPS: u64 = 8_000_000;
/// The same for partial slices in one build, and the least that each gets.
const PARTIAL_STEPS: u64 = 500_000;
const LEAST_PARTIAL_STEPS: u64 = 500;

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
    /// It holds only what is near the change. See [`Slicer::slice_each`].
    pub is_partial: bool,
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
        self.search(change, None).0
    }

    /// In a large module nearly every slice holds nearly every site, so hundreds of whole ones take
    /// minutes and gigabytes. Once they are on course to pass a budget, the rest are partial.
    pub fn slice_each(&self) -> PrimaryMap<ChangeId, Slice> {
        let count = self.diff.changes.len() as u64;
        let share = (PARTIAL_STEPS / count.max(1)).max(LEAST_PARTIAL_STEPS);
        let (mut steps, mut is_affordable) = (0, true);
        let slices = self.diff.changes.keys().zip(1..).map(|(change, done)| {
            let (slice, taken) = self.search(change, (!is_affordable).then_some(share));
            steps += taken;
            is_affordable &= steps / done * count <= WHOLE_STEPS;
            slice
        });
        slices.collect()
    }

    /// Also gives the steps that it took.
    fn search(&self, change: ChangeId, most_steps: Option<u64>) -> (Slice, u64) {
        let mut slice = Slice { is_partial: most_steps.is_some(), ..Slice::default() };
        let steps = [Side::New, Side::Old].map(|side| {
            search::extend(&mut slice, self, side, &self.origins[change][side], most_steps)
        });
        (slice, steps.iter().sum())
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
