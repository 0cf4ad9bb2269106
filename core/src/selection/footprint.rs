//! Where a test on one build can first meet anything that differs in the other.
//!
//! Until then the two builds do the same, so a test that stays clear of one build's footprint
//! behaves alike on both.

use std::ops::Range;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Reason;
use super::state::StateReaders;
use crate::diff::{ChangeId, ChangeKind, Diff, Seed, State};
use crate::instrument::probes::Blocks;
use crate::wasm::ir::{BlockId, NodeId};
use crate::wasm::module::{FuncId, GRANULE, Module, StaticData, known_value};
use crate::{Both, Side};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Change(ChangeId),
    /// The stack starts elsewhere, and not just because the data before it grew or shrank.
    MovedStack,
    /// Something that is no change, and that few tests depend on.
    Doubt(Reason),
}

impl Cause {
    pub fn change(self) -> Option<ChangeId> {
        match self {
            Cause::Change(change) => Some(change),
            Cause::MovedStack | Cause::Doubt(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Footprint {
    /// By function and offset.
    pub blocks: Vec<(FuncId, u32, Cause)>,
    /// Static data, as far as probes and the host read it.
    pub bytes: Vec<(Range<u64>, Cause)>,
    /// What any test may meet, and why that cannot be narrowed down.
    pub everywhere: Option<(Cause, &'static str)>,
}

impl Footprint {
    pub fn of_changes(diff: &Diff, side: Side) -> Footprint {
        let mut footprint = Footprint::default();
        let is_edited = |functions: &Both<FuncId>| diff.is_edited(Side::Old, functions.old);
        for functions in diff.functions.iter().filter(is_edited) {
            footprint.add_edits(diff, side, functions);
        }
        let mut seeds: Vec<&Seed> = diff.seeds[side].iter().collect();
        let seeded: FxHashSet<ChangeId> = seeds.iter().map(|seed| seed.change).collect();
        for seed in &diff.seeds[side.other()] {
            match seed.state {
                State::Export(_) | State::Start => seeds.push(seed),
                // What this build has at the same addresses is read in place of the other's data.
                State::Memory(..) if diff.addresses.moves().is_empty() => seeds.push(seed),
                State::Memory(..)
                    if diff.changes[seed.change].kind == ChangeKind::Data
                        && !seeded.contains(&seed.change) =>
                {
                    let why = "only one build has its data, and no changed code accounts for that";
                    footprint.everywhere = Some((Cause::Change(seed.change), why));
                }
                _ => {}
            }
        }
        let states = seeds.into_iter().map(|seed| (&seed.state, Cause::Change(seed.change)));
        StateReaders::new(diff, side, states).add_to(&mut footprint);
        footprint
    }

    /// Adds where a test on the old build meets something that is no change, and yet differs.
    pub(super) fn add_doubts(&mut self, diff: &Diff) {
        if diff.has_moved_references() {
            self.everywhere.get_or_insert((Cause::Doubt(Reason::Address), "addresses moved"));
        } else if !diff.suspects.is_empty() {
            self.add_suspects(diff);
        }
        self.add_moved_positions(diff);
        self.add_moved_frames(diff);
    }

    /// Adds where the old build has a suspect.
    fn add_suspects(&mut self, diff: &Diff) {
        let all = Footprint::of_changes(&diff.promote(diff.suspects.keys()), Side::Old);
        let cause = Cause::Doubt(Reason::Suspect);
        self.blocks.extend(all.blocks.into_iter().map(|(function, at, _)| (function, at, cause)));
        self.bytes.extend(all.bytes.into_iter().map(|(bytes, _)| (bytes, cause)));
        self.everywhere = self.everywhere.or(all.everywhere.map(|(_, why)| (cause, why)));
    }

    /// Adds the old build's functions whose frames are laid out otherwise in the new one.
    fn add_moved_frames(&mut self, diff: &Diff) {
        let entry = |function| Blocks::entry_offset(&diff.modules.old, function);
        let functions = diff.moved_frames.iter().map(|functions| functions.old);
        self.blocks.extend(functions.map(|it| (it, entry(it), Cause::Doubt(Reason::Address))));
    }

    /// Adds the old build's code and data that hold a source position which moved.
    fn add_moved_positions(&mut self, diff: &Diff) {
        let (moved, cause) = (&diff.moved_positions.old, Cause::Doubt(Reason::SourcePosition));
        for nodes in moved.nodes.chunk_by(|left, right| left.0 == right.0) {
            let blocks = Blocks::new(&diff.modules.old, nodes[0].0);
            for &(function, node) in nodes {
                self.add_block(function, &blocks, blocks.cfg.block_of(node), cause);
            }
        }
        let states = moved.data.iter().map(|state| (state, cause));
        StateReaders::new(diff, Side::Old, states).add_to(self);
    }

    pub(super) fn add_moved_stack(&mut self, diff: &Diff) {
        let top =
            |module: &Module| known_value(module, &module.globals[module.stack_pointer()?].init);
        let Some(tops) = diff.modules.as_ref().map(|module| top(module)).transpose() else {
            return;
        };
        let data = diff.modules.as_ref().map(|module| StaticData::of(module));
        let moved_alone = data.agree()
            && diff.addresses.moves().iter().all(|(moved, _)| moved.contains(&tops.old));
        let is_first_and_smaller =
            tops.new < tops.old && tops.old / GRANULE <= data.old.granules.start + 1;
        if !tops.agree() && (moved_alone || is_first_and_smaller) {
            self.everywhere = Some((Cause::MovedStack, "it may now overflow, or overlap the heap"));
        }
    }

    fn add_edits(&mut self, diff: &Diff, side: Side, functions: Both<FuncId>) {
        let (function, matched) = (functions[side], diff.body_match(functions));
        let blocks = Blocks::new(&diff.modules[side], function);
        let bodies = Both::from_fn(|side| diff.modules[side].body(functions[side]));
        let mut causes = FxHashMap::default();
        let mut previous = None;
        for nodes in matched.merged(bodies) {
            for (of, &node) in nodes.iter() {
                let Some(change) = matched.changes[of][node] else { continue };
                let block = match nodes[side] {
                    Some(node) => Some(blocks.cfg.block_of(node)),
                    None => block_after(&blocks, previous),
                };
                if let Some(block) = block {
                    causes.entry(block).or_insert(Cause::Change(change));
                }
            }
            previous = nodes.transpose().map(|pair| pair[side]).or(previous);
        }
        causes
            .into_iter()
            .for_each(|(block, cause)| self.add_block(function, &blocks, block, cause));
    }

    pub(super) fn add_block(
        &mut self,
        function: FuncId,
        blocks: &Blocks<'_>,
        block: BlockId,
        cause: Cause,
    ) {
        self.blocks
            .extend(blocks.guards(block).into_iter().map(|offset| (function, offset, cause)));
    }
}

/// The block that a test is in when the other build runs code of its own after a node that both
/// have. If the node never falls through, only a jump leads there, and that jump is itself edited.
fn block_after(blocks: &Blocks<'_>, shared: Option<NodeId>) -> Option<BlockId> {
    let Some(node) = shared else { return Some(blocks.cfg.entry()) };
    let block = blocks.cfg.block_of(node);
    let next = BlockId::new(block.index() + 1);
    // After a branch, the next block is the closer answer if nothing else leads to it.
    let is_behind_branch = blocks.cfg.blocks[block].last() == Some(node)
        && blocks.cfg.blocks.get(next).is_some_and(|next| next.predecessors == [block]);
    blocks.body.nodes[node].op.falls_through().then_some(if is_behind_branch {
        next
    } else {
        block
    })
}
