//! Makes up tests that reveal a change, by mutating those that come closest.
//!
//! The [`Guide`] runs nothing. It proposes a [`Candidate`], which says how closely to look at it, and
//! learns from the result. Every choice comes from its seed and from results that no engine can alter.

mod bytes;
mod changed_blocks;
mod dictionary;
mod filter;
mod mutate;
mod numbers;
mod parents;
mod random;
mod seen;
mod shrink;

use std::collections::BTreeMap;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use fastrand::Rng;

pub use self::changed_blocks::ChangedBlocks;
pub(super) use self::changed_blocks::Distances;
pub use self::dictionary::Dictionary;
use self::filter::CandidateFilter;
pub use self::filter::{Candidate, FollowUp};
use self::mutate::TestMutator;
pub(super) use self::numbers::Mutator;
use self::parents::Parents;
pub(super) use self::random::Random;
pub(super) use self::seen::SeenMarks;
pub use self::shrink::shrink;
use crate::diff::{ChangeId, Diff};
use crate::instrument::probes::{Marks, ProbeMap};
use crate::propagation::Verdict;
use crate::propagation::ripple::Ripple;
use crate::suite::Test;

/// One parent in this many is any test at all, so that the search never commits to a dead end.
const RANDOM_PARENT_ODDS: u32 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Guidance {
    #[default]
    Full,
    /// What a differential fuzzer does. It is here to be measured against.
    CoverageAlone,
}

pub struct Guide<'a> {
    diff: &'a Diff,
    changed_blocks: &'a ChangedBlocks<'a>,
    probe_map: &'a ProbeMap,
    guidance: Guidance,
    random: Random,
    dictionary: Dictionary,
    /// The tests that covered or infected something new, and their coverage.
    corpus: Vec<(Test, Marks)>,
    /// The changes that nothing has revealed yet.
    open: BTreeMap<ChangeId, Parents>,
    block_distances: Distances,
    /// For each test in the corpus, how near it comes to a change that none reaches.
    distances: Vec<u32>,
    seen: SeenMarks,
    filter: Arc<CandidateFilter>,
}

impl<'a> Guide<'a> {
    /// `probe_map` is that of the new build's probes, made with [`ChangedBlocks::plan`].
    pub fn new(
        diff: &'a Diff,
        changed_blocks: &'a ChangedBlocks<'a>,
        probe_map: &'a ProbeMap,
        guidance: Guidance,
        seed: u64,
    ) -> Guide<'a> {
        let open: BTreeMap<_, _> = diff.changes.keys().map(|it| (it, Parents::default())).collect();
        Guide {
            diff,
            changed_blocks,
            probe_map,
            guidance,
            random: Random(Rng::with_seed(seed)),
            dictionary: Dictionary::new(
                diff,
                (guidance == Guidance::Full).then_some(changed_blocks),
            ),
            corpus: Vec::new(),
            block_distances: changed_blocks.distances(probe_map, 0..open.len()),
            distances: Vec::new(),
            seen: SeenMarks::new(probe_map),
            filter: Arc::new(CandidateFilter::new(
                probe_map,
                changed_blocks.targets(probe_map, 0..open.len()),
            )),
            open,
        }
    }

    /// [`Guide::learn`] must have been called at least once.
    pub fn propose(&mut self) -> Candidate {
        let (parent, parent_infects) = self.choose_parent();
        let partner = &self.corpus[self.random.below(self.corpus.len())].0;
        let values = Mutator { random: &mut self.random, dictionary: &self.dictionary };
        let mut mutator = TestMutator { values, module: &self.diff.modules.new, partner };
        let test = mutator.mutate(&self.corpus[parent].0);
        match self.guidance {
            Guidance::Full => {
                Candidate::filtered(test, &self.filter, parent_infects, &mut self.random)
            }
            Guidance::CoverageAlone => Candidate::with(test, FollowUp::Compare),
        }
    }

    fn choose_parent(&mut self) -> (usize, bool) {
        let (random, count) = (&mut self.random, self.corpus.len());
        let parents = random.pick(self.open.values());
        match parents
            .filter(|_| self.guidance == Guidance::Full && !random.one_in(RANDOM_PARENT_ODDS))
        {
            None => (random.below(count), false),
            Some(parents) => parents.choose(random).unwrap_or_else(|| {
                let contenders = [(); 4].map(|()| random.below(count));
                (contenders.into_iter().min_by_key(|&it| self.distances[it]).unwrap_or(0), false)
            }),
        }
    }

    /// `ripples` is empty for a test that was not tracked. Gives the changes that it is the first to reveal.
    pub fn learn(&mut self, test: &Test, marks: Marks, ripples: &[Ripple]) -> Vec<ChangeId> {
        let is_revealed = |it: &&Ripple| it.verdict == Verdict::Revealed;
        let mut revealed = Vec::from_iter(ripples.iter().filter(is_revealed).map(|it| it.change));
        revealed.retain(|change| self.open.remove(change).is_some());
        let mut is_stale = !revealed.is_empty();

        let mut is_kept = self.seen.add(&marks) || self.corpus.is_empty();
        if self.guidance == Guidance::Full {
            let infects = ripples.iter().any(|it| it.verdict == Verdict::Infected);
            let is_new = CandidateFilter::add(&mut self.filter, &marks, infects);
            for ripple in ripples {
                let Some(parents) = self.open.get_mut(&ripple.change) else { continue };
                is_stale |= parents.verdict() == Verdict::Unreached;
                is_kept |= parents.offer(self.corpus.len(), ripple, is_new);
            }
        }
        if is_kept {
            self.distances.push(self.block_distances.distance(&marks));
            self.corpus.push((test.clone(), marks));
        }
        if is_stale {
            Arc::make_mut(&mut self.filter).targets =
                self.changed_blocks.targets(self.probe_map, self.open.keys().map(|it| it.index()));
            let unreached = self.open.iter().filter(|it| it.1.verdict() == Verdict::Unreached);
            self.block_distances =
                self.changed_blocks.distances(self.probe_map, unreached.map(|it| it.0.index()));
            self.distances =
                self.corpus.iter().map(|it| self.block_distances.distance(&it.1)).collect();
        }
        revealed
    }

    pub fn open_count(&self) -> usize {
        self.open.len()
    }

    /// Each change that nothing has revealed, its highest verdict, and the test that took it farthest.
    pub fn open(&self) -> impl Iterator<Item = (ChangeId, Verdict, Option<&Test>)> {
        self.open.iter().map(|(&change, parents)| {
            (change, parents.verdict(), parents.best().map(|index| &self.corpus[index].0))
        })
    }
}
