//! Divides the edited nodes of one function among the source edits that they come from.
//!
//! An edit also makes the compiler move, copy and renumber code around it. Those nodes are edited
//! too, but they are no evidence of another edit, so they go with the nearest node that is.

use cranelift_entity::SecondaryMap;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::{Blame, Line};
use super::joins::{
    join_by_line, join_by_statement, join_restructured, join_side_effects, join_unplaced, listing,
};
use crate::diff::code::Comparison;
use crate::wasm::ir::{Body, NodeId, Op};
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::FileId;
use crate::{Both, Side, digest_of};

pub(super) struct Hunk {
    pub nodes: Vec<(Side, NodeId)>,
    /// The first is the one to show.
    pub lines: Vec<Line>,
    /// The node to show, where there are no lines.
    pub subject: (Side, NodeId),
    /// Of what was edited, and not of where it is.
    pub digest: u64,
}

pub(super) struct Edit {
    pub side: Side,
    pub node: NodeId,
    /// In the merged order of the two bodies.
    pub rank: usize,
    /// Equal for nodes that have no pair between them.
    pub run: usize,
    pub is_lone: bool,
    pub line: Option<Line>,
    pub is_evidence: bool,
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
    if has_lines {
        discount_rebuilt_lines(&mut edits, comparison);
    }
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
    if !is_text {
        join_restructured(&edits, bodies, &mut groups);
    }
    join_side_effects(&edits, &mut groups);
    let is_compiled =
        |it: &Module| it.custom_section("producers").is_some() || it.stack_pointer().is_some();
    if !is_text && !has_lines && is_compiled(modules.new) {
        join_unplaced(&edits, bodies, comparison, &mut groups);
    }

    let known: Both<FxHashSet<_>> = comparison.roles.as_ref().map(|it| it.values().collect());
    let mut members: Vec<(usize, &Edit)> = groups.into_labeling().into_iter().zip(&edits).collect();
    members.sort_by_key(|(group, edit)| (*group, !edit.is_evidence, edit.side == Side::Old));
    let hunks = members.chunk_by(|left, right| left.0 == right.0).map(|members| {
        let evidence = || members.iter().map(|(_, edit)| edit).filter(|edit| edit.is_evidence);
        let is_novel = |edit: &Edit| {
            !known[edit.side.other()].contains(&comparison.roles[edit.side][edit.node])
        };
        let mut placed: Vec<_> =
            evidence().filter_map(|edit| Some((!is_novel(edit), edit.line?))).collect();
        placed
            .sort_by_key(|(is_familiar, line)| (line.side == Side::Old, *is_familiar, line.number));
        let mut lines: Vec<Line> = placed.into_iter().map(|(_, line)| line).collect();
        lines.dedup();
        let roles = evidence().map(|edit| (edit.side, comparison.roles[edit.side][edit.node]));
        Hunk {
            nodes: members.iter().map(|(_, edit)| (edit.side, edit.node)).collect(),
            lines,
            subject: (members[0].1.side, members[0].1.node),
            digest: roles.fold(0, |digest, role| digest_of((digest, role))),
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
            edits.push(Edit {
                side,
                node,
                rank,
                run,
                is_lone: is_pair == 0,
                line: None,
                is_evidence: false,
            });
        }
        run += is_pair;
    }

    let mut counts = FxHashMap::<Option<u64>, Both<u32>>::default();
    edits
        .iter()
        .for_each(|edit| counts.entry(roles[edit.side][edit.node]).or_default()[edit.side] += 1);
    for Edit { side, node, is_evidence, .. } in &mut edits {
        let (role, op) = (roles[*side][*node], bodies[*side].nodes[*node].op);
        let is_plumbing =
            matches!(op, Op::Get(_) | Op::Set(_) | Op::Jump | Op::Return | Op::Unreachable);
        *is_evidence = match matched.nodes.partner(*side, *node) {
            Some(partner) => {
                let pair = Both::from_fn(|it| if it == *side { *node } else { partner });
                is_text || (role.is_some() && has_other_operand(bodies, comparison, pair))
            }
            None if is_text => bodies[*side].targets(*node).is_empty() || !counts[&role].agree(),
            None => {
                role.is_some() && !is_plumbing && counts[&role][*side] > counts[&role][side.other()]
            }
        };
    }
    edits
}

/// A lone node is no evidence if the other build has as many of its kind on the same line.
fn discount_rebuilt_lines(edits: &mut [Edit], comparison: &Comparison) {
    let key = |edit: &Edit| (edit.line, comparison.roles[edit.side][edit.node]);
    let mut counts = FxHashMap::<_, Both<u32>>::default();
    for edit in edits.iter().filter(|edit| edit.is_lone) {
        counts.entry(key(edit)).or_default()[edit.side] += 1;
    }
    for edit in edits.iter_mut().filter(|edit| edit.is_lone) {
        edit.is_evidence &= !counts[&key(edit)].agree();
    }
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
