//! Which branches decide whether a block runs.
//!
//! Paths that can only trap are left out of the post-dominators. With them, everything after a
//! bounds check would depend on it.

use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{BlockId, Body, Cfg, Op};

pub struct ControlDependence {
    deciders: SecondaryMap<BlockId, Vec<BlockId>>,
    join: SecondaryMap<BlockId, Option<BlockId>>,
}

impl ControlDependence {
    pub fn new(body: &Body, cfg: &Cfg) -> ControlDependence {
        let index = |block: BlockId| NodeIndex::<u32>::new(block.index());
        let exit = NodeIndex::new(cfg.blocks.len());
        let mut reversed = DiGraph::<(), ()>::new();
        for _ in 0..=cfg.blocks.len() {
            reversed.add_node(());
        }
        for (id, block) in &cfg.blocks {
            reversed.extend_with_edges(block.successors.iter().map(|&to| (index(to), index(id))));
            let traps = block.last().is_some_and(|last| body.nodes[last].op == Op::Unreachable);
            if block.successors.is_empty() && !traps {
                reversed.add_edge(exit, index(id), ());
            }
        }
        let post_dominators = dominators::simple_fast(&reversed, exit);
        let leads_to_exit = |block| post_dominators.immediate_dominator(index(block)).is_some();
        let mut join = SecondaryMap::new();
        for block in cfg.blocks.keys() {
            let found = post_dominators.immediate_dominator(index(block));
            join[block] = found.filter(|&it| it != exit).map(|it| BlockId::new(it.index()));
        }

        let mut deciders = SecondaryMap::<BlockId, Vec<BlockId>>::new();
        for (id, block) in &cfg.blocks {
            for &successor in &block.successors {
                // Inside a region that only traps, each block depends on its predecessors.
                if !leads_to_exit(successor) {
                    deciders[successor].push(id);
                    continue;
                }
                let mut decided = Some(successor);
                while let Some(current) = decided.filter(|_| decided != join[id])
                    && deciders[current].last() != Some(&id)
                {
                    deciders[current].push(id);
                    decided = join[current];
                }
            }
        }
        ControlDependence { deciders, join }
    }

    /// The blocks whose last node decides whether `block` runs.
    pub fn deciders(&self, block: BlockId) -> &[BlockId] {
        &self.deciders[block]
    }

    /// Where the paths from `block` meet again, unless that is only at the function's exit.
    pub fn join(&self, block: BlockId) -> Option<BlockId> {
        self.join[block]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wasm::module::{FuncId, Module};

    /// For each store in the body, how many branches decide it.
    fn deciders_of_stores(code: &str) -> Vec<usize> {
        let text = format!("(module (memory 1) (func (param i32) {code}))");
        let module = Module::load("test", text.into_bytes()).unwrap();
        let body = module.body(FuncId::new(0));
        let cfg = Cfg::new(body);
        let dependence = ControlDependence::new(body, &cfg);
        let stores = body.nodes.iter().filter(|(_, node)| matches!(node.op, Op::Store(_)));
        stores.map(|(id, _)| dependence.deciders(cfg.block_of(id)).len()).collect()
    }

    const STORE: &str = "(i32.store (i32.const 0) (i32.const 1))";

    #[test]
    fn a_branch_decides_its_arm_and_not_what_follows() {
        assert_eq!(
            deciders_of_stores(&format!("(if (local.get 0) (then {STORE})) {STORE}")),
            [1, 0]
        );
    }

    #[test]
    fn an_early_return_decides_the_rest() {
        assert_eq!(deciders_of_stores(&format!("(if (local.get 0) (then return)) {STORE}")), [1]);
    }

    #[test]
    fn a_bounds_check_decides_only_its_own_failure() {
        let code = format!("(if (local.get 0) (then {STORE} unreachable)) {STORE}");
        assert_eq!(deciders_of_stores(&code), [1, 0]);
    }
}
