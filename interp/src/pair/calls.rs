//! Takes both sides through the calls of one test, in step.

use ripple_core::diff::State;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Limit, Outputs};
use ripple_core::{Both, Side};

use super::align::Interruption;
use super::labels::Label;
use super::tracker::Stack;
use super::{Pair, Tracking};
use crate::code::{HALT, SideCode};
use crate::exec::NEVER;
use crate::sandbox::{Executor, Script, play, runaway_limit};
use crate::solo::{Lowerer, Process, Untracked};

/// Runs both sides with tracking.
struct Tracked<'a> {
    pair: &'a mut Pair,
    /// The label of any change to which function the current call is of.
    seed: Label,
    /// What had set the sides apart when one ran away, and tracking stopped.
    untracked: Label,
}

enum Stop {
    BothEnded,
    OutOfSteps,
}

impl<'a> Executor<Both<Script<'a>>> for Tracked<'_> {
    type Stop = Stop;

    async fn run_call(&mut self, scripts: &mut Both<Script<'a>>) -> Result<(), Stop> {
        match self.pair.run_call(self.seed).await {
            Ok(()) => {}
            Err(Interruption::OutOfSteps) => return Err(Stop::OutOfSteps),
            Err(Interruption::Runaway(side)) => {
                self.untracked = self.pair.tracker.parting.cause;
                self.pair.finish_untracked(side, scripts).await;
            }
        }
        self.go_on()
    }

    fn complete_call(&mut self, scripts: &mut Both<Script<'a>>) -> Result<(), Stop> {
        self.pair.complete_calls(scripts);
        self.go_on()
    }

    fn start_call(&mut self, scripts: &mut Both<Script<'a>>) -> Result<(), Stop> {
        self.seed = self.pair.start_calls(scripts);
        self.go_on()
    }
}

impl Tracked<'_> {
    fn go_on(&self) -> Result<(), Stop> {
        if self.pair.endings.iter().count() < 2 { Ok(()) } else { Err(Stop::BothEnded) }
    }
}

/// One side of a pair, to be run by itself.
pub(super) struct OneSide<'a>(pub &'a mut Pair, pub Side);

impl Lowerer for OneSide<'_> {
    fn process(&mut self) -> (Process<'_>, &SideCode) {
        self.0.process(self.1)
    }

    fn lower(&mut self, function: u32) {
        self.0.lower(self.1, function);
    }
}

impl Pair {
    /// Gives the outputs, and what set the sides apart if one ran away. It gives nothing if the
    /// budget of steps runs out.
    pub(super) async fn play(&mut self, test: &Test) -> Option<(Both<Outputs>, Label)> {
        let modules = self.diffs[0].modules.clone();
        let mut scripts = Both::from_fn(|side| Script::new(&modules[side], test));
        self.begin(test);
        let mut tracked = Tracked { pair: self, seed: Label::NONE, untracked: Label::NONE };
        let Stop::BothEnded = play(&mut tracked, &mut scripts).await else { return None };
        let untracked = tracked.untracked;
        let outputs = Both::from_fn(|side| {
            let ending = self.endings[side].take().unwrap_or(Ending::SUCCESS);
            self.machines[side].world.outputs(ending, scripts[side].take_results())
        });
        Some((outputs, untracked))
    }

    fn begin(&mut self, test: &Test) {
        if self.resume(test) {
            return;
        }
        self.tracker.clear(self.tracking == Tracking::WithTrails);
        self.tracker.work_left = self.budget.map(|budget| budget.label_work);
        (self.endings, self.ending_label) = Default::default();
        self.position.restart_count();
        let failures = Both::from_fn(|side| self.process(side).0.begin(test).err());
        if self.layout.is_none() {
            self.tracker.stacks = Both::from_fn(|side| Stack::new(self.stack_pointer(side)));
        }
        self.start_budget();
        self.plant_seeds();
        for (side, ending) in failures.iter() {
            let cause = self.meet_seeds(|_| true);
            self.end(side, ending.clone(), cause);
        }
    }

    /// Gives the label of any change to which functions are called.
    fn start_calls(&mut self, scripts: &mut Both<Script<'_>>) -> Label {
        let mut seed = Label::NONE;
        if scripts.old.is_over() && scripts.new.is_over() && self.begin_parts() {
            return seed;
        }
        for side in Side::BOTH {
            if self.endings[side].is_some() {
                continue;
            }
            let call = scripts[side].next_call();
            if call.as_ref().err() != Some(&Ending::SUCCESS) {
                let export = scripts[side].export();
                let met = self.meet_seeds(|state| match state {
                    State::Export(name) => export == Some(name),
                    state => *state == State::Start && export.is_none(),
                });
                seed = self.tracker.union(seed, met);
            }
            match call {
                Ok(invocation) => self.machines[side].invoke(0, &invocation),
                Err(ending) => self.end(side, ending, seed),
            }
        }
        seed
    }

    fn complete_calls(&mut self, scripts: &mut Both<Script<'_>>) {
        self.agree_on_serials();
        let is_running = self.endings.as_ref().map(Option::is_none);
        let failures = Both::from_fn(|side| {
            self.machines[side].effects.restart(true);
            is_running[side]
                .then(|| self.machines[side].complete(0, &mut scripts[side]).err())
                .flatten()
        });
        let only = Side::BOTH.into_iter().find(|side| !is_running[side.other()]);
        if only.is_none() {
            self.rejoin();
        }
        let cause = self.apply_effects(only, HALT);
        self.end_some(failures, cause);
    }

    /// Finishes the waiting side, to learn how long the runaway may go on.
    async fn finish_untracked(&mut self, runaway: Side, scripts: &mut Both<Script<'_>>) {
        let other = runaway.other();
        self.pause_at(NEVER);
        if self.endings[other].is_none() {
            self.endings[other] =
                Some(play(&mut Untracked(&mut OneSide(self, other)), &mut scripts[other]).await);
        }
        let limits = self.machines[runaway].limits;
        let allowed = runaway_limit(self.machines[other].steps.max(0) as u64);
        let is_stricter = allowed < limits.steps
            && !self.endings[other].as_ref().is_some_and(Ending::is_cut_short);
        self.machines[runaway].limits.steps = if is_stricter { allowed } else { limits.steps };
        let ending = play(&mut Untracked(&mut OneSide(self, runaway)), &mut scripts[runaway]).await;
        self.machines[runaway].limits = limits;
        for side in Side::BOTH {
            self.tracker.shadows[side]
                .registers
                .resize(self.machines[side].stack.len(), Label::NONE);
        }
        // The labels are now out of date, so no later test may go on from here.
        self.replays[runaway] = None;
        self.endings[runaway] = Some(if is_stricter && ending == Limit::Steps.into() {
            Limit::Runaway.into()
        } else {
            ending
        });
    }
}
