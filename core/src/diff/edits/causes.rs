//! Finds the edit that a difference between two builds follows from.
//!
//! The evidence is tried from the strongest down: the difference is on the edited statement; its
//! statement names an edited definition; its function holds an edit; its function names something
//! that was edited. What none of these explains goes to one change for all the candidates.

use std::cell::OnceCell;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::{Build, Origin, last_name};
use super::edit::{EditId, Nature};
use super::excuses::is_metadata;
use super::presence::{Presence, presence};
use super::project::{Files, Role, users_of_names};
use super::statements::only_leads_in;
use crate::wasm::source::syntax::{StatementKind, Token};
use crate::{Both, Side};

/// What a difference is known to lie in, for lack of a cause.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Area {
    /// The toolchain's library, which nobody edits.
    Library,
    Dependency,
    Data,
    Test,
    Other,
}

pub(super) struct Causes<'a> {
    files: &'a Files<'a>,
    builds: Both<&'a Build<'a>>,
    /// The edits of each definition or input file, by every name that leads to it.
    definitions: FxHashMap<&'a str, Vec<EditId>>,
    /// The edits in each function, by its name.
    callees: FxHashMap<&'a str, Vec<EditId>>,
    presences: Vec<OnceCell<Presence>>,
    /// The edits that are known to have made a difference.
    pub traced: FxHashSet<EditId>,
}

impl<'a> Causes<'a> {
    pub fn new(files: &'a Files<'a>, builds: Both<&'a Build<'a>>) -> Causes<'a> {
        let (mut definitions, mut callees) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        let presences = vec![OnceCell::new(); files.edits.len()];
        let presence =
            |id: EditId| presences[id.index()].get_or_init(|| presence(files, builds, id));
        for (id, edit) in &files.edits {
            let file = files.file_of(id);
            let lead = edit.lead(file);
            let is_part = lead.is_some_and(|(_, outline, it)| {
                let parent = outline.statements[it].parent;
                parent.is_some_and(|it| outline.statements[it].kind != StatementKind::Structure)
            });
            match edit.nature {
                Nature::Definition
                    if matches!(
                        presence(id),
                        Presence::NotBuilt { is_known_to_be_off: true, .. }
                    ) => {}
                // Code that was not edited cannot have used an item that only one side has.
                Nature::Definition if edit.is_in_place() || is_part => {
                    definitions.extend(edit.defined_names(file).into_iter().map(|it| (it, id)));
                }
                Nature::Input | Nature::Outside => definitions.push((file.name(), id)),
                Nature::Code if edit.is_in_place() || is_part => {
                    let name = lead.and_then(|(_, outline, it)| {
                        outline.statements[outline.function_of(it)?].name.as_deref()
                    });
                    name.into_iter().for_each(|name| callees.entry(name).or_default().push(id));
                    // A function that only the compiler runs is a constant's definition.
                    let constant =
                        lead.and_then(|(_, outline, it)| outline.constant_function_of(it));
                    let constant = constant.filter(|_| *presence(id) == Presence::NotLinked);
                    definitions.extend(constant.map(|name| (name, id)));
                }
                _ => {}
            }
        }
        let definitions = with_indirect_names(definitions, files, builds.new);
        Causes { files, builds, definitions, callees, presences, traced: FxHashSet::default() }
    }

    /// The edit whose own statement one of the origins is in, and whether to run that code is to
    /// reach the edit. To try an added `case` is not yet to take it.
    pub fn edited_statement(&self, origins: &[Origin]) -> Option<(EditId, bool)> {
        origins.iter().find_map(|origin| {
            let edits = origin.statements().filter_map(|(outline, statement)| {
                let id = origin.file.edit_of[origin.side][statement]?;
                let edit = &self.files.edits[id];
                let is_passed_by = only_leads_in(outline, statement)
                    && outline.statements[statement].kind != StatementKind::Function
                    && !edit.is_in_place();
                matches!(edit.nature, Nature::Code | Nature::Definition)
                    .then_some((id, !is_passed_by))
            });
            edits.min_by_key(|(_, is_own)| !is_own)
        })
    }

    /// The edited definitions and input files that the statement at one of the origins names.
    pub fn named_definitions(&self, origins: &[Origin]) -> Vec<EditId> {
        let of_origin = |origin: &Origin| {
            let tokens = origin.statements().flat_map(|(outline, it)| outline.tokens_of(it));
            Some(named(&self.definitions, tokens)).filter(|it| !it.is_empty())
        };
        origins
            .iter()
            .filter(|_| !self.definitions.is_empty())
            .find_map(of_origin)
            .unwrap_or_default()
    }

    /// Of the edits in the same function or type, the nearest that is wanted.
    pub fn nearest(&self, origin: &Origin, is_wanted: impl Fn(EditId) -> bool) -> Option<EditId> {
        let (outline, item) = origin.item()?;
        let within = self.files.edits_within(&origin.file, origin.side, outline.lines(item));
        let distance =
            |id: &EditId| self.files.edits[*id].at[origin.side].abs_diff(origin.position.0);
        within.into_iter().filter(|&it| is_wanted(it)).min_by_key(distance)
    }

    /// An edit that has left no trace, in a function that the statement at an origin calls.
    pub fn inlined_at(&self, origin: &Origin) -> Option<EditId> {
        let tokens = origin.statements().flat_map(|(outline, it)| outline.tokens_of(it));
        let is_hidden = |it: &EditId| match self.presence(*it) {
            _ if self.traced.contains(it) => false,
            Presence::Present => !self.builds.new.has_exact_lines(),
            // It may have been evaluated while compiling.
            presence => presence == Presence::NotLinked && self.files.edits[*it].is_in_place(),
        };
        named(&self.callees, tokens).into_iter().find(is_hidden)
    }

    /// For code that has no lines: the edits in the functions of its name.
    pub fn in_function_named(&self, name: &str) -> Vec<EditId> {
        self.callees.get(last_name(name)).cloned().unwrap_or_default()
    }

    /// The edited definitions that the whole function at an origin names, or else the edited
    /// functions that it calls.
    pub fn named_by_function(&self, origin: &Origin) -> Vec<EditId> {
        let tokens = origin.item().map_or(&[][..], |(outline, it)| outline.all_tokens_of(it));
        let definitions = named(&self.definitions, tokens);
        if !definitions.is_empty() {
            return definitions;
        }
        Vec::from_iter(named(&self.callees, tokens).into_iter().find(|it| self.traced.contains(it)))
    }

    /// The edits that may be behind a difference which nothing else explains: those that are
    /// likeliest. The flag says whether edited tests are likelier still.
    pub fn candidates(&self, area: Area) -> (Vec<EditId>, bool) {
        let rank = |id: EditId| {
            let (edit, file) = (&self.files.edits[id], self.files.file_of(id));
            let is_untraced =
                || !self.traced.contains(&id) && self.presence(id) == Presence::Present;
            let may_be_misplaced = (!self.builds.new.has_exact_lines()
                && !self.has_traced_neighbour(id))
                || (area == Area::Data && edit.alters_literal(file) && !self.is_in_neighbour(id));
            Some(match edit.nature {
                Nature::Input if area == Area::Dependency && file.role == Role::Build => 0,
                Nature::Definition if edit.is_in_place() && is_untraced() => 1,
                Nature::Code if may_be_misplaced && is_untraced() => 1,
                Nature::Code | Nature::Definition if self.traced.contains(&id) => {
                    if area == Area::Library { 2 } else { 4 }
                }
                Nature::Input if is_metadata(edit, file) || file.name() == "Cargo.lock" => 6,
                Nature::Input => 3,
                Nature::Code | Nature::Definition if is_untraced() => 5,
                Nature::Code | Nature::Definition => 6,
                Nature::Inert => 7,
                Nature::Layout | Nature::Outside => 8,
                Nature::Test => return None,
            })
        };
        let ranked = Vec::from_iter(self.files.edits.keys().filter_map(|id| Some((rank(id)?, id))));
        let best = ranked.iter().map(|(rank, _)| *rank).min();
        let mut group =
            Vec::from_iter(ranked.iter().filter(|it| Some(it.0) == best).map(|it| it.1));
        // A lock file only repeats what a manifest says.
        group.sort_by_key(|&it| self.files.file_of(it).name().ends_with(".lock"));
        (group, best.is_none_or(|rank| rank > 2 && (area != Area::Other || rank > 4)))
    }

    /// Go often gives an added assignment no line, and its code to the edit beside it. If it got
    /// some stray data instead, only a test that reads that would reach it.
    pub fn is_in_neighbour(&self, id: EditId) -> bool {
        !self.builds.new.has_exact_lines()
            && !self.files.edits[id].is_in_place()
            && !self.traced.contains(&id)
            && self.has_traced_neighbour(id)
    }

    /// Whether another edit in its function has made a difference, in which its own may be.
    fn has_traced_neighbour(&self, id: EditId) -> bool {
        let file = self.files.file_of(id);
        let lead = self.files.edits[id].lead(file);
        let lines = lead
            .and_then(|(side, outline, it)| Some((side, outline.lines(outline.function_of(it)?))));
        let others = lines.map(|(side, lines)| self.files.edits_within(file, side, lines));
        others.into_iter().flatten().any(|it| self.traced.contains(&it))
    }

    pub fn presence(&self, edit: EditId) -> Presence {
        self.presences[edit.index()].get_or_init(|| presence(self.files, self.builds, edit)).clone()
    }
}

