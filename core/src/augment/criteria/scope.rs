//! The static slice of each change, which says what counts and what is left to do.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Branch, Criterion, Fork, Goal, Requirement, Strategy};
use crate::Side;
use crate::diff::site::Site;
use crate::diff::{ChangeId, Diff};
use crate::propagation::ripple::Dependence;
use crate::propagation::slice::{Slice, Slicer};
use crate::wasm::module::FuncId;

/// Some criteria, on one pair of builds. It is worked out once, and shared by all workers.
pub struct Scope {
    pub diff: Arc<Diff>,
    pub criteria: Vec<Criterion>,
    /// The longest chain that is asked for.
    pub distance: u32,
    pub(super) slices: PrimaryMap<ChangeId, Slice>,
    /// Those of every function that some slice touches. Empty unless `branch` is asked for.
    pub(super) branches: Vec<(Site, Branch)>,
}

impl Scope {
    pub fn new(diff: &Arc<Diff>, criteria: &[Criterion], distance: u32) -> Arc<Scope> {
        let slicer = Slicer::new(diff);
        let mut slices = slicer.slice_each();
        super::prune::trim(diff, &slicer, &mut slices);
        let wants_branches = criteria.contains(&Criterion::Branch);
        let branches = if wants_branches { branches(diff, &slicer, &slices) } else { Vec::new() };
        let distance = distance.min(super::MAX_DISTANCE);
        Arc::new(Scope {
            diff: diff.clone(),
            criteria: criteria.to_vec(),
            distance,
            slices,
            branches,
        })
    }

    /// Also asks that each change is run, so that there is a test to offer where none infects.
    pub fn for_augmenting(diff: &Arc<Diff>, strategy: Strategy) -> Arc<Scope> {
        Scope::new(diff, &[strategy.criterion, Criterion::Random], strategy.distance)
    }

    pub(super) fn is_partial(&self) -> bool {
        self.slices.values().any(|slice| slice.is_partial)
    }

    /// The diff's notes, and whether the slices are partial.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let partial = "with this many changes in this much code, only what is near each change counts \
                       as open, or for `branch` and `du`";
        self.diff.notes.iter().cloned().chain(self.is_partial().then(|| partial.to_owned()))
    }

    /// For each site, the changes whose slices hold it.
    pub fn changes_by_site(&self) -> FxHashMap<Site, Vec<ChangeId>> {
        let mut changes = FxHashMap::<Site, Vec<ChangeId>>::default();
        for (change, slice) in &self.slices {
            slice.sites.keys().for_each(|&site| changes.entry(site).or_default().push(change));
        }
        changes
    }

    /// The sites that decide whether others run.
    pub(super) fn deciding_sites(&self) -> FxHashSet<Site> {
        let edges = self.slices.values().flat_map(|slice| &slice.edges);
        edges.filter(|it| it.dependence == Dependence::Control).filter_map(|it| it.from).collect()
    }

    /// Whether a criterion asks for it. Branches and du-pairs must lie in their change's slice.
    pub fn counts(&self, Requirement { change, goal }: &Requirement) -> bool {
        let is_affected = |site| self.slices[*change].sites.contains_key(site);
        self.criteria.iter().any(|criterion| criterion.requires(goal))
            && match goal {
                Goal::Branch(site, _) => is_affected(site),
                Goal::DefUse { definition, usage } => is_affected(definition) && is_affected(usage),
                _ => true,
            }
    }
}

pub(super) fn touched_functions(slices: &PrimaryMap<ChangeId, Slice>) -> FxHashSet<(Side, FuncId)> {
    slices.values().flat_map(|slice| slice.sites.values()).map(|reach| reach.function).collect()
}

fn branches(
    diff: &Diff,
    slicer: &Slicer<'_>,
    slices: &PrimaryMap<ChangeId, Slice>,
) -> Vec<(Site, Branch)> {
    let touched = touched_functions(slices);
    let mut branches = Vec::new();
    for side in Side::BOTH {
        let module = &diff.modules[side];
        // A line can be inlined into several functions, of which a slice names only one.
        let may_hold_site = |&function: &_| {
            touched.contains(&(side, function))
                || diff.own_code[side].has_function(module, function)
        };
        for function in module.functions.keys().filter(may_hold_site) {
            for Fork { jump, ways } in Fork::all_in(diff, side, function) {
                let site = slicer.site(side, function, jump);
                branches.extend(ways.into_iter().filter_map(|(_, branch)| Some((site?, branch))));
            }
        }
    }
    branches.sort_unstable();
    branches.dedup();
    branches
}
