//! Chains as a tree that grows from each change, and labels as interned sets of them.
//!
//! Tests of one program make much the same sets, so all of this lasts from one test to the next.

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use indexmap::IndexSet;
use itertools::Itertools;
use ripple_core::criteria::Chain;
use ripple_core::matching::ChangeId;
use ripple_core::ripple::Dependence;
use ripple_core::site::Site;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::code::SiteId;
use crate::pair::labels::Label;

ripple_core::ids!(ChainId);

/// The site that wrote a value, and the chains that end there, in order.
type Set = (PackedOption<SiteId>, Box<[ChainId]>);

pub struct Chains {
    pub links: PrimaryMap<ChainId, Link>,
    roots: FxHashMap<ChangeId, ChainId>,
    children: FxHashMap<(ChainId, SiteId, Dependence), ChainId>,
    /// By the label's bits.
    sets: IndexSet<Set, FxBuildHasher>,
    /// The members of all sets together.
    members: usize,
}

#[derive(Clone, Copy)]
pub struct Link {
    pub change: ChangeId,
    /// Nothing at a root, which stands for a change that has not run yet.
    pub chain: Option<Chain>,
    site: PackedOption<SiteId>,
    parent: PackedOption<ChainId>,
    /// A bit for each site of the chain. Sites share bits, so it can only rule one out.
    sites: u64,
}

impl Default for Chains {
    fn default() -> Chains {
        let (links, roots, children, members) = Default::default();
        Chains { links, roots, children, sets: IndexSet::from_iter([Set::default()]), members }
    }
}

impl Chains {
    /// Roughly the bytes in use.
    pub fn size(&self) -> usize {
        4 * self.members + 64 * (self.sets.len() + self.links.len())
    }

    pub fn site(&self, label: Label) -> PackedOption<SiteId> {
        self.sets[label.bits() as usize].0
    }

    pub fn members(&self, label: Label) -> &[ChainId] {
        &self.sets[label.bits() as usize].1
    }

    pub fn root(&mut self, change: ChangeId) -> Label {
        let link = Link { change, chain: None, site: None.into(), parent: None.into(), sites: 0 };
        let root = *self.roots.entry(change).or_insert_with(|| self.links.push(link));
        self.intern(None.into(), vec![root])
    }

    pub fn union(&mut self, left: Label, right: Label) -> Label {
        let members = self.members(left).iter().merge(self.members(right)).dedup();
        self.intern(self.site(left), members.copied().collect())
    }

    /// Takes each chain on to a site, and drops those that would be longer than `distance`.
    pub fn extend(
        &mut self,
        label: Label,
        dependence: Dependence,
        (id, site): (SiteId, Site),
        distance: u32,
    ) -> Label {
        let mut members = self.members(label).to_vec();
        members.retain_mut(|member| {
            let extended = self.cut_back(*member, id).or_else(|| {
                let has_room = self.links[*member].chain.is_none_or(|it| it.length < distance);
                has_room.then(|| self.child(*member, dependence, id, site))
            });
            extended.inspect(|&extended| *member = extended).is_some()
        });
        members.sort_unstable();
        members.dedup();
        if members.is_empty() { Label::NONE } else { self.intern(id.into(), members) }
    }

    pub fn intern(&mut self, site: PackedOption<SiteId>, members: Vec<ChainId>) -> Label {
        let count = members.len();
        let (index, is_new) = self.sets.insert_full((site, members.into()));
        self.members += if is_new { count } else { 0 };
        Label::from_bits(index as u32)
    }

    /// The part of a chain that ends at a site, if it visits that site.
    fn cut_back(&self, mut chain: ChainId, site: SiteId) -> Option<ChainId> {
        loop {
            let link = Some(&self.links[chain]).filter(|link| link.sites & bit(site) != 0)?;
            if link.site == site.into() {
                return Some(chain);
            }
            chain = link.parent.expand()?;
        }
    }

    fn child(
        &mut self,
        parent: ChainId,
        dependence: Dependence,
        id: SiteId,
        site: Site,
    ) -> ChainId {
        let Link { change, chain, sites, .. } = self.links[parent];
        *self.children.entry((parent, id, dependence)).or_insert_with(|| {
            let chain = chain.map_or_else(|| Chain::at(site), |it| it.then(dependence, site));
            let (site, parent, sites) = (id.into(), parent.into(), sites | bit(id));
            self.links.push(Link { change, chain: Some(chain), site, parent, sites })
        })
    }
}

fn bit(site: SiteId) -> u64 {
    1 << (site.as_u32() % u64::BITS)
}
