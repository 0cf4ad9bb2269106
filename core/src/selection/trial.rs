//! Moved addresses are no change, and no probe can tell whether a test depends on them, as one does
//! that prints a table hashed by pointer. So when they move, omitted tests are tried on the new build.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Decision, Selection, Strategy};
use crate::selection::Reason;
use crate::selection::coverage::{Coverage, RecordedTest};

/// A trial may cost this much, or this part of what the omitted tests cost if that is more.
const LEAST_BUDGET: Duration = Duration::from_millis(100);
const PART_OF_SAVING: u32 = 50;

impl<'a> Selection<'a> {
    /// The tests to try, by their places in the suite. Those that cover anything new come first.
    pub fn trial(&self, coverage: &Coverage) -> Vec<(usize, &'a RecordedTest)> {
        if !self.has_moved_addresses || self.strategy != Strategy::Safe {
            return Vec::new();
        }
        let mut omitted: Vec<_> = self.omitted().collect();
        let saving: Duration = omitted.iter().map(|(_, test)| test.cost).sum();
        omitted.sort_by_key(|(_, test)| test.cost);

        let mut covered = FxHashMap::<u32, u64>::default();
        let (novel, familiar): (Vec<_>, Vec<_>) = omitted.into_iter().partition(|(_, test)| {
            coverage.relation.words_of(test.row).fold(false, |is_novel, word| {
                let bits = covered.entry(word.index).or_default();
                is_novel | (word.bits & !std::mem::replace(bits, *bits | word.bits) != 0)
            })
        });
        let mut budget = LEAST_BUDGET.max(saving / PART_OF_SAVING);
        let mut pay = |cost| budget.checked_sub(cost).map(|rest| budget = rest).is_some();
        novel.into_iter().chain(familiar).filter(|(_, test)| pay(test.cost)).collect()
    }

    /// `tried` tests gave their recorded outputs.
    pub fn pass_trial(&mut self, tried: usize) {
        let omitted = self.omitted().count();
        if self.has_moved_addresses && self.strategy == Strategy::Safe && tried < omitted {
            self.notes.push(format!(
                "addresses moved, so {tried} of the {omitted} omitted tests were tried on the new \
                 build, and none differed; the others are taken not to depend on addresses"
            ));
        }
    }

    /// Where one test depends on addresses, any may.
    pub fn fail_trial(&mut self, why: &str) {
        self.notes.push(format!("any test may be affected by moved addresses: {why}"));
        let omitted = self.decisions.iter_mut().filter(|it| matches!(it, Decision::Skip(_)));
        omitted.for_each(|decision| *decision = Decision::Select(Reason::Address, None));
    }

    fn omitted(&self) -> impl Iterator<Item = (usize, &'a RecordedTest)> {
        self.decisions.iter().enumerate().filter_map(|(index, decision)| match decision {
            Decision::Skip(test) => Some((index, *test)),
            Decision::Select(..) => None,
        })
    }
}
