//! The changes of a check, for a terminal: what needs doing in full, and what is fine in a line.

use std::collections::{BTreeMap, BTreeSet};

use ripple_core::Side;
use ripple_core::diff::edits::Account;
use ripple_core::diff::{Change, Lines, Place};
use ripple_core::propagation::{CheckReport, CheckedChange, End, Gate, Verdict};
use ripple_core::wasm::source::{Package, is_library_path};

use super::check::{describe, tallied};
use super::review::{Finding, Review, absence};
use super::snippet::subject;
use super::{
    BOLD, ERROR, FAINT, NEW, OLD, Sources, WARNING, at_most, count, notes, quoted, shortened, text,
    upgrade,
};

/// A library with more changes than this gets one line for all of them.
const CHANGES_SHOWN_OF_A_LIBRARY: usize = 10;
/// Where nothing needs doing, up to this many changes are shown in full all the same.
const FINE_SHOWN: usize = 3;
const LINES_SHOWN: usize = 8;
/// Of the changes that tests reach and that fail no gate, the others get one line each.
const REACHED_SHOWN: usize = 5;

/// With the surviving mutants. `explain` is the command that explains a test of the same builds, up
/// to the test's name.
pub fn changes(
    report: &CheckReport,
    gate: Gate,
    sources: &Sources<'_>,
    explain: Option<&[String]>,
) -> String {
    let survivors = super::mutants::survivors(report, sources, explain);
    if upgrade::is_upgrade(report) {
        return upgrade::upgrade(report, explain) + &survivors;
    }
    let mut by_library = BTreeMap::<_, Vec<_>>::new();
    report.changes.iter().for_each(|it| by_library.entry(library_of(it)).or_default().push(it));
    by_library.retain(|library, its| library.is_some() && its.len() > CHANGES_SHOWN_OF_A_LIBRARY);
    let Review { mut open, mut fine } = Review::new(report, gate);
    for list in [&mut open, &mut fine] {
        list.retain(|it| !by_library.contains_key(&library_of(it.first())));
    }
    if open.is_empty() && fine.len() <= FINE_SHOWN && report.survivors().is_empty() {
        open.append(&mut fine);
    }
    let (pressing, reached): (Vec<_>, Vec<_>) = open.iter().partition(|it| {
        gate.expect_same
            || gate.refuses_change(it.first())
            || it.first().verdict == Verdict::Unreached
    });
    let (shown, rest) = reached.split_at(reached.len().min(REACHED_SHOWN));
    let in_full = |list: &[&Finding<'_>]| {
        String::from_iter(list.iter().map(|it| finding(it, sources, explain)))
    };
    let mut out = in_full(&pressing) + &survivors + &in_full(shown);
    if !rest.is_empty() {
        let places = count(rest.len(), "more place");
        out +=
            &format!("{BOLD}Tests reach {places}, and are not shown to notice the edit:{BOLD:#}\n");
        out.extend(rest.iter().map(|it| in_one_line(it, sources)).chain(["\n".to_owned()]));
    }
    out += &notes(by_library.into_iter().filter_map(|(library, changes)| {
        Some(format!("{} has {}; `--json` lists them", library?, tallied(changes)))
    }));
    out
}

/// One line for what needs nothing done, with the hunks that are no change.
pub fn fine(report: &CheckReport, gate: Gate, sources: &Sources<'_>) -> String {
    let Review { open, fine } = Review::new(report, gate);
    let is_shown = open.is_empty() && fine.len() <= FINE_SHOWN && report.survivors().is_empty();
    let mut places = BTreeMap::<String, Vec<String>>::new();
    for finding in fine.iter().filter(|_| !is_shown && !upgrade::is_upgrade(report)) {
        let first = finding.first();
        let state = match first.verdict {
            _ if first.accepted.is_some() => "accepted".to_owned(),
            verdict if first.undone_with.is_empty() => verdict.to_string(),
            verdict => format!("{verdict}, but only undone together with other changes,"),
        };
        places.entry(state).or_default().push(match &first.change {
            Change { name: Some(name), place, .. } if *place == Place::default() => {
                format!("`{}`", text(name))
            }
            change => location(&change.place, finding.lines(), sources),
        });
    }
    places.values_mut().for_each(Vec::dedup);
    let changes =
        places.into_iter().map(|(state, places)| format!("{state} at {}", shortened(places)));
    let accounts = [
        (Account::SameCode, "with the same code"),
        (Account::NoCode, "without code"),
        (Account::TestCode, "in tests"),
        (Account::NotInBuild, "in no build"),
    ];
    let hunks = accounts.into_iter().filter_map(|(account, what)| {
        let number = report.edits.iter().filter(|it| it.account == account).count();
        (number > 0).then(|| format!("{} {what}", count(number, "edit")))
    });
    match Vec::from_iter(changes.chain(hunks)).join("; ") {
        parts if parts.is_empty() => parts,
        parts => format!("{NEW}fine{NEW:#}: {parts}\n"),
    }
}

