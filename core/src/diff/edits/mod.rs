//! Makes the source diff the list of changes, so that every edit has an account.
//!
//! The hunks are divided into edits, a statement each. Then every difference between a pair of builds
//! is given to the edit that it follows from, and the pair's changes are numbered anew. An edit that no
//! pair shows a trace of compiles to the same code, or else no test links or builds it.
//!
//! Starting from the binaries' changes and looking each one up in the sources was declined: an edit
//! that leaves no trace would be lost, and one that leaves many would be several findings.

mod accounts;
mod anchors;
mod attribution;
mod build;
mod causes;
mod edit;
mod excuses;
mod file_diff;
mod mixing;
mod moves;
mod partners;
mod presence;
mod project;
mod reach;
mod spelling;
mod statements;
mod strings;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

pub use accounts::{Accounts, ListedChange};
pub use excuses::Excuse;
pub use file_diff::{Account, AccountedHunk, FileDiff, LineCount};
pub use mixing::{MixedFile, Mixer};
pub use project::{Project, Role};

use self::attribution::{Attribution, Attributor, Cause};
use self::build::Build;
use self::edit::EditId;
use self::partners::Families;
use self::project::Files;
use self::traces::{Record, Trace};
use super::{Change, ChangeId, ChangeKind, Diff, DiffOptions};
use crate::pause::at_once;
use crate::wasm::module::Module;
use crate::{Both, Side};

/// The id of the change that holds whatever edits to tests made different. It is never reported.
pub const TEST_CODE: &str = "tests";

/// The edits between two revisions, and what the pairs of builds so far have shown of each.
pub struct SourceEdits<'a> {
    files: Files<'a>,
    records: PrimaryMap<EditId, Record>,
}

/// What the old module of a pair was built from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// The base, with today's tests in place of its own.
    TodaysTests,
    OwnTests,
    /// The base has no such module, so the new one stands on both sides.
    Missing,
}

impl<'a> SourceEdits<'a> {
    pub fn new(project: Project<'a>) -> SourceEdits<'a> {
        let files = Files::new(project);
        SourceEdits { records: traces::records(&files), files }
    }

    /// Compares one pair of builds, and makes the edits its changes. An edit has the same id in every
    /// pair.
    pub fn compare(&mut self, modules: Both<Arc<Module>>, base: Base) -> Diff {
        let (files, families) = (&self.files, Families::new(&self.files));
        let builds = Build::both(&modules, base, files);
        let provenance =
            |side: Side, function, node| families.provenance(files, &builds[side], function, node);
        let options = DiffOptions::default();
        let mut diff = at_once(Diff::with_sources(modules.clone(), &options, &provenance));
        self.attribute(&mut diff, base);
        diff
    }

    /// Once each pair of builds has been through [`SourceEdits::compare`].
    pub fn mixer(&self) -> Mixer {
        Mixer::new(&self.files, &self.records)
    }

    /// Replaces the changes of a pair by the edits that they follow from.
    fn attribute(&mut self, diff: &mut Diff, base: Base) {
        // A number that an edit altered may have been taken for an address that moved.
        if !diff.suspects.is_empty() {
            let builds = Build::both(&diff.modules, base, &self.files);
            let suspects =
                Attributor::new(&self.files, diff, builds.as_ref(), base).edited_suspects();
            if !suspects.is_empty() {
                *diff = diff.promote(suspects);
            }
        }
        let builds = Build::both(&diff.modules, base, &self.files);
        let mut attributor = Attributor::new(&self.files, diff, builds.as_ref(), base);
        attributor.run();
        reach::narrow(&mut attributor);
        traces::update(&mut self.records, &attributor);
        anchors::add(&mut attributor);
        let (by_code, found) = (reach::reached_by_code_alone(&attributor), attributor.found);
        self.renumber(diff, found, &by_code);
        diff.has_same_tests = base == Base::TodaysTests;
    }

    /// Makes the edits to a file that tests read while they run one change, and gives that.
    pub fn list_as_input(&mut self, path: &str) -> Option<Change> {
        let file = self.files.edited.iter().find(|it| it.path == path)?;
        let (&first, others) = file.edits.split_first()?;
        if file.edits.iter().any(|&it| self.records[it].trace > Trace::SameCode) {
            return None;
        }
        others.iter().for_each(|&it| self.records[it].trace = Trace::Rival(first));
        let record = &mut self.records[first];
        (record.trace, record.change.kind) = (Trace::Differs, ChangeKind::Data);
        Some(record.change.clone())
    }

    /// The ids of the edits in functions that the base lacks.
    pub fn in_added_functions(&self) -> impl Iterator<Item = &str> {
        let is_in_added_function = |id: &EditId| {
            let file = self.files.file_of(*id);
            let lead = self.files.edits[*id].lead(file).filter(|(side, ..)| *side == Side::New);
            let header =
                lead.and_then(|(_, outline, it)| file.edit_of.new[outline.function_of(it)?]);
            header.is_some_and(|it| !self.files.edits[it].is_in_place())
        };
        self.files.edits.keys().filter(is_in_added_function).map(|it| &*self.records[it].change.id)
    }

    /// The account of every edit, once each pair of builds has been through [`SourceEdits::compare`].
    pub fn accounts(&self) -> Accounts {
        accounts::settle(&self.files, &self.records)
    }

    fn renumber(&self, diff: &mut Diff, found: Attribution, by_code: &BTreeSet<EditId>) {
        let of_nodes = found.functions.iter().flat_map(|it| &it.differences).map(|it| it.cause);
        let of_seeds = diff.all_seeds().map(|(side, it)| found.cause_of(side, it));
        let causes: BTreeSet<Cause> = of_nodes.chain(of_seeds).flatten().collect();
        let mut changes = PrimaryMap::<ChangeId, Change>::new();
        let ids: FxHashMap<Cause, ChangeId> =
            FxHashMap::from_iter(causes.into_iter().map(|cause| {
                let change = match cause {
                    Cause::Edit(edit) => self.records[edit].change.clone(),
                    Cause::Unknown(change) => diff.changes[change].clone(),
                    Cause::Tests => Change {
                        id: TEST_CODE.to_owned(),
                        name: Some("tests".to_owned()),
                        ..Change::default()
                    },
                };
                (cause, changes.push(change))
            }));

        for side in Side::BOTH {
            for seed in &mut diff.seeds[side] {
                seed.change = ids[&found.cause_of(side, seed).expect("every change has a cause")];
            }
        }
        diff.unpaired = BTreeMap::new();
        for function in found.functions {
            let matched = match function.ids {
                Both { old: Some(old), new: Some(_) } => diff.edited.entry(old).or_default(),
                ids => {
                    let (side, &id) = ids.iter().next().expect("one build has the function");
                    diff.unpaired.entry((side, id)).or_default()
                }
            };
            if let Some(own) = function.matched {
                *matched = own;
            }
            matched.changes = Both::from_fn(|_| SecondaryMap::new());
            for difference in &function.differences {
                for (side, &node) in difference.nodes.iter() {
                    matched.changes[side][node] = difference.cause.map(|it| ids[&it]);
                    matched.incidental[side][node] = !difference.is_own;
                }
            }
            for (branches, edit) in function.anchors {
                matched.rewire(branches, 0, ids[&Cause::Edit(edit)]);
            }
        }
        diff.changes = changes;
        diff.reached_by_code_alone = by_code.iter().map(|&it| ids[&Cause::Edit(it)]).collect();
        diff.test_code = Some(ids.get(&Cause::Tests).copied().into_iter().collect());
    }
}
