//! Code that nobody would write a test for: logging, assertions, capacity hints and freeing.
//!
//! Petrović and others call it arid, in "Practical Mutation Testing at Scale". Its mutants survive
//! good suites, and a tool that shows them is soon switched off.

use super::code::{Code, Span};
use crate::wasm::source::syntax::Language;

/// Functions and macros, in lower case. A star stands for any text.
const CALLS: &str = "assert* *_assert debug_assert* panic* unreachable* unimplemented todo abort \
    dbg eprint eprintln perror log_* *_log trace debug warn syslog \
    with_capacity* reserve* try_reserve* shrink_to* grow flush fflush \
    free *_free free_* dealloc* drop forget fclose";
/// These are ordinary names for a function, but as macros they log.
const MACROS: &str = "log info error event span";
const FUNCTIONS: &str = "size_hint *_free free_* *_destroy destroy_*";

/// Says for each token whether it is arid.
pub fn arid_tokens(code: &Code<'_>) -> Vec<bool> {
    let mut is_arid = vec![false; code.tokens.len()];
    for index in 0..code.tokens.len() {
        if let Some(span) = call(code, index).or_else(|| item(code, index)) {
            is_arid[span].fill(true);
        }
    }
    // Inner statements come later, and decide about the outer ones.
    for index in (0..code.tokens.len()).rev().filter(|&it| code.word(it) == "if") {
        let is_idle = |it: usize| is_arid[it] || matches!(code.word(it), ";" | "{" | "}");
        if let Some(body) = body_of_if(code, index).filter(|body| body.clone().all(is_idle))
            && code.word(body.end) != "else"
        {
            is_arid[index..body.end].fill(true);
        }
    }
    is_arid
}

fn call(code: &Code<'_>, name: usize) -> Option<Span> {
    let is_macro = code.language == Language::Rust && code.word(name + 1) == "!";
    let open = name + 1 + usize::from(is_macro);
    if !code.is_name(name) || !(is_macro || code.word(open) == "(") {
        return None;
    }
    let is_logger = matches!(code.word(name.wrapping_sub(2)), "log" | "slog" | "logger");
    let is_arid = is_listed(CALLS, code.word(name))
        || (is_macro && is_listed(MACROS, code.word(name)))
        || (is_logger && code.before(name) == "." && code.language == Language::Go)
        || matches!(code.word(open + 1), "stderr")
        || (code.language == Language::Go && code.word(name) == "make");
    let is_path = |&it: &usize| matches!(code.word(it), "." | "::" | "->") || code.is_name(it);
    let start = (0..name).rev().take_while(is_path).last().unwrap_or(name);
    is_arid.then(|| start..code.skip(open))
}

/// A whole function, or Rust's `impl Debug`.
fn item(code: &Code<'_>, name: usize) -> Option<Span> {
    let is_debug = code.word(name) == "Debug" && code.word(name + 1) == "for";
    let is_function = code.word(name + 1) == "(" && is_listed(FUNCTIONS, code.word(name));
    let mut rest = (is_debug || is_function).then(|| code.siblings(name))?;
    let body = rest.find(|&it| matches!(code.word(it), "{" | ";"))?;
    (code.word(body) == "{").then(|| name..code.skip(body))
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
