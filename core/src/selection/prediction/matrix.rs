//! The coverage matrix, and how many tests a random change to it is expected to select.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::Entities;
use crate::selection::cover;
use crate::selection::coverage::{Columns, Coverage, CoverageError};

/// A mean over more sets of changed entities than this is taken from a sample.
const MOST_SAMPLES: usize = 5_000;
const FEWEST_SAMPLES: usize = 4;
/// Bounds the product of samples, changed entities and rows.
const SAMPLING_BUDGET: usize = 2_000_000;
/// Drawing an entity and looking it up costs as much as this many rows do.
const ROWS_PER_DRAW: usize = 64;

pub(super) struct Matrix<'a> {
    coverage: &'a Coverage,
    /// Each covered entity and its weight.
    covered: Vec<(u32, u64)>,
    /// How many tests cover each total of weight. Those that are always selected count as covering all.
    tests_by_weight: BTreeMap<u64, u64>,
    cumulative: u64,
    columns: OnceCell<Columns>,
}

impl<'a> Matrix<'a> {
    pub fn new(coverage: &'a Coverage, entities: &Entities) -> Result<Matrix<'a>, CoverageError> {
        let covered = coverage.covered_entities().map(|it| (it, entities.weight(it)));
        let covered: Vec<(u32, u64)> = covered.filter(|&(_, weight)| weight > 0).collect();
        if covered.is_empty() {
            let cause = "its tests cover none of the module's own code".to_owned();
            return Err(CoverageError { file: coverage.name.clone(), cause });
        }
        let total = covered.iter().map(|(_, weight)| weight).sum();
        let count_and_weight = |mark| (u64::from(entities.weight(mark) > 0), entities.weight(mark));
        let rows = coverage.relation.fold_rows(count_and_weight, |a, b| (a.0 + b.0, a.1 + b.1));
        let (mut tests_by_weight, mut cumulative) = (BTreeMap::new(), 0);
        for test in &coverage.tests {
            let (count, weight) = rows[test.row as usize];
            cumulative += count;
            *tests_by_weight
                .entry(if test.outcome.is_always_selected() { total } else { weight })
                .or_default() += 1;
        }
        Ok(Matrix { coverage, covered, tests_by_weight, cumulative, columns: OnceCell::new() })
    }

    pub fn covered_count(&self) -> usize {
        self.covered.len()
    }

    pub fn cumulative_coverage(&self) -> u64 {
        self.cumulative
    }

    pub fn coverage_rate(&self) -> f64 {
        self.cumulative as f64 / self.covered.len() as f64 / self.coverage.tests.len() as f64
    }

    /// A test that covers c of n entities escapes k changes with chance C(n − c, k) / C(n, k). With
    /// weights, c is the test's share of the weight times n, which is exact for one change.
    pub fn safe_selection(&self, changed: usize) -> f64 {
        let count = self.covered.len() as f64;
        let total: u64 = self.covered.iter().map(|(_, weight)| weight).sum();
        let selected = self.tests_by_weight.iter().map(|(&weight, &tests)| {
            let spared = (total - weight) as f64 * count / total as f64;
            let factors =
                (0..changed).map(|drawn| (spared - drawn as f64).max(0.0) / (count - drawn as f64));
            let escapes = factors.scan(1.0, |escape, factor| {
                (*escape > f64::EPSILON).then(|| {
                    *escape *= factor;
                    *escape
                })
            });
            tests as f64 * (1.0 - escapes.last().unwrap_or(1.0))
        });
        selected.sum()
    }

    /// The mean size of what `select --minimize` picks: over every set of changed entities where
    /// there are few, and else over a seeded sample.
    pub fn minimal_selection(&self, changed: usize) -> f64 {
        if changed == 1 {
            return 1.0;
        }
        let rows = self.coverage.relation.row_count();
        let columns = self.columns.get_or_init(|| self.coverage.relation.columns());
        let size = |set: &[usize]| {
            let entities = set.iter().map(|&index| self.covered[index].0);
            cover(&entities.map(|it| columns.rows_with(it..it + 1)).collect::<Vec<_>>(), rows).len()
        };
        let affordable = (SAMPLING_BUDGET / changed / rows.max(ROWS_PER_DRAW))
            .clamp(FEWEST_SAMPLES, MOST_SAMPLES);
        let is_uniform = self.covered.iter().all(|(_, weight)| *weight == self.covered[0].1);
        let every_set: Vec<_> = subsets(self.covered.len(), changed).take(affordable + 1).collect();
        let sets = if is_uniform && every_set.len() <= affordable {
            every_set
        } else {
            self.sample(changed, affordable)
        };
        sets.iter().map(|set| size(set)).sum::<usize>() as f64 / sets.len() as f64
    }

    fn sample(&self, changed: usize, count: usize) -> Vec<Vec<usize>> {
        let mut random = fastrand::Rng::with_seed(0);
        let sums = self.covered.iter().scan(0, |sum, (_, weight)| {
            *sum += weight;
            Some(*sum)
        });
        let sums: Vec<u64> = sums.collect();
        let draw_set = |_| {
            let mut set = std::collections::BTreeSet::new();
            while set.len() < changed {
                let point = random.u64(..sums[sums.len() - 1]);
                set.insert(sums.partition_point(|&sum| sum <= point));
            }
            set.into_iter().collect()
        };
        (0..count).map(draw_set).collect()
    }
}

/// Every way to choose `size` numbers below `count`.
fn subsets(count: usize, size: usize) -> impl Iterator<Item = Vec<usize>> {
    std::iter::successors(Some((0..size).collect()), move |set: &Vec<usize>| {
        let raised = (0..size).rfind(|&place| set[place] < count - size + place)?;
        Some(set[..raised].iter().copied().chain(set[raised] + 1..).take(size).collect())
    })
}
