//! Lines up the nodes of two bodies.
//!
//! Whole statements that are equal are paired first, and each later pass looks for a weaker
//! likeness in the gaps that are left. One search over single instructions was declined: it pairs
//! the pieces of unrelated statements as readily as those of related ones.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, PrimaryMap};

use super::Functions;
use super::tokens::Token;
use crate::diff::votes::Votes;
use crate::diff::{Pairing, sequences};
use crate::wasm::ir::{NodeId, Op};
use crate::{Both, Side};

pub(super) fn align(
    functions: &Functions<'_>,
    tokens: Both<&PrimaryMap<NodeId, Token>>,
) -> Pairing<NodeId> {
    let mut aligner =
        Aligner { functions, tokens, nodes: Pairing::default(), order: BTreeMap::new() };
    let node = |side: Side, id: NodeId| &functions.bodies[side].nodes[id];
    let kind = |side: Side, id: NodeId| u64::from(functions.kinds[side][id]);
    let is_placed_by_jumps = |op: Op| op.is_label() || op == Op::Jump;
    let is_work = |side, id| !is_placed_by_jumps(node(side, id).op);
    let is_statement = |side, id| {
        is_work(side, id)
            && (node(side, id).ty.is_none() || matches!(node(side, id).op, Op::Call { .. }))
    };
    let is_inner =
        |side: Side, id| is_work(side, id) && !functions.bodies[side].operands(id).is_empty();

    aligner.pass(|_, side, id| is_statement(side, id).then(|| tokens[side][id].tree));
    aligner.pass(|_, side, id| is_statement(side, id).then(|| tokens[side][id].form));
    aligner.pass(|_, side, id| is_statement(side, id).then(|| tokens[side][id].own));
    aligner.pass(|_, side, id| is_inner(side, id).then(|| tokens[side][id].tree));
    aligner.pass(|_, side, id| tokens[side][id].is_chain().then(|| tokens[side][id].near[0]));
    aligner.pass(|_, side, id| is_statement(side, id).then(|| kind(side, id)));
    aligner.pass(|_, side, id| is_inner(side, id).then(|| tokens[side][id].own));
    aligner.pair_targets();
    aligner.pass(|_, side, id| is_inner(side, id).then(|| kind(side, id)));
    aligner.pass(|_, side, id| is_work(side, id).then(|| tokens[side][id].own));
    aligner.pass(|_, side, id| node(side, id).op.is_label().then(|| kind(side, id)));
    aligner.pass(|nodes, side, id| {
        let target = || functions.bodies[side].targets(id)[0];
        (node(side, id).op == Op::Jump).then(|| nodes.identity(side, target()))
    });
    aligner.nodes
}

struct Aligner<'a> {
    functions: &'a Functions<'a>,
    tokens: Both<&'a PrimaryMap<NodeId, Token>>,
    nodes: Pairing<NodeId>,
    /// The same pairs, for finding a node's neighbours.
    order: BTreeMap<NodeId, NodeId>,
}

impl Aligner<'_> {
    /// In each gap, pairs a common subsequence of the nodes that have a key, and then their
    /// operands.
    fn pass(&mut self, key: impl Fn(&Pairing<NodeId>, Side, NodeId) -> Option<u64>) {
        let bodies = self.functions.bodies;
        let ends = self.nodes.iter().map(|pair| pair.map(NodeId::index));
        let mut found = Vec::new();
        let mut start = Both::default();
        for end in ends.chain([bodies.map(|body| body.nodes.len())]) {
            if start.old < end.old && start.new < end.new {
                found.extend(sequences::common(&Both::from_fn(|side| {
                    let gap = (start[side]..end[side]).map(NodeId::new);
                    let gap = gap.filter(|&id| bodies[side].constant(id).is_none());
                    gap.filter_map(|id| Some((id, key(&self.nodes, side, id)?))).collect()
                })));
            }
            start = end.map(|it| it + 1);
        }
        found.retain(|&pair| self.try_pair(pair));
        while let Some(pair) = found.pop() {
            let Both { old, new } = Both::from_fn(|side| bodies[side].operands(pair[side]));
            for (&old, &new) in old.iter().zip(new) {
                // Two chains fall out of step where one has a link more.
                let tokens = Both { old: self.tokens.old[old], new: self.tokens.new[new] };
                let is_in_step = !tokens.old.is_chain() || tokens.map(|it| it.near[0]).agree();
                if bodies.old.constant(old).is_none()
                    && is_in_step
                    && self.try_pair(Both { old, new })
                {
                    found.push(Both { old, new });
                }
            }
        }
    }

    fn pair_targets(&mut self) {
        let mut votes = Votes::default();
        for pair in self.nodes.iter() {
            let Both { old, new } = Both::from_fn(|it| self.functions.bodies[it].targets(pair[it]));
            for (old, new) in old.iter().zip(new) {
                votes.add(Both { old: old.as_u32(), new: new.as_u32() });
            }
        }
        for labels in votes.ranked() {
            self.try_pair(labels.map(NodeId::from_u32));
        }
    }

    /// Pairs two nodes of one kind, unless that would cross another pair.
    fn try_pair(&mut self, pair: Both<NodeId>) -> bool {
        let fits =
            Side::BOTH.into_iter().all(|side| self.nodes.partner(side, pair[side]).is_none())
                && Both::from_fn(|side| self.functions.kinds[side][pair[side]]).agree()
                && self.order.range(..pair.old).next_back().is_none_or(|(_, &new)| new < pair.new)
                && self.order.range(pair.old..).next().is_none_or(|(_, &new)| new > pair.new);
        if fits {
            self.order.insert(pair.old, pair.new);
            self.nodes.insert(pair);
        }
        fits
    }
}
