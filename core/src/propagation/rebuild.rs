//! Which verdicts are worth a rebuild from source, and what its experiments make of them.
//!
//! A variant settles most. It cannot be made of Go, an optimiser blends the edits that share a
//! function, and a compiler can tie together edits that the source has apart.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::experiment::{Causes, Changes};
use super::{CheckReport, CheckedChange, CheckedTest, End, Verdict};
use crate::diff::edits::Mixer;
use crate::diff::{ChangeId, Diff};
use crate::wasm::ir::Op;
use crate::wasm::module::FuncId;
use crate::{Both, Side};

/// The ids of the changes whose code the compiler has mixed, function by function.
#[derive(Default)]
pub struct Blends {
    optimised: BTreeSet<BTreeSet<String>>,
    /// Those that share out the code of lines which nobody edited, as when blocks were reordered.
    /// rustc reorders a function's blocks whenever one is added, if only for an overflow check.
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
                let branching = changes_with_branches(diff, functions);
                let spread = changes.filter(|it| {
                    let is_rust = it.place.file.as_ref().is_some_and(|it| it.ends_with(".rs"));
                    !it.also_at.is_empty() || (is_rust && branching.contains(&*it.id))
                });
                self.rearranged.insert(spread.map(|it| it.id.clone()).collect());
            }
        }
    }
}

fn changes_with_branches(diff: &Diff, functions: Both<FuncId>) -> BTreeSet<&str> {
    let matched = diff.body_match(functions);
    let of_side = |side: Side| {
        let (body, changes) = (diff.modules[side].body(functions[side]), &matched.changes[side]);
        let branches = body.instructions().filter(move |&it| {
            matches!(body.nodes[it].op, Op::Jump | Op::JumpIf | Op::JumpUnless | Op::Switch)
        });
        branches.filter_map(move |it| Some(diff.changes[changes[it]?].id.as_str()))
    };
    Side::BOTH.into_iter().flat_map(of_side).collect()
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
        // An edit without code has its host's verdict, which is proof only if the host needs it.
        for &(guest, host) in mixer.hosts.iter().filter(|(guest, _)| revealed.contains(guest)) {
            if !doubts.closure(Side::New, host).contains(&guest) {
                doubts.changes.extend([guest, host]);
            }
        }
        // Unoptimised code is doubted only where changes that stand apart may have traded credit.
        let infecting = report.changes.iter().filter(|it| it.verdict >= Verdict::Infected);
        let infecting = doubts.known(infecting.map(|it| &it.change.id));
        let rearranged = blends.rearranged.iter().map(|it| doubts.known(it));
        let rearranged = rearranged.filter(|blend| !doubts.stand_together(&(blend & &infecting)));
        let blends = blends.optimised.iter().map(|it| doubts.known(it)).chain(rearranged);
        let blends = blends.filter(|it| it.len() > 1 && !it.is_disjoint(&revealed));
        let blended = Changes::from_iter(blends.flatten());
        doubts.changes.extend(blended);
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

    /// Whether one of them cannot be undone without all the others.
    fn stand_together(&self, changes: &Changes) -> bool {
        changes.iter().any(|&it| changes.is_subset(&self.closure(Side::Old, it)))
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
