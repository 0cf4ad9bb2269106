//! Which verdicts are worth a rebuild from source, and what its experiments make of them.
//!
//! A variant settles most. It cannot be made of Go, an optimiser blends the edits that share a
//! function, and a compiler can tie together edits that the source has apart.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::experiment::{Causes, Changes};
use super::{CheckReport, CheckedChange, CheckedTest, End, Verdict};
use crate::Side;
use crate::diff::edits::Mixer;
use crate::diff::{ChangeId, Diff};

/// The ids of the changes whose code the compiler has mixed, function by function.
#[derive(Default)]
pub struct Blends {
    optimised: BTreeSet<BTreeSet<String>>,
    /// Those that share out the code of lines which nobody edited, as when blocks were reordered.
    rearranged: BTreeSet<BTreeSet<String>>,
}

/// The changes to put to an experiment, numbered as the [`Mixer`] numbers them.
pub struct Doubts<'a> {
    pub mixer: &'a Mixer,
    changes: Changes,
    by_id: FxHashMap<&'a str, ChangeId>,
    /// The tests that experiments have shown to reveal each.
    confirmed: BTreeMap<ChangeId, Vec<String>>,
    /// How many tests have been tried on each.
    tried: BTreeMap<ChangeId, u32>,
}

impl Blends {
    pub fn add(&mut self, diff: &Diff) {
        for functions in diff.functions.iter().filter(|it| diff.is_edited(Side::Old, it.old)) {
            let changes = diff.changes_in(functions);
            let changes = changes.old.union(&changes.new).map(|&it| &diff.changes[it]);
            if diff.modules.new.is_optimised(functions.new) {
                self.optimised.insert(changes.map(|it| it.id.clone()).collect());
            } else {
                let spread = changes.filter(|it| !it.also_at.is_empty());
                self.rearranged.insert(spread.map(|it| it.id.clone()).collect());
            }
        }
    }
}

