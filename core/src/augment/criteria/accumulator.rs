//! The requirements that a suite has met so far.

use std::sync::Arc;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use super::advice::Adviser;
use super::targets::{Target, Targets};
use super::{CHAIN_BUDGET, Catalog, Covered, Criterion, Goal, Requirement, RequirementId, Scope};
use crate::Side;
use crate::augment::criteria::{Open, Progress};
use crate::propagation::ripple::Difference;
use crate::propagation::slice::Edge;

/// How many of the open requirements a report lists.
const OPEN_LISTED: usize = 20;

pub struct Accumulator {
    adviser: Adviser,
    criterion: Criterion,
    targets: Targets,
    catalog: Catalog,
    met: EntitySet<RequirementId>,
}

impl Accumulator {
    pub fn new(scope: &Arc<Scope>, criterion: Criterion) -> Accumulator {
        Accumulator {
            adviser: Adviser::new(scope),
            criterion,
            targets: Targets::new(scope, criterion),
            catalog: Catalog::new(scope.distance, CHAIN_BUDGET),
            met: EntitySet::new(),
        }
    }

    /// Counts a test as part of the suite, and says how many requirements it adds.
    pub fn offer(&mut self, covered: &Covered) -> u32 {
        let added = self.would_add(covered);
        self.accept(&added)
    }

    pub(super) fn would_add(&mut self, covered: &Covered) -> Vec<RequirementId> {
        let mut ids = self.catalog.enter(covered);
        self.keep_open(&mut ids);
        ids.shrink_to_fit();
        ids
    }

    pub(super) fn keep_open(&self, ids: &mut Vec<RequirementId>) {
        ids.retain(|&id| !self.met.contains(id) && self.catalog.counts(id));
    }

    pub(super) fn accept(&mut self, ids: &[RequirementId]) -> u32 {
        ids.iter().filter(|&&id| self.met.insert(id)).count() as u32
    }

    pub fn progress(&self) -> Progress {
        let distance = self.catalog.distance();
        let targets =
            self.targets.list.iter().filter(|it| it.requirement.goal.distance() <= distance);
        let (covered, open): (Vec<_>, Vec<_>) =
            targets.partition(|it| self.has_met(it.requirement));
        Progress {
            criterion: self.criterion,
            distance: self.criterion.has_chains().then_some(distance),
            requirements: self.requirements().count() as u32,
            covered: covered.len() as u32,
            total: (self.targets.distance >= distance && !self.targets.is_partial)
                .then_some((covered.len() + open.len()) as u32),
            open: self.next_steps(&open),
        }
    }

    fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.met.iter().filter_map(|id| self.catalog.get(id))
    }

    /// Whether some test has met the requirement, whichever kind of difference it made.
    fn has_met(&self, Requirement { change, goal }: Requirement) -> bool {
        let is_met = |goal| {
            self.catalog.find(&Requirement { change, goal }).is_some_and(|id| self.met.contains(id))
        };
        match goal {
            Goal::InfectedChain(chain, _) => {
                Difference::ALL.into_iter().any(|kind| is_met(Goal::InfectedChain(chain, kind)))
            }
            Goal::Flow(edge) => {
                is_met(goal) || Side::BOTH.into_iter().any(|it| is_met(Goal::Alone(edge.to, it)))
            }
            _ => is_met(goal),
        }
    }

    /// The nearest open targets that are one step past what the tests do, at most one for each site.
    fn next_steps(&self, open: &[&Target]) -> Vec<Open> {
        let infected = self.requirements().filter_map(|it| match it.goal {
            Goal::Flow(Edge { to, .. }) | Goal::Alone(to, _) => Some((it.change, to)),
            _ => None,
        });
        let infected: FxHashSet<_> = infected.collect();
        let is_next = |target: &Target| {
            let Requirement { change, goal } = target.requirement;
            let has_met = |goal| self.has_met(Requirement { change, goal });
            match goal {
                Goal::Execute => true,
                Goal::Flow(Edge { from: Some(from), .. }) => infected.contains(&(change, from)),
                _ => has_met(Goal::Execute) && target.after.is_none_or(has_met),
            }
        };

        let mut listed = FxHashSet::default();
        let next = open.iter().filter(|target| is_next(target) && self.adviser.has_advice(target));
        next.filter(|it| listed.insert((it.requirement.change, it.edge.map(|edge| edge.to))))
            .take(OPEN_LISTED)
            .map(|target| self.adviser.describe(target))
            .collect()
    }
}
