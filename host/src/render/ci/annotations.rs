//! GitHub's workflow commands, which put a message beside each line that needs one.

use std::path::Path;

use ripple_core::diff::Lines;

use super::{Findings, INTERRUPTED, current_line};
use crate::inputs::portable_name;
use crate::render::check::warnings;
use crate::render::review::Review;
use crate::render::snippet::subject;
use crate::render::{count, text, without_ci_commands};

pub fn annotations(findings: &Findings<'_>) -> String {
    let Findings { report, gate, .. } = findings;
    let path = |file: &str| {
        let below_root =
            Path::new(file).strip_prefix(findings.root).ok().filter(|it| it.is_relative());
        property(&below_root.map_or(file.to_owned(), portable_name))
    };
    let mut out = String::new();
    if report.interrupted {
        out += &format!("::error title=interrupted::{INTERRUPTED}\n");
    }
    // GitHub shows only the first few.
    for finding in Review::new(report, *gate).open {
        let checked = finding.first();
        let level =
            if gate.expect_same || gate.refuses_change(checked) { "error" } else { "warning" };
        let place = checked.change.place.file.as_deref().zip(finding.current_lines());
        let line = place.map(|(file, Lines { line, end_line })| {
            let end = if end_line > line { format!("endLine={end_line},") } else { String::new() };
            format!("file={},line={line},{end}", path(file))
        });
        let title = property(&format!("{}: {}", checked.verdict, subject(&checked.change)));
        let outcome = message(&findings.outcome(checked));
        out += &format!("::{level} {}title={title}::{outcome}\n", line.unwrap_or_default());
    }
    for checked in report.survivors() {
        let level = if gate.refuses_mutant(checked) { "error" } else { "warning" };
        let line = current_line(&checked.mutant.place)
            .map(|(file, line)| format!("file={},line={line},", path(file)));
        let title = property(&format!("survives: {}", checked.mutant.description));
        out += &format!(
            "::{level} {}title={title}::{}\n",
            line.unwrap_or_default(),
            message(&findings.fate(checked))
        );
    }
    for warning in warnings(report).filter(|warning| warning.is_serious) {
        let tests = count(warning.tests.len(), "test");
        let what = format!("In {tests}, {}. The first is {}", warning.what, warning.tests[0]);
        out += &format!("::error title={}::{}\n", warning.kind, message(&what));
    }
    out
}

fn message(raw: &str) -> String {
    without_ci_commands(&text(raw)).replace('%', "%25")
}

fn property(raw: &str) -> String {
    message(raw).replace(':', "%3A").replace(',', "%2C")
}
