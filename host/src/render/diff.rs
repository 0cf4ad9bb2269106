//! The output of `diff`.

use annotate_snippets::Level;
use ripple_core::Side;
use ripple_core::diff::Listing;
use ripple_core::propagation::slice::{DetailedChange, SliceReport, SlicedSite};
use ripple_core::report::DetailedDiffReport;

use super::snippet::{Message, subject};
use super::{BOLD, FAINT, NEW, OLD, Sources, command, count, notes, shortened, text};

/// Longer lists are cut short. The JSON has everything.
const MOST_FUNCTIONS: usize = 20;

pub fn diff(report: &DetailedDiffReport, sources: &Sources<'_>, builds: &[String]) -> String {
    let mut out = String::new();
    for DetailedChange { change, instructions, slice } in &report.changes {
        let message = Message {
            level: Level::INFO.with_name("change"),
            id: &change.id,
            title: subject(change),
            labels: vec![(&change.place, String::new())],
            help: None,
        };
        out += &message.render(sources);
        out.extend(instructions.iter().flatten().map(listing));
        out.extend(slice.as_ref().map(reach));
    }
    out += &suspects(report);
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

fn suspects(report: &DetailedDiffReport) -> String {
    let listed = report.suspects.iter().flatten().map(|suspect| {
        let place =
            suspect.place.line.map(|_| format!(" at {}", suspect.place)).unwrap_or_default();
        format!("suspect[{}]: {}\n", suspect.id, text(&(subject(suspect) + &place)))
    });
    let summary = (report.suspect_count > 0).then(|| {
        format!(
            "{BOLD}{}{BOLD:#}: taken for moved addresses or lines, without proof. `check` follows them{}.\n",
            count(report.suspect_count, "suspect"),
            if report.suspects.is_none() { ", and `--all` lists them" } else { "" }
        )
    });
    listed.chain(summary).collect()
}

fn listing(listing: &Listing) -> String {
    let mut out = format!("  in {}:\n", text(listing.function.as_deref().unwrap_or("memory")));
    for (side, sign, style) in [(Side::Old, '-', OLD), (Side::New, '+', NEW)] {
        for line in &listing.lines[side] {
            out +=
                &format!("  {style}{sign} {:#08x}  {}{style:#}\n", line.offset, text(&line.text));
        }
    }
    out + "\n"
}

fn reach(slice: &SliceReport) -> String {
    let has_lines = slice.sites.iter().all(|site| site.place.offset.is_none());
    let exports = Vec::from_iter(slice.exports.iter().map(|name| format!("`{}`", text(name))));
    let mut out = format!(
        "  can reach {BOLD}{}{BOLD:#} in {}, and {}\n",
        count(slice.sites.len(), if has_lines { "line" } else { "statement" }),
        count(slice.functions.len(), "function"),
        match exports.len() {
            0 => "no export".to_owned(),
            1 => format!("the export {}", exports[0]),
            _ => format!("the exports {}", shortened(exports)),
        }
    );
    if !slice.sites.is_empty() {
        out += &format!("  {FAINT}distance{FAINT:#}\n");
    }
    for (name, sites) in slice.functions.iter().zip(slice.sites_by_function()).take(MOST_FUNCTIONS)
    {
        let distance = sites.iter().map(|site| site.distance).min().unwrap_or_default();
        let lines = text(&lines(sites));
        out += &format!("  {distance:>8}  {}  {FAINT}{lines}{FAINT:#}\n", text(name));
    }
    if let Some(rest @ 1..) = slice.functions.len().checked_sub(MOST_FUNCTIONS) {
        out += &format!("  {:>8}  and {rest} more, which `--json` lists\n", "");
    }
    out + "\n"
}

/// Such as `lexer.c:12-15, 20`.
fn lines(sites: &[SlicedSite]) -> String {
    let mut places = Vec::from_iter(sites.iter().map(|site| &site.place));
    places.retain(|place| place.line.is_some());
    places.sort_by_key(|place| (&place.file, place.line));
    if places.is_empty() {
        return count(sites.len(), "statement");
    }
    let runs = places.chunk_by(|left, right| {
        left.file == right.file && right.line <= left.line.map(|line| line.saturating_add(1))
    });
    let mut file = None;
    let ranges = runs.map(|run| {
        let [first, last] = [run[0], run[run.len() - 1]].map(|it| it.line.unwrap_or_default());
        let is_same_file = file.replace(&run[0].file) == Some(&run[0].file);
        let start = if is_same_file { first.to_string() } else { run[0].to_string() };
        if first == last { start } else { format!("{start}-{last}") }
    });
    shortened(ranges.collect())
}
