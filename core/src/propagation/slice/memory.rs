//! Which loads and stores have a fixed place, and whether a pointer could reach that place too.
//!
//! This assumes, as compilers do, that a pointer stays inside the object that it was made from.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::wasm::ir::{Body, NodeId, Op, Opcode};
use crate::wasm::module::{ConstOp, Module};

/// The fixed places in one function's frame, counted from the stack pointer at its entry.
pub struct Frame {
    offsets: SecondaryMap<NodeId, Option<i64>>,
    /// Some address in the frame is kept, passed on or computed with. Nothing marks where one
    /// variable ends, so that exposes them all.
    pub is_exposed: bool,
}

impl Frame {
    /// `only_reads` picks the calls that neither keep a pointer nor write through it.
    pub fn new(module: &Module, body: &Body, only_reads: impl Fn(Op) -> bool) -> Frame {
        let mut frame = Frame { offsets: SecondaryMap::new(), is_exposed: false };
        let Some(pointer) = module.stack_pointer() else { return frame };
        // A second read may see another value, and reach the same slots by other offsets.
        if body.nodes.values().filter(|node| node.op == Op::GlobalGet(pointer)).count() != 1 {
            return frame;
        }
        for (id, node) in &body.nodes {
            let operands = body.operands(id);
            let moved = |sign: i64| {
                let by = body.constant(operands[1])? as i32;
                Some(frame.offsets[operands[0]]? + sign * i64::from(by))
            };
            let offset = match node.op {
                Op::GlobalGet(global) if global == pointer => Some(0),
                op if op.on_pointers() == Some(Opcode::I32Add) => moved(1),
                op if op.on_pointers() == Some(Opcode::I32Sub) => moved(-1),
                _ => None,
            };
            frame.offsets[id] = offset;
            if offset.is_none() && node.op != Op::GlobalSet(pointer) && !only_reads(node.op) {
                let is_access = matches!(node.op, Op::Load { .. } | Op::Store(_));
                let values = &operands[usize::from(is_access)..];
                frame.is_exposed |= values.iter().any(|&value| frame.offsets[value].is_some());
            }
        }
        frame
    }

    /// The bytes of the frame that an access covers. Those above it are the caller's.
    pub fn bytes(&self, address: NodeId, offset: u32, len: u8) -> Option<Range<i64>> {
        let start = self.offsets[address]? + i64::from(offset);
        Some(start..start + i64::from(len)).filter(|bytes| bytes.end <= 0)
    }
}

/// The static scalars whose address is never taken. Only debug information can tell them from the
/// fields and elements of something larger.
pub struct Scalars {
    starts: FxHashSet<u32>,
}

impl Scalars {
    pub fn new(module: &Module) -> Scalars {
        let mut whole = BTreeSet::new();
        let mut numbers = FxHashSet::default();
        for function in module.functions.keys() {
            let body = module.body(function);
            for (id, node) in &body.nodes {
                let mut values = body.operands(id);
                if let Op::Load { access, .. } | Op::Store(access) = node.op {
                    let base = body.constant(values[0]);
                    let start = access.offset.wrapping_add(base.unwrap_or(0) as u32);
                    let bytes = start..start.wrapping_add(access.bytes.into());
                    if base.is_some() && is_variable(module, &bytes) {
                        whole.insert((bytes.start, bytes.end));
                    } else {
                        numbers.insert(start);
                    }
                    values = &values[1..];
                }
                numbers.extend(values.iter().filter_map(|&it| body.constant(it)).flat_map(words));
            }
        }
        for op in module.globals.values().flat_map(|global| &global.init.0) {
            if let ConstOp::Bits(bits) = *op {
                numbers.extend(words(bits));
            }
        }
        let extent = whole.first().zip(whole.last()).map_or(0..0, |(low, high)| low.0..high.1);
        let data = module.data.keys().flat_map(|data| module.data_bytes(data).array_windows());
        numbers.extend(data.map(|word| u32::from_le_bytes(*word)).filter(|it| extent.contains(it)));
        whole.retain(|&(start, end)| !(start..end).any(|address| numbers.contains(&address)));
        Scalars { starts: whole.into_iter().map(|(start, _)| start).collect() }
    }

    pub fn starts_at(&self, address: u64) -> bool {
        u32::try_from(address).is_ok_and(|address| self.starts.contains(&address))
    }
}

fn is_variable(module: &Module, bytes: &Range<u32>) -> bool {
    module.variable_at(bytes.start).is_some_and(|variable| variable.bytes == *bytes)
}

/// A wide constant can hold several addresses.
fn words(bits: u128) -> [u32; 4] {
    [0, 32, 64, 96].map(|shift| (bits >> shift) as u32)
}
