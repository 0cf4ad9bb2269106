//! The output of `study`: the paper's tables, and the numbers behind its figures.

use ripple_core::augment::criteria::Criterion;
use ripple_core::augment::study::{SUITES, Score, StudyReport};
use unicode_width::UnicodeWidthStr;

use super::outputs::pad;
use super::{BOLD, ERROR, FAINT, count, notes, text};

const LEGEND: &str = "\
A suite's differences are its tests whose outputs differ, and its ds-ratio is their share of it.
Detectability is that share among all the tests that run a change.
Tables and figures are numbered as in Santelices and Harrold's paper (ICST 2011).";

pub fn study(report: &StudyReport) -> String {
    let mut out = versions(report);
    if !report.strategies.is_empty() {
        out += &[strategies, by_size, by_detectability].map(|it| it(report)).concat();
        if report.t_tests.iter().any(|test| test.p.is_some()) {
            out += &t_tests(report);
        }
        out += &format!("{FAINT}{LEGEND}{FAINT:#}\n\n");
    }
    out += &notes(&report.notes);
    for version in report.versions.iter().filter(|version| version.incomplete > 0) {
        out += &format!(
            "{ERROR}incomplete{ERROR:#}: {}: both builds were cut short in {}\n",
            text(&version.name),
            count(version.incomplete as usize, "test")
        );
    }
    let revealed = report.versions.iter().filter(|version| version.differing > 0).count();
    let interrupted = if report.interrupted { " Interrupted before the others." } else { "" };
    out + &format!(
        "{BOLD}The pool reveals {revealed} of {}, and only those are compared.{interrupted}{BOLD:#}\n",
        count(report.versions.len(), "version")
    )
}

fn versions(report: &StudyReport) -> String {
    let rows = report.versions.iter().map(|it| {
        let numbers = [it.tests, it.reaching, it.differing, it.distance, it.chains];
        let numbers = numbers.map(|number| number.to_string());
        [&[text(&it.name)][..], &numbers, &[format!("{:.3}", it.detectability())]].concat()
    });
    let head = ["build", "tests", "reach", "differ", "distance", "chains", "detectability"];
    table("Versions", &head, rows)
}

fn strategies(report: &StudyReport) -> String {
    let rows = report.strategies.iter().map(|it| {
        let distance = it.distance.map(|distance| format!(" d={distance}")).unwrap_or_default();
        let numbers = [it.differences, it.size, it.ds_ratio, it.random_differences];
        let numbers = numbers.map(|number| format!("{number:.2}"));
        [&[format!("{}{distance}", it.criterion)][..], &numbers].concat()
    });
    let head = ["strategy", "differences", "size", "ds-ratio", "in as many random tests"];
    table(&format!("Means of {SUITES} random suites (Table II, Figure 2)"), &head, rows)
}

fn by_size(report: &StudyReport) -> String {
    let rows = report.by_size.iter().map(|it| {
        [vec![it.distance.to_string(), format!("{:.2}", it.size)], scores(&it.differences)].concat()
    });
    let head = [&["distance", "size"][..], &Criterion::ALL.map(Criterion::name)].concat();
    table("Differences, scaled to suites of the size of prop's (Figure 3)", &head, rows)
}

fn by_detectability(report: &StudyReport) -> String {
    let rows = report.by_detectability.iter().filter(|it| it.versions > 0).map(|it| {
        [vec![it.limit.to_string(), it.versions.to_string()], scores(&it.ds_ratios)].concat()
    });
    let head = [&["at most", "versions"][..], &Criterion::ALL.map(Criterion::name)].concat();
    table("Ds-ratios by detectability (Table III, Figure 4)", &head, rows)
}

fn t_tests(report: &StudyReport) -> String {
    let rows = report.t_tests.iter().map(|it| {
        let p = it.p.map_or("-".to_owned(), |p| {
            if p < 0.001 { format!("{p:.0e}") } else { format!("{p:.3}") }
        });
        vec![format!("{} - {}", it.criterion, it.against), format!("{:+.3}", it.mean_difference), p]
    });
    table("Paired t-tests on the ds-ratio", &["criteria", "difference", "p"], rows)
}

fn scores(scores: &[Score]) -> Vec<String> {
    let cell = |criterion| {
        let score = scores.iter().find(|score| score.criterion == criterion);
        score.map_or("-".to_owned(), |score| format!("{:.3}", score.value))
    };
    Criterion::ALL.map(cell).into()
}

/// The first column holds names, and the others numbers.
fn table(title: &str, head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let head = head.iter().map(|&cell| cell.to_owned()).collect();
    let rows: Vec<Vec<String>> = std::iter::once(head).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let numbers = row.iter().zip(&widths).skip(1);
        let numbers: String = numbers.map(|(cell, width)| format!("  {cell:>width$}")).collect();
        format!("  {}{numbers}\n", pad(&row[0], widths[0]))
    };
    let body: String = rows[1..].iter().map(line).collect();
    format!("{BOLD}{title}{BOLD:#}\n{FAINT}{}{FAINT:#}{body}\n", line(&rows[0]))
}
