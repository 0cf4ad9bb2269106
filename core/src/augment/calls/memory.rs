//! Reads values from a build's memory, and lays them out for it.

use super::Value;
use crate::wasm::source::types::{Case, DataTypeId, DataTypes, Shape};

/// A value with more parts than this, or with parts that lie deeper, is opaque from there on.
const MAX_PARTS: u32 = 1 << 16;
const MAX_DEPTH: u32 = 24;
const ALIGNMENT: u32 = 16;

pub struct Decoder<'a> {
    types: &'a DataTypes,
    memory: &'a [u8],
    parts_left: u32,
    depth: u32,
}

impl<'a> Decoder<'a> {
    pub fn new(types: &'a DataTypes, memory: &'a [u8]) -> Decoder<'a> {
        Decoder { types, memory, parts_left: MAX_PARTS, depth: 0 }
    }

    pub fn at(&mut self, ty: DataTypeId, address: u32) -> Value {
        self.decode(ty, self.memory.get(address as usize..).unwrap_or_default())
    }

    /// `bytes` start with those of the value.
    pub fn decode(&mut self, ty: DataTypeId, bytes: &[u8]) -> Value {
        if self.parts_left == 0 || self.depth == MAX_DEPTH {
            return Value::Opaque;
        }
        (self.parts_left, self.depth) = (self.parts_left - 1, self.depth + 1);
        let value = self.try_decode(ty, bytes);
        self.depth -= 1;
        value.unwrap_or(Value::Opaque)
    }

    pub fn list_at(&mut self, element: DataTypeId, address: u32, count: u32) -> Option<Value> {
        let bytes = if count == 0 { &[] } else { self.memory.get(address as usize..)? };
        self.list(element, bytes, count)
    }

    fn try_decode(&mut self, id: DataTypeId, bytes: &[u8]) -> Option<Value> {
        let ty = &self.types[id];
        let bytes = bytes.get(..ty.size as usize)?;
        let word = |offset: u32| Some(bits(bytes.get(offset as usize..)?.get(..4)?) as u32);
        Some(match &ty.shape {
            Shape::Bool => Value::Bool(bits(bytes) & 1 == 1),
            Shape::Char => Value::Char(char::from_u32(bits(bytes) as u32)?),
            &Shape::Integer { is_signed } => integer(bits(bytes), ty.size, is_signed),
            Shape::Float if ty.size == 4 => Value::F32(f32::from_bits(bits(bytes) as u32)),
            Shape::Float => Value::F64(f64::from_bits(bits(bytes) as u64)),
            Shape::Pointer { .. } if word(0)? == 0 => Value::Null,
            &Shape::Pointer { to, .. } if is_c_char(self.types, to) => {
                let rest = self.memory.get(word(0)? as usize..)?;
                Value::Bytes(rest[..memchr::memchr(0, rest)?].to_vec())
            }
            &Shape::Pointer { to, .. } => self.at(to, word(0)?),
            &Shape::Array { element, .. } if is_c_char(self.types, element) => {
                Value::Bytes(bytes[..memchr::memchr(0, bytes)?].to_vec())
            }
            &Shape::Array { element, count } => self.list(element, bytes, count)?,
            &Shape::Sequence { element, data, length, is_text } => {
                match self.list_at(element, word(data)?, word(length)?)? {
                    Value::Bytes(bytes) if is_text => Value::Text(String::from_utf8(bytes).ok()?),
                    list => list,
                }
            }
            Shape::Struct(case) => self.record(case, bytes)?,
            Shape::Enum { tag, cases } => {
                let tag = Some(bits(bytes.get(tag.start as usize..tag.end as usize)?));
                let case =
                    [tag, None].iter().find_map(|tag| cases.iter().find(|it| it.tag == *tag));
                match self.record(case?, bytes)? {
                    // No test can tell whether a `Cow` is borrowed by comparing it.
                    Value::Record(_, mut fields) if ty.namespace == "alloc::borrow" => {
                        fields.pop()?.1
                    }
                    record => record,
                }
            }
            Shape::Opaque => return None,
        })
    }

    fn list(&mut self, element: DataTypeId, bytes: &[u8], count: u32) -> Option<Value> {
        let (count, size) = (count as usize, self.types[element].size as usize);
        let bytes =
            bytes.get(..count.checked_mul(size)?).filter(|_| count <= self.parts_left as usize)?;
        Some(match is_byte(self.types, element) {
            true => Value::Bytes(bytes.to_vec()),
            false => Value::List(
                (0..count).map(|it| self.decode(element, &bytes[it * size..])).collect(),
            ),
        })
    }

    fn record(&mut self, case: &Case, bytes: &[u8]) -> Option<Value> {
        let fields = case.fields.iter().map(|field| {
            Some((field.name.clone(), self.decode(field.ty, bytes.get(field.offset as usize..)?)))
        });
        Some(Value::Record(case.name.clone(), fields.collect::<Option<_>>()?))
    }
}

