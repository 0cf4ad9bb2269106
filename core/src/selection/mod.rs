//! Chooses the tests that must run again on a new build, from their coverage of the old one.

mod carry;
pub mod coverage;
mod footprint;
mod minimize;
pub mod prediction;
mod report;
mod state;
mod trial;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use carry::Carrier;
pub use footprint::{Cause, Footprint};
pub(crate) use minimize::cover;
pub use report::{Reason, SelectReport, SelectedTest};

use crate::diff::Diff;
use crate::instrument::probes::{Blocks, Entity, ProbeMap};
use crate::selection::coverage::{Coverage, Digests, Outcome, RecordedTest};
use crate::suite::Suite;
use crate::wasm::module::StaticData;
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
    Select(Reason, Option<Cause>),
    Skip(&'a RecordedTest),
}

pub struct Selection<'a> {
    /// In the order of the suite.
    pub decisions: Vec<Decision<'a>>,
    strategy: Strategy,
    has_moved_addresses: bool,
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
        let affected = Affected::in_coverage(coverage, diff);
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

        if let Some((cause, why)) = affected.everywhere {
            let subject = match cause {
                Cause::Change(change) => format!("change {}", diff.changes[change].id),
                Cause::MovedPosition => "a moved source position".to_owned(),
                Cause::MovedStack => "the moved stack".to_owned(),
            };
            notes.push(format!("any test may be affected by {subject}: {why}"));
        }
        if suite.tests.iter().any(|test| test.live_imports.is_some()) {
            notes
                .push("imports that are functions may have changed since the recording".to_owned());
        }
        let has_moved_addresses = has_moved_addresses(diff);
        match strategy {
            Strategy::Safe => {
                select_safely(coverage, &affected, has_moved_addresses, &mut decisions)
            }
            Strategy::Minimizing => {
                select_fewest(coverage, &affected, &mut decisions);
                notes.push("a minimized selection is not safe: tests that it leaves out may behave differently".to_owned());
            }
        }
        Selection { decisions, strategy, has_moved_addresses, notes }
    }

    pub fn report(self, diff: &Diff, suite: &Suite) -> SelectReport {
        let selected = suite.tests.iter().zip(self.decisions).filter_map(|(test, decision)| {
            let Decision::Select(reason, cause) = decision else { return None };
            let change = cause.and_then(|cause| match cause {
                Cause::Change(change) => Some(diff.changes[change].id.clone()),
                Cause::MovedPosition | Cause::MovedStack => None,
            });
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

impl Decision<'_> {
    fn because_of(cause: Cause) -> Self {
        let reason =
            if cause == Cause::MovedPosition { Reason::SourcePosition } else { Reason::Change };
        Decision::Select(reason, Some(cause))
    }
}

impl Affected {
    fn in_coverage(coverage: &Coverage, diff: &Diff) -> Affected {
        let mut footprint = Footprint::of_changes(diff, Side::Old);
        footprint.add_moved_positions(diff);
        footprint.add_moved_stack(diff);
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

/// Of data, of the stack, or of functions in a table.
fn has_moved_addresses(diff: &Diff) -> bool {
    let layouts = diff.modules.as_ref().map(|module| {
        let stack = module.stack_pointer().map(|global| &module.globals[global].init);
        let slots: Vec<_> = module.tables.values().map(|table| table.size.initial).collect();
        (StaticData::of(module), stack, slots)
    });
    !layouts.agree() || !diff.addresses.moves().is_empty()
}

fn select_safely(
    coverage: &Coverage,
    affected: &Affected,
    has_moved_addresses: bool,
    decisions: &mut [Decision<'_>],
) {
    let causes = affected.causes(&coverage.probe_map);
    let causes = coverage.relation.fold_rows(|mark| causes[mark as usize], first);
    for decision in decisions {
        let Decision::Skip(recorded) = decision else { continue };
        *decision = match (causes[recorded.row as usize], recorded.outcome, affected.everywhere) {
            (Some(cause), ..) => Decision::because_of(cause),
            (_, Outcome::Failed, _) => Decision::Select(Reason::Failed, None),
            (_, Outcome::CutShort, _) => Decision::Select(Reason::CutShort, None),
            (.., Some((cause, _))) => Decision::Select(Reason::Unknown, Some(cause)),
            (_, Outcome::ShowedAddress, _) if has_moved_addresses => {
                Decision::Select(Reason::Address, None)
            }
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
            decisions[test] = Decision::because_of(cause);
        }
    }
}
