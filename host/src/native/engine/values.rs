//! wasmtime's values and traps, as the interpreter has them. Nothing stands for one it lacks.

use ripple_core::suite::outputs::Trap;
use wasmtime::{Val, ValType};

/// A reference crosses to the host only if it is null.
pub fn to_bits(value: &Val) -> Option<u128> {
    match *value {
        Val::I32(value) => Some((value as u32).into()),
        Val::I64(value) => Some((value as u64).into()),
        Val::F32(bits) => Some(bits.into()),
        Val::F64(bits) => Some(bits.into()),
        Val::V128(value) => Some(value.as_u128()),
        _ => value.ref_()?.is_null().then_some(0),
    }
}

pub fn from_bits(bits: u128, ty: &ValType) -> Option<Val> {
    match ty {
        ValType::I32 => Some(Val::I32(bits as i32)),
        ValType::I64 => Some(Val::I64(bits as i64)),
        ValType::F32 => Some(Val::F32(bits as u32)),
        ValType::F64 => Some(Val::F64(bits as u64)),
        ValType::V128 => Some(Val::V128(bits.into())),
        ValType::Ref(_) => Val::default_for_ty(ty).filter(|_| bits == 0),
    }
}

pub fn trap(trap: wasmtime::Trap) -> Option<Trap> {
    use wasmtime::Trap::*;
    Some(match trap {
        UnreachableCodeReached => Trap::Unreachable,
        MemoryOutOfBounds => Trap::MemoryOutOfBounds,
        TableOutOfBounds => Trap::TableOutOfBounds,
        IndirectCallToNull => Trap::UninitializedElement,
        BadSignature => Trap::SignatureMismatch,
        IntegerDivisionByZero => Trap::DivisionByZero,
        IntegerOverflow => Trap::IntegerOverflow,
        BadConversionToInteger => Trap::InvalidConversion,
        _ => return None,
    })
}
