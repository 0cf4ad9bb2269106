//! Conditional compilation: Rust's `cfg`, the preprocessor's `#if`, and Go's build tags.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::EntityRef;

use super::classify::{attributes, group, inside, needs};
use super::{Language, Outline, Position, StatementId, StatementKind, Token, TokenKind};

const END_OF_FILE: Position = (u32::MAX, 0);

/// Text that is compiled only if something holds.
#[derive(Clone)]
pub struct Condition {
    /// Such as `cfg(unix)` or `#ifdef DEBUG`.
    pub text: String,
    pub span: Range<Position>,
    /// What is between the parentheses of a `cfg`.
    predicate: Vec<Token>,
    is_negated: bool,
}

impl Condition {
    /// Whether it holds on wasm32, if that can be told. `features` are Cargo's that are on.
    pub fn holds(&self, features: Option<&BTreeSet<String>>) -> Option<bool> {
        evaluate(&self.predicate, features).map(|holds| holds != self.is_negated)
    }

    /// Whether rustdoc alone sees the text.
    pub fn is_for_documentation(&self) -> bool {
        !self.is_negated && needs(&self.predicate, &["doc", "docsrs", "doctest"])
    }

    /// Whether it is the like of `#ifdef VOTE_TEST`, behind which a library of one file has its tests.
    pub(super) fn is_for_c_tests(&self) -> bool {
        let name = self.text.strip_prefix("#ifdef ").or(self.text.strip_prefix("#if defined"));
        let name = name.unwrap_or_default().trim_matches(['(', ')', ' ']);
        !name.contains([' ', '(', '&', '|'])
            && ["_TEST", "_TESTS", "_TEST_MAIN"].iter().any(|it| format!("_{name}").ends_with(it))
            && !["NO_", "DISABLE_", "WITHOUT_"].iter().any(|it| name.contains(it))
    }

    fn unknown(text: String, span: Range<Position>) -> Condition {
        Condition { text, span, predicate: Vec::new(), is_negated: false }
    }

    fn cfg(predicate: &[Token], span: Range<Position>, is_negated: bool) -> Condition {
        let text = match is_negated {
            true => format!("cfg(not({}))", spelled(predicate)),
            false => format!("cfg({})", spelled(predicate)),
        };
        Condition { text, span, predicate: predicate.to_vec(), is_negated }
    }
}

pub(super) fn find(outline: &Outline) -> Vec<Condition> {
    match outline.language {
        Language::Rust => outline.statements.keys().flat_map(|it| cfgs(outline, it)).collect(),
        Language::C => preprocessor_branches(&outline.tokens),
        Language::Go => {
            let tags = outline.tokens.iter().filter(|it| it.text.starts_with("//go:build "));
            tags.map(|it| Condition::unknown(it.text.clone(), (1, 1)..END_OF_FILE)).collect()
        }
        Language::Zig | Language::AssemblyScript => Vec::new(),
    }
}

fn cfgs(outline: &Outline, id: StatementId) -> Vec<Condition> {
    let (tokens, mut span) = (outline.tokens_of(id), outline.span(id));
    let next = outline.descendants(id).last().unwrap_or(id).index() + 1;
    let next = Some(StatementId::new(next)).filter(|&it| outline.statements.is_valid(it));
    if outline.statements[id].kind == StatementKind::Label {
        span.end = next.map_or(span.end, |arm| outline.span(arm).end);
    }
    let predicates = attributes(tokens).filter_map(predicate_of);
    let mut found = Vec::from_iter(predicates.map(|it| Condition::cfg(it, span.clone(), false)));

    if let [hash, bang, attribute @ ..] = tokens
        && (hash.text == "#" && bang.text == "!")
        && let Some(predicate) = predicate_of(inside(attribute))
    {
        let end = outline.statements[id].parent.map_or(END_OF_FILE, |it| outline.span(it).end);
        found.push(Condition::cfg(predicate, span.start..end, false));
    }
    if let Some((predicate, is_negated)) = tested_cfg(tokens) {
        let body = tokens[tokens.len() - 1].end()..span.end;
        found.push(Condition::cfg(predicate, body, is_negated));
        let otherwise = next.filter(|&it| outline.tokens_of(it)[0].text == "else");
        found.extend(otherwise.map(|it| Condition::cfg(predicate, outline.span(it), !is_negated)));
    }
    found
}

fn predicate_of(attribute: &[Token]) -> Option<&[Token]> {
    attribute.split_first().filter(|(name, _)| name.text == "cfg").map(|(_, rest)| inside(rest))
}

/// The predicate of `if cfg!(…) {`, `if !cfg!(…) {` or `cfg_if!`'s `if #[cfg(…)] {`, and whether it
/// is negated.
fn tested_cfg(header: &[Token]) -> Option<(&[Token], bool)> {
    let tested = &header[header.iter().rposition(|it| it.text == "if")? + 1..];
    let start: String = tested.iter().take(3).map(|it| &*it.text).collect();
    let (skipped, ending) = match start.as_str() {
        "cfg!(" => (2, 1),
        "!cfg!" => (3, 1),
        "#[cfg" => (3, 2),
        _ => return None,
    };
    let arguments = group(&tested[skipped..]);
    (tested.len() == skipped + arguments.len() + ending)
        .then(|| (inside(arguments), start == "!cfg!"))
}

