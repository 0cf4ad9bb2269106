//! The answers of `record` and `select`.

use std::collections::{BTreeMap, HashMap};

use ripple_core::diff::Change;
use ripple_core::instrument::probes::Entity;
use ripple_core::report::RecordReport;
use ripple_core::selection::{Reason, SelectReport};

use super::{BOLD, WARNING, count, notes, text, without_ci_commands};

pub fn record(report: &RecordReport, file: &str) -> String {
    if report.interrupted {
        return format!("{WARNING}interrupted{WARNING:#}: {} was not written\n", text(file));
    }
    let mut lines = format!(
        "{BOLD}Recorded {}{BOLD:#} in {}. They cover {} of {}, libraries included.\n",
        count(report.tests, "test"),
        text(file),
        report.covered_entities,
        count(report.entities, noun(report.entity)),
    );
    if report.ran < report.tests {
        lines +=
            &format!("{} ran, and the others kept their coverage.\n", count(report.ran, "test"));
    }
    let troubles = [(report.failed, "failed"), (report.cut_short, "did not run to the end")];
    let troubles = troubles.into_iter().filter(|(tests, _)| *tests > 0);
    lines
        + &notes(troubles.map(|(tests, what)| {
            format!("{} {what}, and will always be selected", count(tests, "test"))
        }))
}

pub(super) fn noun(entity: Entity) -> &'static str {
    match entity {
        Entity::Block => "block",
        Entity::Function => "function",
    }
}

pub fn selected_names(report: &SelectReport) -> String {
    names(report.selected.iter().map(|test| test.name.as_str()))
}

pub fn names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| name_on_a_line(name) + "\n").collect()
}

/// Another program reads the name, so a tab stays a tab.
fn name_on_a_line(name: &str) -> String {
    without_ci_commands(&Vec::from_iter(name.split('\t').map(text)).join("\t")).into_owned()
}

/// How many tests were selected for each reason.
pub fn select(report: &SelectReport) -> String {
    let positions: HashMap<&str, usize> =
        report.changes.iter().map(|it| it.id.as_str()).zip(0..).collect();
    let mut groups = BTreeMap::<_, usize>::new();
    for test in &report.selected {
        let change = test.change.as_deref().and_then(|id| positions.get(id).copied());
        *groups.entry((test.reason, change)).or_default() += 1;
    }
    let selected = report.selected.len().to_string();
    let mut lines = format!(
        "{BOLD}Selected {selected} of {}{BOLD:#}, for {}.\n",
        count(report.total, "test"),
        count(report.changes.len(), "change")
    );
    for ((reason, change), tests) in groups {
        let why = because(reason, change.map(|position| &report.changes[position]));
        lines += &format!("  {tests:>width$}  {}\n", text(&why), width = selected.len());
    }
    let escaped = report.selected.iter().filter(|it| name_on_a_line(&it.name) != it.name).count();
    let escaped = (escaped > 0).then(|| {
        let names = count(escaped, "name");
        format!("{names} can be printed only with escapes. `--json` and `--output` are exact")
    });
    lines + &notes(report.notes.iter().chain(&escaped))
}

fn because(reason: Reason, change: Option<&Change>) -> String {
    let change = change.map(|change| match &change.name {
        Some(name) => format!("{}, {name}", change.id),
        None => format!("{} at {}", change.id, change.place),
    });
    match reason {
        Reason::Change => return format!("may reach {}", change.unwrap_or_default()),
        Reason::SourcePosition => "may print a source position that moved",
        Reason::Address => "may depend on an address that moved",
        Reason::Suspect => "may depend on a suspect, which `diff --all` lists",
        Reason::New => "new",
        Reason::Edited => "edited since the recording",
        Reason::Failed => "failed when recorded",
        Reason::CutShort => "cut short when recorded",
        Reason::Unknown => "cannot be shown to be unaffected",
    }
    .to_owned()
}
