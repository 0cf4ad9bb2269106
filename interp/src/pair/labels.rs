//! Labels: interned sets that say which changes a value may be infected by.

use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use ripple_core::matching::ChangeId;
use rustc_hash::FxHashMap;

use crate::code::SiteId;

/// An index, under two bits that spare most rules a look at the members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label(u32);

const UNSETTLED: u32 = 1 << 31;
const WEAK: u32 = 1 << 30;

impl Label {
    pub const NONE: Label = Label(0);

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self == Label::NONE
    }

    #[inline(always)]
    pub fn is_some(self) -> bool {
        self != Label::NONE
    }

    /// Some member has not been confirmed.
    #[inline(always)]
    pub fn is_unsettled(self) -> bool {
        self.0 & UNSETTLED != 0
    }

    #[inline(always)]
    pub fn has_weak(self) -> bool {
        self.0 & WEAK != 0
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Member {
    pub change: ChangeId,
    /// The infection decided only where the value is, and not what it is.
    pub is_weak: bool,
    pub stage: Stage,
    /// Where the infection was last confirmed, or where it is about to start.
    pub site: PackedOption<SiteId>,
    /// The latest step of its trail, where trails are kept.
    pub step: PackedOption<StepId>,
}

ripple_core::ids!(StepId);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    /// Changed state that nothing has read.
    Dormant,
    /// The change has run, and its effect has not left its site.
    Pending,
    Data,
    Control,
}

#[derive(Default)]
pub struct Labels {
    /// The set of label `n` is at `n - 1`.
    sets: Vec<Rc<[Member]>>,
    ids: FxHashMap<Rc<[Member]>, Label>,
}

impl Labels {
    pub fn clear(&mut self) {
        self.sets.clear();
        self.ids.clear();
    }

    pub fn count(&self) -> usize {
        self.sets.len()
    }

    pub fn members(&self, label: Label) -> Vec<Member> {
        let index = (label.0 & !(UNSETTLED | WEAK)).checked_sub(1);
        index.map_or(Vec::new(), |index| self.sets[index as usize].to_vec())
    }

    pub fn intern(&mut self, mut members: Vec<Member>) -> Label {
        members.sort_unstable();
        // Strong members sort first, and make the weak ones of their change redundant.
        members.dedup_by(|next, kept| {
            next == kept || (next.change == kept.change && next.is_weak != kept.is_weak)
        });
        if members.is_empty() {
            return Label::NONE;
        }
        if let Some(&label) = self.ids.get(&members[..]) {
            return label;
        }
        let flag = |bit, has: fn(&Member) -> bool| if members.iter().any(has) { bit } else { 0 };
        let flags = flag(UNSETTLED, |it| it.stage <= Stage::Pending) | flag(WEAK, |it| it.is_weak);
        let set: Rc<[Member]> = members.into();
        self.sets.push(set.clone());
        let label = Label(self.sets.len() as u32 | flags);
        self.ids.insert(set, label);
        label
    }
}

/// Remembers recent results of operations on labels. What it forgets is computed again.
pub struct Memo(Box<[(u64, u32, Label); Memo::SIZE]>);

impl Default for Memo {
    fn default() -> Memo {
        Memo(Box::new([(0, 0, Label::NONE); Memo::SIZE]))
    }
}

impl Memo {
    const SIZE: usize = 1 << 12;

    pub fn clear(&mut self) {
        self.0.fill((0, 0, Label::NONE));
    }

    /// Operations count from 1.
    #[inline(always)]
    pub fn get(&self, operation: u32, arguments: u64) -> Option<Label> {
        let (found_arguments, found_operation, result) = self.0[Memo::index(operation, arguments)];
        (found_arguments == arguments && found_operation == operation).then_some(result)
    }

    pub fn put(&mut self, operation: u32, arguments: u64, result: Label) {
        self.0[Memo::index(operation, arguments)] = (arguments, operation, result);
    }

    #[inline(always)]
    fn index(operation: u32, arguments: u64) -> usize {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        ((arguments ^ u64::from(operation) << 24).wrapping_mul(GOLDEN_RATIO)
            >> (64 - Memo::SIZE.ilog2())) as usize
    }
}
