//! Chains, as a tree that grows from each change. It lasts from one test to the next.
//!
//! A large set of chains takes a dependence all at once, and a hash table would miss the cache for
//! each. So the chains that end at a site are numbered, and each dependence has an array by number.

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use ripple_core::criteria::Chain;
use ripple_core::matching::ChangeId;
use ripple_core::ripple::Dependence;
use ripple_core::site::Site;
use rustc_hash::FxHashMap;

use crate::code::SiteId;

ripple_core::ids!(ChainId);

/// Takes the place of every chain that would be too long.
const TOO_LONG: ChainId = ChainId(u32::MAX - 1);

#[derive(Default)]
pub struct Chains {
    tree: Tree,
    roots: FxHashMap<ChangeId, ChainId>,
    /// What each chain that ends at one site becomes at another, where that is known.
    onward: FxHashMap<(PackedOption<SiteId>, SiteId, Dependence), Vec<PackedOption<ChainId>>>,
    onward_entries: usize,
}

#[derive(Default)]
struct Tree {
    links: PrimaryMap<ChainId, Link>,
    /// Where each chain ends, and its number there.
    ends: PrimaryMap<ChainId, (PackedOption<SiteId>, u32)>,
    counts: FxHashMap<PackedOption<SiteId>, u32>,
}

#[derive(Clone, Copy)]
struct Link {
    change: ChangeId,
    /// A root has none. It stands for a change that has not run yet, and its chain means nothing.
    parent: PackedOption<ChainId>,
    chain: Chain,
    /// A bit for each site of the chain. Sites share bits, so it can only rule one out.
    sites: u64,
}

impl Chains {
    pub fn bytes(&self) -> usize {
        self.tree.links.len() * (size_of::<Link>() + 8) + self.onward_entries * size_of::<ChainId>()
    }

    /// For any chain but a root.
    pub fn name(&self, id: ChainId) -> (ChangeId, Chain) {
        (self.tree.links[id].change, self.tree.links[id].chain)
    }

    pub fn root(&mut self, change: ChangeId) -> ChainId {
        let link = Link { change, parent: None.into(), chain: Chain::default(), sites: 0 };
        *self.roots.entry(change).or_insert_with(|| self.tree.push(link, None.into()))
    }

    /// Takes each chain on to a site, and drops those that would be longer than `longest`, which
    /// must be the same on every call. Gives them in order.
    pub fn extend(
        &mut self,
        mut chains: &[ChainId],
        dependence: Dependence,
        to: (SiteId, Site),
        longest: u32,
    ) -> Vec<ChainId> {
        let mut extended = Vec::with_capacity(chains.len());
        while let Some(&first) = chains.first() {
            let from = self.tree.ends[first].0;
            let known = self.onward.entry((from, to.0, dependence)).or_default();
            let count = self.tree.counts[&from] as usize;
            self.onward_entries += count - known.len();
            known.resize(count, None.into());
            while let Some((&chain, rest)) = chains.split_first()
                && let (end, number) = self.tree.ends[chain]
                && end == from
            {
                let entry = &mut known[number as usize];
                if entry.is_none() {
                    *entry = self.tree.step(chain, dependence, to, longest).into();
                }
                extended.extend(entry.expand().filter(|&it| it != TOO_LONG));
                chains = rest;
            }
        }
        extended.dedup();
        extended.sort_unstable();
        extended.dedup();
        extended
    }
}

impl Tree {
    fn step(
        &mut self,
        id: ChainId,
        dependence: Dependence,
        to: (SiteId, Site),
        longest: u32,
    ) -> ChainId {
        let Link { change, parent, chain, sites } = self.links[id];
        let chain = match self.cut_back(id, to.0) {
            Some(shorter) => return shorter,
            None if parent.is_none() => Chain::at(to.1),
            None if chain.length < longest => chain.then(dependence, to.1),
            None => return TOO_LONG,
        };
        self.push(Link { change, parent: id.into(), chain, sites: sites | bit(to.0) }, to.0.into())
    }

    fn push(&mut self, link: Link, end: PackedOption<SiteId>) -> ChainId {
        let count = self.counts.entry(end).or_default();
        self.ends.push((end, *count));
        *count += 1;
        self.links.push(link)
    }

    /// The part of a chain that ends at a site, if it visits that site.
    fn cut_back(&self, mut chain: ChainId, site: SiteId) -> Option<ChainId> {
        while self.links[chain].sites & bit(site) != 0 {
            if self.ends[chain].0 == site.into() {
                return Some(chain);
            }
            chain = self.links[chain].parent.expand()?;
        }
        None
    }
}

fn bit(site: SiteId) -> u64 {
    1 << (site.as_u32() % u64::BITS)
}
