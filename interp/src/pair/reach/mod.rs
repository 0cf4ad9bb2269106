//! The second label, of reach: where a value was defined, and by which chains it depends on a change.
//!
//! Equality never drops it, so each side is followed by itself and no value is compared. It only
//! watches the tracked run, which tells it of each instruction, each complex operation and each
//! confirmed infection. A dispatch loop of its own was declined: it would not know of the infections.

mod chains;
mod plan;
mod rules;
mod sets;
mod shape;
mod walker;

use std::sync::Arc;

use ripple_core::augment::criteria::{Covered, Scope};
use ripple_core::diff::{ChangeId, Diff};
use ripple_core::propagation::ripple::Difference;
use ripple_core::{Both, Side};

use self::plan::Plan;
use self::rules::Rules;
use self::walker::{Step, Walker};
use super::{Pair, Tracking};
use crate::code::{Code, SiteId};
use crate::exec::ExecState;
use crate::sandbox::Limits;
use crate::sandbox::{Effects, Space};

pub struct Reach {
    diff: Arc<Diff>,
    plan: Plan,
    walkers: Both<Walker>,
    rules: Rules,
}

impl Pair {
    /// A pair that also follows reach, as far as the criteria need it.
    pub(crate) fn for_criteria(scope: &Scope, distance: u32, limits: Limits) -> Pair {
        let Scope { diff, criteria, .. } = scope;
        if !criteria.iter().any(|criterion| criterion.needs_reach()) {
            return Pair::new(diff, limits, Tracking::WhenNeeded);
        }
        let mut pair = Pair::new(diff, limits, Tracking::Always);
        let (plan, walkers, rules) =
            (Plan::default(), Both::default(), Rules::new(scope, distance));
        pair.tracker.reach = Some(Box::new(Reach { diff: diff.clone(), plan, walkers, rules }));
        pair
    }

    /// From now on, a chain that an earlier test has met may be left out, which saves much time.
    pub(crate) fn skip_known_chains(&mut self) {
        self.tracker.reach.iter_mut().for_each(|reach| reach.rules.skips_known_chains = true);
    }

    /// What the last test met by reach.
    pub(crate) fn take_reached(&mut self) -> Option<Covered> {
        Some(self.tracker.reach.as_mut()?.rules.take_covered())
    }
}

impl Reach {
    /// Forgets the last test.
    pub fn clear(&mut self) {
        self.walkers.as_mut().map(Walker::clear);
        self.rules.clear();
    }

    /// Notes state that a change made different before the test began.
    pub fn plant(
        &mut self,
        side: Side,
        change: ChangeId,
        space: Space,
        cells: std::ops::Range<u64>,
    ) {
        let label = self.rules.seed(change);
        self.walkers[side].shadows.fill(space, cells, label);
    }

    /// Called before an instruction runs, and again if it has to be tried again.
    ///
    /// `state` is not passed on to a call, since the dispatch loop could then not keep it in registers.
    #[inline(always)]
    pub fn before(&mut self, code: &Code, side: Side, slot: usize, state: &ExecState<'_>) {
        let instr = &state.code[slot];
        let step = Step {
            slot,
            base: state.base,
            depth: state.frames.len(),
            address: state.address(instr, false),
            indexed_address: state.address(instr, true),
            selects_first: state.selects_first(instr),
            table_index: state.get(instr.b),
        };
        self.step(code, side, &step);
    }

    #[inline(never)]
    fn step(&mut self, code: &Code, side: Side, step: &Step) {
        if !self.plan.has(step.slot) {
            self.plan.extend(code, &self.diff);
        }
        self.walkers[side].step(&mut self.rules, code, &self.plan.sides[side], step);
    }

    /// Called with what the slow operation that a side has just run read and wrote.
    pub fn apply(&mut self, code: &Code, side: Side, effects: &Effects) {
        self.walkers[side].apply(&mut self.rules, code, effects);
    }

    /// Called when an infection is confirmed at a site. The chains that last got there carried it.
    #[inline(never)]
    pub fn confirm(&mut self, change: ChangeId, site: SiteId, only: Option<Side>) {
        let difference = only.map_or(Difference::Values, Difference::only);
        for side in Side::BOTH.into_iter().filter(|&side| only != Some(side.other())) {
            self.rules.infect(self.walkers[side].latest_at(site), change, difference);
        }
    }
}
