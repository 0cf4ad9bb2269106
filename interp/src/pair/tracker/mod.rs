//! The rules by which labels move: for [`aligned`] instructions, for those that run [`alone`], and
//! for [`complex`] operations. All are made of memoised rewrites of labels.

mod aligned;
mod alone;
mod complex;
mod heap;
mod infection;
mod links;
mod memory;
mod point;
mod surviving;

use std::collections::BTreeSet;

use cranelift_entity::PrimaryMap;
use ripple_core::diff::{AddressMap, ChangeId};
use ripple_core::{Both, Side};

pub use aligned::Traced;
pub use alone::Parting;
pub use heap::Block;
pub use memory::{Cells, Stack};
pub use point::{PrivateStack, ProgramPoint, context_of};
pub use surviving::Returned;

use self::heap::Heap;
use self::links::Links;
use self::surviving::OpenCalls;
use super::findings::Findings;
pub use super::findings::Seen;
use super::labels::{Label, Labels, Member, Stage};
use super::memo::Memo;
use super::reach::Reach;
use super::shadow::Shadows;
use crate::code::SiteId;
use crate::sandbox::Span;

/// Unused labels are freed once there are this many members and memoised results.
const FIRST_COLLECTION: usize = 1 << 19;
/// What making a label counts as against the budget, besides one for each member.
const WORK_OF_OPERATION: u64 = 4;

#[derive(Default)]
pub struct Tracker {
    pub shadows: Both<Shadows<Label>>,
    pub findings: Findings,
    pub parting: Parting,
    pub addresses: AddressMap,
    pub heap: Heap,
    pub links: Links,
    pub stacks: Both<Stack>,
    pub open_calls: OpenCalls,
    /// A copy of the code's.
    pub edited_sites: PrimaryMap<SiteId, bool>,
    /// A copy of the diff's.
    pub reached_by_code_alone: BTreeSet<ChangeId>,
    /// Every bit that differs counts, and no label gives way to another.
    pub is_literal: bool,
    /// How much work on labels a test may still take, if there is a bound. Once it is used up, no
    /// new label is made, and all that is noted is which changes run.
    pub work_left: Option<u64>,
    /// Present only for the criteria that need it.
    pub reach: Option<Box<Reach>>,
    labels: Labels,
    memo: Memo<Label>,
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
    Expose,
    Unwritten,
    DropUnwritten,
    DropHandedOn,
    LeaveSmaller,
    LeaveLarger,
}

impl Tracker {
    pub fn new(addresses: AddressMap) -> Tracker {
        Tracker { addresses, ..Tracker::default() }
    }

    /// Forgets the last test, apart from the labels of registers.
    pub fn clear(&mut self, keeps_trails: bool) {
        self.shadows.as_mut().map(Shadows::clear);
        self.findings = Findings::new(keeps_trails);
        (self.parting, self.heap, self.links, self.stacks, self.open_calls) = Default::default();
        self.reach.iter_mut().for_each(|reach| reach.clear());
        self.labels.clear();
        self.memo.clear();
        self.kept = 0;
    }

    /// Starts a part of a recording on the labelled state that earlier ones have left. Labels that
    /// ran out of their budget stay lost.
    pub fn begin_part(&mut self, budget: Option<u64>, held_elsewhere: Label) {
        self.findings.forget();
        self.collect_garbage(held_elsewhere);
        self.memo.clear();
        if !self.is_exhausted() {
            self.work_left = budget;
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.work_left == Some(0)
    }

    /// Frees the labels that nothing holds, once they are many. With hundreds of changes, a long run
    /// never stops making new sets of them.
    #[inline]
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
                this.keep_shortest_trails(members);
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
            let count = members.len();
            edit(this, &mut members);
            this.findings.time += 1;
            // While every step is kept, operations are repeated for the sake of their values.
            let base = if this.findings.wants_every_step() { 0 } else { WORK_OF_OPERATION };
            let work = base + count.max(members.len()) as u64;
            this.work_left = this.work_left.map(|left| left.saturating_sub(work));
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
            let steps = this.findings.step_count();
            let result = match (this.is_exhausted(), operation) {
                (false, _) => compute(this),
                (true, Operation::Seed | Operation::Wake) => {
                    compute(this);
                    Label::NONE
                }
                (true, _) => Label::NONE,
            };
            if !this.findings.wants_every_step() || this.findings.step_count() == steps {
                this.memo.put(operation as u32, arguments, result);
            }
            result
        }
        self.memo
            .get_recent(operation as u32, arguments)
            .unwrap_or_else(|| miss(self, operation, arguments, compute))
    }
}

/// A difference whose values would tell a reader nothing.
pub fn opaque() -> Both<Option<Seen>> {
    Both::from_fn(|_| Some(Seen::Opaque))
}

#[inline(always)]
fn pack(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}
