//! What a report says differently of a test binary's own tests.

use super::{CheckReport, CheckedChange};
use crate::Both;
use crate::diff::ChangeKind;
use crate::suite::harness::{Harness, TestBinary};
use crate::suite::outputs::Ending;

impl TestBinary {
    /// Takes test code out of a report, and says what sets tests apart.
    pub fn annotate(&self, report: &mut CheckReport) {
        let is_test_code =
            |checked: &mut CheckedChange| self.test_code.contains(&checked.change.id);
        let test_code: Vec<_> = report.changes.extract_if(.., is_test_code).collect();
        let has_test_code_changed = test_code.iter().any(|it| it.change.kind == ChangeKind::Code);
        for test in &mut report.tests {
            test.only_in = self.only_in.get(&test.name).copied();
            let both_fail = |it: &Both<Ending>| ![&it.old, &it.new].contains(&&Ending::SUCCESS);
            test.fails_on_both = test.only_in.is_none()
                && !test.incomplete
                && test.endings.as_ref().is_some_and(both_fail);
            // A program that prints its results may also give them in its exit status.
            if let Some(Both { old, new }) = &test.endings
                && self.harness == Harness::Program
                && *new != Ending::SUCCESS
            {
                test.broken = *old == Ending::SUCCESS;
                test.failure.get_or_insert_with(|| new.to_string());
            }
        }
        if has_test_code_changed {
            report.notes.push("test code changed too, and gets no verdict".to_owned());
        }
    }
}
