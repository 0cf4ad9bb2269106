//! Chains, as a tree that grows from each change. It lasts from one test to the next.
//!
//! A set can hold 100,000 chains, which mostly end at one site. So chains are numbered in groups of
//! 64 that end at the same site, a set has a word of bits for each group, and where a group goes by a
//! dependence is an array. A hash table would miss the cache for each chain.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ripple_core::augment::criteria::Chain;
use ripple_core::diff::ChangeId;
use ripple_core::diff::site::Site;
use ripple_core::instrument::probes::Word;
use ripple_core::propagation::ripple::Dependence;
use rustc_hash::FxHashMap;

use crate::code::SiteId;

ripple_core::ids!(ChainId, GroupId);

const GROUP: u32 = u64::BITS;

#[derive(Default)]
pub struct Chains {
    tree: Tree,
    roots: FxHashMap<ChangeId, ChainId>,
    onward: FxHashMap<(PackedOption<SiteId>, SiteId, Dependence), Onward>,
    onward_groups: usize,
    /// Where a set is gathered. It is all zero in between.
    gathered: SecondaryMap<GroupId, u64>,
}

/// What the chains that end at one site become at another, by the number of their group there.
#[derive(Default)]
struct Onward {
    /// Nothing where that is not known yet.
    chains: Vec<Targets>,
    too_long: Vec<u64>,
}

type Targets = [PackedOption<ChainId>; GROUP as usize];

#[derive(Default)]
struct Tree {
    links: PrimaryMap<GroupId, Vec<Link>>,
    /// Where each group ends, and its number among those that end there.
    ends: PrimaryMap<GroupId, (PackedOption<SiteId>, u32)>,
    /// The group that each site is filling.
    latest: FxHashMap<PackedOption<SiteId>, GroupId>,
    count: usize,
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
        self.tree.count * size_of::<Link>() + self.onward_groups * size_of::<Targets>()
    }

    /// For any chain but a root.
    pub fn name(&self, id: ChainId) -> (ChangeId, Chain) {
        let link = self.tree.link(id);
        (link.change, link.chain)
    }

    pub fn root(&mut self, change: ChangeId) -> ChainId {
        let link = Link { change, parent: None.into(), chain: Chain::default(), sites: 0 };
        *self.roots.entry(change).or_insert_with(|| self.tree.push(link, None.into()))
    }

    /// Takes each chain on to a site, and drops those that would be longer than `longest`, which
    /// must be the same on every call. Gives the words in order.
    pub fn extend(
        &mut self,
        mut chains: &[Word],
        dependence: Dependence,
        to: (SiteId, Site),
        longest: u32,
    ) -> Vec<Word> {
        let mut groups = Vec::new();
        while let Some(first) = chains.first() {
            let from = self.tree.ends[GroupId(first.index)].0;
            let count = self.tree.ends[self.tree.latest[&from]].1 as usize + 1;
            let onward = self.onward.entry((from, to.0, dependence)).or_default();
            self.onward_groups += count - onward.chains.len();
            onward.chains.resize(count, [None.into(); _]);
            onward.too_long.resize(count, 0);
            while let Some((&word, rest)) = chains.split_first()
                && let (end, number) = self.tree.ends[GroupId(word.index)]
                && end == from
            {
                let too_long = &mut onward.too_long[number as usize];
                for chain in ChainId::all_in(Word { bits: word.bits & !*too_long, ..word }) {
                    let known = &mut onward.chains[number as usize][chain.position()];
                    if known.is_none() {
                        *known = self.tree.step(chain, dependence, to, longest).into();
                    }
                    let Some(next) = known.expand() else {
                        *too_long |= chain.word().bits;
                        continue;
                    };
                    let bits = &mut self.gathered[next.group()];
                    if *bits == 0 {
                        groups.push(next.group());
                    }
                    *bits |= next.word().bits;
                }
                chains = rest;
            }
        }
        groups.sort_unstable();
        let take = |it: GroupId| Word { index: it.0, bits: std::mem::take(&mut self.gathered[it]) };
        groups.into_iter().map(take).collect()
    }
}

impl ChainId {
    pub fn all_in(word: Word) -> impl Iterator<Item = ChainId> {
        word.iter().map(ChainId)
    }

    /// The word that holds only this chain.
    pub fn word(self) -> Word {
        Word { index: self.group().0, bits: 1 << self.position() }
    }

    fn group(self) -> GroupId {
        GroupId(self.0 / GROUP)
    }

    fn position(self) -> usize {
        (self.0 % GROUP) as usize
    }
}

impl Tree {
    fn link(&self, id: ChainId) -> &Link {
        &self.links[id.group()][id.position()]
    }

    /// Gives nothing where the chain would be too long.
    fn step(
        &mut self,
        id: ChainId,
        dependence: Dependence,
        to: (SiteId, Site),
        longest: u32,
    ) -> Option<ChainId> {
        let Link { change, parent, chain, sites } = *self.link(id);
        let chain = match self.cut_back(id, to.0) {
            Some(shorter) => return Some(shorter),
            None if parent.is_none() => Chain::at(to.1),
            None if chain.length < longest => chain.then(dependence, to.1),
            None => return None,
        };
        let link = Link { change, parent: id.into(), chain, sites: sites | bit(to.0) };
        Some(self.push(link, to.0.into()))
    }

    fn push(&mut self, link: Link, end: PackedOption<SiteId>) -> ChainId {
        let latest = self.latest.get(&end).copied();
        let with_room = latest.filter(|&group| self.links[group].len() < GROUP as usize);
        let group = with_room.unwrap_or_else(|| {
            self.latest.insert(end, self.links.push(Vec::new()));
            self.ends.push((end, latest.map_or(0, |full| self.ends[full].1 + 1)))
        });
        let links = &mut self.links[group];
        links.push(link);
        self.count += 1;
        ChainId(group.0 * GROUP + links.len() as u32 - 1)
    }

    /// The part of a chain that ends at a site, if it visits that site.
    fn cut_back(&self, mut chain: ChainId, site: SiteId) -> Option<ChainId> {
        while self.link(chain).sites & bit(site) != 0 {
            if self.ends[chain.group()].0 == site.into() {
                return Some(chain);
            }
            chain = self.link(chain).parent.expand()?;
        }
        None
    }
}

fn bit(site: SiteId) -> u64 {
    1 << (site.as_u32() % u64::BITS)
}
