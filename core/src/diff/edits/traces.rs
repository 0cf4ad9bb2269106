//! What each edit did to the builds, gathered over all the pairs.

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attribution::{Attributor, Cause, lead};
use super::build::{last_name, plain_name};
use super::edit::{EditId, Nature};
use super::presence::Presence;
use super::project::{Files, Role};
use super::spelling::is_respelling;
use crate::diff::changes::Ids;
use crate::diff::{Change, ChangeKind, Place};
use crate::wasm::source::syntax::StatementKind;
use crate::{Side, digest_of};

pub(super) struct Record {
    /// What the edit is listed as, if it is listed.
    pub change: Change,
    pub trace: Trace,
}

/// Of what different pairs of builds show, the last in this order counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trace {
    NotInBuild,
    /// With the condition that is off.
    NotBuilt(String),
    NotLinked,
    /// It is in the builds, and alters nothing.
    SameCode,
    /// It may be behind differences that another edit was given. One change stands for both.
    Rival(EditId),
    /// Its string is one with another edit's, so a test that reads either reaches both.
    SharesString(EditId),
    /// What it does is in the code of another edit, whose verdict it has.
    CompiledInto(EditId),
    Differs,
}

pub(super) fn records(files: &Files<'_>) -> PrimaryMap<EditId, Record> {
    let mut ids = Ids::default();
    let records = files.edits.iter().map(|(id, edit)| {
        let (file, side) = (files.file_of(id), edit.side());
        let lines = edit.lines[side].expect("an edit has lines on its side");
        let lead = edit.lead(file);
        let function = lead
            .and_then(|(_, outline, it)| outline.statements[outline.function_of(it)?].name.clone());
        let name = lead.and_then(|(_, outline, it)| {
            outline.ancestors(it).find_map(|it| outline.statements[it].name.clone())
        });
        let change = Change {
            id: ids.make(digest_of((file.name(), edit.digest))),
            name: name.filter(|_| edit.nature == Nature::Definition),
            place: Place {
                side,
                function,
                file: Some(file.path.clone()),
                line: Some(lines.line),
                offset: None,
            },
            end_line: Some(lines.end_line),
            replaces: edit.lines.old.filter(|_| side == Side::New),
            removed_at: (side == Side::Old)
                .then(|| file.diff.as_ref().map_or(1, |it| it.nearest_line(edit.at.new))),
            ..Change::default()
        };
        Record { change, trace: Trace::NotInBuild }
    });
    records.collect()
}

/// Adds what one pair of builds shows.
pub(super) fn update(records: &mut PrimaryMap<EditId, Record>, pair: &Attributor<'_>) {
    let Attributor { files, diff, found, .. } = pair;
    let (mut differing, mut with_side_effects) = (FxHashSet::default(), FxHashSet::default());
    for function in &found.functions {
        for difference in &function.differences {
            let Some(Cause::Edit(edit)) = difference.cause else { continue };
            let (side, id, _) = lead(function.ids, difference.nodes);
            with_side_effects.extend((!difference.is_own).then_some(edit));
            if differing.insert(edit) {
                let place = &mut records[edit].change.place;
                let name = diff.modules[side].function_name(id);
                place
                    .function
                    .as_mut()
                    .filter(|it| *it == last_name(&name))
                    .into_iter()
                    .for_each(|it| *it = plain_name(&name));
            }
        }
    }
    for (side, seed) in diff.all_seeds() {
        if let Some(Cause::Edit(edit)) = found.cause_of(side, seed)
            && differing.insert(edit)
            && records[edit].trace != Trace::Differs
        {
            let kind = diff.changes[seed.change].kind;
            records[edit].change.kind =
                if kind == ChangeKind::Code { ChangeKind::Data } else { kind };
        }
    }
    for (&edit, lines) in &found.also_at {
        let also_at = &mut records[edit].change.also_at;
        also_at.extend(lines.iter().cloned());
        also_at.sort();
        also_at.dedup();
    }

    let mut users = FxHashMap::<&str, EditId>::default();
    for id in files.edits.keys().filter(|it| differing.contains(it)) {
        let tokens =
            Side::BOTH.into_iter().flat_map(|side| files.edits[id].tokens(files.file_of(id), side));
        tokens.for_each(|token| _ = users.entry(&token.text).or_insert(id));
    }
    let tracer = Tracer { pair, differing, with_side_effects, users };
    let mut traces = files.edits.keys().map(|id| tracer.trace(id)).collect();
    follow_constants(files, &mut traces);
    for (record, trace) in records.values_mut().zip(traces.values()) {
        record.trace = record.trace.clone().max(trace.clone());
    }
}

