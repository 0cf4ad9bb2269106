//! What `diff` can add, on request, to each change.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Slice, Slicer};
use crate::diff::{Change, Diff, Listing, Place};
use crate::propagation::ripple::Dependence;

#[derive(Clone, Copy, Default)]
pub struct Details {
    pub slices: bool,
    pub instructions: bool,
}

#[derive(Serialize)]
pub struct DetailedChange {
    #[serde(flatten)]
    pub change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Vec<Listing>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slice: Option<SliceReport>,
}

#[derive(Serialize)]
pub struct SliceReport {
    /// Nearest first.
    pub functions: Vec<String>,
    pub exports: Vec<String>,
    /// In the order of their functions.
    pub sites: Vec<SlicedSite>,
    pub edges: Vec<SlicedEdge>,
}

#[derive(Serialize)]
pub struct SlicedSite {
    #[serde(flatten)]
    pub place: Place,
    pub distance: u32,
}

/// Names sites by their positions in [`SliceReport::sites`].
#[derive(Serialize)]
pub struct SlicedEdge {
    /// Nothing, at the change itself.
    pub from: Option<usize>,
    pub to: usize,
    pub dependence: Dependence,
}

impl Diff {
    pub fn detailed_changes(&self, details: Details) -> Vec<DetailedChange> {
        let slicer = (details.slices && !self.changes.is_empty()).then(|| Slicer::new(self));
        let listings = details.instructions.then(|| self.listings());
        let changes = self.changes.iter().map(|(id, change)| DetailedChange {
            change: change.clone(),
            instructions: listings.as_ref().map(|listings| listings[id].clone()),
            slice: slicer.as_ref().map(|slicer| self.report_slice(&slicer.slice(id))),
        });
        changes.collect()
    }

    fn report_slice(&self, slice: &Slice) -> SliceReport {
        let mut names = FxHashMap::default();
        let mut by_function = BTreeMap::<String, Vec<_>>::new();
        for (&site, reach) in &slice.sites {
            let (side, function) = reach.function;
            let name = names.entry(reach.function);
            let name = name.or_insert_with(|| self.modules[side].function_name(function));
            by_function.entry(name.clone()).or_default().push((site, reach.distance));
        }
        let mut by_function = Vec::from_iter(by_function);
        by_function.sort_by_cached_key(|(_, sites)| sites.iter().map(|site| site.1).min());

        let mut positions = FxHashMap::default();
        let mut sites = Vec::new();
        for (function, reached) in &by_function {
            for &(site, distance) in reached {
                positions.insert(site, sites.len());
                let place = Place { function: Some(function.clone()), ..self.place(site) };
                sites.push(SlicedSite { place, distance });
            }
        }
        let edges = slice.edges.iter().map(|edge| SlicedEdge {
            from: edge.from.map(|site| positions[&site]),
            to: positions[&edge.to],
            dependence: edge.dependence,
        });
        SliceReport {
            functions: by_function.into_iter().map(|(name, _)| name).collect(),
            exports: slice.exports.iter().cloned().collect(),
            sites,
            edges: edges.collect(),
        }
    }
}

impl SliceReport {
    pub fn sites_by_function(&self) -> impl Iterator<Item = &[SlicedSite]> {
        self.sites.chunk_by(|left, right| left.place.function == right.place.function)
    }
}
