//! WIT values on their way into and out of a guest, by the canonical ABI.
//!
//! A test writes them as [`json`], and WASI makes them itself. Either way they are [`lower`]ed from
//! a [`Value`]. What the guest hands out is [`lift`]ed straight to JSON, which is what is compared.

mod json;
mod lift;
mod lower;

use ripple_core::wasm::component::{Cases, Field};

pub use self::json::parse;
pub use self::lift::Lifter;
pub use self::lower::{Block, Lowerer, blocks};
use crate::sandbox::Span;

#[derive(Clone)]
pub enum Value {
    /// A number, a character, flags or a handle.
    Bits(u64),
    /// A string or a list of bytes, with the part of a file whose labels they keep.
    Bytes(Vec<u8>, Option<Span>),
    /// The items of a list, or the fields of a record or a tuple.
    Items(Vec<Value>),
    Case(u64, Box<Value>),
}

/// Where a value is: in memory, or among a call's core values.
#[derive(Clone, Copy)]
pub enum Place {
    Memory(u64),
    Flat(usize),
}

impl Value {
    pub const UNIT: Value = Value::Items(Vec::new());

    pub fn text(text: &str) -> Value {
        Value::Bytes(text.into(), None)
    }

    pub fn numbers<const N: usize>(numbers: [u64; N]) -> Value {
        Value::Items(numbers.map(Value::Bits).into())
    }

    /// A case that has no payload.
    pub fn case(index: u64) -> Value {
        Value::Case(index, Box::new(Value::UNIT))
    }

    pub fn option(value: Option<Value>) -> Value {
        value.map_or(Value::case(0), |some| Value::Case(1, Box::new(some)))
    }

    pub fn result(result: Result<Value, Value>) -> Value {
        Value::Case(result.is_err().into(), Box::new(result.unwrap_or_else(|error| error)))
    }
}

/// Leaves out the bytes of a file, whose own labels say whether they differ.
impl std::hash::Hash for Value {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Value::Bits(bits) => bits.hash(state),
            Value::Bytes(bytes, None) => bytes.hash(state),
            Value::Bytes(bytes, Some(_)) => bytes.len().hash(state),
            Value::Items(items) => items.hash(state),
            Value::Case(index, payload) => (index, payload).hash(state),
        }
    }
}

impl Place {
    fn after(self, bytes: u32, values: u32) -> Place {
        match self {
            Place::Memory(address) => Place::Memory(address + u64::from(bytes)),
            Place::Flat(index) => Place::Flat(index.saturating_add(values as usize)),
        }
    }

    /// For a list, whose address comes first.
    fn length(self) -> Place {
        self.after(4, 1)
    }

    fn payload(self, cases: &Cases) -> Place {
        self.after(cases.payload_offset, 1)
    }

    fn fields(self, fields: &[Field]) -> impl Iterator<Item = (&Field, Place)> {
        fields.iter().scan(0u32, move |values, field| {
            let place = self.after(field.offset, *values);
            *values = values.saturating_add(field.ty.flat);
            Some((field, place))
        })
    }
}

/// The bits of a number of this many bytes.
fn mask(size: u32) -> u64 {
    u64::MAX >> (64 - 8 * size.clamp(1, 8))
}