/// What the compiler evaluates has no code. It takes effect where the definitions that use it do.
fn follow_constants(files: &Files<'_>, traces: &mut PrimaryMap<EditId, Trace>) {
    let mut waiting = FxHashMap::<&str, Vec<EditId>>::default();
    let mut users = Vec::new();
    for (id, edit) in &files.edits {
        let file = files.file_of(id);
        let Some((_, outline, lead)) = edit.lead(file) else { continue };
        let is_in_constant = || {
            outline
                .ancestors(lead)
                .any(|it| outline.statements[it].kind == StatementKind::Declaration)
        };
        let names = match (&traces[id], edit.nature) {
            (Trace::NotLinked, Nature::Code) => Vec::from_iter(outline.constant_function_of(lead)),
            (Trace::SameCode, Nature::Definition) => edit.defined_names(file),
            (Trace::Differs, _) if is_in_constant() => {
                users.push((id, id));
                continue;
            }
            (&Trace::CompiledInto(host), _) if is_in_constant() => {
                users.push((id, host));
                continue;
            }
            _ => continue,
        };
        names.into_iter().for_each(|name| waiting.entry(name).or_default().push(id));
    }
    while let Some((user, host)) = users.pop() {
        let (edit, file) = (&files.edits[user], files.file_of(user));
        let names = edit.tokens(file, edit.side());
        for used in names.filter_map(|it| waiting.remove(it.text.as_str())).flatten() {
            traces[used] = Trace::CompiledInto(host);
            users.push((used, host));
        }
    }
}

struct Tracer<'a> {
    pair: &'a Attributor<'a>,
    differing: FxHashSet<EditId>,
    /// The edits that were also given code from unedited lines.
    with_side_effects: FxHashSet<EditId>,
    /// For each word, the first edit that has it and made a difference.
    users: FxHashMap<&'a str, EditId>,
}

impl Tracer<'_> {
    fn trace(&self, id: EditId) -> Trace {
        let Attributor { files, causes, found, .. } = self.pair;
        let (edit, file) = (&files.edits[id], files.file_of(id));
        if self.differing.contains(&id) {
            return Trace::Differs;
        }
        let sharing = found.strings.values().filter(|it| it.contains(&id));
        if let Some(first) = sharing.map(|it| it[0]).min() {
            return Trace::SharesString(first);
        }
        let rival = found
            .rivals
            .get(&id)
            .filter(|it| self.differing.contains(it))
            .map(|&it| Trace::Rival(it));
        let presence = match edit.nature {
            Nature::Code | Nature::Definition | Nature::Inert => causes.presence(id),
            Nature::Input if file.role == Role::Build => Presence::Present,
            Nature::Input => Presence::NotInBuild,
            Nature::Layout | Nature::Test | Nature::Outside => return Trace::NotInBuild,
        };
        let trace = match presence {
            Presence::NotBuilt { condition, .. } => Trace::NotBuilt(condition),
            Presence::NotInBuild => rival.unwrap_or(Trace::NotInBuild),
            Presence::NotLinked => Trace::NotLinked,
            Presence::Present => match (self.host(id), rival) {
                (Some(host), _) => Trace::CompiledInto(host),
                (None, Some(rival)) => rival,
                // A string that differs and is in neither build was dropped with the code for it.
                _ if edit.nature == Nature::Code
                    && edit.is_in_place()
                    && edit.alters_string(file) =>
                {
                    Trace::NotLinked
                }
                _ => Trace::SameCode,
            },
        };
        let is_absent = matches!(trace, Trace::NotBuilt(_) | Trace::NotLinked);
        match is_absent && is_respelling(edit, file, files.project.features) {
            true => Trace::SameCode,
            false => trace,
        }
    }

    /// The edit whose differences may include those of one that has none.
    fn host(&self, id: EditId) -> Option<EditId> {
        let Attributor { files, builds, .. } = self.pair;
        let (edit, file) = (&files.edits[id], files.file_of(id));
        let (side, outline, statement) = edit.lead(file)?;
        if edit.nature == Nature::Definition {
            return edit.defined_names(file).into_iter().find_map(|it| self.users.get(it).copied());
        }
        let function = outline.function_of(statement).filter(|_| edit.nature == Nature::Code)?;
        let mut others = files.edits_within(file, side, outline.lines(function));
        others.retain(|it| self.differing.contains(it));
        let has_own_code = builds[side].has_exact_lines()
            && edit.lines[side].is_some_and(|it| builds[side].has_code(file, it.numbers()));
        if has_own_code && !others.iter().any(|it| self.with_side_effects.contains(it)) {
            return None;
        }
        // One in the same block and arm is reached by the same tests.
        let block = |statement| match outline.statements[statement].kind {
            StatementKind::Function => Some(statement),
            _ => outline.statements[statement].parent,
        };
        others.into_iter().min_by_key(|&other| {
            let other = &files.edits[other];
            let statements = &other.statements[side];
            let is_beside = statements
                .iter()
                .any(|&it| block(it) == block(statement) && outline.is_straight(it, statement));
            let levels_up = outline.ancestors(statement).position(|it| statements.contains(&it));
            (!is_beside, levels_up.unwrap_or(usize::MAX), other.at[side].abs_diff(edit.at[side]))
        })
    }
}
