//! Which entities a prediction expects to change, and how often.

use std::collections::BTreeMap;

use super::changes_by_line;
use crate::Side;
use crate::diff::site::OwnCode;
use crate::instrument::probes::Blocks;
use crate::selection::coverage::Coverage;
use crate::wasm::ir::NodeId;
use crate::wasm::module::FuncId;
use crate::wasm::source::FileId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    OwnCode,
    /// Libraries too.
    AllCode,
}

pub struct Entities {
    /// By entity. One that is out of scope weighs nothing.
    weights: Vec<u64>,
    is_weighted: bool,
}

impl Entities {
    pub fn new(coverage: &Coverage, scope: Scope) -> Entities {
        let mut weights =
            vec![u64::from(scope == Scope::AllCode); coverage.probe_map.entities.len()];
        let (module, own) = (&coverage.module, OwnCode::new(&coverage.module));
        for function in defined(coverage).filter(|_| scope == Scope::OwnCode) {
            let entry = coverage.probe_map.entity_at(Blocks::entry_offset(module, function));
            let entry = entry.filter(|_| own.has_function(module, function));
            let sites = own.sites(module, Side::Old, function);
            let own_nodes = sites.iter().filter(|(_, site)| site.is_some());
            let holders = own_nodes.filter_map(|(node, _)| holder(coverage, function, node));
            holders.chain(entry).for_each(|entity| weights[entity as usize] = 1);
        }
        Entities { weights, is_weighted: false }
    }

    /// Weighs each entity by the commits to the most often changed of its lines. `history` gives
    /// what [`changes_by_line`] reads, for the path of a source file that has any.
    pub fn weigh_by_history(
        &mut self,
        coverage: &Coverage,
        mut history: impl FnMut(&str) -> Option<String>,
    ) {
        let (module, own) = (&coverage.module, OwnCode::new(&coverage.module));
        let mut files = BTreeMap::<FileId, BTreeMap<u32, Vec<u32>>>::new();
        for function in defined(coverage) {
            for node in module.body(function).nodes.keys() {
                let entity = holder(coverage, function, node).filter(|&it| self.weight(it) > 0);
                let frames = entity.map(|_| module.frames(function, node)).unwrap_or_default();
                if let Some(frame) = frames.iter().find(|it| it.line > 0 && own.has_file(it.file)) {
                    files
                        .entry(frame.file)
                        .or_default()
                        .entry(frame.line)
                        .or_default()
                        .extend(entity);
                }
            }
        }
        for (file, lines) in files {
            let Some(log) = history(module.path(file)).filter(|log| !log.is_empty()) else {
                continue;
            };
            self.is_weighted = true;
            for (entities, changes) in
                lines.values().zip(changes_by_line(&log, lines.keys().copied()))
            {
                for &entity in entities {
                    self.weights[entity as usize] = self.weights[entity as usize].max(changes);
                }
            }
        }
    }

    pub fn is_weighted(&self) -> bool {
        self.is_weighted
    }

    pub fn count(&self) -> usize {
        self.weights.iter().filter(|&&weight| weight > 0).count()
    }

    /// Zero for a mark that is no entity.
    pub fn weight(&self, mark: u32) -> u64 {
        self.weights.get(mark as usize).copied().unwrap_or(0)
    }
}

fn defined(coverage: &Coverage) -> impl Iterator<Item = FuncId> {
    coverage.module.functions.iter().filter(|(_, it)| it.import.is_none()).map(|(id, _)| id)
}

/// The entity in whose code a node lies. A label belongs to the code after it.
fn holder(coverage: &Coverage, function: FuncId, node: NodeId) -> Option<u32> {
    let node = &coverage.module.body(function).nodes[node];
    let after = coverage.probe_map.entities.partition_point(|&start| start <= node.offset);
    (after as u32).checked_sub(1).filter(|_| !node.op.is_label())
}
