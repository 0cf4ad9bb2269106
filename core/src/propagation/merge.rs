//! Puts reports on parts of a suite together.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{CheckReport, CheckedChange, CheckedTest, Verdict};

/// One of `count` parts of a suite. Tests are dealt out in turn, which spreads slow neighbours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Shard {
    /// From 1.
    pub index: u32,
    pub count: u32,
    /// A digest of the builds, the whole suite and the limits.
    pub inputs: String,
    /// The verdict that was asked for. Only the whole suite can be held to it.
    pub require: Option<Verdict>,
    pub expect_same: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_caught: bool,
}

/// Adds the results of some tests to the report of others. Changes are told apart by their ids,
/// and the report must already list them all.
pub(super) fn merge(whole: &mut CheckReport, part: CheckReport) {
    whole.tests.extend(part.tests);
    let order = positions(&whole.tests);
    add_changes(&mut whole.changes, part.changes, &order);
    add_notes(&mut whole.notes, part.notes);
    whole.left_out.extend(part.left_out);
    whole.interrupted |= part.interrupted;
}

/// Gives the report of the whole suite from those of all its shards, each named for messages.
pub fn merge_shards(reports: Vec<(String, CheckReport)>) -> Result<CheckReport, String> {
    let mut reports = in_order(reports)?;
    // A suspect is a change only in the shards whose tests reveal it.
    let mut seen = FxHashSet::default();
    let changes = reports.iter().flat_map(|report| &report.changes).map(|it| &it.change);
    let mut whole = CheckReport::untested(changes.filter(|it| seen.insert(&it.id)).cloned());
    whole.edits = std::mem::take(&mut reports[0].edits);
    // Every shard makes the same builds.
    whole.left_out = std::mem::take(&mut reports[0].left_out);
    let mut hands: Vec<_> =
        reports.iter_mut().map(|report| std::mem::take(&mut report.tests).into_iter()).collect();
    while !hands.is_empty() {
        hands.retain_mut(|hand| hand.next().map(|test| whole.tests.push(test)).is_some());
    }
    let mutants: Option<Vec<_>> = reports.iter_mut().map(|it| it.mutants.take()).collect();
    mutants.into_iter().flatten().for_each(|part| whole.add_mutants(part));
    let order = positions(&whole.tests);
    for report in reports {
        for (hunk, same) in whole.edits.iter_mut().zip(report.edits) {
            same.lines.into_iter().for_each(|count| hunk.add(count));
        }
        add_changes(&mut whole.changes, report.changes, &order);
        add_notes(&mut whole.notes, report.notes);
        whole.interrupted |= report.interrupted;
    }
    whole.drop_redundant_mutants();
    Ok(whole)
}

/// Sorts shards, and refuses any that are missing, repeated or from another run.
fn in_order(reports: Vec<(String, CheckReport)>) -> Result<Vec<CheckReport>, String> {
    let with_shard = |(name, mut report): (String, CheckReport)| match report.shard.take() {
        Some(shard) if (1..=shard.count).contains(&shard.index) => Ok((shard, name, report)),
        Some(shard) => Err(format!("{name}: there is no shard {shard}")),
        None => Err(format!("{name}: this is the report of a whole suite, not of a `--shard`")),
    };
    let mut shards = reports.into_iter().map(with_shard).collect::<Result<Vec<_>, _>>()?;
    shards.sort_by_key(|(shard, ..)| shard.index);
    let count = shards.first().ok_or("there are no reports to merge")?.0.count;
    for [(before, other, first), (shard, name, second)] in shards.array_windows() {
        let known =
            FxHashMap::from_iter(first.changes.iter().map(|it| (&it.change.id, &it.change)));
        let is_alike =
            |it: &CheckedChange| known.get(&it.change.id).is_none_or(|&known| *known == it.change);
        if shard.count != before.count {
            return Err(format!("{name}: it is shard {shard}, but {other} is shard {before}"));
        } else if shard.inputs != before.inputs || !second.changes.iter().all(is_alike) {
            return Err(format!("{name}: its builds, suite or limits are not those of {other}"));
        } else if shard.index == before.index {
            return Err(format!("{name}: shard {shard} is repeated, from {other}"));
        }
    }
    let is_at = |index: u32| shards.get(index as usize - 1).is_some_and(|it| it.0.index == index);
    if let Some(index) = (1..=count).find(|&index| !is_at(index)) {
        return Err(format!(
            "shard {index}/{count} is missing: {} of {count} were given",
            shards.len()
        ));
    }
    Ok(shards.into_iter().map(|(.., report)| report).collect())
}

fn positions(tests: &[CheckedTest]) -> FxHashMap<&str, usize> {
    tests.iter().enumerate().map(|(index, test)| (test.name.as_str(), index)).collect()
}

fn add_changes(
    whole: &mut [CheckedChange],
    part: Vec<CheckedChange>,
    order: &FxHashMap<&str, usize>,
) {
    let rank = |it: &CheckedChange| {
        let position = it.witness.as_deref().and_then(|name| order.get(name).copied());
        (it.verdict, !it.is_unconfirmed(), it.distance, Reverse(position))
    };
    let mut by_id: FxHashMap<_, _> =
        whole.iter_mut().map(|it| (it.change.id.clone(), it)).collect();
    for found in part {
        let Some(known) = by_id.get_mut(&found.change.id) else { continue };
        let is_better = rank(&found) > rank(known);
        known.tally.unconfirmed = known.tally.unconfirmed.saturating_add(found.tally.unconfirmed);
        known.tally.executed = known.tally.executed.saturating_add(found.tally.executed);
        known.tally.infected = known.tally.infected.saturating_add(found.tally.infected);
        known.tally.revealed = known.tally.revealed.saturating_add(found.tally.revealed);
        if is_better {
            known.undone_with = found.undone_with;
            (known.verdict, known.distance) = (found.verdict, found.distance);
            (known.witness, known.end) = (found.witness, found.end);
        }
        known.accepted = known.accepted.take().or(found.accepted);
    }
}

pub(super) fn add_notes(whole: &mut Vec<String>, part: Vec<String>) {
    let mut seen: FxHashSet<String> = whole.iter().cloned().collect();
    whole.extend(part.into_iter().filter(|note| seen.insert(note.clone())));
}

impl Shard {
    /// Whether the test at this position in the whole suite belongs to the shard.
    pub fn holds(&self, position: usize) -> bool {
        position % self.count as usize + 1 == self.index as usize
    }

    /// `mutate` shares out mutants and not tests, so that each can stop at the first that catches it.
    pub fn holds_mutant(&self, id: &str) -> bool {
        self.holds(crate::digest_of(id) as u32 as usize)
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
