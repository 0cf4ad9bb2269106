//! Divides the edited nodes of one function among the source edits that they come from.
//!
//! An edit also makes the compiler move, copy and renumber code around it. Those nodes are edited
//! too, but they are no evidence of another edit, so they go with the nearest node that is.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use cranelift_entity::SecondaryMap;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::blame::{Blame, Line};
use crate::ir::{Body, NodeId, Op};
use crate::matching::code::Comparison;
use crate::module::{FuncId, Module};
use crate::site::statement_roots;
use crate::source::FileId;
use crate::{Both, Side};

/// How far apart two lines of one edit can be, with comments and braces between them.
const NEARBY_LINES: u32 = 5;

pub(super) struct Hunk {
    pub nodes: Vec<(Side, NodeId)>,
    /// The first is the one to show.
    pub lines: Vec<Line>,
    /// The node to show, where there are no lines.
    pub subject: (Side, NodeId),
    /// Of what was edited, and not of where it is.
    pub digest: u64,
}

struct Edit {
    side: Side,
    node: NodeId,
    /// In the merged order of the two bodies.
    rank: usize,
    /// Equal for nodes that have no pair between them.
    run: usize,
    line: Option<Line>,
    is_evidence: bool,
}

pub(super) fn divide(
    modules: Both<&Module>,
    functions: Both<FuncId>,
    comparison: &Comparison,
    suspects: &Both<SecondaryMap<FileId, bool>>,
) -> Vec<Hunk> {
    let bodies = Both::from_fn(|side| modules[side].body(functions[side]));
    let is_text = modules.old.text.is_some() || modules.new.text.is_some();
    let mut edits = list(bodies, comparison, is_text);
    let blame = (!is_text).then(|| Blame::new(modules, functions, &comparison.matched));
    let line_of = |side: Side, node| blame.as_ref()?.line_of(side, node, &suspects[side]);
    edits.iter_mut().for_each(|edit| edit.line = line_of(edit.side, edit.node));
    if edits.iter().all(|edit| edit.line.is_none()) {
        place_beside_neighbours(&mut edits, bodies, line_of);
    }

    let has_lines = edits.iter().any(|edit| edit.line.is_some());
    edits.iter_mut().for_each(|edit| edit.is_evidence &= edit.line.is_some() == has_lines);
    if !edits.iter().any(|edit| edit.is_evidence) {
        let is_placed = |edit: &&mut Edit| edit.line.is_some() == has_lines;
        let lead = edits.iter_mut().filter(is_placed).min_by_key(|edit| edit.side == Side::Old);
        lead.into_iter().for_each(|edit| edit.is_evidence = true);
    }

    let mut groups = UnionFind::new(edits.len());
    match blame.as_ref().filter(|_| has_lines) {
        Some(blame) => join_by_line(&edits, &listing(bodies, blame, line_of), blame, &mut groups),
        None => join_by_statement(&edits, bodies, comparison, &mut groups),
    }
    join_side_effects(&edits, &mut groups);

    let mut members: Vec<(usize, &Edit)> = groups.into_labeling().into_iter().zip(&edits).collect();
    members.sort_by_key(|(group, edit)| (*group, !edit.is_evidence, edit.side == Side::Old));
    let hunks = members.chunk_by(|left, right| left.0 == right.0).map(|members| {
        let evidence = || members.iter().map(|(_, edit)| edit).filter(|edit| edit.is_evidence);
        let mut lines: Vec<Line> = evidence().filter_map(|edit| edit.line).collect();
        lines.sort_by_key(|line| (line.side == Side::Old, line.number));
        lines.dedup();
        let roles = evidence().map(|edit| (edit.side, comparison.roles[edit.side][edit.node]));
        Hunk {
            nodes: members.iter().map(|(_, edit)| (edit.side, edit.node)).collect(),
            lines,
            subject: (members[0].1.side, members[0].1.node),
            digest: roles.fold(0, |digest, role| FxBuildHasher.hash_one((digest, role))),
        }
    });
    hunks.collect()
}

