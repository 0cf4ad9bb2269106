//! Arguments and assertions in Rust. Each uses only the types, traits and fields that the test is
//! known to have at hand.

use crate::augment::calls::setting::Setting;
use crate::augment::calls::sites::is_standard;
use crate::augment::calls::value::{is_text, record};
use crate::augment::calls::{Input, NEAR_USIZE_MAX, Value};
use crate::wasm::source::types::{Case, DataType, DataTypeId, DataTypes, Shape};

const MAX_DEPTH: u32 = 8;
/// A longer value is checked only where it differs.
const LONGEST_LITERAL: usize = 400;
const OPTION: &str = "core::option::Option";
const RESULT: &str = "core::result::Result";
const COW: &str = "alloc::borrow::Cow";

pub fn argument(
    types: &DataTypes,
    setting: &Setting,
    input: &Input,
    value: &Value,
) -> Option<String> {
    let mut ty = input.ty;
    // A method borrows its receiver by itself.
    if let Shape::Pointer { to, .. } = types[ty].shape
        && input.is_receiver
        && matches!(types[to].shape, Shape::Struct(_) | Shape::Enum { .. })
    {
        ty = to;
    }
    let is_named = !types[ty].namespace.is_empty() && types[ty].generics.is_empty();
    let is_exact = input.is_generic || (input.is_receiver && !is_named);
    let text = Syntax { types, setting, is_exact }.literal(ty, value)?;
    let is_loose =
        text.starts_with(['&', '-']) || text.contains(" - ") || types[ty].stem() == "Range";
    let is_loose = is_loose && !text.starts_with('"');
    Some(if input.is_receiver && is_loose { format!("({text})") } else { text })
}

/// An argument as the value of a `let`, unless it is a constant and so lasts without one.
pub fn temporary<'a>(input: &Input, argument: &'a str) -> Option<&'a str> {
    let is_grouped = input.is_receiver && argument.starts_with("(&");
    let value = if is_grouped { &argument[1..argument.len() - 1] } else { argument };
    let allocations = ["vec![", ".to_vec()", ".to_string()", ".into()"];
    allocations.iter().any(|it| argument.contains(it)).then_some(value)
}

/// An assertion about `subject` that fails for the other value, or for a panic if there is none.
pub fn check(
    types: &DataTypes,
    setting: &Setting,
    subject: &str,
    ty: DataTypeId,
    value: &Value,
    other: Option<&Value>,
) -> Option<String> {
    let place = Place { text: subject.to_owned(), references: 0, can_move: true };
    Syntax { types, setting, is_exact: false }.check(&place, ty, value, other)
}

/// An assertion that `{:?}` prints this for the subject.
pub fn check_printed(
    setting: &Setting,
    subject: &str,
    printed: &str,
    is_compared_with_literal: bool,
) -> Option<String> {
    let is_number = printed.parse::<f64>().is_ok_and(f64::is_finite);
    let is_string = subject.ends_with(".to_string()") || subject.starts_with("format!");
    if (is_compared_with_literal && (is_number || printed.starts_with(['"', '\'']))) || is_string {
        return Some(format!("assert_eq!({subject}, {printed});"));
    }
    // Addresses, and the order of a hash map's entries, are not the same in another run.
    let has_map = printed
        .match_indices('{')
        .any(|(at, _)| !printed[at + 1..].starts_with(' ') && !printed[at..].starts_with("{}"));
    let is_stable = !printed.contains("0x") && (!has_map || printed.starts_with('"'));
    let format = if setting.module.has_std { "format!" } else { "std::format!" };
    is_stable.then(|| format!("assert_eq!({format}(\"{{:?}}\", {subject}), {printed:?});"))
}

/// Whether any value of the type can be written, whatever is in scope.
pub fn is_plain(types: &DataTypes, ty: DataTypeId) -> bool {
    has_only(types, ty, &|_| false, MAX_DEPTH)
}

/// A type as the test can spell it, with `_` for the parts that it cannot.
pub fn type_name(types: &DataTypes, setting: &Setting, ty: DataTypeId) -> String {
    Syntax { types, setting, is_exact: false }.type_name(ty, MAX_DEPTH)
}

