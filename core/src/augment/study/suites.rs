//! Builds random suites from a pool whose coverage is known.
//!
//! The paper draws tests in a random order, and keeps each that meets a new requirement. So a
//! suite is, for each requirement, the first test in that order that meets it. Seen that way, one
//! pass over the requirements builds the suites of every order, criterion and distance at once.

use cranelift_entity::SecondaryMap;

use super::SUITES;
use crate::augment::criteria::{CHAIN_BUDGET, Catalog, Covered, Criterion, Goal, RequirementId};
use crate::augment::study::{StrategyResult, StudiedVersion};
use crate::propagation::CheckedTest;

/// Stands for the distance of a test that a suite does not hold at any.
const NEVER: u8 = u8::MAX;

/// Past this many pairs of a test and a chain that it meets, the longest chains stop counting.
const MOST_MEETINGS: u64 = 120_000_000;

/// What each test of a pool does on one pair of builds.
pub struct Pool {
    catalog: Catalog,
    /// The tests that meet each requirement, counted among those that run a change.
    meeting: SecondaryMap<RequirementId, Vec<u32>>,
    differs: Vec<bool>,
    tests: u32,
    incomplete: u32,
}

impl Pool {
    pub fn new(distance: u32) -> Pool {
        let (meeting, differs, tests, incomplete) = Default::default();
        Pool { catalog: Catalog::new(distance, CHAIN_BUDGET), meeting, differs, tests, incomplete }
    }

    pub fn add(&mut self, test: &CheckedTest, covered: &Covered) {
        self.tests += 1;
        self.incomplete += u32::from(test.incomplete);
        if !test.incomplete && !covered.requirements.is_empty() {
            for id in self.catalog.enter(covered) {
                self.meeting[id].push(self.differs.len() as u32);
            }
            self.differs.push(test.differs);
        }
    }

    /// Lowers the distance until a pool of this size, whose tests are like those so far, is within
    /// the budget. Gives the distance.
    pub fn afford(&mut self, size: usize) -> u32 {
        let mut meetings = vec![0; self.catalog.distance() as usize + 1];
        for (goal, tests) in self.requirements() {
            meetings[goal.distance() as usize] += tests.len() as u64;
        }
        let most = MOST_MEETINGS * u64::from(self.tests) / size.max(1) as u64;
        while meetings.len() > 2 && meetings.iter().sum::<u64>() > most {
            meetings.pop();
        }
        let distance = meetings.len() as u32 - 1;
        self.catalog.enter(&Covered { requirements: Vec::new(), distance });
        distance
    }

    pub fn study(&self, name: &str, seed: u64) -> StudiedVersion {
        let chains = self.requirements().filter(|(goal, _)| matches!(goal, Goal::Chain(_)));
        let mut version = StudiedVersion {
            name: name.to_owned(),
            tests: self.tests,
            reaching: self.differs.len() as u32,
            differing: self.differs.iter().filter(|&&differs| differs).count() as u32,
            incomplete: self.incomplete,
            distance: self.catalog.distance(),
            chains: chains.count() as u32,
            strategies: Vec::new(),
        };
        if version.differing > 0 {
            version.strategies = self.strategies(seed, version.detectability());
        }
        version
    }

    fn requirements(&self) -> impl Iterator<Item = (&Goal, &[u32])> {
        self.meeting
            .iter()
            .filter_map(|(id, tests)| Some((&self.catalog.get(id)?.goal, &tests[..])))
    }

    fn strategies(&self, seed: u64, detectability: f64) -> Vec<StrategyResult> {
        let orders = Orders::new(self.differs.len(), seed);
        // For each criterion, suite and rank: the least distance at which the suite holds that test.
        let mut joins = Criterion::ALL.map(|_| vec![vec![NEVER; self.differs.len()]; SUITES]);
        for (goal, tests) in self.requirements() {
            let firsts = orders.first_ranks(tests);
            for (_, suites) in
                Criterion::ALL.iter().zip(&mut joins).filter(|it| it.0.requires(goal))
            {
                for (suite, &rank) in suites.iter_mut().zip(&firsts) {
                    suite[rank as usize] = suite[rank as usize].min(goal.distance() as u8);
                }
            }
        }

        let mut results = Vec::new();
        for (criterion, suites) in Criterion::ALL.into_iter().zip(&joins) {
            let distances =
                if criterion.has_chains() { 1..=self.catalog.distance() } else { 0..=0 };
            for distance in distances {
                let [differences, size, ds_ratio] = match criterion {
                    // As in the paper, this one is worked out and not sampled.
                    Criterion::Random => [detectability, 1.0, detectability],
                    _ => self.means(&orders, suites, distance as u8),
                };
                results.push(StrategyResult {
                    criterion,
                    distance: criterion.has_chains().then_some(distance),
                    differences,
                    size,
                    ds_ratio,
                    random_differences: detectability * size,
                });
            }
        }
        results
    }

    /// The mean differences, size and ds-ratio.
    fn means(&self, orders: &Orders, suites: &[Vec<u8>], distance: u8) -> [f64; 3] {
        let mut sums = [0.0; 3];
        for (suite, order) in suites.iter().zip(&orders.tests) {
            let tests = suite.iter().zip(order).filter(|(joins_at, _)| **joins_at <= distance);
            let (differences, size) = tests.fold((0.0, 0.0), |(differences, size), (_, &test)| {
                (differences + f64::from(self.differs[test as usize]), size + 1.0)
            });
            // A criterion that the pool cannot meet at all gives an empty suite, which finds nothing.
            let ratio = differences / f64::max(size, 1.0);
            sums = [sums[0] + differences, sums[1] + size, sums[2] + ratio];
        }
        sums.map(|sum| sum / SUITES as f64)
    }
}

/// The random order of the pool for each suite.
struct Orders {
    tests: Vec<Vec<u32>>,
    /// Each test's place in each order.
    ranks: Vec<[u32; SUITES]>,
}

impl Orders {
    fn new(count: usize, seed: u64) -> Orders {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut orders = Orders { tests: Vec::new(), ranks: vec![[0; SUITES]; count] };
        for suite in 0..SUITES {
            // Sorting by keys gives the same order whatever the width of `usize`. A shuffle does not.
            let mut tests: Vec<u32> = (0..count as u32).collect();
            tests.sort_by_cached_key(|_| random.u64(..));
            tests
                .iter()
                .zip(0..)
                .for_each(|(&test, rank)| orders.ranks[test as usize][suite] = rank);
            orders.tests.push(tests);
        }
        orders
    }

    fn first_ranks(&self, tests: &[u32]) -> [u32; SUITES] {
        let mut firsts = [u32::MAX; SUITES];
        for &test in tests {
            for (first, &rank) in firsts.iter_mut().zip(&self.ranks[test as usize]) {
                *first = rank.min(*first);
            }
        }
        firsts
    }
}
