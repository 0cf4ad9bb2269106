//! Adds code to a module that notes which blocks a test enters and which static data it reads.
//!
//! A probe stores one byte to a memory that is added for the purpose, so the program's own memory,
//! indices and outputs stay as they are. Every engine runs the same probed module, and so finds the
//! same coverage.

mod blocks;
mod comparisons;
mod compilable;
mod marks;
mod reads;

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use serde::{Deserialize, Serialize};
use wasm_encoder::{InstructionSink, MemArg};

pub use blocks::Blocks;
pub use comparisons::{can_probe_comparison, end_of_side};
pub use compilable::{Compilable, memory_export};
pub use marks::{CoverageBitmap, Marks, Word};
pub use reads::{Read, Reads};

use super::splice::{self, Splice};
use crate::wasm::ir::{BlockId, NodeId};
use crate::wasm::module::{
    FuncId, GRANULE, LoadError, MemoryId, Module, PAGE_BYTES, StaticData, Type,
};

/// The unit of code whose coverage is noted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Entity {
    #[default]
    Block,
    Function,
}

/// What to add to a module.
#[derive(Clone, Default)]
pub struct Plan {
    pub entity: Option<Entity>,
    /// Whether to note the static data that is read.
    pub reads: bool,
    /// Instructions, by function and offset, that are the entities if `entity` names none. In order.
    pub points: Vec<(FuncId, u32)>,
    /// Comparisons that note how close their operands come.
    pub comparisons: Vec<(FuncId, NodeId)>,
}

/// What each mark stands for: first the entities, then the granules of static data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProbeMap {
    /// The file offset at which each entity starts, in ascending order.
    pub entities: Vec<u32>,
    pub data: StaticData,
}

pub struct Probes {
    /// Has the same indices as the original, and no debug information.
    pub module: Arc<Module>,
    pub probe_map: ProbeMap,
    /// Holds a byte for each entity, then one for each granule of the main memory.
    pub memory: Option<MemoryId>,
    /// By entity: its only predecessor, if that has no probe and counts as entered whenever this is.
    implies: Vec<Option<u32>>,
    /// See [`Probes::of_flags`].
    values: u32,
}

impl Plan {
    /// Enough to tell which blocks a test enters.
    pub fn blocks() -> Plan {
        Plan { entity: Some(Entity::Block), ..Plan::default() }
    }
}

impl Probes {
    pub fn new(module: &Module, plan: &Plan) -> Result<Probes, LoadError> {
        let data = if plan.reads { StaticData::of(module) } else { StaticData::default() };
        let mut builder = Builder {
            splice: Splice::default(),
            probe_map: ProbeMap { entities: Vec::new(), data },
            implies: Vec::new(),
            memory: Probes::memory_index(module),
        };
        let defined =
            || module.functions.keys().filter(|&it| module.functions[it].import.is_none());
        match plan.entity {
            Some(Entity::Block) => defined().for_each(|it| builder.probe_blocks(module, it)),
            Some(Entity::Function) => defined().for_each(|it| builder.probe_entry(module, it)),
            None => plan.points.iter().for_each(|&(function, offset)| {
                let entity = builder.add_entity(offset);
                builder.probe(function, entity);
            }),
        }
        plan.comparisons
            .iter()
            .for_each(|&(function, node)| builder.probe_comparison(module, function, node));
        let mut bytes = builder.probe_map.entities.len() as u64;
        if !builder.probe_map.data.is_empty() {
            defined().for_each(|function| builder.probe_reads(module, function));
            bytes += (1 << 32) / GRANULE + PAGE_BYTES;
        }

        let Builder { splice, probe_map, implies, .. } = builder;
        Probes::load(module, splice, bytes, probe_map, implies)
    }

    /// For probes that set flags of their own, a byte each, and after them store 64-bit values. A run
    /// gives each value as one [`Word`] of its marks. The number of flags is a multiple of 64.
    pub(super) fn of_flags(
        module: &Module,
        splice: Splice,
        flags: u32,
        values: u32,
    ) -> Result<Probes, LoadError> {
        let probe_map = ProbeMap { entities: vec![0; flags as usize], ..ProbeMap::default() };
        let bytes = u64::from(flags) + 8 * u64::from(values);
        let probes = Probes::load(module, splice, bytes, probe_map, vec![None; flags as usize])?;
        Ok(Probes { values, ..probes })
    }

    /// A module without a memory gets an empty one first, so that WASI never takes that of the probes.
    pub(super) fn memory_index(module: &Module) -> u32 {
        module.memories.len().max(1) as u32
    }

    fn load(
        module: &Module,
        mut splice: Splice,
        bytes: u64,
        probe_map: ProbeMap,
        implies: Vec<Option<u32>>,
    ) -> Result<Probes, LoadError> {
        if bytes > 0 {
            splice.memories.extend(module.memories.is_empty().then_some(0));
            splice.memories.push(bytes.div_ceil(PAGE_BYTES));
        }
        let memory = (bytes > 0).then(|| MemoryId::from_u32(Probes::memory_index(module)));
        Ok(Probes { module: Arc::new(splice.load(module)?), probe_map, memory, implies, values: 0 })
    }

    /// How many bytes at the start of [`Probes::memory`] hold all that [`Probes::marks`] reads.
    pub fn used_bytes(&self) -> u64 {
        self.probe_map.entities.len() as u64
            + self.probe_map.data.granules.end
            + 8 * u64::from(self.values)
    }

