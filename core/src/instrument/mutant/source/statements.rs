//! Finds the calls and assignments that could be left out, and the results that could be fixed.

use super::{Code, Construct, Form, Operand, Span, literal};
use crate::wasm::source::syntax::{Language, TokenKind};

/// A call that is left out still computes its arguments, so they must have no effect. These have none.
const PURE_CALLS: [&str; 12] = [
    "len", "clone", "into", "from", "iter", "unwrap", "as_", "to_", "is_", "sizeof", "strlen",
    "new",
];
const RUST_INTEGERS: [&str; 10] =
    ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize"];

/// What a function is declared to give.
#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Nothing,
    Bool,
    Integer,
    /// Rust's `fmt::Result`, which is zero for success.
    FormatResult,
    Pointer,
    /// Something whose layout in the module is not known.
    Other,
}

pub fn at(code: &Code<'_>, token: usize) -> Option<Construct> {
    let (form, span) = function(code, token)
        .or_else(|| call(code, token))
        .or_else(|| assignment(code, token))
        .or_else(|| result(code, token))
        .or_else(|| arm(code, token))?;
    Some(Construct { form, span, token, forced: &[] })
}

fn call(code: &Code<'_>, name: usize) -> Option<(Form, Span)> {
    let end =
        Some(code.skip(name + 1)).filter(|_| code.is_name(name) && code.word(name + 1) == "(")?;
    let start = code.left_operand(name, u8::MAX).start;
    let is_pure = has_no_effect(code, start..name) && has_no_effect(code, name + 1..end);
    // Two words in a row declare a function.
    let is_declaration = start < name && !matches!(code.before(name), "." | "->" | "::");
    let is_removable = is_statement(code, start..end) && is_pure;
    let is_number = |&it: &usize| {
        code.tokens[it].kind == TokenKind::Number
            && matches!((code.before(it), code.word(it + 1)), ("(" | ",", "," | ")"))
    };
    // A block that is one byte larger does no harm.
    let numbers =
        code.siblings(name + 2).filter(is_number).filter(|_| !code.word(name).contains("alloc"));
    let literals = Vec::from_iter(numbers.map(|it| Operand::new(code, it..it + 1)));
    ((is_removable || !literals.is_empty()) && !is_declaration)
        .then_some((Form::Call { is_removable, literals }, start..end))
}

fn arm(code: &Code<'_>, token: usize) -> Option<(Form, Span)> {
    let start = token + 1;
    let is_label = |it: usize| matches!(code.word(it), "case" | "default");
    let last = match (code.language, code.word(token)) {
        (Language::Rust, "=>") if code.word(start) == "{" => start,
        (Language::Rust, "=>") => {
            let rest = Vec::from_iter(code.siblings(start).take_while(|&it| code.word(it) != ","));
            // After a block the comma is optional, and then the arm's end is not known.
            *rest.last().filter(|_| rest.iter().all(|&it| code.word(it) != "=>"))?
        }
        (Language::C | Language::Go, ":") if label_of(code, token).is_some_and(is_label) => {
            code.siblings(start).take_while(|&it| !is_label(it)).last()?
        }
        _ => return None,
    };
    let span = start..code.skip(last);
    let is_idle =
        span.clone().all(|it| matches!(code.word(it), "break" | ";" | "{" | "}" | "(" | ")"));
    (!is_idle).then_some((Form::Arm, span))
}

/// The first token of what a colon ends, if that is on the colon's line.
fn label_of(code: &Code<'_>, colon: usize) -> Option<usize> {
    let is_part = |&it: &usize| {
        code.position(it).0 == code.position(colon).0
            && !matches!(code.word(it), ":" | ";" | "{" | "}" | "[" | "?")
    };
    (0..colon).rev().take_while(is_part).last()
}

fn assignment(code: &Code<'_>, equals: usize) -> Option<(Form, Span)> {
    if code.word(equals) != "=" {
        return None;
    }
    let (place, value) = (code.left_operand(equals, 0), code.right_operand(equals + 1, 0));
    let is_declaration = place.clone().any(|it| {
        code.is_name(it) && (code.is_name(it + 1) || matches!(code.word(it + 1), "*" | "&"))
    });
    // C sets fields to zero that are zero already, and pointers that it has just freed.
    let is_cleanup =
        code.language != Language::Rust && matches!(code.source(value.clone()), "0" | "NULL");
    let span = place.start..value.end;
    (is_statement(code, span.clone())
        && has_no_effect(code, place.clone())
        && !(place.is_empty() || is_declaration || is_cleanup || is_initializer(code, place)))
    .then_some((Form::Assignment, span))
}

/// Whether it gives a first value to a variable that was declared without one. To leave that out is
/// an error in Rust, and undefined in C.
fn is_initializer(code: &Code<'_>, place: Span) -> bool {
    let mut mentions = (0..place.start).rev().filter(|&it| code.word(it) == code.word(place.start));
    match code.language {
        _ if place.len() != 1 => false,
        Language::Rust => {
            let declaration = mentions.find(|&it| matches!(code.before(it), "let" | "mut"));
            let mut rest = declaration.into_iter().flat_map(|it| code.siblings(it));
            rest.find(|&it| matches!(code.word(it), "=" | ";"))
                .is_some_and(|it| code.word(it) == ";")
        }
        Language::C => mentions.next().is_some_and(|name| {
            let block_end = code.siblings(name).last().map_or(0, |it| code.skip(it));
            let is_local = block_end > place.start && code.word(block_end) == "}";
            is_local && matches!(code.word(name + 1), "," | ";") && is_declarator(code, name)
        }),
        _ => false,
    }
}

