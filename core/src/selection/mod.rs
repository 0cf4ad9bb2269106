//! Chooses the tests that must run again on a new build, from their coverage of the old one.

mod carry;
pub mod coverage;
mod footprint;
mod minimize;
pub mod prediction;
mod report;
mod state;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use carry::Carrier;
pub use footprint::{Cause, Footprint};
pub(crate) use minimize::cover;
pub use report::{Reason, SelectReport, SelectedTest};

use crate::diff::{ChangeId, Diff};
use crate::instrument::probes::{Blocks, Entity, ProbeMap};
use crate::selection::coverage::{Coverage, Digests, Outcome, RecordedTest};
use crate::suite::Suite;
use crate::{FORMAT_VERSION, Side};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Every test that could behave differently.
    #[default]
    Safe,
    /// Just enough tests to cover each affected entity once.
    Minimizing,
}

/// What becomes of one test of the suite.
pub enum Decision<'a> {
    Select(Reason, Option<ChangeId>),
    /// It reaches no change, and is selected unless a run on the new build clears it.
    Doubt(Reason, &'a RecordedTest),
    Skip(&'a RecordedTest),
}

pub struct Selection<'a> {
    /// In the order of the suite.
    pub decisions: Vec<Decision<'a>>,
    strategy: Strategy,
    cleared: usize,
    notes: Vec<String>,
}

/// A footprint in terms of marks.
pub struct Affected {
    /// A test meets the cause if it has any mark of the range.
    pub marks: Vec<(Range<u32>, Cause)>,
    pub everywhere: Option<(Cause, &'static str)>,
}

impl<'a> Selection<'a> {
    /// The old build of the diff is that of the coverage.
    pub fn new(
        coverage: &'a Coverage,
        diff: &Diff,
        suite: &Suite,
        strategy: Strategy,
    ) -> Selection<'a> {
        let affected = Affected::in_coverage(coverage, diff, strategy);
        let (mut digests, mut notes) = (Digests::default(), diff.notes.clone());
        let by_name: FxHashMap<&str, _> =
            coverage.tests.iter().map(|it| (it.name.as_str(), it)).collect();
        let decisions = suite.tests.iter().map(|test| match by_name.get(test.name.as_str()) {
            None => Decision::Select(Reason::New, None),
            Some(recorded) if recorded.digest != digests.of(test) => {
                Decision::Select(Reason::Edited, None)
            }
            Some(_) if test.live_imports.is_some() => Decision::Select(Reason::Unknown, None),
            Some(recorded) => Decision::Skip(recorded),
        });
        let mut decisions: Vec<Decision<'a>> = decisions.collect();

        let subject = |cause| match cause {
            Cause::Change(change) => Some(format!("change {}", diff.changes[change].id)),
            Cause::MovedStack => Some("the moved stack".to_owned()),
            Cause::Doubt(_) => None,
        };
        notes.extend(affected.everywhere.and_then(|(cause, why)| {
            Some(format!("any test may be affected by {}: {why}", subject(cause)?))
        }));
        if suite.tests.iter().any(|test| test.live_imports.is_some()) {
            notes
                .push("imports that are functions may have changed since the recording".to_owned());
        }
        match strategy {
            Strategy::Safe => select_safely(coverage, &affected, &mut decisions),
            Strategy::Minimizing => {
                select_fewest(coverage, &affected, &mut decisions);
                notes.push("a minimized selection is not safe: tests that it leaves out may behave differently".to_owned());
            }
        }
        Selection { decisions, strategy, cleared: 0, notes }
    }

    /// The tests that would be left out if they gave their recorded outputs on the new build, by
    /// their places in the suite.
    pub fn doubtful(&self) -> impl Iterator<Item = (usize, &'a RecordedTest)> {
        self.decisions.iter().enumerate().filter_map(|(index, decision)| match decision {
            Decision::Doubt(_, recorded) => Some((index, *recorded)),
            _ => None,
        })
    }

    /// Leaves out a doubtful test, which gave its recorded outputs.
    pub fn clear(&mut self, index: usize) {
        if let Decision::Doubt(_, recorded) = self.decisions[index] {
            self.decisions[index] = Decision::Skip(recorded);
            self.cleared += 1;
        }
    }

    pub fn report(mut self, diff: &Diff, suite: &Suite) -> SelectReport {
        if self.cleared > 0 {
            self.notes.push(format!(
                "{} of the tests left out met something that moved, so they were run on the new \
                 build, and gave the same outputs",
                self.cleared
            ));
        }
        let selected = suite.tests.iter().zip(self.decisions).filter_map(|(test, decision)| {
            let (reason, change) = match decision {
                Decision::Select(reason, change) => (reason, change),
                Decision::Doubt(reason, _) => (reason, None),
                Decision::Skip(_) => return None,
            };
            let change = change.map(|change| diff.changes[change].id.clone());
            Some(SelectedTest { name: test.name.clone(), reason, change })
        });
        SelectReport {
            format_version: FORMAT_VERSION,
            safe: self.strategy == Strategy::Safe,
            total: suite.tests.len(),
            selected: selected.collect(),
            changes: diff.changes.values().cloned().collect(),
            notes: self.notes,
        }
    }
}

