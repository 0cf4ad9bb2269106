//! The rules by which labels move: for [`aligned`] instructions, for those that run [`alone`], and
//! for [`complex`] operations. This file has the operations on labels that the rules are made of.

mod aligned;
mod alone;
mod complex;

use cranelift_entity::packed_option::PackedOption;
use ripple_core::Both;
use ripple_core::matching::{AddressMap, ChangeId};
use ripple_core::report::Verdict;

pub use aligned::Traced;
pub use alone::Parting;

use super::findings::{Findings, Seen};
use super::labels::{Label, Labels, Member, Memo, Stage};
use super::reach::Reach;
use super::shadow::Shadows;
use crate::code::{Meta, SiteId};
use crate::effects::Span;
use crate::exec::{Context, Frame};

/// Unused labels are freed once there are this many members and memoised results.
const FIRST_COLLECTION: usize = 1 << 19;
/// Leaf functions use this much stack below the stack pointer without moving it.
const RED_ZONE: u64 = 128;

#[derive(Default)]
pub struct Tracker {
    pub shadows: Both<Shadows>,
    pub findings: Findings,
    pub parting: Parting,
    pub addresses: AddressMap,
    /// Present only for the criteria that need it.
    pub reach: Option<Box<Reach>>,
    labels: Labels,
    memo: Memo,
    /// What the last collection left.
    kept: usize,
}

/// Where an instruction runs.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub meta: &'a Meta,
    /// Its own site, or for library code the site that called it.
    pub site: PackedOption<SiteId>,
}

impl<'a> Spot<'a> {
    #[inline(always)]
    pub fn new(meta: &'a Meta, frames: &[Frame]) -> Spot<'a> {
        Spot { meta, site: if meta.site.is_some() { meta.site } else { context_of(frames).site } }
    }

    /// A number in library code would mean nothing at the site that it is credited to.
    #[inline(always)]
    fn number(self, bits: u64, ty: ripple_core::module::Type) -> Seen {
        if self.meta.site.is_some() { Seen::Number(bits, ty) } else { Seen::Opaque }
    }
}

#[inline(always)]
pub fn context_of(frames: &[Frame]) -> Context {
    frames.last().map(|frame| frame.context).unwrap_or_default()
}

/// The part of the stack in linear memory whose contents are no state of the current site.
#[derive(Clone, Copy)]
pub struct PrivateStack {
    pub pointer: u64,
    pub top: u64,
}

impl PrivateStack {
    #[inline(always)]
    pub fn new(meta: &Meta, frames: &[Frame], pointer: u64) -> PrivateStack {
        PrivateStack {
            pointer,
            top: if meta.site.is_some() { 0 } else { context_of(frames).stack_top.into() },
        }
    }

    #[inline(always)]
    pub fn contains(self, address: u64) -> bool {
        address < self.top && address + RED_ZONE >= self.pointer
    }
}

#[derive(Clone, Copy)]
enum Operation {
    Union = 1,
    Seed,
    Wake,
    Settle,
    Confirm,
    ConfirmOnlyOld,
    ConfirmOnlyNew,
    Die,
    Weaken,
    Strengthen,
    DropWeak,
    PreferConfirmed,
    AsControl,
    Widen,
}

impl Tracker {
    pub fn new(addresses: AddressMap) -> Tracker {
        Tracker { addresses, ..Tracker::default() }
    }

    /// Forgets the last test, apart from the labels of registers.
    pub fn clear(&mut self, keeps_trails: bool) {
        self.shadows.as_mut().map(Shadows::clear);
        self.findings = Findings::new(keeps_trails);
        self.parting = Parting::default();
        self.reach.iter_mut().for_each(|reach| reach.clear());
        self.labels.clear();
        self.memo.clear();
        self.kept = 0;
    }

    /// Starts a test on the labelled state that earlier ones have left.
    pub fn forget_findings(&mut self) {
        self.findings.forget();
        self.memo.clear();
    }

    /// Frees the labels that nothing holds, once they are many. With hundreds of changes, a long run
    /// never stops making new sets of them.
    pub fn collect_garbage(&mut self, held_elsewhere: Label) {
        if self.labels.size() + self.memo.size() > FIRST_COLLECTION + 2 * self.kept {
            let in_state = self.shadows.old.labels().chain(self.shadows.new.labels());
            self.labels.keep_only(in_state.chain(self.parting.labels()).chain([held_elsewhere]));
            self.memo.clear();
            self.kept = self.labels.size();
        }
    }

