//! Picks the few candidates that are worth adding to a suite.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::{Accumulator, Covered, OutputDifference, RequirementId};

/// A suite, and the candidates that would add something to it.
pub struct Candidates {
    pub suite: Accumulator,
    shown: FxHashSet<OutputDifference>,
    useful: Vec<Candidate>,
}

struct Candidate {
    index: usize,
    size: usize,
    differences: Vec<OutputDifference>,
    requirements: Vec<RequirementId>,
}

pub struct Choice {
    pub index: usize,
    /// What neither the suite nor an earlier choice shows.
    pub differences: Vec<OutputDifference>,
    /// How many requirements it adds to the suite and the earlier choices.
    pub adds: u32,
}

impl Candidates {
    pub fn new(suite: Accumulator) -> Candidates {
        Candidates { suite, shown: FxHashSet::default(), useful: Vec::new() }
    }

    pub fn add_to_suite(&mut self, covered: &Covered, differences: Vec<OutputDifference>) {
        self.suite.offer(covered);
        self.shown.extend(differences);
    }

    /// Of candidates that do equally well, the one with the least `size` is chosen.
    pub fn consider(
        &mut self,
        index: usize,
        size: usize,
        covered: &Covered,
        differences: Vec<OutputDifference>,
    ) {
        let requirements = self.suite.would_add(covered);
        if !requirements.is_empty()
            || differences.iter().any(|difference| !self.shown.contains(difference))
        {
            self.useful.push(Candidate { index, size, differences, requirements });
        }
    }

    /// Adds a test for each new output difference, and then at most `more` for their requirements.
    pub fn choose(&mut self, more: usize) -> Vec<Choice> {
        let mut choices = self.choose_by(usize::MAX, |candidate| candidate.differences.len());
        choices.extend(self.choose_by(more, |candidate| candidate.requirements.len()));
        choices
    }

    /// How many candidates would still add a requirement.
    pub fn remaining(&mut self) -> u32 {
        (0..self.useful.len()).for_each(|position| self.refresh(position));
        self.useful.iter().filter(|candidate| !candidate.requirements.is_empty()).count() as u32
    }

    /// Greedy cover. Gains only shrink, so a candidate is looked at again only when it is on top.
    fn choose_by(&mut self, most: usize, gain: impl Fn(&Candidate) -> usize) -> Vec<Choice> {
        let rank = |it: &Candidate, position: usize| (gain(it), Reverse((it.size, position)));
        let mut queue: BinaryHeap<_> =
            self.useful.iter().zip(0..).map(|(it, at)| rank(it, at)).collect();
        let mut choices = Vec::new();
        while choices.len() < most
            && let Some(top @ (1.., Reverse((_, position)))) = queue.pop()
        {
            self.refresh(position);
            let candidate = &self.useful[position];
            if rank(candidate, position) < top {
                queue.push(rank(candidate, position));
                continue;
            }
            self.shown.extend(candidate.differences.iter().cloned());
            let adds = self.suite.accept(&candidate.requirements);
            choices.push(Choice {
                index: candidate.index,
                differences: candidate.differences.clone(),
                adds,
            });
        }
        choices
    }

    fn refresh(&mut self, position: usize) {
        let candidate = &mut self.useful[position];
        candidate.differences.retain(|difference| !self.shown.contains(difference));
        self.suite.keep_open(&mut candidate.requirements);
    }
}
