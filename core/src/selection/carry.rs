//! Restates a test's marks for a new build without running it. That is sound for a test which safe
//! selection leaves out, since it takes the same path through both builds.

use rustc_hash::FxHashSet;

use crate::diff::{Contents, Diff};
use crate::instrument::probes::{Blocks, CoverageBitmap, Entity, Marks, ProbeMap};
use crate::selection::coverage::Coverage;
use crate::wasm::ir::BlockId;
use crate::wasm::module::{FuncId, GRANULE, MemoryId};
use crate::{Both, Side};

pub struct Carrier<'a> {
    probe_map: &'a ProbeMap,
    /// By old mark, the new marks that a test with it may have. Nothing where they are unknown.
    successors: Vec<Option<Vec<u32>>>,
}

impl<'a> Carrier<'a> {
    /// The probe_map is the new build's, for the same kind of entity.
    pub fn new(coverage: &Coverage, diff: &Diff, probe_map: &'a ProbeMap) -> Carrier<'a> {
        let old = &coverage.probe_map;
        let mut successors = vec![Some(Vec::new()); old.entities.len()];
        let is_defined = |it: &Both<FuncId>| {
            Side::BOTH.iter().all(|&side| diff.modules[side].functions[it[side]].import.is_none())
        };
        for functions in diff.functions.iter().filter(is_defined) {
            for offsets in corresponding_entities(diff, functions, coverage.entity) {
                if let Some((from, to)) =
                    old.entity_at(offsets.old).zip(probe_map.entity_at(offsets.new))
                {
                    successors[from as usize].get_or_insert_default().push(to);
                }
            }
        }
        let images = diff.modules.as_ref().map(|module| {
            Contents::new(module, module.main_memory().unwrap_or(MemoryId::from_u32(0)))
        });
        successors.extend(
            old.data
                .granules
                .clone()
                .map(|granule| moved_granule(diff, &images, probe_map, granule)),
        );
        Carrier { probe_map, successors }
    }

    /// Gives nothing if the test read data that cannot be found in the new build.
    pub fn carry(&self, marks: &Marks) -> Option<Marks> {
        let mut bitmap = CoverageBitmap::new(self.probe_map);
        for mark in marks.iter() {
            for &successor in self.successors[mark as usize].as_ref()? {
                bitmap.insert(successor);
            }
        }
        Some(bitmap.finish())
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

/// The new granules in which reads start that started in an old one.
fn moved_granule(
    diff: &Diff,
    images: &Both<Contents>,
    probe_map: &ProbeMap,
    granule: u64,
) -> Option<Vec<u32>> {
    let moves = diff.addresses.moves();
    let mut marks = Vec::new();
    // The host marks every granule that it reads, and a load may start at any byte of one.
    for old in granule * GRANULE..(granule + 1) * GRANULE {
        let before = moves[..moves.partition_point(|(range, _)| range.start <= old)].last();
        let distance =
            before.filter(|(range, _)| range.contains(&old)).map_or(0, |(_, distance)| *distance);
        let addresses = Both { old, new: old.checked_add_signed(distance)? };
        if !is_same_content(diff, images, addresses) {
            return None;
        }
        marks.extend(probe_map.mark_of_granule(addresses.new / GRANULE));
    }
    marks.dedup();
    Some(marks)
}

/// Guards against data that moved without the address map knowing. A byte may differ only as part
/// of a pointer to something that moved.
fn is_same_content(diff: &Diff, images: &Both<Contents>, addresses: Both<u64>) -> bool {
    let addresses = addresses.map(|address| address as u32);
    let word = |side: Side| images[side].word(addresses[side].wrapping_sub(addresses.old % 4));
    Both::from_fn(|side| images[side].byte(addresses[side])).agree()
        || diff.addresses.is_same(word(Side::Old).into(), word(Side::New).into())
}
