//! The output of `augment`.

use std::path::Path;

use ripple_core::augment::criteria::{Criterion, Open, Progress};
use ripple_core::propagation::CheckedMutant;
use ripple_core::report::{AddedTest, AugmentReport};

use super::outputs::{shorten, side_by_side_as};
use super::unit_tests::unit_test;
use super::{BOLD, ERROR, FAINT, Sources, count, notes, text};

const INPUT_WIDTH: usize = 90;
const OPEN_SHOWN: usize = 5;

/// `written` is where the added tests went.
pub fn augment(report: &AugmentReport, sources: &Sources<'_>, written: Option<&Path>) -> String {
    let (showing, others): (Vec<_>, Vec<_>) =
        report.added.iter().partition(|added| !added.shows.is_empty() || added.catches.is_some());
    let mut out: String = showing.into_iter().map(|added| in_full(report, added)).collect();
    out.extend(report.unit_tests.iter().map(|test| unit_test(report, test, sources)));
    out += &section("Added for their requirements", others.into_iter().map(in_brief));
    let open = report.after.open.iter().take(OPEN_SHOWN);
    out += &section("Still open, nearest first", open.map(|open| advice(open, sources)));
    out += &notes(report.notes.iter().chain(&sources.notes()));
    if let Some(first) = report.incomplete.first() {
        out += &format!(
            "{ERROR}incomplete{ERROR:#}: both builds were cut short in {}, first in `{}`\n",
            count(report.incomplete.len(), "test"),
            text(first)
        );
    }
    out + &summary(report, written)
}

fn section(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("{BOLD}{heading}:{BOLD:#}\n{lines}\n") }
}

fn in_full(report: &AugmentReport, added: &AddedTest) -> String {
    let mut out = format!("{BOLD}Add `{}`{BOLD:#}: {}\n", text(&added.test.name), reason(added));
    for showing in &added.shows {
        let change = report.changes.iter().find(|change| change.id == showing.change);
        let place = change.map(|change| format!(" at {}", change.place)).unwrap_or_default();
        out +=
            &format!("  {}\n", text(&format!("change {}{place}: {}", showing.change, showing.how)));
    }
    let caught = report
        .mutants
        .iter()
        .filter(|it| it.is_caught() && it.witness.as_ref() == Some(&added.test.name));
    for CheckedMutant { mutant, .. } in caught {
        out += &format!(
            "  {}\n",
            text(&format!("mutant {} at {}: {}", mutant.id, mutant.place, mutant.description))
        );
    }
    let mut input = serde_json::json!(added.test);
    input.as_object_mut().and_then(|fields| fields.remove("name"));
    out +=
        &format!("  {FAINT}input{FAINT:#} {}\n", shorten(&text(&input.to_string()), INPUT_WIDTH));
    let old_name = if added.catches.is_some() { "mutant" } else { "old" };
    out.extend(
        side_by_side_as(old_name, &added.outputs).lines().skip(1).map(|line| format!("{line}\n")),
    );
    out + "\n"
}

fn in_brief(added: &AddedTest) -> String {
    format!("  `{}`: {}\n", text(&added.test.name), reason(added))
}

fn reason(added: &AddedTest) -> String {
    let reveals = match added.reveals.len() {
        _ if added.catches.is_some() => {
            return "it catches a mutant that the suite misses".to_owned();
        }
        0 if !added.unconfirmed.is_empty() => "a change that no experiment could name".to_owned(),
        0 => "no change".to_owned(),
        number => count(number, "change"),
    };
    format!("it reveals {reveals} and meets {}", count(added.adds as usize, "new requirement"))
}

fn advice(open: &Open, sources: &Sources<'_>) -> String {
    let code = sources.line(&open.place).map(|line| {
        let place = text(&open.place.to_string());
        format!("      {FAINT}{place}{FAINT:#}  {}\n", shorten(line.trim(), INPUT_WIDTH))
    });
    format!("  {}\n{}", text(&open.advice), code.unwrap_or_default())
}

fn summary(report: &AugmentReport, written: Option<&Path>) -> String {
    if report.interrupted {
        return format!("{BOLD}Interrupted. Nothing is added.{BOLD:#}\n");
    }
    let AugmentReport { before, after, revealing, remaining, .. } = report;
    // A search of unit tests goes by no criterion.
    let has_criterion = report.generation.is_none() || after.criterion != Criterion::Random;
    let mut out = if has_criterion { progress(before, after) } else { String::new() };
    if *remaining > 0 {
        let more = count(*remaining as usize, "other candidate");
        out += &format!(
            "At least {more} would meet further requirements. `--extra` takes more of them.\n"
        );
    }
    if written.is_none() && !report.added.is_empty() {
        out += "`-o FILE` writes the tests out in full, as a suite.\n";
    }
    let tests = count(
        report.added.len() + report.unit_tests.iter().flat_map(|it| &it.code).count(),
        "test",
    );
    let chosen = match written {
        Some(path) => format!("Wrote {tests} to {}", path.display()),
        None if has_criterion => format!("Chose {tests}"),
        None => format!("Found {tests}"),
    };
    if let Some(generation) = &report.generation {
        return out + &super::generation::summary(report, generation, &text(&chosen));
    }
    let candidates = count(report.candidates as usize, "candidate");
    out + &format!(
        "{BOLD}{}, from {candidates} of which {revealing} revealed a change.{BOLD:#}\n",
        text(&chosen)
    )
}

fn progress(before: &Progress, after: &Progress) -> String {
    let distance = after.distance.map(|it| format!(" at distance {it}")).unwrap_or_default();
    let slice = match after.total {
        Some(total) if total == after.covered => "Nothing in the static slice is left.".to_owned(),
        Some(total) => {
            format!("{} → {} of the {total} in the static slice.", before.covered, after.covered)
        }
        None => "The static slice holds too many to count.".to_owned(),
    };
    let (criterion, from, to) = (after.criterion, before.requirements, after.requirements);
    format!("Requirements of `{criterion}`{distance}: {from} → {to} met. {slice}\n")
}