fn library_of(checked: &CheckedChange) -> Option<&str> {
    let file = checked.change.place.file.as_deref().filter(|file| is_library_path(file))?;
    Some(Package::of(file).map_or("the standard library", |package| package.name))
}

fn finding(finding: &Finding<'_>, sources: &Sources<'_>, explain: Option<&[String]>) -> String {
    let checked = finding.first();
    let CheckedChange { change, verdict, witness, .. } = checked;
    let style = match verdict {
        Verdict::Unreached => ERROR,
        Verdict::Executed | Verdict::Infected => WARNING,
        Verdict::Revealed => NEW.bold(),
    };
    let mut out = format!(
        "{style}{verdict}[{}]{style:#}{BOLD}: {}{BOLD:#}\n",
        change.id,
        text(&subject(change))
    );
    if change.place.file.is_some() || change.place.offset.is_some() {
        out += &format!(
            "  {FAINT}-->{FAINT:#} {}\n",
            location(&change.place, finding.lines(), sources)
        );
    }
    out += &excerpt(finding, sources);

    let note = |note: &str| format!("      {FAINT}={FAINT:#} {note}\n");
    out += &note(&text(&outcome(checked, |place| Some(location(place, None, sources)))));
    let end = telling_end(checked).map(|it| &it.place).filter(|it| !is_within(it, checked));
    out.extend(end.and_then(|it| Some(row(it.line?, '|', &sources.line(it)?))));
    let also_at = BTreeSet::from_iter(finding.changes.iter().flat_map(|it| &it.change.also_at));
    if !also_at.is_empty() {
        let lines = also_at.iter().map(|it| format!("{}:{}", sources.path(&it.file), it.line));
        out += &note(&format!("code also differs at {}", at_most(3, lines.collect())));
    }
    // Without an infection there is no path to follow.
    let witness = witness.as_ref().filter(|_| *verdict >= Verdict::Infected);
    out.extend(explain.zip(witness).map(|(explain, witness)| {
        let command =
            quoted(explain.iter().map(String::as_str).chain([witness, "--change", &change.id]));
        note(&format!("{BOLD}help{BOLD:#}: {command}"))
    }));
    out + "\n"
}

fn in_one_line(finding: &Finding<'_>, sources: &Sources<'_>) -> String {
    let CheckedChange { change, tally, .. } = finding.first();
    let place = location(&change.place, finding.lines(), sources);
    format!("  {place}: {} [{}]\n", describe(*tally), change.id)
}

/// Where its effect ends, if that helps. Without an infection, or in a library, it does not.
fn telling_end(checked: &CheckedChange) -> Option<&End> {
    checked.end.as_ref().filter(|End { place, .. }| {
        let is_in_library = place.file.as_deref().is_some_and(is_library_path);
        is_within(place, checked) || (checked.verdict >= Verdict::Infected && !is_in_library)
    })
}

/// How far the tests carry a change, in a sentence or two.
pub(super) fn outcome(
    checked: &CheckedChange,
    locate: impl Fn(&Place) -> Option<String>,
) -> String {
    let end = telling_end(checked).map(|end| {
        match locate(&end.place).filter(|_| !is_within(&end.place, checked)) {
            Some(place) => format!("its effect ends at {place}, where {}", end.cause),
            None => end.cause.clone(),
        }
    });
    let together = (!checked.undone_with.is_empty())
        .then(|| format!("undone together with {}", checked.undone_with.join(", ")));
    let accepted = checked.accepted.as_ref().map(|reason| format!("accepted: {reason}"));
    let tests = absence(checked).unwrap_or_else(|| describe(checked.tally));
    Vec::from_iter([Some(tests), end, together, accepted].into_iter().flatten()).join("; ")
}

fn is_within(place: &Place, checked: &CheckedChange) -> bool {
    let own = &checked.change.place;
    match place.line.zip(checked.change.lines()) {
        Some((line, lines)) => {
            (&place.file, place.side) == (&own.file, own.side) && lines.numbers().contains(&line)
        }
        None => checked.distance.is_none_or(|it| it == 0),
    }
}

