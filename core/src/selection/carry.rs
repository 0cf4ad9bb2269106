//! Restates a test's marks for a new build without running it. That is sound for a test which safe
//! selection leaves out, since it takes the same path through both builds.

use rustc_hash::FxHashSet;

use crate::diff::Diff;
use crate::instrument::probes::{Blocks, CoverageBitmap, Entity, Marks, ProbeMap};
use crate::selection::coverage::Coverage;
use crate::wasm::ir::BlockId;
use crate::wasm::module::FuncId;
use crate::{Both, Side};

pub struct Carrier<'a> {
    probe_map: &'a ProbeMap,
    /// By old mark, the new marks that a test with it may have.
    successors: Vec<Vec<u32>>,
}

impl<'a> Carrier<'a> {
    /// The probe_map is the new build's, for the same kind of entity.
    pub fn new(coverage: &Coverage, diff: &Diff, probe_map: &'a ProbeMap) -> Carrier<'a> {
        let old = &coverage.probe_map;
        let mut successors = vec![Vec::new(); old.entities.len()];
        let is_defined = |it: &Both<FuncId>| {
            Side::BOTH.iter().all(|&side| diff.modules[side].functions[it[side]].import.is_none())
        };
        for functions in diff.functions.iter().filter(is_defined) {
            for offsets in corresponding_entities(diff, functions, coverage.entity) {
                if let Some((from, to)) =
                    old.entity_at(offsets.old).zip(probe_map.entity_at(offsets.new))
                {
                    successors[from as usize].push(to);
                }
            }
        }
        // A test is left out only if no data moved.
        let granules = old.data.granules.clone();
        successors.extend(granules.map(|it| Vec::from_iter(probe_map.mark_of_granule(it))));
        Carrier { probe_map, successors }
    }

    pub fn carry(&self, marks: &Marks) -> Marks {
        let mut bitmap = CoverageBitmap::new(self.probe_map);
        for mark in marks.iter() {
            for &successor in &self.successors[mark as usize] {
                bitmap.insert(successor);
            }
        }
        bitmap.finish()
    }
}

/// Pairs of offsets, such that a test which enters a new entity has entered one of its old ones.
fn corresponding_entities(diff: &Diff, functions: Both<FuncId>, entity: Entity) -> Vec<Both<u32>> {
    let entries = Both::from_fn(|side| Blocks::entry_offset(&diff.modules[side], functions[side]));
    let mut pairs = vec![entries];
    if entity == Entity::Function {
        return pairs;
    }
    let blocks = Both::from_fn(|side| Blocks::new(&diff.modules[side], functions[side]));
    let matched = diff.body_match(functions);
    for (block, new) in blocks.new.offsets().skip(1) {
        // A block with no shared node is credited to those that lead to it.
        let (mut pending, mut seen) = (vec![block], FxHashSet::<BlockId>::default());
        while let Some(block) = pending.pop() {
            let nodes = || blocks.new.cfg.blocks[block].nodes();
            if nodes().any(|node| matched.changes.new[node].is_some()) {
                continue;
            }
            match nodes().find_map(|node| matched.nodes.partner(Side::New, node)) {
                Some(partner) => {
                    let guards = blocks.old.guards(blocks.old.cfg.block_of(partner));
                    pairs.extend(guards.into_iter().map(|old| Both { old, new }));
                }
                None if block == blocks.new.cfg.entry() => pairs.push(Both { new, ..entries }),
                None => {
                    let predecessors = blocks.new.cfg.blocks[block].predecessors.iter();
                    pending.extend(predecessors.filter(|&&it| seen.insert(it)));
                }
            }
        }
    }
    pairs
}