/// Whether an operand ends in a name that the file last declared as a pointer.
pub fn is_c_pointer(code: &Code<'_>, operand: Span) -> bool {
    let name = operand.end.saturating_sub(1);
    let is_declared = |&it: &usize| code.word(it) == code.word(name) && is_declarator(code, it);
    code.language == Language::C
        && code.is_name(name)
        && code.word(operand.start) != "*"
        && (0..operand.start).rev().find(is_declared).is_some_and(|it| code.before(it) == "*")
}

/// Whether it is a name that C declares, as in `int count, *next;` or in a list of parameters.
fn is_declarator(code: &Code<'_>, name: usize) -> bool {
    let is_part = |&it: &usize| code.is_name(it) || matches!(code.word(it), "*" | ",");
    (0..name).rev().take_while(is_part).last().is_some_and(|start| {
        code.is_name(start)
            && code.word(start + 1) != ","
            && matches!(code.before(start), ";" | "{" | "}" | "(")
    })
}

fn result(code: &Code<'_>, start: usize) -> Option<(Form, Span)> {
    let end = start + 1 + usize::from(code.word(start) == "-");
    let is_result = match (code.before(start), code.word(end)) {
        ("return", ";" | "}" | ",") | ("=>", "," | "}") => true,
        ("{" | ";" | "}", "}") => code.language == Language::Rust,
        _ => false,
    };
    let is_plain = code.word(end - 1).chars().all(|it| it.is_ascii_digit())
        || matches!(code.word(start), "true" | "false");
    let value = (is_result && is_plain).then(|| literal(code, start..end))??;
    let may_be_null = code.language == Language::C && value == 0 && !gives_integer(code, start);
    (!may_be_null).then_some((Form::Literal(value), start..end))
}

/// Whether the function around a token is declared to give an integer.
fn gives_integer(code: &Code<'_>, token: usize) -> bool {
    let mut functions = (0..token).rev().filter_map(|it| function(code, it));
    // `main` is not among them.
    let around = functions.next().filter(|(_, body)| body.contains(&token));
    around.is_none_or(|(form, _)| matches!(form, Form::Function(Returns::Integer)))
}

fn function(code: &Code<'_>, name: usize) -> Option<(Form, Span)> {
    if !code.is_name(name) || code.word(name) == "main" {
        return None;
    }
    let (returns, open) = match code.language {
        Language::Rust if code.before(name) == "fn" => {
            let open = code.siblings(name).find(|&it| matches!(code.word(it), "{" | ";"))?;
            let parameters = code.siblings(name).find(|&it| code.word(it) == "(")?;
            let ty = (code.skip(parameters)..open).take_while(|&it| code.word(it) != "where");
            (rust_returns(&Vec::from_iter(ty.map(|it| code.word(it)))), open)
        }
        Language::Go if is_go_function(code, name) => {
            let is_body = |&it: &usize| {
                code.word(it) == "{" && !matches!(code.before(it), "interface" | "struct")
            };
            let header = code.siblings(name + 1).take_while(|&it| !code.starts_go_statement(it));
            (Returns::Other, header.into_iter().find(is_body)?)
        }
        Language::Rust | Language::Go => return None,
        _ if code.word(name + 1) == "(" => (c_returns(code.before(name))?, code.skip(name + 1)),
        _ => return None,
    };
    let body = open + 1..code.partner(open).filter(|_| code.word(open) == "{")?;
    (!body.is_empty()).then_some((Form::Function(returns), body))
}

/// Whether the name follows a `func` at the start of a line, or a receiver that does.
fn is_go_function(code: &Code<'_>, name: usize) -> bool {
    let receiver = code.partner(name.wrapping_sub(1)).filter(|_| code.before(name) == ")");
    let keyword = receiver.unwrap_or(name).wrapping_sub(1);
    code.word(keyword) == "func" && code.tokens[keyword].starts_line
}

fn rust_returns(ty: &[&str]) -> Returns {
    match ty {
        [] => Returns::Nothing,
        ["->", "bool"] => Returns::Bool,
        ["->", name] if RUST_INTEGERS.contains(name) => Returns::Integer,
        ["->", .., "fmt", "::", "Result"] => Returns::FormatResult,
        _ => Returns::Other,
    }
}

/// Goes by the last word of the type. Nothing if no type comes before the name.
fn c_returns(word: &str) -> Option<Returns> {
    let is_integer = matches!(word, "int" | "long" | "short" | "char" | "unsigned" | "size_t")
        || (word.ends_with("_t") && word.contains("int"));
    Some(match word {
        "void" => Returns::Nothing,
        "*" => Returns::Pointer,
        _ if is_integer || word.ends_with("bool") => Returns::Integer,
        ";" | "{" | "}" | "else" | ":" | "," | "" => return None,
        _ => Returns::Other,
    })
}

fn is_statement(code: &Code<'_>, span: Span) -> bool {
    let follows_header = code.before(span.start) == ")" && !code.follows_operand(span.start);
    let starts = follows_header
        || code.is_directive(span.start.wrapping_sub(1))
        || matches!(code.before(span.start), ";" | "{" | "}" | "else");
    starts && code.word(span.end) == ";"
}

/// Whether an expression can be left out, for all that its tokens show.
pub fn has_no_effect(code: &Code<'_>, span: Span) -> bool {
    let is_constructor = |name: &str| {
        code.language == Language::Rust && name.starts_with(|it: char| it.is_ascii_uppercase())
    };
    let is_pure =
        |name: &str| PURE_CALLS.iter().any(|it| name.starts_with(it)) || is_constructor(name);
    span.into_iter().all(|index| match code.word(index) {
        "++" | "--" | "{" => false,
        "?" => code.language != Language::Rust,
        name if code.is_name(index) && code.word(index + 1) == "(" => is_pure(name),
        _ => !code.is_assignment(index),
    })
}
