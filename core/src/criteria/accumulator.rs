//! The requirements that a suite has met so far.

use std::sync::Arc;

use cranelift_entity::EntitySet;

use super::{CHAIN_BUDGET, Catalog, Covered, Criterion, RequirementId, Strategy};
use crate::matching::Diff;
use crate::report::Progress;

pub struct Accumulator {
    diff: Arc<Diff>,
    criterion: Criterion,
    catalog: Catalog,
    met: EntitySet<RequirementId>,
}

impl Accumulator {
    pub fn new(diff: &Arc<Diff>, Strategy { criterion, distance }: Strategy) -> Accumulator {
        let catalog = Catalog::new(distance, CHAIN_BUDGET);
        Accumulator { diff: diff.clone(), criterion, catalog, met: EntitySet::new() }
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
        ids.retain(|&id| !self.met.contains(id) && self.catalog.get(id).is_some());
    }

    pub(super) fn accept(&mut self, ids: &[RequirementId]) -> u32 {
        ids.iter().filter(|&&id| self.met.insert(id)).count() as u32
    }

    pub fn progress(&self) -> Progress {
        let requirements = self.met.iter().filter_map(|id| self.catalog.get(id));
        let _ = &self.diff;
        Progress {
            criterion: self.criterion,
            distance: self.criterion.has_chains().then(|| self.catalog.distance()),
            requirements: requirements.count() as u32,
            covered: 0,
            total: None,
            open: Vec::new(),
        }
    }
}
