//! Gives every difference between one pair of builds to the edit that it follows from.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Base;
use super::build::{Build, Origin, last_name};
use super::causes::{Area, Causes};
use super::edit::{Edit, EditId, Nature};
use super::presence::Presence;
use super::project::{Files, Role};
use super::strings;
use crate::diff::{BodyMatch, Change, ChangeId, Diff, FileLine, Pairing, Seed, State, SuspectId};
use crate::wasm::ir::NodeId;
use crate::wasm::module::FuncId;
use crate::wasm::source::syntax::StatementKind;
use crate::wasm::source::{Package, is_library_path};
use crate::{Both, Side};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cause {
    Edit(EditId),
    /// No edit can explain it, as when a build is not reproducible. It stays the change that it was.
    Unknown(ChangeId),
    Tests,
}

#[derive(Default)]
pub(super) struct Attribution {
    pub functions: Vec<Function>,
    /// What the seeds of each change in the binary go to.
    pub seeds: SecondaryMap<ChangeId, Option<Cause>>,
    /// The seeds that go to edited strings instead. Where there are several, the first gets the seed.
    pub strings: FxHashMap<(Side, State), Vec<EditId>>,
    /// For an edit that cannot be told from another as the cause of something, that other edit.
    pub rivals: FxHashMap<EditId, EditId>,
    pub also_at: BTreeMap<EditId, BTreeSet<FileLine>>,
}

impl Attribution {
    pub fn cause_of(&self, side: Side, seed: &Seed) -> Option<Cause> {
        let owners = self.strings.get(&(side, seed.state.clone()));
        owners.map(|it| Cause::Edit(it[0])).or(self.seeds[seed.change])
    }
}

/// A function and its partner, with the nodes that differ or that come from an edit.
pub(super) struct Function {
    pub ids: Both<Option<FuncId>>,
    /// How the nodes match, where the diff did not say.
    pub matched: Option<BodyMatch>,
    pub differences: Vec<Difference>,
    /// Partners that do not differ, and through which a test reaches an edit all the same.
    pub anchors: Vec<(Both<NodeId>, EditId)>,
}

impl Function {
    fn new(ids: Both<Option<FuncId>>, differences: Vec<Difference>) -> Function {
        Function { ids, matched: None, differences, anchors: Vec::new() }
    }
}

/// One node, or two partners.
pub(super) struct Difference {
    pub nodes: Both<Option<NodeId>>,
    /// The change that the binaries alone put it in.
    group: Option<ChangeId>,
    pub cause: Option<Cause>,
    /// Whether it is the edit's own code, and does not just follow from it.
    pub is_own: bool,
}

pub(super) struct Attributor<'a> {
    pub files: &'a Files<'a>,
    pub diff: &'a Diff,
    pub builds: Both<&'a Build<'a>>,
    pub base: Base,
    pub causes: Causes<'a>,
    pub found: Attribution,
    candidates: FxHashMap<Area, Option<Cause>>,
}