impl<'a> Doubts<'a> {
    /// Gives nothing if every verdict stands.
    pub fn new(report: &CheckReport, mixer: &'a Mixer, blends: &Blends) -> Option<Doubts<'a>> {
        let undoable = mixer.switches.undoable.iter();
        let by_id = FxHashMap::from_iter(undoable.map(|&it| (mixer.ids[it].as_str(), it)));
        let (changes, confirmed, tried) = Default::default();
        let mut doubts = Doubts { mixer, changes, by_id, confirmed, tried };
        let mut revealed = Changes::new();
        for checked in report.changes.iter().filter(|it| it.verdict == Verdict::Revealed) {
            let Some(&change) = doubts.by_id.get(checked.change.id.as_str()) else { continue };
            revealed.insert(change);
            let tied = doubts.known(&checked.undone_with);
            if checked.is_unconfirmed()
                || mixer.sharing.contains(&change)
                || !tied.is_subset(&doubts.closure(Side::Old, change))
            {
                doubts.changes.extend(tied.into_iter().chain([change]));
            }
        }
        // Unoptimised code is doubted only where a change seems to have lost its credit to another.
        let infected = report.changes.iter().filter(|it| it.verdict == Verdict::Infected);
        let infected = BTreeSet::from_iter(infected.map(|it| it.change.id.clone()));
        let rearranged = blends.rearranged.iter().filter(|it| !it.is_disjoint(&infected));
        for blend in blends.optimised.iter().chain(rearranged) {
            let blend = doubts.known(blend);
            if blend.len() > 1 && !blend.is_disjoint(&revealed) {
                doubts.changes.extend(blend);
            }
        }
        // An edit must not get the credit for what its prerequisites do, so those are tried too.
        for (change, side) in doubts.changes.clone().into_iter().flat_map(with_each_side) {
            doubts.changes.extend(&doubts.closure(side, change) & &revealed);
        }
        (!doubts.changes.is_empty()).then_some(doubts)
    }

    /// The changes in doubt that a test seems to reveal, and the others.
    pub fn candidates(&self, test: &CheckedTest) -> (Changes, Changes) {
        let claimed = &self.known(&test.reveals) & &self.changes;
        let others = &self.changes - &claimed;
        (claimed, others)
    }

    /// Takes what the experiments on one test showed.
    pub fn settle(&mut self, test: &mut CheckedTest, causes: &Causes) {
        let (claimed, _) = self.candidates(test);
        // The test differs for some reason, so experiments that find none are not believed.
        if causes.confirmed.is_empty() && claimed == self.known(&test.reveals) {
            return;
        }
        for &change in (&claimed | &causes.confirmed).difference(&causes.untried) {
            let id = &self.mixer.ids[change];
            test.reveals.retain(|it| it != id);
            *self.tried.entry(change).or_default() += u32::from(claimed.contains(&change));
            if causes.confirmed.contains(&change) {
                test.reveals.push(id.clone());
                test.verdict = Verdict::Revealed;
                self.confirmed.entry(change).or_default().push(test.name.clone());
            }
        }
    }

    /// Gives the changes the verdicts that the tests now have for them.
    pub fn conclude(self, report: &mut CheckReport) {
        let listed = BTreeSet::from_iter(report.changes.iter().map(|it| it.change.id.clone()));
        for checked in &mut report.changes {
            let Some(&change) = self.by_id.get(checked.change.id.as_str()) else { continue };
            // One edit of a shared string must not vouch for another that was never tried.
            let is_shared = self.mixer.sharing.contains(&change) && self.changes.contains(&change);
            let Some(tried) = self.tried.get(&change).copied().or(is_shared.then_some(0)) else {
                continue;
            };
            let revealing = self.confirmed.get(&change).map_or(&[][..], Vec::as_slice);
            let together = self.mixer.switches.undone_with(change).into_iter();
            let together = together.map(|it| self.mixer.ids[it].clone());
            checked.undone_with = together.filter(|it| listed.contains(it)).collect();
            let has_code = !self.mixer.hosts.iter().any(|(guest, _)| *guest == change);
            checked.revise(revealing, tried, has_code);
        }
    }

    /// The changes that have these ids, and the edits that took their verdicts.
    fn known<'b>(&self, ids: impl IntoIterator<Item = &'b String>) -> Changes {
        let own = ids.into_iter().filter_map(|it| self.by_id.get(it.as_str()).copied());
        let own = Changes::from_iter(own);
        let guests = self.mixer.hosts.iter().filter(|(_, host)| own.contains(host));
        &own | &guests.map(|(guest, _)| *guest).collect()
    }

    fn closure(&self, side: Side, change: ChangeId) -> Changes {
        self.mixer.switches.prerequisites.closure(side, &[change])
    }
}

fn with_each_side(change: ChangeId) -> [(ChangeId, Side); 2] {
    Side::BOTH.map(|side| (change, side))
}

impl CheckedChange {
    /// Of the tests that seemed to reveal it, `tried` have been put to an experiment.
    fn revise(&mut self, revealing: &[String], tried: u32, has_code: bool) {
        let tally = &mut self.tally;
        tally.unconfirmed = (tally.revealed + tally.unconfirmed).saturating_sub(tried);
        tally.revealed = revealing.len() as u32;
        if let Some(first) = revealing.first() {
            tally.infected = tally.infected.max(tally.revealed);
            tally.executed = tally.executed.max(tally.revealed);
            if !self.witness.as_ref().is_some_and(|it| revealing.contains(it)) {
                (self.witness, self.distance) = (Some(first.clone()), None);
            }
            (self.verdict, self.end) = (Verdict::Revealed, None);
        } else if tally.unconfirmed == 0 && self.verdict == Verdict::Revealed {
            self.undone_with.clear();
            if has_code {
                (self.verdict, self.end) = (Verdict::Infected, Some(End::refuted(&self.change)));
            } else {
                (self.verdict, self.distance, tally.infected) = (Verdict::Executed, None, 0);
            }
        }
    }
}
