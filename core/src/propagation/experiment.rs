//! Which changes cause a test to differ, found by running it with some of them undone.
//!
//! A change is a cause if undoing it alone in the new build, or making it alone in the old one,
//! alters what the test shows. Labels only say which changes to try one by one. The rest are tried
//! all at once, and halved if that alters anything.

use std::collections::{BTreeMap, BTreeSet};

use crate::diff::{ChangeId, Switches};
use crate::suite::outputs::Outputs;
use crate::{Both, Side};

/// With more labelled changes than this, none is put to an experiment.
pub const MOST_CANDIDATES: usize = 16;
/// How many mixes of the two builds one test may be run on.
const MOST_RUNS: usize = 4 * MOST_CANDIDATES;
const RUNAWAY_FACTOR: u64 = 20;
const LEAST_RUNAWAY_STEPS: u64 = 10_000_000;

pub type Changes = BTreeSet<ChangeId>;

/// The experiments on one test. `Run` runs it with the given changes undone, if such a build can be had.
pub struct Experiments<'a, Run> {
    switches: &'a Switches,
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

/// A mix of the builds that takes more steps than this is taken to be endless.
pub fn runaway_steps(builds: &Both<Outputs>, steps: Both<u64>) -> u64 {
    let ended = Side::BOTH.into_iter().filter(|&it| !builds[it].ending.is_cut_short());
    let longest = ended.map(|side| steps[side]).max().unwrap_or(0);
    longest.saturating_mul(RUNAWAY_FACTOR).max(LEAST_RUNAWAY_STEPS)
}

impl<'a, Run: AsyncFnMut(&Changes) -> Option<Outputs>> Experiments<'a, Run> {
    /// Gives nothing unless the mix with no change undone behaves as the new build, and that with
    /// all undone as the old one. Otherwise no mix of the two can be trusted.
    pub async fn new(switches: &'a Switches, builds: &Both<Outputs>, run: Run) -> Option<Self> {
        let mut experiments = Experiments::trusting(switches, builds, run);
        for side in Side::BOTH {
            if experiments.behaviour(side.other(), Changes::new()).await? != BUILDS[side] {
                return None;
            }
        }
        Some(experiments)
    }

    /// For `builds` that are those two mixes.
    pub fn trusting(switches: &'a Switches, builds: &Both<Outputs>, run: Run) -> Self {
        let behaviours = vec![builds.old.clone(), builds.new.clone()];
        Experiments { switches, run, behaviours, results: BTreeMap::new() }
    }

    pub fn switches(&self) -> &'a Switches {
        self.switches
    }

    /// `labelled` are the changes whose labels reached a differing output, and `others` those that
    /// might be causes all the same: when undone (old), and when made (new).
    pub async fn causes(&mut self, labelled: &Changes, others: Both<Changes>) -> Causes {
        let mut causes = self.single_causes(labelled, others).await;
        self.drop_pairs_that_cancel(&mut causes.confirmed, |_| true).await;
        causes
    }

    /// The same, with no look at pairs.
    pub async fn single_causes(&mut self, labelled: &Changes, others: Both<Changes>) -> Causes {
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
                self.switches.undoable.contains(change)
                    && self.switches.prerequisites.closure(side, &[**change]).is_disjoint(labelled)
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
        causes
    }

    /// Whether the new build shows the same with these changes undone.
    pub async fn is_same_without(&mut self, changes: &[ChangeId]) -> bool {
        changes.iter().all(|it| self.switches.undoable.contains(it))
            && self.alters(Side::Old, changes).await == Some(false)
    }

    /// An added variable or function shows only through the code that needs it, so it shares that
    /// code's credit. A rewritten statement must alter something beyond what its labelled prerequisites do.
    async fn is_cause(&mut self, change: ChangeId, labelled: &Changes) -> Option<bool> {
        self.switches.undoable.get(&change)?;
        let is_rewrite = self.switches.rewrites.contains(&change);
        let mut answer = None;
        for side in Side::BOTH {
            let closure = |change| self.switches.prerequisites.closure(side, &[change]);
            let with = closure(change);
            let without = with.iter().filter(|&&it| is_rewrite && !closure(it).contains(&change));
            let without: Changes = without.copied().collect();
            let has_rival = !without.is_disjoint(labelled);
            let Some(with) = self.behaviour(side, with).await else { continue };
            if with != BUILDS[side.other()]
                && (!has_rival || with != self.behaviour(side, without).await?)
            {
                return Some(true);
            }
            // That it does nothing in the old build is too little to go by.
            answer = answer.or((side == Side::Old).then_some(false));
        }
        answer
    }

    /// The two halves of a refactoring, such as a statement deleted here and added there, each
    /// break the program when undone alone. Together they alter nothing.
    pub async fn drop_pairs_that_cancel(
        &mut self,
        causes: &mut Changes,
        is_worth_trying: impl Fn([ChangeId; 2]) -> bool,
    ) {
        let all = Vec::from_iter(causes.iter().copied());
        for (index, &first) in all.iter().enumerate() {
            for &second in &all[..index] {
                let pair = [first, second];
                if causes.len() > pair.len()
                    && pair.iter().all(|it| causes.contains(it))
                    && is_worth_trying(pair)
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
        let switched = self.switches.prerequisites.closure(side, changes);
        Some(self.behaviour(side, switched).await? != BUILDS[side.other()])
    }

    /// What the test shows when these changes have one side's version, in the other side's build.
    /// Nothing once the runs are spent, or for a mix that cannot be built.
    async fn behaviour(&mut self, side: Side, switched: Changes) -> Option<usize> {
        let undone = match side {
            Side::Old => switched,
            Side::New => &self.switches.undoable - &switched,
        };
        if let Some(&known) = self.results.get(&undone) {
            return Some(known);
        } else if self.results.len() == MOST_RUNS {
            return None;
        }
        let outputs = (self.run)(&undone).await?;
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
