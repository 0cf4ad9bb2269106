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
    run: Run,
    /// The distinct outputs so far, starting with those of the two builds.
    behaviours: Vec<Outputs>,
    /// Which of those each mix of the builds gave.
    results: BTreeMap<Changes, usize>,
}

/// Where each build's outputs are among the behaviours.
const BUILDS: Both<usize> = Both { old: 0, new: 1 };

#[derive(Default)]
pub struct Causes {
    pub confirmed: Changes,
    /// Labelled changes that could not be put to an experiment.
    pub untried: Changes,
}

impl<'a, Run: AsyncFnMut(&Changes) -> Outputs> Experiments<'a, Run> {
    /// Gives nothing unless the variant behaves as the new build with no change undone, and as the
    /// old one with all undone. Otherwise no mix of the two can be trusted.
    pub async fn new(variant: &'a Variant, builds: &Both<Outputs>, run: Run) -> Option<Self> {
        let behaviours = vec![builds.old.clone(), builds.new.clone()];
        let mut experiments = Experiments { variant, run, behaviours, results: BTreeMap::new() };
        for side in Side::BOTH {
            if experiments.behaviour(side.other(), Changes::new()).await? != BUILDS[side] {
                return None;
            }
        }
        Some(experiments)
    }

    /// `labelled` are the changes whose labels reached a differing output, and `others` those that
    /// might be causes all the same: when undone (old), and when made (new).
    pub async fn causes(&mut self, labelled: &Changes, others: Both<Changes>) -> Causes {
        let mut causes = Causes::default();
        for &change in labelled {
            match self.is_cause(change, labelled).await {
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
            let others = Vec::from_iter(others[side].iter().filter(is_apart).copied());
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

    /// An added variable or function shows only through the code that needs it, so it shares that
    /// code's credit. A rewritten statement must alter something beyond what its labelled prerequisites do.
    async fn is_cause(&mut self, change: ChangeId, labelled: &Changes) -> Option<bool> {
        self.variant.undoable.get(&change)?;
        let is_rewrite = self.variant.rewrites.contains(&change);
        for side in Side::BOTH {
            let closure = |change| self.variant.prerequisites.closure(side, &[change]);
            let with = closure(change);
            let without = with.iter().filter(|&&it| is_rewrite && !closure(it).contains(&change));
            let without: Changes = without.copied().collect();
            let has_rival = !without.is_disjoint(labelled);
            let with = self.behaviour(side, with).await?;
            if with != BUILDS[side.other()]
                && (!has_rival || with != self.behaviour(side, without).await?)
            {
                return Some(true);
            }
        }
        Some(false)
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

    /// Whether switching these changes, with their prerequisites, alters what the test shows.
    async fn alters(&mut self, side: Side, changes: &[ChangeId]) -> Option<bool> {
        let switched = self.variant.prerequisites.closure(side, changes);
        Some(self.behaviour(side, switched).await? != BUILDS[side.other()])
    }

    /// What the test shows when these changes have one side's version, in the other side's build.
    /// Nothing once the runs are spent.
    async fn behaviour(&mut self, side: Side, switched: Changes) -> Option<usize> {
        let undone = match side {
            Side::Old => switched,
            Side::New => &self.variant.undoable - &switched,
        };
        if let Some(&known) = self.results.get(&undone) {
            return Some(known);
        } else if self.results.len() == MOST_RUNS {
            return None;
        }
        let outputs = (self.run)(&undone).await;
        // How much an endless run has printed depends on where it was stopped.
        let known = self.behaviours.iter().position(|it| {
            *it == outputs || (it.ending.is_cut_short() && outputs.ending.is_cut_short())
        });
        let behaviour = known.unwrap_or(self.behaviours.len());
        self.behaviours.extend(known.is_none().then_some(outputs));
        self.results.insert(undone, behaviour);
        Some(behaviour)
    }
}
