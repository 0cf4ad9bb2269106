//! What directs the search: the blocks of the new build that hold changes, each block's distance
//! from them in jumps and calls, and the comparisons that lead to them.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Guidance;
use crate::Side;
use crate::diff::{Diff, Place};
use crate::instrument::probes::{Blocks, Marks, Plan, ProbeMap, can_probe_comparison};
use crate::propagation::slice::Calls;
use crate::wasm::ir::{BlockId, NodeId};
use crate::wasm::module::FuncId;

/// A comparison probe adds some thirty instructions to its comparison, so only the nearest get one.
const PROBED_COMPARISONS_PER_CHANGE: usize = 8;
const MAX_PROBED_COMPARISONS: usize = 64;
const NO_PATH: u32 = u32::MAX;

type Block = (FuncId, BlockId);

pub struct ChangedBlocks<'a> {
    diff: &'a Diff,
    blocks: FxHashMap<FuncId, Blocks<'a>>,
    calls: Calls,
    /// By goal: each change in order, and then each line that was added. A test that enters none of
    /// a goal's blocks does not execute it.
    targets: Vec<Vec<Block>>,
    /// Every edited node, with its build.
    pub(super) edited: Vec<(Side, FuncId, NodeId)>,
}

/// By entity, the distance to the nearest change that no test reaches.
pub struct Distances(Vec<u32>);

