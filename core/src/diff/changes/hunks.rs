//! Divides the edited nodes of one function among the source edits that they come from.
//!
//! An edit also makes the compiler move, copy and renumber code around it. Those nodes are edited
//! too, but they are no evidence of another edit, so they go with the nearest node that is.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::{Blame, Line};
use super::grouping::{self, Author};
use crate::diff::code::Comparison;
use crate::wasm::ir::{Body, NodeId, Op};
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::FileId;
use crate::{Both, Side, digest_of};

pub(super) struct Hunk {
    /// Each with whether it is on a line that was not edited.
    pub nodes: Vec<(Side, NodeId, bool)>,
    /// The first is the one to show.
    pub lines: Vec<Line>,
    /// The node to show, where there are no lines.
    pub subject: (Side, NodeId),
    /// Of what was edited, and not of where it is.
    pub digest: u64,
}

pub(super) struct EditedNode {
    pub side: Side,
    pub node: NodeId,
    /// In the merged order of the two bodies.
    pub rank: usize,
    /// Equal for nodes that have no pair between them.
    pub run: usize,
    /// It has no partner.
    pub is_lone: bool,
    pub line: Option<Line>,
    /// The other build has no code on that line.
    pub is_on_lone_line: bool,
    /// It shows that something was edited here, and is not just moved or renumbered.
    pub is_evidence: bool,
}

impl EditedNode {
    pub fn op(&self, bodies: Both<&Body>) -> Op {
        bodies[self.side].nodes[self.node].op
    }

    pub fn is_lone_jump(&self, bodies: Both<&Body>) -> bool {
        self.is_lone && !bodies[self.side].targets(self.node).is_empty()
    }
}

pub(super) fn divide(
    modules: Both<&Module>,
    functions: Both<FuncId>,
    comparison: &Comparison,
    editable_files: &Both<SecondaryMap<FileId, bool>>,
) -> Vec<Hunk> {
    let bodies = Both::from_fn(|side| modules[side].body(functions[side]));
    let is_text = modules.old.text.is_some() || modules.new.text.is_some();
    let mut edits = list(bodies, comparison, is_text);
    let blame = (!is_text).then(|| Blame::new(modules, functions, &comparison.matched));
    let line_of = |side: Side, node| blame.as_ref()?.line_of(side, node, &editable_files[side]);
    edits.iter_mut().for_each(|edit| edit.line = line_of(edit.side, edit.node));
    if edits.iter().all(|edit| edit.line.is_none()) {
        place_beside_neighbours(&mut edits, bodies, line_of);
    }

    let has_lines = edits.iter().any(|edit| edit.line.is_some());
    edits.iter_mut().for_each(|edit| edit.is_evidence &= edit.line.is_some() == has_lines);
    if let Some(blame) = blame.as_ref().filter(|_| has_lines) {
        mark_lone_lines(&mut edits, bodies, blame, line_of);
        discount_rebuilt_lines(&mut edits, comparison);
        weigh_jumps(&mut edits, bodies);
    }
    if !edits.iter().any(|edit| edit.is_evidence) {
        let is_placed = |edit: &&mut EditedNode| edit.line.is_some() == has_lines;
        let lead = edits.iter_mut().filter(is_placed).min_by_key(|edit| edit.side == Side::Old);
        lead.into_iter().for_each(|edit| edit.is_evidence = true);
    }

    let author = match modules.new {
        _ if is_text => Author::Person,
        it if it.custom_section("producers").is_some() || it.stack_pointer().is_some() => {
            Author::Compiler
        }
        _ => Author::Unknown,
    };
    // Go renumbers the places to resume at on every line after an edit.
    let groups = match blame.as_ref().filter(|_| has_lines && !modules.new.is_go()) {
        Some(blame) => {
            grouping::by_line(&edits, bodies, blame, modules.new.is_optimised(functions.new))
        }
        None => grouping::by_statement(&edits, bodies, comparison, author),
    };

    let known: Both<FxHashSet<_>> = comparison.roles.as_ref().map(|it| it.values().collect());
    let mut members: Vec<(usize, &EditedNode)> = groups.into_iter().zip(&edits).collect();
    members.sort_by_key(|(group, edit)| (*group, !edit.is_evidence, edit.side == Side::Old));
    let hunks = members.chunk_by(|left, right| left.0 == right.0).map(|members| {
        let evidence = || members.iter().map(|(_, edit)| edit).filter(|edit| edit.is_evidence);
        let is_novel = |edit: &EditedNode| {
            !known[edit.side.other()].contains(&comparison.roles[edit.side][edit.node])
        };
        let mut placed: Vec<_> =
            evidence().filter_map(|edit| Some((!is_novel(edit), edit.line?))).collect();
        placed
            .sort_by_key(|(is_familiar, line)| (line.side == Side::Old, *is_familiar, line.number));
        let mut lines: Vec<Line> = placed.into_iter().map(|(_, line)| line).collect();
        lines.dedup();
        let roles = evidence().map(|edit| (edit.side, comparison.roles[edit.side][edit.node]));
        // Only added and deleted lines are known to have all their own code.
        let is_all_lone = evidence().all(|edit| edit.is_on_lone_line);
        let is_incidental =
            |edit: &EditedNode| is_all_lone && !edit.line.is_some_and(|it| lines.contains(&it));
        Hunk {
            nodes: members.iter().map(|(_, it)| (it.side, it.node, is_incidental(it))).collect(),
            lines,
            subject: (members[0].1.side, members[0].1.node),
            digest: roles.fold(0, |digest, role| digest_of((digest, role))),
        }
    });
    hunks.collect()
}

