//! What a worker does with one call: run it on the new build, and then on the old one or a mutant.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use cranelift_entity::EntityRef;
use ripple_core::Both;
use ripple_core::Side;
use ripple_core::augment::calls::{Call, Difference, Quality, Targets, Templates, Trace};
use ripple_core::diff::{ChangeId, Diff};
use ripple_core::instrument::mutant::Mutants;
use ripple_core::instrument::probes::{Marks, Probes};
use ripple_core::instrument::variant::Variant;
use ripple_core::propagation::experiment::{Experiments, MOST_CANDIDATES};
use ripple_core::suite::Test;
use rustc_hash::FxHashMap;

use super::player::{Build, Player};
use crate::Limits;

/// A build that is stopped while the other returns gets this many times the steps, before it counts
/// as a runaway.
const RUNAWAY_FACTOR: u64 = 20;

/// What the new build is compared with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rival {
    Old,
    /// By its position among the [`Mutants`].
    Mutant(usize),
}

/// What all workers share. The goals are the changes in order, and then the mutants.
pub struct Bench<'a> {
    pub diff: &'a Diff,
    pub templates: &'a Templates,
    pub mutants: &'a Mutants,
    pub probes: &'a Probes,
    pub targets: Targets,
    pub new: &'a Build,
    /// For each watched call that a test makes, the first such test.
    pub tests: FxHashMap<usize, &'a Test>,
    pub limits: Limits,
    /// The old build, and then each mutant. Each is made when a call first gets to it.
    pub rivals: Vec<OnceLock<Option<Build>>>,
    pub variant: OnceLock<Option<(Variant, Build)>>,
}

pub struct Task {
    pub call: Call,
    /// The call is run on the rival of each of these that it reaches.
    pub goals: Vec<usize>,
    pub steps: u64,
}

pub struct Trial {
    pub call: Call,
    pub marks: Marks,
    pub steps: u64,
    pub reached: Vec<usize>,
    pub finds: Vec<Find>,
}

#[derive(Clone)]
pub struct Find {
    pub call: Call,
    pub rival: Rival,
    pub difference: Difference,
    /// The mutant, or the changes that cause the difference.
    pub goals: Vec<usize>,
    /// Without an experiment, `goals` are only the changes that the call reaches.
    pub is_confirmed: bool,
    pub steps: u64,
}

pub struct Worker<'a> {
    bench: &'a Bench<'a>,
    new: Player<'a>,
    rivals: FxHashMap<Rival, Player<'a>>,
    variant: Option<Player<'a>>,
}

impl Find {
    /// Higher for a better test.
    pub fn rank(&self) -> (Quality, bool) {
        (self.difference.quality, self.is_confirmed)
    }
}

impl Bench<'_> {
    pub fn worker(&self) -> Worker<'_> {
        Worker {
            bench: self,
            new: self.new.player(self.limits),
            rivals: FxHashMap::default(),
            variant: None,
        }
    }

    pub fn rival_of(&self, goal: usize) -> Rival {
        goal.checked_sub(self.diff.changes.len()).map_or(Rival::Old, Rival::Mutant)
    }

    pub fn test_of(&self, call: &Call) -> &Test {
        self.tests[&self.templates.list[call.template].first_site()]
    }

    fn build(&self, rival: Rival) -> Option<&Build> {
        let (Both { old, new }, Templates { places, callees, language, .. }) =
            (&self.diff.modules, self.templates);
        match rival {
            Rival::Old => self.rivals[0].get_or_init(|| {
                let places =
                    places.carry(new, old, |it| self.diff.functions.partner(Side::New, it));
                let callees = Arc::new(callees.carry(old, &places, *language));
                Build::new(old, old, places, callees)
            }),
            Rival::Mutant(position) => self.rivals[1 + position].get_or_init(|| {
                Build::new(
                    &*self.mutants.variant(position).ok()?,
                    new,
                    places.clone(),
                    callees.clone(),
                )
            }),
        }
        .as_ref()
    }

    /// A variant has its functions in another order, but under the same symbols.
    fn variant(&self) -> Option<&(Variant, Build)> {
        let build = || {
            let (variant, new) = (Variant::new(self.diff)?, &self.diff.modules.new);
            let symbols = FxHashMap::from_iter(
                variant.module.functions.iter().map(|(id, it)| (&it.symbol, id)),
            );
            let there = |function| symbols.get(&new.functions[function].symbol).copied();
            let places = self.templates.places.carry(new, &variant.module, there);
            let build = Build::new(
                &variant.module,
                &variant.module,
                places,
                self.templates.callees.clone(),
            )?;
            Some((variant, build))
        };
        self.variant.get_or_init(build).as_ref()
    }
}

