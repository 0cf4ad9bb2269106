//! What a worker does with one candidate: no more than the candidate turns out to deserve.

use std::sync::Arc;

use ripple_core::augment::generate::{Candidate, FollowUp};
use ripple_core::diff::Diff;
use ripple_core::instrument::probes::Marks;
use ripple_core::propagation::ripple::Ripple;
use ripple_core::suite::Test;
use ripple_core::{Both, Side};

use crate::engine::{Program, Run, Runner};
use crate::jobs::experiments::Experimenter;
use crate::{Limits, Pair, Tracking};

pub struct Task {
    pub candidate: Candidate,
    /// If only one build finishes under the brief limits, it is tracked again under the full ones.
    pub may_use_full_limits: bool,
}

pub struct Trial {
    pub test: Test,
    pub marks: Marks,
    pub outcome: Outcome,
}

pub enum Outcome {
    /// With what `check` would find too, or with nothing if it was not tracked.
    Ended(Vec<Ripple>),
    /// Only one build finished under the brief limits. The full ones may tell another story.
    OneCutShort,
    CutShort,
}

pub struct TrialRunner<'a> {
    diff: &'a Arc<Diff>,
    experimenter: &'a Experimenter<'a>,
    runners: Both<Runner<'a>>,
    variant: Option<Runner<'a>>,
    brief: Pair,
    full: Limits,
}

impl<'a> TrialRunner<'a> {
    /// The programs have the brief limits, and the new one has probes.
    pub fn new(
        diff: &'a Arc<Diff>,
        experimenter: &'a Experimenter<'a>,
        programs: Both<&'a Program>,
        brief: Limits,
        full: Limits,
    ) -> TrialRunner<'a> {
        let brief = Pair::new(diff, brief, Tracking::WhenNeeded);
        TrialRunner {
            diff,
            experimenter,
            variant: None,
            runners: programs.map(Program::runner),
            brief,
            full,
        }
    }

    pub async fn run(&mut self, Task { candidate, may_use_full_limits }: Task) -> Trial {
        let test = &candidate.test;
        let Run { outputs, marks, .. } = self.runners.new.run(test).await;
        let is_cut_short = outputs.ending.is_cut_short();
        let is_tracked = match candidate.follow_up(&marks) {
            FollowUp::None => false,
            FollowUp::Compare => {
                let old = self.runners.old.run(test).await.outputs;
                old != outputs && !(old.ending.is_cut_short() && is_cut_short)
            }
            FollowUp::Track => true,
        };
        let outcome = match (is_tracked, is_cut_short) {
            (true, _) => self.track(test, may_use_full_limits).await,
            (false, true) => Outcome::CutShort,
            (false, false) => Outcome::Ended(Vec::new()),
        };
        Trial { test: candidate.test, marks, outcome }
    }

    async fn track(&mut self, test: &Test, may_use_full_limits: bool) -> Outcome {
        let mut comparison = self.brief.run(test).await;
        match Side::BOTH.map(|side| comparison.outputs[side].ending.is_cut_short()) {
            [false, false] => {}
            [true, true] => return Outcome::CutShort,
            _ if may_use_full_limits => {
                comparison = Pair::new(self.diff, self.full, Tracking::WhenNeeded).run(test).await
            }
            _ => return Outcome::OneCutShort,
        }
        self.experimenter.confirm(&mut self.variant, test, &mut comparison).await;
        Outcome::Ended(comparison.ripples)
    }
}
