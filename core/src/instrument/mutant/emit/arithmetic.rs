//! Computes an operator as the source language would, for integers of any width up to 64 bits.
//!
//! Integers are computed as `i64` and floats as `f64`. Rounding an `f64` sum, product or quotient of
//! two `f32` values gives the same as computing it in `f32`.

use wasm_encoder::{BlockType, InstructionSink, MemArg, ValType};

use crate::instrument::mutant::hook::{Effect, Input, Number, Operands};
use crate::instrument::mutant::operators::Operator;
use crate::instrument::mutant::schema::SAMPLE_WORDS;
use crate::wasm::ir::Access;
use crate::wasm::module::Type;

/// The locals of a helper, after its two parameters.
const LEFT: u32 = 2;
const RIGHT: u32 = 3;
const RESULT: u32 = 4;
const CLOSENESS: u32 = 5;
const FLAG: u32 = 6;

/// Stands for the fact that [`LEFT`] and [`RIGHT`] hold the operands.
#[derive(Clone, Copy)]
pub struct Registers(Number);

impl Registers {
    pub fn types(number: Number) -> [ValType; 5] {
        let wide = if number.is_float() { ValType::F64 } else { ValType::I64 };
        [wide, wide, wide, ValType::I64, ValType::I32]
    }

    pub fn load(
        code: &mut InstructionSink<'_>,
        Operands { number, inputs }: Operands,
    ) -> Registers {
        let registers = Registers(number);
        for (input, local) in inputs.into_iter().zip([LEFT, RIGHT]) {
            match input {
                Input::Stack(param) => registers.widen(code.local_get(param)),
                Input::Constant(bits) if number.is_float() => {
                    _ = code.f64_const(f64::from_bits(bits as u64).into())
                }
                Input::Constant(value) => registers.wrap(code.i64_const(value)),
            }
            code.local_set(local);
        }
        registers
    }

    /// Computes what a mutant makes of the operands, and pushes whether it would trap.
    pub fn compute(
        self,
        code: &mut InstructionSink<'_>,
        original: Operator,
        effect: Effect,
        is_checked: bool,
    ) {
        use Operator::*;
        let operator = if let Effect::Operator(other) = effect { other } else { original };
        if let Effect::Increment { side, .. } = effect {
            let local = [LEFT, RIGHT][side];
            code.local_get(local).i64_const(1).i64_add().local_set(local);
        }
        if self.0.is_float() {
            code.local_get(LEFT).local_get(RIGHT);
            match operator {
                Add => code.f64_add(),
                Sub => code.f64_sub(),
                Mul => code.f64_mul(),
                _ => code.f64_div(),
            };
            code.local_set(RESULT).i32_const(0);
            return;
        }
        code.i32_const(0).local_set(FLAG).local_get(LEFT);
        match operator {
            Div | Rem => self.safe_divisor(code, LEFT, RIGHT),
            Shl | Shr => _ = code.local_get(RIGHT).i64_const((self.0.bits - 1).into()).i64_and(),
            _ => _ = code.local_get(RIGHT),
        }
        match (operator, self.0.is_signed) {
            (Add, _) => code.i64_add(),
            (Sub, _) => code.i64_sub(),
            (Mul, _) => code.i64_mul(),
            (Div, true) => code.i64_div_s(),
            (Div, false) => code.i64_div_u(),
            (Rem, true) => code.i64_rem_s(),
            (Rem, false) => code.i64_rem_u(),
            (And, _) => code.i64_and(),
            (Or, _) => code.i64_or(),
            (Xor, _) => code.i64_xor(),
            (Shl, _) => code.i64_shl(),
            (Shr, true) => code.i64_shr_s(),
            (Shr, false) => code.i64_shr_u(),
        };
        code.local_set(RESULT);
        match operator {
            Add | Sub | Mul if is_checked => self.overflows(code, operator),
            _ => _ = code.local_get(FLAG),
        }
        self.wrap(code.local_get(RESULT));
        code.local_set(RESULT);
    }

    pub fn push_result(self, code: &mut InstructionSink<'_>) {
        code.local_get(RESULT);
        match self.0.ty {
            Type::I32 => _ = code.i32_wrap_i64(),
            Type::F32 => _ = code.f32_demote_f64(),
            _ => {}
        }
    }

    /// Takes a value of the instruction's type, and pushes whether the result is another.
    pub fn differs_from_result(self, code: &mut InstructionSink<'_>) {
        self.widen(code);
        self.to_bits(code);
        self.push_result(code);
        self.widen(code);
        self.to_bits(code);
        code.i64_ne();
    }

    pub fn are_equal(self, code: &mut InstructionSink<'_>) {
        code.local_get(LEFT).local_get(RIGHT);
        _ = if self.0.is_float() { code.f64_eq() } else { code.i64_eq() };
    }

