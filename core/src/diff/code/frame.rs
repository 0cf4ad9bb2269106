//! A function's frame on the stack in linear memory, and which of its slots a rebuild only moved.

use rustc_hash::FxHashSet;

use crate::diff::Pairing;
use crate::diff::votes::Votes;
use crate::wasm::ir::{Body, NodeId, Op, Opcode};
use crate::wasm::module::Module;
use crate::{Both, Side};

#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    body: &'a Body,
    /// The node that lowers the stack pointer, which slots are counted from.
    pub base: NodeId,
    pub size: u32,
}

impl<'a> Frame<'a> {
    pub fn of(module: &Module, body: &'a Body) -> Option<Frame<'a>> {
        Frame::all(module, body).next()
    }

    pub fn all(module: &Module, body: &'a Body) -> impl Iterator<Item = Frame<'a>> {
        let pointer = module.stack_pointer().map(Op::GlobalGet);
        body.nodes.iter().filter_map(move |(base, node)| {
            let [top, size] = *body.operands(base) else { return None };
            let size = body.constant(size).filter(|_| Some(body.nodes[top].op) == pointer)? as u32;
            let size = match node.op {
                Op::Compute { opcode: Opcode::I32Sub, .. } => size,
                Op::Compute { opcode: Opcode::I32Add, .. } => size.wrapping_neg(),
                _ => return None,
            };
            (size.is_multiple_of(8) && size < 1 << 30).then_some(Frame { body, base, size })
        })
    }

    /// The offset in the frame that a node loads, stores, or takes the address of.
    pub fn slot(&self, node: NodeId) -> Option<u32> {
        let operands = self.body.operands(node);
        match self.body.nodes[node].op {
            _ if operands.first() != Some(&self.base) => None,
            Op::Load { access, .. } | Op::Store(access) => Some(access.offset),
            Op::Compute { opcode: Opcode::I32Add | Opcode::I32Or, .. } => {
                self.body.constant(operands[1]).map(|offset| offset as u32)
            }
            _ => None,
        }
    }

    /// Whether the node hands on the address of the lowest slot.
    pub fn passes_base(&self, node: NodeId) -> bool {
        let skipped = usize::from(self.slot(node).is_some());
        !matches!(self.body.nodes[node].op, Op::GlobalSet(_))
            && self.body.operands(node).iter().skip(skipped).any(|&operand| operand == self.base)
    }

    fn usage(&self) -> Usage {
        let mut usage = Usage { lowest_escaping: u32::MAX, ..Usage::default() };
        for (id, node) in &self.body.nodes {
            match (self.slot(id), node.op) {
                (Some(slot), Op::Load { .. }) => drop(usage.loaded.insert(slot)),
                (Some(slot), Op::Store(_)) => drop(usage.stored.insert(slot)),
                (Some(slot), _) => usage.lowest_escaping = usage.lowest_escaping.min(slot),
                (None, _) => {}
            }
            if self.passes_base(id) {
                usage.lowest_escaping = 0;
            }
        }
        usage
    }
}

#[derive(Default)]
struct Usage {
    loaded: FxHashSet<u32>,
    stored: FxHashSet<u32>,
    /// A slot at or above this one may be part of something that is reached through a pointer.
    lowest_escaping: u32,
}

/// The pairs of offsets that are one slot. Any other pair is an edit to another variable or
/// element.
pub(super) fn same_slots(frames: Both<Frame<'_>>, nodes: &Pairing<NodeId>) -> FxHashSet<Both<u32>> {
    let mut votes = Votes::default();
    for pair in nodes.iter() {
        let slots = Both::from_fn(|side| frames[side].slot(pair[side])).transpose();
        slots.into_iter().for_each(|slots| votes.add(slots));
        if Side::BOTH.into_iter().all(|side| frames[side].passes_base(pair[side])) {
            votes.fix(Both::default());
        }
    }
    let sizes = frames.map(|frame| frame.size);
    votes.fix(sizes);
    let mut winners = votes.winners();
    winners.retain(|pair| Both::from_fn(|side| pair[side] < sizes[side]).agree());
    if winners.iter().all(Both::agree) {
        return winners.into_iter().collect();
    }

    let usage = frames.map(|frame| frame.usage());
    let is_variable = |pair: Both<u32>| {
        let is_read_back = |side: Side| {
            usage[side].loaded.contains(&pair[side]) && usage[side].stored.contains(&pair[side])
        };
        Side::BOTH.into_iter().all(is_read_back)
    };
    let is_private =
        |pair: Both<u32>| Side::BOTH.into_iter().all(|it| pair[it] < usage[it].lowest_escaping);
    let known: Both<FxHashSet<u32>> =
        Both::from_fn(|side| winners.iter().map(|it| it[side]).collect());
    let has_own_slot = |side: Side| {
        let lone = frames[side].body.nodes.keys().filter(|&it| nodes.partner(side, it).is_none());
        lone.filter_map(|node| frames[side].slot(node)).any(|slot| !known[side].contains(&slot))
    };
    if !sizes.agree() || Side::BOTH.into_iter().any(has_own_slot) {
        let strays = votes.strays(&winners);
        winners
            .retain(|pair| !strays.contains(pair) || is_variable(*pair) || votes.count(*pair) > 1);
    } else {
        let is_shuffle = known.agree();
        winners.retain(|&pair| {
            pair.agree() || (is_variable(pair) && (is_shuffle || is_private(pair)))
        });
    }
    winners.into_iter().collect()
}
