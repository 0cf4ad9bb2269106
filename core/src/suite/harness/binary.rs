//! What the tests of one test binary, or of a pair of them, have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Harness;
use crate::Side;
use crate::suite::{Bytes, Suite};

#[derive(Clone, Debug, PartialEq)]
pub struct TestBinary {
    pub harness: Harness,
    /// Files that every test is given.
    pub fixtures: BTreeMap<String, Bytes>,
    /// The tests that one build lacks, each with the build that has it.
    pub only_in: BTreeMap<String, Side>,
    /// The ids of the changes to test code, which get no verdict.
    pub test_code: BTreeSet<String>,
    /// The harness will not run some tests, since they expect a panic.
    pub skips_panics: bool,
}

impl Suite {
    /// Nothing, unless the tests are a test binary's own.
    pub fn binary(&self) -> Option<&Arc<TestBinary>> {
        self.tests.first()?.binary.as_ref()
    }

    /// For two builds of the very same tests. Whatever differs in their code then came from what
    /// they test, as a constant or a macro does.
    pub fn with_unedited_tests(mut self) -> Suite {
        let unedited = |binary: &Arc<TestBinary>| {
            Arc::new(TestBinary { test_code: BTreeSet::new(), ..TestBinary::clone(binary) })
        };
        let binary = self.binary().map(unedited);
        self.tests.iter_mut().for_each(|test| test.binary = binary.clone());
        self
    }
}
