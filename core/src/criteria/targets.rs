//! What the static slices hold for a criterion, and how to tell a person what is still missing.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Branch, Chain, Criterion, Goal, Requirement, Scope};
use crate::ir::NodeId;
use crate::matching::{ChangeId, Diff};
use crate::report::Open;
use crate::ripple::{Dependence, Difference, Flow};
use crate::site::Site;
use crate::slice::{Edge, Slice};

/// With more chains than this in the slices, they have no total, and only the shortest are listed.
const MOST_CHAINS: usize = 100_000;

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
}

impl Targets {
    pub fn new(scope: &Scope, criterion: Criterion) -> Targets {
        let mut targets = Targets { list: Vec::new(), distance: scope.distance };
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
            !matches!(target.requirement.goal, Goal::Flow(Flow { dependence: Dependence::Control, to, .. }) if deciding.contains(&to))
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
        for &(to, branch) in branches {
            if let Some(reach) = slice.sites.get(&to) {
                let edge = Edge { from: None, to, dependence: Dependence::Control };
                self.add(change, Goal::Branch(to, branch), reach.distance, Some(edge), None);
            }
        }
    }

    fn add_edges(&mut self, change: ChangeId, slice: &Slice, criterion: Criterion) {
        for &edge @ Edge { from, to, dependence } in &slice.edges {
            let goal = match (criterion, from, dependence) {
                (Criterion::Flow, ..) => {
                    Goal::Flow(Flow { from, to, dependence, difference: Difference::Values })
                }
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
        let mut room = MOST_CHAINS;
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

impl Target {
    /// `deciding` holds the sites that are branches.
    pub fn describe(&self, diff: &Diff, deciding: &FxHashSet<Site>) -> Open {
        let Requirement { change, goal } = self.requirement;
        let change = &diff.changes[change];
        let place = self.edge.map_or(change.place.clone(), |edge| diff.place(edge.to));
        let from = self.edge.and_then(|edge| Some((diff.place(edge.from?), edge.dependence)));
        let is_branch = self.edge.is_some_and(|edge| deciding.contains(&edge.to));
        let what = if is_branch { "branch" } else { "value" };
        let advice = match (goal, from) {
            (Goal::Branch(_, branch), _) => {
                format!(
                    "after the change, no test takes the branch at {place} {}",
                    way(diff, branch)
                )
            }
            (Goal::Execute | Goal::Chain(_), None) => format!("no test runs the change at {place}"),
            (_, None) => {
                format!("tests run the change, but none makes the {what} at {place} differ")
            }
            (Goal::DefUse { .. }, Some((from, _))) => {
                format!("after the change, no test has {place} use what {from} wrote")
            }
            (Goal::Chain(_), Some((from, _))) => {
                format!(
                    "a chain from the change reaches {from}, but no test takes it on to {place}"
                )
            }
            (Goal::InfectedChain(..), Some((from, _))) => format!(
                "a chain from the change reaches {place} through {from}, but no test makes the {what} at its end differ"
            ),
            (_, Some((from, Dependence::Data))) => format!(
                "the difference reaches {from}, but no test carries it on to make the {what} at {place} differ"
            ),
            (_, Some((from, Dependence::Control))) => format!(
                "the builds part at {from}, but no test then has one of them change anything at {place}"
            ),
        };
        Open { change: change.id.clone(), place, distance: self.distance, advice }
    }
}

/// Says where a branch leads, by the first other line that it comes to.
fn way(diff: &Diff, Branch { side, function, jump, target }: Branch) -> String {
    let module = &diff.modules[side];
    let line =
        |node| module.frames(function, node).first().map(|it| it.line).filter(|&line| line > 0);
    let body = module.body(function);
    let onward = (target.unwrap_or(jump).index() + 1..body.nodes.len()).map(NodeId::new);
    let mut instructions = onward.filter(|&node| body.constant(node).is_none());
    match instructions.find_map(|node| line(node).filter(|_| !body.nodes[node].op.is_label())) {
        Some(next) if Some(next) != line(jump) => format!("on to line {next}"),
        _ if target.is_some() => "with its jump taken".to_owned(),
        _ => "with its jump not taken".to_owned(),
    }
}
