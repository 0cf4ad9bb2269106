//! Finds calls, assertions and statements among the tokens of a test.

use crate::instrument::mutant::{Code, Span};
use crate::wasm::source::syntax::{Language, TokenKind};

/// A statement that starts with one of these may end at a brace.
const BLOCK_WORDS: [&str; 15] = [
    "{",
    "if",
    "for",
    "while",
    "loop",
    "match",
    "switch",
    "unsafe",
    "fn",
    "struct",
    "enum",
    "impl",
    "trait",
    "mod",
    "macro_rules",
];

#[derive(Clone)]
pub struct CallSyntax {
    pub name: usize,
    /// With the receiver of a method.
    pub span: Span,
    /// The receiver comes first.
    pub arguments: Vec<Span>,
    pub is_method: bool,
    pub has_type_arguments: bool,
}

/// The call whose callee's name is this token.
pub fn call_named(code: &Code<'_>, name: usize) -> Option<CallSyntax> {
    let is_generic = |at: usize| code.word(at) == "::" && code.word(at + 1) == "<";
    let open = if is_generic(name + 1) { code.skip(name + 2) } else { name + 1 };
    let close = code.partner(open).filter(|_| code.word(open) == "(")?;
    let (start, is_method) = (start_of_chain(code, name)?, code.before(name) == ".");
    let receiver = is_method.then(|| start..name - 1);
    Some(CallSyntax {
        name,
        span: start..close + 1,
        arguments: receiver.into_iter().chain(arguments(code, open)).collect(),
        is_method,
        has_type_arguments: is_generic(name + 1) || (!is_method && (start..name).any(is_generic)),
    })
}

/// Where the chain of paths, fields, calls and indices begins that a token belongs to.
pub fn start_of_chain(code: &Code<'_>, token: usize) -> Option<usize> {
    let mut at = token;
    loop {
        at = code.partner(at).map_or(at, |opener| opener.min(at));
        at = match (code.word(at), code.before(at)) {
            ("(" | "[" | "{", "!") if code.follows_operand(at - 1) => at - 2,
            ("(", ">" | ">>") if code.partner(at - 1).is_some() => at - 1,
            ("(" | "[" | "{", _) if code.follows_operand(at) => at - 1,
            ("?", _) => at.checked_sub(1)?,
            (_, "::") if code.tokens.get(at.wrapping_sub(2))?.kind == TokenKind::Word => at - 2,
            // As in `<T as Trait>::f`, whose brackets are not paired.
            (_, "::") if matches!(code.before(at - 1), ">" | ">>") => {
                code.partner(at - 2).and(Some(at - 2))?
            }
            (_, ".") => at.checked_sub(2)?,
            (_, "$" | "::") => return Some(at - 1),
            _ => return Some(at),
        };
    }
}

/// What commas divide, between a bracket and its partner.
pub fn arguments(code: &Code<'_>, open: usize) -> Vec<Span> {
    let commas = code.siblings(open + 1).filter(|&it| code.word(it) == ",");
    let mut start = open + 1;
    let spans =
        commas.chain(code.partner(open)).map(|end| std::mem::replace(&mut start, end + 1)..end);
    spans.filter(|span| !span.is_empty()).collect()
}

/// What the assertion that starts at this token checks: one condition, or two operands.
pub fn asserted(code: &Code<'_>, token: usize) -> Option<Vec<Span>> {
    let open = token + if code.language == Language::Rust { 2 } else { 1 };
    let count = match (code.word(token).trim_start_matches("debug_"), code.word(token + 1)) {
        ("assert", "!" | "(") => 1,
        ("assert_eq" | "assert_ne", "!") => 2,
        _ => return None,
    };
    Some(arguments(code, open).get(..count)?.to_vec())
}

/// The statements or items from a token to the end of its block.
pub fn statements(code: &Code<'_>, first: usize) -> Vec<Span> {
    let (mut found, mut start, mut end) = (Vec::new(), first, first);
    for token in code.siblings(first) {
        end = code.skip(token);
        let has_body = || {
            BLOCK_WORDS.contains(&code.word(keyword_of(code, start)))
                || code.before(token) == if code.language == Language::C { ")" } else { "!" }
        };
        let goes_on = matches!(code.word(end), "else" | "." | "?" | ";" | "=" | "in");
        let ends_repetition = matches!(code.word(token), "*" | "+")
            && code.word(start) == "$"
            && code.skip(start + 1) == token;
        if code.is_directive(token) {
            start = end;
        } else if ends_repetition
            || code.word(token) == ";"
            || (code.word(token) == "{" && has_body() && !goes_on)
        {
            found.push(std::mem::replace(&mut start, end)..end);
        }
    }
    found.extend((start < end).then_some(start..end));
    found
}

/// The first token of a statement that is no attribute or qualifier.
pub fn keyword_of(code: &Code<'_>, mut token: usize) -> usize {
    loop {
        token = match (code.word(token), code.word(token + 1)) {
            ("#", "!") => code.skip(token + 2),
            ("#", "[") | ("pub", "(") => code.skip(token + 1),
            ("pub" | "async", _) | ("const", "fn") => token + 1,
            _ => return token,
        };
    }
}

/// The braces around a token, outermost first.
pub fn braces_around(code: &Code<'_>, token: usize) -> Vec<usize> {
    let (mut braces, mut at) = (Vec::new(), 0);
    while at < token {
        let encloses = code.partner(at).is_some_and(|close| close > token);
        braces.extend((encloses && code.word(at) == "{").then_some(at));
        at = if encloses { at + 1 } else { code.skip(at) };
    }
    braces
}

/// The names that some tokens may use, also inside a format string. Fields and methods are none.
pub fn names<'a>(code: &Code<'a>, tokens: impl Iterator<Item = usize>) -> Vec<&'a str> {
    let mut found = Vec::new();
    for token in tokens {
        if code.is_name(token) && !matches!(code.before(token), "." | "::" | "->") {
            found.push(code.word(token));
        } else if code.tokens[token].kind == TokenKind::Text {
            let placeholders = code.word(token).split('{').skip(1);
            found.extend(placeholders.filter_map(|it| it.split(['}', ':']).next()));
        }
    }
    found
}

/// The variables that a pattern binds.
pub fn bound_names<'a>(code: &Code<'a>, pattern: Span) -> Vec<&'a str> {
    let is_variable = |&it: &usize| {
        !code.word(it).starts_with(char::is_uppercase)
            && !matches!(code.word(it), "mut" | "ref")
            && code.word(it + 1) != "::"
    };
    names(code, pattern.filter(is_variable))
}
