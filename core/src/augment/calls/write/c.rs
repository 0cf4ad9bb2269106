//! Arguments and assertions in C.

use crate::augment::calls::memory::is_byte;
use crate::augment::calls::{Input, Value};
use crate::wasm::source::types::{DataTypeId, DataTypes, Shape};

pub fn argument(types: &DataTypes, input: &Input, value: &Value) -> Option<String> {
    let (&Shape::Pointer { to, .. }, true) = (&types[input.ty].shape, input.has_length) else {
        return literal(value);
    };
    let (items, element) = (value.items()?, &types[to].name);
    let data = match value {
        Value::Bytes(bytes) if element == "char" => string(bytes),
        Value::Bytes(bytes) => format!("(const {element} *){}", string(bytes)),
        // C has no empty arrays.
        _ if items.is_empty() => format!("(({element}[]){{0}})"),
        _ => format!(
            "(({element}[]){{{}}})",
            items.iter().map(literal).collect::<Option<Vec<_>>>()?.join(", ")
        ),
    };
    Some(format!("{data}, {}", items.len()))
}

/// An assertion about the part of `subject` that the other value has otherwise, or about any part.
pub fn check(
    types: &DataTypes,
    subject: &str,
    ty: DataTypeId,
    value: &Value,
    other: Option<&Value>,
) -> Option<String> {
    let field = |fields: &[crate::wasm::source::types::Field], access: &str| {
        fields.iter().find_map(|field| {
            let (value, other) = (value.field(&field.name), other.map(|it| it.field(&field.name)));
            other.is_none_or(|it| value.differs_from(it)).then_some(())?;
            check(types, &format!("{subject}{access}{}", field.name), field.ty, value, other)
        })
    };
    let condition = match (&types[ty].shape, value) {
        (_, Value::Opaque) => return None,
        (Shape::Pointer { .. }, Value::Null) => format!("{subject} == NULL"),
        (Shape::Pointer { .. }, _) if other == Some(&Value::Null) => format!("{subject} != NULL"),
        (&Shape::Array { element, .. }, Value::Bytes(_) | Value::List(_))
            if types[element].name != "char" =>
        {
            let (items, others) = (value.items()?, other.and_then(Value::items));
            let other = |index: usize| others.as_ref()?.get(index);
            let index = (0..items.len())
                .find(|&it| other(it).is_none_or(|other| items[it].differs_from(other)))?;
            return check(
                types,
                &format!("{subject}[{index}]"),
                element,
                &items[index],
                other(index),
            );
        }
        // A pointer to `char` reads as a string, but `&letter` is none.
        (_, Value::Bytes(_)) if is_byte(types, ty) => return None,
        (_, Value::Bytes(bytes)) => format!("strcmp({subject}, {}) == 0", string(bytes)),
        (&Shape::Pointer { to, .. }, _) => {
            return match &types[to].shape {
                Shape::Struct(case) => field(&case.fields, "->"),
                _ => check(types, &format!("{subject}[0]"), to, value, other),
            };
        }
        (Shape::Struct(case), _) => return field(&case.fields, "."),
        (_, Value::F32(it)) if it.is_nan() => format!("__builtin_isnan({subject})"),
        (_, Value::F64(it)) if it.is_nan() => format!("__builtin_isnan({subject})"),
        _ => format!("{subject} == {}", literal(value)?),
    };
    Some(format!("assert({condition});"))
}

fn literal(value: &Value) -> Option<String> {
    let float = |number: f64, text: String| match number {
        _ if number.is_nan() => "(0.0 / 0.0)".to_owned(),
        _ if number.is_infinite() => format!("({:?} / 0.0)", number.signum()),
        _ => text,
    };
    Some(match value {
        Value::Bool(it) => u8::from(*it).to_string(),
        &Value::Signed(it) if it == i64::MIN.into() => format!("({} - 1)", it + 1),
        Value::Signed(it) => i64::try_from(*it).ok()?.to_string(),
        &Value::Unsigned(it) if it > i32::MAX as u128 => format!("{}u", u64::try_from(it).ok()?),
        Value::Unsigned(it) => it.to_string(),
        &Value::F32(it) => float(it.into(), format!("{it:?}f")),
        &Value::F64(it) => float(it, format!("{it:?}")),
        Value::Bytes(bytes) => string(bytes),
        Value::Record(name, fields) if fields.is_empty() => name.to_string(),
        _ => return None,
    })
}

/// Octal escapes end after three digits, whereas hexadecimal ones would take in what follows.
pub fn string(bytes: &[u8]) -> String {
    let spell = |(index, &byte): (usize, &u8)| match byte {
        b'?' if bytes[..index].ends_with(b"?") => "\\?".to_owned(),
        b'\'' => "'".to_owned(),
        b' '..=b'~' | b'\n' | b'\r' | b'\t' => byte.escape_ascii().to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().enumerate().map(spell).collect::<String>())
}
