//! Says what a statement is, from its tokens.

use super::{Language, StatementKind, Token, TokenKind};

pub(super) fn kind(
    tokens: &[Token],
    language: Language,
    is_in_function: bool,
    is_member: bool,
) -> StatementKind {
    use StatementKind::{Code, Declaration, Function, Macro, Structure, Type};
    let tokens = after_attributes(tokens);
    let has_body = tokens.last().is_some_and(|it| it.text == "{");
    let has = |words: &[&str]| top_level(tokens).any(|it| it.is_any(words));
    // What comes before any type, parameters or value.
    let leads = |words: &[&str]| {
        let mut leading = top_level(tokens).take_while(|it| !it.is_any(&["=", ":", "<", "{"]));
        leading.any(|it| it.is_any(words))
    };
    match (language, tokens) {
        (Language::C, [hash, word, ..]) if hash.text == "#" && word.text == "define" => Declaration,
        (_, [first, ..]) if first.text == "#" || first.text.starts_with("//go:") => Structure,
        (Language::Rust | Language::Zig, _) if leads(&["fn"]) => {
            if has_body {
                Function
            } else {
                Structure
            }
        }
        (Language::Rust, _) if leads(&["macro_rules"]) => Macro,
        (Language::Rust, _) if leads(&["struct", "enum"]) => Type,
        (Language::Rust, _) if leads(&["use", "mod", "impl", "trait", "extern"]) => Structure,
        (Language::Rust, _) if leads(&["const", "static"]) && has(&[":"]) => Declaration,
        _ if is_in_function => Code,
        (Language::Rust, _) if has_body && leads(&["union"]) => Type,
        // The call of a macro that makes items, or a branch of `cfg_if!`.
        (Language::Rust, _) if has_body && !has(&["="]) => Structure,
        (Language::Rust, _) => Declaration,
        (Language::Go, _) if leads(&["import", "package"]) => Structure,
        (Language::Go, [_, _]) if is_go_group(tokens) => Structure,
        (Language::Go, _) if has_body => {
            if leads(&["type"]) {
                Type
            } else {
                Function
            }
        }
        (Language::Zig, _) if has_body && has(&["struct", "enum", "union", "opaque"]) => Type,
        (Language::Zig, _) if has_body => Function,
        (Language::Zig, _) if has(&["import"]) => Structure,
        (Language::Go | Language::Zig, _) => Declaration,
        _ if leads(&["namespace", "import", "declare", "from"]) => Structure,
        _ if has_body && has(&["("]) => Function,
        _ if has_body && has(&["struct", "class", "enum", "union", "interface"]) => Type,
        _ if has_body || (!is_member && is_prototype(tokens)) => Structure,
        _ => Declaration,
    }
}

/// Unlike the call of a macro, a prototype has a type before its name.
fn is_prototype(tokens: &[Token]) -> bool {
    let top = Vec::from_iter(top_level(tokens));
    matches!(top[..], [_, .., name, parameters, end]
        if name.kind == TokenKind::Word && parameters.text == "(" && end.text == ";")
        && !top.iter().any(|it| it.is_any(&["=", "typedef"]))
}

pub(super) fn name(tokens: &[Token], language: Language, kind: StatementKind) -> Option<String> {
    use StatementKind::{Code, Function, Label, Structure};
    let tokens = after_attributes(tokens);
    let is_word = |token: &&Token| token.kind == TokenKind::Word;
    let name = match (language, kind) {
        (_, Code | Label | Structure) => None,
        (Language::C, _) if tokens.first()?.text == "#" => tokens.get(2),
        // A group of constants goes by its first.
        (Language::Go, _) if is_go_group(tokens) => tokens.get(2),
        (Language::Go, _) => top_level(tokens)
            .filter(is_word)
            .find(|it| !it.is_any(&["func", "type", "var", "const"])),
        // A pointer to a function.
        (Language::C, StatementKind::Declaration)
            if let Some([_, _, name]) = tokens
                .array_windows()
                .take_while(|[it, _, _]| it.text != "=")
                .find(|[open, _, _]| open.text == "(")
                .filter(|[_, star, name]| star.text == "*" && name.kind == TokenKind::Word) =>
        {
            Some(name)
        }
        // The result's type may be the call of a macro, so the last parentheses hold the parameters.
        (Language::C, Function) => {
            let top = Vec::from_iter(top_level(tokens).take_while(|it| it.text != ":"));
            top.array_windows().rfind(|[_, next]| next.text == "(").map(|[name, _]| *name)
        }
        _ => {
            let is_end = |it: &Token| {
                it.is_any(&["=", ":", ";", ",", "(", "[", "{", "extends", "where"])
                    || (it.text == "<" && language != Language::C)
            };
            let leading = top_level(after_visibility(tokens)).take_while(|it| !is_end(it));
            leading
                .filter(is_word)
                .last()
                .filter(|it| it.text != "test" || language != Language::Zig)
        }
    };
    name.map(|it| it.text.clone())
}

fn is_go_group(tokens: &[Token]) -> bool {
    matches!(tokens, [word, open, ..] if word.is_any(&["const", "var", "type"]) && open.text == "(")
}

