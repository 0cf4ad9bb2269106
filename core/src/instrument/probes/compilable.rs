//! Prepares a module for wasmtime. It exports every memory, so that the host can read them, and
//! makes NaNs canonical, so that results are the interpreter's on any hardware.
//!
//! Cranelift's own NaN canonicalisation was declined: it adds a comparison and a select to every
//! float result, which doubles the time of float code.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use wasm_encoder::{BlockType, ExportKind, InstructionSink};

use crate::instrument::splice::{Scratch, Splice};
use crate::wasm::ir::{Node, Op};
use crate::wasm::module::{FuncId, MemoryId, Module};

/// From `ceil` to `max`. `abs`, `neg` and `copysign` only move bits.
const F32_ARITHMETIC: RangeInclusive<u8> = 0x8d..=0x97;
const F64_ARITHMETIC: RangeInclusive<u8> = 0x9b..=0xa5;
const FLOAT_COMPARISONS: RangeInclusive<u8> = 0x5b..=0x66;
const DEMOTE: u8 = 0xb6;
const PROMOTE: u8 = 0xbb;
const VECTOR_PREFIX: u8 = 0xfd;

pub struct Compilable {
    /// Every memory is under its [`memory_export`], and scalar arithmetic gives the canonical NaN.
    pub bytes: Vec<u8>,
    /// Their NaNs are left to the compiler.
    pub has_vectors: bool,
}

#[derive(Clone, Copy)]
enum Float {
    F32,
    F64,
}

impl Compilable {
    pub fn new(module: &Module) -> Compilable {
        let (mut splice, mut has_vectors) = (Splice::default(), false);
        let export = |it| (memory_export(it), ExportKind::Memory, it.as_u32());
        splice.exports = module.memories.keys().map(export).collect();
        for function in module.functions.keys().filter(|&it| module.functions[it].import.is_none())
        {
            let mut has_floats = false;
            for offset in module.instructions(function).map(|(_, bytes)| bytes.start) {
                has_vectors |= module.bytes[offset] == VECTOR_PREFIX;
                has_floats |= computes(module.bytes[offset]).is_some();
            }
            if has_floats {
                canonicalize_nans(&mut splice, module, function);
            }
        }
        Compilable { bytes: splice.apply(module), has_vectors }
    }
}

pub fn memory_export(memory: MemoryId) -> String {
    format!("wasm-ripple:memory:{}", memory.as_u32())
}

fn computes(opcode: u8) -> Option<Float> {
    if F32_ARITHMETIC.contains(&opcode) || opcode == DEMOTE {
        Some(Float::F32)
    } else {
        (F64_ARITHMETIC.contains(&opcode) || opcode == PROMOTE).then_some(Float::F64)
    }
}

/// A NaN's bits do not matter while it goes only into more arithmetic, or into a comparison.
fn canonicalize_nans(splice: &mut Splice, module: &Module, function: FuncId) {
    let (body, locals) = (module.body(function), Scratch::of(module, function).floats);
    let opcode = |node: &Node| {
        matches!(node.op, Op::Compute { .. }).then(|| module.bytes[node.offset as usize])
    };
    let hides_bits = |it: u8| computes(it).is_some() || FLOAT_COMPARISONS.contains(&it);
    let users = body.nodes.iter().filter(|(_, node)| !opcode(node).is_some_and(hides_bits));
    let shown = BTreeSet::from_iter(users.flat_map(|(user, _)| body.operands(user)));
    for node in shown.into_iter().map(|&it| &body.nodes[it]) {
        if let Some(float) = opcode(node).and_then(computes) {
            splice.add_scratch_locals(function);
            splice.insert(function, node.offset + 1, |code| {
                canonicalize_nan(code, float, locals[float as usize])
            });
        }
    }
}

/// Makes the value on top of the stack canonical if it is a NaN.
fn canonicalize_nan<'a, 'b>(
    code: &'a mut InstructionSink<'b>,
    float: Float,
    local: u32,
) -> &'a mut InstructionSink<'b> {
    code.local_tee(local).local_get(local);
    match float {
        Float::F32 => code.f32_ne().if_(BlockType::Empty).f32_const(f32::NAN.into()),
        Float::F64 => code.f64_ne().if_(BlockType::Empty).f64_const(f64::NAN.into()),
    };
    code.local_set(local).end().local_get(local)
}
