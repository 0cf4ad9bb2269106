//! What the tests of one test binary, or of a pair of them, have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cranelift_entity::EntityRef;

use super::Harness;
use crate::matching::ChangeId;
use crate::outputs::Ending;
use crate::report::{ChangeKind, CheckReport};
use crate::suite::{Bytes, Suite};
use crate::{Both, Side};

#[derive(Clone, Debug, PartialEq)]
pub struct TestBinary {
    pub harness: Harness,
    /// Files that every test is given.
    pub fixtures: BTreeMap<String, Bytes>,
    /// The tests that one build lacks, each with the build that has it.
    pub only_in: BTreeMap<String, Side>,
    /// These get no verdict.
    pub test_code: BTreeSet<ChangeId>,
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

impl TestBinary {
    /// Takes test code out of a report that lists every change, and says what sets tests apart.
    pub fn annotate(&self, report: &mut CheckReport) {
        let is_code = |id: &ChangeId| report.changes[id.index()].change.kind == ChangeKind::Code;
        let has_test_code_changed = self.test_code.iter().any(is_code);
        let mut ids = (0..).map(ChangeId::new);
        report.changes.retain(|_| ids.next().is_none_or(|id| !self.test_code.contains(&id)));
        for test in &mut report.tests {
            test.only_in = self.only_in.get(&test.name).copied();
            let both_fail = |it: &Both<Ending>| ![&it.old, &it.new].contains(&&Ending::SUCCESS);
            test.fails_on_both = test.only_in.is_none()
                && !test.incomplete
                && test.endings.as_ref().is_some_and(both_fail);
        }
        if has_test_code_changed {
            report.notes.push("test code changed too, and gets no verdict".to_owned());
        }
        if self.skips_panics {
            let note =
                "tests marked `#[should_panic]` are left out: libtest skips them on WebAssembly";
            report.notes.push(note.to_owned());
        }
    }
}