fn named<'a>(
    by_name: &FxHashMap<&str, Vec<EditId>>,
    tokens: impl IntoIterator<Item = &'a Token>,
) -> Vec<EditId> {
    // A string may name a file, as in `include_str!`.
    let name =
        |token: &'a Token| token.text.trim_matches('"').rsplit('/').next().unwrap_or_default();
    let mut seen = FxHashSet::default();
    let edits = tokens.into_iter().filter_map(|it| by_name.get(name(it))).flatten();
    edits.copied().filter(|&it| seen.insert(it)).collect()
}

/// With `const B = A + 1`, the name `B` leads to an edit of `A` too.
fn with_indirect_names<'a>(
    mut pending: Vec<(&'a str, EditId)>,
    files: &'a Files<'a>,
    build: &'a Build<'a>,
) -> FxHashMap<&'a str, Vec<EditId>> {
    let is_wanted = pending.iter().any(|(_, it)| files.file_of(*it).outlines.is_some());
    let sources = is_wanted.then(|| build.source_files().chain(&files.edited));
    let users =
        users_of_names(sources.into_iter().flatten().filter_map(|it| it.outline(Side::New)));
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    // Breadth first, so that a name's own edits come before those that it leads to.
    while !pending.is_empty() {
        for (name, edit) in std::mem::take(&mut pending) {
            let edits = by_name.entry(name).or_default();
            if !edits.contains(&edit) {
                edits.push(edit);
                pending.extend(users.get(name).into_iter().flatten().map(|&it| (it, edit)));
            }
        }
    }
    by_name
}
