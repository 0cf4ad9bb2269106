//! Chooses which call to vary next: one that reaches an open goal, or else one that comes near it.
//!
//! A goal is a change to reveal or a mutant to catch. As in [`crate::augment::generate`], every
//! choice comes from the seed and from the results so far.

use fastrand::Rng;

use super::mutate::ValueMutator;
use super::{Templates, Value};
use crate::augment::generate::{ChangedBlocks, Dictionary, Distances, Mutator, Random, SeenMarks};
use crate::instrument::probes::{Marks, ProbeMap};

/// One parent in this many is any call at all, so that the search never commits to a dead end.
const RANDOM_PARENT_ODDS: u32 = 8;
/// One candidate in this many takes an argument whole from another call.
const BORROWING_ODDS: u32 = 16;
/// A goal keeps at most this many parents only because they infect it.
const MOST_INFECTING: usize = 64;

/// A template with its holes filled.
#[derive(Clone, PartialEq)]
pub struct Call {
    pub template: usize,
    pub values: Vec<Value>,
}

/// For each goal, the marks of which a run that reaches it has one. Any run may read edited data.
pub struct Targets(Vec<Option<Vec<u32>>>);

pub struct CallGuide<'a> {
    templates: &'a Templates,
    changed_blocks: &'a ChangedBlocks<'a>,
    probe_map: &'a ProbeMap,
    dictionary: Dictionary,
    random: Random,
    corpus: Vec<Entry>,
    goals: Vec<Goal>,
    /// For each template, what its calls have covered, and what those that reach a goal have. Two
    /// templates that run the same code may see different parts of its result.
    seen: Vec<Option<[SeenMarks; 2]>>,
    distances: Distances,
}

struct Entry {
    call: Call,
    marks: Marks,
    size: usize,
    /// To the nearest open goal that nothing reaches.
    distance: u32,
}

/// The positions in the corpus of the calls that reach it, and of those whose inner state it alters.
#[derive(Default)]
struct Goal {
    is_open: bool,
    reaching: Vec<usize>,
    infecting: Vec<usize>,
}

impl Targets {
    pub fn new(changed_blocks: &ChangedBlocks<'_>, probe_map: &ProbeMap) -> Targets {
        Targets(
            (0..changed_blocks.goal_count())
                .map(|it| changed_blocks.marks_of(probe_map, it))
                .collect(),
        )
    }

    pub fn reached_by(&self, marks: &Marks) -> Vec<usize> {
        let is_reached = |own: &Vec<u32>| own.iter().any(|&it| marks.contains(it));
        (0..self.0.len()).filter(|&goal| self.0[goal].as_ref().is_none_or(is_reached)).collect()
    }
}

impl<'a> CallGuide<'a> {
    /// `open` says of each goal whether to search for it.
    pub fn new(
        templates: &'a Templates,
        (changed_blocks, probe_map): (&'a ChangedBlocks<'a>, &'a ProbeMap),
        dictionary: Dictionary,
        open: &[bool],
        seed: u64,
    ) -> CallGuide<'a> {
        CallGuide {
            templates,
            changed_blocks,
            probe_map,
            dictionary,
            random: Random(Rng::with_seed(seed)),
            corpus: Vec::new(),
            goals: open.iter().map(|&is_open| Goal { is_open, ..Goal::default() }).collect(),
            seen: templates.list.iter().map(|_| None).collect(),
            distances: changed_blocks.distances(probe_map, (0..open.len()).filter(|&it| open[it])),
        }
    }