impl<'a> Attributor<'a> {
    pub fn new(
        files: &'a Files<'a>,
        diff: &'a Diff,
        builds: Both<&'a Build<'a>>,
        base: Base,
    ) -> Attributor<'a> {
        let (causes, (found, candidates)) = (Causes::new(files, builds), Default::default());
        Attributor { files, diff, builds, base, causes, found, candidates }
    }

    /// The suspects that lie where a literal was edited, if that edit shows no other difference.
    pub fn edited_suspects(mut self) -> Vec<SuspectId> {
        self.edited_functions();
        let alters_literal = |id: EditId| {
            let edit = &self.files.edits[id];
            edit.is_in_place()
                && !self.causes.traced.contains(&id)
                && edit.alters_literal(self.files.file_of(id))
        };
        let wanted = FxHashSet::from_iter(self.files.edits.keys().filter(|&it| alters_literal(it)));
        let described = if wanted.is_empty() { Vec::new() } else { self.diff.described_suspects() };
        let is_edited = |suspect: &Change| {
            let origins = Vec::from_iter(self.origin_of(suspect));
            let own = self.causes.edited_statement(&origins).map(|(edit, _)| edit);
            own.into_iter()
                .chain(self.causes.named_definitions(&origins))
                .any(|it| wanted.contains(&it))
        };
        self.diff
            .suspects
            .keys()
            .zip(&described)
            .filter(|(_, it)| is_edited(it))
            .map(|it| it.0)
            .collect()
    }

    pub fn run(&mut self) {
        let mut functions = self.edited_functions();
        functions.extend(self.functions_of_one_build());
        let with_nodes: FxHashSet<ChangeId> =
            functions.iter().flat_map(|it| &it.differences).filter_map(|it| it.group).collect();
        let of_strings = self.edited_strings();
        let is_open = |id: &ChangeId| !with_nodes.contains(id) && !of_strings.contains(id);
        let data = Vec::from_iter(self.diff.changes.iter().filter(|(id, _)| is_open(id)));
        for &(id, change) in &data {
            let origins = Vec::from_iter(self.origin_of(change));
            self.found.seeds[id] = self.direct(&origins, true).map(|(cause, _)| cause);
        }

        // Only now is it known which edits have left no trace, and so may be behind the rest.
        for function in &mut functions {
            self.follow_neighbours(function);
        }
        for function in &mut functions {
            let mut known = FxHashMap::default();
            for difference in function.differences.iter_mut().filter(|it| it.cause.is_none()) {
                let (side, id, node) = lead(function.ids, difference.nodes);
                let origins = self.builds[side].origins(id, node);
                let line = origins.first().map(|it| it.position.0);
                let cause = *known.entry((difference.group, side, line)).or_insert_with(|| {
                    self.indirect_for_code(side, id, origins.first(), difference.group)
                });
                difference.cause = Some(cause);
            }
        }
        for &(id, change) in &data {
            if self.found.seeds[id].is_none() {
                self.found.seeds[id] = Some(self.indirect_for_data(id, change));
            }
        }
        self.finish(functions, &data);
    }

    /// Gives the changes that are nothing but edited strings.
    fn edited_strings(&mut self) -> FxHashSet<ChangeId> {
        self.found.strings = strings::owners(self.files, self.diff);
        self.causes.traced.extend(self.found.strings.values().flatten());
        let mut is_whole = FxHashMap::default();
        for (side, seed) in self.diff.all_seeds() {
            *is_whole.entry(seed.change).or_insert(true) &=
                self.found.strings.contains_key(&(side, seed.state.clone()));
        }
        is_whole.into_iter().filter(|it| it.1).map(|it| it.0).collect()
    }

    fn edited_functions(&mut self) -> Vec<Function> {
        let diff = self.diff;
        let edited = diff.functions.iter().filter(|it| diff.is_edited(Side::Old, it.old));
        edited.map(|ids| self.compare(ids, &diff.body_match(ids))).collect()
    }

    fn compare(&mut self, ids: Both<FuncId>, matched: &BodyMatch) -> Function {
        let bodies = Both::from_fn(|side| self.builds[side].module.body(ids[side]));
        let is_generated = self.is_generated_main(Side::New, ids.new);
        let mut differences = Vec::new();
        for nodes in matched.merged(bodies) {
            if !nodes.iter().any(|(side, &node)| matched.is_edited(bodies, side, node)) {
                continue;
            }
            let group = nodes.iter().find_map(|(side, &node)| matched.changes[side][node]);
            let origins =
                |side: Side| nodes[side].map(|node| self.builds[side].origins(ids[side], node));
            let origins =
                Vec::from_iter([Side::New, Side::Old].into_iter().filter_map(origins).flatten());
            let direct = if is_generated { None } else { self.direct(&origins, true) };
            let (cause, is_own) = (direct.map(|it| it.0), direct.is_some_and(|it| it.1));
            if let Some(group) = group {
                self.found.seeds[group] = self.found.seeds[group].or(cause);
            }
            differences.push(Difference { nodes, group, cause, is_own });
        }
        Function::new(ids.map(Some), differences)
    }

    /// Nothing in these differs from anything, but to run their edited statements is to reach those.
    fn functions_of_one_build(&mut self) -> Vec<Function> {
        let diff = self.diff;
        let mut functions = Vec::new();
        let sides = if self.base == Base::Missing { &[Side::New][..] } else { &Side::BOTH };
        for &side in sides {
            let module = self.builds[side].module;
            for id in module.functions.keys().filter(|&it| module.functions[it].import.is_none()) {
                let is_alone = match self.base {
                    Base::Missing => diff.own_code[side].has_function(module, id),
                    _ => diff.functions.partner(side, id).is_none(),
                };
                if !is_alone || self.is_generated_main(side, id) {
                    continue;
                }
                let differences =
                    Vec::from_iter(module.body(id).instructions().filter_map(|node| {
                        let (cause, is_own) =
                            self.direct(&self.builds[side].origins(id, node), false)?;
                        Some(Difference {
                            nodes: Both::only(side, node),
                            group: None,
                            cause: Some(cause),
                            is_own,
                        })
                    }));
                if !differences.is_empty() {
                    let function = Function::new(Both::only(side, id), differences);
                    functions.push(if self.base == Base::Missing {
                        self.set_apart(id, function)
                    } else {
                        function
                    });
                }
            }
        }
        functions
    }

    /// A module that has no base is compared with itself. Each side then runs its own copy of the
    /// edited statements, which shows who reaches them.
    fn set_apart(&mut self, id: FuncId, function: Function) -> Function {
        let body = self.builds.new.module.body(id);
        let edited: FxHashSet<_> =
            function.differences.iter().filter_map(|it| it.nodes.new).collect();
        let is_shared = |it: &NodeId| !edited.contains(it) || body.nodes[*it].op.is_label();
        let mut nodes = Pairing::default();
        nodes.extend(body.instructions().filter(is_shared).map(|it| Both { old: it, new: it }));
        let matched = BodyMatch::new(Both { old: body, new: body }, nodes, |_, _| true);
        let compared = self.compare(Both { old: id, new: id }, &matched);
        Function { matched: Some(matched), ..compared }
    }

    /// The cause of what lies on an edited statement, or on one that names an edited definition.
    fn direct(&mut self, origins: &[Origin], is_known_to_differ: bool) -> Option<(Cause, bool)> {
        let (edit, is_own) = self.causes.edited_statement(origins).or_else(|| {
            let mut named = self.causes.named_definitions(origins);
            named.retain(|&it| is_known_to_differ || self.files.edits[it].is_in_place());
            Some((self.one_of(&named)?, true))
        })?;
        self.causes.traced.insert(edit);
        Some((Cause::Edit(edit), is_own))
    }

    fn one_of(&mut self, candidates: &[EditId]) -> Option<EditId> {
        let (&first, others) = candidates.split_first()?;
        others.iter().for_each(|&other| _ = self.found.rivals.entry(other).or_insert(first));
        Some(first)
    }

    /// An edit makes the compiler move, copy and renumber the code around it.
    fn follow_neighbours(&mut self, function: &mut Function) {
        let mut placed = FxHashMap::<Option<ChangeId>, Vec<(usize, Cause)>>::default();
        for (index, difference) in function.differences.iter().enumerate() {
            for key in BTreeSet::from([None, difference.group]) {
                placed.entry(key).or_default().extend(difference.cause.map(|it| (index, it)));
            }
        }
        for (index, difference) in function.differences.iter_mut().enumerate() {
            let nearest = |key| {
                let placed = &placed[&key];
                let next = placed.partition_point(|it| it.0 < index);
                let around = &placed[next.saturating_sub(1)..placed.len().min(next + 1)];
                around.iter().min_by_key(|it| it.0.abs_diff(index)).map(|it| it.1)
            };
            let (side, id, node) = lead(function.ids, difference.nodes);
            let origins = || self.builds[side].origins(id, node);
            // The compiler may have credited an edit's code to another line of its function,
            // or to the call through which it was inlined.
            let untraced = || {
                let is_untraced = |it| self.is_product(it) && !self.causes.traced.contains(&it);
                let of_origin = |it| {
                    self.causes.nearest(it, is_untraced).or_else(|| self.causes.inlined_at(it))
                };
                origins().iter().find_map(of_origin).map(Cause::Edit)
            };
            let edited_test =
                || origins().first().filter(|it| self.is_in_edited_test(it)).map(|_| Cause::Tests);
            difference.cause = (difference.cause)
                .or_else(|| nearest(difference.group))
                .or_else(untraced)
                .or_else(edited_test)
                .or_else(|| nearest(None));
        }
        for difference in &function.differences {
            if let Some(group) = difference.group {
                self.found.seeds[group] = self.found.seeds[group].or(difference.cause);
            }
        }
    }

    fn indirect_for_code(
        &mut self,
        side: Side,
        function: FuncId,
        origin: Option<&Origin>,
        group: Option<ChangeId>,
    ) -> Cause {
        let group = group.expect("a node that no change held lies beside one of an edit");
        let (module, place) = (self.builds[side].module, &self.diff.changes[group].place);
        // Library code was put in one group with the own code that leads to it.
        let origin = origin.cloned().or_else(|| self.origin_of(&self.diff.changes[group]));
        let is_go_test_main = place.file.as_ref().is_some_and(|it| it.ends_with("_testmain.go"));
        let area = match place.file.as_deref().filter(|it| is_library_path(it)) {
            // It holds nothing but the list of tests.
            _ if self.is_generated_main(side, function) || is_go_test_main => {
                self.found.seeds[group].get_or_insert(Cause::Tests);
                return Cause::Tests;
            }
            _ if origin.as_ref().is_some_and(|it| self.may_be_test_of_one_build(it)) => Area::Test,
            Some(path) if Package::of(path).is_some() => Area::Dependency,
            Some(_) => Area::Library,
            None => Area::Other,
        };
        let by_name = |this: &mut Self| {
            let name = module.given_name(function).filter(|_| !module.has_source_lines())?;
            this.one_of(&this.causes.in_function_named(&name)).map(Cause::Edit)
        };
        let cause = (self.found.seeds[group])
            .or_else(|| self.near(origin.as_ref()?, false))
            .or_else(|| by_name(self))
            .or_else(|| self.unclear(area))
            .unwrap_or(Cause::Unknown(group));
        *self.found.seeds[group].get_or_insert(cause)
    }

    fn indirect_for_data(&mut self, id: ChangeId, change: &Change) -> Cause {
        let origin = self.origin_of(change);
        // Data is placed at one of its users, so that a test uses it proves nothing.
        let origin = origin.filter(|it| !it.is_in_test());
        let exported =
            change.name.as_ref().and_then(|it| self.causes.in_function_named(it).first().copied());
        let is_in_package = change.place.file.as_deref().and_then(Package::of).is_some();
        origin
            .and_then(|it| self.near(&it, true))
            .or(exported.map(Cause::Edit))
            .or_else(|| self.unclear(if is_in_package { Area::Dependency } else { Area::Data }))
            .unwrap_or(Cause::Unknown(id))
    }

    /// A cause in the same function or type, or among what that function names.
    fn near(&mut self, origin: &Origin, is_data: bool) -> Option<Cause> {
        if self.is_in_edited_test(origin) {
            return Some(Cause::Tests);
        }
        let is_wanted = |it| self.is_product(it) && !(is_data && self.causes.is_in_neighbour(it));
        let is_untraced = |it| is_wanted(it) && !self.causes.traced.contains(&it);
        let is_inert = |it: EditId| self.files.edits[it].nature == Nature::Inert;
        let within = self.causes.nearest(origin, is_untraced);
        let within = within.or_else(|| self.causes.nearest(origin, is_wanted));
        let inert = self.causes.nearest(origin, is_inert);
        within
            .or_else(|| self.one_of(&self.causes.named_by_function(origin)))
            .or(inert)
            .map(Cause::Edit)
    }

    fn unclear(&mut self, area: Area) -> Option<Cause> {
        if !self.candidates.contains_key(&area) {
            let (candidates, are_tests_likelier) = self.causes.candidates(area);
            let is_test = |it: &Edit| it.nature == Nature::Test;
            let cause = match are_tests_likelier
                && self.files.edits.values().any(is_test)
                && (self.base == Base::OwnTests || area == Area::Test || candidates.is_empty())
            {
                true => Some(Cause::Tests),
                false => self.one_of(&candidates).map(Cause::Edit),
            };
            self.candidates.insert(area, cause);
        }
        self.candidates[&area]
    }

    fn finish(&mut self, mut functions: Vec<Function>, data: &[(ChangeId, &Change)]) {
        let differences = functions.iter().flat_map(|it| &it.differences);
        let with_own_code: FxHashSet<_> =
            differences.filter(|it| it.is_own).map(|it| it.cause).collect();
        for function in &mut functions {
            for difference in &mut function.differences {
                let Some(Cause::Edit(edit)) = difference.cause else {
                    difference.is_own = true;
                    continue;
                };
                // A rewritten `match` may have had arms with no code but that of their patterns.
                if !with_own_code.contains(&difference.cause)
                    && let Some(rewrite) = self.rewrite_around_arm(edit)
                {
                    difference.cause = Some(Cause::Edit(rewrite));
                    continue;
                }
                // An edit that has no code of its own is reached where its effects are.
                difference.is_own |=
                    !with_own_code.contains(&difference.cause) && !self.is_added_label(edit);
                let (side, id, node) = lead(function.ids, difference.nodes);
                let origins = self.builds[side].origins(id, node);
                if self.causes.edited_statement(&origins).is_none() {
                    self.note_line(edit, origins.first());
                }
            }
        }
        for &(id, change) in data {
            if let Some(Cause::Edit(edit)) = self.found.seeds[id] {
                self.note_line(edit, self.origin_of(change).as_ref());
            }
        }
        self.found.functions = functions;
    }

    fn note_line(&mut self, edit: EditId, origin: Option<&Origin>) {
        let line = origin.and_then(|it| {
            Some(FileLine { file: it.file.path.clone(), line: it.unedited_line()? })
        });
        self.found.also_at.entry(edit).or_default().extend(line);
    }

    fn origin_of(&self, change: &Change) -> Option<Origin> {
        let origin = self.builds[change.place.side].origin_of(&change.place)?;
        Some(origin).filter(|it| {
            !change.place.function.as_ref().is_some_and(|name| is_generated_main(name, it))
        })
    }

    fn is_generated_main(&self, side: Side, function: FuncId) -> bool {
        let build = self.builds[side];
        let name = build.module.function_name(function);
        let mut nodes = name
            .ends_with("::main")
            .then(|| build.module.body(function).instructions())
            .into_iter()
            .flatten();
        nodes
            .find_map(|it| build.origins(function, it).pop())
            .is_some_and(|it| is_generated_main(&name, &it))
    }

    /// A file that holds nothing but today's tests is the same in both builds, so whatever differs in
    /// it was inlined from the product.
    fn may_be_test_of_one_build(&self, origin: &Origin) -> bool {
        origin.is_in_test() && (self.base != Base::TodaysTests || origin.file.role != Role::Test)
    }

    fn is_in_edited_test(&self, origin: &Origin) -> bool {
        let is_test = |it: EditId| self.files.edits[it].nature == Nature::Test;
        self.base == Base::OwnTests
            && origin.is_in_test()
            && self.causes.nearest(origin, is_test).is_some()
    }

    fn is_product(&self, edit: EditId) -> bool {
        matches!(self.files.edits[edit].nature, Nature::Code | Nature::Definition)
            && !matches!(self.causes.presence(edit), Presence::NotBuilt { .. })
    }

    /// For a deleted arm or `case`, the edit that took the place of its whole `match` or `switch`.
    fn rewrite_around_arm(&self, id: EditId) -> Option<EditId> {
        let file = self.files.file_of(id);
        let (side, outline, arm) = self.files.edits[id].lead(file)?;
        let around = file.edit_of[side][outline.statements[arm].parent?]?;
        let is_deleted_arm = side == Side::Old && self.is_added_label(id);
        (is_deleted_arm && self.files.edits[around].is_in_place()).then_some(around)
    }

    pub fn is_added_label(&self, id: EditId) -> bool {
        let edit = &self.files.edits[id];
        let lead = edit.lead(self.files.file_of(id)).filter(|_| !edit.is_in_place());
        lead.is_some_and(|(_, outline, it)| outline.statements[it].kind == StatementKind::Label)
    }
}

/// rustc credits the `main` that it writes for a test binary to the first line of the crate.
fn is_generated_main(name: &str, origin: &Origin) -> bool {
    let declared = origin.item().and_then(|(outline, it)| outline.statements[it].name.as_deref());
    name.ends_with("::main") && declared != Some(last_name(name))
}

/// The node that stands for a difference: the new one, where there are two.
pub(super) fn lead(
    ids: Both<Option<FuncId>>,
    nodes: Both<Option<NodeId>>,
) -> (Side, FuncId, NodeId) {
    let mut sides = [Side::New, Side::Old].into_iter();
    sides.find_map(|side| Some((side, ids[side]?, nodes[side]?))).expect("a difference has a node")
}
