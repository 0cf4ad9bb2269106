//! The output of `diff`.

use annotate_snippets::Level;
use ripple_core::report::DiffReport;

use super::snippet::{Message, subject};
use super::{BOLD, Sources, command, count, notes};

pub fn diff(report: &DiffReport, sources: &Sources<'_>, builds: &[String]) -> String {
    let messages = report.changes.iter().map(|change| Message {
        level: Level::INFO.with_name("change"),
        id: &change.id,
        title: subject(change),
        labels: vec![(&change.place, String::new())],
        help: None,
    });
    let mut out: String = messages.map(|message| message.render(sources)).collect();
    out += &notes(report.notes.iter().chain(&sources.notes()));
    if report.changes.is_empty() {
        return out + &format!("{BOLD}No changes.{BOLD:#}\n");
    }
    let next = command("check", builds.iter().map(String::as_str).chain(["--tests", "SUITE"]));
    out + &format!(
        "{BOLD}{}.{BOLD:#} To see whether the tests notice: {next}\n",
        count(report.changes.len(), "change")
    )
}
