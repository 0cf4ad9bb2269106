//! Says which edited nodes of one function come from the same source edit.
//!
//! With source lines, each line is an edit. Without them, each statement is, unless a compiler may
//! have mixed it with its neighbours.

use std::collections::BTreeMap;
use std::hash::Hash;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::blame::Blame;
use super::hunks::EditedNode;
use crate::diff::code::Comparison;
use crate::diff::site::statement_roots;
use crate::wasm::ir::{Body, Op};
use crate::{Both, Side};

/// How far apart a deleted line and its replacement can be, with comments and braces between them.
const NEARBY_LINES: u32 = 5;
const NEARBY_NODES: usize = 8;
/// A function without lines that has more groups than this was laid out anew by its compiler.
const MOST_GROUPS: usize = 3;

/// Gives the same number to the nodes of one edit.
pub(super) fn by_line(
    nodes: &[EditedNode],
    bodies: Both<&Body>,
    blame: &Blame<'_>,
    is_optimised: bool,
) -> Vec<usize> {
    let mut groups = Groups::new(nodes);
    groups.join_equal(|it| it.line.map(|line| blame.place_in_new(line)));

    // Deleted lines that were replaced are no edit by themselves.
    let lines_only_in = |side: Side| {
        let alone = nodes
            .iter()
            .enumerate()
            .filter(move |(_, it)| it.is_evidence && it.side == side && it.is_on_lone_line);
        alone.filter_map(|(index, it)| Some((blame.place_in_new(it.line?), index)))
    };
    let added = BTreeMap::from_iter(lines_only_in(Side::New));
    for ((file, line), index) in lines_only_in(Side::Old) {
        let nearby =
            added.range((file, line.saturating_sub(NEARBY_LINES))..=(file, line + NEARBY_LINES));
        let is_replaced = |&(&(_, other), _): &(&(&str, u32), _)| {
            !blame.has_kept_line(file, line.min(other)..line.max(other))
        };
        if let Some((_, &replacement)) =
            nearby.filter(is_replaced).min_by_key(|((_, it), _)| it.abs_diff(line))
        {
            groups.sets.union(index, replacement);
        }
    }

    // A value that is computed on one added line and used on another is part of one statement.
    let roots = bodies.map(statement_roots);
    groups.join_equal(|it| it.is_on_lone_line.then(|| (it.side, roots[it.side][it.node])));

    // Where an edit alters how the lines that stay are connected, an optimiser rebuilds them.
    let is_kept = |it: &EditedNode| !it.is_on_lone_line;
    groups.join_nearby(is_kept, |it| is_optimised && is_kept(it) && it.is_lone_jump(bodies));
    groups.join_side_effects();
    groups.sets.into_labeling()
}

/// How a module that has no lines was made.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    /// As text.
    Person,
    Compiler,
    Unknown,
}

pub(super) fn by_statement(
    nodes: &[EditedNode],
    bodies: Both<&Body>,
    comparison: &Comparison,
    author: Author,
) -> Vec<usize> {
    let roots = bodies.map(statement_roots);
    let pairs = comparison.matched.nodes.iter();
    let renamed = FxHashMap::from_iter(pairs.map(|it| (roots.old[it.old], roots.new[it.new])));
    let mut groups = Groups::new(nodes);
    groups.join_equal(|it| match (it.side, roots[it.side][it.node]) {
        (Side::Old, root) if renamed.contains_key(&root) => Some((Side::New, renamed[&root])),
        statement => Some(statement),
    });
    groups.join_equal(|it| it.is_evidence.then_some(it.run));
    if author != Author::Person {
        groups.join_nearby(|_| true, |it| it.is_lone_jump(bodies));
    }
    groups.join_side_effects();
    if author == Author::Compiler {
        let count = (0..nodes.len()).filter(|&index| groups.sets.find(index) == index).count();
        let is_switch = |it: &EditedNode| it.is_lone && it.op(bodies) == Op::Switch;
        if count > MOST_GROUPS || comparison.is_frame_resized || nodes.iter().any(is_switch) {
            return vec![0; nodes.len()];
        }
        groups.join_nearby(|_| true, |_| true);
    }
    groups.sets.into_labeling()
}

struct Groups<'a> {
    nodes: &'a [EditedNode],
    sets: UnionFind<usize>,
}

impl Groups<'_> {
    fn new(nodes: &[EditedNode]) -> Groups<'_> {
        Groups { nodes, sets: UnionFind::new(nodes.len()) }
    }

    /// Joins the nodes that have the same key, if any of them is evidence of an edit.
    fn join_equal<Key: Hash + Eq>(&mut self, key: impl Fn(&EditedNode) -> Option<Key>) {
        let evidence = self.nodes.iter().enumerate().filter(|(_, it)| it.is_evidence);
        let leaders =
            FxHashMap::from_iter(evidence.filter_map(|(index, it)| Some((key(it)?, index))));
        for (index, node) in self.nodes.iter().enumerate() {
            key(node)
                .and_then(|key| leaders.get(&key))
                .inspect(|&&it| _ = self.sets.union(it, index));
        }
    }

    /// In each cluster of nodes that has a `trigger`, joins those that are wanted.
    fn join_nearby(
        &mut self,
        is_wanted: impl Fn(&EditedNode) -> bool,
        is_trigger: impl Fn(&EditedNode) -> bool,
    ) {
        let nodes = Vec::from_iter(self.nodes.iter().enumerate());
        for cluster in nodes.chunk_by(|left, right| right.1.rank - left.1.rank <= NEARBY_NODES) {
            if cluster.iter().any(|(_, it)| is_trigger(it)) {
                let wanted =
                    Vec::from_iter(cluster.iter().filter(|(_, it)| is_wanted(it)).map(|it| it.0));
                wanted.array_windows().for_each(|&[left, right]| _ = self.sets.union(left, right));
            }
        }
    }

    /// Joins the two nodes of each pair, and each group that has no evidence to the nearest evidence.
    fn join_side_effects(&mut self) {
        let Groups { nodes, sets } = self;
        for index in (1..nodes.len()).filter(|&index| nodes[index - 1].rank == nodes[index].rank) {
            sets.union(index - 1, index);
        }
        let evidence = Vec::from_iter((0..nodes.len()).filter(|&index| nodes[index].is_evidence));
        let mut has_evidence = vec![false; nodes.len()];
        evidence.iter().for_each(|&index| has_evidence[sets.find_mut(index)] = true);
        for (index, node) in nodes.iter().enumerate() {
            if !has_evidence[sets.find_mut(index)] {
                let next = evidence.partition_point(|&other| other < index);
                let around = &evidence[next.saturating_sub(1)..evidence.len().min(next + 1)];
                let nearest =
                    around.iter().min_by_key(|&&other| nodes[other].rank.abs_diff(node.rank));
                sets.union(index, *nearest.expect("one node was taken as evidence"));
                has_evidence[sets.find_mut(index)] = true;
            }
        }
    }
}
