//! Markdown for a pull request. What needs attention comes first.

use super::Findings;
use crate::render::check::{summary, warnings};
use crate::render::outputs::shorten;
use crate::render::review::{Finding, Review};
use crate::render::snippet::subject;
use crate::render::{count, text};

/// GitHub refuses a comment of more than 65,536 characters.
const TABLE_BYTES: usize = 40_000;
const SURVIVORS_BYTES: usize = 8_000;
const ITEMS_SHOWN: usize = 5;
const TEXT_WIDTH: usize = 240;

pub fn markdown(findings: &Findings<'_>) -> String {
    let Findings { report, gate, .. } = findings;
    let mut out = format!("### wasm-ripple\n\n**{}**\n", summary(report));
    out.extend(gate.failure(report).map(|failure| format!("\nFailed: {failure}.\n")));
    out += &table(findings);
    out += &survivors(findings);
    for warning in warnings(report) {
        let tests = count(warning.tests.len(), "test");
        out += &format!("\n**{}**: in {tests}, {}.\n\n", warning.kind, warning.what);
        out += &list(&warning.tests);
    }
    if !report.notes.is_empty() {
        out += &format!("\nNotes:\n\n{}", list(&report.notes));
    }
    out
}

fn table(findings: &Findings<'_>) -> String {
    let Review { open, fine } = Review::new(findings.report, findings.gate);
    let changes = Vec::from_iter(open.iter().chain(&fine).map(Finding::first));
    if changes.is_empty() {
        return String::new();
    }
    let mut out = "\n| verdict | where | change | tests |\n| --- | --- | --- | --- |\n".to_owned();
    for (shown, checked) in changes.iter().enumerate() {
        if out.len() > TABLE_BYTES {
            return out + &format!("\nLeft out: {}.\n", count(changes.len() - shown, "change"));
        }
        let place = &checked.change.place;
        let location = findings.location(place).map(|it| code(&it)).unwrap_or_default();
        let line = findings.sources.line(place).map(|line| code(line.trim()));
        let change = line.unwrap_or_else(|| prose(&subject(&checked.change)));
        let emphasis = if findings.gate.refuses_change(checked) { "**" } else { "" };
        let (verdict, outcome) = (checked.verdict, prose(&findings.outcome(checked)));
        out += &format!("| {emphasis}{verdict}{emphasis} | {location} | {change} | {outcome} |\n");
    }
    out
}

fn survivors(findings: &Findings<'_>) -> String {
    let survivors = findings.report.survivors();
    if survivors.is_empty() {
        return String::new();
    }
    let mut out = "\n| survives | where | tests |\n| --- | --- | --- |\n".to_owned();
    for (shown, checked) in survivors.iter().enumerate() {
        if out.len() > SURVIVORS_BYTES {
            return out + &format!("\nLeft out: {}.\n", count(survivors.len() - shown, "survivor"));
        }
        let location =
            findings.location(&checked.mutant.place).map(|it| code(&it)).unwrap_or_default();
        let [slip, fate] =
            [&checked.mutant.description, &findings.fate(checked)].map(|it| prose(it));
        out += &format!("| {slip} | {location} | {fate} |\n");
    }
    out
}

fn list(items: &[String]) -> String {
    let shown = items.iter().take(ITEMS_SHOWN).map(|item| format!("- {}\n", prose(item)));
    let rest =
        (items.len() > ITEMS_SHOWN).then(|| format!("- and {} more\n", items.len() - ITEMS_SHOWN));
    shown.chain(rest).collect()
}

/// Messages put names between backticks.
fn prose(raw: &str) -> String {
    let raw = shorten(&text(raw), TEXT_WIDTH);
    let parts = raw.split('`').zip([false, true].into_iter().cycle());
    parts.map(|(part, is_name)| if is_name { code(part) } else { literal(part) }).collect()
}

fn code(raw: &str) -> String {
    format!("<code>{}</code>", literal(&shorten(&text(raw), TEXT_WIDTH)))
}

/// A character reference is never markup, in a table cell or out of one. GitHub looks for mentions
/// and bare links after it has resolved those, so a word joiner breaks them up.
fn literal(safe: &str) -> String {
    let spell = |character: char| match character {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '#' => {
            format!("&#{};", u32::from(character))
        }
        '@' => "@&#8288;".to_owned(),
        _ => character.to_string(),
    };
    safe.chars()
        .map(spell)
        .collect::<String>()
        .replace("://", ":&#8288;//")
        .replace("www.", "www&#8288;.")
}