    /// Completes a bitmap with what the probes stored during a test.
    pub fn marks(&self, mut bitmap: CoverageBitmap, stored: &[u8]) -> Marks {
        let (entities, granules) = stored.split_at(self.probe_map.entities.len());
        marks::for_each_nonzero(entities, |entered| {
            let mut entity = Some(entered);
            while let Some(new) = entity.filter(|&it| bitmap.insert(it)) {
                entity = self.implies[new as usize];
            }
        });
        let Range { start, end } = self.probe_map.data.granules;
        marks::for_each_nonzero(&granules[start as usize..end as usize], |granule| {
            bitmap.insert(entities.len() as u32 + granule);
        });
        let mut marks = bitmap.finish();
        let values =
            granules.as_chunks().0[..self.values as usize].iter().zip(entities.len() as u32 / 64..);
        let values = values.map(|(&bytes, index)| Word { index, bits: u64::from_le_bytes(bytes) });
        marks.0.extend(values.filter(|word| word.bits != 0));
        marks
    }
}

impl ProbeMap {
    pub fn mark_count(&self) -> u32 {
        self.entities.len() as u32 + self.data.granule_count()
    }

    /// Whether it could have been made for the module.
    pub fn fits(&self, module: &Module) -> bool {
        self.entities.is_sorted() && self.data == StaticData::of(module)
    }

    pub fn entity_at(&self, offset: u32) -> Option<u32> {
        self.entities.binary_search(&offset).ok().map(|index| index as u32)
    }

    pub fn mark_of_granule(&self, granule: u64) -> Option<u32> {
        let granules = &self.data.granules;
        granules
            .contains(&granule)
            .then(|| self.entities.len() as u32 + (granule - granules.start) as u32)
    }

    /// A test that reads any of these bytes sets at least one of these marks. Nothing for bytes
    /// outside the static data, whose reads are not noted.
    pub fn marks_of_bytes(&self, bytes: &Range<u64>) -> Option<Range<u32>> {
        let Range { start, end } = self.data.granules_reading(bytes)?;
        Some(self.entities.len() as u32 + start..self.entities.len() as u32 + end)
    }
}

struct Builder {
    splice: Splice,
    probe_map: ProbeMap,
    implies: Vec<Option<u32>>,
    memory: u32,
}

impl Builder {
    fn probe_entry(&mut self, module: &Module, function: FuncId) {
        let entity = self.add_entity(Blocks::entry_offset(module, function));
        self.probe(function, entity);
    }

    fn probe_blocks(&mut self, module: &Module, function: FuncId) {
        let blocks = Blocks::new(module, function);
        let mut entities = SecondaryMap::<BlockId, u32>::new();
        blocks.offsets().for_each(|(block, offset)| entities[block] = self.add_entity(offset));
        for (block, _) in blocks.offsets() {
            if blocks.is_implied(block) {
                for &successor in &blocks.cfg.blocks[block].successors {
                    self.implies[entities[successor] as usize] = Some(entities[block]);
                }
            } else {
                self.probe(function, entities[block]);
            }
        }
    }

    fn add_entity(&mut self, offset: u32) -> u32 {
        self.probe_map.entities.push(offset);
        self.implies.push(None);
        self.implies.len() as u32 - 1
    }

    fn probe(&mut self, function: FuncId, entity: u32) {
        let flag = MemArg { offset: entity.into(), align: 0, memory_index: self.memory };
        let offset = self.probe_map.entities[entity as usize];
        self.splice
            .insert(function, offset, |code| code.i32_const(0).i32_const(1).i32_store8(flag));
    }

    fn probe_reads(&mut self, module: &Module, function: FuncId) {
        let reads = Reads::new(module, function, &self.probe_map.data);
        let (scratch, body) = (splice::Scratch::of(module, function), module.body(function));
        // An operand's local. One that is wide and loses bits as an `i32` is out of bounds.
        let local = |node, operand: usize| match body.nodes[body.operands(node)[operand]].ty {
            Some(Type::I64) => (scratch.wide[operand % 2], true),
            _ => (scratch.narrow[operand % 2], false),
        };
        let (first, memory) = (self.probe_map.entities.len() as u64, self.memory);
        let offset_of = |node: NodeId| body.nodes[node].offset;
        for (node, read) in reads.iter() {
            match read {
                // The load's offset is folded into that of the probe's store, which saves an addition.
                Read::Load { offset, bytes } => {
                    self.splice.insert(function, offset_of(node), |code| {
                        let (whole, rest) =
                            (u64::from(offset) / GRANULE, u64::from(offset) % GRANULE);
                        let flag = MemArg { offset: first + whole, align: 0, memory_index: memory };
                        let address = local(node, 0);
                        get_narrow(code.local_tee(address.0), address);
                        if rest > 0 {
                            code.i32_const(rest as i32).i32_add();
                        }
                        match u64::from(bytes) > GRANULE {
                            true => to_granules(code).i32_const(0x101).i32_store16(flag),
                            false => to_granules(code).i32_const(1).i32_store8(flag),
                        }
                    })
                }
                Read::Copy => self.splice.insert(function, offset_of(node), |code| {
                    let (address, len) = (local(node, 1), local(node, 2));
                    get_narrow(code.local_set(len.0).local_tee(address.0), address);
                    get_narrow(
                        to_granules(code).i32_const(first as i32).i32_add().i32_const(1),
                        len,
                    );
                    to_granules(code).i32_const(1).i32_add().memory_fill(memory).local_get(len.0)
                }),
                Read::Fixed(_) | Read::Anywhere => continue,
            }
            self.splice.add_scratch_locals(function);
        }
    }
}

fn get_narrow(code: &mut InstructionSink<'_>, (local, is_wide): (u32, bool)) {
    code.local_get(local);
    if is_wide {
        code.i32_wrap_i64();
    }
}

fn to_granules<'a, 'b>(code: &'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b> {
    code.i32_const(GRANULE.ilog2() as i32).i32_shr_u()
}