    /// A new call, and the goal that it is meant for. Nothing if no goal is open, or nothing was learnt.
    pub fn propose(&mut self) -> Option<(Call, usize)> {
        let goal = self.random.pick(Vec::from_iter(self.open_goals()))?;
        let parent = self.choose_parent(goal)?;
        let (mut call, types) = (self.corpus[parent].call.clone(), &self.templates.callees.types);
        let inputs = |call: &Call| &self.templates.list[call.template].inputs;
        for _ in 0..1 << self.random.pick([0, 0, 0, 1, 1, 2]).unwrap_or(0) {
            let (position, input) = self.random.pick(inputs(&call).iter().enumerate())?;
            // Arguments often have to agree, as a pattern and its text do.
            let is_own_partner = call.values.len() > 1 && self.random.one_in(3);
            let own = is_own_partner.then(|| call.clone());
            let partner = own.as_ref().unwrap_or(&self.random.pick(&self.corpus)?.call);
            let alike = inputs(partner).iter().zip(&partner.values).filter(|(it, _)| {
                !types[it.ty].name.is_empty() && types[it.ty].name == types[input.ty].name
                    || it.ty == input.ty && it.has_length == input.has_length
            });
            let other = self.random.pick(Vec::from_iter(alike)).map(|it| it.1);
            let value = &mut call.values[position];
            match other
                .filter(|_| self.random.one_in(if is_own_partner { 3 } else { BORROWING_ODDS }))
            {
                Some(other) => value.clone_from(other),
                None => {
                    let mutator =
                        Mutator { random: &mut self.random, dictionary: &self.dictionary };
                    ValueMutator { mutator, types }.mutate_input(
                        input,
                        value,
                        other.unwrap_or(&Value::Opaque),
                    );
                }
            }
        }
        Some((call, goal))
    }

    fn choose_parent(&mut self, goal: usize) -> Option<usize> {
        let (random, corpus, goal) = (&mut self.random, &self.corpus, &self.goals[goal]);
        if random.one_in(RANDOM_PARENT_ODDS) {
            return random.pick(0..corpus.len());
        } else if goal.reaching.is_empty() {
            let contenders = (0..4).filter_map(|_| random.pick(0..corpus.len()));
            return contenders.min_by_key(|&it| corpus[it].distance);
        }
        let parents = if goal.infecting.is_empty() || random.bool() {
            &goal.reaching
        } else {
            &goal.infecting
        };
        // A short argument runs fast, and a mutation is likelier to hit the part of it that matters.
        let contenders = (0..2).filter_map(|_| random.pick(parents)).copied();
        contenders.min_by_key(|&it| corpus[it].size)
    }

    /// `infected` are the goals that alter what no test can see. Says whether the call covered
    /// something new on its way to an open goal.
    pub fn learn(
        &mut self,
        call: Call,
        marks: Marks,
        reached: &[usize],
        infected: &[usize],
    ) -> bool {
        let seen = self.seen[call.template]
            .get_or_insert_with(|| [(); 2].map(|()| SeenMarks::new(self.probe_map)));
        let open = Vec::from_iter(reached.iter().copied().filter(|&it| self.goals[it].is_open));
        let is_first = open.iter().any(|&it| self.goals[it].reaching.is_empty());
        let is_progress = !open.is_empty() && seen[1].add(&marks) || is_first;
        let has_room = |goal: &Goal| goal.infecting.len() < MOST_INFECTING;
        if !(seen[0].add(&marks)
            || is_progress
            || infected.iter().any(|&it| has_room(&self.goals[it])))
        {
            return false;
        }
        open.iter().for_each(|&it| self.goals[it].reaching.push(self.corpus.len()));
        infected.iter().for_each(|&it| self.goals[it].infecting.push(self.corpus.len()));
        let size = call.values.iter().filter_map(Value::size).sum();
        self.corpus.push(Entry { distance: self.distances.distance(&marks), call, marks, size });
        if is_first {
            let unreached = self.open_goals().filter(|&it| self.goals[it].reaching.is_empty());
            self.distances = self.changed_blocks.distances(self.probe_map, unreached);
            self.corpus.iter_mut().for_each(|it| it.distance = self.distances.distance(&it.marks));
        }
        is_progress
    }

    pub fn close(&mut self, goal: usize) {
        self.goals[goal].is_open = false;
    }

    pub fn open_goals(&self) -> impl Iterator<Item = usize> {
        (0..self.goals.len()).filter(|&it| self.goals[it].is_open)
    }

    pub fn has_reached(&self, goal: usize) -> bool {
        !self.goals[goal].reaching.is_empty()
    }
}
