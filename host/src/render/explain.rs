//! The output of `explain`.

use ripple_core::diff::Place;
use ripple_core::propagation::ripple::Dependence;
use ripple_core::propagation::{Mark, Verdict};
use ripple_core::report::{ExplainReport, Step};
use unicode_width::UnicodeWidthStr;

use super::snippet::{Message, subject};
use super::{BOLD, ERROR, FAINT, NEW, OLD, Sources, WARNING, check, notes, outputs, text};

const CODE_WIDTH: usize = 56;

pub fn explain(report: &ExplainReport, sources: &Sources<'_>) -> String {
    let name = &report.test.name;
    let mut out = match &report.change {
        Some(change) => Message {
            level: check::level(report.verdict),
            id: &change.id,
            title: format!("test `{name}`, on {}", subject(change)),
            labels: vec![(&change.place, String::new())],
            help: None,
        }
        .render(sources),
        None => format!("{BOLD}Test `{}` reaches no change.{BOLD:#}\n\n", text(name)),
    };
    out += &path(report, sources);
    out += &outputs::side_by_side(&report.outputs);
    out += &match report.test.mark {
        Some(Mark::Layout) => format!(
            "{WARNING}layout{WARNING:#}: the outputs differ only because addresses or source positions moved\n"
        ),
        Some(Mark::Unexplained) => format!(
            "{ERROR}unexplained{ERROR:#}: no change reached these outputs. This is a bug in wasm-ripple\n"
        ),
        None => String::new(),
    };
    if report.test.partly_tracked {
        out += &format!("{WARNING}partial{WARNING:#}: {}\n", check::OUT_OF_BUDGET);
    }
    out + &notes(sources.notes())
}

/// A row for each step, and one for how it ended.
fn path(report: &ExplainReport, sources: &Sources<'_>) -> String {
    let row = |mark: String, place: &Place, what: String| {
        let code = sources.line(place).map(|line| outputs::shorten(line.trim(), CODE_WIDTH));
        [mark, text(&place.to_string()), code.unwrap_or_default(), what]
    };
    let steps = report.steps.iter().filter(|_| report.verdict >= Verdict::Infected);
    let mut rows: Vec<_> =
        steps.map(|step| row(step.distance.to_string(), &step.place, values(step))).collect();
    rows.extend(report.end.iter().map(|end| {
        row("×".to_owned(), &end.place, format!("{WARNING}dies{WARNING:#}: {}", end.cause))
    }));

    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths = [width(0), width(1), width(2)];
    let lines = rows.iter().map(|[mark, place, code, what]| {
        let (place, code) = (outputs::pad(place, widths[1]), outputs::pad(code, widths[2]));
        format!("  {BOLD}{mark:>0$}{BOLD:#}  {FAINT}{place}{FAINT:#}  {code}  {what}\n", widths[0])
    });
    lines.chain((!rows.is_empty()).then(|| "\n".to_owned())).collect()
}

fn values(step: &Step) -> String {
    let values = match (step.old.as_deref().map(text), step.new.as_deref().map(text)) {
        (Some(old), Some(new)) if old == new => "differs".to_owned(),
        (Some(old), Some(new)) => format!("old {OLD}{old}{OLD:#}, new {NEW}{new}{NEW:#}"),
        (Some(old), None) => format!("only old: {OLD}{old}{OLD:#}"),
        (None, new) => format!("only new: {NEW}{}{NEW:#}", new.unwrap_or_default()),
    };
    if step.dependence == Some(Dependence::Control) {
        format!("{values} {FAINT}(by control){FAINT:#}")
    } else {
        values
    }
}