pub(super) fn is_test(tokens: &[Token], language: Language) -> bool {
    match language {
        Language::Rust => attributes(tokens).any(|attribute| match attribute {
            [name, predicate @ ..] if name.text == "cfg" => needs(inside(predicate), &["test"]),
            _ => {
                let path = attribute.iter().take_while(|it| !it.is_any(&["(", "="]));
                path.last().is_some_and(|it| it.is_any(&["test", "bench", "wasm_bindgen_test"]))
            }
        }),
        Language::Zig => tokens[0].text == "test",
        _ => false,
    }
}

/// Whether the predicate of a `cfg` cannot hold without one of the flags.
pub(super) fn needs(predicate: &[Token], flags: &[&str]) -> bool {
    match predicate {
        [word] => word.is_any(flags),
        [word, list @ ..] => {
            word.text == "all" && top_level(inside(list)).any(|it| it.is_any(flags))
        }
        [] => false,
    }
}

/// What is between the brackets of each `#[…]` that the tokens start with.
pub(super) fn attributes(mut tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    std::iter::from_fn(move || {
        let [hash, bracket, ..] = tokens else { return None };
        let attribute = (hash.text == "#" && bracket.text == "[").then(|| group(&tokens[1..]))?;
        tokens = &tokens[1 + attribute.len()..];
        Some(inside(attribute))
    })
}

pub fn after_attributes(tokens: &[Token]) -> &[Token] {
    let length: usize = attributes(tokens).map(|it| it.len() + "#[]".len()).sum();
    tokens.get(length..).unwrap_or_default()
}

/// Without Rust's `pub` or `pub(crate)`.
pub(super) fn after_visibility(tokens: &[Token]) -> &[Token] {
    match tokens {
        [word, rest @ ..] if word.text == "pub" => match rest {
            [open, scope, ..]
                if open.text == "(" && scope.is_any(&["crate", "super", "self", "in"]) =>
            {
                &rest[group(rest).len()..]
            }
            _ => rest,
        },
        _ => tokens,
    }
}

/// The first token, and if it opens a bracket, all up to the one that closes it.
pub(super) fn group(tokens: &[Token]) -> &[Token] {
    let mut depth = 0;
    let last = tokens.iter().position(|token| {
        depth += nesting(token);
        depth <= 0
    });
    last.map_or(tokens, |last| &tokens[..=last])
}

/// A group without its brackets.
pub(super) fn inside(group: &[Token]) -> &[Token] {
    group.get(1..group.len().saturating_sub(1)).unwrap_or_default()
}

/// The tokens that are in no brackets. A group is represented by its opening bracket.
pub(super) fn top_level(mut tokens: &[Token]) -> impl Iterator<Item = &Token> {
    std::iter::from_fn(move || {
        let first = tokens.first()?;
        tokens = &tokens[group(tokens).len()..];
        Some(first)
    })
}

fn nesting(token: &Token) -> i32 {
    match token.text.as_str() {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The tokens that can alter what a statement does. Left out are Rust's visibility, lifetimes, `dyn`, hints
/// and lint attributes, and commas that end a list.
pub fn meaningful(mut tokens: &[Token]) -> Vec<&str> {
    const HINTS: &[&str] = &[
        "allow",
        "warn",
        "deny",
        "forbid",
        "expect",
        "doc",
        "docsrs",
        "inline",
        "cold",
        "must_use",
        "deprecated",
        "rustfmt",
        "non_exhaustive",
    ];
    let is_hint = |attribute: &[Token]| match attribute {
        [name, _, condition, ..] if name.text == "cfg_attr" => {
            condition.is_any(HINTS)
                || attribute
                    .array_windows()
                    .any(|[comma, it]| comma.text == "," && it.is_any(HINTS))
        }
        _ => attribute.first().is_some_and(|it| it.is_any(HINTS)),
    };
    let mut kept: Vec<&str> = Vec::new();
    while let [token, rest @ ..] = after_visibility(tokens) {
        let hint = attributes(after_visibility(tokens)).next().filter(|it| is_hint(it));
        tokens = hint.and_then(|it| rest.get(it.len() + "[]".len()..)).unwrap_or(rest);
        let (last, next) = (kept.last().copied(), rest.first());
        let is_dropped = match token.text.as_str() {
            "," => last == Some("<") || next.is_none_or(|it| it.is_any(&[")", "]", "}", ">", "{"])),
            ">" => kept.pop_if(|it| *it == "<").is_some(),
            // It may close two lists, of which the inner held only lifetimes.
            ">>" => {
                let is_inner_empty = kept.pop_if(|it| *it == "<").is_some();
                kept.extend(std::iter::repeat_n(">", 2 - usize::from(is_inner_empty)));
                true
            }
            "dyn" => true,
            "const" => next.is_some_and(|it| it.is_any(&["fn", "unsafe"])),
            // The label of a loop is no lifetime.
            _ if token.kind == TokenKind::Lifetime => !matches!(last, Some("break" | "continue")),
            _ => hint.is_some(),
        };
        kept.extend((!is_dropped).then_some(token.text.as_str()));
    }
    kept
}