    #[inline(always)]
    pub fn union(&mut self, left: Label, right: Label) -> Label {
        if left == right || right.is_none() {
            left
        } else if left.is_none() {
            right
        } else {
            self.rewrite(Operation::Union, left, right.bits(), move |this, members| {
                members.extend(this.labels.members(right));
            })
        }
    }

    /// The union of the labels of one side's cells.
    pub fn label_of(&mut self, side: ripple_core::Side, span: Span) -> Label {
        let runs = self.shadows[side].runs(span.space, span.start..span.start + span.len);
        runs.into_iter().fold(Label::NONE, |all, (_, label)| self.union(all, label))
    }

    /// The label of changed state that has not been read.
    pub fn dormant(&mut self, change: ChangeId) -> Label {
        self.labels.intern(vec![member(change, Stage::Dormant, None.into())])
    }

    /// Notes that a change runs, and gives the label of its result.
    #[inline(always)]
    pub fn seed(&mut self, change: ChangeId, site: PackedOption<SiteId>) -> Label {
        self.remember(Operation::Seed, pack(change.as_u32(), site_bits(site)), move |this| {
            this.findings.raise(change, Verdict::Executed);
            this.labels.intern(vec![member(change, Stage::Pending, site)])
        })
    }

    /// Notes that changed state is read at a site.
    #[inline(always)]
    pub fn wake(&mut self, label: Label, site: PackedOption<SiteId>) -> Label {
        if !label.is_unsettled() {
            return label;
        }
        self.rewrite(Operation::Wake, label, site_bits(site), move |this, members| {
            for dormant in members.iter_mut().filter(|member| member.stage == Stage::Dormant) {
                this.findings.raise(dormant.change, Verdict::Executed);
                *dormant = Member { stage: Stage::Pending, site, ..*dormant };
            }
        })
    }

    /// A pending infection that makes a difference at another site has left its own.
    #[inline(always)]
    fn settle(
        &mut self,
        label: Label,
        site: PackedOption<SiteId>,
        seen: impl FnOnce() -> Both<Option<Seen>>,
    ) -> Label {
        if !label.is_unsettled() {
            return label;
        }
        self.rewrite(Operation::Settle, label, site_bits(site), move |this, members| {
            this.settle_members(members, site, seen());
        })
    }

    fn settle_members(
        &mut self,
        members: &mut [Member],
        site: PackedOption<SiteId>,
        seen: Both<Option<Seen>>,
    ) {
        for pending in members.iter_mut().filter(|it| it.stage == Stage::Pending && it.site != site)
        {
            *pending = self.findings.infect(*pending, pending.site.expand(), seen);
        }
        self.findings.time += 1;
    }

    /// Notes that a difference leaves a site. `only` names the side that alone got there.
    #[inline(always)]
    fn confirm(
        &mut self,
        label: Label,
        site: PackedOption<SiteId>,
        only: Option<ripple_core::Side>,
        seen: impl FnOnce() -> Both<Option<Seen>>,
    ) -> Label {
        if label.is_none() {
            return label;
        }
        if self.reach.is_some() {
            self.tell_reach(label, site, only);
        }
        let operation = only.map_or(Operation::Confirm, |side| {
            Both { old: Operation::ConfirmOnlyOld, new: Operation::ConfirmOnlyNew }[side]
        });
        self.rewrite(operation, label, site_bits(site), move |this, members| {
            let seen = seen();
            this.settle_members(members, site, seen);
            members
                .iter_mut()
                .for_each(|member| *member = this.findings.infect(*member, site.expand(), seen));
            members.sort_by_key(|it| {
                (it.change, it.is_weak, this.findings.trail_length(it.step), it.step)
            });
            members.dedup_by_key(|it| (it.change, it.is_weak, it.site));
        })
    }

    #[cold]
    #[inline(never)]
    fn tell_reach(
        &mut self,
        label: Label,
        site: PackedOption<SiteId>,
        only: Option<ripple_core::Side>,
    ) {
        let changes = self.changes_in(label);
        if let Some((reach, site)) = self.reach.as_mut().zip(site.expand()) {
            changes.for_each(|change| reach.confirm(change, site, only));
        }
    }

