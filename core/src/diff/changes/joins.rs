//! The rules by which two edited nodes of one function are taken for one source edit.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::blame::{Blame, Line};
use super::hunks::Edit;
use crate::diff::code::Comparison;
use crate::diff::site::statement_roots;
use crate::wasm::ir::{Body, NodeId, Op};
use crate::{Both, Side};

/// How far apart two lines of one edit can be, with comments and braces between them.
const NEARBY_LINES: u32 = 5;
const NEARBY_NODES: usize = 8;
const SEPARATE_HUNKS: usize = 3;

/// Which builds have code on each line, by its place in the new build.
type Listing<'a> = BTreeMap<(&'a str, u32), Both<bool>>;

pub(super) fn listing<'a>(
    bodies: Both<&Body>,
    blame: &Blame<'a>,
    line_of: impl Fn(Side, NodeId) -> Option<Line>,
) -> Listing<'a> {
    let mut listing = Listing::new();
    for side in Side::BOTH {
        for line in bodies[side].instructions().filter_map(|node| line_of(side, node)) {
            listing.entry(blame.place_in_new(line)).or_default()[side] = true;
        }
    }
    listing
}

/// Lines that were edited in place are an edit each. Where lines also came or went, all the edited
/// lines up to the next untouched one are a single edit.
pub(super) fn join_by_line(
    edits: &[Edit],
    listing: &Listing<'_>,
    blame: &Blame<'_>,
    groups: &mut UnionFind<usize>,
) {
    let place = |edit: &Edit| edit.line.map(|line| blame.place_in_new(line));
    let mut first_on = FxHashMap::default();
    for (index, edit) in edits.iter().enumerate().filter(|(_, edit)| edit.is_evidence) {
        first_on.entry(place(edit)).or_insert(index);
    }
    for (index, edit) in edits.iter().enumerate() {
        groups.union(*first_on.get(&place(edit)).unwrap_or(&index), index);
    }

    let lines =
        listing.iter().map(|(&place, sides)| (place, sides.agree(), first_on.get(&Some(place))));
    let touched = lines.map(|(place, is_shared, edit)| {
        (!is_shared || edit.is_some()).then_some((place, is_shared, edit))
    });
    let touched: Vec<_> = touched.collect();
    let regions = touched.chunk_by(|left, right| {
        left.zip(*right).is_some_and(|((left, ..), (right, ..))| {
            left.0 == right.0 && right.1 - left.1 <= NEARBY_LINES
        })
    });
    for region in
        regions.filter(|region| region.iter().flatten().any(|(_, is_shared, _)| !is_shared))
    {
        let mut members = region.iter().flatten().filter_map(|(.., edit)| edit.copied());
        let Some(first) = members.next() else { continue };
        for member in members {
            groups.union(first, member);
        }
    }
}

pub(super) fn join_by_statement(
    edits: &[Edit],
    bodies: Both<&Body>,
    comparison: &Comparison,
    groups: &mut UnionFind<usize>,
) {
    let roots = bodies.map(statement_roots);
    let mut renamed = FxHashMap::default();
    for pair in comparison.matched.nodes.iter() {
        renamed.insert(roots.old[pair.old], roots.new[pair.new]);
    }
    let statement = |edit: &Edit| match (edit.side, roots[edit.side][edit.node]) {
        (Side::Old, root) if renamed.contains_key(&root) => (Side::New, renamed[&root]),
        statement => statement,
    };
    let (mut first_in, mut first_of_run) = (FxHashMap::default(), FxHashMap::default());
    for (index, edit) in edits.iter().enumerate().filter(|(_, edit)| edit.is_evidence) {
        groups.union(*first_in.entry(statement(edit)).or_insert(index), index);
        groups.union(*first_of_run.entry(edit.run).or_insert(index), index);
    }
    for (index, edit) in edits.iter().enumerate() {
        groups.union(*first_in.get(&statement(edit)).unwrap_or(&index), index);
    }
}

/// Where an edit alters the flow of control, an optimiser rebuilds the code around it.
pub(super) fn join_restructured(
    edits: &[Edit],
    bodies: Both<&Body>,
    groups: &mut UnionFind<usize>,
) {
    let mut first = 0;
    for cluster in edits.chunk_by(|left, right| right.rank - left.rank <= NEARBY_NODES) {
        let is_lone_jump =
            |edit: &Edit| edit.is_lone && !bodies[edit.side].targets(edit.node).is_empty();
        if cluster.iter().any(is_lone_jump) {
            for index in first..first + cluster.len() {
                groups.union(first, index);
            }
        }
        first += cluster.len();
    }
}

/// Without lines, nothing parts a compiler's statements that lie side by side. Nor those of a
/// function that it laid out anew: with another frame or switch, or more hunks than people put in
/// one function.
pub(super) fn join_unplaced(
    edits: &[Edit],
    bodies: Both<&Body>,
    comparison: &Comparison,
    groups: &mut UnionFind<usize>,
) {
    let hunks = (0..edits.len()).filter(|&index| groups.find(index) == index).count();
    let is_switch =
        |edit: &Edit| edit.is_lone && bodies[edit.side].nodes[edit.node].op == Op::Switch;
    let is_rebuilt =
        hunks > SEPARATE_HUNKS || comparison.is_frame_resized || edits.iter().any(is_switch);
    for index in 1..edits.len() {
        if is_rebuilt || edits[index].rank - edits[index - 1].rank <= NEARBY_NODES {
            groups.union(index - 1, index);
        }
    }
}

/// Joins each group that has no evidence to the nearest evidence, and the nodes of each pair.
pub(super) fn join_side_effects(edits: &[Edit], groups: &mut UnionFind<usize>) {
    for index in (1..edits.len()).filter(|&index| edits[index - 1].rank == edits[index].rank) {
        groups.union(index - 1, index);
    }
    let evidence: Vec<usize> = (0..edits.len()).filter(|&index| edits[index].is_evidence).collect();
    let mut has_evidence = vec![false; edits.len()];
    evidence.iter().for_each(|&index| has_evidence[groups.find_mut(index)] = true);
    for (index, edit) in edits.iter().enumerate() {
        if !has_evidence[groups.find_mut(index)] {
            let next = evidence.partition_point(|&other| other < index);
            let around = &evidence[next.saturating_sub(1)..evidence.len().min(next + 1)];
            let nearest = around.iter().min_by_key(|&&other| edits[other].rank.abs_diff(edit.rank));
            groups.union(index, *nearest.expect("one edit was taken as evidence"));
            has_evidence[groups.find_mut(index)] = true;
        }
    }
}
