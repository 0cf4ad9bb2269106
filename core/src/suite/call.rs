//! A call that a test makes to an export.

use serde::{Deserialize, Serialize};

use super::Bytes;
use crate::wasm::module::{I31_BIT, Type};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub export: String,
    #[serde(default)]
    pub args: Vec<Argument>,
    /// Says that the result points to bytes, which are compared in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub returns: Option<Returns>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected an argument: a number, bytes, a string or a WIT value")]
pub enum Argument {
    Number(Number),
    /// Fills two parameters: a pointer and a length.
    Bytes {
        bytes: Bytes,
    },
    /// Fills one parameter: a pointer to the bytes and a NUL after them.
    String {
        string: Bytes,
    },
    /// Any other value, which only a component's function can take.
    Value(
        #[cfg_attr(
            feature = "typescript",
            tsify(type = "boolean | null | unknown[] | Record<string, unknown>")
        )]
        serde_json::Value,
    ),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Returns {
    /// A pointer to bytes that end at a NUL.
    String,
    /// A pointer and a length: two results, or one that points to the two.
    Bytes,
    /// A pointer to this many bytes.
    Length(u32),
}

/// A string can hold what a JSON number cannot: a large i64, `nan`, `inf`, or hexadecimal bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(untagged, expecting = "expected a number, or a string that holds one")]
pub enum Number {
    Plain(#[cfg_attr(feature = "typescript", tsify(type = "number"))] serde_json::Number),
    Text(String),
}

impl Argument {
    /// The bits of a number, as [`Number::bits`] gives them.
    pub fn bits(&self, ty: Type) -> Result<u128, String> {
        match self {
            Argument::Number(number) => number.bits(ty),
            _ => Err(format!("`{}` is not a number", self.to_json())),
        }
    }

    pub(super) fn bytes_mut(&mut self) -> Option<&mut Bytes> {
        match self {
            Argument::Bytes { bytes } | Argument::String { string: bytes } => Some(bytes),
            Argument::Number(_) | Argument::Value(_) => None,
        }
    }

    /// As the suite has it, but with the contents of a file in place of its path.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).expect("it was read from JSON")
    }
}

impl Number {
    /// The bits of the number as a value of the type. An integer may be signed or unsigned.
    pub fn bits(&self, ty: Type) -> Result<u128, String> {
        let text = self.to_string();
        let width = match ty {
            Type::I64 | Type::F64 => 64,
            Type::V128 => 128,
            _ => 32,
        };
        let mask = u128::MAX >> (128 - width);
        let bits = match (text.strip_prefix("0x"), ty) {
            (_, Type::FuncRef | Type::ExnRef | Type::AnyRef) => (text == "0").then_some(0),
            (Some(digits), _) => u128::from_str_radix(digits, 16).ok(),
            (_, Type::F32) => text.parse().ok().map(|it: f32| it.to_bits().into()),
            (_, Type::F64) => text.parse().ok().map(|it: f64| it.to_bits().into()),
            _ if text.starts_with('-') => text
                .parse()
                .ok()
                .filter(|it: &i128| it >> (width - 1) == -1)
                .map(|it| it as u128 & mask),
            _ => text.parse().ok(),
        };
        bits.filter(|&bits| bits <= mask)
            .ok_or_else(|| format!("`{text}` is not a value of type {ty}"))
    }

    /// Two values give equal numbers when their bits are equal, or when both are NaN.
    pub fn from_bits(bits: u128, ty: Type) -> Number {
        const LARGEST_EXACT: u64 = (1 << 53) - 1;
        let float = |value: f64, text: String| {
            let number = text.parse().ok().filter(|_| value.is_finite() && text != "-0.0");
            number.map_or_else(|| Number::Text(text.to_lowercase()), Number::Plain)
        };
        match ty {
            Type::I64 if (bits as i64).unsigned_abs() > LARGEST_EXACT => {
                Number::Text((bits as i64).to_string())
            }
            Type::I64 => Number::Plain((bits as i64).into()),
            Type::F32 => {
                let value = f32::from_bits(bits as u32);
                float(value.into(), format!("{value:?}"))
            }
            Type::F64 => {
                let value = f64::from_bits(bits as u64);
                float(value, format!("{value:?}"))
            }
            Type::V128 => Number::Text(format!("{bits:#034x}")),
            // Where a function or an exception is kept says nothing about it.
            Type::FuncRef | Type::ExnRef => Number::Plain(u8::from(bits != 0).into()),
            Type::ExternRef | Type::AnyRef if bits >= I31_BIT.into() => {
                let value = (bits as i32) << 1 >> 1;
                let is_i31 = bits < (2 * I31_BIT).into();
                Number::Text(if is_i31 { format!("i31 {value}") } else { "object".to_owned() })
            }
            Type::I32 | Type::ExternRef | Type::AnyRef => Number::Plain((bits as i32).into()),
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Number::Plain(number) => number.fmt(formatter),
            Number::Text(text) => text.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_written_reads_back_with_the_same_bits() {
        let mut random = fastrand::Rng::with_seed(1);
        for (ty, width) in
            [(Type::I32, 32), (Type::I64, 64), (Type::F32, 32), (Type::F64, 64), (Type::V128, 128)]
        {
            let samples = (0..2000).map(|_| random.u128(..) >> (128 - width));
            for bits in samples.chain([0, 1, 1 << (width - 1)]) {
                let number = Number::from_bits(bits, ty);
                let json = serde_json::to_string(&number).unwrap();
                let read: Number = serde_json::from_str(&json).unwrap();
                assert!(read.bits(ty) == Ok(bits) || json == r#""nan""#, "{ty} {bits:#x} {json}");
            }
        }
    }

    #[test]
    fn an_integer_must_fit_signed_or_unsigned() {
        let bits = |text: &str| Number::Text(text.to_owned()).bits(Type::I32).ok();
        assert_eq!(bits("-1"), Some(0xffff_ffff));
        assert_eq!(bits("4294967295"), Some(0xffff_ffff));
        assert_eq!([bits("4294967296"), bits("-2147483649"), bits("1.5")], [None; 3]);
    }
}
