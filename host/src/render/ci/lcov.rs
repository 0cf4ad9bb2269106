//! LCOV for the changed lines. A line's count is the number of tests that run its change, and its
//! two branches count those that are infected and those that reveal it. So viewers show a change
//! that runs unnoticed as partly covered. A mutant has the same two branches, with counts of 0 or 1.

use std::collections::BTreeMap;

use ripple_core::diff::edits::LineCount;
use ripple_core::diff::{Change, Place};
use ripple_core::propagation::Tally;
use ripple_core::wasm::source::syntax::{Language, TokenKind, tokens};

use super::{Findings, current_line};
use crate::render::text;

#[derive(Default)]
struct Line {
    tests: u32,
    /// Of its changes and mutants.
    tallies: Vec<Tally>,
}

impl Line {
    fn add(&mut self, tally: Tally) {
        self.tests = self.tests.max(tally.executed);
        self.tallies.push(tally);
    }
}

pub fn lcov(findings: &Findings<'_>) -> String {
    let mut files = BTreeMap::<&str, BTreeMap<u32, Line>>::new();
    for hunk in &findings.report.edits {
        for &LineCount { line, tests } in &hunk.lines {
            files.entry(&hunk.file).or_default().entry(line).or_default().tests = tests;
        }
    }
    for checked in &findings.report.changes {
        if let Some(file) = checked.change.place.file.as_deref() {
            for line in lines_with_code(findings, &checked.change) {
                files.entry(file).or_default().entry(line).or_default().add(checked.tally);
            }
        }
    }
    for checked in findings.report.mutants() {
        if let Some((file, line)) = current_line(&checked.mutant.place) {
            let mut tally = Tally::default();
            tally.add(checked.verdict);
            files.entry(file).or_default().entry(line).or_default().add(tally);
        }
    }
    files.iter().map(|(file, lines)| record(file, lines)).collect()
}

/// A deletion has the line at which it was made.
fn lines_with_code(findings: &Findings<'_>, change: &Change) -> Vec<u32> {
    let Some(lines) = change.current_lines() else { return Vec::new() };
    let language = change.place.file.as_deref().and_then(Language::of);
    let has_code = |line: u32| {
        let text = findings.sources.line(&Place { line: Some(line), ..change.place.clone() });
        text.zip(language).is_none_or(|(text, language)| {
            tokens(&text, language).iter().any(|it| it.kind != TokenKind::Punct)
        })
    };
    lines.numbers().filter(|&line| line == lines.line || has_code(line)).collect()
}

fn record(file: &str, lines: &BTreeMap<u32, Line>) -> String {
    let mut out = format!("SF:{}\n", text(file));
    let (mut lines_hit, mut branches, mut branches_hit) = (0, 0, 0);
    for (line, &Line { tests: executed, ref tallies }) in lines {
        out += &format!("DA:{line},{executed}\n");
        lines_hit += u32::from(executed > 0);
        for (block, tally) in tallies.iter().enumerate() {
            for (branch, tests) in [tally.infected, tally.revealed].into_iter().enumerate() {
                let taken = if executed == 0 { "-".to_owned() } else { tests.to_string() };
                out += &format!("BRDA:{line},{block},{branch},{taken}\n");
                branches += 1;
                branches_hit += u32::from(tests > 0);
            }
        }
    }
    out + &format!(
        "BRF:{branches}\nBRH:{branches_hit}\nLF:{}\nLH:{lines_hit}\nend_of_record\n",
        lines.len()
    )
}