/// In merged order. The two nodes of a rewired pair are adjacent, and have one rank.
fn list(bodies: Both<&Body>, comparison: &Comparison, is_text: bool) -> Vec<EditedNode> {
    let Comparison { matched, roles, .. } = comparison;
    let mut edits = Vec::new();
    let mut run = 0;
    for (rank, nodes) in matched.merged(bodies).into_iter().enumerate() {
        let is_pair = usize::from(nodes.transpose().is_some());
        run += is_pair;
        for (side, &node) in
            nodes.iter().filter(|(side, node)| matched.is_edited(bodies, *side, **node))
        {
            edits.push(EditedNode {
                side,
                node,
                rank,
                run,
                is_lone: is_pair == 0,
                line: None,
                is_on_lone_line: false,
                is_evidence: false,
            });
        }
        run += is_pair;
    }

    let mut counts = FxHashMap::<Option<u64>, Both<u32>>::default();
    edits
        .iter()
        .for_each(|edit| counts.entry(roles[edit.side][edit.node]).or_default()[edit.side] += 1);
    for EditedNode { side, node, is_evidence, .. } in &mut edits {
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

fn mark_lone_lines(
    edits: &mut [EditedNode],
    bodies: Both<&Body>,
    blame: &Blame<'_>,
    line_of: impl Fn(Side, NodeId) -> Option<Line>,
) {
    // An old line that kept some of its code is known by its place in the new build.
    let kept: FxHashSet<Line> =
        bodies.old.instructions().filter_map(|it| line_of(Side::Old, it)).collect();
    let has_code: Both<FxHashSet<_>> = Both::from_fn(|side| {
        let lines = bodies[side].instructions().filter_map(|node| line_of(side, node));
        lines
            .filter(|it| it.side == side && !(side == Side::New && kept.contains(it)))
            .map(|it| blame.place_in_new(it))
            .collect()
    });
    for edit in edits {
        edit.is_on_lone_line = edit.line.is_some_and(|line| {
            let place = blame.place_in_new(line);
            has_code[edit.side].contains(&place)
                && line.side == edit.side
                && !has_code[edit.side.other()].contains(&place)
        });
    }
}

/// A branch that holds nothing but a jump, such as `continue`, has no other evidence. The table and
/// bounds of a `switch` follow from its cases.
fn weigh_jumps(edits: &mut [EditedNode], bodies: Both<&Body>) {
    let is_switch =
        |it: &&EditedNode| it.is_lone && it.op(bodies) == Op::Switch && !it.is_on_lone_line;
    let switches: FxHashSet<_> = edits.iter().filter(is_switch).map(|it| it.line).collect();
    let has_lone_line = edits.iter().any(|it| it.is_on_lone_line && it.is_evidence);
    for edit in edits {
        let body = bodies[edit.side];
        let earlier = (0..edit.node.as_u32()).rev().map(NodeId::from_u32);
        let previous = || earlier.clone().find(|&it| body.constant(it).is_none());
        let is_whole_branch = edit.is_on_lone_line
            && matches!(edit.op(bodies), Op::Jump | Op::Return)
            && previous()
                .is_some_and(|it| matches!(body.nodes[it].op, Op::JumpIf | Op::JumpUnless));
        edit.is_evidence |= is_whole_branch;
        edit.is_evidence &= !(has_lone_line && switches.contains(&edit.line));
    }
}

/// A lone node is no evidence if the other build has as many of its kind on the same line.
fn discount_rebuilt_lines(edits: &mut [EditedNode], comparison: &Comparison) {
    let key = |edit: &EditedNode| (edit.line, comparison.roles[edit.side][edit.node]);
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
    edits: &mut [EditedNode],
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
