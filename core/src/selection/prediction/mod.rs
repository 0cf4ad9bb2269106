//! Predicts whether selecting tests pays, after Rosenblum and Weyuker, "Predicting the
//! Cost-Effectiveness of Regression Testing Strategies" (FSE 1996).

mod churn;
mod entities;
mod matrix;
mod report;

use std::collections::BTreeMap;

pub use churn::changes_by_line;
pub use entities::{Entities, Scope};
pub use report::{Costs, CurvePoint, Outlook, PredictReport, VersionRate};

use self::matrix::Matrix;
use crate::FORMAT_VERSION;
use crate::selection::coverage::{Coverage, CoverageError};

pub fn predict(
    coverage: &Coverage,
    entities: &Entities,
    changed: usize,
    costs: Costs,
) -> Result<PredictReport, CoverageError> {
    let matrix = Matrix::new(coverage, entities)?;
    let (tests, covered) = (coverage.tests.len(), matrix.covered_count());
    if !(1..=covered).contains(&changed) {
        let cause = format!(
            "the tests cover {covered} entities, so from 1 to {covered} can be changed, and not {changed}"
        );
        return Err(CoverageError { file: coverage.name.clone(), cause });
    }
    let model = Model { costs, tests: tests as f64, covered };
    let safe = model.outlook(changed, |changed| matrix.safe_selection(changed));
    let counts = std::iter::successors(Some(1), |&it| (it < covered).then(|| covered.min(2 * it)));
    let curve = counts.map(|changed| {
        let selected = matrix.safe_selection(changed);
        CurvePoint {
            changed,
            selection_rate: selected / model.tests,
            pays: model.pays(selected, costs.record),
        }
    });
    let cumulative = matrix.cumulative_coverage();
    Ok(PredictReport {
        format_version: FORMAT_VERSION,
        entity: coverage.entity,
        tests,
        always_selected: coverage
            .tests
            .iter()
            .filter(|test| test.outcome.is_always_selected())
            .count(),
        entities: entities.count(),
        covered_entities: covered,
        cumulative_coverage: cumulative,
        tests_per_entity: cumulative as f64 / entities.count() as f64,
        tests_per_covered_entity: cumulative as f64 / covered as f64,
        coverage_rate: matrix.coverage_rate(),
        changed,
        weighted: entities.is_weighted(),
        selection_rate: safe.selection_rate,
        costs,
        safe,
        minimizing: model.outlook(changed, |changed| matrix.minimal_selection(changed)),
        curve: curve.collect(),
        versions: Vec::new(),
    })
}

pub fn version_rate(coverage: &Coverage, scope: Scope) -> Result<VersionRate, CoverageError> {
    let coverage_rate = Matrix::new(coverage, &Entities::new(coverage, scope))?.coverage_rate();
    Ok(VersionRate { name: coverage.name.clone(), coverage_rate })
}

/// Leung and White's: selection pays if it costs less than running the tests that it leaves out.
struct Model {
    costs: Costs,
    tests: f64,
    covered: usize,
}

impl Model {
    /// `selected` gives the expected number of selected tests for a number of changed entities.
    fn outlook(&self, changed: usize, selected: impl Fn(usize) -> f64) -> Outlook {
        let Costs { test, record, select } = self.costs;
        let mut known = BTreeMap::new();
        let mut selected = |changed| *known.entry(changed).or_insert_with(|| selected(changed));
        let selected_tests = selected(changed);
        let selection_rate = selected_tests / self.tests;
        let mut most_changed =
            |record| last_where(self.covered, |it| self.pays(selected(it), record));
        Outlook {
            selected_tests,
            selection_rate,
            analysis_cost: record + select / selected_tests,
            analysis_limit: analysis_limit(test, selection_rate),
            pays: self.pays(selected_tests, record),
            most_changed: most_changed(record),
            pays_in_critical_phase: self.pays(selected_tests, 0.0),
            most_changed_in_critical_phase: most_changed(0.0),
        }
    }

    fn pays(&self, selected: f64, record: f64) -> bool {
        record * selected + self.costs.select < self.costs.test * (self.tests - selected)
    }
}

fn analysis_limit(test_cost: f64, selection_rate: f64) -> f64 {
    test_cost * (1.0 - selection_rate) / selection_rate
}

/// The last number up to `most` that holds, or 0, where those that hold come first.
fn last_where(most: usize, mut holds: impl FnMut(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most);
    while low < high {
        // Large numbers are slow to try, so the search grows from below.
        let middle = (low + high).div_ceil(2).min(2 * low + 1);
        if holds(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_on_analysis_are_those_of_the_papers_case_studies() {
        let limit = |test_cost, rate| format!("{:.4}", analysis_limit(test_cost, rate));
        assert_eq!([limit(0.126, 0.509), limit(0.126, 0.216)], ["0.1215", "0.4573"], "SFIO");
        // The paper prints 0.014, which its own formula does not give.
        assert_eq!(limit(0.052, 0.873), "0.0076", "KornShell");
    }

    #[test]
    fn the_search_finds_every_boundary() {
        for boundary in 0..=40 {
            assert_eq!(last_where(40, |it| it <= boundary), boundary);
        }
    }
}
