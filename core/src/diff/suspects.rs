//! Differences that matching explains only by a guess, such as a number that moved as far as the
//! data did. They are no changes until a run shows that one of them alters an output.

use std::hash::Hash;
use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builds::Builds;
use super::changes::runs;
use super::code::number;
use super::data::Statics;
use super::layout::initial_value;
use super::{Change, ChangeId, ChangeKind, Diff, Evidence, Place, Seed, State};
use crate::wasm::ir::NodeId;
use crate::wasm::module::{FuncId, TableId};
use crate::{Both, Side, digest_of};

crate::ids!(SuspectId);

#[derive(Clone)]
pub enum Suspect {
    /// A constant or an offset, wherever two paired functions have these two in one place.
    Number { functions: Both<FuncId>, numbers: Both<u64> },
    /// Bytes of the first memory.
    Bytes(Both<Range<u64>>),
    /// A global, an export, or slots of the first table.
    State(Both<State>),
}

/// The suspects outside code. `seeds` holds what is already a change.
pub(super) fn in_state(builds: &Builds<'_>, statics: &Statics, seeds: &[Seed]) -> Vec<Suspect> {
    let (modules, layouts) = (builds.modules, builds.layouts());
    let globals = builds.items.globals.iter().filter(|pair| {
        let value =
            |side: Side| initial_value(modules[side], &modules[side].globals[pair[side]].init);
        let values = Both::from_fn(|side| value(side) as u64);
        !values.agree() && statics.judge(builds, values) == Some(Evidence::Guessed)
    });
    let mut states = Vec::from_iter(globals.map(|pair| pair.map(State::Global)));

    // A number that stayed while its slot got another function is taken for an integer.
    let is_guessed =
        builds.marking.evidence().min(builds.relocation_evidence()) == Evidence::Guessed;
    let reused = layouts.old.slots().filter(|&(slot, old)| {
        let new = layouts.new.function_in(slot << layouts.new.facts.block_bits);
        is_guessed && new.is_some_and(|new| !builds.functions.contains(Both { old, new }))
    });
    let slots = runs(reused.map(|(slot, _)| slot)).into_iter();
    states
        .extend(slots.map(|slots| Both::from_fn(|_| State::Table(TableId::new(0), slots.clone()))));

    let mut renamed = Vec::from_iter(modules.old.exports.iter().filter(|&(name, &old)| {
        modules.new.exports.get(name).is_none_or(|&new| !builds.is_same_item(Both { old, new }))
    }));
    renamed.sort_unstable_by_key(|(name, _)| *name);
    states.extend(
        renamed.into_iter().map(|(name, _)| Both::from_fn(|_| State::Export(name.clone()))),
    );

    let changed = FxHashSet::from_iter(seeds.iter().map(|seed| &seed.state));
    let states = states.into_iter().filter(|states| !changed.contains(&states.new));
    statics.suspects.iter().cloned().map(Suspect::Bytes).chain(states.map(Suspect::State)).collect()
}

impl Diff {
    /// The same diff with some suspects as further changes, in the given order.
    pub fn promote(&self, suspects: impl IntoIterator<Item = SuspectId>) -> Diff {
        let mut diff = self.clone();
        let mut in_code = FxHashMap::<Both<FuncId>, FxHashMap<Both<u64>, ChangeId>>::default();
        let mut taken = FxHashSet::from_iter(self.changes.values().map(|it| it.id.clone()));
        let mut promoted = FxHashSet::default();
        for id in suspects {
            promoted.insert(id);
            let (change, states) = (diff.changes.next_key(), self.suspects[id].states(self));
            let mut described = self.describe_suspect(&self.suspects[id]);
            while !taken.insert(described.id.clone()) {
                described.id = short_id(&described.id);
            }
            diff.changes.push(described);
            for (side, state) in states.iter() {
                diff.seeds[side].push(Seed { change, state: state.clone() });
            }
            match &self.suspects[id] {
                Suspect::Number { functions, numbers } => {
                    in_code.entry(*functions).or_default().insert(*numbers, change);
                }
                Suspect::Bytes(bytes) => {
                    diff.addresses.exclude(self.layouts.as_ref().map(|it| &**it), bytes)
                }
                Suspect::State(_) => {}
            }
        }
        for (functions, changes) in in_code {
            diff.promote_numbers(functions, &changes);
        }
        let left = self.suspects.iter().filter(|(id, _)| !promoted.contains(id));
        diff.suspects = left.map(|(_, suspect)| suspect.clone()).collect::<PrimaryMap<_, _>>();
        diff
    }

