//! Where a module's static data lies.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ConstExpr, GlobalId, Module, Placement};

/// A read marks the granule in which it starts, and may run on into the next.
pub const GRANULE: u64 = 8;

/// The part of the main memory from the first byte of its active segments to the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StaticData {
    /// Begins a granule early, for the reads that run on into the data.
    pub granules: Range<u64>,
}

impl StaticData {
    pub fn of(module: &Module) -> StaticData {
        let segments = module.data.values().filter_map(|data| match &data.placement {
            Placement::Active { target, offset } if Some(*target) == module.main_memory() => {
                let start = known_value(module, offset)?;
                Some(start.min(1 << 32)..(start + data.bytes.len() as u64).min(1 << 32))
            }
            _ => None,
        });
        let hull = segments.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end));
        let granules =
            |it: Range<u64>| (it.start / GRANULE).saturating_sub(1)..it.end.div_ceil(GRANULE);
        StaticData { granules: hull.map(granules).unwrap_or_default() }
    }

    pub fn is_empty(&self) -> bool {
        self.granules.is_empty()
    }

    pub fn granule_count(&self) -> u32 {
        self.granules.end.saturating_sub(self.granules.start) as u32
    }

    /// The granules, counted from the first, in which a read of any of the bytes can start.
    pub fn granules_reading(&self, bytes: &Range<u64>) -> Option<Range<u32>> {
        let start = (bytes.start / GRANULE).saturating_sub(1).checked_sub(self.granules.start)?;
        let end = Some(bytes.end.div_ceil(GRANULE)).filter(|&end| end <= self.granules.end)?;
        Some(start as u32..end.saturating_sub(self.granules.start) as u32)
    }

    /// The stack pointer, unless the stack might lie among the data.
    pub(crate) fn stack_pointer(&self, module: &Module) -> Option<GlobalId> {
        module.stack_pointer().filter(|&global| {
            let global = &module.globals[global];
            let top = known_value(module, &global.init).filter(|_| global.import.is_none());
            top.is_some_and(|top| {
                !(self.granules.start + 2..=self.granules.end).contains(&(top / GRANULE))
            })
        })
    }
}

/// Nothing if it depends on an import, which a test may supply.
pub(crate) fn known_value(module: &Module, expr: &ConstExpr) -> Option<u64> {
    let is_known = !expr.globals().any(|id| module.globals[id].depends_on_import);
    is_known.then(|| expr.evaluate(|id| module.globals[id].initial, |_| 0) as u64)
}
