//! Two builds, run side by side on one test at a time.
//!
//! No trace is kept: the sides are kept [`align`]ed as they run, and each value carries a label
//! that the [`tracker`] moves along. Memory is bounded by the program's own state.

mod align;
mod allocator;
mod alone;
mod attribution;
mod budget;
mod calls;
mod comparison;
mod exits;
mod findings;
mod labelled;
mod labels;
mod linked;
mod memo;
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

use ripple_core::diff::{ChangeId, Diff};
use ripple_core::suite::outputs::Ending;
use ripple_core::{Both, Side};

use self::align::Position;
pub(crate) use self::budget::Budget;
pub use self::comparison::Comparison;
use self::labels::Label;
pub use self::observer::Observer;
use self::tracker::Tracker;
use crate::code::{self, Code, SideCode, Source, Versus};
use crate::exec::Machine;
use crate::replay::Replay;
use crate::sandbox::Limits;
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
        let mut machines = Both::from_fn(|side| Machine { side, ..Machine::new(limits) });
        let mut tracker = Tracker::new(diff.addresses.clone());
        tracker.reached_by_code_alone = diff.reached_by_code_alone.clone();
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
