//! A value of the source language, apart from how any build lays it out.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

/// References and boxes stand for what they point to.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Char(char),
    Signed(i128),
    Unsigned(u128),
    F32(f32),
    F64(f64),
    Text(String),
    /// A list of bytes, or a string of C's.
    Bytes(Vec<u8>),
    List(Vec<Value>),
    /// A struct, one case of an enum, or with an empty name a tuple.
    Record(Arc<str>, Vec<(Arc<str>, Value)>),
    Null,
    /// It could not be read, so it differs from nothing.
    Opaque,
}

impl Value {
    /// Whether a test could tell the two apart. A field that one of them lacks does not count.
    pub fn differs_from(&self, other: &Value) -> bool {
        use Value::*;
        match (self, other) {
            (Opaque, _) | (_, Opaque) => false,
            (F32(left), F32(right)) => left != right && !(left.is_nan() && right.is_nan()),
            (F64(left), F64(right)) => left != right && !(left.is_nan() && right.is_nan()),
            (List(left), List(right)) => {
                left.len() != right.len() || left.iter().zip(right).any(|(a, b)| a.differs_from(b))
            }
            (Record(name, fields), Record(other_name, _)) => {
                let differs = |(name, it): &(Arc<str>, Value)| it.differs_from(other.field(name));
                name != other_name || fields.iter().any(differs)
            }
            (Null, _) | (_, Null) => self != other,
            // A type that was edited has no value that fits both builds.
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && self != other,
        }
    }

    pub fn field(&self, name: &str) -> &Value {
        let Value::Record(_, fields) = self else { return &Value::Opaque };
        fields.iter().find(|it| *it.0 == *name).map_or(&Value::Opaque, |it| &it.1)
    }

    /// The items of a list, whether of bytes or not.
    pub fn items(&self) -> Option<Vec<Value>> {
        match self {
            Value::List(items) => Some(items.clone()),
            Value::Bytes(bytes) => {
                Some(bytes.iter().map(|&it| Value::Unsigned(it.into())).collect())
            }
            _ => None,
        }
    }

    /// Roughly how much there is to read. Opaque values have no size.
    pub fn size(&self) -> Option<usize> {
        match self {
            Value::Text(text) => Some(1 + text.len()),
            Value::Bytes(bytes) => Some(1 + bytes.len()),
            Value::List(items) => items.iter().map(Value::size).chain([Some(1)]).sum(),
            Value::Record(_, fields) => fields.iter().map(|it| it.1.size()).chain([Some(1)]).sum(),
            Value::Opaque => None,
            _ => Some(1),
        }
    }
}

/// As Rust's `{:?}` would print it.
impl Display for Value {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(it) => it.fmt(formatter),
            Value::Signed(it) => it.fmt(formatter),
            Value::Unsigned(it) => it.fmt(formatter),
            Value::Char(it) => write!(formatter, "{it:?}"),
            Value::F32(it) => write!(formatter, "{it:?}"),
            Value::F64(it) => write!(formatter, "{it:?}"),
            Value::Text(it) => write!(formatter, "{it:?}"),
            Value::Bytes(it) if is_text(it) => write!(formatter, "b\"{}\"", it.escape_ascii()),
            Value::Bytes(it) => write!(formatter, "{it:?}"),
            Value::List(items) => {
                write!(
                    formatter,
                    "[{}]",
                    Vec::from_iter(items.iter().map(Value::to_string)).join(", ")
                )
            }
            Value::Record(name, fields) => {
                let fields = fields.iter().map(|(name, value)| (&**name, value.to_string()));
                formatter.write_str(&record(name, fields.collect()))
            }
            Value::Null => formatter.write_str("NULL"),
            Value::Opaque => formatter.write_str("…"),
        }
    }
}

/// Whether bytes read better as a string than as numbers.
pub(super) fn is_text(bytes: &[u8]) -> bool {
    let plain = bytes.iter().filter(|it| it.is_ascii_graphic() || it.is_ascii_whitespace());
    2 * plain.count() > bytes.len()
}

/// A tuple, struct or variant in Rust's syntax, from the names and texts of its fields.
pub(super) fn record(name: &str, fields: Vec<(&str, String)>) -> String {
    let is_tuple = fields.iter().all(|it| it.0.starts_with(|it: char| it.is_ascii_digit()));
    let field = |(name, text)| if is_tuple { text } else { format!("{name}: {text}") };
    let texts = Vec::from_iter(fields.into_iter().map(field));
    match (name, texts.len()) {
        ("", 1) => format!("({},)", texts[0]),
        ("", 0) => "()".to_owned(),
        (_, 0) => name.to_owned(),
        _ if is_tuple => format!("{name}({})", texts.join(", ")),
        _ => format!("{name} {{ {} }}", texts.join(", ")),
    }
}
