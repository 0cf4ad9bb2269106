//! The report on two builds that differ all over, as after an upgrade. Nobody reads hundreds of
//! changes, so it says which tests differ and how, and then sums the changes up by function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ripple_core::propagation::{CheckReport, CheckedChange, Verdict};
use unicode_width::UnicodeWidthStr;

use super::check::tallied;
use super::outputs::{pad, shorten};
use super::{BOLD, FAINT, NEW, OLD, count, quoted, text};

const MOST_CHANGES_LISTED: usize = 50;
const TESTS_SHOWN: usize = 10;
const FUNCTIONS_SHOWN: usize = 15;
const NAME_WIDTH: usize = 56;

/// An author does want to read each edit of their own, however many there are.
pub fn is_upgrade(report: &CheckReport) -> bool {
    report.changes.len() > MOST_CHANGES_LISTED && report.edits.is_empty()
}

pub fn upgrade(report: &CheckReport, explain: Option<&[String]>) -> String {
    differing_tests(report, explain) + "\n" + &by_function(report) + "\n"
}

fn differing_tests(report: &CheckReport, explain: Option<&[String]>) -> String {
    let differing = report.tests.iter().filter(|test| test.differs);
    // Added or removed lines are often only the glue's or a logger's, so changed ones come first.
    let (changed, others): (Vec<_>, Vec<_>) = differing.partition(|test| {
        test.difference.as_ref().is_some_and(|it| !it.old.is_empty() && !it.new.is_empty())
    });
    let differing = [changed, others].concat();
    let all = count(report.tests.len(), "test");
    let mut out = match differing.len() {
        0 => format!("{BOLD}Outputs are the same in {all}.{BOLD:#}\n"),
        number => format!("{BOLD}Outputs differ in {number} of {all}:{BOLD:#}\n"),
    };
    for test in differing.iter().take(TESTS_SHOWN) {
        out += &format!("  {}\n", text(&test.name));
        if let Some(difference) = &test.difference {
            out += &format!("    {FAINT}{}{FAINT:#}\n", text(&difference.output));
            let lines = [(OLD, '-', &difference.old), (NEW, '+', &difference.new)];
            for (style, sign, line) in lines.into_iter().filter(|(.., line)| !line.is_empty()) {
                out += &format!("    {style}{sign} {}{style:#}\n", text(line));
            }
        }
    }
    if differing.len() > TESTS_SHOWN {
        out += &format!("  and {} more\n", differing.len() - TESTS_SHOWN);
    }
    out.extend(explain.zip(differing.first()).map(|(explain, test)| {
        format!("{BOLD}help{BOLD:#}: {}\n", quoted(explain.iter().chain([&test.name])))
    }));
    out
}

fn by_function(report: &CheckReport) -> String {
    let mut functions = BTreeMap::<&str, Vec<&CheckedChange>>::new();
    for checked in &report.changes {
        let name = checked.change.place.function.as_deref().unwrap_or("(data and interface)");
        functions.entry(name).or_default().push(checked);
    }
    let best = |changes: &[&CheckedChange]| changes.iter().map(|it| it.verdict).max();
    let mut functions = Vec::from_iter(functions);
    functions.sort_by_key(|(_, changes)| Reverse((best(changes), changes.len())));
    let reached =
        functions.partition_point(|(_, changes)| best(changes) > Some(Verdict::Unreached));
    let (shown, rest) = functions.split_at(reached.min(FUNCTIONS_SHOWN));

    let rows = shown.iter().map(|(name, changes)| {
        (shorten(&text(name), NAME_WIDTH), tallied(changes.iter().copied()))
    });
    let others = rest.iter().flat_map(|(_, changes)| changes.iter().copied());
    let others = (!rest.is_empty()).then(|| (count(rest.len(), "other function"), tallied(others)));
    let rows = Vec::from_iter(rows.chain(others));
    let width = rows.iter().map(|(name, _)| name.width()).max().unwrap_or(0);
    let rows: String =
        rows.iter().map(|(name, tally)| format!("  {}  {tally}\n", pad(name, width))).collect();
    format!("{BOLD}Changes by function{BOLD:#}, which `--json` lists one by one:\n{rows}")
}

#[cfg(test)]
mod tests {
    use ripple_core::diff::{Change, Place};

    use super::*;

    #[test]
    fn a_thousand_changes_take_a_screen() {
        let mut report = CheckReport::untested((0..1000).map(|index| {
            let place = Place { function: Some(format!("f{}", index / 2)), ..Place::default() };
            Change { place, ..Change::default() }
        }));
        report.changes[999].verdict = Verdict::Revealed;
        let test = r#"{"name": "sum", "verdict": "revealed", "differs": true, "incomplete": false,
            "difference": {"output": "stdout", "old": "0.3", "new": "0.30004"}}"#;
        report.tests.push(serde_json::from_str(test).unwrap());
        let shown = upgrade(&report, None);
        let order = [
            "differ in 1 of 1 test",
            "- 0.3",
            "+ 0.30004",
            "f499",
            "499 other functions  998 changes",
        ];
        let places = order.map(|it| shown.find(it));
        assert!(is_upgrade(&report) && places[0].is_some() && places.is_sorted(), "{shown}");
        assert!(shown.lines().count() < 15, "{shown}");
    }
}
