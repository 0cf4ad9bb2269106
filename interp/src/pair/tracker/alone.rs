//! The rules for an instruction that one side runs alone.
//!
//! Nothing can be compared, so whatever is written takes the label of what set the sides apart.
//! The paths have parted once a side runs a site that was not edited. Stepping over a hunk, or a
//! detour inside one line or one library call, is no parting.

use cranelift_entity::packed_option::PackedOption;
use ripple_core::wasm::module::Type;
use ripple_core::{Both, Side};

use super::{Label, Operation, PrivateStack, ProgramPoint, Seen, Stage, Tracker};
use crate::code::{Op, Role, SiteId};

/// Why the sides are apart.
#[derive(Default)]
pub struct Parting {
    /// The label of the branches and changes that sent the sides different ways.
    control: Label,
    origin: PackedOption<SiteId>,
    is_confirmed: bool,
    /// `control`, and the seed of the changed instruction that is running.
    pub cause: Label,
    /// That instruction's depth, and the stack pointer there. Deeper frames hold only temporaries.
    change: Option<(usize, u64)>,
    /// An unchanged instruction needs [`Tracker::step_alone`] only at a depth below this.
    pub watched_depth: usize,
    /// Where the other side stands.
    waiting_at: PackedOption<SiteId>,
}

impl Parting {
    pub(super) fn labels(&self) -> [Label; 2] {
        [self.control, self.cause]
    }

    /// Whether the side that runs alone is in changed code, or in what that has called.
    #[inline(always)]
    pub fn is_in_change(&self) -> bool {
        self.change.is_some() && !self.is_confirmed
    }

    fn is_in_changed_call(&self, depth: usize) -> bool {
        self.change.is_some_and(|(changed_depth, _)| depth > changed_depth)
    }

    fn leave_change(&mut self) {
        (self.cause, self.change) = (self.control, None);
        self.watched_depth =
            if self.control.is_some() && !self.is_confirmed { usize::MAX } else { 0 };
    }
}

impl Tracker {
    /// Adds to the reasons why the sides go different ways.
    pub fn part(&mut self, cause: Label, site: PackedOption<SiteId>) {
        if cause.is_some() && !self.parting.is_confirmed {
            self.parting.origin = site;
            let control = self.union(self.parting.control, cause);
            self.parting.control = self.drop_handed_on(control);
        } else {
            self.parting.control = self.widen(self.parting.control, cause);
        }
    }

    pub fn rejoin(&mut self) {
        let Parting { control, origin, is_confirmed, .. } = std::mem::take(&mut self.parting);
        if !is_confirmed {
            self.die(control, origin, move || Seen::Path(origin));
        }
    }

    /// A side starts to run alone, while the other waits at a site.
    pub fn take_turn(&mut self, waiting_at: PackedOption<SiteId>) {
        self.parting.waiting_at = waiting_at;
        self.parting.leave_change();
    }

    /// Looks at an instruction before it runs.
    pub fn step_alone(
        &mut self,
        side: Side,
        point: ProgramPoint<'_>,
        op: Op,
        depth: usize,
        stack_pointer: u64,
    ) {
        if !self.parting.is_in_changed_call(depth) {
            self.parting.leave_change();
        }
        if let Some(change) = point.meta.change.expand() {
            let seed = self.seed(change, point.site, point.meta.is_incidental);
            self.parting.cause = self.with_cause(seed);
            if self.parting.change.is_none() {
                self.open_calls.open(depth);
                (self.parting.change, self.parting.watched_depth) =
                    (Some((depth, stack_pointer)), depth + 1);
                if op.is_control_flow() {
                    self.part(seed, point.site);
                }
            }
        } else if self.parting.watched_depth == usize::MAX
            && point.meta.site.is_some()
            && point.site != self.parting.origin
            && op != Op::Jump
            && (op != Op::Return || point.meta.role == Role::Leaving)
            && !(self.parting.control.is_unsettled() && self.is_edited(point.site))
        {
            self.confirm_parting(side, point.site);
        }
    }