fn evaluate(predicate: &[Token], features: Option<&BTreeSet<String>>) -> Option<bool> {
    match predicate {
        [flag] => flag.is_any(&["unix", "windows", "miri", "doc", "docsrs"]).then_some(false),
        [key, equals, value] if equals.text == "=" => {
            let value = value.text.trim_matches('"');
            match key.text.as_str() {
                "feature" => Some(features?.contains(value)),
                "target_arch" => Some(value == "wasm32"),
                "target_family" => Some(value == "wasm"),
                "target_pointer_width" => Some(value == "32"),
                "target_endian" => Some(value == "little"),
                "target_os" if !["wasi", "unknown", "emscripten"].contains(&value) => Some(false),
                _ => None,
            }
        }
        [operator, list @ ..] => {
            let mut rest = inside(list);
            let mut values = Vec::new();
            while !rest.is_empty() {
                let mut length = 0;
                while rest.get(length).is_some_and(|it| it.text != ",") {
                    length += group(&rest[length..]).len();
                }
                values.push(evaluate(&rest[..length], features));
                rest = rest.get(length + 1..).unwrap_or_default();
            }
            let decided_by = |value: bool| match values.contains(&Some(value)) {
                true => Some(value),
                false => (!values.contains(&None)).then_some(!value),
            };
            match operator.text.as_str() {
                "all" => decided_by(false),
                "any" => decided_by(true),
                "not" => decided_by(true).map(|it| !it),
                _ => None,
            }
        }
        [] => None,
    }
}

fn preprocessor_branches(tokens: &[Token]) -> Vec<Condition> {
    let lines = Vec::from_iter(tokens.chunk_by(|_, next| !next.starts_line));
    let mut found: Vec<Condition> = Vec::new();
    // For each `#if` that is open: its line, and the branch that is being read.
    let mut open: Vec<(&[Token], Option<usize>)> = Vec::new();
    for (index, &line) in lines.iter().enumerate() {
        let [hash, word, ..] = line else { continue };
        let (first, text) = match word.text.as_str() {
            _ if hash.text != "#" => continue,
            "if" | "ifdef" | "ifndef" if is_guard(&lines[index..]) => (line, None),
            "if" | "ifdef" | "ifndef" => (line, Some(spelled(line))),
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                let Some((first, branch)) = open.pop() else { continue };
                branch.inspect(|&it| found[it].span.end = hash.start());
                match word.text.as_str() {
                    "endif" => continue,
                    "else" => (first, Some(format!("#else of {}", spelled(first)))),
                    _ => (first, Some(spelled(line))),
                }
            }
            _ => continue,
        };
        open.push((first, text.is_some().then_some(found.len())));
        found.extend(text.map(|text| Condition::unknown(text, hash.start()..END_OF_FILE)));
    }
    found
}

/// `#ifndef A` and then `#define A` guard a header, or give a default.
fn is_guard(lines: &[&[Token]]) -> bool {
    matches!(lines, [[_, test, tested], [_, define, defined, ..], ..]
        if test.text == "ifndef" && define.text == "define" && tested.text == defined.text)
}

/// The tokens, with a space wherever the source has space.
fn spelled(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_apart = index > 0 && tokens[index - 1].end() != token.start();
        let is_in_brackets =
            text.ends_with('(') || (token.kind == TokenKind::Punct && token.text == ")");
        text.extend((is_apart && !is_in_brackets).then_some(' '));
        text += &token.text;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The conditions around the word `x`, each with whether it holds.
    fn around_x(text: &str, language: Language) -> Vec<(String, Option<bool>)> {
        let outline = Outline::new(text, language);
        let x = outline.tokens.iter().find(|it| it.text == "x").unwrap().start();
        let features = BTreeSet::from(["std".to_owned()]);
        let around = outline.conditions.iter().filter(|it| it.span.contains(&x));
        around.map(|it| (it.text.clone(), it.holds(Some(&features)))).collect()
    }

    #[test]
    fn a_cfg_is_evaluated_for_wasm32() {
        let cases = [
            ("#[cfg(unix)] fn f() { x }", "cfg(unix)", Some(false)),
            ("#![cfg(any(a, feature = \"std\"))] x", "cfg(any(a, feature = \"std\"))", Some(true)),
            ("#[cfg(all(a, not(unix)))] x; #[cfg(b)] y;", "cfg(all(a, not(unix)))", None),
            ("fn f() { if cfg!(unix) { y } else { x } }", "cfg(not(unix))", Some(true)),
            ("fn f() { match a { #[cfg(b)] 1 => x, } }", "cfg(b)", None),
        ];
        for (text, condition, holds) in cases {
            assert_eq!(around_x(text, Language::Rust), [(condition.to_owned(), holds)]);
        }
    }

    #[test]
    fn a_guard_is_no_condition() {
        let text = "#ifndef H\n#define H\n#if A > 1\ny\n#else\nx\n#endif\n#endif";
        assert_eq!(around_x(text, Language::C), [("#else of #if A > 1".to_owned(), None)]);
    }
}
