//! The verdicts on mutants, and which survivors to show.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{CheckReport, CheckedChange, End, Tally, Verdict};
use crate::Side;
use crate::diff::edits::{Account, AccountedHunk, FileDiff};
use crate::diff::{Diff, Place};
use crate::instrument::mutant::{Edited, EditedLiterals, Mutant};
use crate::wasm::ir::Op;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct CheckedMutant {
    #[serde(flatten)]
    pub mutant: Mutant,
    /// A mutant that is `revealed` is caught. Any other survives.
    pub verdict: Verdict,
    /// The cheapest test with that verdict.
    pub witness: Option<String>,
    /// Where the witness lost the difference. Only the foremost survivors are followed that far.
    pub end: Option<End>,
    /// What the tests lack, for a survivor: "tests have `age` at 3 and 40, never 18".
    pub advice: Option<String>,
    /// The reason that the user gave for exempting the mutant from the gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

impl CheckedMutant {
    pub fn is_caught(&self) -> bool {
        self.verdict == Verdict::Revealed
    }

    /// Whether it survives and is not accepted.
    pub fn is_open(&self) -> bool {
        !self.is_caught() && self.accepted.is_none()
    }
}

impl CheckReport {
    pub fn mutants(&self) -> &[CheckedMutant] {
        self.mutants.as_deref().unwrap_or_default()
    }

    /// The code of the new build that was edited.
    pub fn edited(&self) -> Edited {
        let mut edited = Edited::default();
        let changes = self.changes.iter().map(|it| &it.change);
        changes
            .filter(|it| it.place.side == Side::New)
            .for_each(|it| edited.add(&it.place, it.end_line));
        // An edit that compiles to the same code is no change, but it could still have been a slip.
        let has_new_code = |hunk: &&AccountedHunk| {
            let mut changed = edited.lines.get(&hunk.file).into_iter().flatten();
            let has_change =
                changed.any(|lines| (hunk.line..=hunk.end_line).contains(lines.start()));
            hunk.account == Account::SameCode || (hunk.account == Account::Change && has_change)
        };
        for hunk in Vec::from_iter(self.edits.iter().filter(has_new_code)) {
            edited.lines.entry(hunk.file.clone()).or_default().push(hunk.line..=hunk.end_line);
        }
        edited
    }

    /// The survivors that people see: at most one on a line, and the likeliest to matter first.
    ///
    /// Tests that run a line and miss a slip in it give false confidence, so those come before
    /// lines that no test reaches. Those are left out where an unreached change says the same.
    pub fn survivors(&self) -> Vec<&CheckedMutant> {
        let mut survivors = Vec::from_iter(self.mutants().iter().filter(|it| it.is_open()));
        let mut unreached = Edited::default();
        let changes = self
            .changes
            .iter()
            .filter(|it| it.verdict == Verdict::Unreached && it.change.place.side == Side::New);
        changes.for_each(|it| unreached.add(&it.change.place, it.change.end_line));
        survivors
            .retain(|it| it.verdict > Verdict::Unreached || !unreached.holds(&it.mutant.place));
        survivors.sort_by_key(|it| (Reverse(it.verdict), it.mutant.kind));
        let mut lines = FxHashSet::default();
        survivors.retain(|CheckedMutant { mutant: Mutant { place, .. }, .. }| {
            lines.insert((&place.file, place.line, place.offset.filter(|_| place.line.is_none())))
        });
        survivors
    }

    /// A function that the old build lacks cannot be undone, so a change in it takes the best verdict
    /// of its mutants. `added` comes from [`Diff::added_changes`].
    pub fn credit_added_code(&mut self, added: &BTreeMap<String, Verdict>) {
        for checked in &mut self.changes {
            let Some(&limit) = added.get(&checked.change.id) else { continue };
            let mut lines = Edited::default();
            lines.add(&checked.change.place, checked.change.end_line);
            let own = self.mutants.iter().flatten().filter(|it| lines.holds(&it.mutant.place));
            let Some(best) = own.min_by_key(|it| Reverse(it.verdict)) else { continue };
            let verdict = best.verdict.min(limit);
            if verdict > checked.verdict {
                (checked.verdict, checked.witness) = (verdict, best.witness.clone());
                (checked.distance, checked.end) =
                    (None, best.end.clone().filter(|_| verdict == best.verdict));
                let Tally { executed, infected, revealed, .. } = &mut checked.tally;
                *executed = (*executed).max(1);
                *infected = (*infected).max((verdict >= Verdict::Infected).into());
                *revealed = (*revealed).max((verdict == Verdict::Revealed).into());
            }
        }
    }

    /// The changes that tests reach, and on whose lines there is no mutant.
    pub fn unmutated_changes(&self) -> Vec<&CheckedChange> {
        let places = self.mutants().iter().map(|it| (&it.mutant.place.file, it.mutant.place.line));
        let places = BTreeSet::from_iter(places);
        let is_unmutated = |CheckedChange { change, verdict, accepted, .. }: &&CheckedChange| {
            let Place { file, line, side, .. } = &change.place;
            let mut own = places.range((file, *line)..=(file, change.end_line.max(*line)));
            *verdict > Verdict::Unreached
                && accepted.is_none()
                && *side == Side::New
                && line.is_some()
                && own.next().is_none()
        };
        self.changes.iter().filter(is_unmutated).collect()
    }

    /// Gives a mutant to each change that has none and alters only literals: the change, undone.
    pub fn add_edited_literals(&mut self, diffs: &[FileDiff]) {
        let changes = self.unmutated_changes();
        let by_id = FxHashMap::from_iter(changes.iter().map(|it| (&it.change.id, *it)));
        let mutants = diffs
            .iter()
            .flat_map(|diff| EditedLiterals::find(diff, changes.iter().map(|it| &it.change)));
        let checked = mutants.map(|mutant| {
            let checked = by_id[&mutant.id];
            let (verdict, advice) = match checked.verdict {
                Verdict::Revealed if checked.is_unconfirmed() => (
                    Verdict::Infected,
                    Some("no experiment has shown that a test tells the two apart"),
                ),
                Verdict::Revealed => (Verdict::Revealed, None),
                verdict => (verdict, Some("no test tells the two apart")),
            };
            let (witness, end) = (checked.witness.clone(), checked.end.clone());
            let advice = advice.map(str::to_owned);
            CheckedMutant { mutant, verdict, witness, end, advice, accepted: None }
        });
        self.add_mutants(checked.collect());
    }

    /// Adds those that the report does not have yet.
    pub fn add_notes(&mut self, notes: impl IntoIterator<Item = String>) {
        super::merge::add_notes(&mut self.notes, notes.into_iter().collect());
    }

    /// Adds the verdicts that other tests gave. Each mutant keeps its best one.
    pub fn add_mutants(&mut self, found: Vec<CheckedMutant>) {
        let known = self.mutants.get_or_insert_default();
        let key = |it: &CheckedMutant| (it.mutant.place.file.clone(), it.mutant.id.clone());
        let mut positions: FxHashMap<_, _> = known.iter().map(key).zip(0..).collect();
        for checked in found {
            match *positions.entry(key(&checked)).or_insert(known.len()) {
                new if new == known.len() => known.push(checked),
                position if checked.verdict > known[position].verdict => known[position] = checked,
                _ => {}
            }
        }
        known.sort_by_cached_key(|CheckedMutant { mutant, .. }| {
            let place = &mutant.place;
            let offset = place.offset.filter(|_| place.line.is_none());
            (place.file.clone(), place.line, mutant.column, offset, mutant.kind, mutant.id.clone())
        });
    }

    /// Drops the mutants that only ask whether some code runs, where other findings answer that.
    /// This needs the verdicts of the whole suite.
    pub fn drop_redundant_mutants(&mut self) {
        let Some(mutants) = &mut self.mutants else { return };
        let line = |it: &CheckedMutant| (it.mutant.place.file.clone(), it.mutant.place.line);
        let is_question = |it: &CheckedMutant| it.mutant.kind.is_about_reach();
        let mutated = FxHashSet::from_iter(mutants.iter().filter(|it| !is_question(it)).map(line));
        mutants.retain(|it| {
            !is_question(it) || (it.verdict == Verdict::Unreached && !mutated.contains(&line(it)))
        });
    }
}

impl Diff {
    /// The ids of the changes that only mutants can judge, each with the best verdict that it can get.
    ///
    /// Those are the changes in functions that only the new build has.
    pub fn added_changes(&self) -> BTreeMap<String, Verdict> {
        let mut limits = BTreeMap::new();
        for changed in self.changed_nodes() {
            let module = &self.modules[changed.side];
            let limit = match module.body(changed.function).nodes[changed.node].op {
                _ if self.pair_of(changed.side, changed.function).old.is_none() => {
                    Verdict::Revealed
                }
                Op::Const(_) => continue,
                _ => Verdict::Unreached,
            };
            let known = limits.entry(self.changes[changed.change].id.clone()).or_insert(limit);
            *known = limit.min(*known);
        }
        limits
    }
}
