//! Finds the loops that only one build has, and that lie wholly on edited lines.
//!
//! A compiler may put the code that follows a loop in the middle of it. If a side waited there for
//! the other, as it does in a shared loop, the other would run that code alone, and a loop that was
//! rewritten as a library call would seem to part the paths. So such a loop runs to its end first.

use cranelift_entity::{EntityRef, EntitySet};
use ripple_core::Side;
use ripple_core::wasm::ir::{BlockId, Cfg, NodeId, Op};

use super::Lowering;

impl Lowering<'_> {
    pub(super) fn mark_own_loops(&mut self) {
        for side in Side::BOTH {
            let in_loops = self.nodes_in_own_loops(side);
            let input = self.inputs[side].as_ref().expect("both builds have the function");
            let mut first_slot = 0;
            for node in input.body.instructions() {
                if input.body.nodes[node].op.is_label() {
                    first_slot = input.slots[node];
                    continue;
                }
                let slots = std::mem::replace(&mut first_slot, input.slots[node] + 1)..first_slot;
                if in_loops.contains(node) {
                    slots.for_each(|slot| self.code.metas[slot].is_in_own_loop[side] = true);
                }
            }
        }
    }

    fn nodes_in_own_loops(&self, side: Side) -> EntitySet<NodeId> {
        let (body, mut found) = (self.input(side).body, EntitySet::new());
        let is_own = |node| self.matched.nodes.partner(side, node).is_none();
        let mut headers =
            body.loops().into_iter().map(|(it, _)| it).filter(|&it| is_own(it)).peekable();
        let (Some(sites), Some(_)) = (&self.sites, headers.peek()) else { return found };
        let is_edited = |node| {
            is_own(node)
                || matches!(body.nodes[node].op, Op::Label | Op::Jump)
                || sites.of(side, node).is_some_and(|site| self.edited_sites.contains(&site))
        };
        let cfg = Cfg::new(body);
        for header in headers {
            let blocks = blocks_of_loop(&cfg, cfg.block_of(header));
            let nodes = Vec::from_iter(blocks.into_iter().flat_map(|it| cfg.blocks[it].nodes()));
            if nodes.iter().all(|&node| is_edited(node)) {
                found.extend(nodes);
            }
        }
        found
    }
}

/// Those from which the loop can go round again.
fn blocks_of_loop(cfg: &Cfg, header: BlockId) -> Vec<BlockId> {
    let (mut blocks, mut seen, mut done) = (vec![header], EntitySet::new(), 0);
    while let Some(&block) = blocks.get(done) {
        let inside = cfg.blocks[block].predecessors.iter().filter(|it| it.index() > header.index());
        blocks.extend(inside.filter(|&&it| seen.insert(it)));
        done += 1;
    }
    blocks
}
