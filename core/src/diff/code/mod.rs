//! Matches the nodes of two paired functions.

mod align;
mod frame;
mod lines;
mod numbers;
mod spills;
mod tokens;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use self::frame::Renaming;
use self::numbers::immediate;
pub(super) use self::numbers::number;
use self::tokens::{Kinds, Naming, SlotNaming, Token};
use super::builds::Builds;
use super::data::Statics;
use super::toolchain::packed_halves;
use super::votes::Votes;
use super::{BodyMatch, Evidence, Pairing};
use crate::wasm::ir::{Body, Frame, NodeId, Op, VarId};
use crate::wasm::module::FuncId;
use crate::{Both, Side};

/// For each side, the old address of what code that needed no lifting refers to.
pub(super) type KnownAddresses = Both<FxHashMap<u64, u64>>;

/// The edit that a node was compiled from, if any. Partners have the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Provenance(pub Option<usize>);

/// Gives nothing where the sources or the node's line are unknown.
pub(super) type ProvenanceOf<'a> = &'a dyn Fn(Side, FuncId, NodeId) -> Option<Provenance>;

/// Two paired functions, lifted.
pub(super) struct Functions<'a> {
    builds: &'a Builds<'a>,
    known_addresses: &'a KnownAddresses,
    pub ids: Both<FuncId>,
    pub bodies: Both<&'a Body>,
    frames: Both<Option<Frame<'a>>>,
    kinds: Kinds,
}

/// Partners, before anything is known of whether their addresses agree.
pub(super) struct Alignment {
    nodes: Pairing<NodeId>,
    vars: Pairing<VarId>,
    slots: FxHashSet<Both<u32>>,
    /// Whether some variable or slot is in another place, or was taken for another.
    is_renamed: bool,
}

pub(super) struct Comparison {
    pub matched: BodyMatch,
    /// The nodes that take the number of a line which moved.
    pub moved_lines: Vec<Both<NodeId>>,
    /// Constants and offsets that differ, and are the same only by a guess.
    pub guesses: Vec<Both<u64>>,
    pub is_frame_resized: bool,
    pub has_moved_slot: bool,
    /// New nodes that use a number which both builds have, but for different things, and the
    /// number.
    pub reused_numbers: Vec<(NodeId, u64)>,
    /// A digest of what each node does, or nothing for one that only keeps the stack frame.
    pub roles: Both<PrimaryMap<NodeId, Option<u64>>>,
}

impl<'a> Functions<'a> {
    pub fn new(
        builds: &'a Builds<'a>,
        known_addresses: &'a KnownAddresses,
        ids: Both<FuncId>,
    ) -> Self {
        let bodies = Both::from_fn(|side| builds.modules[side].body(ids[side]));
        let frames = Both::from_fn(|side| Frame::of(builds.modules[side], bodies[side]));
        let mut functions =
            Functions { builds, known_addresses, ids, bodies, frames, kinds: Kinds::default() };
        functions.kinds = tokens::kinds(&functions);
        functions
    }

    /// Renamings and partners each depend on the other, so a first guess at one improves both.
    pub fn align(&self) -> Alignment {
        let first = self.align_with(Naming { vars: self.parameters(), slots: SlotNaming::Unmoved });
        if !first.is_renamed {
            return first;
        }
        let better = |left: Alignment, right: Alignment| {
            if right.nodes.iter().count() > left.nodes.iter().count() { right } else { left }
        };
        let mut best = first;
        if self.frames.transpose().is_some() {
            let naming = Naming { vars: self.parameters(), slots: SlotNaming::Unknown };
            best = better(best, self.align_with(naming));
        }
        let naming = Naming { vars: best.vars.clone(), slots: SlotNaming::moved(&best.slots) };
        better(self.align_with(naming), best)
    }

    /// In a frame that grew or shrank, a slot that has no partner tells nothing by its offset.
    fn naming_of(&self, alignment: &Alignment) -> Naming {
        let is_resized = !self.frames.map(|frame| frame.map(|it| it.size)).agree();
        let has_moved = is_resized || alignment.slots.iter().any(|pair| !pair.agree());
        let slots =
            if has_moved { SlotNaming::moved(&alignment.slots) } else { SlotNaming::Unmoved };
        Naming { vars: alignment.vars.clone(), slots }
    }

    /// Counts the pairs of numbers that may be addresses or table slots.
    pub fn vote(&self, alignment: &Alignment, votes: &mut Votes) {
        for pair in alignment.nodes.iter() {
            let Both { old, new } = Both::from_fn(|side| self.bodies[side].operands(pair[side]));
            let sources = old.iter().zip(new).map(|(&old, &new)| Both { old, new });
            let constants = sources.filter(|&it| self.constants(it).is_some());
            for holders in constants.chain([pair]) {
                let packed = self.packed_in(holders).into_iter().flatten().filter(|&halves| {
                    let is_marked = |side: Side| self.builds.marking.marks(halves[side], false);
                    !halves.agree()
                        && (self.builds.is_same_slot(halves)
                            || Side::BOTH.into_iter().all(is_marked))
                });
                self.addresses_in(holders).into_iter().chain(packed).for_each(|it| votes.add(it));
            }
        }
    }

