//! Which nodes of two bodies stand for each other, in the form that running them together needs.

use std::mem::discriminant;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{ChangeId, Pairing};
use crate::wasm::ir::{Body, NodeId, Op};
use crate::{Both, Side};

/// Constants take no part: they belong to the nodes that use them.
///
/// Partners come in the same order in both bodies, do the same thing, and jump to partners.
#[derive(Clone, Default)]
pub struct BodyMatch {
    pub nodes: Pairing<NodeId>,
    /// The change of each edited node.
    pub changes: Both<SecondaryMap<NodeId, Option<ChangeId>>>,
    /// See [`BodyMatch::is_incidental`].
    pub(super) incidental: Both<SecondaryMap<NodeId, bool>>,
    /// Operands, by old node and position, that the two partners take from different places.
    rewired: FxHashSet<(NodeId, usize)>,
}

impl BodyMatch {
    /// For bodies that differ in nothing but noise.
    pub fn in_order(bodies: Both<&Body>) -> BodyMatch {
        let mut matched = BodyMatch::default();
        for (old, new) in bodies.old.instructions().zip(bodies.new.instructions()) {
            matched.nodes.insert(Both { old, new });
        }
        matched
    }

    /// Keeps the pairs that can run together. `has_same_immediate` judges the constant, or the
    /// memory offset, that goes with one operand of a pair.
    pub(super) fn new(
        bodies: Both<&Body>,
        mut nodes: Pairing<NodeId>,
        mut has_same_immediate: impl FnMut(Both<NodeId>, usize) -> bool,
    ) -> BodyMatch {
        for pair in nodes.iter().collect::<Vec<_>>() {
            if !can_run_together(bodies, &nodes, pair) {
                nodes.remove(pair);
            }
        }
        let mut rewired = FxHashSet::default();
        for pair in nodes.iter() {
            let operands = Both::from_fn(|side| bodies[side].operands(pair[side]));
            if !has_same_operand_types(bodies, pair) {
                rewired.extend((0..operands.old.len().max(1)).map(|index| (pair.old, index)));
                continue;
            }
            for index in 0..operands.old.len() {
                let sources = operands.map(|operands| operands[index]);
                let is_constant =
                    Both::from_fn(|side| bodies[side].constant(sources[side]).is_some());
                let is_edit = |side| nodes.partner(side, sources[side]).is_none();
                let is_wired_alike = match (is_constant.old, is_constant.new) {
                    (true, true) => true,
                    (false, false) => {
                        nodes.contains(sources) || Side::BOTH.into_iter().all(is_edit)
                    }
                    _ => false,
                };
                if !is_wired_alike || !has_same_immediate(pair, index) {
                    rewired.insert((pair.old, index));
                }
            }
        }
        BodyMatch { nodes, rewired, ..BodyMatch::default() }
    }

    /// For bodies whose edits are no change: each build runs its own.
    pub(super) fn without_rewiring(mut self) -> BodyMatch {
        for (old, _) in std::mem::take(&mut self.rewired) {
            self.nodes.partner(Side::Old, old).inspect(|&new| self.nodes.remove(Both { old, new }));
        }
        self
    }

    /// Whether an edited node only follows from its change, as the jump table does from an added
    /// `case`. To run it is not to reach the change.
    pub fn is_incidental(&self, side: Side, node: NodeId) -> bool {
        self.incidental[side][node]
    }

    /// Makes an operand of two partners part of a change, unless they belong to one already.
    pub(super) fn rewire(&mut self, pair: Both<NodeId>, operand: usize, change: ChangeId) {
        self.rewired.insert((pair.old, operand));
        for side in Side::BOTH {
            self.changes[side][pair[side]].get_or_insert(change);
        }
    }

    pub fn is_rewired(&self, old: NodeId, operand: usize) -> bool {
        self.rewired.contains(&(old, operand))
    }

    /// Whether the node has no partner, or takes an operand from elsewhere than its partner does.
    pub fn is_edited(&self, bodies: Both<&Body>, side: Side, node: NodeId) -> bool {
        let op = bodies[side].nodes[node].op;
        let Some(partner) = self.nodes.partner(side, node) else {
            return !matches!(op, Op::Const(_) | Op::Label | Op::Loop);
        };
        let old = if side == Side::Old { node } else { partner };
        (0..bodies.old.operands(old).len().max(1)).any(|operand| self.is_rewired(old, operand))
    }

    /// Both bodies in one order. Between two pairs, the old build's own nodes come first.
    pub fn merged(&self, bodies: Both<&Body>) -> Vec<Both<Option<NodeId>>> {
        let mut rest = bodies.map(|body| body.instructions().peekable());
        let mut merged = Vec::with_capacity(bodies.new.nodes.len());
        loop {
            for side in Side::BOTH {
                let is_alone = |node: &NodeId| self.nodes.partner(side, *node).is_none();
                while let Some(node) = rest[side].next_if(is_alone) {
                    merged.push(Both::only(side, node));
                }
            }
            match rest.as_mut().map(Iterator::next).transpose() {
                Some(pair) => merged.push(pair.map(Some)),
                None => return merged,
            }
        }
    }
}

/// Whether the nodes take the same number and types of operands. Among partners, only calls may
/// not.
pub(super) fn has_same_operand_types(bodies: Both<&Body>, pair: Both<NodeId>) -> bool {
    let types = |side: Side| {
        bodies[side].operands(pair[side]).iter().map(move |&it| bodies[side].nodes[it].ty)
    };
    types(Side::Old).eq(types(Side::New))
}

fn can_run_together(bodies: Both<&Body>, nodes: &Pairing<NodeId>, pair: Both<NodeId>) -> bool {
    let targets = Both::from_fn(|side| bodies[side].targets(pair[side]));
    let Both { old, new } = Both::from_fn(|side| &bodies[side].nodes[pair[side]]);
    let is_call = matches!(old.op, Op::Call { .. });
    let is_of_lone_call = matches!(old.op, Op::Result(_))
        && !nodes.contains(Both::from_fn(|side| bodies[side].operands(pair[side])[0]));
    discriminant(&old.op) == discriminant(&new.op)
        && !is_of_lone_call
        && (is_call || (old.ty == new.ty && has_same_operand_types(bodies, pair)))
        && targets.old.len() == targets.new.len()
        && targets.old.iter().zip(targets.new).all(|(&old, &new)| nodes.contains(Both { old, new }))
}
