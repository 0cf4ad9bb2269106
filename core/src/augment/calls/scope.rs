//! What comes before a place in a test: the statements that have run, and the names that are bound.

use super::syntax::{bound_names, braces_around, keyword_of, statements};
use crate::instrument::mutant::{Code, Span};
use crate::wasm::source::syntax::Language;

const ITEM_WORDS: [&str; 8] = ["const", "static", "fn", "struct", "enum", "type", "trait", "mod"];

pub struct Scope<'a> {
    /// In the order of the text.
    pub earlier: Vec<Earlier<'a>>,
    pub is_unsafe: bool,
}

pub struct Earlier<'a> {
    pub kind: Kind,
    pub span: Span,
    pub declares: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Parameters, or the pattern of a loop or a match arm. A test of its own would lack them.
    Binding,
    Variable,
    /// A constant, type, macro or function inside a function.
    Item,
    /// A `use` or an `impl`, which may be needed without being named.
    Import,
    Other,
}

/// The item of a module or a file that holds a token, and the braces of the modules around it.
pub fn item_around(code: &Code<'_>, token: usize) -> Option<(Span, Vec<usize>)> {
    let mut modules = braces_around(code, token);
    modules.truncate(
        modules.iter().take_while(|&&it| code.before(it.wrapping_sub(1)) == "mod").count(),
    );
    let items = statements(code, modules.last().map_or(0, |brace| brace + 1));
    Some((items.into_iter().find(|it| it.contains(&token))?, modules))
}

impl<'a> Scope<'a> {
    pub fn at(code: &Code<'a>, item: &Span, token: usize) -> Scope<'a> {
        let mut braces = braces_around(code, token);
        braces.retain(|brace| item.contains(brace));
        let (mut earlier, mut head) = (Vec::new(), item.start);
        for &brace in &braces {
            earlier.push(binding(code, head..brace));
            for span in statements(code, brace + 1) {
                let statement = statement(code, span.clone());
                if span.contains(&token) {
                    head = span.start;
                } else if span.end <= token || matches!(statement.kind, Kind::Item | Kind::Import) {
                    earlier.push(statement);
                }
            }
        }
        earlier.push(binding(code, head..token));
        Scope { earlier, is_unsafe: braces.iter().any(|&it| code.before(it) == "unsafe") }
    }

    pub fn declares(&self, name: &str) -> bool {
        self.earlier.iter().any(|it| it.declares.contains(&name))
    }
}

/// The names that the start of a statement binds for the rest of it. A few too many do no harm.
fn binding<'a>(code: &Code<'a>, head: Span) -> Earlier<'a> {
    let mut declares = Vec::new();
    let until = |from: usize, word| {
        from..(from..head.end).find(|&it| code.word(it) == word).unwrap_or(from)
    };
    for token in head.clone() {
        match (code.language, code.word(token)) {
            (Language::C, "=" | "," | ")" | "[") if is_c_declarator(code, token - 1) => {
                declares.push(code.before(token))
            }
            (Language::C, _) => {}
            (_, "for") => declares.extend(bound_names(code, until(token + 1, "in"))),
            (_, "if" | "while" | "&&") if code.word(token + 1) == "let" => {
                declares.extend(bound_names(code, until(token + 2, "=")))
            }
            (_, "|") => declares.extend(bound_names(code, until(token + 1, "|"))),
            (_, "=>") => {
                declares.extend(bound_names(code, arm_start(code, head.start, token)..token))
            }
            (_, "impl") => declares.push("Self"),
            (_, "fn") => {
                let generics =
                    until(token + 2, "(").filter(|&it| matches!(code.before(it), "<" | ","));
                let params = (token..head.end).filter(|&it| code.word(it + 1) == ":");
                declares.extend(generics.chain(params).map(|it| code.word(it)).chain(["self"]));
            }
            _ => {}
        }
    }
    Earlier { kind: Kind::Binding, span: head, declares }
}

fn arm_start(code: &Code<'_>, first: usize, arrow: usize) -> usize {
    let mut start = arrow;
    while start > first && !matches!(code.before(start), "," | "{" | "=>") {
        start = code.partner(start - 1).map_or(start - 1, |opener| opener.min(start - 1));
    }
    start
}

fn statement<'a>(code: &Code<'a>, span: Span) -> Earlier<'a> {
    let keyword = keyword_of(code, span.start);
    let own_tokens = || code.siblings(keyword).take_while(|&it| it < span.end);
    let (kind, declares) = match (code.language, code.word(keyword)) {
        (Language::C, _) => {
            let is_declaration = code.is_name(keyword)
                && (code.is_name(keyword + 1) || code.word(keyword + 1) == "*");
            let is_declared = |&it: &usize| {
                matches!(code.word(it + 1), "=" | "," | ";" | "[")
                    && (is_c_declarator(code, it) || code.before(it) == ",")
            };
            match is_declaration {
                true => (
                    Kind::Variable,
                    own_tokens().filter(is_declared).map(|it| code.word(it)).collect(),
                ),
                false => (Kind::Other, Vec::new()),
            }
        }
        (_, "let") => {
            let end = own_tokens().find(|&it| matches!(code.word(it), "=" | ":" | ";"));
            (Kind::Variable, bound_names(code, keyword + 1..end.unwrap_or(span.end)))
        }
        (_, "use" | "impl" | "extern") => (Kind::Import, Vec::new()),
        (_, "macro_rules") => (Kind::Item, vec![code.word(keyword + 2)]),
        (_, word) if ITEM_WORDS.contains(&word) => (Kind::Item, vec![code.word(keyword + 1)]),
        _ => (Kind::Other, Vec::new()),
    };
    Earlier { kind, span, declares }
}

/// Whether a name follows its type.
fn is_c_declarator(code: &Code<'_>, name: usize) -> bool {
    code.is_name(name) && (code.is_name(name.wrapping_sub(1)) || code.before(name) == "*")
}
