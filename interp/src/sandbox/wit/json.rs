//! Reads a WIT value that a test gives as JSON.

use ripple_core::suite::{Bytes, Number};
use ripple_core::wasm::component::{Cases, Field, Kind, WitType};
use ripple_core::wasm::module::Type;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Value, mask};

pub fn parse(json: &Json, ty: &WitType) -> Result<Value, String> {
    let value = match (&ty.kind, json) {
        (Kind::Bool, &Json::Bool(truth)) => Some(Value::Bits(truth.into())),
        (Kind::Signed | Kind::Unsigned | Kind::Handle | Kind::Loan, _) => integer(json, ty),
        (Kind::Float, _) => {
            let ty = if ty.size == 4 { Type::F32 } else { Type::F64 };
            let bits = Number::deserialize(json).ok().and_then(|number| number.bits(ty).ok());
            bits.map(|bits| Value::Bits(bits as u64))
        }
        (Kind::Char, Json::String(text)) => {
            text.parse::<char>().ok().map(|it| Value::Bits(it.into()))
        }
        (Kind::List(item), Json::Array(items)) => {
            Some(Value::Items(items.iter().map(|it| parse(it, item)).collect::<Result<_, _>>()?))
        }
        (Kind::List(item), _) if item.is_byte() => bytes(json).map(|it| Value::Bytes(it, None)),
        (Kind::String, _) => {
            bytes(json).filter(|it| str::from_utf8(it).is_ok()).map(|it| Value::Bytes(it, None))
        }
        (Kind::Tuple(fields), Json::Array(items)) if items.len() == fields.len() => {
            let items = items.iter().zip(fields).map(|(item, field)| parse(item, &field.ty));
            Some(Value::Items(items.collect::<Result<_, _>>()?))
        }
        (Kind::Record(fields), Json::Object(given)) => Some(record(given, fields)?),
        (Kind::Variant(cases), _) => variant(json, cases).transpose()?,
        (Kind::Option(_), Json::Null) => Some(Value::option(None)),
        (Kind::Option(cases), _) => match cases.cases.last() {
            Some((_, Some(some))) if !matches!(some.kind, Kind::Option(_)) => {
                Some(Value::option(Some(parse(json, some)?)))
            }
            _ => variant(json, cases).transpose()?,
        },
        (Kind::Flags(names), Json::Array(given)) => {
            let bit = |name: &Json| names.iter().take(64).position(|it| name == it);
            given.iter().try_fold(0, |bits, name| Some(bits | 1 << bit(name)?)).map(Value::Bits)
        }
        _ => None,
    };
    value.ok_or_else(|| format!("`{}` is not {}", brief(json), describe(ty)))
}

fn integer(json: &Json, ty: &WitType) -> Option<Value> {
    let value: i128 = Number::deserialize(json).ok()?.to_string().parse().ok()?;
    let largest = i128::from(mask(ty.size));
    let range = if ty.kind == Kind::Signed { !(largest / 2)..=largest / 2 } else { 0..=largest };
    // A core value has at least 32 bits, and a narrower number fills them with its sign.
    range.contains(&value).then_some(Value::Bits(value as u64 & mask(ty.size.max(4))))
}

/// Bytes as a suite writes them, bare or as the argument of a core module.
fn bytes(json: &Json) -> Option<Vec<u8>> {
    let wrapped = json.as_object().filter(|it| it.len() == 1);
    let json = wrapped.and_then(|it| it.get("bytes").or(it.get("string"))).unwrap_or(json);
    // A file is read only where it is a whole argument, and then it has been read by now.
    Bytes::deserialize(json).ok().filter(|_| json.get("path").is_none()).map(|it| it.to_vec())
}

/// A field that is an option may be left out.
fn record(given: &serde_json::Map<String, Json>, fields: &[Field]) -> Result<Value, String> {
    if let Some(name) = given.keys().find(|name| fields.iter().all(|it| it.name != **name)) {
        let names = names(fields.iter().map(|it| &it.name));
        return Err(format!("the record has no field `{name}`, only {names}"));
    }
    let values = fields.iter().map(|Field { name, ty, .. }| match (given.get(name), &ty.kind) {
        (Some(json), _) => parse(json, ty).map_err(|cause| format!("for `{name}`, {cause}")),
        (None, Kind::Option(_)) => Ok(Value::option(None)),
        (None, _) => Err(format!("the field `{name}` is missing")),
    });
    values.collect::<Result<_, _>>().map(Value::Items)
}

/// A case is its name, or an object that has its payload under that name.
fn variant(json: &Json, cases: &Cases) -> Option<Result<Value, String>> {
    (0..).zip(&cases.cases).find_map(|(index, (name, payload))| match payload {
        None => (json == name).then(|| Ok(Value::case(index))),
        Some(ty) => {
            let given = json.as_object().filter(|it| it.len() == 1)?.get(name)?;
            Some(parse(given, ty).map(|payload| Value::Case(index, Box::new(payload))))
        }
    })
}

fn describe(ty: &WitType) -> String {
    let bits = 8 * u64::from(ty.size);
    match &ty.kind {
        Kind::Bool => "a bool".to_owned(),
        Kind::Signed => format!("an s{bits}"),
        Kind::Unsigned => format!("a u{bits}"),
        Kind::Float => format!("an f{bits}"),
        Kind::Char => "one character".to_owned(),
        Kind::String => "a string".to_owned(),
        Kind::List(_) => "a list".to_owned(),
        Kind::Record(fields) => format!("a record of {}", names(fields.iter().map(|it| &it.name))),
        Kind::Tuple(fields) => format!("a list of {}", ripple_core::count(fields.len(), "value")),
        Kind::Variant(it) | Kind::Option(it) => {
            let cases = it.cases.iter().map(|(name, payload)| match payload {
                Some(_) => format!("{{\"{name}\": …}}"),
                None => format!("\"{name}\""),
            });
            format!("one of {}", Vec::from_iter(cases).join(", "))
        }
        Kind::Flags(flags) => format!("a list of flags among {}", names(flags.iter())),
        Kind::Handle | Kind::Loan => "the number of a handle".to_owned(),
    }
}

fn names<'a>(names: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ")
}

fn brief(json: &Json) -> String {
    const MOST_CHARACTERS: usize = 40;
    let text = json.to_string();
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
