//! Code that nobody would write a test for: logging, assertions, capacity hints and freeing.
//!
//! Petrović and others call it arid, in "Practical Mutation Testing at Scale". Its mutants survive
//! good suites, and a tool that shows them is soon switched off.

use rustc_hash::FxHashMap;

use super::code::{Code, Span};
use crate::wasm::source::syntax::Language;

/// Functions and macros, in lower case. A star stands for any text.
const CALLS: &str = "assert* *_assert debug_assert* panic* *_panic unreachable* unimplemented todo \
    abort dbg eprint eprintln perror log_* *_log trace debug warn syslog grow flush fflush \
    free *_free free_* dealloc* drop forget fclose";
const CAPACITY_HINTS: &str = "with_capacity* reserve* try_reserve* shrink_to*";
/// These are ordinary names for a function, but as macros they log.
const MACROS: &str = "log info error event span";
const FUNCTIONS: &str = "size_hint *_free free_* *_destroy destroy_*";

/// Says for each token whether it is arid.
pub fn arid_tokens(code: &Code<'_>) -> Vec<bool> {
    let mut is_arid = vec![false; code.tokens.len()];
    for index in 0..code.tokens.len() {
        let span = call(code, index)
            .or_else(|| item(code, index))
            .or_else(|| capacity_variable(code, index))
            .or_else(|| allocation_check(code, index));
        if let Some(span) = span {
            is_arid[span].fill(true);
        }
    }
    // Inner statements come later, and decide about the outer ones.
    let is_idle = |is_arid: &[bool], body: &Span| {
        body.clone().all(|it| is_arid[it] || matches!(code.word(it), ";" | "{" | "}"))
    };
    for index in (0..code.tokens.len()).rev().filter(|&it| code.word(it) == "if") {
        if let Some(body) = body_of_if(code, index).filter(|body| is_idle(&is_arid, body))
            && code.word(body.end) != "else"
        {
            is_arid[index..body.end].fill(true);
        }
    }
    // A function that only asserts, as one that checks invariants does, makes its calls arid too.
    let mut only_asserts = FxHashMap::default();
    for (name, body) in (0..code.tokens.len()).filter_map(|it| procedure(code, it)) {
        let asserts = body.clone().any(|it| code.word(it).contains("assert"));
        *only_asserts.entry(name).or_insert(true) &= asserts && is_idle(&is_arid, &body);
    }
    for name in (0..code.tokens.len()).filter(|&it| code.word(it + 1) == "(") {
        if only_asserts.get(code.word(name)) == Some(&true) {
            is_arid[path_start(code, name)..code.skip(name + 1)].fill(true);
        }
    }
    is_arid
}

/// The name and the body of a function that gives no result.
fn procedure<'a>(code: &Code<'a>, name: usize) -> Option<(&'a str, Span)> {
    let is_declared = matches!(code.before(name), "fn" | "void") && code.word(name + 1) == "(";
    let body = is_declared.then(|| code.skip(name + 1)).filter(|&it| code.word(it) == "{")?;
    Some((code.word(name), body..code.skip(body)))
}

fn call(code: &Code<'_>, name: usize) -> Option<Span> {
    let is_macro = code.language == Language::Rust && code.word(name + 1) == "!";
    let open = name + 1 + usize::from(is_macro);
    if !code.is_name(name) || !(is_macro || code.word(open) == "(") {
        return None;
    }
    let is_logger = matches!(code.word(name.wrapping_sub(2)), "log" | "slog" | "logger");
    let is_arid = is_listed(CALLS, code.word(name))
        || is_listed(CAPACITY_HINTS, code.word(name))
        || (is_macro && is_listed(MACROS, code.word(name)))
        || (is_logger && code.before(name) == "." && code.language == Language::Go)
        || matches!(code.word(open + 1), "stderr")
        || (code.language == Language::Go && code.word(name) == "make");
    is_arid.then(|| path_start(code, name)..code.skip(open))
}

fn path_start(code: &Code<'_>, name: usize) -> usize {
    let is_path = |&it: &usize| matches!(code.word(it), "." | "::" | "->") || code.is_name(it);
    (0..name).rev().take_while(is_path).last().unwrap_or(name)
}

/// A whole function, or Rust's `impl Debug`.
fn item(code: &Code<'_>, name: usize) -> Option<Span> {
    let is_debug = code.word(name) == "Debug" && code.word(name + 1) == "for";
    let is_function = code.word(name + 1) == "(" && is_listed(FUNCTIONS, code.word(name));
    let mut rest = (is_debug || is_function).then(|| code.siblings(name))?;
    let body = rest.find(|&it| matches!(code.word(it), "{" | ";"))?;
    (code.word(body) == "{").then(|| name..code.skip(body))
}

/// A `let` whose variable goes into nothing but capacity hints.
fn capacity_variable(code: &Code<'_>, keyword: usize) -> Option<Span> {
    let is_plain = code.word(keyword) == "let" && matches!(code.word(keyword + 2), "=" | ":");
    let end = is_plain.then(|| code.siblings(keyword).find(|&it| code.word(it) == ";"))??;
    let (name, scope_end) = (code.word(keyword + 1), code.skip(code.siblings(end).last()?));
    let (mut token, mut is_hint) = (end, false);
    while token < scope_end {
        let word = code.word(token);
        if word == name || (word.starts_with('"') && word.contains(&format!("{{{name}"))) {
            return None;
        } else if code.word(token + 1) == "(" && is_listed(CAPACITY_HINTS, word) {
            let arguments = token + 1..code.skip(token + 1);
            is_hint |= arguments.clone().any(|it| code.word(it) == name);
            token = arguments.end;
        } else {
            token += 1;
        }
    }
    is_hint.then_some(keyword..end)
}

/// C's `if (!p) …` or `if (p == NULL) …`, just after `p` was allocated.
fn allocation_check(code: &Code<'_>, keyword: usize) -> Option<Span> {
    if code.language != Language::C || code.word(keyword) != "if" || code.before(keyword) != ";" {
        return None;
    }
    let earlier = (0..keyword - 1).rev().map(|it| code.word(it));
    let earlier = Vec::from_iter(earlier.take_while(|it| !matches!(*it, ";" | "{" | "}")));
    let condition = Vec::from_iter((keyword + 1..code.skip(keyword + 1)).map(|it| code.word(it)));
    let is_null_test = |word: &&str| matches!(*word, "!" | "==" | "NULL");
    let is_check = earlier.iter().any(|it| is_listed("*alloc allocate str*dup", it))
        && condition.iter().any(|it| matches!(*it, "!" | "=="))
        && condition.iter().all(|it| is_null_test(it) || earlier.contains(it));
    Some(keyword..body_of_if(code, keyword).filter(|_| is_check)?.end)
}

fn body_of_if(code: &Code<'_>, keyword: usize) -> Option<Span> {
    let start = match code.language {
        Language::Rust | Language::Go => code.siblings(keyword).find(|&it| code.word(it) == "{")?,
        _ => code.skip(keyword + 1),
    };
    let last = code.siblings(start).find(|&it| matches!(code.word(it), "{" | ";"))?;
    // An empty branch is there for its condition's effects.
    (code.skip(last) > start + 2).then(|| start..code.skip(last))
}

fn is_listed(patterns: &str, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    patterns.split_ascii_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    })
}
