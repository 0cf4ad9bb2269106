//! Labels: interned sets that say which changes a value may be infected by.

use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use ripple_core::diff::ChangeId;
use rustc_hash::FxHashMap;

use crate::code::SiteId;

/// An index, under four bits that spare most rules a look at the members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label(u32);

const UNSETTLED: u32 = 1 << 31;
const WEAK: u32 = 1 << 30;
const CONFIRMED: u32 = 1 << 29;
const UNWRITTEN: u32 = 1 << 28;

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

    /// Some member is dormant or pending.
    #[inline(always)]
    pub fn is_unsettled(self) -> bool {
        self.0 & UNSETTLED != 0
    }

    #[inline(always)]
    pub fn has_weak(self) -> bool {
        self.0 & WEAK != 0
    }

    /// It has a member that is not confirmed, and a strong one that is.
    #[inline(always)]
    pub fn is_partly_confirmed(self) -> bool {
        self.0 & (UNSETTLED | CONFIRMED) == UNSETTLED | CONFIRMED
    }

    #[inline(always)]
    pub fn has_unwritten(self) -> bool {
        self.0 & UNWRITTEN != 0
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0
    }

    fn index(self) -> Option<usize> {
        ((self.0 % UNWRITTEN) as usize).checked_sub(1)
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

impl Member {
    pub fn is_confirmed(&self) -> bool {
        self.stage > Stage::Pending
    }
}

ripple_core::ids!(StepId);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    /// No infection. The value comes from bytes of a frame that nothing had written, such as padding
    /// or the payload of a `None`, so a difference in it means nothing.
    Unwritten,
    /// Changed state that nothing has read.
    Dormant,
    /// The change has run, and no difference is known to have outlived it.
    Pending,
    /// Confirmed, and on its way by this kind of dependence.
    Data,
    Control,
}

#[derive(Default)]
pub struct Labels {
    /// By the label's index. A set that has been freed is empty.
    sets: Vec<Rc<[Member]>>,
    ids: FxHashMap<Rc<[Member]>, Label>,
    free: Vec<usize>,
    /// The members of all sets together.
    size: usize,
}

impl Labels {
    pub fn clear(&mut self) {
        self.sets.clear();
        self.ids.clear();
        self.free.clear();
        self.size = 0;
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn members(&self, label: Label) -> Vec<Member> {
        label.index().map_or(Vec::new(), |index| self.sets[index].to_vec())
    }

    /// Frees all other sets. Their labels will come to stand for new ones.
    pub fn keep_only(&mut self, live: impl Iterator<Item = Label>) {
        let mut is_live = vec![false; self.sets.len()];
        live.filter_map(Label::index).for_each(|index| is_live[index] = true);
        self.ids.retain(|set, label| {
            let Some(index) = label.index().filter(|&index| !is_live[index]) else { return true };
            self.sets[index] = Rc::default();
            self.free.push(index);
            self.size -= set.len();
            false
        });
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
        let flags = flag(UNSETTLED, |it| matches!(it.stage, Stage::Dormant | Stage::Pending))
            | flag(WEAK, |it| it.is_weak)
            | flag(CONFIRMED, |it| it.is_confirmed() && !it.is_weak)
            | flag(UNWRITTEN, |it| it.stage == Stage::Unwritten);
        let set: Rc<[Member]> = members.into();
        let index = self.free.pop().unwrap_or_else(|| {
            self.sets.push(Rc::default());
            self.sets.len() - 1
        });
        let label = Label((index as u32 + 1) | flags);
        self.size += set.len();
        self.sets[index] = set.clone();
        self.ids.insert(set, label);
        label
    }
}
