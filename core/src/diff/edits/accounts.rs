//! The list of changes and the account of every hunk, from what the edits did to the builds.

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::{Edit, EditId, Nature};
use super::project::{File, Files};
use super::traces::{Record, Trace};
use super::{Account, AccountedHunk, Excuse};
use crate::Side;
use crate::diff::{Change, FileLine, Why};
use crate::wasm::source::syntax::StatementKind;

pub struct Accounts {
    /// In the order of files and lines.
    pub changes: Vec<ListedChange>,
    pub hunks: Vec<AccountedHunk>,
}

pub struct ListedChange {
    pub change: Change,
    /// The id of the change in the builds whose verdict it has: its own, unless it has no code.
    pub judged_as: String,
    pub excuse: Option<Excuse>,
}

pub(super) fn settle(files: &Files<'_>, records: &PrimaryMap<EditId, Record>) -> Accounts {
    let mut rivals = FxHashMap::<EditId, Vec<FileLine>>::default();
    // An edit that stands for others is excused only if they all are.
    let excuse = |id: EditId| Excuse::of(files, id, &records[id].trace);
    let mut unexcused = FxHashSet::default();
    for (id, Record { change, trace }) in records {
        if let Trace::Rival(other) = trace {
            unexcused.extend((excuse(id) != excuse(*other)).then_some(*other));
        }
        if let (Trace::Rival(other), Some(lines)) = (trace, change.current_lines()) {
            let file = change.place.file.clone().unwrap_or_default();
            rivals.entry(*other).or_default().push(FileLine { file, line: lines.line });
        }
    }
    let mut accounts = Accounts { changes: Vec::new(), hunks: Vec::new() };
    for file in &files.edited {
        let diff = file.diff.as_ref().expect("an edited file has a diff");
        let mut of_hunks = vec![Account::NotInBuild; diff.hunks.len()];
        // Where the first of the absent edits in each function and hunk is listed.
        let mut absent = FxHashMap::default();
        // Only an edit that has code of its own has learned its function's full name.
        let function_of = |id: EditId| {
            let (side, outline, lead) = files.edits[id].lead(file)?;
            Some((side, outline.function_of(lead)?))
        };
        let mut full_names = FxHashMap::<_, &Option<String>>::default();
        for &id in file.edits.iter().filter(|&&it| records[it].trace == Trace::Differs) {
            let name = &records[id].change.place.function;
            let known = full_names.entry(function_of(id)).or_insert(name);
            *known = std::cmp::max_by_key(*known, name, |it| it.as_ref().map(String::len));
        }
        for &id in &file.edits {
            let (edit, Record { change, trace }) = (&files.edits[id], &records[id]);
            let account = account(edit, file, trace);
            edit.hunks(diff).for_each(|it| of_hunks[it] = of_hunks[it].min(account));
            let mut listed =
                ListedChange { change: change.clone(), judged_as: change.id.clone(), excuse: None };
            if let Some(&name) = full_names.get(&function_of(id)) {
                listed.change.place.function.clone_from(name);
            }
            match trace {
                Trace::Differs => {
                    _ = listed.change.also_at.splice(..0, rivals.remove(&id).unwrap_or_default())
                }
                Trace::SharesString(host) | Trace::CompiledInto(host) => {
                    listed.judged_as = records[*host].change.id.clone();
                }
                Trace::NotLinked => listed.change.why = Some(Why::NotLinked),
                Trace::NotBuilt(condition) => {
                    (listed.change.why, listed.change.condition) =
                        (Some(Why::NotBuilt), Some(condition.clone()));
                }
                Trace::NotInBuild | Trace::SameCode | Trace::Rival(_) => continue,
            }
            listed.excuse = excuse(id).filter(|_| !unexcused.contains(&id));
            let scope = change.place.function.as_ref().or(change.name.as_ref());
            let key = listed
                .change
                .why
                .map(|_| (scope, edit.hunks(diff).next(), listed.change.condition.clone()));
            let next = accounts.changes.len();
            match accounts.changes.get_mut(key.map_or(next, |it| *absent.entry(it).or_insert(next)))
            {
                Some(first) => {
                    widen(&mut first.change, &listed.change);
                    first.excuse = first.excuse.filter(|&it| Some(it) == listed.excuse);
                }
                None => accounts.changes.push(listed),
            }
        }
        accounts.hunks.extend(diff.hunks.iter().zip(of_hunks).map(|(hunk, account)| {
            let line = diff.nearest_line(hunk.new.start);
            AccountedHunk {
                file: file.path.clone(),
                line,
                end_line: line.max(hunk.new.end - 1),
                account,
                lines: Vec::new(),
            }
        }));
    }
    accounts
}

fn account(edit: &Edit, file: &File, trace: &Trace) -> Account {
    // A hunk that is inert as a whole has only moved items.
    let is_structure = || match edit.lead(file) {
        Some((_, outline, it)) => outline.statements[it].kind == StatementKind::Structure,
        None => edit.nature == Nature::Inert,
    };
    match (trace, edit.nature) {
        (Trace::NotInBuild, Nature::Layout) => Account::NoCode,
        (Trace::NotInBuild, Nature::Test) => Account::TestCode,
        (Trace::NotInBuild, _) => Account::NotInBuild,
        (Trace::SameCode, _) if is_structure() => Account::NoCode,
        (Trace::SameCode, _) => Account::SameCode,
        _ => Account::Change,
    }
}

/// Makes a change cover the lines of another too.
fn widen(change: &mut Change, other: &Change) {
    let lines_on = |side: Side| {
        let of = |it: &Change| {
            if it.place.side == side {
                it.lines()
            } else {
                it.replaces.filter(|_| side == Side::Old)
            }
        };
        of(change).into_iter().chain(of(other)).reduce(|left, right| left.with(right))
    };
    let (old, new) = (lines_on(Side::Old), lines_on(Side::New));
    if new.is_some() {
        (change.place.side, change.replaces, change.removed_at) = (Side::New, old, None);
    }
    (change.place.line, change.end_line) = new.or(old).map(|it| (it.line, it.end_line)).unzip();
}
