//! The life of an infection. Each step rewrites a label and notes a finding.
//!
//! A change that runs gives a *pending* label. That is *confirmed* once a difference outlives the
//! change: it gets to a site that was not edited, or is left in state that [`surviving`] compares.
//! From then on it is recorded at each site that it leaves, until it dies or is revealed.
//!
//! [`surviving`]: super::surviving

use std::collections::BTreeSet;

use cranelift_entity::packed_option::PackedOption;
use ripple_core::diff::ChangeId;
use ripple_core::propagation::Verdict;
use ripple_core::{Both, Side};

use super::{Label, Member, Operation, Seen, Stage, Tracker, opaque, pack};
use crate::code::SiteId;

impl Tracker {
    /// The label of changed state that has not been read.
    pub fn dormant(&mut self, change: ChangeId) -> Label {
        self.labels.intern(vec![member(change, Stage::Dormant, None.into())])
    }

    /// Notes that a changed instruction runs, and gives the label of its result.
    #[inline(always)]
    pub fn seed(
        &mut self,
        change: ChangeId,
        site: PackedOption<SiteId>,
        is_incidental: bool,
    ) -> Label {
        let (operation, verdict) = match is_incidental {
            true => (Operation::SeedIncidental, Verdict::Unreached),
            false => (Operation::Seed, Verdict::Executed),
        };
        self.remember(operation, pack(change.as_u32(), site_bits(site)), move |this| {
            this.findings.raise(change, verdict);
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
                let is_passed_by = this.reached_by_code_alone.contains(&dormant.change);
                let verdict = if is_passed_by { Verdict::Unreached } else { Verdict::Executed };
                this.findings.raise(dormant.change, verdict);
                *dormant = Member { stage: Stage::Pending, site, ..*dormant };
            }
        })
    }

    /// The label of bytes that nothing has written.
    #[inline(always)]
    pub(super) fn unwritten(&mut self) -> Label {
        self.remember(Operation::Unwritten, 0, |this| {
            let no_change = ChangeId::from_u32(u32::MAX - 1);
            this.labels.intern(vec![member(no_change, Stage::Unwritten, None.into())])
        })
    }

    pub fn drop_unwritten(&mut self, label: Label) -> Label {
        if !label.has_unwritten() {
            return label;
        }
        self.rewrite(Operation::DropUnwritten, label, 0, |_, members| {
            members.retain(|it| it.stage != Stage::Unwritten)
        })
    }

    /// Where nothing can be compared, a change that runs on another's infection is not known to add
    /// a difference of its own.
    #[inline(always)]
    pub(super) fn drop_handed_on(&mut self, label: Label) -> Label {
        if !label.is_partly_confirmed() || self.is_literal {
            return label;
        }
        self.rewrite(Operation::DropHandedOn, label, 0, |_, members| {
            let confirmed = members.iter().filter(|it| it.is_confirmed() && !it.is_weak);
            let infecting = BTreeSet::from_iter(confirmed.map(|it| it.change));
            members.retain(|it| it.stage != Stage::Pending || infecting.contains(&it.change));
        })
    }

    pub fn is_edited(&self, site: PackedOption<SiteId>) -> bool {
        site.expand().is_some_and(|site| self.edited_sites[site])
    }

    /// Notes that a site gets a value that differs.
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
            if !this.is_edited(site) && !label.has_unwritten() {
                this.confirm_pending(members.iter_mut().filter(|it| it.site != site), seen());
            }
        })
    }

    /// Notes that a difference has outlived the changes that made it, wherever it is now.
    pub fn expose(&mut self, label: Label, seen: impl FnOnce() -> Both<Option<Seen>>) -> Label {
        if !label.is_unsettled() {
            return label;
        }
        self.rewrite(Operation::Expose, label, 0, move |this, members| {
            this.confirm_pending(members.iter_mut(), seen());
        })
    }

    /// Each infection starts at its change's own site.
    fn confirm_pending<'a>(
        &mut self,
        members: impl Iterator<Item = &'a mut Member>,
        seen: Both<Option<Seen>>,
    ) {
        let only = Side::BOTH.into_iter().find(|side| seen[side.other()].is_none());
        for pending in members.filter(|it| it.stage == Stage::Pending) {
            if let Some((reach, site)) = self.reach.as_mut().zip(pending.site.expand()) {
                reach.confirm(pending.change, site, only);
            }
            *pending = self.findings.infect(*pending, pending.site.expand(), seen);
        }
        self.findings.time += 1;
    }

    /// Notes that a difference leaves a site. `only` names the side that alone got there, where
    /// nothing can be compared: a pending label is confirmed only beside its own earlier infection.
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
        let operation = only.map_or(Operation::Confirm, |side| {
            Both { old: Operation::ConfirmOnlyOld, new: Operation::ConfirmOnlyNew }[side]
        });
        let label = self.rewrite(operation, label, site_bits(site), move |this, members| {
            let seen = seen();
            let has_outlived = match only {
                None => !this.is_edited(site) && !label.has_unwritten(),
                Some(_) => label.is_partly_confirmed(),
            };
            if has_outlived {
                this.confirm_pending(members.iter_mut(), seen);
            }
            for member in members.iter_mut().filter(|it| it.is_confirmed()) {
                *member = this.findings.infect(*member, site.expand(), seen);
            }
            this.keep_shortest_trails(members);
        });
        if self.reach.is_some() {
            self.tell_reach(label, site, only);
        }
        label
    }

    #[cold]
    #[inline(never)]
    fn tell_reach(&mut self, label: Label, site: PackedOption<SiteId>, only: Option<Side>) {
        let confirmed = self.labels.members(label).into_iter().filter(Member::is_confirmed);
        if let Some((reach, site)) = self.reach.as_mut().zip(site.expand()) {
            confirmed.for_each(|member| reach.confirm(member.change, site, only));
        }
    }

    /// Notes that library code stores a difference where it outlasts the call from a site.
    pub(super) fn leave_in_memory(
        &mut self,
        label: Label,
        site: PackedOption<SiteId>,
        bits: Both<u64>,
    ) {
        let Some(site) = site.expand() else { return };
        // In the order of memory, so that it is the same however many bytes are copied at once.
        let is_larger = bits.new.to_le_bytes() > bits.old.to_le_bytes();
        let operation = if is_larger { Operation::LeaveLarger } else { Operation::LeaveSmaller };
        self.remember(operation, pack(label.bits(), site.as_u32()), move |this| {
            for member in this.labels.members(label).into_iter().filter(Member::is_confirmed) {
                this.findings.leave_in_memory(member.change, site, is_larger);
            }
            label
        });
    }

    /// One trail for each site is enough, and more would make labels grow with the run.
    pub(super) fn keep_shortest_trails(&self, members: &mut Vec<Member>) {
        if self.findings.keeps_trails() {
            let key = |it: &Member| (it.change, it.is_weak, it.stage, it.site);
            members.sort_by_key(|it| (key(it), self.findings.trail_length(it.step), it.step));
            members.dedup_by_key(|it| key(it));
        }
    }

    /// Notes that a difference has come to nothing.
    #[inline(always)]
    pub fn die(
        &mut self,
        label: Label,
        site: PackedOption<SiteId>,
        seen: impl FnOnce() -> Seen,
    ) -> Label {
        let Some(at) = site.expand().filter(|_| label.is_some()) else { return Label::NONE };
        self.rewrite(Operation::Die, label, at.as_u32(), move |this, members| {
            let seen = this.without_address(seen());
            members
                .drain(..)
                .filter(|it| !it.is_weak && it.stage != Stage::Unwritten)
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
            if members.iter().any(Member::is_confirmed) {
                members.retain(Member::is_confirmed);
            }
        })
    }

    pub fn changes_in(&self, label: Label) -> impl Iterator<Item = ChangeId> + use<> {
        self.labels.members(label).into_iter().map(|member| member.change)
    }

    /// Notes that the label's infections have reached a differing output.
    pub fn reveal(&mut self, label: Label) {
        let mut members = self.labels.members(label);
        self.confirm_pending(members.iter_mut(), opaque());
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