    pub fn compare(&self, alignment: Alignment, statics: &Statics) -> Comparison {
        let naming = self.naming_of(&alignment);
        let mut nodes = alignment.nodes;
        // No comparison at run time can tell apart two accesses whose offsets have equal bits.
        for pair in nodes.iter().collect::<Vec<_>>() {
            if self.addresses_in(pair).is_some_and(|it| it.agree())
                && self.judge(statics, pair).is_none()
            {
                nodes.remove(pair);
            }
        }
        let renaming = self.frames.transpose().map(|it| Renaming::new(self, it, &alignment.slots));
        let (mut moved_lines, mut guesses, mut reused_numbers) =
            (Vec::new(), Vec::new(), Vec::new());
        let matched = BodyMatch::new(self.bodies, nodes, |pair, operand| {
            let mut accept = |holders: Both<NodeId>, evidence: Option<Evidence>| {
                let numbers = self.numbers(holders).filter(|numbers| !numbers.agree());
                guesses.extend(numbers.filter(|_| evidence == Some(Evidence::Guessed)));
                evidence.is_some()
            };
            let sources = Both::from_fn(|side| self.bodies[side].operands(pair[side])[operand]);
            let is_arithmetic = matches!(self.bodies.old.nodes[pair.old].op, Op::Compute { .. });
            if self.is_base(pair) {
                return true;
            } else if let Some(renaming) = renaming.as_ref().filter(|_| self.is_slot(pair)) {
                match (is_arithmetic, operand) {
                    (true, 0) => return true,
                    (true, _) => return accept(sources, renaming.judge(pair)),
                    (false, 0) => return accept(pair, renaming.judge(pair)),
                    (false, _) => {}
                }
            } else if operand == 0 && !accept(pair, self.judge(statics, pair)) {
                return false;
            }
            if self.constants(sources).is_none() || accept(sources, self.judge(statics, sources)) {
                return true;
            }
            let Some(numbers) = self.numbers(sources) else { return false };
            if numbers.agree() {
                reused_numbers.push((pair.new, numbers.new));
                return false;
            }
            let line = self.as_line(pair, operand, numbers);
            moved_lines.extend((line == Some(Evidence::Proven)).then_some(pair));
            accept(sources, line)
        });
        let roles = Both::from_fn(|side| {
            self.roles(side, &tokens::tokens(self, &naming, side), &alignment.slots)
        });
        let is_frame_resized = !Both::from_fn(|side| self.frame_sizes(side)).agree();
        let has_moved_slot = alignment.slots.iter().any(|slots| !slots.agree());
        Comparison {
            matched,
            moved_lines,
            guesses,
            is_frame_resized,
            has_moved_slot,
            reused_numbers,
            roles,
        }
    }

    /// Whether the constants, or the memory offsets, of two nodes are the same.
    fn judge(&self, statics: &Statics, holders: Both<NodeId>) -> Option<Evidence> {
        if let Some(numbers) = self.addresses_in(holders) {
            return statics.judge(self.builds, numbers);
        } else if Both::from_fn(|side| immediate(&self.bodies[side].nodes[holders[side]])).agree() {
            return Some(Evidence::Proven);
        }
        let is_same = |half: &Both<u64>| half.agree() || statics.same.contains_key(half);
        let is_packed = self.packed_in(holders).is_some_and(|halves| halves.iter().all(is_same));
        let unmarked = || statics.judge_unmarked(self.builds, self.numbers(holders)?);
        is_packed.then_some(Evidence::Guessed).or_else(unmarked)
    }

    fn align_with(&self, naming: Naming) -> Alignment {
        let tokens = Both::from_fn(|side| tokens::tokens(self, &naming, side));
        let mut nodes = align::align(self, tokens.as_ref());
        let var_of = |side: Side, node: NodeId| match self.bodies[side].nodes[node].op {
            Op::Get(var) | Op::Set(var) => Some(var),
            _ => None,
        };
        let vars_of =
            |pair: Both<NodeId>| Both::from_fn(|side| var_of(side, pair[side])).transpose();

        let mut votes = Votes::default();
        nodes.iter().filter_map(vars_of).for_each(|vars| votes.add(vars.map(VarId::as_u32)));
        let mut vars = self.parameters();
        let counts =
            Both::from_fn(|side| self.builds.modules[side].signature(self.ids[side]).params.len());
        let candidates = votes.ranked().into_iter().map(|pair| pair.map(VarId::from_u32));
        vars.extend(
            candidates.filter(|pair| Both::from_fn(|it| pair[it].index() < counts[it]).agree()),
        );

        let frames =
            self.frames.transpose().filter(|frames| nodes.contains(frames.map(|it| it.base)));
        let slots = frames.map(|frames| frame::same_slots(frames, &nodes)).unwrap_or_default();
        let mut is_renamed = slots.iter().any(|pair| !pair.agree());
        for pair in nodes.iter().collect::<Vec<_>>() {
            let offsets = Both::from_fn(|side| frames?[side].slot(pair[side])).transpose();
            let is_consistent = vars_of(pair).is_none_or(|it| vars.contains(it))
                && offsets.is_none_or(|it| slots.contains(&it))
                && (frames.is_some() || !self.is_slot(pair) && !self.is_base(pair));
            if !is_consistent {
                nodes.remove(pair);
                is_renamed = true;
            }
        }
        Alignment { nodes, vars, slots, is_renamed }
    }

