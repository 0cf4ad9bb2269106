//! Which instructions may read static data, and how to learn what they read.
//!
//! Reads are probed, because a binary does not say where one object ends and the next begins: a
//! guess from the addresses in the code would miss `table[letter - 'a']`.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use serde::{Deserialize, Serialize};

use crate::ir::{Body, Bulk, NodeId, Op, Opcode};
use crate::module::{ConstExpr, FuncId, GlobalId, Module, Placement};

/// A read marks the granule in which it starts, and may run on into the next.
pub const GRANULE: u64 = 8;

/// The part of the main memory from the first byte of its active segments to the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StaticData {
    /// Begins a granule early, for the reads that run on into the data.
    pub granules: Range<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Read {
    /// Its address is on top of the stack.
    Load {
        offset: u32,
        bytes: u8,
    },
    Copy,
    /// Needs no probe: whoever enters its block reads these bytes.
    Fixed(Range<u64>),
    /// Has no probe: whoever enters its block may have read anything.
    Anywhere,
}

/// One function's reads of the main memory, but for those of its own frame.
pub struct Reads<'a> {
    module: &'a Module,
    body: &'a Body,
    is_in_frame: SecondaryMap<NodeId, bool>,
}

impl StaticData {
    pub fn of(module: &Module) -> StaticData {
        let segments = module.data.values().filter_map(|data| match &data.placement {
            Placement::Active { target, offset } if Some(*target) == module.main_memory() => {
                let start = known_value(module, offset)?;
                Some(start..(start + data.bytes.len() as u64).min(1 << 32))
            }
            _ => None,
        });
        let hull = segments.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end));
        let granules =
            |it: Range<u64>| (it.start / GRANULE).saturating_sub(1)..it.end.div_ceil(GRANULE);
        StaticData { granules: hull.map(granules).unwrap_or_default() }
    }

    pub fn is_empty(&self) -> bool {
        self.granules.is_empty()
    }

    pub fn granule_count(&self) -> u32 {
        self.granules.end.saturating_sub(self.granules.start) as u32
    }

    /// The granules, counted from the first, in which a read of any of the bytes can start.
    pub fn granules_reading(&self, bytes: &Range<u64>) -> Option<Range<u32>> {
        let start = (bytes.start / GRANULE).saturating_sub(1).checked_sub(self.granules.start)?;
        let end = Some(bytes.end.div_ceil(GRANULE)).filter(|&end| end <= self.granules.end)?;
        Some(start as u32..end.saturating_sub(self.granules.start) as u32)
    }

    /// The stack pointer, unless the stack might lie among the data.
    fn stack_pointer(&self, module: &Module) -> Option<GlobalId> {
        module.stack_pointer().filter(|&global| {
            let global = &module.globals[global];
            let top = known_value(module, &global.init).filter(|_| global.import.is_none());
            top.is_some_and(|top| {
                !(self.granules.start + 2..=self.granules.end).contains(&(top / GRANULE))
            })
        })
    }
}

impl<'a> Reads<'a> {
    pub fn new(module: &'a Module, function: FuncId, data: &StaticData) -> Reads<'a> {
        let (body, stack_pointer) = (module.body(function), data.stack_pointer(module));
        let mut is_in_frame = SecondaryMap::with_capacity(body.nodes.len());
        for (id, node) in &body.nodes {
            is_in_frame[id] = match (node.op, body.operands(id)) {
                (Op::GlobalGet(global), _) => Some(global) == stack_pointer,
                (Op::Compute { opcode: Opcode::I32Add | Opcode::I32Sub, .. }, &[base, by]) => {
                    is_in_frame[base] && body.constant(by).is_some()
                }
                _ => false,
            };
        }
        Reads { module, body, is_in_frame }
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, Read)> {
        self.body.nodes.keys().filter_map(|node| Some((node, self.read(node)?)))
    }

    fn read(&self, id: NodeId) -> Option<Read> {
        let (node, main) = (&self.body.nodes[id], self.module.main_memory()?);
        let (address, read) = match (node.op, self.body.operands(id)) {
            (Op::Load { access, .. }, &[address]) if access.memory == main => {
                let read = match self.body.constant(address) {
                    Some(base) => {
                        let start = base as u64 + u64::from(access.offset);
                        Read::Fixed(start..start + u64::from(access.bytes))
                    }
                    None if takes_only_an_address(&self.module.bytes[node.offset as usize..]) => {
                        Read::Load { offset: access.offset, bytes: access.bytes }
                    }
                    None => Read::Anywhere,
                };
                (address, read)
            }
            (Op::Bulk(Bulk::MemoryCopy(_, from)), &[_, source, _]) if from == main => {
                (source, Read::Copy)
            }
            _ => return None,
        };
        (!self.is_in_frame[address]).then_some(read)
    }
}

/// The other instructions that load are the vector ones with a lane, and atomic updates and waits.
fn takes_only_an_address(instruction: &[u8]) -> bool {
    matches!(
        instruction,
        [0x28..=0x35, ..] | [0xfd, 0..=10 | 92 | 93, ..] | [0xfe, 0x10..=0x16, ..]
    )
}

/// Nothing if it depends on an import, which a test may supply.
pub(crate) fn known_value(module: &Module, expr: &ConstExpr) -> Option<u64> {
    let is_known = std::cell::Cell::new(true);
    let global = |id: GlobalId| {
        let global = &module.globals[id];
        let value = known_value(module, &global.init).filter(|_| global.import.is_none());
        is_known.set(is_known.get() && value.is_some());
        value.unwrap_or(0).into()
    };
    Some(expr.evaluate(global, |_| 0) as u64).filter(|_| is_known.get())
}