/// Puts what arguments point to on the program's own stack, so that its heap stays as it is.
pub struct Encoder<'a> {
    pub types: &'a DataTypes,
    pub memory: &'a mut [u8],
    pub stack_pointer: u32,
}

impl Encoder<'_> {
    /// Gives the address of the bytes.
    pub fn push(&mut self, bytes: &[u8]) -> Option<u32> {
        let room = u32::try_from(bytes.len()).ok()?.next_multiple_of(ALIGNMENT);
        self.stack_pointer = self.stack_pointer.checked_sub(room)?;
        write(self.memory, self.stack_pointer, bytes)?;
        Some(self.stack_pointer)
    }

    /// Gives nothing for a value that does not fit the type.
    pub fn encode(&mut self, id: DataTypeId, value: &Value) -> Option<Vec<u8>> {
        let ty = &self.types[id];
        let mut bytes = vec![0; ty.size as usize];
        let scalar = |bits: u128| Some(bits.to_le_bytes().get(..ty.size as usize)?.to_vec());
        match (&ty.shape, value) {
            (Shape::Bool, &Value::Bool(it)) => return scalar(it.into()),
            (Shape::Char, &Value::Char(it)) => return scalar(it.into()),
            (Shape::Integer { .. }, &Value::Signed(it)) => return scalar(it as u128),
            (Shape::Integer { .. }, &Value::Unsigned(it)) => return scalar(it),
            (Shape::Float, Value::F32(it)) => return scalar(it.to_bits().into()),
            (Shape::Float, Value::F64(it)) => return scalar(it.to_bits().into()),
            (&Shape::Pointer { to, .. }, _) => {
                let pointee = match value {
                    Value::Bytes(text) if is_c_char(self.types, to) => [text, &[0][..]].concat(),
                    _ => self.encode(to, value)?,
                };
                return scalar(self.push(&pointee)?.into());
            }
            (&Shape::Array { element, .. }, _) => {
                return Some(self.list(element, value)?.0).filter(|it| it.len() == bytes.len());
            }
            (&Shape::Sequence { element, data, length, .. }, _) => {
                let (items, count) = self.list(element, value)?;
                // The word that is left over is a vector's capacity.
                bytes = count.to_le_bytes().repeat(bytes.len() / 4);
                write(&mut bytes, data, &self.push(&items)?.to_le_bytes())?;
                write(&mut bytes, length, &count.to_le_bytes())?;
            }
            (Shape::Struct(case), _) => self.fields(case, value, &mut bytes)?,
            (Shape::Enum { tag, cases }, Value::Record(name, _)) => {
                let case = cases.iter().find(|it| it.name == *name)?;
                self.fields(case, value, &mut bytes)?;
                if let Some(bits) = case.tag {
                    write(&mut bytes, tag.start, &bits.to_le_bytes()[..tag.len()])?;
                }
            }
            _ => return None,
        }
        Some(bytes)
    }

    /// The bytes of the items, and how many items there are.
    pub fn list(&mut self, element: DataTypeId, value: &Value) -> Option<(Vec<u8>, u32)> {
        match value {
            Value::Text(text) => Some((text.as_bytes().to_vec(), text.len() as u32)),
            Value::Bytes(bytes) => Some((bytes.clone(), bytes.len() as u32)),
            Value::List(items) => {
                let encoded = items.iter().map(|it| self.encode(element, it));
                Some((encoded.collect::<Option<Vec<_>>>()?.concat(), items.len() as u32))
            }
            _ => None,
        }
    }

    fn fields(&mut self, case: &Case, value: &Value, bytes: &mut [u8]) -> Option<()> {
        case.fields.iter().try_for_each(|field| {
            write(bytes, field.offset, &self.encode(field.ty, value.field(&field.name))?)
        })
    }
}

pub(super) fn write(target: &mut [u8], offset: u32, bytes: &[u8]) -> Option<()> {
    target.get_mut(offset as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(())
}

pub(super) fn bits(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

/// Wraps the bits around to fit the size.
pub(super) fn integer(bits: u128, size: u32, is_signed: bool) -> Value {
    let unused = 128 - 8 * size;
    match is_signed {
        true => Value::Signed((bits << unused) as i128 >> unused),
        false => Value::Unsigned(bits << unused >> unused),
    }
}

/// Rust's `char` has four bytes.
pub(super) fn is_c_char(types: &DataTypes, ty: DataTypeId) -> bool {
    types[ty].name == "char" && types[ty].size == 1
}

pub(super) fn is_byte(types: &DataTypes, ty: DataTypeId) -> bool {
    matches!(&*types[ty].name, "u8" | "unsigned char") || is_c_char(types, ty)
}
