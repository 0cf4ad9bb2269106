//! What a label of reach stands for: the site that wrote a value, and the chains that end there.

use cranelift_entity::packed_option::PackedOption;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::chains::ChainId;
use crate::code::SiteId;
use crate::pair::labels::Label;

/// What a set takes apart from its members, with the memoised results that lead to it.
const BYTES_OF_SET: usize = 128;

pub struct Sets {
    /// By the label's bits. Members are in order.
    sets: IndexSet<(PackedOption<SiteId>, Box<[ChainId]>), FxBuildHasher>,
    pub bytes: usize,
}

impl Default for Sets {
    fn default() -> Sets {
        Sets { sets: IndexSet::from_iter([Default::default()]), bytes: 0 }
    }
}

impl Sets {
    pub fn site(&self, label: Label) -> PackedOption<SiteId> {
        self.sets[label.bits() as usize].0
    }

    pub fn members(&self, label: Label) -> &[ChainId] {
        &self.sets[label.bits() as usize].1
    }

    /// For two labels of one site.
    pub fn union(&mut self, left: Label, right: Label) -> Label {
        let mut members = Vec::with_capacity(self.members(left).len() + self.members(right).len());
        members
            .extend(self.members(left).iter().copied().merge(self.members(right).iter().copied()));
        members.dedup();
        let whole = [left, right].into_iter().find(|&it| self.members(it).len() == members.len());
        whole.unwrap_or_else(|| self.intern(self.site(left), members))
    }

    pub fn intern(&mut self, site: PackedOption<SiteId>, members: Vec<ChainId>) -> Label {
        let bytes = BYTES_OF_SET + size_of_val(&members[..]);
        let (index, is_new) = self.sets.insert_full((site, members.into()));
        self.bytes += if is_new { bytes } else { 0 };
        Label::from_bits(index as u32)
    }
}
