//! Which instructions may read static data, and how to learn what they read.
//!
//! Reads are probed, because a binary does not say where one object ends and the next begins: a
//! guess from the addresses in the code would miss `table[letter - 'a']`.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use crate::wasm::ir::{Body, Bulk, NodeId, Op, Opcode};
use crate::wasm::module::{FuncId, Module, StaticData};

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

impl<'a> Reads<'a> {
    pub fn new(module: &'a Module, function: FuncId, data: &StaticData) -> Reads<'a> {
        let (body, stack_pointer) = (module.body(function), data.stack_pointer(module));
        let mut is_in_frame = SecondaryMap::with_capacity(body.nodes.len());
        for (id, node) in &body.nodes {
            is_in_frame[id] = match (node.op, body.operands(id)) {
                (Op::GlobalGet(global), _) => Some(global) == stack_pointer,
                (op, &[base, by]) => {
                    matches!(op.on_pointers(), Some(Opcode::I32Add | Opcode::I32Sub))
                        && is_in_frame[base]
                        && body.constant(by).is_some()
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
                        let start = u64::from(base as u32) + u64::from(access.offset);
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