    /// Parameters keep their places, unless the signature changed.
    fn parameters(&self) -> Pairing<VarId> {
        let params =
            Both::from_fn(|side| &self.builds.modules[side].signature(self.ids[side]).params);
        let mut vars = Pairing::default();
        if params.agree() {
            vars.extend((0..params.old.len()).map(|index| Both::from_fn(|_| VarId::new(index))));
        }
        vars
    }

    /// Tells a node from others of its kind by its numbers and by where its value goes.
    fn roles(
        &self,
        side: Side,
        tokens: &PrimaryMap<NodeId, Token>,
        slots: &FxHashSet<Both<u32>>,
    ) -> PrimaryMap<NodeId, Option<u64>> {
        let shared: FxHashSet<u32> = slots.iter().map(|it| it[side]).collect();
        let body = self.bodies[side];
        let pointer = self.builds.modules[side].stack_pointer();
        let mut roles: PrimaryMap<NodeId, _> =
            tokens.values().map(|token| Some(token.own)).collect();
        let uses = body.uses();
        for (id, node) in &body.nodes {
            let slot = self.frames[side].and_then(|frame| frame.slot(id));
            let is_lone_slot = slot.is_some_and(|slot| !shared.contains(&slot));
            let keeps_frame = match node.op {
                Op::GlobalGet(global) | Op::GlobalSet(global) => Some(global) == pointer,
                Op::Compute { .. } if slot.is_some() => true,
                // A variable moves into the frame, wherever it is used, once an edit takes its
                // address.
                Op::Load { .. } => is_lone_slot,
                Op::Store(_) if is_lone_slot => body.constant(body.operands(id)[1]).is_none(),
                // AssemblyScript reads the pointer anew for each slot, which only its collector
                // uses.
                Op::Compute { .. } | Op::Store(_) => {
                    body.operands(id).first().is_some_and(|&base| {
                        pointer.is_some_and(|it| body.nodes[base].op == Op::GlobalGet(it))
                    })
                }
                _ => false,
            };
            let position =
                uses[id].first.and_then(|user| body.operands(user).iter().position(|&it| it == id));
            roles[id] =
                (!keeps_frame).then(|| tokens[id].own.wrapping_add(position.unwrap_or(0) as u64));
        }
        roles
    }

    /// A function that `wasm-opt` inlined keeps a frame of its own.
    fn frame_sizes(&self, side: Side) -> Vec<u32> {
        Frame::all(self.builds.modules[side], self.bodies[side]).map(|frame| frame.size).collect()
    }

    fn is_slot(&self, pair: Both<NodeId>) -> bool {
        Side::BOTH
            .into_iter()
            .all(|side| self.frames[side].is_some_and(|it| it.slot(pair[side]).is_some()))
    }

    fn is_base(&self, pair: Both<NodeId>) -> bool {
        self.frames.transpose().is_some_and(|frames| frames.map(|frame| frame.base) == pair)
    }

    fn constants(&self, nodes: Both<NodeId>) -> Option<Both<u128>> {
        Both::from_fn(|side| self.bodies[side].constant(nodes[side])).transpose()
    }

    fn numbers(&self, nodes: Both<NodeId>) -> Option<Both<u64>> {
        Both::from_fn(|side| number(&self.bodies[side].nodes[nodes[side]])).transpose()
    }

    fn address_in(&self, side: Side, node: NodeId) -> Option<u64> {
        let node = &self.bodies[side].nodes[node];
        number(node).filter(|&number| self.builds.marking.marks(number, node.padded))
    }

    /// Numbers may be references without looking it only where references are not marked.
    fn unmarked_constants(&self, nodes: Both<NodeId>) -> Option<Both<u64>> {
        self.constants(nodes).filter(|_| self.builds.marking.evidence() == Evidence::Guessed)?;
        self.numbers(nodes)
    }

    fn packed_in(&self, nodes: Both<NodeId>) -> Option<[Both<u64>; 2]> {
        let halves = self.unmarked_constants(nodes)?.map(packed_halves).transpose()?;
        Some([0, 1].map(|index| halves.map(|it| it[index])))
    }

    /// The numbers of two nodes, if they may be addresses or table slots.
    fn addresses_in(&self, nodes: Both<NodeId>) -> Option<Both<u64>> {
        let marked = Both::from_fn(|side| self.address_in(side, nodes[side])).transpose();
        let is_moved_slot = |&it: &Both<u64>| !it.agree() && self.builds.is_same_slot(it);
        marked.or_else(|| self.unmarked_constants(nodes).filter(is_moved_slot))
    }
}
