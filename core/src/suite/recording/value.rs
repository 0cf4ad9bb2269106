//! A JavaScript value, and what WebAssembly makes of it.

use crate::digest_of;
use serde::Deserialize;

use crate::wasm::module::Type;

/// As JavaScript would write it: `5`, `-0`, `5n`, `true`, `null` or `"text"`. An object has a name
/// that stands for it alone, such as `Map#2@5f1c09`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Value(Box<str>);

impl Value {
    pub fn undefined() -> Value {
        Value("undefined".into())
    }

    /// The bits that the value has as an argument of the type. A module can do nothing with a
    /// reference but test it for null, so its bits only have to tell it from others.
    pub fn bits(&self, ty: Type) -> u64 {
        match ty {
            Type::I32 => (self.number() % 2f64.powi(32)) as i64 as u32 as u64,
            Type::I64 => {
                let digits = self.0.trim_matches(['n', '"']);
                digits.parse().map_or_else(|_| self.number() as u64, |it: i128| it as u64)
            }
            Type::F32 => (self.number() as f32).to_bits().into(),
            Type::F64 => self.number().to_bits(),
            _ if &*self.0 == "null" => 0,
            _ => (digest_of(&*self.0) as u32).max(1).into(),
        }
    }

    /// Whether JavaScript would get this value for these bits.
    pub fn is(&self, bits: u64, ty: Type) -> bool {
        match ty {
            Type::F32 if f32::from_bits(bits as u32).is_nan() => self.number().is_nan(),
            Type::F64 if f64::from_bits(bits).is_nan() => self.number().is_nan(),
            Type::FuncRef => (self.bits(ty) == 0) == (bits == 0),
            _ => self.bits(ty) == bits,
        }
    }

    /// The value, if it is an integer of 32 bits, signed or not.
    pub fn as_u32(&self) -> Option<u32> {
        self.0.parse().ok().or_else(|| self.0.parse().ok().map(i32::cast_unsigned))
    }

    fn number(&self) -> f64 {
        match &*self.0 {
            "true" => 1.0,
            "false" | "null" | r#""""# => 0.0,
            text => text.trim_matches('"').trim().parse().unwrap_or(f64::NAN),
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_convert_as_they_do_in_javascript() {
        let bits = |text: &str, ty| Value(text.into()).bits(ty);
        assert_eq!(bits("-1", Type::I32), 0xffff_ffff);
        assert_eq!(bits("4294967297", Type::I32), 1);
        assert_eq!(bits("-2.9", Type::I32), 0xffff_fffe);
        assert_eq!(["undefined", "Infinity", "true"].map(|it| bits(it, Type::I32)), [0, 0, 1]);
        assert_eq!(bits("\"12\"", Type::I32), 12);
        assert_eq!(bits("18446744073709551615n", Type::I64), bits("-1n", Type::I64));
        assert_eq!(bits("-0", Type::F64), 1 << 63);
        assert_eq!(bits("null", Type::ExternRef), 0);
        assert_ne!(bits("undefined", Type::ExternRef), 0);
    }
}
