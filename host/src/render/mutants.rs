//! Surviving mutants, for a terminal.

use ripple_core::diff::Place;
use ripple_core::propagation::{CheckReport, CheckedMutant, Verdict};

use super::check::level;
use super::snippet::Message;
use super::{BOLD, Sources, count, notes, quoted, text};

/// The others get one line each.
const SHOWN_WITH_SOURCE: usize = 10;

/// `explain` is the command that explains a test of the same builds, up to the test's name.
pub fn survivors(
    report: &CheckReport,
    sources: &Sources<'_>,
    explain: Option<&[String]>,
) -> String {
    let survivors = report.survivors();
    let (first, rest) = survivors.split_at(survivors.len().min(SHOWN_WITH_SOURCE));
    let mut out: String = first.iter().map(|it| message(it, explain).render(sources)).collect();
    if !rest.is_empty() {
        out += &format!("{BOLD}Mutants survive on {}:{BOLD:#}\n", count(rest.len(), "more line"));
        out.extend(rest.iter().map(|it| line(it, sources)).chain(["\n".to_owned()]));
    }
    out + &unmutated(report, sources).unwrap_or_default()
}

/// Says where no mutant survives only because there is none.
fn unmutated(report: &CheckReport, sources: &Sources<'_>) -> Option<String> {
    let mut changes = report.mutants.as_ref().map(|_| report.unmutated_changes())?;
    changes.retain(|it| it.verdict < Verdict::Revealed && it.accepted.is_none());
    let others = Some(changes.len().checked_sub(1)?).filter(|&others| others > 0);
    let others = others.map(|it| format!(" or {}", count(it, "other change"))).unwrap_or_default();
    let first = place(&changes[0].change.place, sources);
    let note = format!("no mutant applies at {first}{others}, so a slip there might go uncaught");
    Some(notes([note]))
}

fn message<'a>(checked: &'a CheckedMutant, explain: Option<&[String]>) -> Message<'a> {
    let CheckedMutant { mutant, verdict, witness, end, advice, .. } = checked;
    let mut labels = vec![(&mutant.place, advice.clone().unwrap_or_default())];
    match end {
        Some(end)
            if (&end.place.file, end.place.line) == (&mutant.place.file, mutant.place.line) =>
        {
            labels[0].1 += &format!("; {}", end.cause);
        }
        Some(end) => {
            labels.push((&end.place, format!("its effect ends here, where {}", end.cause)))
        }
        None => {}
    }
    let explain = explain.zip(witness.as_ref()).filter(|_| *verdict == Verdict::Infected);
    let help = explain.map(|(explain, witness)| {
        quoted(explain.iter().map(String::as_str).chain([witness, "--change", &mutant.id]))
    });
    let level = level(*verdict).with_name("survives");
    Message { level, id: &mutant.id, title: mutant.description.clone(), labels, help }
}

fn place(place: &Place, sources: &Sources<'_>) -> String {
    match place.file.as_deref().zip(place.line) {
        Some((file, line)) => format!("{}:{line}", sources.path(file)),
        None => text(&place.to_string()),
    }
}

fn line(checked: &CheckedMutant, sources: &Sources<'_>) -> String {
    let place = place(&checked.mutant.place, sources);
    let advice = text(checked.advice.as_deref().unwrap_or_default());
    format!("  {place}: {}: {advice} [{}]\n", text(&checked.mutant.description), checked.mutant.id)
}

/// Such as `12 mutants: 9 caught, 3 survive.` Nothing if none were asked for.
pub fn summary(report: &CheckReport) -> Option<String> {
    let mutants = report.mutants.as_ref()?;
    let number = |holds: fn(&CheckedMutant) -> bool| mutants.iter().filter(|it| holds(it)).count();
    let open = number(CheckedMutant::is_open);
    let tallies = [
        (number(CheckedMutant::is_caught), "caught"),
        (number(|it| it.accepted.is_some()), "accepted"),
        (open, if open == 1 { "survives" } else { "survive" }),
    ];
    let tallies = tallies.iter().filter(|(number, _)| *number > 0);
    let tallies = Vec::from_iter(tallies.map(|(number, what)| format!("{number} {what}")));
    Some(match mutants.len() {
        0 => "No mutants.".to_owned(),
        all => format!("{}: {}.", count(all, "mutant"), tallies.join(", ")),
    })
}
