//! The verdicts on mutants, and which survivors to show.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{CheckReport, End, Verdict};
use crate::instrument::mutant::{Mutant, MutantKind};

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

    /// The survivors that people see: at most one on a line, and the likeliest to matter first.
    ///
    /// Tests that run a line and miss a slip in it give false confidence, so those come before
    /// lines that no test reaches.
    pub fn survivors(&self) -> Vec<&CheckedMutant> {
        let mut survivors = Vec::from_iter(self.mutants().iter().filter(|it| it.is_open()));
        survivors.sort_by_key(|it| (Reverse(it.verdict), it.mutant.kind));
        let mut lines = FxHashSet::default();
        survivors.retain(|CheckedMutant { mutant: Mutant { place, .. }, .. }| {
            lines.insert((&place.file, place.line, place.offset.filter(|_| place.line.is_none())))
        });
        survivors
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

    /// Drops the mutants that only ask whether a function is called, where other findings answer that.
    /// This needs the verdicts of the whole suite.
    pub fn drop_redundant_mutants(&mut self) {
        let Some(mutants) = &mut self.mutants else { return };
        let line = |it: &CheckedMutant| (it.mutant.place.file.clone(), it.mutant.place.line);
        let is_question = |it: &CheckedMutant| it.mutant.kind == MutantKind::Function;
        let mutated = FxHashSet::from_iter(mutants.iter().filter(|it| !is_question(it)).map(line));
        mutants.retain(|it| {
            !is_question(it) || (it.verdict == Verdict::Unreached && !mutated.contains(&line(it)))
        });
    }
}