impl Worker<'_> {
    pub async fn run(&mut self, Task { call, goals, steps }: Task) -> Trial {
        let bench = self.bench;
        let template = &bench.templates.list[call.template];
        let trace = self.new.run(bench.test_of(&call), template, &call.values, steps).await;
        let marks = trace.as_ref().map(|_| self.new.marks(bench.probes)).unwrap_or_default();
        let (reached, taken) = (bench.targets.reached_by(&marks), self.new.steps());
        let mut rivals = Vec::from_iter(
            reached.iter().filter(|it| goals.contains(it)).map(|&it| bench.rival_of(it)),
        );
        rivals.dedup();
        let mut finds = Vec::new();
        for (rival, trace) in
            rivals.into_iter().zip(std::iter::repeat(&trace).map_while(Option::as_ref))
        {
            finds.extend(self.compare(&call, trace, rival, &reached, steps).await);
        }
        Trial { call, marks, steps: taken, reached, finds }
    }

    /// The steps of all runs since this was last asked.
    pub fn take_steps(&mut self) -> u64 {
        let players = self.rivals.values_mut().chain(&mut self.variant).chain([&mut self.new]);
        players.map(|it| std::mem::take(&mut it.total_steps)).sum()
    }

    async fn compare(
        &mut self,
        call: &Call,
        new: &Trace,
        rival: Rival,
        reached: &[usize],
        steps: u64,
    ) -> Option<Find> {
        let bench = self.bench;
        let (test, template) = (bench.test_of(call), &bench.templates.list[call.template]);
        let build = bench.build(rival)?;
        let player = self.rivals.entry(rival).or_insert_with(|| build.player(bench.limits));
        let mut traces =
            Both { new: new.clone(), old: player.run(test, template, &call.values, steps).await? };
        let difference = |traces: &Both<Trace>| {
            bench.templates.difference(template, &call.values, &traces.new, &traces.old)
        };
        let mut found = difference(&traces)?;
        let mut limit = steps;
        for (trace, player) in [(&mut traces.old, player), (&mut traces.new, &mut self.new)] {
            if trace.has_run_away() {
                limit = steps * RUNAWAY_FACTOR;
                *trace = player.run(test, template, &call.values, limit).await?;
            }
        }
        if limit > steps {
            found = difference(&traces)?;
        }

        let mut goals =
            Vec::from_iter(reached.iter().copied().filter(|&it| bench.rival_of(it) == rival));
        let mut is_confirmed = goals.len() == 1;
        if !is_confirmed
            && found.quality > Quality::Unwritable
            && let Some(causes) = self.causes(call, &traces, found.step, &goals, limit).await
        {
            (goals, is_confirmed) = (causes, true);
        }
        Some(Find { call: call.clone(), rival, difference: found, goals, is_confirmed, steps })
    }

    /// Those of the reached changes that alter a step, by experiment.
    async fn causes(
        &mut self,
        call: &Call,
        traces: &Both<Trace>,
        step: usize,
        reached: &[usize],
        steps: u64,
    ) -> Option<Vec<usize>> {
        let bench = self.bench;
        let (variant, build) = bench.variant()?;
        let player = self.variant.get_or_insert_with(|| build.player(bench.limits));
        let (mut test, template) =
            (bench.test_of(call).clone(), &bench.templates.list[call.template]);
        let run = async move |undone: &BTreeSet<ChangeId>| {
            test.switches = undone.iter().map(|change| change.as_u32()).collect();
            player.run(&test, template, &call.values, steps).await.map(|it| it.outputs_at(step))
        };
        let mut experiments = Experiments::new(
            &variant.switches,
            &traces.as_ref().map(|it| it.outputs_at(step)),
            run,
        )
        .await?;
        let reached = BTreeSet::from_iter(reached.iter().map(|&it| ChangeId::new(it)));
        let causes = match reached.len() <= MOST_CANDIDATES {
            true => experiments.causes(&reached, Both::default()).await,
            false => experiments.causes(&BTreeSet::new(), Both::from_fn(|_| reached.clone())).await,
        };
        Some(Vec::from_iter(causes.confirmed.iter().map(|it| it.index())))
            .filter(|it| !it.is_empty())
    }
}
