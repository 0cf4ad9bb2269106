//! A comparison probe marks how close the operands came, and from which side.

use wasm_encoder::{InstructionSink, MemArg};

use super::{Builder, ProbeMap};
use crate::instrument::splice;
use crate::wasm::ir::{NodeId, Op};
use crate::wasm::module::{FuncId, Module, Type};

/// A reading is the number of bits in the gap, up to the last of these. Equal operands read 0.
const READINGS_A_SIDE: u32 = 16;
/// Readings are entities that follow all others and have no code of their own.
const NO_OFFSET: u32 = u32::MAX;
/// From `i32.eq` to `f64.ge`.
const COMPARISON_OPCODES: std::ops::RangeInclusive<u8> = 0x46..=0x66;

/// Whether a node is an instruction that compares two numbers.
pub fn can_probe_comparison(module: &Module, function: FuncId, id: NodeId) -> bool {
    let body = module.body(function);
    let node = &body.nodes[id];
    matches!(node.op, Op::Compute { opcode, .. } if opcode.is_comparison())
        && body.operands(id).len() == 2
        && COMPARISON_OPCODES.contains(&module.bytes[node.offset as usize])
}

/// The mark after the farthest reading on the side of a given one.
pub fn end_of_side(first_comparison_mark: u32, mark: u32) -> u32 {
    first_comparison_mark + (mark - first_comparison_mark + 1).next_multiple_of(READINGS_A_SIDE)
}

impl ProbeMap {
    pub fn comparison_marks(&self) -> std::ops::Range<u32> {
        self.entities.partition_point(|&it| it < NO_OFFSET) as u32..self.entities.len() as u32
    }
}

impl Builder {
    pub(super) fn probe_comparison(&mut self, module: &Module, function: FuncId, node: NodeId) {
        let first = self.probe_map.entities.len() as u64;
        (0..2 * READINGS_A_SIDE).for_each(|_| _ = self.add_entity(NO_OFFSET));
        let flag = MemArg { offset: first, align: 0, memory_index: self.memory };
        let body = module.body(function);
        let ty = body.nodes[body.operands(node)[0]].ty.expect("an operand has a value");
        let [left, right, gap] = splice::Scratch::of(module, function).wide;
        // Floats are compared by their exponents and the first twelve bits of their fractions.
        let ignored_bits = match ty {
            Type::F32 => 11,
            Type::F64 => 40,
            _ => 0,
        };
        let widest = (1 << (READINGS_A_SIDE - 1)) - 1;
        self.splice.add_scratch_locals(function);
        self.splice.insert(function, body.nodes[node].offset, |code| {
            to_bits(code, ty).local_set(right);
            to_bits(code, ty).local_tee(left).local_get(right).i64_sub();
            code.i64_const(ignored_bits).i64_shr_s().local_tee(gap);
            code.i64_const(63).i64_shr_u().i64_const(READINGS_A_SIDE.into()).i64_mul();
            code.i64_const(64).i64_add();
            code.local_get(gap).local_get(gap).i64_const(63).i64_shr_s().i64_xor().local_tee(gap);
            code.i64_const(widest).local_get(gap).i64_const(widest).i64_lt_u().select();
            code.i64_clz().i64_sub().i32_wrap_i64().i32_const(1).i32_store8(flag);
            from_bits(code.local_get(left), ty);
            from_bits(code.local_get(right), ty)
        });
    }
}

fn to_bits<'a, 'b>(code: &'a mut InstructionSink<'b>, ty: Type) -> &'a mut InstructionSink<'b> {
    match ty {
        Type::I32 => code.i64_extend_i32_s(),
        Type::F32 => code.i32_reinterpret_f32().i64_extend_i32_s(),
        Type::F64 => code.i64_reinterpret_f64(),
        _ => code,
    }
}

fn from_bits<'a, 'b>(code: &'a mut InstructionSink<'b>, ty: Type) -> &'a mut InstructionSink<'b> {
    match ty {
        Type::I32 => code.i32_wrap_i64(),
        Type::F32 => code.i32_wrap_i64().f32_reinterpret_i32(),
        Type::F64 => code.f64_reinterpret_i64(),
        _ => code,
    }
}