/// In merged order. The two nodes of a rewired pair are adjacent, and have one rank.
fn list(bodies: Both<&Body>, comparison: &Comparison, is_text: bool) -> Vec<Edit> {
    let Comparison { matched, roles, .. } = comparison;
    let mut edits = Vec::new();
    let mut run = 0;
    for (rank, nodes) in matched.merged(bodies).into_iter().enumerate() {
        let is_pair = usize::from(nodes.transpose().is_some());
        run += is_pair;
        for (side, &node) in
            nodes.iter().filter(|(side, node)| matched.is_edited(bodies, *side, **node))
        {
            edits.push(Edit { side, node, rank, run, line: None, is_evidence: false });
        }
        run += is_pair;
    }

    let mut counts = FxHashMap::<Option<u64>, Both<u32>>::default();
    edits
        .iter()
        .for_each(|edit| counts.entry(roles[edit.side][edit.node]).or_default()[edit.side] += 1);
    for Edit { side, node, is_evidence, .. } in &mut edits {
        let (role, op) = (roles[*side][*node], bodies[*side].nodes[*node].op);
        let is_plumbing = matches!(op, Op::Get(_) | Op::Set(_) | Op::Jump | Op::Return);
        *is_evidence = match matched.nodes.partner(*side, *node) {
            Some(partner) => {
                let pair = Both::from_fn(|it| if it == *side { *node } else { partner });
                is_text || has_other_operand(bodies, comparison, pair)
            }
            None if is_text => bodies[*side].targets(*node).is_empty() || !counts[&role].agree(),
            None => {
                role.is_some() && !is_plumbing && counts[&role][*side] > counts[&role][side.other()]
            }
        };
    }
    edits
}

/// Whether partners differ in more than that one of them uses an edited or copied value.
fn has_other_operand(bodies: Both<&Body>, comparison: &Comparison, pair: Both<NodeId>) -> bool {
    let Comparison { matched, roles, .. } = comparison;
    let Both { old, new } = Both::from_fn(|side| bodies[side].operands(pair[side]));
    let mut rewired =
        old.iter().zip(new).enumerate().filter(|(index, _)| matched.is_rewired(pair.old, *index));
    old.len() != new.len()
        || rewired.any(|(_, (&old, &new))| {
            let sources = Both { old, new };
            let ops = Both::from_fn(|side| bodies[side].nodes[sources[side]].op);
            let is_settled = |side: Side| match ops[side] {
                Op::Const(_) => true,
                Op::Get(_) => false,
                _ => {
                    matched.nodes.partner(side, sources[side]).is_some()
                        && roles[side][sources[side]].is_some()
                }
            };
            let is_direct = |side: Side| {
                matches!(ops[side], Op::Get(_))
                    && matched.nodes.partner(side, sources[side]).is_some()
            };
            matched.nodes.contains(sources)
                || Side::BOTH.into_iter().all(|side| is_settled(side) || is_direct(side))
        })
}

/// For code that the compiler credits to no line, in a function that has lines.
fn place_beside_neighbours(
    edits: &mut [Edit],
    bodies: Both<&Body>,
    line_of: impl Fn(Side, NodeId) -> Option<Line>,
) {
    let placed: Both<Vec<_>> = Both::from_fn(|side| {
        bodies[side].instructions().filter_map(|node| Some((node, line_of(side, node)?))).collect()
    });
    for edit in edits {
        let placed = &placed[edit.side];
        let next = placed.partition_point(|(node, _)| *node < edit.node);
        edit.line = placed.get(next).or(placed.last()).map(|(_, line)| *line);
    }
}

/// Which builds have code on each line, by its place in the new build.
type Listing<'a> = BTreeMap<(&'a str, u32), Both<bool>>;

fn listing<'a>(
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
fn join_by_line(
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

fn join_by_statement(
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

/// Joins each group that has no evidence to the nearest evidence, and the nodes of each pair.
fn join_side_effects(edits: &[Edit], groups: &mut UnionFind<usize>) {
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
