//! Runs one test side by side, and finds a cause for each part of the outputs that differs.

use ripple_core::Both;
use ripple_core::diff::{AddressMap, ChangeId};
use ripple_core::propagation::ripple::Ripple;
use ripple_core::propagation::{CheckedTest, Mark, Verdict};
use ripple_core::suite::Test;
use ripple_core::suite::difference::FirstDifference;
use ripple_core::suite::outputs::{Ending, Outputs};

use super::attribution::Attribution;
use super::labels::Label;
use super::tracker::opaque;
use super::{Budget, Pair};

pub struct Comparison {
    pub outputs: Both<Outputs>,
    pub mark: Option<Mark>,
    /// One for each change that the test reaches, in the order of the changes.
    pub ripples: Vec<Ripple>,
    /// The budget for tracking ran out, so a verdict may be too low.
    pub is_partial: bool,
    /// Roughly: each engine counts in its own way, so no result may depend on it.
    pub steps: Both<u64>,
}

impl Pair {
    /// Where the budget of steps runs out, it gives only what is known of each change by then.
    pub(crate) async fn track(&mut self, test: &Test) -> Result<Comparison, Vec<Ripple>> {
        let Some((outputs, untracked)) = self.play(test).await else {
            return Err(self.ripples(true));
        };
        let steps = self.machines.as_ref().map(|machine| machine.steps.max(0) as u64);
        let Attribution { parts, nearby } = self.causes(&outputs, untracked);
        let is_partial = self.tracker.is_exhausted();
        let mut comparison =
            Comparison { outputs, mark: None, ripples: Vec::new(), is_partial, steps };
        let mut revealed_literally = Vec::new();
        if comparison.outputs.agree() {
            // What a test with assertions only prints is an infection that it does not check.
            parts.into_iter().for_each(|part| _ = self.tracker.expose(part, opaque));
        } else if !is_partial {
            let mut labels = parts.clone();
            labels.sort_unstable_by_key(|label| label.bits());
            labels.dedup();
            labels.into_iter().for_each(|label| self.tracker.reveal(label));
            if parts.contains(&Label::NONE) {
                (comparison.mark, revealed_literally) =
                    self.explain_literally(test, &parts, nearby).await;
            }
        }
        comparison.ripples = self.ripples(is_partial);
        for ripple in revealed_literally {
            match comparison.ripples.binary_search_by_key(&ripple.change, |it| it.change) {
                Ok(index) if comparison.ripples[index].verdict == Verdict::Revealed => {}
                Ok(index) => comparison.ripples[index] = ripple,
                Err(index) => comparison.ripples.insert(index, ripple),
            }
        }
        comparison.is_partial &= comparison.may_go_farther();
        Ok(comparison)
    }

    fn ripples(&self, is_partial: bool) -> Vec<Ripple> {
        self.tracker.findings.ripples(&self.code.sites, is_partial)
    }

    /// `untracked` is what set the sides apart, if one then ran away and was not tracked to its end.
    fn causes(&mut self, outputs: &Both<Outputs>, untracked: Label) -> Attribution {
        if outputs.agree() && !outputs.new.has_assertions {
            return Attribution::default();
        }
        let untracked = self.tracker.drop_unwritten(untracked);
        self.ending_label = self.tracker.union(self.ending_label, untracked);
        let Attribution { mut parts, nearby } = self.attribute(outputs);
        // A test with assertions shows whether it passes, and not the message that it fails with.
        if outputs.new.has_assertions && !outputs.agree() {
            parts.truncate(1);
        }
        let last_resort = if nearby.is_none() { self.seen_by_javascript() } else { Label::NONE };
        for part in &mut parts {
            *part = self.tracker.union(if part.is_some() { *part } else { last_resort }, untracked);
        }
        Attribution { parts, nearby }
    }

    /// Tracking passes over differences that it takes for moved addresses. For the parts that have
    /// no label, a run that follows every bit finds the change, or shows that layout is the cause.
    async fn explain_literally(
        &mut self,
        test: &Test,
        parts: &[Label],
        nearby: Label,
    ) -> (Option<Mark>, Vec<Ripple>) {
        let layout = self.diffs[0].changes.next_key();
        let mut literal =
            self.literal.take().unwrap_or_else(|| Box::new(self.literal_pair(layout)));
        let (outputs, untracked) = literal.play(test).await.expect("it has no budget of steps");
        let found = literal.causes(&outputs, untracked);
        let is_out_of_budget = literal.tracker.is_exhausted();
        let unlabelled = parts.iter().zip(found.parts).filter(|(part, _)| part.is_none());
        let mut labels = Vec::from_iter(unlabelled.map(|(_, label)| label));
        labels.sort_unstable_by_key(|label| label.bits());
        labels.dedup();

        let (mut is_layout, mut is_unexplained) = (is_out_of_budget, false);
        for label in labels.into_iter().filter(|_| !is_out_of_budget) {
            let evidence = if label.is_none() && nearby.is_none() { found.nearby } else { label };
            if literal.tracker.changes_in(evidence).any(|change| change == layout) {
                is_layout = true;
            } else if evidence.is_some() {
                literal.tracker.reveal(evidence);
            } else {
                self.tracker.reveal(nearby);
                is_unexplained |= nearby.is_none();
            }
        }
        let mut ripples = literal.ripples(false);
        ripples.retain(|ripple| ripple.verdict == Verdict::Revealed);
        self.literal = Some(literal);
        (is_unexplained.then_some(Mark::Unexplained).or(is_layout.then_some(Mark::Layout)), ripples)
    }

    fn literal_pair(&self, layout: ChangeId) -> Pair {
        let plain = Pair::new(&self.diffs[0], self.machines.new.limits, self.tracking);
        let mut pair =
            Pair { layout: Some(layout), budget: self.budget.map(Budget::without_steps), ..plain };
        (pair.tracker.addresses, pair.tracker.is_literal) = (AddressMap::default(), true);
        pair
    }
}

impl Comparison {
    pub fn verdict(&self) -> Verdict {
        self.ripples.iter().map(|ripple| ripple.verdict).max().unwrap_or_default()
    }

    /// Whether further tracking could raise the verdict on a change that the test has reached.
    pub(crate) fn may_go_farther(&self) -> bool {
        !self.outputs.agree() || self.ripples.iter().any(|it| it.verdict < Verdict::Infected)
    }

    pub fn summary(&self, name: &str) -> CheckedTest {
        let endings = self.outputs.as_ref().map(|outputs| outputs.ending.clone());
        let failure = self.outputs.new.failure();
        CheckedTest {
            name: name.to_owned(),
            verdict: self.verdict(),
            differs: !self.outputs.agree(),
            difference: (!self.outputs.agree())
                .then(|| FirstDifference::of(self.outputs.as_ref()))
                .flatten(),
            mark: self.mark,
            incomplete: endings.old.is_cut_short() && endings.new.is_cut_short(),
            partly_tracked: self.is_partial,
            endings: Some(endings)
                .filter(|it| it.old != Ending::SUCCESS || it.new != Ending::SUCCESS),
            reveals: Vec::new(),
            only_in: None,
            fails_on_both: false,
            broken: self.outputs.old.has_passed() && failure.is_some(),
            failure,
            unaccepted: false,
        }
    }
}
