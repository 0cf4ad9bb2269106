//! What the tests of one test binary, or of a pair of them, have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Harness, Surroundings, TEST_VARIABLE};
use crate::Side;
use crate::suite::{Bytes, Suite, Test};

#[derive(Clone, Debug, PartialEq)]
pub struct TestBinary {
    pub harness: Harness,
    pub surroundings: Surroundings,
    /// What a test shows is whether it passes. That is not known of one recorded in JavaScript.
    pub has_assertions: bool,
    /// The tests that one build lacks, each with the build that has it.
    pub only_in: BTreeMap<String, Side>,
    /// The ids of the changes to test code, which get no verdict.
    pub test_code: BTreeSet<String>,
    /// The tests that expect a panic on some build.
    pub should_panic: BTreeSet<String>,
}

impl TestBinary {
    pub fn new(harness: Harness, surroundings: Surroundings) -> TestBinary {
        let (only_in, test_code, should_panic) = Default::default();
        TestBinary { harness, surroundings, has_assertions: true, only_in, test_code, should_panic }
    }

    /// A run of the binary with these arguments, in its surroundings.
    pub fn run(self: &Arc<Self>, name: &str, args: Vec<String>) -> Test {
        let Surroundings { files, folder, env } = &self.surroundings;
        let (name, env, binary) = (name.to_owned(), env.clone(), Some(self.clone()));
        let mut test = Test { name, args, env, binary, ..Test::default() };
        // Go takes its working folder from `PWD`. It catches an example's output in a file in /tmp.
        match self.harness {
            Harness::Go if files.mounts().is_empty() => {
                test.files.insert("tmp/".to_owned(), Bytes::default());
            }
            Harness::Go => drop(test.env.insert("PWD".to_owned(), folder.clone())),
            Harness::Program => drop(test.env.insert(TEST_VARIABLE.to_owned(), test.name.clone())),
            Harness::Libtest => {}
        }
        test
    }

    pub fn into_suite(self, name: &str, tests: &[String]) -> Suite {
        let binary = Arc::new(self);
        let tests = tests.iter().map(|name| binary.run(name, binary.harness.args_for(name)));
        Suite { name: name.to_owned(), tests: tests.collect() }
    }
}

impl Suite {
    /// Nothing, unless the tests are a test binary's own.
    pub fn binary(&self) -> Option<&Arc<TestBinary>> {
        self.tests.first()?.binary.as_ref()
    }
}
