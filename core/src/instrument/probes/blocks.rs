//! Where in the stack code each basic block can be probed.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashSet;

use crate::instrument::splice::locals_of;
use crate::wasm::ir::{BlockId, Body, Cfg, NodeId, Op};
use crate::wasm::module::{FuncId, Module};

const END: u8 = 0x0b;
const DELEGATE: u8 = 0x18;

pub struct Blocks<'a> {
    pub body: &'a Body,
    pub cfg: Cfg,
    /// Code put before the instruction at this file offset runs just when the block is entered.
    /// A block that only joins paths or dispatches an exception has no such place, and is no entity.
    offsets: PrimaryMap<BlockId, Option<u32>>,
}

impl<'a> Blocks<'a> {
    pub fn new(module: &'a Module, function: FuncId) -> Blocks<'a> {
        let body = module.body(function);
        let cfg = Cfg::new(body);
        let offsets = cfg.blocks.iter().map(|(id, block)| {
            if id == cfg.entry() {
                return Some(Blocks::entry_offset(module, function));
            }
            let first = block.nodes().next()?;
            let is_target = body.nodes[first].op.is_label();
            let boundary = if is_target { first } else { NodeId::new(first.index() - 1) };
            let mut nodes = block.nodes().map(|node| &body.nodes[node]);
            let node = nodes.find(|node| {
                // Jumps arrive after an `end`, and what takes their values is credited to it.
                let follows_end = matches!(module.bytes[node.offset as usize], END | DELEGATE)
                    && !matches!(node.op, Op::Set(_) | Op::Jump);
                node.offset > body.nodes[boundary].offset && !(is_target && follows_end)
            });
            node.map(|node| node.offset)
        });
        Blocks { body, offsets: offsets.collect(), cfg }
    }

    /// The start of the declaration of locals, which no instruction shares.
    pub fn entry_offset(module: &Module, function: FuncId) -> u32 {
        locals_of(module, function).declarations.start as u32 - 1
    }

    /// The blocks that are entities, in ascending order of offset.
    pub fn offsets(&self) -> impl Iterator<Item = (BlockId, u32)> {
        self.offsets.iter().filter_map(|(block, &offset)| Some((block, offset?)))
    }

    /// The offsets of probed blocks, of which every path to this block passes at least one. For a
    /// block that has a probe, that is the block itself.
    pub fn guards(&self, block: BlockId) -> Vec<u32> {
        let (mut guards, mut pending) = (Vec::new(), vec![block]);
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            match self.offsets[block] {
                Some(offset) => guards.push(offset),
                None => {
                    let predecessors = self.cfg.blocks[block].predecessors.iter();
                    pending.extend(predecessors.filter(|&&it| seen.insert(it)));
                }
            }
        }
        guards
    }

    /// Whether every successor has this block as its only predecessor. Their probes then show that
    /// it ran, so it needs none. If a memory access traps inside it, it is missed.
    pub(super) fn is_implied(&self, block: BlockId) -> bool {
        let block = &self.cfg.blocks[block];
        let may_end_test = |node: NodeId| match self.body.nodes[node].op {
            Op::Call { .. } | Op::Bulk(_) | Op::Throw | Op::Wait(_) | Op::CheckAlignment(_) => true,
            op @ (Op::Compute { .. } | Op::Object(_)) => !op.is_pure(),
            _ => false,
        };
        let implies_it = |&successor: &BlockId| {
            self.offsets[successor].is_some() && self.cfg.blocks[successor].predecessors.len() == 1
        };
        !block.successors.is_empty()
            && block.successors.iter().all(implies_it)
            && !block.nodes().any(may_end_test)
    }
}
