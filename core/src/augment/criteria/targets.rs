//! What the static slices hold for a criterion.

use rustc_hash::FxHashMap;

use super::{Branch, Chain, Criterion, Goal, Requirement, Scope};
use crate::diff::ChangeId;
use crate::diff::site::Site;
use crate::propagation::ripple::{Dependence, Difference};
use crate::propagation::slice::{Edge, Slice};

/// With more chains than this in the slices, they have no total, and only the shortest are listed.
const MAX_CHAINS: usize = 100_000;

/// A requirement in a static slice. Where it names a kind of difference, any other kind will do.
pub struct Target {
    pub requirement: Requirement,
    pub distance: u32,
    /// The last dependence on the way to it. There is none for running the change.
    pub edge: Option<Edge>,
    /// What has to be met before this is the next thing to try.
    pub after: Option<Goal>,
}

pub struct Targets {
    /// Nearest first.
    pub list: Vec<Target>,
    /// The list has every chain up to this length.
    pub distance: u32,
    /// It has only what is near each change.
    pub is_partial: bool,
}

impl Targets {
    pub fn new(scope: &Scope, criterion: Criterion) -> Targets {
        let is_partial = scope.is_partial() && criterion != Criterion::Random;
        let mut targets = Targets { list: Vec::new(), distance: scope.distance, is_partial };
        for (change, slice) in &scope.slices {
            targets.add(change, Goal::Execute, 0, None, None);
            match criterion {
                Criterion::Branch => targets.add_branches(change, slice, &scope.branches),
                Criterion::Du | Criterion::Flow => targets.add_edges(change, slice, criterion),
                Criterion::Random | Criterion::Chain | Criterion::Prop => {}
            }
        }
        if criterion.has_chains() {
            targets.add_chains(scope, criterion);
        }
        // A branch that only one build runs changes nothing, so no infection is confirmed there.
        let deciding = scope.deciding_sites();
        targets.list.retain(|target| {
            !matches!(target.requirement.goal, Goal::Flow(Edge { dependence: Dependence::Control, to, .. }) if deciding.contains(&to))
        });
        targets.list.sort_by_key(|target| target.distance);
        targets
    }

    fn add(
        &mut self,
        change: ChangeId,
        goal: Goal,
        distance: u32,
        edge: Option<Edge>,
        after: Option<Goal>,
    ) {
        self.list.push(Target { requirement: Requirement { change, goal }, distance, edge, after });
    }

    fn add_branches(&mut self, change: ChangeId, slice: &Slice, branches: &[(Site, Branch)]) {
        for (&to, reach) in &slice.sites {
            let from_site = &branches[branches.partition_point(|(site, _)| *site < to)..];
            for &(_, branch) in from_site.iter().take_while(|(site, _)| *site == to) {
                let edge = Edge { from: None, to, dependence: Dependence::Control };
                self.add(change, Goal::Branch(to, branch), reach.distance, Some(edge), None);
            }
        }
    }

    fn add_edges(&mut self, change: ChangeId, slice: &Slice, criterion: Criterion) {
        for &edge @ Edge { from, to, dependence } in &slice.edges {
            let goal = match (criterion, from, dependence) {
                (Criterion::Flow, ..) => Goal::Flow(edge),
                (_, Some(definition), Dependence::Data) => Goal::DefUse { definition, usage: to },
                _ => continue,
            };
            let distance = from.and_then(|it| slice.sites.get(&it)).map_or(0, |it| it.distance + 1);
            self.add(change, goal, distance, Some(edge), None);
        }
    }

    /// Grows all chains by one dependence at a time, for as long as they fit.
    fn add_chains(&mut self, scope: &Scope, criterion: Criterion) {
        let mut onward = FxHashMap::<_, Vec<Edge>>::default();
        for (change, slice) in &scope.slices {
            slice
                .edges
                .iter()
                .for_each(|&edge| onward.entry((change, edge.from)).or_default().push(edge));
        }
        let mut ends: Vec<(ChangeId, Option<Chain>, Vec<Site>)> =
            scope.slices.keys().map(|change| (change, None, Vec::new())).collect();
        let mut room = MAX_CHAINS;
        for length in 0..=scope.distance {
            let steps = ends.iter().flat_map(|end @ (change, _, sites)| {
                let edges = onward.get(&(*change, sites.last().copied())).into_iter().flatten();
                edges.filter(|edge| !sites.contains(&edge.to)).map(move |&edge| (end, edge))
            });
            let steps: Vec<_> =
                steps.take(if length == 0 { usize::MAX } else { room + 1 }).collect();
            if length > 0 && steps.len() > room {
                return self.distance = length - 1;
            }
            room = room.saturating_sub(steps.len());
            let longer = steps.into_iter().map(|(&(change, before, ref sites), edge)| {
                let chain =
                    before.map_or(Chain::at(edge.to), |it| it.then(edge.dependence, edge.to));
                self.add(change, Goal::Chain(chain), length, Some(edge), before.map(Goal::Chain));
                if criterion == Criterion::Prop {
                    let goal = Goal::InfectedChain(chain, Difference::Values);
                    self.add(change, goal, length, Some(edge), Some(Goal::Chain(chain)));
                }
                (change, Some(chain), [sites, &[edge.to][..]].concat())
            });
            ends = longer.collect();
        }
    }
}