impl Affected {
    fn in_coverage(coverage: &Coverage, diff: &Diff, strategy: Strategy) -> Affected {
        let mut footprint = Footprint::of_changes(diff, Side::Old);
        footprint.add_moved_stack(diff);
        if strategy == Strategy::Safe {
            footprint.add_doubts(diff);
        }
        let mut affected = Affected::of_bytes(&footprint, &coverage.probe_map);
        for &(function, offset, cause) in &footprint.blocks {
            let offset = match coverage.entity {
                Entity::Block => offset,
                Entity::Function => Blocks::entry_offset(&coverage.module, function),
            };
            match coverage.probe_map.entity_at(offset) {
                Some(entity) => affected.marks.push((entity..entity + 1, cause)),
                None => {
                    affected.everywhere =
                        Some((cause, "its code is missing from the coverage; record it again"))
                }
            }
        }
        affected.marks.sort_by_key(|(marks, cause)| (marks.start, marks.end, *cause));
        affected.marks.dedup_by_key(|(marks, _)| marks.clone());
        affected
    }

    /// Leaves out the footprint's blocks.
    pub fn of_bytes(footprint: &Footprint, probe_map: &ProbeMap) -> Affected {
        let marks = footprint
            .bytes
            .iter()
            .filter_map(|(bytes, cause)| Some((probe_map.marks_of_bytes(bytes)?, *cause)));
        Affected { marks: marks.collect(), everywhere: footprint.everywhere }
    }

    /// For each mark, the first cause that a test with that mark meets.
    pub fn causes(&self, probe_map: &ProbeMap) -> Vec<Option<Cause>> {
        let mut causes = vec![None; probe_map.mark_count() as usize];
        for (marks, cause) in &self.marks {
            marks.clone().for_each(|mark| {
                causes[mark as usize] = first(causes[mark as usize], Some(*cause))
            });
        }
        causes
    }
}

fn first(left: Option<Cause>, right: Option<Cause>) -> Option<Cause> {
    left.into_iter().chain(right).min()
}

fn select_safely(coverage: &Coverage, affected: &Affected, decisions: &mut [Decision<'_>]) {
    let causes = affected.causes(&coverage.probe_map);
    let causes = coverage.relation.fold_rows(|mark| causes[mark as usize], first);
    for decision in decisions {
        let Decision::Skip(recorded) = *decision else { continue };
        let (met, anywhere) = (causes[recorded.row as usize], affected.everywhere.map(|it| it.0));
        *decision = match (met, recorded.outcome, first(met, anywhere)) {
            (Some(Cause::Change(change)), ..) => Decision::Select(Reason::Change, Some(change)),
            (_, Outcome::Failed, _) => Decision::Select(Reason::Failed, None),
            (_, Outcome::CutShort, _) => Decision::Select(Reason::CutShort, None),
            (.., Some(Cause::Doubt(reason))) => Decision::Doubt(reason, recorded),
            (.., Some(cause)) => Decision::Select(Reason::Unknown, cause.change()),
            _ => continue,
        };
    }
}

fn select_fewest(coverage: &Coverage, affected: &Affected, decisions: &mut [Decision<'_>]) {
    // Of the tests with one row, the first stands for all.
    let mut tests = vec![None; coverage.relation.row_count()];
    for (index, decision) in decisions.iter().enumerate() {
        if let Decision::Skip(recorded) = decision {
            tests[recorded.row as usize].get_or_insert(index);
        }
    }
    let columns = coverage.relation.columns();
    let every_row =
        affected.everywhere.map(|(cause, _)| ((0..tests.len() as u32).collect(), cause));
    let needs =
        affected.marks.iter().map(|(marks, cause)| (columns.rows_with(marks.clone()), *cause));
    let (mut needs, causes): (Vec<Vec<_>>, Vec<Cause>) = needs.chain(every_row).unzip();
    needs.iter_mut().for_each(|rows| rows.retain(|&row| tests[row as usize].is_some()));
    for row in cover(&needs, tests.len()) {
        let met = needs.iter().zip(&causes).filter(|(rows, _)| rows.binary_search(&row).is_ok());
        if let Some((test, cause)) = tests[row as usize].zip(met.map(|(_, cause)| *cause).min()) {
            decisions[test] = Decision::Select(Reason::Change, cause.change());
        }
    }
}
