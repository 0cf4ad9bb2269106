//! Numbers the requirements that tests meet, and keeps the chains among them within a budget.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Covered, Goal, Requirement};

/// Past this many different chains, the longest ones stop counting.
pub const CHAIN_BUDGET: usize = 2_000_000;

crate::ids!(RequirementId);

pub struct Catalog {
    requirements: IndexSet<Requirement, FxBuildHasher>,
    /// How many chains there are of each length that still counts.
    chains: Vec<usize>,
    /// The distance of each requirement, kept small since it is read far more often than the rest.
    distances: Vec<u8>,
    budget: usize,
}

impl Catalog {
    pub fn new(distance: u32, budget: usize) -> Catalog {
        Catalog {
            distances: Vec::new(),
            requirements: IndexSet::default(),
            chains: vec![0; distance as usize + 1],
            budget,
        }
    }

    /// The length up to which the chains of every test so far are complete.
    pub fn distance(&self) -> u32 {
        self.chains.len() as u32 - 1
    }

    pub fn enter(&mut self, covered: &Covered) -> Vec<RequirementId> {
        self.chains.truncate(covered.distance as usize + 1);
        let mut ids = Vec::with_capacity(covered.requirements.len());
        for requirement in &covered.requirements {
            let Some(count) = self.chains.get_mut(requirement.goal.distance() as usize) else {
                continue;
            };
            let (index, is_new) = self.requirements.insert_full(*requirement);
            *count += usize::from(is_new && matches!(requirement.goal, Goal::Chain(_)));
            self.distances.extend(is_new.then_some(requirement.goal.distance() as u8));
            ids.push(RequirementId::new(index));
        }
        while self.chains.len() > 1 && self.chains.iter().sum::<usize>() > self.budget {
            self.chains.pop();
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    pub fn find(&self, requirement: &Requirement) -> Option<RequirementId> {
        self.requirements.get_index_of(requirement).map(RequirementId::new)
    }

    /// A chain stops counting once it is too long for the budget.
    pub fn counts(&self, id: RequirementId) -> bool {
        u32::from(self.distances[id.index()]) <= self.distance()
    }

    pub fn get(&self, id: RequirementId) -> Option<&Requirement> {
        self.counts(id).then(|| &self.requirements[id.index()])
    }
}
