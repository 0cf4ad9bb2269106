//! Which changes cause a test to differ, found by running it with some of them undone.
//!
//! A change is a cause if undoing it alone in the new build, or making it alone in the old one,
//! alters what the test shows. Labels only say which changes to try one by one. The rest are tried
//! all at once, and halved if that alters anything.

use std::collections::{BTreeMap, BTreeSet};

use crate::diff::ChangeId;
use crate::instrument::variant::Variant;
use crate::suite::outputs::Outputs;
use crate::{Both, Side};

/// With more labelled changes than this, none is put to an experiment.
pub const MOST_CANDIDATES: usize = 16;
/// How many mixes of the two builds one test may be run on.
const MOST_RUNS: usize = 4 * MOST_CANDIDATES;

type Changes = BTreeSet<ChangeId>;

/// The experiments on one test. `Run` runs it on the variant, with the given changes undone.
pub struct Experiments<'a, Run> {
    variant: &'a Variant,
    builds: &'a Both<Outputs>,
    run: Run,
    /// Which build each mix behaved as, if it behaved as either.
    results: BTreeMap<Changes, Option<Side>>,
}

#[derive(Default)]
pub struct Causes {
    pub confirmed: Changes,
    /// Labelled changes that could not be put to an experiment.
    pub untried: Changes,
}

impl<'a, Run: AsyncFnMut(&Changes) -> Outputs> Experiments<'a, Run> {
    /// Gives nothing unless the variant behaves as the new build with no change undone, and as the
    /// old one with all undone. Otherwise no mix of the two can be trusted.
    pub async fn new(variant: &'a Variant, builds: &'a Both<Outputs>, run: Run) -> Option<Self> {
        let mut experiments = Experiments { variant, builds, run, results: BTreeMap::new() };
        let as_old = experiments.behaviour(variant.undoable.clone()).await? == Some(Side::Old);
        (as_old && experiments.behaviour(Changes::new()).await? == Some(Side::New))
            .then_some(experiments)
    }

    /// `labelled` are the changes whose labels reached a differing output, and `others` those that
    /// might be causes all the same.
    pub async fn causes(&mut self, labelled: &Changes, others: &Changes) -> Causes {
        let mut causes = Causes::default();
        for &change in labelled {
            match self.is_cause(change).await {
                Some(true) => _ = causes.confirmed.insert(change),
                Some(false) => {}
                None => _ = causes.untried.insert(change),
            }
        }
        for side in Side::BOTH {
            // What can only be switched along with a labelled change must not take its credit.
            let is_apart = |change: &&ChangeId| {
                self.variant.undoable.contains(change)
                    && self.variant.prerequisites.closure(side, &[**change]).is_disjoint(labelled)
            };
            let others = Vec::from_iter(others.iter().filter(is_apart).copied());
            let mut groups = vec![&others[..]];
            while let Some(group) = groups.pop() {
                match group {
                    [] => {}
                    _ if self.alters(side, group).await != Some(true) => {}
                    [change] => _ = causes.confirmed.insert(*change),
                    _ => groups.extend(<[_; 2]>::from(group.split_at(group.len() / 2))),
                }
            }
        }
        self.drop_pairs_that_cancel(&mut causes.confirmed).await;
        causes
    }

    /// Whether the new build shows the same with these changes undone.
    pub async fn is_same_without(&mut self, changes: &[ChangeId]) -> bool {
        changes.iter().all(|it| self.variant.undoable.contains(it))
            && self.alters(Side::Old, changes).await == Some(false)
    }

    async fn is_cause(&mut self, change: ChangeId) -> Option<bool> {
        self.variant.undoable.get(&change)?;
        Some(self.alters(Side::Old, &[change]).await? || self.alters(Side::New, &[change]).await?)
    }

    /// The two halves of a refactoring, such as a statement deleted here and added there, each
    /// break the program when undone alone. Together they alter nothing.
    async fn drop_pairs_that_cancel(&mut self, causes: &mut Changes) {
        let all = Vec::from_iter(causes.iter().copied());
        for (index, &first) in all.iter().enumerate() {
            for &second in &all[..index] {
                let pair = [first, second];
                if causes.len() > pair.len()
                    && pair.iter().all(|it| causes.contains(it))
                    && self.alters(Side::Old, &pair).await == Some(false)
                    && self.alters(Side::New, &pair).await == Some(false)
                {
                    causes.retain(|it| !pair.contains(it));
                }
            }
        }
    }

    /// Whether giving these changes one side's version, in the other side's build, alters what the
    /// test shows. Nothing once the runs are spent.
    async fn alters(&mut self, side: Side, changes: &[ChangeId]) -> Option<bool> {
        let switched = self.variant.prerequisites.closure(side, changes);
        let undone = match side {
            Side::Old => switched,
            Side::New => &self.variant.undoable - &switched,
        };
        Some(self.behaviour(undone).await? != Some(side.other()))
    }

    async fn behaviour(&mut self, undone: Changes) -> Option<Option<Side>> {
        if let Some(&known) = self.results.get(&undone) {
            return Some(known);
        } else if self.results.len() == MOST_RUNS {
            return None;
        }
        let outputs = (self.run)(&undone).await;
        // How much an endless run has printed depends on where it was stopped.
        let is_alike = |build: &Outputs| {
            *build == outputs || (build.ending.is_cut_short() && outputs.ending.is_cut_short())
        };
        let side = Side::BOTH.into_iter().find(|&side| is_alike(&self.builds[side]));
        self.results.insert(undone, side);
        Some(side)
    }
}
