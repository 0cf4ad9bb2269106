//! Runs tests on one build as fast as the host can, with or without probes.
//!
//! An [`Engine`] may compile a module. Compiled code gives up on any test whose result might not be
//! the interpreter's, such as one that comes near a limit, and the interpreter then runs that test.
//! So results never depend on the engine.

mod tier_up;

use std::sync::Arc;
use std::time::Duration;

use ripple_core::instrument::probes::{Marks, Plan, Probes};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Limit, Outputs};
use ripple_core::wasm::module::{LoadError, Module};

use self::tier_up::TierUp;
pub(crate) use self::tier_up::race;
use crate::exec::SLICE;
use crate::sandbox::Limits;
use crate::solo::Solo;

/// A probed module may take this many times the steps, since its probes take steps too.
const PROBED_STEPS: u64 = 3;

/// Gives the CPU time that the calling thread has used, if the system can tell.
pub type Clock = fn() -> Option<Duration>;
pub const NO_CLOCK: Clock = || None;

pub trait Engine: Sync {
    /// Gives nothing for a module that is left to the interpreter.
    fn compile(
        &self,
        module: &Arc<Module>,
        limits: Limits,
        effort: Effort,
    ) -> Option<Box<dyn Compiled>>;

    /// Whether to compile at once, and not only when the suite has proved long enough to gain by it.
    fn is_eager(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Only take what an earlier run has left in a cache.
    Reuse,
    Compile,
}

pub trait Compiled: Send + Sync {
    /// Gives nothing for a test that is left to the interpreter. One that takes more than
    /// `runaway_steps` ends as a runaway.
    fn run(&self, test: &Test, probes: Option<&Probes>, runaway_steps: u64) -> Option<Run>;
}

/// The engine that compiles nothing.
pub struct Interpreter;

impl Engine for Interpreter {
    fn compile(&self, _: &Arc<Module>, _: Limits, _: Effort) -> Option<Box<dyn Compiled>> {
        None
    }

    fn is_eager(&self) -> bool {
        true
    }
}

pub struct Run {
    pub outputs: Outputs,
    /// Empty without probes.
    pub marks: Marks,
    /// Roughly: each engine counts in its own way, so no result may depend on it.
    pub steps: u64,
}

/// A module to run tests on, which all workers share.
pub struct Program {
    module: Arc<Module>,
    probes: Option<Probes>,
    limits: Limits,
    engine: &'static dyn Engine,
    compiled: TierUp<Box<dyn Compiled>>,
}

/// One worker's means to run a [`Program`].
pub struct Runner<'a> {
    program: &'a Program,
    solo: Option<Solo>,
}

impl Program {
    /// `test_count` is how many tests are likely to be run.
    pub fn new(
        module: &Arc<Module>,
        limits: Limits,
        engine: &'static dyn Engine,
        test_count: usize,
    ) -> Program {
        let compiled = TierUp::new(engine, &[module], test_count);
        Program { module: module.clone(), probes: None, limits, engine, compiled }
    }

    /// The same program, whose runs also give marks.
    pub fn probed(self, plan: &Plan) -> Result<Program, LoadError> {
        let probes = Probes::new(&self.module, plan)?;
        let limits =
            Limits { steps: self.limits.steps.saturating_mul(PROBED_STEPS), ..self.limits };
        Ok(Program { limits, ..self }.with_probes(probes))
    }

    /// The same with probes that are ready, and whose steps count against the limit.
    pub fn with_probes(self, probes: Probes) -> Program {
        Program { module: probes.module.clone(), probes: Some(probes), ..self }
    }

    /// Counts a test that was interpreted elsewhere, and that compiled code could have run.
    pub(crate) fn count_test(&self, steps: u64) {
        self.compiled.count_test(steps);
    }

    pub fn expecting(mut self, test_count: usize) -> Program {
        self.compiled.test_count = test_count as u64;
        self
    }

    pub fn probes(&self) -> Option<&Probes> {
        self.probes.as_ref()
    }

    pub fn runner(&self) -> Runner<'_> {
        Runner { program: self, solo: None }
    }

    /// `steps` is how long the current test has been in the interpreter.
    pub(crate) fn compiled(&self, steps: u64) -> Option<&dyn Compiled> {
        let compile = |effort| self.engine.compile(&self.module, self.limits, effort);
        self.compiled.get(steps, compile).map(Box::as_ref)
    }
}

impl Runner<'_> {
    pub async fn run(&mut self, test: &Test) -> Run {
        self.run_timed(test, NO_CLOCK).await.0
    }

    /// Ends the test as a runaway once it has taken about this many steps. Each engine counts in its
    /// own way, so a test that ends at all should need far fewer.
    pub async fn run_within(&mut self, test: &Test, steps: u64) -> Run {
        self.run_on_either(test, steps, NO_CLOCK).await.0
    }

    /// Also gives the CPU time of the test, without that of compiling or of a false start.
    pub async fn run_timed(&mut self, test: &Test, clock: Clock) -> (Run, Option<Duration>) {
        self.run_on_either(test, u64::MAX, clock).await
    }

    async fn run_on_either(
        &mut self,
        test: &Test,
        runaway_steps: u64,
        clock: Clock,
    ) -> (Run, Option<Duration>) {
        let (program, probes) = (self.program, self.program.probes());
        let since = |start: Option<Duration>| Some(clock()? - start?);
        // Only the interpreter replays recordings.
        let mut has_tried = !test.recorded_runs.is_empty();
        let mut try_compiled = |steps| {
            let compiled =
                program.compiled(steps).filter(|_| !std::mem::replace(&mut has_tried, true))?;
            let start = clock();
            Some((compiled.run(test, probes, runaway_steps)?, since(start)))
        };
        let interpret = async {
            let solo = self.solo.get_or_insert_with(|| Solo::new(&program.module, program.limits));
            let start = clock();
            solo.set_step_limit(runaway_steps.min(program.limits.steps));
            let (mut outputs, marks) = solo.run_probed(test, probes).await;
            if runaway_steps < program.limits.steps && outputs.ending == Limit::Steps.into() {
                outputs.ending = Limit::Runaway.into();
            }
            (Run { outputs, marks, steps: solo.steps() }, since(start))
        };
        let (run, time) = race(interpret, |pauses| try_compiled(pauses * SLICE as u64)).await;
        program.compiled.count_test(run.steps);
        (run, time)
    }
}