    /// Keeps the operands at `address`, unless some on the same side were closer to each other.
    pub fn sample(self, code: &mut InstructionSink<'_>, address: u32, memory: u32) {
        let word = |index: u32| MemArg {
            offset: (address + 8 * index).into(),
            align: 3,
            memory_index: memory,
        };
        self.is_less(code.local_get(LEFT).local_get(RIGHT));
        code.local_set(FLAG);
        if self.0.is_float() {
            // A NaN's bits depend on the engine, so it counts as infinitely far and is not kept.
            code.local_get(LEFT)
                .local_get(RIGHT)
                .f64_sub()
                .f64_abs()
                .local_tee(RESULT)
                .i64_reinterpret_f64();
            code.i64_const(-1).local_get(RESULT).local_get(RESULT).f64_eq().select();
        } else {
            code.local_get(RIGHT)
                .local_get(LEFT)
                .i64_sub()
                .local_get(LEFT)
                .local_get(RIGHT)
                .i64_sub();
            code.local_get(FLAG).select();
        }
        code.i64_const(-1).i64_xor().local_set(CLOSENESS);
        code.local_get(FLAG).i32_eqz().i32_const(8 * SAMPLE_WORDS as i32).i32_mul().local_tee(FLAG);
        code.i64_load(word(0)).local_get(CLOSENESS).i64_lt_u().if_(BlockType::Empty);
        code.local_get(FLAG).local_get(CLOSENESS).i64_store(word(0));
        for (index, local) in [(1, LEFT), (2, RIGHT)] {
            self.to_bits(code.local_get(FLAG).local_get(local));
            code.i64_store(word(index));
        }
        code.end();
    }

    /// Pushes the divisor, or 1 where dividing by it would trap. [`FLAG`] says which.
    fn safe_divisor(self, code: &mut InstructionSink<'_>, dividend: u32, divisor: u32) {
        code.i64_const(1).local_get(divisor).local_get(divisor).i64_eqz();
        if self.0.is_signed {
            code.local_get(divisor).i64_const(-1).i64_eq();
            code.local_get(dividend).i64_const(-1 << (self.0.bits - 1)).i64_eq().i32_and().i32_or();
        }
        code.local_tee(FLAG).select();
    }

    /// Pushes whether [`RESULT`] is not the exact sum, difference or product.
    fn overflows(self, code: &mut InstructionSink<'_>, operator: Operator) {
        match operator {
            _ if self.0.bits < 64 => {
                self.wrap(code.local_get(RESULT));
                code.local_get(RESULT).i64_ne();
            }
            Operator::Mul => {
                self.safe_divisor(code.local_get(RESULT), RESULT, RIGHT);
                _ = if self.0.is_signed { code.i64_div_s() } else { code.i64_div_u() };
                code.local_get(LEFT).i64_ne().local_get(FLAG).i32_eqz().i32_and();
            }
            // Adding a positive number must give more, and adding a negative one less.
            _ => {
                let (lower, upper) =
                    if operator == Operator::Add { (LEFT, RESULT) } else { (RESULT, LEFT) };
                self.is_less(code.local_get(upper).local_get(lower));
                self.is_less(code.local_get(RIGHT).i64_const(0));
                code.i32_ne();
            }
        }
    }

    fn is_less(self, code: &mut InstructionSink<'_>) {
        match self.0.is_signed {
            _ if self.0.is_float() => code.f64_lt(),
            true => code.i64_lt_s(),
            false => code.i64_lt_u(),
        };
    }

    /// From the instruction's type to that of the registers.
    fn widen(self, code: &mut InstructionSink<'_>) {
        match self.0.ty {
            Type::I32 => self.wrap(code.i64_extend_i32_u()),
            Type::I64 => self.wrap(code),
            Type::F32 => _ = code.f64_promote_f32(),
            _ => {}
        }
    }

    /// Brings an `i64` into the range of the source's type.
    fn wrap(self, code: &mut InstructionSink<'_>) {
        match (self.0.bits, self.0.is_signed) {
            (8, true) => code.i64_extend8_s(),
            (16, true) => code.i64_extend16_s(),
            (32, true) => code.i64_extend32_s(),
            (bits @ ..64, _) => code.i64_const((1 << bits) - 1).i64_and(),
            _ => code,
        };
    }

    fn to_bits(self, code: &mut InstructionSink<'_>) {
        if self.0.is_float() {
            code.i64_reinterpret_f64();
        }
    }
}

/// Pushes whether storing the helper's second parameter at its first would alter memory.
pub fn changes_memory(code: &mut InstructionSink<'_>, ty: Type, access: Access) {
    let at =
        MemArg { offset: access.offset.into(), align: 0, memory_index: access.memory.as_u32() };
    code.local_get(0);
    match access.bytes {
        1 => code.i64_load8_u(at),
        2 => code.i64_load16_u(at),
        4 => code.i64_load32_u(at),
        _ => code.i64_load(at),
    };
    code.local_get(1);
    match ty {
        Type::I32 => code.i64_extend_i32_u(),
        Type::F32 => code.i32_reinterpret_f32().i64_extend_i32_u(),
        Type::F64 => code.i64_reinterpret_f64(),
        _ => code,
    };
    code.i64_const((u64::MAX >> (64 - 8 * u32::from(access.bytes))) as i64).i64_and().i64_ne();
}
