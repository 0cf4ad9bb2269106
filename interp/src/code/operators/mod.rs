//! The meaning of each operator, as a function of register contents. `wasmi_core` supplies it.
//!
//! A register holds 64 bits. A 32-bit value is zero-extended, a reference is zero when null, and a
//! vector takes two registers.

pub mod vector;

use ripple_core::suite::outputs::Trap;
use wasmi_core::TrapCode;

/// Passes the list of scalar operators to a macro: unary, then binary, then the comparisons that
/// fuse with a jump. Each entry names the wasm opcodes that mean the same on registers.
macro_rules! for_each_operator {
    ($receiver:ident) => {
        $receiver! {
            unary {
                I64Eqz | I32Eqz | RefIsNull => i64_eqz,
                I32Clz => i32_clz,
                I32Ctz => i32_ctz,
                I64Clz => i64_clz,
                I64Ctz => i64_ctz,
                I64Popcnt | I32Popcnt => i64_popcnt,
                I32Extend8S => i32_extend8_s,
                I32Extend16S => i32_extend16_s,
                I64Extend8S => i64_extend8_s,
                I64Extend16S => i64_extend16_s,
                I64Extend32S | I64ExtendI32S => i64_extend32_s,
                I32WrapI64 | I64ExtendI32U | I32ReinterpretF32 | F32ReinterpretI32 => i32_wrap_i64,
                I64ReinterpretF64 | F64ReinterpretI64 | AnyConvertExtern | ExternConvertAny => i64_reinterpret_f64,
                F32Abs => f32_abs,
                F32Neg => f32_neg,
                F32Ceil => f32_ceil,
                F32Floor => f32_floor,
                F32Trunc => f32_trunc,
                F32Nearest => f32_nearest,
                F32Sqrt => f32_sqrt,
                F64Abs => f64_abs,
                F64Neg => f64_neg,
                F64Ceil => f64_ceil,
                F64Floor => f64_floor,
                F64Trunc => f64_trunc,
                F64Nearest => f64_nearest,
                F64Sqrt => f64_sqrt,
                F32DemoteF64 => f32_demote_f64,
                F64PromoteF32 => f64_promote_f32,
                F32ConvertI32S => f32_convert_i32_s,
                F32ConvertI32U => f32_convert_i32_u,
                F32ConvertI64S => f32_convert_i64_s,
                F32ConvertI64U => f32_convert_i64_u,
                F64ConvertI32S => f64_convert_i32_s,
                F64ConvertI32U => f64_convert_i32_u,
                F64ConvertI64S => f64_convert_i64_s,
                F64ConvertI64U => f64_convert_i64_u,
                I32TruncF32S => i32_trunc_f32_s,
                I32TruncF32U => i32_trunc_f32_u,
                I32TruncF64S => i32_trunc_f64_s,
                I32TruncF64U => i32_trunc_f64_u,
                I64TruncF32S => i64_trunc_f32_s,
                I64TruncF32U => i64_trunc_f32_u,
                I64TruncF64S => i64_trunc_f64_s,
                I64TruncF64U => i64_trunc_f64_u,
                I32TruncSatF32S => i32_trunc_sat_f32_s,
                I32TruncSatF32U => i32_trunc_sat_f32_u,
                I32TruncSatF64S => i32_trunc_sat_f64_s,
                I32TruncSatF64U => i32_trunc_sat_f64_u,
                I64TruncSatF32S => i64_trunc_sat_f32_s,
                I64TruncSatF32U => i64_trunc_sat_f32_u,
                I64TruncSatF64S => i64_trunc_sat_f64_s,
                I64TruncSatF64U => i64_trunc_sat_f64_u,
            }
            binary {
                I32Add => i32_add,
                I32Sub => i32_sub,
                I32Mul => i32_mul,
                I32DivS => i32_div_s,
                I32DivU => i32_div_u,
                I32RemS => i32_rem_s,
                I32RemU => i32_rem_u,
                I32Shl => i32_shl,
                I32ShrS => i32_shr_s,
                I32ShrU => i32_shr_u,
                I32Rotl => i32_rotl,
                I32Rotr => i32_rotr,
                I64Add => i64_add,
                I64Sub => i64_sub,
                I64Mul => i64_mul,
                I64DivS => i64_div_s,
                I64DivU => i64_div_u,
                I64RemS => i64_rem_s,
                I64RemU => i64_rem_u,
                I64And | I32And => i64_bitand,
                I64Or | I32Or => i64_bitor,
                I64Xor | I32Xor => i64_bitxor,
                I64Shl => i64_shl,
                I64ShrS => i64_shr_s,
                I64ShrU => i64_shr_u,
                I64Rotl => i64_rotl,
                I64Rotr => i64_rotr,
                F32Add => f32_add,
                F32Sub => f32_sub,
                F32Mul => f32_mul,
                F32Div => f32_div,
                F32Min => f32_min,
                F32Max => f32_max,
                F32Copysign => f32_copysign,
                F64Add => f64_add,
                F64Sub => f64_sub,
                F64Mul => f64_mul,
                F64Div => f64_div,
                F64Min => f64_min,
                F64Max => f64_max,
                F64Copysign => f64_copysign,
                F32Eq => f32_eq,
                F32Ne => f32_ne,
                F32Lt => f32_lt,
                F32Le => f32_le,
                F32Gt => f32_gt,
                F32Ge => f32_ge,
                F64Eq => f64_eq,
                F64Ne => f64_ne,
                F64Lt => f64_lt,
                F64Le => f64_le,
                F64Gt => f64_gt,
                F64Ge => f64_ge,
            }
            comparison {
                I64Eq | I32Eq | RefEq => i64_eq, JumpEq else JumpNe,
                I64Ne | I32Ne => i64_ne, JumpNe else JumpEq,
                I64LtU | I32LtU => i64_lt_u, JumpLtU else JumpGeU,
                I64LeU | I32LeU => i64_le_u, JumpLeU else JumpGtU,
                I64GtU | I32GtU => i64_gt_u, JumpGtU else JumpLeU,
                I64GeU | I32GeU => i64_ge_u, JumpGeU else JumpLtU,
                I32LtS => i32_lt_s, JumpLt32 else JumpGe32,
                I32LeS => i32_le_s, JumpLe32 else JumpGt32,
                I32GtS => i32_gt_s, JumpGt32 else JumpLe32,
                I32GeS => i32_ge_s, JumpGe32 else JumpLt32,
                I64LtS => i64_lt_s, JumpLt64 else JumpGe64,
                I64LeS => i64_le_s, JumpLe64 else JumpGt64,
                I64GtS => i64_gt_s, JumpGt64 else JumpLe64,
                I64GeS => i64_ge_s, JumpGe64 else JumpLt64,
            }
        }
    };
}
pub(crate) use for_each_operator;

