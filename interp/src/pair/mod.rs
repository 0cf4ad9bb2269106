//! Two builds, run side by side on one test at a time.
//!
//! No trace is kept: the sides are kept [`align`]ed as they run, and each value carries a label
//! that the [`tracker`] moves along. Memory is bounded by the program's own state.

mod align;
mod allocator;
mod alone;
mod attribution;
mod budget;
mod comparison;
mod exits;
mod findings;
mod labelled;
mod labels;
mod linked;
mod observer;
mod own_tests;
mod reach;
mod replay;
mod seeds;
mod shadow;
mod together;
mod tracker;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use ripple_core::diff::{ChangeId, Diff, State};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Limit, Outputs};
use ripple_core::{Both, Side};

use self::align::{Interruption, Position};
pub(crate) use self::budget::Budget;
pub use self::comparison::Comparison;
use self::labels::Label;
pub use self::observer::Observer;
use self::tracker::{Stack, Tracker};
use crate::code::{self, Code, HALT, SideCode, Source, Versus};
use crate::exec::{Machine, NEVER};
use crate::replay::Replay;
use crate::sandbox::Limits;
use crate::sandbox::{Script, runaway_limit};
use crate::solo::Process;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tracking {
    /// Only while a label is live.
    #[default]
    WhenNeeded,
    Always,
    /// Also keeps the way that each infection came, with its values, for [`Ripple::trail`](ripple_core::propagation::ripple::Ripple).
    WithTrails,
}

/// Keeps its lowered code and its memory from one test to the next.
pub struct Pair {
    /// One for each instance.
    diffs: Vec<Arc<Diff>>,
    code: Code,
    machines: Both<Machine>,
    replays: Both<Option<Replay>>,
    tracker: Tracker,
    tracking: Tracking,
    position: Position,
    stack_pointers: Both<usize>,
    endings: Both<Option<Ending>>,
    ending_label: Label,
    /// Set in a literal run, which counts every bit that differs between the builds as this change.
    layout: Option<ChangeId>,
    /// Takes the tests whose differences no infection explains.
    literal: Option<Box<Pair>>,
    budget: Option<Budget>,
    /// Whether the steps that come free of the budget are over.
    is_spending: bool,
    progress: Rc<Cell<u64>>,
}

impl Pair {
    pub fn new(diff: &Arc<Diff>, limits: Limits, tracking: Tracking) -> Pair {
        let mut machines = Both::from_fn(|_| Machine::new(limits));
        let mut tracker = Tracker::new(diff.addresses.clone());
        let stack_pointers = Both::from_fn(|side| {
            let (machine, module) = (&mut machines[side], &diff.modules[side]);
            let instance = machine.add(module, |_| None);
            tracker.shadows[side].registers = vec![Label::NONE; machine.stack.len()];
            module
                .stack_pointer()
                .map_or(usize::MAX, |it| machine.store.instances[instance].globals[it] as usize)
        });
        let (code, position, endings, ending_label, layout, literal) = Default::default();
        let diffs = vec![diff.clone()];
        Pair {
            diffs,
            code,
            machines,
            replays: Both::default(),
            tracker,
            tracking,
            position,
            stack_pointers,
            endings,
            ending_label,
            layout,
            literal,
            budget: None,
            is_spending: false,
            progress: Rc::default(),
        }
    }

    /// One that stops tracking a test when the budget is spent. See [`Pair::track`].
    pub(crate) fn with_budget(self, budget: Option<Budget>) -> Pair {
        Pair { budget, ..self }
    }

    /// The steps of both sides in the current test, kept up to date at each pause.
    pub(crate) fn progress(&self) -> Rc<Cell<u64>> {
        self.progress.clone()
    }

    /// Gives nothing if the budget of steps runs out.
    async fn play(&mut self, test: &Test) -> Option<(Both<Outputs>, Label)> {
        let modules = self.diffs[0].modules.clone();
        let mut scripts = Both::from_fn(|side| Script::new(&modules[side], test));
        self.begin(test);
        let mut untracked = Label::NONE;
        while self.endings.old.is_none() || self.endings.new.is_none() {
            let seed = self.start_calls(&mut scripts);
            match self.run_call(seed).await {
                Ok(()) => {}
                Err(Interruption::OutOfSteps) => return None,
                Err(Interruption::Runaway(side)) => {
                    untracked = self.tracker.parting.cause;
                    self.finish_untracked(side, &mut scripts).await;
                }
            }
            self.complete_calls(&mut scripts);
        }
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
            self.endings[other] = Some(self.finish_side(other, &mut scripts[other]).await);
        }
        let limits = self.machines[runaway].limits;
        let allowed = runaway_limit(self.machines[other].steps.max(0) as u64);
        let is_stricter = allowed < limits.steps
            && !self.endings[other].as_ref().is_some_and(Ending::is_cut_short);
        self.machines[runaway].limits.steps = if is_stricter { allowed } else { limits.steps };
        let ending = self.finish_side(runaway, &mut scripts[runaway]).await;
        self.machines[runaway].limits = limits;
        // The labels are now out of date, so no later test may go on from here.
        self.replays[runaway] = None;
        self.endings[runaway] = Some(if is_stricter && ending == Limit::Steps.into() {
            Limit::Runaway.into()
        } else {
            ending
        });
    }

    async fn finish_side(&mut self, side: Side, script: &mut Script<'_>) -> Ending {
        loop {
            let (mut process, code) = self.process(side);
            let next = process.advance_script(code, script).await;
            self.tracker.shadows[side]
                .registers
                .resize(self.machines[side].stack.len(), Label::NONE);
            match next {
                Ok(function) => self.lower(side, function),
                Err(ending) => return ending,
            }
        }
    }

    /// One side by itself, and its code.
    fn process(&mut self, side: Side) -> (Process<'_>, &SideCode) {
        let (machine, replay) = (&mut self.machines[side], &mut self.replays[side]);
        (Process { machine, replay }, &self.code.sides[side])
    }

    /// Lowers a function and its partner, unless that has been done.
    fn lower(&mut self, side: Side, address: u32) {
        let function = self.machines[side].store.functions[address as usize];
        if function.entry.slot != 0 {
            return;
        }
        let diff = &self.diffs[function.instance as usize];
        let instances = self
            .machines
            .as_ref()
            .map(|machine| &machine.store.instances[function.instance as usize]);
        let functions = diff.pair_of(side, function.id);
        let sources = Both::from_fn(|side| {
            functions[side].map(|function| Source { instance: instances[side], function })
        });
        let addresses =
            sources.map(|source| source.map(|it| it.instance.functions[it.function] as usize));
        let entries =
            code::lower(&mut self.code, sources, Some(Versus { diff, layout: self.layout }));
        let known = self.tracker.edited_sites.len();
        self.tracker.edited_sites.extend(self.code.edited_sites.values().skip(known).copied());
        for (side, &address) in addresses.iter() {
            self.machines[side].store.functions[address].entry = entries[side].unwrap_or_default();
        }
    }
}