/// Whether a type is made of the standard ones that compare and print, and of those that `accepts` does.
fn has_only(
    types: &DataTypes,
    id: DataTypeId,
    accepts: &dyn Fn(&DataType) -> bool,
    depth: u32,
) -> bool {
    let (ty, Some(depth)) = (&types[id], depth.checked_sub(1)) else { return false };
    let part = |id| has_only(types, id, accepts, depth);
    match &ty.shape {
        Shape::Bool | Shape::Char | Shape::Integer { .. } | Shape::Float => true,
        Shape::Pointer { to: it, .. }
        | Shape::Array { element: it, .. }
        | Shape::Sequence { element: it, .. } => part(*it),
        Shape::Struct(case) if case.name.is_empty() => case.fields.iter().all(|it| part(it.ty)),
        Shape::Enum { cases, .. } if [OPTION, RESULT, COW].contains(&&*ty.path()) => {
            cases.iter().flat_map(|it| &it.fields).all(|it| part(it.ty))
        }
        Shape::Struct(_) | Shape::Enum { .. } => {
            accepts(ty) && ty.generics.iter().all(|&it| part(it))
        }
        Shape::Opaque => false,
    }
}

struct Syntax<'a> {
    types: &'a DataTypes,
    setting: &'a Setting,
    /// A literal must have its type with no help from inference.
    is_exact: bool,
}

/// An expression that leads to a part of a result.
struct Place {
    text: String,
    /// How many references lie between it and the value.
    references: usize,
    can_move: bool,
}

