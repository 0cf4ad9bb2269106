//! What sets apart the recorded suites of two builds.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::Side;
use crate::diff::{Diff, State, changes_in_test_code};
use crate::suite::harness::{Harness, Surroundings, TestBinary};
use crate::suite::{Suite, Test};

/// How the name of the export for each of wasm-bindgen-test's tests starts.
const TEST_EXPORT: &str = "__wbgt_";

impl Suite {
    /// Gives recorded tests the rules of a test binary's: one that a build lacks is no difference,
    /// and a change to test code gets no verdict. Any other suite stays as it is.
    pub fn recorded_on_pair(mut self, diff: &Diff) -> Suite {
        if self.tests.iter().all(|test| test.recorded_runs.is_empty()) {
            return self;
        }
        let lone = |test: &Test| {
            let is_missing = |side: &Side| test.recorded_runs.on(&diff.modules[*side]).is_none();
            Some((test.name.clone(), Side::BOTH.into_iter().find(is_missing)?.other()))
        };
        let binary = Arc::new(TestBinary {
            has_assertions: false,
            only_in: self.tests.iter().filter_map(lone).collect(),
            test_code: changes_in_tests(diff),
            // wasm-bindgen-test names its tests and lays them out as libtest does.
            ..TestBinary::new(Harness::Libtest, Surroundings::default())
        });
        self.tests.iter_mut().for_each(|test| test.binary = Some(binary.clone()));
        self
    }
}

/// Only a binary of wasm-bindgen-test holds its own tests.
fn changes_in_tests(diff: &Diff) -> BTreeSet<String> {
    let exports = diff.modules.old.exports.keys().chain(diff.modules.new.exports.keys());
    let paths = exports.filter_map(|name| name.strip_prefix(TEST_EXPORT)?.split_once("::"));
    let tests: Vec<String> = paths.map(|(_, path)| path.to_owned()).collect();
    if tests.is_empty() {
        return BTreeSet::new();
    }
    let seeds = diff.seeds.old.iter().chain(&diff.seeds.new);
    let listed = seeds
        .filter(|seed| matches!(&seed.state, State::Export(name) if name.starts_with(TEST_EXPORT)));
    let mut changes = changes_in_test_code(diff, Harness::Libtest, &tests);
    changes.extend(listed.map(|seed| diff.changes[seed.change].id.clone()));
    changes
}
