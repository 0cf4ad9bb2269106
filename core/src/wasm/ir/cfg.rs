//! Basic blocks and the edges between them.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Body, NodeId};

crate::ids!(BlockId);

pub struct Cfg {
    /// In the order of their nodes. The first is the entry, which nothing jumps to; it may be empty.
    pub blocks: PrimaryMap<BlockId, Block>,
    block_of: PrimaryMap<NodeId, BlockId>,
}

#[derive(Default)]
pub struct Block {
    nodes: Range<usize>,
    pub successors: Vec<BlockId>,
    pub predecessors: Vec<BlockId>,
}

impl Cfg {
    pub fn new(body: &Body) -> Cfg {
        let mut blocks = PrimaryMap::<BlockId, Block>::new();
        let mut block_of = PrimaryMap::with_capacity(body.nodes.len());
        let mut current = blocks.push(Block::default());
        let mut has_ended = false;
        for (id, node) in &body.nodes {
            if has_ended || node.op.is_label() {
                current = blocks.push(Block { nodes: id.index()..id.index(), ..Block::default() });
            }
            blocks[current].nodes.end += 1;
            block_of.push(current);
            has_ended = !node.op.falls_through() || node.target_count > 0;
        }
        for block in blocks.keys() {
            let last = blocks[block].last();
            let targets = last.iter().flat_map(|&last| body.targets(last));
            let mut successors: Vec<BlockId> = targets.map(|&target| block_of[target]).collect();
            let next = BlockId::new(block.index() + 1);
            if blocks.is_valid(next) && last.is_none_or(|last| body.nodes[last].op.falls_through())
            {
                successors.push(next);
            }
            successors.sort_unstable();
            successors.dedup();
            successors.iter().for_each(|&successor| blocks[successor].predecessors.push(block));
            blocks[block].successors = successors;
        }
        Cfg { blocks, block_of }
    }

    pub fn entry(&self) -> BlockId {
        BlockId::new(0)
    }

    pub fn block_of(&self, node: NodeId) -> BlockId {
        self.block_of[node]
    }
}

impl Block {
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.nodes.clone().map(NodeId::new)
    }

    pub fn last(&self) -> Option<NodeId> {
        self.nodes().next_back()
    }
}