impl Syntax<'_> {
    fn check(
        &self,
        place: &Place,
        id: DataTypeId,
        value: &Value,
        other: Option<&Value>,
    ) -> Option<String> {
        let (ty, text) = (&self.types[id], &place.text);
        if let Shape::Pointer { to, .. } = ty.shape {
            let place =
                Place { text: text.clone(), references: place.references + 1, can_move: false };
            return self.check(&place, to, value, other);
        } else if let Some(whole) = self.check_whole(place, id, value) {
            return Some(whole);
        }
        let part = |suffix: String, can_move| Place {
            text: format!("{text}{suffix}"),
            references: 0,
            can_move,
        };
        let differs =
            |value: &Value, other: Option<&Value>| other.is_none_or(|it| value.differs_from(it));
        match (&ty.shape, value) {
            (Shape::Float, _) => Some(format!("assert!({text}.is_nan());")),
            (Shape::Array { element, .. } | Shape::Sequence { element, .. }, _) => {
                let (items, others) = (value.items()?, other.and_then(Value::items));
                let Some(others) = others.filter(|it| it.len() == items.len()) else {
                    return Some(format!("assert_eq!({text}.len(), {});", items.len()));
                };
                let mut differing =
                    (0..items.len()).filter(|&it| items[it].differs_from(&others[it]));
                differing.find_map(|it| {
                    self.check(
                        &part(format!("[{it}]"), false),
                        *element,
                        &items[it],
                        Some(&others[it]),
                    )
                })
            }
            (Shape::Struct(case), _) => {
                case.fields.iter().filter(|it| it.is_public).find_map(|field| {
                    let (value, other) =
                        (value.field(&field.name), other.map(|it| it.field(&field.name)));
                    differs(value, other).then_some(())?;
                    self.check(&part(format!(".{}", field.name), false), field.ty, value, other)
                })
            }
            (Shape::Enum { cases, .. }, Value::Record(name, _))
                if [OPTION, RESULT].contains(&&*ty.path()) =>
            {
                let other =
                    other.filter(|it| matches!(it, Value::Record(other, _) if other == name));
                let can_print_error =
                    || self.implements(cases.last()?.fields.first()?.ty, false).then_some(());
                let unwrap = match &**name {
                    "Some" => ".unwrap()",
                    "Ok" if can_print_error().is_some() => ".unwrap()",
                    "Ok" => ".ok().unwrap()",
                    _ => ".err().unwrap()",
                };
                let borrow = if place.can_move { "" } else { ".as_ref()" };
                let inner = Place {
                    references: borrow.len().min(1),
                    ..part(format!("{borrow}{unwrap}"), place.can_move)
                };
                let payload =
                    case_named(cases, name)?.fields.first().filter(|it| self.types[it.ty].size > 0);
                let of_payload = payload.and_then(|it| {
                    self.check(&inner, it.ty, value.field("0"), other.map(|it| it.field("0")))
                });
                of_payload.or(other
                    .is_none()
                    .then(|| format!("assert!({text}.is_{}());", name.to_lowercase())))
            }
            (Shape::Enum { .. }, _) => {
                let subject = "*".repeat(place.references) + text;
                Some(format!("assert!(matches!({subject}, {}));", self.pattern(id, value, other)?))
            }
            _ => None,
        }
    }

    fn check_whole(
        &self,
        Place { text, references, .. }: &Place,
        id: DataTypeId,
        value: &Value,
    ) -> Option<String> {
        let ty = &self.types[id];
        self.implements(id, true).then_some(())?;
        // These compare with a bare string or array. Others do once they are sliced.
        let is_lenient = *references == 0
            && (ty.name.starts_with('&')
                || matches!(ty.stem(), "Vec" | "String")
                || ty.name == "Cow<str>");
        let sliced = if is_lenient { text.clone() } else { format!("&{text}[..]") };
        let (left, right) = match (&ty.shape, value) {
            (_, Value::Text(it)) => return Some(format!("assert_eq!({sliced}, {it:?});")),
            (_, &Value::Bool(it)) => {
                let (not, stars) = (if it { "" } else { "!" }, "*".repeat(*references));
                return Some(format!("assert!({not}{stars}{text});"));
            }
            (_, Value::Bytes(it)) if it.is_empty() => (format!("{text}.len()"), "0".to_owned()),
            (_, Value::List(it)) if it.is_empty() => (format!("{text}.len()"), "0".to_owned()),
            (_, Value::Bytes(_)) => (sliced, value.to_string()),
            (
                Shape::Array { element, .. } | Shape::Sequence { element, .. },
                Value::List(items),
            ) => {
                let is_string = matches!(&*self.types[*element].name, "String" | "Cow<str>");
                let item = |it: &Value| {
                    if is_string { Some(it.to_string()) } else { self.literal(*element, it) }
                };
                (
                    sliced,
                    format!("[{}]", items.iter().map(item).collect::<Option<Vec<_>>>()?.join(", ")),
                )
            }
            _ => ("*".repeat(*references) + text, self.literal(id, value)?),
        };
        // A NaN is not equal to itself.
        let is_equal = value.size().is_some() && *value == value.clone();
        (is_equal && right.len() <= LONGEST_LITERAL)
            .then(|| format!("assert_eq!({left}, {right});"))
    }

    /// Whether a type is known to have `Debug`, and if `compares` also `PartialEq`.
    fn implements(&self, id: DataTypeId, compares: bool) -> bool {
        let traits = &self.setting.traits;
        let accepts = |ty: &DataType| {
            traits.debug.contains(&ty.path())
                && (!compares || traits.partial_eq.contains(&ty.path()))
        };
        has_only(self.types, id, &accepts, MAX_DEPTH)
    }

    /// A pattern that the value fits, and the other does not.
    fn pattern(&self, id: DataTypeId, value: &Value, other: Option<&Value>) -> Option<String> {
        let ty = &self.types[id];
        let (Shape::Enum { cases, .. }, Value::Record(name, _)) = (&ty.shape, value) else {
            let is_literal = matches!(ty.shape, Shape::Bool | Shape::Char | Shape::Integer { .. })
                || ty.name == "&str";
            return is_literal.then(|| value.to_string());
        };
        let (case, path) = (case_named(cases, name)?, self.constructor(ty, name)?);
        match other.filter(|it| matches!(it, Value::Record(other, _) if other == name)) {
            None if case.fields.is_empty() => Some(path),
            None => Some(format!("{path} {{ .. }}")),
            Some(other) => case.fields.iter().find_map(|field| {
                let (value, other) = (value.field(&field.name), other.field(&field.name));
                let pattern = self
                    .pattern(field.ty, value, Some(other))
                    .filter(|_| value.differs_from(other))?;
                Some(match field.name.parse::<usize>() {
                    Ok(index) => format!("{path}({}{pattern}, ..)", "_, ".repeat(index)),
                    Err(_) => format!("{path} {{ {}: {pattern}, .. }}", field.name),
                })
            }),
        }
    }

    fn literal(&self, id: DataTypeId, value: &Value) -> Option<String> {
        let ty = &self.types[id];
        let suffix = if self.is_exact { &*ty.name } else { "" };
        let float = |number: f64| match number {
            _ if number.is_nan() => format!("{}::NAN", ty.name),
            f64::INFINITY => format!("{}::INFINITY", ty.name),
            f64::NEG_INFINITY => format!("{}::NEG_INFINITY", ty.name),
            _ => format!("{value}{suffix}"),
        };
        Some(match (&ty.shape, value) {
            (_, Value::Opaque | Value::Null) => return None,
            (Shape::Bool | Shape::Char, _) => value.to_string(),
            (Shape::Integer { .. }, _) => self.integer(ty, value),
            (Shape::Float, &Value::F32(it)) => float(it.into()),
            (Shape::Float, &Value::F64(it)) => float(it),
            (&Shape::Pointer { to, is_mutable }, _) => match self.literal(to, value)? {
                inner if !ty.name.starts_with('&') => format!("Box::new({inner})"),
                inner if is_mutable => format!("&mut {inner}"),
                inner if inner.starts_with("*b\"") => inner[1..].to_owned(),
                inner if inner.contains("::MAX - ") || self.types[to].stem() == "Range" => {
                    format!("&({inner})")
                }
                inner => format!("&{inner}"),
            },
            (Shape::Array { .. }, Value::Bytes(it)) if is_text(it) => format!("*{value}"),
            (&Shape::Array { element, .. }, _) => self.array(element, value)?,
            (_, Value::Text(_)) if ty.name == "&str" => value.to_string(),
            (_, Value::Text(_)) if ty.name == "String" && self.setting.module.has_std => {
                format!("{value}.to_string()")
            }
            (_, Value::Text(_)) if !self.is_exact && !ty.name.starts_with('&') => {
                format!("{value}.into()")
            }
            (&Shape::Sequence { element, .. }, Value::Bytes(_) | Value::List(_)) => {
                self.sequence(ty, element, value)?
            }
            (Shape::Struct(_), _) if ty.path() == "core::ops::range::Range" => {
                let [start, end] =
                    ["start", "end"].map(|it| self.literal(*ty.generics.first()?, value.field(it)));
                format!("{}..{}", start?, end?)
            }
            (Shape::Struct(case), _) if case.name.is_empty() => self.record("", case, value)?,
            (Shape::Struct(case), _) => {
                let is_open =
                    case.fields.iter().all(|it| it.is_public) || self.setting.sees_fields_of(ty);
                self.record(self.path_of(ty).filter(|_| is_open)?, case, value)?
            }
            (Shape::Enum { .. }, Value::Record(name, _))
                if self.is_exact && ty.path() == OPTION && &**name == "None" =>
            {
                format!("None::<{}>", self.type_name(*ty.generics.first()?, MAX_DEPTH))
            }
            (Shape::Enum { cases, .. }, Value::Record(name, _)) => {
                self.record(&self.constructor(ty, name)?, case_named(cases, name)?, value)?
            }
            _ => return None,
        })
    }

    /// The test will also run where `usize` is wider, so its largest values go by their name.
    fn integer(&self, ty: &DataType, value: &Value) -> String {
        let below_max = match (&*ty.name, value) {
            ("usize", &Value::Unsigned(it)) => u128::from(u32::MAX) - it,
            ("isize", &Value::Signed(it)) if it == i32::MIN.into() => {
                return "isize::MIN".to_owned();
            }
            ("isize", &Value::Signed(it)) => (i128::from(i32::MAX) - it) as u128,
            _ => u128::MAX,
        };
        match below_max {
            0 => format!("{}::MAX", ty.name),
            1..=NEAR_USIZE_MAX => format!("{}::MAX - {below_max}", ty.name),
            _ if self.is_exact => format!("{value}{}", ty.name),
            _ => value.to_string(),
        }
    }

    fn sequence(&self, ty: &DataType, element: DataTypeId, value: &Value) -> Option<String> {
        let is_string = matches!(value, Value::Bytes(it) if is_text(it) || it.is_empty());
        let array = match value {
            Value::Bytes(bytes) if is_string => format!("b\"{}\"", bytes.escape_ascii()),
            Value::List(items) if items.is_empty() && self.is_exact => {
                format!("([] as [{}; 0])", self.type_name(element, MAX_DEPTH))
            }
            _ => self.array(element, value)?,
        };
        Some(match ty.stem() {
            "Vec" if !array.starts_with('[') => format!("{array}.to_vec()"),
            "Vec" if self.setting.module.has_std => format!("vec!{array}"),
            "Vec" => format!("std::vec!{array}"),
            _ if ty.name.starts_with("&[") => format!("&{array}[..]"),
            _ => return None,
        })
    }

    fn array(&self, element: DataTypeId, value: &Value) -> Option<String> {
        let items = value
            .items()?
            .iter()
            .map(|it| self.literal(element, it))
            .collect::<Option<Vec<_>>>()?;
        Some(format!("[{}]", items.join(", ")))
    }

    fn record(&self, path: &str, case: &Case, value: &Value) -> Option<String> {
        let fields = case
            .fields
            .iter()
            .map(|it| Some((&*it.name, self.literal(it.ty, value.field(&it.name))?)));
        Some(record(path, fields.collect::<Option<_>>()?))
    }

    /// The test's text does not say which of two types of one name it means.
    fn path_of(&self, ty: &DataType) -> Option<&str> {
        let is_namesake = |it: &DataType| {
            it.stem() == ty.stem() && it.namespace != ty.namespace && !is_standard(it)
        };
        self.setting.path_of(ty).filter(|_| !self.types.values().any(is_namesake))
    }

    fn constructor(&self, ty: &DataType, variant: &str) -> Option<String> {
        match &*ty.path() {
            OPTION | RESULT => Some(variant.to_owned()),
            _ => Some(format!("{}::{variant}", self.path_of(ty)?)),
        }
    }

    fn type_name(&self, id: DataTypeId, depth: u32) -> String {
        let (ty, Some(depth)) = (&self.types[id], depth.checked_sub(1)) else {
            return "_".to_owned();
        };
        let name = |id| self.type_name(id, depth);
        let list = |ids: Vec<DataTypeId>| Vec::from_iter(ids.into_iter().map(name)).join(", ");
        let is_default =
            |id: &DataTypeId| matches!(self.types[*id].stem(), "Global" | "RandomState");
        let generics = Vec::from_iter(ty.generics.iter().copied().filter(|it| !is_default(it)));
        let path = match (&ty.shape, &*ty.path()) {
            (Shape::Bool | Shape::Char | Shape::Integer { .. } | Shape::Float, _) => {
                return ty.name.clone();
            }
            (Shape::Struct(case), _) if case.name.is_empty() => {
                return record("", case.fields.iter().map(|it| ("0", name(it.ty))).collect());
            }
            (&Shape::Array { element, count }, _) => {
                return format!("[{}; {count}]", name(element));
            }
            _ if ty.name == "&str" => return ty.name.clone(),
            (&Shape::Sequence { element, .. }, _) if ty.name.starts_with("&[") => {
                return format!("&[{}]", name(element));
            }
            (&Shape::Pointer { to, is_mutable: false }, _) if ty.name.starts_with('&') => {
                return format!("&{}", name(to));
            }
            // Many crates have a `Result` of their own.
            (_, RESULT) if self.setting.module.has_std => "::std::result::Result",
            (_, RESULT) => "::core::result::Result",
            (_, OPTION | "alloc::vec::Vec" | "alloc::string::String") => ty.stem(),
            (_, COW) => return "_".to_owned(),
            _ => self.path_of(ty).unwrap_or("_"),
        };
        if generics.is_empty() || path == "_" {
            path.to_owned()
        } else {
            format!("{path}<{}>", list(generics))
        }
    }
}

fn case_named<'a>(cases: &'a [Case], name: &str) -> Option<&'a Case> {
    cases.iter().find(|it| *it.name == *name)
}
