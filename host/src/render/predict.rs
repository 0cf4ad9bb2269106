//! The answer of `predict`: in a sentence, in figures, and as a plot.

use ripple_core::selection::prediction::{Outlook, PredictReport};

use super::select::noun;
use super::{BOLD, FAINT, NEW, OLD, count, text};

const BAR_WIDTH: f64 = 40.0;

pub fn predict(report: &PredictReport) -> String {
    let sections =
        [answer(report), predictors(report), strategies(report), plot(report), versions(report)];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn answer(report: &PredictReport) -> String {
    let (noun, safe) = (noun(report.entity), &report.safe);
    let verdict = match (safe.pays, safe.pays_in_critical_phase) {
        (true, _) => "Safe selection pays.",
        (false, true) => "Safe selection pays only if recording can be done in idle time.",
        (false, false) => "Safe selection does not pay: run all the tests.",
    };
    format!(
        "{BOLD}{verdict}{BOLD:#}\nA change to {} is expected to select {} of {}{}.\n",
        count(report.changed, noun),
        percent(report.selection_rate),
        count(report.tests, "test"),
        if report.weighted {
            format!(", weighing {noun}s by their history")
        } else {
            String::new()
        },
    )
}

fn predictors(report: &PredictReport) -> String {
    let noun = noun(report.entity);
    let rows = [
        (format!("covered {noun}s"), format!("{} of {}", report.covered_entities, report.entities)),
        ("cumulative coverage (CC)".to_owned(), report.cumulative_coverage.to_string()),
        (format!("tests per {noun} (N_M)"), format!("{:.2}", report.tests_per_entity)),
        (
            format!("tests per covered {noun} (N_M^C)"),
            format!("{:.2}", report.tests_per_covered_entity),
        ),
        ("share of the suite (π_M)".to_owned(), percent(report.coverage_rate)),
        ("failed, so always selected".to_owned(), report.always_selected.to_string()),
        ("running a test (r)".to_owned(), seconds(report.costs.test)),
        ("recording a test (preliminary)".to_owned(), seconds(report.costs.record)),
        ("selecting once (critical)".to_owned(), seconds(report.costs.select)),
    ];
    rows.into_iter().map(|(label, value)| format!("  {label:<38}{value:>14}\n")).collect()
}

fn strategies(report: &PredictReport) -> String {
    let up_to =
        |most: usize| if most == 0 { "never".to_owned() } else { count(most, noun(report.entity)) };
    let row = |label: &str, cell: &dyn Fn(&Outlook) -> String| {
        format!("  {label:<38}{:>14}{:>16}\n", cell(&report.safe), cell(&report.minimizing))
    };
    [
        format!("  {BOLD}{:>52}{:>16}{BOLD:#}\n", "safe", "minimizing"),
        row("selected tests", &|it| format!("{:.1}", it.selected_tests)),
        row("analysis per selected test (s_M)", &|it| seconds(it.analysis_cost)),
        row("which breaks even at", &|it| seconds(it.analysis_limit)),
        row("pays for changes of up to", &|it| up_to(it.most_changed)),
        row("or in the critical phase alone", &|it| up_to(it.most_changed_in_critical_phase)),
    ]
    .concat()
}

fn plot(report: &PredictReport) -> String {
    let mut lines = format!("{BOLD}Share selected, by changed {}s{BOLD:#}\n", noun(report.entity));
    for point in &report.curve {
        let filled = (point.selection_rate * BAR_WIDTH).round().min(BAR_WIDTH) as usize;
        let (style, word) = if point.pays { (NEW, "  pays") } else { (OLD, "") };
        lines += &format!(
            "  {:>6}  {style}{}{style:#}{FAINT}{}{FAINT:#} {:>6}{word}\n",
            point.changed,
            "█".repeat(filled),
            "·".repeat(BAR_WIDTH as usize - filled),
            percent(point.selection_rate),
        );
        if filled == BAR_WIDTH as usize {
            break;
        }
    }
    lines
}

fn versions(report: &PredictReport) -> String {
    if report.versions.len() < 2 {
        return String::new();
    }
    let rates = || report.versions.iter().map(|version| version.coverage_rate);
    let (least, most) = (rates().fold(1.0, f64::min), rates().fold(0.0, f64::max));
    let rows = report
        .versions
        .iter()
        .map(|it| format!("  {:>6}  {}\n", percent(it.coverage_rate), text(&it.name)));
    format!(
        "{BOLD}π_M stays between {} and {} over {}{BOLD:#}\n{}",
        percent(least),
        percent(most),
        count(report.versions.len(), "version"),
        rows.collect::<String>()
    )
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn seconds(seconds: f64) -> String {
    match seconds {
        0.1.. => format!("{seconds:.3} s"),
        0.001.. => format!("{:.1} ms", seconds * 1e3),
        _ => format!("{:.0} µs", seconds * 1e6),
    }
}
