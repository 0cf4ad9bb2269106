//! Settles with compiled code the tests that reach no change, so that `check` need not follow them.
//!
//! Each build gets a trap wherever a test could first meet a change, and probes on its reads only if
//! data changed. A test that runs through both builds without a trap, reads none of the changed data
//! and gives the same outputs is unreached. Any other test is left to the side-by-side run.

use std::sync::{Arc, OnceLock};

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::instrument::probes::{Plan, Probes};
use ripple_core::selection::{Affected, Cause, Footprint};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::Ending;
use ripple_core::wasm::module::Module;

use crate::engine::{Compiled, Effort, Engine, Run, TierUp, race};
use crate::{Comparison, Limits, Pair};

pub(super) struct UnreachedFilter<'a> {
    diff: &'a Diff,
    limits: Limits,
    engine: &'static dyn Engine,
    /// Nothing inside if a change has no place for a trap.
    trapped: OnceLock<Option<Both<Trapped>>>,
    compiled: TierUp<Both<Box<dyn Compiled>>>,
}

/// A build with its traps and probes.
struct Trapped {
    probes: Probes,
    /// By mark.
    causes: Vec<Option<Cause>>,
}

impl<'a> UnreachedFilter<'a> {
    pub fn new(
        diff: &'a Diff,
        limits: Limits,
        engine: &'static dyn Engine,
        test_count: usize,
    ) -> UnreachedFilter<'a> {
        let modules: [&Module; 2] = [&diff.modules.old, &diff.modules.new];
        let compiled = TierUp::new(engine, &modules, test_count);
        UnreachedFilter { diff, limits, engine, trapped: OnceLock::new(), compiled }
    }

    /// Gives what the pair would. The pair starts first unless compiled code has been paying, and is
    /// overtaken only while it has reached no change.
    pub async fn compare(&self, pair: &mut Pair, test: &Test) -> Comparison {
        let quiet_steps = pair.quiet_steps();
        quiet_steps.set(Some(0));
        // Only the interpreter replays recordings.
        let mut has_tried = !test.recorded_runs.is_empty();
        let try_compiled = |_| {
            let steps = quiet_steps.get().filter(|_| !has_tried)?;
            let compiled = self.compiled.get(steps, |effort| self.compile(effort))?;
            has_tried = true;
            let runs = self.settle(compiled, test)?;
            quiet_steps.set(Some(runs.old.steps + runs.new.steps));
            Some(Comparison {
                outputs: runs.map(|run| run.outputs),
                mark: None,
                ripples: Vec::new(),
            })
        };
        let comparison = race(pair.run(test), try_compiled).await;
        self.compiled.count_test(quiet_steps.get().unwrap_or(0));
        comparison
    }

    fn compile(&self, effort: Effort) -> Option<Both<Box<dyn Compiled>>> {
        let trapped = self.trapped.get_or_init(|| insert_traps(self.diff)).as_ref()?;
        let compile = |module: &Arc<Module>| self.engine.compile(module, self.limits, effort);
        Both::try_from_fn(|side| compile(&trapped[side].probes.module).ok_or(())).ok()
    }

    fn settle(&self, compiled: &Both<Box<dyn Compiled>>, test: &Test) -> Option<Both<Run>> {
        let trapped = self.trapped.get()?.as_ref()?;
        let runs = Both::try_from_fn(|side| {
            let Trapped { probes, causes } = &trapped[side];
            let is_clear = |run: &Run| {
                matches!(run.outputs.ending, Ending::Exit { .. })
                    && run.marks.iter().all(|mark| causes[mark as usize].is_none())
            };
            compiled[side].run(test, Some(probes)).filter(is_clear).ok_or(())
        });
        runs.ok().filter(|runs| runs.old.outputs == runs.new.outputs)
    }
}

fn insert_traps(diff: &Diff) -> Option<Both<Trapped>> {
    let trapped = Both::try_from_fn(|side| {
        let footprint = Some(Footprint::of_changes(diff, side))
            .filter(|it| it.everywhere.is_none())
            .ok_or(())?;
        let tripwires =
            footprint.blocks.iter().map(|&(function, offset, _)| (function, offset)).collect();
        let plan = Plan { reads: !footprint.bytes.is_empty(), tripwires, ..Plan::default() };
        let probes = Probes::new(&diff.modules[side], &plan).map_err(drop)?;
        let causes = Affected::of_bytes(&footprint, &probes.probe_map).causes(&probes.probe_map);
        Ok::<_, ()>(Trapped { probes, causes })
    });
    trapped.ok()
}
