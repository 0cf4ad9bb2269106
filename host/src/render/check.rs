//! The output of `check`.

use std::cmp::Reverse;

use annotate_snippets::Level;
use ripple_core::Side;
use ripple_core::report::{CheckReport, CheckedChange, CheckedTest, Mark, Tally, Verdict};

use super::snippet::{Message, subject};
use super::{BOLD, ERROR, Sources, WARNING, command, count, notes, text};

const NAMES_SHOWN: usize = 5;

/// `inputs` are the words that name the builds and the suite, for the commands that it suggests.
pub fn check(report: &CheckReport, sources: &Sources<'_>, inputs: Option<&[String]>) -> String {
    // What needs attention comes last, where the terminal leaves it in view.
    let mut changes: Vec<&CheckedChange> = report.changes.iter().collect();
    changes.sort_by_key(|change| Reverse(change.verdict));
    let mut out: String =
        changes.iter().map(|change| message(change, inputs).render(sources)).collect();
    out += &notes(report.notes.iter().chain(&sources.notes()));
    out + &warnings(report) + &summary(report)
}

pub(super) fn level(verdict: Verdict) -> Level<'static> {
    let level = match verdict {
        Verdict::Revealed => Level::NOTE,
        Verdict::Infected | Verdict::Executed => Level::WARNING,
        Verdict::Unreached => Level::ERROR,
    };
    level.with_name(verdict.to_string())
}

fn message<'a>(checked: &'a CheckedChange, inputs: Option<&[String]>) -> Message<'a> {
    let CheckedChange { change, verdict, distance, tally, witness, end } = checked;
    let mut labels = vec![(&change.place, describe(*tally))];
    match (end, distance) {
        (Some(end), Some(distance @ 1..)) => {
            let far = count(*distance as usize, "dependence");
            labels.push((&end.place, format!("gets {far} far and dies here, where {}", end.cause)));
        }
        (Some(end), Some(0))
            if (&end.place.file, end.place.line) != (&change.place.file, change.place.line) =>
        {
            labels.push((&end.place, format!("dies here, where {}", end.cause)));
        }
        (Some(end), _) => labels[0].1 += &format!("; {}", end.cause),
        (None, _) => {}
    }
    let help = inputs.zip(witness.as_ref()).map(|(inputs, witness)| {
        command(
            "explain",
            inputs.iter().map(String::as_str).chain(["--test", witness, "--change", &change.id]),
        )
    });
    Message { level: level(*verdict), id: &change.id, title: subject(change), labels, help }
}

fn describe(Tally { executed, infected, revealed }: Tally) -> String {
    let number = |number: u32| if number == 0 { "none".to_owned() } else { number.to_string() };
    let reached = count(executed as usize, "test");
    match (executed, infected) {
        (0, _) => "reached by no test".to_owned(),
        (_, 0) => format!("reached by {reached}, infects none"),
        _ => format!("reached by {reached}, infects {infected}, revealed by {}", number(revealed)),
    }
}

fn warnings(report: &CheckReport) -> String {
    let list = |heading: String, what: &str, describe: &dyn Fn(&CheckedTest) -> Option<String>| {
        let tests = report
            .tests
            .iter()
            .filter_map(|test| Some(format!("`{}`{}", test.name, describe(test)?)));
        let tests: Vec<String> = tests.collect();
        let mut lines = vec![format!("{heading}: in {}, {what}\n", count(tests.len(), "test"))];
        lines.extend(tests.iter().take(NAMES_SHOWN).map(|test| format!("  {}\n", text(test))));
        lines.extend(
            tests
                .len()
                .checked_sub(NAMES_SHOWN + 1)
                .map(|more| format!("  and {} more\n", more + 1)),
        );
        if tests.is_empty() { String::new() } else { lines.concat() }
    };
    let marked = |mark| move |test: &CheckedTest| (test.mark == Some(mark)).then(String::new);
    let stopped = |test: &CheckedTest, side| {
        let ending = Some(&test.endings.as_ref()?[side]).filter(|ending| ending.is_cut_short())?;
        Some(format!(", {ending}"))
    };
    let only = |side| move |test: &CheckedTest| stopped(test, side).filter(|_| !test.incomplete);
    let warning = || format!("{WARNING}warning{WARNING:#}");
    [
        list(
            warning(),
            "only the old build was cut short, which is a difference",
            &only(Side::Old),
        ),
        list(
            warning(),
            "only the new build was cut short, which is a difference",
            &only(Side::New),
        ),
        list(
            format!("{WARNING}layout{WARNING:#}"),
            "outputs differ only because addresses or source positions moved",
            &marked(Mark::Layout),
        ),
        list(
            format!("{ERROR}unexplained{ERROR:#}"),
            "outputs differ and no change reached them. This is a bug in wasm-ripple",
            &marked(Mark::Unexplained),
        ),
        list(format!("{ERROR}incomplete{ERROR:#}"), "both builds were cut short", &|test| {
            stopped(test, Side::New).filter(|_| test.incomplete)
        }),
    ]
    .concat()
}

fn summary(report: &CheckReport) -> String {
    let verdicts = [Verdict::Revealed, Verdict::Infected, Verdict::Executed, Verdict::Unreached];
    let tallies = verdicts.into_iter().filter_map(|verdict| {
        let number = report.changes.iter().filter(|change| change.verdict == verdict).count();
        (number > 0).then(|| format!("{number} {verdict}"))
    });
    let changes = match report.changes.len() {
        0 => "No changes".to_owned(),
        number => {
            format!("{}: {}", count(number, "change"), tallies.collect::<Vec<_>>().join(", "))
        }
    };
    let differing = report.tests.iter().filter(|test| test.differs).count();
    let interrupted = if report.interrupted { " Interrupted before the other tests." } else { "" };
    format!(
        "{BOLD}{changes}. Outputs differ in {differing} of {}.{interrupted}{BOLD:#}\n",
        count(report.tests.len(), "test")
    )
}