    fn confirm_parting(&mut self, side: Side, site: PackedOption<SiteId>) {
        let Parting { control, origin, waiting_at, .. } = self.parting;
        let ways = move || {
            Both::from_fn(|it| Some(Seen::Path(if it == side { site } else { waiting_at })))
        };
        let control = self.drop_unwritten(control);
        let control = self.expose(control, ways);
        let control = self.confirm(control, origin, None, ways);
        self.parting.control = self.rewrite(Operation::AsControl, control, 0, |_, members| {
            members
                .iter_mut()
                .for_each(|member| (member.stage, member.is_weak) = (Stage::Control, false));
        });
        self.parting.is_confirmed = true;
        self.parting.leave_change();
    }

    /// A labelled operand of a lone branch is a further reason to be where this side goes.
    #[inline(always)]
    pub fn branch_alone(&mut self, point: ProgramPoint<'_>, operands: Label, depth: usize) {
        if operands.is_some() && operands != self.parting.cause {
            let operands = self.drop_unwritten(operands);
            self.parting.cause = self.widen(self.parting.cause, operands);
            if !self.parting.is_in_changed_call(depth) {
                let origin =
                    if self.parting.control.is_some() { self.parting.origin } else { point.site };
                self.part(operands, origin);
                if self.parting.change.is_none() {
                    self.parting.leave_change();
                }
            }
        }
    }

    /// Adds the confirmed infections of other changes. Whether a pending one matters is unknown.
    #[inline(always)]
    fn widen(&mut self, label: Label, by: Label) -> Label {
        if label.is_none() || by.is_none() {
            return self.union(label, by);
        }
        self.rewrite(Operation::Widen, label, by.bits(), move |this, members| {
            let mut added = this.labels.members(by);
            added.retain(|it| {
                it.is_confirmed()
                    && !it.is_weak
                    && members.iter().all(|had| had.change != it.change)
            });
            members.extend(added);
        })
    }

    /// Adds what set the sides apart to the label of an instruction's operands.
    #[inline(always)]
    pub fn with_cause(&mut self, operands: Label) -> Label {
        let label = self.union(self.parting.cause, operands);
        self.drop_handed_on(label)
    }

    /// Gives the label of a result. `alters` says whether it differs from what its register held.
    #[inline(always)]
    pub fn compute_alone(
        &mut self,
        side: Side,
        point: ProgramPoint<'_>,
        operands: Label,
        result: u64,
        alters: bool,
        depth: usize,
    ) -> Label {
        let label = self.with_cause(operands);
        let leaves = match point.meta.role {
            Role::Temporary | Role::StackPointer => false,
            Role::Leaving => self.parting.is_confirmed,
            Role::Variable => {
                alters && (self.parting.is_confirmed || !self.parting.is_in_changed_call(depth))
            }
        };
        if leaves {
            self.confirm_alone(side, point, label, move || {
                point.number(result, point.meta.result_type)
            })
        } else {
            label
        }
    }

    /// The label of what is reached through an address.
    #[inline(always)]
    pub fn through(&mut self, address: Label, value: Label) -> Label {
        if address == self.parting.cause {
            return value;
        }
        let address = self.weaken(address);
        self.union(value, address)
    }

    /// Gives the label of what was written. `is_state` says whether it altered anything that lasts.
    #[inline(always)]
    pub fn store_alone(
        &mut self,
        side: Side,
        point: ProgramPoint<'_>,
        operands: Label,
        value: Option<(u64, Type)>,
        is_state: bool,
    ) -> Label {
        let label = self.with_cause(operands);
        let seen = move || value.map_or(Seen::Opaque, |(bits, ty)| point.number(bits, ty));
        if is_state { self.confirm_alone(side, point, label, seen) } else { label }
    }

    /// The frames of a changed call are as private as a library's, until the paths have parted.
    #[inline(always)]
    pub fn private_stack(&self, of_library: PrivateStack, depth: usize) -> PrivateStack {
        match self.parting.change {
            Some((changed_depth, top)) if depth > changed_depth && !self.parting.is_confirmed => {
                PrivateStack { top, ..of_library }
            }
            _ => of_library,
        }
    }

    #[inline(always)]
    fn confirm_alone(
        &mut self,
        side: Side,
        point: ProgramPoint<'_>,
        label: Label,
        seen: impl FnOnce() -> Seen,
    ) -> Label {
        self.confirm(label, point.site, Some(side), move || Both::only(side, seen()))
    }
}
