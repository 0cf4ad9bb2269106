//! Makes up tests that reveal a change, by mutating those that come closest.
//!
//! The [`Guide`] runs nothing. It proposes a candidate, says how closely to look at it, and learns
//! from the result. Every choice comes from its seed and from results that no engine can alter.

mod aim;
mod bytes;
mod dictionary;
mod leads;
mod mutate;
mod random;
mod seen;
mod shrink;

use std::collections::BTreeMap;

use fastrand::Rng;

pub use self::aim::Aim;
use self::aim::Course;
use self::dictionary::Dictionary;
use self::leads::Leads;
use self::mutate::Mutator;
use self::random::Random;
use self::seen::Seen;
pub use self::shrink::shrink;
use crate::matching::{ChangeId, Diff};
use crate::probes::{Legend, Marks};
use crate::report::Verdict;
use crate::ripple::Ripple;
use crate::suite::Test;

/// One parent in this many is any test at all, so that the search never commits to a dead end.
const EXPLORING: u32 = 8;
/// Marks cannot show an infection, so one candidate in this many is tracked regardless: the first
/// number for any that reaches a change, and the second if its parent infects.
const SAMPLED: [u32; 2] = [32, 12];
/// The same if its parent infects, and it also covers something that no infecting test has.
const PROMISING: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Steering {
    #[default]
    Full,
    /// What a differential fuzzer does. It is here to be measured against.
    CoverageAlone,
}

/// What a candidate deserves once the new build has run it.
#[derive(Clone, Copy, PartialEq)]
pub enum Scrutiny {
    /// It reaches no change that is still to be revealed.
    None,
    /// Run the old build too, and track the pair only if the outputs differ.
    Compare,
    Track,
}

pub struct Candidate {
    pub test: Test,
    parent_infects: bool,
}

pub struct Guide<'a> {
    diff: &'a Diff,
    aim: &'a Aim<'a>,
    legend: &'a Legend,
    steering: Steering,
    random: Random,
    dictionary: Dictionary,
    /// The tests that were the first to do something, and their marks.
    corpus: Vec<(Test, Marks)>,
    /// The changes that nothing has revealed yet.
    open: BTreeMap<ChangeId, Leads>,
    course: Course,
    /// For each test in the corpus, how near it comes to a change that none reaches.
    distances: Vec<u32>,
    /// What any test has covered, what those that reach a change have, and those that infect.
    seen: [Seen; 3],
}

impl<'a> Guide<'a> {
    /// `legend` is that of the new build's probes, made with [`Aim::plan`].
    pub fn new(
        diff: &'a Diff,
        aim: &'a Aim<'a>,
        legend: &'a Legend,
        steering: Steering,
        seed: u64,
    ) -> Guide<'a> {
        let open: BTreeMap<_, _> = diff.changes.keys().map(|it| (it, Leads::default())).collect();
        Guide {
            diff,
            aim,
            legend,
            steering,
            random: Random(Rng::with_seed(seed)),
            dictionary: Dictionary::new(diff, (steering == Steering::Full).then_some(aim)),
            corpus: Vec::new(),
            course: aim.course(legend, &open),
            open,
            distances: Vec::new(),
            seen: [(); 3].map(|()| Seen::new(legend)),
        }
    }

    /// There must have been a test to learn from.
    pub fn propose(&mut self) -> Candidate {
        let (parent, parent_infects) = self.choose_parent();
        let partner = &self.corpus[self.random.below(self.corpus.len())].0;
        let (module, dictionary) = (&self.diff.modules.new, &self.dictionary);
        let mut mutator = Mutator { random: &mut self.random, module, dictionary, partner };
        Candidate { test: mutator.mutate(&self.corpus[parent].0), parent_infects }
    }

    fn choose_parent(&mut self) -> (usize, bool) {
        let (random, count) = (&mut self.random, self.corpus.len());
        let leads = random.pick(self.open.values());
        match leads.filter(|_| self.steering == Steering::Full && !random.one_in(EXPLORING)) {
            None => (random.below(count), false),
            Some(leads) => leads.choose(random).unwrap_or_else(|| {
                let rivals = [(); 4].map(|()| random.below(count));
                (rivals.into_iter().min_by_key(|&it| self.distances[it]).unwrap_or(0), false)
            }),
        }
    }

    pub fn scrutiny(&mut self, candidate: &Candidate, marks: &Marks) -> Scrutiny {
        let [_, reaching, infecting] = &self.seen;
        if self.steering == Steering::CoverageAlone {
            Scrutiny::Compare
        } else if !self.course.may_reach(marks) {
            Scrutiny::None
        } else if reaching.lacks_any(marks)
            || (candidate.parent_infects
                && infecting.lacks_any(marks)
                && self.random.one_in(PROMISING))
            || self.random.one_in(SAMPLED[usize::from(candidate.parent_infects)])
        {
            Scrutiny::Track
        } else {
            Scrutiny::Compare
        }
    }

    /// `ripples` is empty for a test that was not tracked. Gives the changes that it is the first to reveal.
    pub fn learn(&mut self, test: &Test, marks: Marks, ripples: &[Ripple]) -> Vec<ChangeId> {
        let is_revealed = |it: &&Ripple| it.verdict == Verdict::Revealed;
        let mut revealed = Vec::from_iter(ripples.iter().filter(is_revealed).map(|it| it.change));
        revealed.retain(|change| self.open.remove(change).is_some());
        let mut is_stale = !revealed.is_empty();

        let [any, reaching, infecting] = &mut self.seen;
        let mut is_kept = any.add(&marks) || self.corpus.is_empty();
        if self.steering == Steering::Full {
            let infects = |it: &Ripple| it.verdict == Verdict::Infected;
            let is_new = (self.course.may_reach(&marks) && reaching.add(&marks))
                | (ripples.iter().any(infects) && infecting.add(&marks));
            for ripple in ripples {
                let Some(leads) = self.open.get_mut(&ripple.change) else { continue };
                is_stale |= leads.verdict() == Verdict::Unreached;
                is_kept |= leads.offer(self.corpus.len(), ripple, is_new);
            }
        }
        if is_kept {
            self.distances.push(self.course.distance(&marks));
            self.corpus.push((test.clone(), marks));
        }
        if is_stale {
            self.course = self.aim.course(self.legend, &self.open);
            self.distances = self.corpus.iter().map(|it| self.course.distance(&it.1)).collect();
        }
        revealed
    }

    pub fn open_count(&self) -> usize {
        self.open.len()
    }

    /// Each change that nothing has revealed, its highest verdict, and the test that took it farthest.
    pub fn open(&self) -> impl Iterator<Item = (ChangeId, Verdict, Option<&Test>)> {
        self.open.iter().map(|(&change, leads)| {
            (change, leads.verdict(), leads.best().map(|index| &self.corpus[index].0))
        })
    }
}
