//! Runs a template on one build, from the state that its test has at the first hole.

use std::collections::BTreeMap;
use std::sync::Arc;

use ripple_core::augment::calls::{Callees, Places, Template, Templates, Trace, Tracer, Value};
use ripple_core::instrument::breakpoints::Breakpoints;
use ripple_core::instrument::probes::{Marks, Probes};
use ripple_core::suite::Test;
use ripple_core::wasm::module::{GlobalId, Module};
use rustc_hash::FxHashMap;

use crate::Limits;
use crate::solo::{Debugger, Snapshot};

/// A test gives only the calls that it makes within this many steps.
const STEPS_FOR_SEEDS: u64 = 10_000_000;
/// Another build may take longer to get as far.
const STEPS_FOR_SNAPSHOT: u64 = 4 * STEPS_FOR_SEEDS;
const MOST_SEEDS_OF_A_CALL: u32 = 200;
const LARGEST_SEED: usize = 4096;
/// A player forgets its snapshots once they take this much.
const SNAPSHOT_BYTES: usize = 32 << 20;

/// A module that is ready to run templates, which all workers share.
pub struct Build {
    breakpoints: Breakpoints,
    places: Places,
    callees: Arc<Callees>,
    stack_pointer: GlobalId,
}

pub struct Player<'a> {
    build: &'a Build,
    debugger: Debugger<'a>,
    /// By the watched call, and the switches that are on. Nothing if the build does not get there.
    snapshots: FxHashMap<(usize, Vec<u32>), Option<Snapshot>>,
    snapshot_bytes: usize,
    pub total_steps: u64,
}

impl Build {
    /// `module` may have probes or a mutant that `original` lacks.
    pub fn new(
        module: &Module,
        original: &Module,
        places: Places,
        callees: Arc<Callees>,
    ) -> Option<Build> {
        let stack_pointer = original.stack_pointer().filter(|_| !original.memories.is_empty())?;
        let breakpoints = Breakpoints::new(module, &places.watched, &places.assertions).ok()?;
        Some(Build { breakpoints, places, callees, stack_pointer })
    }

    pub fn player(&self, limits: Limits) -> Player<'_> {
        let debugger = Debugger::new(&self.breakpoints, self.stack_pointer, limits);
        Player {
            build: self,
            debugger,
            snapshots: FxHashMap::default(),
            snapshot_bytes: 0,
            total_steps: 0,
        }
    }
}

impl Player<'_> {
    /// The values with which a test runs each template. `by_last_site` lists the templates by the
    /// call that has their last hole.
    pub async fn seeds(
        &mut self,
        test: &Test,
        templates: &Templates,
        by_last_site: &BTreeMap<usize, Vec<usize>>,
    ) -> Vec<(usize, Vec<Value>)> {
        let inputs = templates.list.iter().flat_map(|it| &it.inputs);
        let inputs = BTreeMap::from_iter(inputs.map(|it| ((it.site, it.param), it)));
        let (mut seeds, mut latest) = (Vec::new(), FxHashMap::default());
        let mut visits = FxHashMap::<usize, u32>::default();
        let mut state = self.debugger.begin(test, STEPS_FOR_SEEDS).await;
        while state.is_ok() {
            state = self.debugger.resume().await;
            self.debugger.inspect(|stop| {
                let visits = visits.entry(stop.site).or_default();
                if state.is_err() || stop.has_returned || *visits == MOST_SEEDS_OF_A_CALL {
                    return;
                }
                *visits += 1;
                for (&key, input) in inputs.range((stop.site, 0)..(stop.site + 1, 0)) {
                    let is_usable = |it: &Value| {
                        *it != Value::Null && it.size().is_some_and(|it| it <= LARGEST_SEED)
                    };
                    latest.insert(key, self.build.callees.input(input, &stop).filter(is_usable));
                }
                for &template in by_last_site.get(&stop.site).into_iter().flatten() {
                    let inputs = templates.list[template].inputs.iter();
                    let values = inputs.map(|it| latest.get(&(it.site, it.param))?.clone());
                    seeds.extend(values.collect::<Option<_>>().map(|values| (template, values)));
                }
            });
        }
        seeds
    }

    /// Gives nothing if the build lacks a part of the template.
    pub async fn run(
        &mut self,
        test: &Test,
        template: &Template,
        values: &[Value],
        steps: u64,
    ) -> Option<Trace> {
        let Build { breakpoints, places, callees, .. } = self.build;
        template.inputs.iter().try_for_each(|it| places.watched[it.site].map(drop))?;
        let key = (template.first_site(), test.switches.clone());
        if !self.snapshots.contains_key(&key) {
            let snapshot = self.snapshot_at(test, key.0).await;
            self.snapshot_bytes += snapshot.as_ref().map_or(0, Snapshot::size);
            if self.snapshot_bytes > SNAPSHOT_BYTES {
                (self.snapshots, self.snapshot_bytes) = Default::default();
            }
            self.snapshots.insert(key.clone(), snapshot);
        }
        let debugger = &mut self.debugger;
        debugger.restore(self.snapshots[&key].as_ref()?, test, steps).ok()?;
        *debugger.global(breakpoints.lenient) =
            u64::from(places.watched[key.0]?.caller.as_u32()) + 1;
        *debugger.global(breakpoints.failing) =
            template.failing_assertion().map_or(0, |it| it as u64 + 1);

        let mut tracer = Tracer::new(template, callees, values);
        let mut ending = None;
        while ending.is_none() && debugger.inspect(|stop| tracer.stop(stop)).is_continue() {
            ending = debugger.resume().await.err();
        }
        self.total_steps += debugger.steps();
        Some(tracer.finish(ending.map(|it| debugger.outputs(it)).as_ref()))
    }

    async fn snapshot_at(&mut self, test: &Test, site: usize) -> Option<Snapshot> {
        self.debugger.begin(test, STEPS_FOR_SNAPSHOT).await.ok()?;
        loop {
            self.debugger.resume().await.ok()?;
            if self.debugger.inspect(|stop| stop.site == site) {
                return Some(self.debugger.snapshot());
            }
        }
    }

    /// What the last run covered. The build must have been made from these probes.
    pub fn marks(&mut self, probes: &Probes) -> Marks {
        self.debugger.marks(probes).unwrap_or_default()
    }

    /// How many steps the last run took.
    pub fn steps(&self) -> u64 {
        self.debugger.steps()
    }
}