/// A type that an operator takes or gives.
pub trait Scalar: Sized {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! scalars {
    ($($ty:ty: $from:expr, $to:expr;)*) => {$(
        impl Scalar for $ty {
            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                $from(bits)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

scalars! {
    bool: |bits| bits != 0, u64::from;
    i8: |bits| bits as i8, |it| u64::from(it as u8);
    i16: |bits| bits as i16, |it| u64::from(it as u16);
    i32: |bits| bits as i32, |it| u64::from(it as u32);
    u32: |bits| bits as u32, u64::from;
    i64: |bits| bits as i64, |it| it as u64;
    u64: u64::from, u64::from;
    f32: |bits| f32::from_bits(bits as u32), |it: f32| u64::from(it.to_bits());
    f64: f64::from_bits, f64::to_bits;
}

/// What an operator returns, whether or not it can trap.
pub trait Outcome {
    fn outcome(self) -> Result<u64, Trap>;
}

impl<T: Scalar> Outcome for T {
    #[inline(always)]
    fn outcome(self) -> Result<u64, Trap> {
        Ok(self.bits())
    }
}

impl<T: Scalar> Outcome for Result<T, TrapCode> {
    #[inline(always)]
    fn outcome(self) -> Result<u64, Trap> {
        self.map(T::bits).map_err(|code| match code {
            TrapCode::IntegerDivisionByZero => Trap::DivisionByZero,
            TrapCode::IntegerOverflow => Trap::IntegerOverflow,
            _ => Trap::InvalidConversion,
        })
    }
}
