//! Reports as text for a terminal. Whatever comes from the user passes through [`text`] first.

mod augment;
mod changes;
mod check;
pub mod ci;
mod diff;
mod dot;
mod explain;
mod figures;
mod generation;
mod mutants;
mod outputs;
mod predict;
mod review;
mod select;
mod snippet;
mod sources;
mod study;
mod unit_tests;
mod upgrade;

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use ripple_core::suite::outputs::{Ending, Limit};

pub use augment::augment;
pub use check::check;
pub use ci::without_ci_commands;
pub use diff::diff;
pub use dot::dot;
pub use explain::explain;
pub use figures::figures;
pub use outputs::run;
pub use predict::predict;
pub use ripple_core::count;
pub use select::{names, record, select, selected_names};
pub use sources::Sources;
pub use study::study;

const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const OLD: Style = AnsiColor::Red.on_default();
const NEW: Style = AnsiColor::Green.on_default();
const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();

pub fn error(error: &anyhow::Error) -> String {
    format!("{ERROR}error{ERROR:#}: {}\n", text(&format!("{error:#}")))
}

/// A line in the style of cargo's own, among which it appears.
#[cfg(not(target_family = "wasm"))]
pub fn progress(verb: &str, what: &str) -> String {
    let style = AnsiColor::Cyan.on_default().bold();
    format!("{style}{verb:>12}{style:#} {what}\n")
}

pub fn gate_not_met(failure: &str) -> String {
    format!("{ERROR}failed{ERROR:#}: {failure}\n")
}

pub fn gate_in_doubt(doubt: &str) -> String {
    format!("{ERROR}incomplete{ERROR:#}: {}\n", text(doubt))
}

/// JSON may hold the control characters above ASCII as they are, and a terminal would obey them.
pub fn json(report: &impl serde::Serialize) -> String {
    let json = serde_json::to_string_pretty(report).expect("reports hold only plain data");
    if json.is_ascii() {
        return json + "\n";
    }
    escape(&json, |it| !it.is_ascii(), |it| format!("\\u{:04x}", u32::from(it))) + "\n"
}

/// Makes text safe to print on one line: nothing in it can move the cursor or reorder what is shown.
pub fn text(raw: &str) -> String {
    escape(&raw.replace('\t', "    "), |_| true, |it| it.escape_default().to_string())
}

fn escape(raw: &str, applies: impl Fn(char) -> bool, spell: impl Fn(char) -> String) -> String {
    let is_unsafe = |it: char| {
        it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut safe = String::with_capacity(raw.len());
    for character in raw.chars() {
        match is_unsafe(character) && applies(character) {
            true => safe += &spell(character),
            false => safe.push(character),
        }
    }
    safe
}

/// A command line that can be pasted into a shell.
fn command(subcommand: &str, words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("wasm-ripple {subcommand} {}", quoted(words))
}

fn quoted(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into);
    let words: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    text(&words.join(" "))
}

/// Joins the first few items, and counts the others.
fn shortened(items: Vec<String>) -> String {
    at_most(10, items)
}

fn at_most(most: usize, mut items: Vec<String>) -> String {
    if items.len() > most {
        let rest = items.drain(most..).count();
        items.push(format!("and {rest} more"));
    }
    items.join(", ")
}

pub fn notes(notes: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    notes.into_iter().map(|note| format!("{BOLD}note{BOLD:#}: {}\n", text(note.as_ref()))).collect()
}

/// Names the option for each limit that a test ended on.
fn limit_advice<'a>(endings: impl Iterator<Item = &'a Ending>) -> String {
    let options = endings.filter_map(|ending| match ending {
        Ending::Limit { limit: Limit::Steps } => Some("--max-steps"),
        Ending::Limit { limit: Limit::Memory } => Some("--max-memory"),
        Ending::Limit { limit: Limit::CallDepth } => Some("--max-depth"),
        Ending::Limit { limit: Limit::Output } => Some("--max-output"),
        _ => None,
    });
    let options = BTreeSet::from_iter(options).into_iter();
    notes(options.map(|option| format!("if the tests need more, raise `{option}`")))
}
