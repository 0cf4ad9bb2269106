//! Mutations of one argument, which keep to the values that its type allows.

use super::memory::{integer, is_byte, is_c_char};
use super::{Input, NEAR_USIZE_MAX, Value};
use crate::augment::generate::Mutator;
use crate::wasm::source::types::{Case, DataType, DataTypeId, DataTypes, Shape};

/// Arguments lie on the program's stack, of which C has little.
const LONGEST_BYTES: usize = 1024;
const LONGEST_LIST: usize = 80;
/// A larger `usize` would overflow here where it does not on the user's machine.
const LARGEST_USIZE: u128 = 1 << 24;
/// One mutation of a text in this many puts a type's limit for a number, which the callee may parse.
const LIMIT_ODDS: u32 = 16;

pub struct ValueMutator<'a> {
    pub mutator: Mutator<'a>,
    pub types: &'a DataTypes,
}

impl ValueMutator<'_> {
    /// `other` is a value of the same type, to borrow parts from.
    pub fn mutate_input(&mut self, input: &Input, value: &mut Value, other: &Value) {
        match self.types[input.ty].shape {
            Shape::Pointer { to, .. } if input.has_length => self.mutate_list(to, value, other),
            _ => self.mutate(input.ty, value, other),
        }
    }

    fn mutate(&mut self, id: DataTypeId, value: &mut Value, other: &Value) {
        let ty = &self.types[id];
        match (&ty.shape, &mut *value) {
            (&Shape::Pointer { to, .. }, _) if is_c_char(self.types, to) => {
                self.mutate_list(to, value, other);
                if let Value::Bytes(bytes) = value {
                    bytes.retain(|&it| it != 0);
                }
            }
            (&Shape::Pointer { to, .. }, _) => self.mutate(to, value, other),
            (_, Value::Bool(it)) => *it = !*it,
            (_, Value::Char(it)) => *it = self.character(*it),
            (_, &mut Value::Signed(it)) => *value = self.integer(ty, it, true),
            (_, &mut Value::Unsigned(it)) => *value = self.integer(ty, it as i128, false),
            (_, Value::F32(it)) => *it = self.mutator.float((*it).into()) as f32,
            (_, Value::F64(it)) => *it = self.mutator.float(*it),
            (&Shape::Sequence { element, .. }, _) => self.mutate_list(element, value, other),
            (Shape::Array { .. }, Value::Bytes(bytes)) => {
                let before = bytes.clone();
                self.mutator.mutate_bytes(bytes, &before);
                bytes.extend(before.get(bytes.len()..).unwrap_or_default());
                bytes.truncate(before.len());
            }
            (&Shape::Array { element, .. }, Value::List(items)) => {
                if let Some(item) = self.mutator.random.pick(items) {
                    self.mutate(element, item, &Value::Opaque);
                }
            }
            (Shape::Struct(case), _) => self.mutate_field(case, value, other),
            (Shape::Enum { cases, .. }, Value::Record(name, fields)) => {
                let keeps_case = !fields.is_empty() && !self.mutator.random.one_in(4);
                match cases.iter().find(|it| it.name == *name).filter(|_| keeps_case) {
                    Some(case) => self.mutate_field(case, value, other),
                    None => {
                        let case = &cases[self.mutator.random.below(cases.len())];
                        *value = self.record(case);
                    }
                }
            }
            _ => {}
        }
    }

    fn mutate_field(&mut self, case: &Case, value: &mut Value, other: &Value) {
        let Value::Record(_, fields) = value else { return };
        if let Some((field, (name, value))) =
            self.mutator.random.pick(case.fields.iter().zip(fields))
        {
            self.mutate(field.ty, value, other.field(name));
        }
    }

    fn mutate_list(&mut self, element: DataTypeId, value: &mut Value, other: &Value) {
        let borrowed = match other {
            Value::Text(text) => text.as_bytes(),
            Value::Bytes(bytes) => bytes,
            _ => &[],
        };
        match value {
            Value::Text(text) => {
                let mut bytes = std::mem::take(text).into_bytes();
                self.mutate_bytes(&mut bytes, borrowed);
                *text = bytes.utf8_chunks().map(|it| it.valid()).collect();
            }
            Value::Bytes(bytes) => self.mutate_bytes(bytes, borrowed),
            Value::List(items) => self.mutate_items(element, items, other),
            _ => {}
        }
    }

    fn mutate_bytes(&mut self, bytes: &mut Vec<u8>, other: &[u8]) {
        let longest = LONGEST_BYTES.max(bytes.len());
        match self.mutator.random.one_in(LIMIT_ODDS).then(|| self.mutator.digits(bytes)) {
            Some(Some(digits)) => drop(bytes.splice(digits, self.limit().to_string().into_bytes())),
            _ => self.mutator.mutate_bytes(bytes, other),
        }
        bytes.truncate(longest);
    }

    /// The largest value of some integer type, or the one after it.
    fn limit(&mut self) -> u128 {
        let random = &mut *self.mutator.random;
        let bits = (8 << random.u32(..4)) - random.u32(..2);
        (1 << bits) - random.u128(..2)
    }

    fn mutate_items(&mut self, element: DataTypeId, items: &mut Vec<Value>, other: &Value) {
        let (random, longest) = (&mut *self.mutator.random, LONGEST_LIST.max(items.len()));
        let (at, second) = (random.below(items.len().max(1)), random.below(items.len().max(1)));
        let borrowed = other.items().and_then(|it| random.pick(it));
        match random.u32(..12) {
            _ if items.is_empty() => items.push(borrowed.unwrap_or_else(|| self.zero(element))),
            0 => drop(items.remove(at)),
            1 => items.truncate(at),
            2 => items.swap(at, second),
            3 => items.insert(at, items[second].clone()),
            4 => items.extend(borrowed),
            5 => {
                let length =
                    self.mutator.number(items.len() as i64).unsigned_abs() % (longest as u64 + 1);
                items.resize(length as usize, items[at].clone());
            }
            _ => self.mutate(element, &mut items[at], &borrowed.unwrap_or(Value::Opaque)),
        }
        items.truncate(longest);
    }

    fn integer(&mut self, ty: &DataType, known: i128, is_signed: bool) -> Value {
        let (random, width) = (&mut *self.mutator.random, 8 * ty.size);
        let (nudge, any_width) = (random.i128(-2..=2), random.u32(..width));
        let bits = match random.u32(..12) {
            // The ends of the type's range, once they have wrapped around.
            0 => (i128::from(is_signed) << (width - 1)).wrapping_add(nudge),
            1 | 2 => (random.u128(..) >> (127 - any_width)) as i128,
            3 if is_signed => known.wrapping_neg(),
            4 => 10i128.wrapping_pow(any_width * 3 / 10 + 1).wrapping_add(nudge),
            5 => known.wrapping_add(random.i128(-(1 << (any_width / 2))..=1 << (any_width / 2))),
            _ => self.mutator.number(known as i64).into(),
        };
        let value = integer(bits as u128, ty.size, is_signed);
        if is_portable(ty, &value) {
            value
        } else {
            integer(bits as u128 % 256, ty.size, is_signed)
        }
    }

    fn character(&mut self, known: char) -> char {
        match self.mutator.random.u32(..4) {
            0 => self.mutator.odd_character(),
            1 => self.mutator.random.u8(b' '..=b'~').into(),
            _ => {
                char::from_u32(self.mutator.number(u32::from(known).into()) as u32).unwrap_or(known)
            }
        }
    }

    fn zero(&self, id: DataTypeId) -> Value {
        let ty = &self.types[id];
        let list = |element, count| match is_byte(self.types, element) {
            true => Value::Bytes(vec![0; count]),
            false => Value::List((0..count).map(|_| self.zero(element)).collect()),
        };
        match &ty.shape {
            Shape::Bool => Value::Bool(false),
            Shape::Char => Value::Char('a'),
            &Shape::Integer { is_signed } => integer(0, ty.size, is_signed),
            Shape::Float if ty.size == 4 => Value::F32(0.0),
            Shape::Float => Value::F64(0.0),
            &Shape::Pointer { to, .. } => self.zero(to),
            &Shape::Array { element, count } => list(element, count as usize),
            Shape::Sequence { is_text: true, .. } => Value::Text(String::new()),
            &Shape::Sequence { element, .. } => list(element, 0),
            Shape::Struct(case) => self.record(case),
            Shape::Enum { cases, .. } => cases.first().map_or(Value::Opaque, |it| self.record(it)),
            Shape::Opaque => Value::Opaque,
        }
    }

    fn record(&self, case: &Case) -> Value {
        let fields = case.fields.iter().map(|it| (it.name.clone(), self.zero(it.ty)));
        Value::Record(case.name.clone(), fields.collect())
    }
}

/// Whether a number means the same where pointers are wider.
fn is_portable(ty: &DataType, value: &Value) -> bool {
    match (&*ty.name, value) {
        ("usize", &Value::Unsigned(it)) => {
            it <= LARGEST_USIZE || u128::from(u32::MAX) - it <= NEAR_USIZE_MAX
        }
        ("isize", &Value::Signed(it)) => {
            it.unsigned_abs() <= LARGEST_USIZE || [i32::MIN, i32::MAX].contains(&(it as i32))
        }
        _ => true,
    }
}
