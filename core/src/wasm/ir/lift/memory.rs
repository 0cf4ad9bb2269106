//! Spells every memory instruction, vector and atomic ones too, as plain loads and stores around
//! computations. Whatever tracks memory then has two cases and not a hundred.

use wasmparser::MemArg;

use super::Lifter;
use crate::wasm::ir::{Access, NodeId, Op, Opcode};
use crate::wasm::module::{MemoryId, Type};

impl Lifter<'_> {
    pub(super) fn access(
        &mut self,
        opcode: Opcode,
        memarg: MemArg,
        lanes: [u8; 16],
        arity: (u32, u32),
    ) {
        let access = Access {
            memory: MemoryId::from_u32(memarg.memory),
            // A larger offset is out of bounds as well. Its low bits say whether it is aligned.
            offset: u32::try_from(memarg.offset).unwrap_or(memarg.offset as u32 | !0xff),
            bytes: 1 << memarg.max_align,
        };
        let name = opcode.name();
        if name.contains("atomic") {
            self.atomic(name, access, arity.0 as usize);
        } else if name.starts_with("v128") && access.bytes < 16 {
            self.part_of_vector(opcode, access, lanes);
        } else if arity.1 == 0 {
            self.apply(Op::Store(access), arity);
        } else {
            self.apply(Op::Load { access, signed: name.ends_with("_s") }, arity);
        }
    }

    fn part_of_vector(&mut self, opcode: Opcode, access: Access, lanes: [u8; 16]) {
        use Opcode::*;
        let (scalar, extract, replace, splat) = match access.bytes {
            1 => (Type::I32, I8x16ExtractLaneU, I8x16ReplaceLane, I8x16Splat),
            2 => (Type::I32, I16x8ExtractLaneU, I16x8ReplaceLane, I16x8Splat),
            4 => (Type::I32, I32x4ExtractLane, I32x4ReplaceLane, I32x4Splat),
            _ => (Type::I64, I64x2ExtractLane, I64x2ReplaceLane, I64x2Splat),
        };
        let name = opcode.name();
        let vector = name.ends_with("lane").then(|| self.pop());
        let address = self.pop();
        if name.contains("store") {
            let extract = Op::Compute { opcode: extract, lanes };
            let lane = self.emit(extract, Some(scalar), vector.as_slice());
            self.emit(Op::Store(access), None, &[address, lane]);
            return;
        }
        let loaded = self.load(access, scalar, address);
        let wide = Some(Type::V128);
        let mut value = if vector.is_some() || name.ends_with("zero") {
            let vector = vector.unwrap_or_else(|| self.emit(Op::Const([0; 16]), wide, &[]));
            self.emit(Op::Compute { opcode: replace, lanes }, wide, &[vector, loaded])
        } else {
            self.emit(Op::compute(splat), wide, &[loaded])
        };
        let extend = match opcode {
            V128Load8x8S => Some(I16x8ExtendLowI8x16S),
            V128Load8x8U => Some(I16x8ExtendLowI8x16U),
            V128Load16x4S => Some(I32x4ExtendLowI16x8S),
            V128Load16x4U => Some(I32x4ExtendLowI16x8U),
            V128Load32x2S => Some(I64x2ExtendLowI32x4S),
            V128Load32x2U => Some(I64x2ExtendLowI32x4U),
            _ => None,
        };
        if let Some(extend) = extend {
            value = self.emit(Op::compute(extend), wide, &[value]);
        }
        self.stack.push(value);
    }

    /// On one thread, an atomic instruction is an alignment check and ordinary accesses.
    fn atomic(&mut self, name: &str, access: Access, operand_count: usize) {
        use Opcode::*;
        let operands = self.pop_many(operand_count);
        let address = operands[0];
        let checked = if name.starts_with("memory") {
            self.aligned_if_wrapping(address, access)
        } else {
            address
        };
        self.emit(Op::CheckAlignment(access), None, &[checked]);
        if name.contains("store") {
            self.emit(Op::Store(access), None, &operands);
            return;
        }
        let is_wide = name.starts_with("i64") || name.ends_with("wait64");
        let ty = if is_wide { Type::I64 } else { Type::I32 };
        let found = self.load(access, ty, address);
        let mut binary = |narrow, wide, result, operands: [NodeId; 2]| {
            self.emit(Op::compute(if is_wide { wide } else { narrow }), Some(result), &operands)
        };
        let mut result = found;
        let stored = match name.trim_end_matches("_u").rsplit('_').next() {
            Some("add") => Some(binary(I32Add, I64Add, ty, [found, operands[1]])),
            Some("sub") => Some(binary(I32Sub, I64Sub, ty, [found, operands[1]])),
            Some("and") => Some(binary(I32And, I64And, ty, [found, operands[1]])),
            Some("or") => Some(binary(I32Or, I64Or, ty, [found, operands[1]])),
            Some("xor") => Some(binary(I32Xor, I64Xor, ty, [found, operands[1]])),
            Some("xchg") => Some(operands[1]),
            Some("cmpxchg") => {
                let is_expected = self.holds(found, operands[1], ty, access.bytes);
                let choices = [operands[2], found, is_expected];
                Some(self.emit(Op::compute(Select), Some(ty), &choices))
            }
            Some("wait32" | "wait64") => {
                let is_expected = self.holds(found, operands[1], ty, access.bytes);
                let wait = Op::Wait(access.memory);
                result = self.emit(wait, Some(Type::I32), &[is_expected, operands[2]]);
                None
            }
            Some("notify") => {
                result = self.emit(Op::Const([0; 16]), Some(Type::I32), &[]);
                None
            }
            _ => None,
        };
        if let Some(stored) = stored {
            self.emit(Op::Store(access), None, &[address, stored]);
        }
        self.stack.push(result);
    }

    /// The specification lets either trap come first. In wasmtime, a wait or a notify whose address
    /// wraps around is out of bounds, however it is aligned, and both engines must agree.
    fn aligned_if_wrapping(&mut self, address: NodeId, access: Access) -> NodeId {
        if self.module.memories[access.memory].pages.is_wide {
            return address;
        }
        let narrow = Some(Type::I32);
        let [highest, aligned] = [!access.offset, access.offset.wrapping_neg()]
            .map(|number| self.emit(Op::Const(u128::from(number).to_le_bytes()), narrow, &[]));
        let wraps = self.emit(Op::compute(Opcode::I32GtU), narrow, &[address, highest]);
        self.emit(Op::compute(Opcode::Select), narrow, &[aligned, address, wraps])
    }

    /// Whether `found` equals the low `bytes` of `expected`.
    fn holds(&mut self, found: NodeId, expected: NodeId, ty: Type, bytes: u8) -> NodeId {
        let (and, equal) = match ty {
            Type::I64 => (Opcode::I64And, Opcode::I64Eq),
            _ => (Opcode::I32And, Opcode::I32Eq),
        };
        let mask = self.emit(Op::Const(((1u128 << (8 * bytes)) - 1).to_le_bytes()), Some(ty), &[]);
        let wrapped = self.emit(Op::compute(and), Some(ty), &[expected, mask]);
        self.emit(Op::compute(equal), Some(Type::I32), &[found, wrapped])
    }

    fn load(&mut self, access: Access, ty: Type, address: NodeId) -> NodeId {
        self.emit(Op::Load { access, signed: false }, Some(ty), &[address])
    }
}
