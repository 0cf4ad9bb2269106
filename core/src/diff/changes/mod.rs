//! Groups differences into changes, one for each source edit, and names them.

mod blame;
mod code;
mod consequences;
mod data;
mod grouping;
mod hunks;
mod interface;
mod objects;
mod owners;
mod state;
mod unpaired;

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use self::objects::Objects;
use self::owners::{Lead, Owners};
use super::builds::Builds;
use super::code::Comparison;
use super::constants::GlobalValues;
use super::data::Statics;
use super::{BodyMatch, ChangeId, Seed, State};
use crate::diff::site::OwnCode;
use crate::diff::{Change, ChangeKind, Place};
use crate::wasm::module::FuncId;
use crate::wasm::source::FileId;
use crate::{Both, Side, digest_of};

const ID_DIGITS: usize = 6;

pub(super) struct Found {
    pub changes: PrimaryMap<ChangeId, Change>,
    pub seeds: Both<Vec<Seed>>,
    pub own_code: Both<OwnCode>,
    pub edited: FxHashMap<FuncId, BodyMatch>,
    pub unpaired: BTreeMap<(Side, FuncId), BodyMatch>,
}

/// A change that has no id yet.
struct Draft {
    kind: ChangeKind,
    name: Option<String>,
    place: Place,
    /// What the id is made from: a name and a digest that no rebuild alters.
    anchor: String,
    digest: u64,
}

struct Finder<'a> {
    builds: &'a Builds<'a>,
    statics: &'a Statics,
    editable_files: Both<SecondaryMap<FileId, bool>>,
    owners: Owners<'a>,
    drafts: PrimaryMap<ChangeId, Draft>,
    /// Of the changes that have more lines than one.
    end_lines: SecondaryMap<ChangeId, Option<u32>>,
    on_line: FxHashMap<(Side, String, u32), ChangeId>,
    objects: Objects<'a>,
    /// What each global is to the expressions that name it. An object is itself, whatever it holds.
    global_values: Both<GlobalValues>,
    /// The change of each seeded range of the first memory, by the range's end.
    seeded_ends: Both<BTreeMap<u64, ChangeId>>,
    found: Found,
}

pub(super) fn find(
    builds: &Builds<'_>,
    statics: &Statics,
    edited: Vec<(Both<FuncId>, Comparison)>,
    own_code: Both<OwnCode>,
) -> Found {
    let editable_files = blame::editable_files(builds.modules, &own_code);
    let found = Found {
        changes: PrimaryMap::new(),
        seeds: Both::default(),
        own_code,
        edited: FxHashMap::default(),
        unpaired: BTreeMap::new(),
    };
    let mut finder = Finder {
        builds,
        statics,
        editable_files,
        owners: Owners::new(builds, statics),
        drafts: PrimaryMap::new(),
        end_lines: SecondaryMap::new(),
        on_line: FxHashMap::default(),
        objects: Objects::new(builds, &statics.differences),
        global_values: Both::from_fn(|side| {
            builds.values_of_globals(side, |id, global| {
                let is_opaque = global.import.is_some() || global.init.makes_objects();
                is_opaque.then(|| digest_of(builds.items.globals.identity(side, id) + 1))
            })
        }),
        seeded_ends: Both::default(),
        found,
    };

    // What can lead to other things comes before them, and takes them in.
    finder.code(edited);
    finder.unpaired_functions();
    finder.exports();
    finder.globals();
    finder.anchored_data();
    let unowned = finder.owned_data();
    finder.tables();
    finder.imports();
    for side in Side::BOTH {
        let functions = builds.modules[side].functions.keys();
        functions.for_each(|function| finder.owners.spread(side, Lead::Function(function), None));
    }
    finder.loose_data(unowned);
    finder.memories();
    finder.passive_segments();
    finder.stray_segments();

    let mut ids = Ids::default();
    let changes =
        finder.drafts.into_iter().map(|(id, Draft { kind, name, place, anchor, digest })| Change {
            id: ids.make(digest_of((kind as u8, anchor, digest))),
            kind,
            name,
            place,
            end_line: finder.end_lines[id],
            ..Change::default()
        });
    Found { changes: changes.collect(), ..finder.found }
}

#[derive(Default)]
pub(super) struct Ids {
    taken: FxHashSet<u64>,
    attempts: FxHashMap<u64, u32>,
}

impl Ids {
    /// Like edits to one function are told apart by their order.
    pub fn make(&mut self, digest: u64) -> String {
        let attempt = self.attempts.entry(digest).or_default();
        loop {
            *attempt += 1;
            let digits = ID_DIGITS + self.taken.len() / (1 << 20);
            let id = digest_of((digest, *attempt)) >> (64 - 4 * digits.min(16));
            if self.taken.insert(id) {
                return format!("{id:0digits$x}");
            }
        }
    }
}

impl Finder<'_> {
    /// Adds a change, unless its line has one already.
    fn add_on_line(&mut self, draft: Draft) -> ChangeId {
        match (&draft.place.file, draft.place.line) {
            (Some(file), Some(line)) => {
                let entry = self.on_line.entry((draft.place.side, file.clone(), line));
                *entry.or_insert_with(|| self.drafts.push(draft))
            }
            _ => self.drafts.push(draft),
        }
    }

    fn seed(&mut self, side: Side, change: ChangeId, state: State) {
        self.found.seeds[side].push(Seed { change, state });
    }

    fn seed_both(&mut self, change: ChangeId, state: impl Fn(Side) -> State) {
        Side::BOTH.into_iter().for_each(|side| self.seed(side, change, state(side)));
    }

    fn place_in_text(&self, side: Side, line: Option<&u32>) -> Place {
        let file = line.map(|_| self.builds.modules[side].name.clone());
        Place { side, file, line: line.copied(), ..Place::default() }
    }
}

/// Joins numbers that follow each other into ranges.
pub(super) fn runs(numbers: impl Iterator<Item = u64>) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some(last) if last.end == number => last.end += 1,
            _ => runs.push(number..number + 1),
        }
    }
    runs
}
