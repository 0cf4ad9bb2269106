//! The order of the search: first the calls that the tests make, and then mutations of them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;

use ripple_core::augment::calls::{Call, CallGuide, Quality};
use ripple_core::count;

use super::trial::{Bench, Find, Rival, Task, Trial};
use crate::jobs::{Agenda, Budget};

/// How many calls are out with the workers. It is fixed, so that no choice depends on how many they are.
const AHEAD: u32 = 32;
const SEED_STEPS: u64 = 20_000_000;
/// A mutation may take this many times the steps of its template's longest seed, and a few more.
const STEP_FACTOR: u64 = 10;
const SPARE_STEPS: u64 = 1_000_000;
/// A test that expects a panic is kept only if this many more runs find none that expects a value.
const PATIENCE: u32 = 3000;

pub struct Search<'a> {
    pub guide: CallGuide<'a>,
    /// How many results have come in, apart from those of the seeds.
    pub runs: u32,
    /// The best for each goal.
    pub finds: BTreeMap<usize, Find>,
    bench: &'a Bench<'a>,
    budget: Budget,
    seeds: std::vec::IntoIter<Call>,
    seeds_left: usize,
    /// Calls that covered something new, and so are worth running on every rival.
    retries: VecDeque<Call>,
    proposed: u32,
    /// The steps of each template's longest seed.
    steps: Vec<u64>,
    /// The goals to close, each after so many runs.
    deadlines: VecDeque<(u32, usize)>,
}

impl<'a> Search<'a> {
    pub fn new(
        bench: &'a Bench<'a>,
        guide: CallGuide<'a>,
        seeds: Vec<Call>,
        budget: Budget,
    ) -> Search<'a> {
        let (runs, finds, retries, proposed, deadlines) = Default::default();
        let (steps, seeds_left) = (vec![0; bench.templates.list.len()], seeds.len());
        let seeds = seeds.into_iter();
        Search {
            guide,
            runs,
            finds,
            bench,
            budget,
            seeds,
            seeds_left,
            retries,
            proposed,
            steps,
            deadlines,
        }
    }

    fn keep(&mut self, find: &Find) {
        for goal in Vec::from_iter(self.guide.open_goals().filter(|it| find.goals.contains(it))) {
            if self.finds.get(&goal).is_some_and(|known| known.rank() >= find.rank()) {
                continue;
            }
            self.finds.insert(goal, find.clone());
            match find.rank() {
                (Quality::Unwritable, _) => {}
                (Quality::Asserts, true) => self.guide.close(goal),
                _ => self.deadlines.push_back((self.runs + PATIENCE, goal)),
            }
        }
    }
}

impl Agenda for Search<'_> {
    type Task = Task;
    type Done = Trial;

    fn next(&mut self) -> Option<Task> {
        let open = |guide: &CallGuide<'_>| Vec::from_iter(guide.open_goals());
        if self.seeds_left > 0 {
            let has_room = self.seeds_left - self.seeds.len() < AHEAD as usize;
            let call = has_room.then(|| self.seeds.next())??;
            return Some(Task { call, goals: open(&self.guide), steps: SEED_STEPS });
        } else if self.proposed >= self.budget.runs.min(self.runs + AHEAD) {
            return None;
        }
        let mut goals = open(&self.guide);
        let call = match self.retries.pop_front() {
            Some(call) => call,
            None => {
                // Each mutant is a run of its own, whereas the old build stands for every change.
                let (call, aim) = self.guide.propose()?;
                goals.retain(|&it| it == aim || self.bench.rival_of(it) == Rival::Old);
                call
            }
        };
        self.proposed += 1;
        Some(Task { steps: self.steps[call.template] * STEP_FACTOR + SPARE_STEPS, call, goals })
    }

    fn take(&mut self, Trial { call, marks, steps, reached, finds }: Trial) -> ControlFlow<()> {
        let is_seed = self.seeds_left > 0;
        if is_seed {
            self.steps[call.template] = steps.max(self.steps[call.template]);
        }
        finds.iter().for_each(|find| self.keep(find));
        let hidden = finds.iter().filter(|it| it.difference.quality == Quality::Unwritable);
        let infected = Vec::from_iter(hidden.flat_map(|it| &it.goals).copied());
        let has_mutants = self.guide.open_goals().any(|it| self.bench.rival_of(it) != Rival::Old);
        if self.guide.learn(call.clone(), marks, &reached, &infected) && has_mutants && !is_seed {
            self.retries.push_back(call);
        }
        self.seeds_left -= usize::from(is_seed);
        self.runs += u32::from(!is_seed);
        while let Some((_, goal)) = self.deadlines.pop_front_if(|it| it.0 <= self.runs) {
            self.guide.close(goal);
        }
        let goes_on = self.budget.has_time() && self.guide.open_goals().next().is_some();
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn status(&self) -> String {
        let open = self.guide.open_goals().count();
        format!("{} tried, {open} still to find", count(self.runs as usize, "call"))
    }
}
