//! The calls that a search found in a test binary, each with its test.

use ripple_core::augment::calls::Behaviour;
use ripple_core::report::{AugmentReport, UnitTest};

use super::outputs::shorten;
use super::{BOLD, FAINT, NEW, OLD, Sources, text};

const VALUE_WIDTH: usize = 200;

pub fn unit_test(report: &AugmentReport, test: &UnitTest, sources: &Sources<'_>) -> String {
    let (call, new) = (shorten(&text(&test.call), VALUE_WIDTH), does(&test.new, false));
    let mut out = match &test.old {
        Some(old) => format!(
            "{BOLD}`{call}`{BOLD:#} {OLD}{}{OLD:#} and now {NEW}{new}{NEW:#}\n",
            does(old, true)
        ),
        None => format!("{BOLD}`{call}`{BOLD:#} {NEW}{new}{NEW:#}\n"),
    };
    let verb = |written, unwritten| if test.code.is_some() { written } else { unwritten };
    for (ids, verb) in
        [(&test.reveals, verb("reveals", "runs")), (&test.unconfirmed, verb("may reveal", "runs"))]
    {
        let changes = report.changes.iter().filter(|it| ids.contains(&it.id));
        out.extend(changes.map(|it| {
            format!("  {}\n", text(&format!("{verb} change {} at {}", it.id, it.place)))
        }));
    }
    for caught in &test.catches {
        let mutants =
            report.mutants.iter().map(|it| &it.mutant).filter(|it| it.id == caught.mutant);
        out.extend(mutants.map(|it| {
            let what = text(&format!(
                "{} the mutant at {}, where {}",
                verb("catches", "runs"),
                it.place,
                it.description
            ));
            format!("  {what}: with that it {}\n", does(&caught.behaviour, false))
        }));
    }
    let Some(code) = &test.code else {
        return out
            + "  No test is offered, since what differs is nothing that one could name or expect.\n\n";
    };
    let (file, origin) = (sources.path(&test.file), text(&test.origin));
    let call_it = if code.contains("#[test]") { "" } else { ", and call it from `main`" };
    out += &format!(
        "  {FAINT}Made from `{origin}`. Paste it after line {} of {file}{call_it}:{FAINT:#}\n\n",
        test.line
    );
    out.extend(code.lines().map(|line| format!("    {}\n", text(line))));
    out + "\n"
}

fn does(behaviour: &Behaviour, is_past: bool) -> String {
    let (verbs, detail) = match behaviour {
        Behaviour::Returns { value } => (["gives", "gave"], format!(" {value}")),
        Behaviour::Panics { message } => {
            (["panics", "panicked"], format!(" ({})", message.lines().next().unwrap_or_default()))
        }
        Behaviour::Crashes { cause } => (["crashes", "crashed"], format!(" ({cause})")),
        Behaviour::RunsAway => (["does not return", "did not return"], String::new()),
    };
    format!("{}{}", verbs[usize::from(is_past)], shorten(&text(&detail), VALUE_WIDTH))
}
