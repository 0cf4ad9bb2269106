//! The live heap blocks of each side, and which of them correspond.
//!
//! Blocks that the sides allocate together correspond from the start. Two that each allocated alone
//! do from the first time that pointers to them are compared.

use std::collections::BTreeMap;
use std::ops::Range;

use ripple_core::{Both, Side};
use rustc_hash::FxHashMap;

/// Every allocator aligns its blocks to at least this.
const ALIGNMENT: u64 = 8;

/// Where a growable array keeps its pointer, its length and its capacity, in bytes: in Rust's `Vec`,
/// and in the two usual orders in C.
const ARRAY_LAYOUTS: [[u64; 3]; 3] = [[4, 8, 0], [0, 4, 8], [8, 0, 4]];

#[derive(Default)]
pub struct Heap {
    sides: Both<Blocks>,
    next_id: u64,
}

#[derive(Default)]
struct Blocks {
    by_start: BTreeMap<u64, Block>,
    starts: FxHashMap<u64, u64>,
    /// Covers every block so far, so that most numbers are ruled out at once.
    extent: Range<u64>,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub start: u64,
    pub size: u64,
    /// Corresponding blocks have the same.
    pub id: u64,
    /// One side allocated it alone, and did not clear it.
    pub is_scratch: bool,
}

impl Heap {
    pub fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    pub fn add(&mut self, side: Side, block: Block) {
        let Blocks { by_start, starts, extent } = &mut self.sides[side];
        let start = if extent.is_empty() { block.start } else { extent.start.min(block.start) };
        *extent = start..extent.end.max(block.start + block.size + 1);
        by_start.insert(block.start, block);
        starts.insert(block.id, block.start);
    }

    pub fn remove(&mut self, side: Side, start: u64) -> Option<Block> {
        let block = self.sides[side].by_start.remove(&start)?;
        self.sides[side].starts.remove(&block.id);
        Some(block)
    }

    /// The block that a pointer leads into, or to the end of.
    pub fn block_at(&self, side: Side, address: u64) -> Option<Block> {
        let (_, &block) = self.sides[side].by_start.range(..=address).next_back()?;
        (address <= block.start + block.size).then_some(block)
    }

    /// The other side's block that corresponds to one of this side's.
    pub fn partner(&self, side: Side, block: Block) -> Option<Block> {
        let other = &self.sides[side.other()];
        other.by_start.get(other.starts.get(&block.id)?).copied()
    }

    /// Whether two values point to the same place in corresponding blocks.
    #[inline(always)]
    pub fn is_same(&mut self, values: Both<u64>) -> bool {
        self.sides.old.extent.contains(&values.old)
            && self.sides.new.extent.contains(&values.new)
            && (values.old ^ values.new).is_multiple_of(ALIGNMENT)
            && self.correspond(values)
    }

    #[inline(never)]
    fn correspond(&mut self, pointers: Both<u64>) -> bool {
        let blocks = Both::from_fn(|side| self.block_at(side, pointers[side]));
        let Some(Both { old, new }) = blocks.transpose() else { return false };
        if pointers.old - old.start != pointers.new - new.start {
            return false;
        }
        let are_single =
            self.partner(Side::Old, old).is_none() && self.partner(Side::New, new).is_none();
        if are_single {
            self.remove(Side::New, new.start);
            self.add(Side::New, Block { id: old.id, ..new });
        }
        are_single || old.id == new.id
    }

    /// Whether two words differ only because a growable array has more room on one side: they are
    /// its capacity, or its pointer while one side has no block yet. `word` reads memory.
    pub fn is_spare_capacity(
        &mut self,
        addresses: Both<u64>,
        word: impl Fn(Side, u64) -> u64,
    ) -> bool {
        if self.next_id == 0 {
            return false;
        }
        ARRAY_LAYOUTS.into_iter().any(|offsets @ [pointer, _, capacity]| {
            [capacity, pointer].into_iter().any(|own_offset| {
                self.differs_only_in_capacity(offsets.map(|offset| {
                    Both::from_fn(|it| word(it, (addresses[it] + offset).wrapping_sub(own_offset)))
                }))
            })
        })
    }

    /// A capacity is known by fitting the size that was asked of the allocator, on both sides.
    fn differs_only_in_capacity(&mut self, [pointers, lens, capacities]: [Both<u64>; 3]) -> bool {
        if !lens.agree() || capacities.agree() || lens.new > capacities.old.min(capacities.new) {
            return false;
        }
        let item_sizes = Both::from_fn(|side| {
            let size = self.sides[side].by_start.get(&pointers[side])?.size;
            size.checked_div(capacities[side]).filter(|_| size.is_multiple_of(capacities[side]))
        });
        match item_sizes.transpose() {
            Some(sizes) => sizes.agree() && self.correspond(pointers),
            None => {
                Side::BOTH.into_iter().all(|it| item_sizes[it].is_some() || capacities[it] == 0)
            }
        }
    }
}
