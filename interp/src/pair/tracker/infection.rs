//! The life of an infection: it is seeded, confirmed at each site that it leaves, and dies or is
//! revealed. Each step rewrites a label and notes a finding.

use cranelift_entity::packed_option::PackedOption;
use ripple_core::diff::ChangeId;
use ripple_core::propagation::Verdict;
use ripple_core::{Both, Side};

use super::{Label, Member, Operation, ProgramPoint, Seen, Stage, Tracker, pack};
use crate::code::SiteId;

impl Tracker {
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

    /// As [`Tracker::seed`], for an instruction that may only follow from its change.
    #[inline(always)]
    pub fn seed_at(&mut self, change: ChangeId, point: ProgramPoint<'_>) -> Label {
        let site = point.site;
        if !point.meta.is_incidental {
            return self.seed(change, site);
        }
        self.remember(
            Operation::SeedIncidental,
            pack(change.as_u32(), site_bits(site)),
            move |this| {
                this.findings.raise(change, Verdict::Unreached);
                this.labels.intern(vec![member(change, Stage::Pending, site)])
            },
        )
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
    pub(super) fn settle(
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
    pub(super) fn confirm(
        &mut self,
        label: Label,
        site: PackedOption<SiteId>,
        only: Option<Side>,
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
    fn tell_reach(&mut self, label: Label, site: PackedOption<SiteId>, only: Option<Side>) {
        let changes = self.changes_in(label);
        if let Some((reach, site)) = self.reach.as_mut().zip(site.expand()) {
            changes.for_each(|change| reach.confirm(change, site, only));
        }
    }

    /// Notes that a difference has come to nothing.
    #[inline(always)]
    pub(super) fn die(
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
    pub(super) fn weaken(&mut self, label: Label) -> Label {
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
}

fn member(change: ChangeId, stage: Stage, site: PackedOption<SiteId>) -> Member {
    Member { change, is_weak: false, stage, site, step: None.into() }
}

#[inline(always)]
fn site_bits(site: PackedOption<SiteId>) -> u32 {
    site.expand().map_or(u32::MAX, SiteId::as_u32)
}
