//! A script's values and traps, as the interpreter has them.

use ripple_core::suite::outputs::Trap;
use ripple_core::wasm::module::I31_BIT;
use wast::core::{NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::token::{F32, F64};

pub fn bits(argument: &WastArgCore<'_>) -> u128 {
    match argument {
        WastArgCore::I32(value) => (*value as u32).into(),
        WastArgCore::I64(value) => (*value as u64).into(),
        WastArgCore::F32(value) => value.bits.into(),
        WastArgCore::F64(value) => value.bits.into(),
        WastArgCore::V128(value) => u128::from_le_bytes(value.to_le_bytes()),
        WastArgCore::RefNull(_) => 0,
        WastArgCore::RefExtern(id) | WastArgCore::RefHost(id) => u128::from(*id) + 1,
    }
}

pub fn is_expected(found: u128, expected: &WastRetCore<'_>) -> bool {
    match expected {
        WastRetCore::I32(value) => found == (*value as u32).into(),
        WastRetCore::I64(value) => found == (*value as u64).into(),
        WastRetCore::F32(pattern) => is_f32(found, pattern),
        WastRetCore::F64(pattern) => is_f64(found, pattern),
        WastRetCore::V128(pattern) => is_vector(found, pattern),
        WastRetCore::RefNull(_) => found == 0,
        WastRetCore::RefExtern(Some(id)) | WastRetCore::RefHost(id) => found == u128::from(*id) + 1,
        WastRetCore::RefExtern(None) | WastRetCore::RefFunc(_) => found != 0,
        WastRetCore::RefAny => found != 0,
        WastRetCore::RefEq => found >= I31_BIT.into(),
        WastRetCore::RefI31 => found >> 31 == (I31_BIT >> 31).into(),
        WastRetCore::RefStruct | WastRetCore::RefArray => found >= (2 * I31_BIT).into(),
        WastRetCore::Either(choices) => choices.iter().any(|it| is_expected(found, it)),
        _ => false,
    }
}

fn is_vector(found: u128, pattern: &V128Pattern) -> bool {
    fn all<T>(found: u128, lanes: &[T], is_lane: impl Fn(u128, &T) -> bool) -> bool {
        let width = 128 / lanes.len();
        let lane = |index| found >> (index * width) & ((1 << width) - 1);
        lanes.iter().enumerate().all(|(index, expected)| is_lane(lane(index), expected))
    }
    match pattern {
        V128Pattern::I8x16(lanes) => all(found, lanes, |bits, &it| bits as i8 == it),
        V128Pattern::I16x8(lanes) => all(found, lanes, |bits, &it| bits as i16 == it),
        V128Pattern::I32x4(lanes) => all(found, lanes, |bits, &it| bits as i32 == it),
        V128Pattern::I64x2(lanes) => all(found, lanes, |bits, &it| bits as i64 == it),
        V128Pattern::F32x4(lanes) => all(found, lanes, is_f32),
        V128Pattern::F64x2(lanes) => all(found, lanes, is_f64),
    }
}

fn is_f32(found: u128, pattern: &NanPattern<F32>) -> bool {
    is_float(found, pattern, |it| it.bits.into(), 0x7fc0_0000)
}

fn is_f64(found: u128, pattern: &NanPattern<F64>) -> bool {
    is_float(found, pattern, |it| it.bits.into(), 0x7ff8 << 48)
}

fn is_float<T>(found: u128, pattern: &NanPattern<T>, bits: fn(&T) -> u128, nan: u128) -> bool {
    match pattern {
        NanPattern::CanonicalNan => found & !nan.next_power_of_two() == nan,
        NanPattern::ArithmeticNan => found & nan == nan,
        NanPattern::Value(value) => found == bits(value),
    }
}

pub fn is_named(trap: Trap, message: &str) -> bool {
    let message = match message {
        _ if message.starts_with("undefined element") => "out of bounds table access",
        _ if message.starts_with("null") => "null reference",
        _ => message.trim_end_matches(|it: char| it.is_ascii_digit() || it == ' '),
    };
    trap.to_string().starts_with(message)
}
