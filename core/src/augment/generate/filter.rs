//! Decides from a candidate's marks how closely to look at it, on whichever worker has run it.

use std::sync::Arc;

use super::random::Random;
use super::seen::SeenMarks;
use crate::instrument::probes::{Marks, ProbeMap};
use crate::suite::Test;

/// Coverage cannot show an infection, so some candidates are tracked although they cover nothing
/// new: one in 32 of those that reach a change, and one in 12 of those whose parent infects.
const SAMPLING_ODDS: [u32; 2] = [32, 12];
/// One in this many is tracked of those whose parent infects, and which cover something that no
/// infecting test has covered.
const PROMISING_ODDS: u32 = 4;

pub struct Candidate {
    pub test: Test,
    rule: Rule,
}

/// What a candidate deserves once the new build has run it.
#[derive(Clone, Copy, PartialEq)]
pub enum FollowUp {
    /// It reaches no change that is still to be revealed.
    None,
    /// Run the old build too, and track the pair only if the outputs differ.
    Compare,
    Track,
}

enum Rule {
    Always(FollowUp),
    /// The filter and the random choices date from when the candidate was proposed, so that the
    /// result does not depend on which worker finishes first.
    Filtered {
        filter: Arc<CandidateFilter>,
        is_sampled: bool,
        is_promising: bool,
    },
}

#[derive(Clone)]
pub(super) struct CandidateFilter {
    /// See [`super::ChangedBlocks::targets`].
    pub targets: Option<Vec<u64>>,
    /// What the tests that reach a change have covered, and what those that infect have.
    reaching: SeenMarks,
    infecting: SeenMarks,
}

impl Candidate {
    pub fn with(test: Test, follow_up: FollowUp) -> Candidate {
        Candidate { test, rule: Rule::Always(follow_up) }
    }

    pub(super) fn filtered(
        test: Test,
        filter: &Arc<CandidateFilter>,
        parent_infects: bool,
        random: &mut Random,
    ) -> Candidate {
        let is_sampled = random.one_in(SAMPLING_ODDS[usize::from(parent_infects)]);
        let is_promising = parent_infects && random.one_in(PROMISING_ODDS);
        Candidate {
            test,
            rule: Rule::Filtered { filter: filter.clone(), is_sampled, is_promising },
        }
    }

    pub fn follow_up(&self, marks: &Marks) -> FollowUp {
        match &self.rule {
            Rule::Always(follow_up) => *follow_up,
            Rule::Filtered { filter, .. } if !filter.may_reach(marks) => FollowUp::None,
            Rule::Filtered { filter, is_sampled, is_promising } => {
                let is_tracked = *is_sampled
                    || filter.reaching.lacks_any(marks)
                    || (*is_promising && filter.infecting.lacks_any(marks));
                if is_tracked { FollowUp::Track } else { FollowUp::Compare }
            }
        }
    }
}

impl CandidateFilter {
    pub fn new(probe_map: &ProbeMap, targets: Option<Vec<u64>>) -> CandidateFilter {
        CandidateFilter {
            targets,
            reaching: SeenMarks::new(probe_map),
            infecting: SeenMarks::new(probe_map),
        }
    }

    /// Says whether the marks are new among the tests that get as far. Candidates share the
    /// filter, so it is copied before it changes.
    pub fn add(this: &mut Arc<CandidateFilter>, marks: &Marks, infects: bool) -> bool {
        let is_new_reaching = this.may_reach(marks) && this.reaching.lacks_any(marks);
        let is_new_infecting = infects && this.infecting.lacks_any(marks);
        if is_new_reaching {
            Arc::make_mut(this).reaching.add(marks);
        }
        if is_new_infecting {
            Arc::make_mut(this).infecting.add(marks);
        }
        is_new_reaching || is_new_infecting
    }

    fn may_reach(&self, marks: &Marks) -> bool {
        let Some(targets) = &self.targets else { return true };
        marks.0.iter().any(|word| word.bits & targets[word.index as usize] != 0)
    }
}