    /// Notes that a difference has come to nothing.
    #[inline(always)]
    fn die(
        &mut self,
        label: Label,
        site: PackedOption<SiteId>,
        seen: impl FnOnce() -> Seen,
    ) -> Label {
        let Some(at) = site.expand().filter(|_| label.is_some()) else { return Label::NONE };
        self.rewrite(Operation::Die, label, at.as_u32(), move |this, members| {
            let seen = seen();
            members
                .drain(..)
                .filter(|it| !it.is_weak)
                .for_each(|member| this.findings.die(member, at, seen));
        })
    }

    #[inline(always)]
    fn weaken(&mut self, label: Label) -> Label {
        if label.is_none() {
            return label;
        }
        self.rewrite(Operation::Weaken, label, 0, |_, members| {
            members.iter_mut().for_each(|it| it.is_weak = true)
        })
    }

    #[inline(always)]
    pub fn strengthen(&mut self, label: Label) -> Label {
        if !label.has_weak() {
            return label;
        }
        self.rewrite(Operation::Strengthen, label, 0, |_, members| {
            members.iter_mut().for_each(|it| it.is_weak = false)
        })
    }

    #[inline(always)]
    pub fn drop_weak(&mut self, label: Label) -> Label {
        if !label.has_weak() {
            return label;
        }
        self.rewrite(Operation::DropWeak, label, 0, |_, members| members.retain(|it| !it.is_weak))
    }

    /// The members that are known to have made a difference, or all of them if none is.
    pub fn prefer_confirmed(&mut self, label: Label) -> Label {
        self.rewrite(Operation::PreferConfirmed, label, 0, |_, members| {
            let is_confirmed = |member: &Member| member.stage > Stage::Pending;
            if members.iter().any(is_confirmed) {
                members.retain(is_confirmed);
            }
        })
    }

    pub fn changes_in(&self, label: Label) -> impl Iterator<Item = ChangeId> + use<> {
        self.labels.members(label).into_iter().map(|member| member.change)
    }

    /// Notes that the label's infections have reached a differing output.
    pub fn reveal(&mut self, label: Label) {
        let mut members = self.labels.members(label);
        self.settle_members(&mut members, None.into(), Both::from_fn(|_| Some(Seen::Opaque)));
        members.into_iter().for_each(|member| self.findings.reveal(member));
    }

    /// A label that stands for each change reached so far.
    pub fn all_reached(&mut self) -> Label {
        let members =
            self.findings.reached().map(|change| member(change, Stage::Data, None.into()));
        self.labels.intern(members.collect())
    }

    /// Gives the label whose members are those of `label` after an edit.
    #[inline(always)]
    fn rewrite(
        &mut self,
        operation: Operation,
        label: Label,
        argument: u32,
        edit: impl FnOnce(&mut Tracker, &mut Vec<Member>),
    ) -> Label {
        self.remember(operation, pack(label.bits(), argument), move |this| {
            let mut members = this.labels.members(label);
            edit(this, &mut members);
            this.findings.time += 1;
            this.labels.intern(members)
        })
    }

    #[inline(always)]
    fn remember(
        &mut self,
        operation: Operation,
        arguments: u64,
        compute: impl FnOnce(&mut Tracker) -> Label,
    ) -> Label {
        #[cold]
        #[inline(never)]
        fn miss(
            this: &mut Tracker,
            operation: Operation,
            arguments: u64,
            compute: impl FnOnce(&mut Tracker) -> Label,
        ) -> Label {
            if let Some(result) = this.memo.get(operation as u32, arguments) {
                return result;
            }
            let result = compute(this);
            if !this.findings.wants_every_step() || !operation.adds_step() {
                this.memo.put(operation as u32, arguments, result);
            }
            result
        }
        self.memo
            .get_recent(operation as u32, arguments)
            .unwrap_or_else(|| miss(self, operation, arguments, compute))
    }
}

impl Operation {
    fn adds_step(self) -> bool {
        matches!(
            self,
            Operation::Settle
                | Operation::Confirm
                | Operation::ConfirmOnlyOld
                | Operation::ConfirmOnlyNew
        )
    }
}

fn member(change: ChangeId, stage: Stage, site: PackedOption<SiteId>) -> Member {
    Member { change, is_weak: false, stage, site, step: None.into() }
}

#[inline(always)]
fn pack(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

#[inline(always)]
fn site_bits(site: PackedOption<SiteId>) -> u32 {
    site.expand().map_or(u32::MAX, SiteId::as_u32)
}
