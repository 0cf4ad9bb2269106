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
    budget: usize,
}

impl Catalog {
    pub fn new(distance: u32, budget: usize) -> Catalog {
        Catalog {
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
            ids.push(RequirementId::new(index));
        }
        while self.chains.len() > 1 && self.chains.iter().sum::<usize>() > self.budget {
            self.chains.pop();
        }
        ids
    }

    pub fn find(&self, requirement: &Requirement) -> Option<RequirementId> {
        self.requirements.get_index_of(requirement).map(RequirementId::new)
    }

    /// Nothing for a chain that has become too long to count.
    pub fn get(&self, id: RequirementId) -> Option<&Requirement> {
        Some(&self.requirements[id.index()]).filter(|it| it.goal.distance() <= self.distance())
    }
}
