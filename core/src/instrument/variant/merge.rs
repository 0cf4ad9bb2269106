//! Puts both versions of a function into one list of steps, in which each change's code is there
//! twice: as it was, and as it is.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::diff::{BodyMatch, ChangeId, Pairing};
use crate::wasm::ir::{Body, NodeId, Op, VarId};
use crate::{Both, Side};

pub(super) struct Merged<'a> {
    pub bodies: Both<&'a Body>,
    /// Partners have one value, and paired variables one local.
    pub nodes: Pairing<NodeId>,
    pub vars: Pairing<VarId>,
    pub steps: Vec<Step>,
    /// The change of each node that runs in one version only.
    pub changes: Both<SecondaryMap<NodeId, Option<ChangeId>>>,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Shared(Both<NodeId>),
    /// If it belongs to a change, it runs only while that is undone (old) or made (new).
    Alone(Side, NodeId),
}

impl<'a> Merged<'a> {
    pub fn new(bodies: Both<&'a Body>, matched: &BodyMatch, param_count: usize) -> Merged<'a> {
        let mut vars = Pairing::default();
        vars.extend(bodies.new.vars.keys().take(param_count).map(|var| Both::from_fn(|_| var)));
        vars.extend(matched.nodes.iter().filter_map(|pair| {
            Both::from_fn(|side| variable_of(bodies[side], pair[side])).transpose()
        }));
        let (nodes, changes) = (matched.nodes.clone(), matched.changes.clone());
        let mut merged = Merged { bodies, nodes, vars, steps: Vec::new(), changes };
        merged.split_shared_operands();
        merged.order();
        merged
    }

    /// A function that only the old build has.
    pub fn of_old(body: &'a Body, empty: &'a Body) -> Merged<'a> {
        let steps = body.instructions().map(|node| Step::Alone(Side::Old, node)).collect();
        let (nodes, vars, changes) = Default::default();
        Merged { bodies: Both { old: body, new: empty }, nodes, vars, steps, changes }
    }

    /// Matching may pair the `x` of an old statement with the `x` of a new one that belongs to
    /// another change. Each statement needs a copy, since one change may be undone without the other.
    fn split_shared_operands(&mut self) {
        let users = self.bodies.map(|body| {
            let mut users = SecondaryMap::<NodeId, Vec<NodeId>>::new();
            for user in body.nodes.keys() {
                body.operands(user).iter().for_each(|&operand| users[operand].push(user));
            }
            users
        });
        for pair in self.nodes.iter().collect::<Vec<_>>().into_iter().rev() {
            let op = self.bodies.new.nodes[pair.new].op;
            let can_repeat = matches!(op, Op::Load { .. }) || op.is_pure();
            let changes = Both::from_fn(|side| {
                let mut of_users = users[side][pair[side]].iter().map(|&it| self.changes[side][it]);
                let first = of_users.next().flatten();
                let of_all_users = first.filter(|_| can_repeat && of_users.all(|it| it == first));
                self.changes[side][pair[side]].or(of_all_users)
            });
            if changes.transpose().is_some() && !changes.agree() && !matches!(op, Op::Result(_)) {
                self.nodes.remove(pair);
                Side::BOTH.into_iter().for_each(|it| self.changes[it][pair[it]] = changes[it]);
            }
        }
    }

    fn order(&mut self) {
        let mut rest = self.bodies.map(|body| body.instructions().peekable());
        loop {
            let gap = Both::from_fn(|side| {
                let is_alone = |node: &NodeId| self.nodes.partner(side, *node).is_none();
                Vec::from_iter(std::iter::from_fn(|| rest[side].next_if(is_alone)))
            });
            self.interleave(gap.as_ref().map(Vec::as_slice));
            let Some(pair) = rest.as_mut().map(Iterator::next).transpose() else { return };
            match self.changes.new[pair.new].or(self.changes.old[pair.old]) {
                Some(change) => Side::BOTH.into_iter().for_each(|side| {
                    self.changes[side][pair[side]] = Some(change);
                    self.steps.push(Step::Alone(side, pair[side]));
                }),
                None => self.steps.push(Step::Shared(pair)),
            }
        }
    }

    /// Orders the nodes between two pairs so that the two versions of each change are adjacent.
    fn interleave(&mut self, gap: Both<&[NodeId]>) {
        let mut runs = Both::from_fn(|side| {
            let change = |node: &NodeId| self.changes[side][*node];
            let runs = gap[side].chunk_by(|left, right| change(left) == change(right));
            Vec::from_iter(runs.map(|run| (change(&run[0]), run)).rev())
        });
        let mut left = FxHashMap::<Option<ChangeId>, Both<usize>>::default();
        for side in Side::BOTH {
            runs[side].iter().for_each(|(change, _)| left.entry(*change).or_default()[side] += 1);
        }
        loop {
            let side = match runs.as_ref().map(|runs| runs.last().map(|(change, _)| *change)) {
                Both { old: None, new: None } => return,
                Both { old: Some(_), new: None } | Both { old: Some(None), .. } => Side::Old,
                Both { old: None, .. } | Both { new: Some(None), .. } => Side::New,
                Both { old: Some(old), new: Some(new) } => {
                    // A run waits if the other version of its change is still to come.
                    let waits = Both { old: left[&old].new > 0, new: left[&new].old > 0 };
                    let is_old_first = if waits.agree() { old <= new } else { waits.new };
                    if is_old_first { Side::Old } else { Side::New }
                }
            };
            let (change, run) = runs[side].pop().expect("that side has a run left");
            left.entry(change).or_default()[side] -= 1;
            self.steps.extend(run.iter().map(|&node| Step::Alone(side, node)));
        }
    }
}

impl Step {
    /// The node to write out. Of a shared pair, that is the new one.
    pub fn node(self) -> (Side, NodeId) {
        match self {
            Step::Shared(pair) => (Side::New, pair.new),
            Step::Alone(side, node) => (side, node),
        }
    }
}

pub(super) fn variable_of(body: &Body, node: NodeId) -> Option<VarId> {
    match body.nodes[node].op {
        Op::Get(var) | Op::Set(var) => Some(var),
        _ => None,
    }
}