    /// Each suspect as the change that it would be.
    pub fn described_suspects(&self) -> Vec<Change> {
        let promoted = self.promote(self.suspects.keys()).changes.into_iter();
        promoted.skip(self.changes.len()).map(|(_, change)| change).collect()
    }

    fn promote_numbers(
        &mut self,
        functions: Both<FuncId>,
        changes: &FxHashMap<Both<u64>, ChangeId>,
    ) {
        let modules = self.modules.clone();
        let bodies = Both::from_fn(|side| modules[side].body(functions[side]));
        let mut matched = self.body_match(functions).into_owned();
        for pair in matched.nodes.clone().iter() {
            let operands = bodies.old.operands(pair.old).iter().zip(bodies.new.operands(pair.new));
            let sources = operands.map(|(&old, &new)| Both { old, new }).enumerate();
            let constants = sources.filter(|(_, it)| bodies.old.constant(it.old).is_some());
            for (operand, holders) in constants.chain([(0, pair)]) {
                let numbers = Both::from_fn(|side| number(&bodies[side].nodes[holders[side]]));
                let Some(&change) = numbers.transpose().and_then(|it| changes.get(&it)) else {
                    continue;
                };
                matched.rewire(pair, operand, change);
                for side in Side::BOTH {
                    self.own_code[side].include(&modules[side], functions[side], pair[side]);
                    self.integers.insert((side, functions[side], holders[side]));
                }
                self.place_at(change, functions.new, pair.new);
            }
        }
        self.edited.insert(functions.old, matched);
    }

    /// The first node that has a line wins.
    fn place_at(&mut self, change: ChangeId, function: FuncId, node: NodeId) {
        let (module, place) = (&self.modules.new, &mut self.changes[change].place);
        if place.line.is_some() {
            return;
        }
        let frames = module.frames(function, node).into_iter().filter(|frame| frame.line > 0);
        match frames.min_by_key(|frame| !self.own_code.new.has_file(frame.file)) {
            Some(frame) => {
                place.file = Some(module.path(frame.file).to_owned());
                (place.line, place.offset) = (Some(frame.line), None);
            }
            None => drop(place.offset.get_or_insert(module.body(function).nodes[node].offset)),
        }
    }

    /// The place of a number is left to [`Diff::place_at`].
    fn describe_suspect(&self, suspect: &Suspect) -> Change {
        let (module, nowhere) = (&self.modules.new, Place::default());
        let (kind, name, place, numbers) = match suspect {
            Suspect::Number { functions, numbers } => {
                let function = Some(module.function_name(functions.new));
                (ChangeKind::Code, None, Place { function, ..nowhere }, *numbers)
            }
            Suspect::Bytes(bytes) => {
                let is_own = |file| self.own_code.new.has_file(file);
                let (name, place) =
                    self.layouts.new.describe(Side::New, bytes.new.start, bytes.new.start, is_own);
                (ChangeKind::Data, name, place, bytes.as_ref().map(|it| it.start))
            }
            Suspect::State(states) => {
                let (kind, name) = match &states.new {
                    State::Global(global) => (ChangeKind::Global, module.global_name(*global)),
                    State::Table(_, slots) => {
                        (ChangeKind::Table, format!("table[{}..{}]", slots.start, slots.end))
                    }
                    State::Export(name) => (ChangeKind::Interface, name.clone()),
                    other => unreachable!("{other:?} is never a suspect"),
                };
                (kind, Some(name), nowhere, Both::default())
            }
        };
        let id = short_id((&name, &place.function, numbers));
        Change { id, kind, name, place, ..Change::default() }
    }
}

impl Suspect {
    fn states(&self, diff: &Diff) -> Both<Option<State>> {
        match self {
            Suspect::Number { .. } => Both::default(),
            Suspect::Bytes(bytes) => {
                Both::from_fn(|side| Some(diff.layouts[side].state_of(bytes[side].clone())))
            }
            Suspect::State(states) => states.clone().map(Some),
        }
    }
}

fn short_id(content: impl Hash) -> String {
    format!("{:06x}", digest_of(content) >> 40)
}