/// Safe to print.
fn location(place: &Place, lines: Option<Lines>, sources: &Sources<'_>) -> String {
    let Some((file, line)) = place.file.as_deref().zip(place.line) else {
        return text(&place.to_string());
    };
    let end = lines.filter(|it| it.end_line > line).map(|it| format!("-{}", it.end_line));
    let side = if place.side == Side::Old { " (old)" } else { "" };
    format!("{}:{line}{}{side}", sources.path(file), end.unwrap_or_default())
}

/// The old lines and the new ones, as in a diff.
fn excerpt(finding: &Finding<'_>, sources: &Sources<'_>) -> String {
    let change = &finding.first().change;
    let mut numbers = [BTreeSet::new(), BTreeSet::new()];
    for CheckedChange { change, .. } in &finding.changes {
        numbers[0].extend(change.replaces.into_iter().flat_map(Lines::numbers));
        let own = &mut numbers[usize::from(change.place.side == Side::New)];
        own.extend(change.lines().into_iter().flat_map(Lines::numbers));
    }
    // Two modules do not say whether a line was added or edited.
    let signs = ['-', if change.end_line.is_some() { '+' } else { '|' }];
    let mut out = String::new();
    for ((side, sign), numbers) in Side::BOTH.into_iter().zip(signs).zip(numbers) {
        let line = |&number: &u32| {
            Some(row(
                number,
                sign,
                &sources.line(&Place { side, line: Some(number), ..change.place.clone() })?,
            ))
        };
        let rows = Vec::from_iter(numbers.iter().take(LINES_SHOWN).filter_map(line));
        if !rows.is_empty() {
            out += &rows.concat();
            let rest = numbers.len().checked_sub(LINES_SHOWN).filter(|&it| it > 0);
            out.extend(
                rest.map(|it| format!("{FAINT}      … {}{FAINT:#}\n", count(it, "more line"))),
            );
        }
    }
    out
}

fn row(number: u32, sign: char, line: &str) -> String {
    let style = match sign {
        '-' => OLD,
        '+' => NEW,
        _ => anstyle::Style::new(),
    };
    let line = super::outputs::shorten(line, 200);
    format!("{FAINT}{number:>5}{FAINT:#} {style}{sign} {line}{style:#}\n")
}

#[cfg(test)]
mod tests {
    use ripple_core::diff::{Change, Why};

    use super::*;

    fn at(file: &str, line: u32) -> Change {
        let place = Place { file: Some(file.to_owned()), line: Some(line), ..Place::default() };
        Change { id: format!("c{line}"), place, ..Change::default() }
    }

    #[test]
    fn only_a_library_with_many_changes_is_summed_up() {
        let files =
            [("/app/own.rs", 12), ("/registry/src/a/big-1.0.0/b.rs", 11), ("/rustc/c.rs", 1)];
        let files = files.into_iter().flat_map(|(file, count)| std::iter::repeat_n(file, count));
        let report = CheckReport::untested(files.map(|file| at(file, 1)));
        let shown = changes(&report, Gate::default(), &Sources::none(), None);
        assert_eq!(["own.rs", "b.rs", "c.rs"].map(|it| shown.matches(it).count()), [12, 0, 1]);
        assert!(shown.contains("big has 11 changes: 11 unreached"), "{shown}");
    }

    #[test]
    fn the_weakest_comes_first_and_neighbours_are_shown_together() {
        let edit = |line| Change { end_line: Some(line), ..at("a.rs", line) };
        let condition = Some("cfg(feature = \"std\")".to_owned());
        let unbuilt = Change { why: Some(Why::NotBuilt), condition, ..edit(30) };
        let mut report = CheckReport::untested([edit(1), edit(10), edit(11), edit(20), unbuilt]);
        (report.changes[0].verdict, report.changes[3].verdict) =
            (Verdict::Infected, Verdict::Revealed);
        let (gate, sources) = (Gate::default(), Sources::none());
        let shown = changes(&report, gate, &sources, None) + &fine(&report, gate, &sources);
        let places = shown.split_whitespace().filter(|it| it.starts_with("a.rs"));
        assert_eq!(Vec::from_iter(places), ["a.rs:10-11", "a.rs:30", "a.rs:1", "a.rs:20"]);
        assert!(
            shown.contains("`--features std` builds it")
                && shown.ends_with("revealed at a.rs:20\n"),
            "{shown}"
        );
    }
}
