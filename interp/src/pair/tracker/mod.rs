//! The rules by which labels move: for [`aligned`] instructions, for those that run [`alone`], and
//! for [`complex`] operations. All are made of memoised rewrites of labels.

mod aligned;
mod alone;
mod complex;
mod infection;
mod point;

use ripple_core::diff::AddressMap;
use ripple_core::{Both, Side};

pub use aligned::Traced;
pub use alone::Parting;
pub use point::{PrivateStack, ProgramPoint, context_of};

use super::findings::{Findings, Seen};
use super::labels::{Label, Labels, Member, Memo, Stage};
use super::reach::Reach;
use super::shadow::Shadows;
use crate::sandbox::Span;

/// Unused labels are freed once there are this many members and memoised results.
const FIRST_COLLECTION: usize = 1 << 19;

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

#[derive(Clone, Copy)]
enum Operation {
    Union = 1,
    Seed,
    SeedIncidental,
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
    pub fn label_of(&mut self, side: Side, span: Span) -> Label {
        let runs = self.shadows[side].runs(span.space, span.start..span.start + span.len);
        runs.into_iter().fold(Label::NONE, |all, (_, label)| self.union(all, label))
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

#[inline(always)]
fn pack(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}