impl<'a> ChangedBlocks<'a> {
    pub fn new(diff: &'a Diff) -> ChangedBlocks<'a> {
        let module = &diff.modules.new;
        let defined = module.functions.keys().filter(|&it| module.functions[it].import.is_none());
        let mut changed_blocks = ChangedBlocks {
            diff,
            blocks: defined.map(|it| (it, Blocks::new(module, it))).collect(),
            calls: Calls::new(module),
            targets: vec![Vec::new(); diff.changes.len()],
            edited: Vec::new(),
        };
        for functions in diff.functions.iter().filter(|pair| diff.is_edited(Side::Old, pair.old)) {
            let (matched, cfg) =
                (diff.body_match(functions), &changed_blocks.blocks[&functions.new].cfg);
            for side in Side::BOTH {
                // What only the old build has is entered from the last node that both have.
                let mut block = cfg.entry();
                for node in diff.modules[side].body(functions[side]).instructions() {
                    let in_new = match side {
                        Side::Old => matched.nodes.partner(side, node),
                        Side::New => Some(node),
                    };
                    block = in_new.map_or(block, |node| cfg.block_of(node));
                    if let Some(change) = matched.changes[side][node] {
                        changed_blocks.targets[change.index()].push((functions.new, block));
                        changed_blocks.edited.push((side, functions[side], node));
                    }
                }
            }
        }
        let is_added = |function| diff.functions.partner(Side::New, function).is_none();
        for added in diff.changed_nodes().filter(|it| it.side == Side::New && is_added(it.function))
        {
            changed_blocks.add_node(added.change.index(), added.function, added.node);
        }
        changed_blocks.targets.iter_mut().for_each(Vec::dedup);
        changed_blocks
    }

    /// Makes a line of the new build the next goal.
    pub fn add_line(&mut self, place: &Place) {
        let module = &self.diff.modules.new;
        let goal = self.goal_count();
        self.targets.push(Vec::new());
        let is_wanted = |file| Some(module.path(file)) == place.file.as_deref();
        for function in
            module.functions.keys().filter(|&it| module.place_of(it, is_wanted).is_some())
        {
            let body = module.body(function);
            let line = |node: NodeId| {
                Some(module.innermost_frame_in(body.nodes[node].offset, is_wanted)?.line)
            };
            for node in body.instructions().filter(|&it| line(it) == place.line) {
                self.add_node(goal, function, node);
            }
        }
        self.targets[goal].dedup();
    }

    fn add_node(&mut self, goal: usize, function: FuncId, node: NodeId) {
        self.targets[goal].push((function, self.blocks[&function].cfg.block_of(node)));
        self.edited.push((Side::New, function, node));
    }

    pub fn goal_count(&self) -> usize {
        self.targets.len()
    }

    /// The probes that the new build needs.
    pub fn plan(&self, guidance: Guidance) -> Plan {
        let count = (PROBED_COMPARISONS_PER_CHANGE * self.goal_count()).min(MAX_PROBED_COMPARISONS);
        self.plan_with(if guidance == Guidance::Full { count } else { 0 })
    }

    /// With probes on this many comparisons.
    pub fn plan_with(&self, count: usize) -> Plan {
        let comparisons = self.nearest_comparisons(count);
        Plan { comparisons, ..Plan::blocks() }
    }

    /// The comparisons in own code that are nearest to a change, on the ways that lead to it.
    pub(super) fn nearest_comparisons(&self, count: usize) -> Vec<(FuncId, NodeId)> {
        let (module, own_code) = (&self.diff.modules.new, &self.diff.own_code.new);
        let blocks = self.by_distance(self.targets.iter().flatten().copied()).map(|it| it.0);
        let own = blocks.filter(|&(function, _)| own_code.has_function(module, function));
        let nodes = own.flat_map(|(function, block)| {
            self.blocks[&function].cfg.blocks[block].nodes().map(move |node| (function, node))
        });
        nodes
            .filter(|&(function, node)| can_probe_comparison(module, function, node))
            .take(count)
            .collect()
    }

    /// The marks of the blocks that hold a goal. Nothing if it lies in data, which any block may read.
    pub(in crate::augment) fn marks_of(
        &self,
        probe_map: &ProbeMap,
        goal: usize,
    ) -> Option<Vec<u32>> {
        let mut seeds = self.diff.seeds.old.iter().chain(&self.diff.seeds.new);
        let marks = self.targets[goal].iter().flat_map(|&block| self.entities(probe_map, block));
        seeds.all(|seed| seed.change.index() != goal).then(|| marks.collect())
    }

    /// The same for several goals, as a bitmap.
    pub(super) fn targets(
        &self,
        probe_map: &ProbeMap,
        goals: impl Iterator<Item = usize>,
    ) -> Option<Vec<u64>> {
        let mut words = vec![0u64; probe_map.mark_count().div_ceil(64) as usize];
        for goal in goals {
            for mark in self.marks_of(probe_map, goal)? {
                words[mark as usize / 64] |= 1 << (mark % 64);
            }
        }
        Some(words)
    }

    pub(in crate::augment) fn distances(
        &self,
        probe_map: &ProbeMap,
        goals: impl Iterator<Item = usize>,
    ) -> Distances {
        let blocks = goals.flat_map(|goal| &self.targets[goal]).copied();
        let mut distances = vec![NO_PATH; probe_map.mark_count() as usize];
        for (block, distance) in self.by_distance(blocks) {
            for entity in self.entities(probe_map, block) {
                distances[entity as usize] = distance.min(distances[entity as usize]);
            }
        }
        Distances(distances)
    }

    /// Probed blocks, of which every path to this block passes at least one.
    fn entities(
        &self,
        probe_map: &ProbeMap,
        (function, block): Block,
    ) -> impl Iterator<Item = u32> {
        self.blocks[&function].guards(block).into_iter().filter_map(|it| probe_map.entity_at(it))
    }

    /// The blocks from which jumps and calls lead to the targets, nearest first.
    fn by_distance(
        &self,
        targets: impl Iterator<Item = Block>,
    ) -> impl Iterator<Item = (Block, u32)> {
        let mut seen = FxHashSet::default();
        let mut queue: VecDeque<_> =
            targets.filter(|&it| seen.insert(it)).map(|it| (it, 0)).collect();
        std::iter::from_fn(move || {
            let ((function, block), distance) = queue.pop_front()?;
            let cfg = &self.blocks[&function].cfg;
            let jumps = cfg.blocks[block].predecessors.iter().map(|&from| (function, from));
            let calls = (block == cfg.entry()).then(|| self.calls.that_can_call(function));
            let calls = calls.into_iter().flatten();
            let calls =
                calls.map(|(caller, call)| (caller, self.blocks[&caller].cfg.block_of(call)));
            queue.extend(
                jumps.chain(calls).filter(|&it| seen.insert(it)).map(|it| (it, distance + 1)),
            );
            Some(((function, block), distance))
        })
    }
}

impl Distances {
    pub fn distance(&self, marks: &Marks) -> u32 {
        marks.iter().map(|mark| self.0[mark as usize]).min().unwrap_or(NO_PATH)
    }
}
