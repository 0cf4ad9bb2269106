//! Picks, among the differences that an edit was given, those that a test must run to reach it.
//!
//! An edit may have no code at its own lines, or be credited with code from elsewhere. Its other
//! differences can lie all over its function, so to count them all would vouch for an untested branch.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::attribution::{Attributor, Cause, Difference, Function};
use super::build::Origin;
use super::edit::{EditId, Nature};
use crate::wasm::ir::{Body, NodeId, Op};
use crate::wasm::source::syntax::StatementId;
use crate::{Both, Side};

/// How far from an edit some code is. The least is the nearest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Own,
    /// Later in its block, so that only a test which has passed the edit gets there.
    After,
    /// At its line, by a table that may be wrong about this code.
    PerhapsOwn,
    /// In the statement that is so many levels out.
    Within(usize),
    Elsewhere,
}

pub(super) fn narrow(pair: &mut Attributor<'_>) {
    let mut functions = std::mem::take(&mut pair.found.functions);
    let all = functions.iter().flat_map(|it| it.differences.iter().map(move |each| (it, each)));
    let distances = Vec::from_iter(all.map(|(function, it)| distances(pair, function, it)));
    let mut least = FxHashMap::<EditId, Both<Distance>>::default();
    for &(edit, distances) in distances.iter().flatten() {
        let known = least.entry(edit).or_insert(distances);
        *known = Both::from_fn(|side| known[side].min(distances[side]));
    }
    let hosts =
        FxHashMap::from_iter(least.keys().filter_map(|&it| Some((it, host(pair, it, &least)?))));
    let all = functions.iter_mut().flat_map(|it| &mut it.differences);
    for (difference, found) in all.zip(distances) {
        let Some((edit, distances)) = found else { continue };
        let least = least[&edit];
        let enough = least.old.min(least.new).max(Distance::After);
        let is_nearest = |side: Side| distances[side] == least[side] && least[side] <= enough;
        difference.is_own = Side::BOTH.into_iter().any(is_nearest);
        if let Some(&host) = hosts.get(&edit) {
            (difference.cause, difference.is_own) = (Some(Cause::Edit(host)), false);
        }
    }
    pair.found.functions = functions;
}

/// The statements that have code of their own. Other tests read their data too: a string that the
/// linker shares, the pattern of an arm that they pass by, or data of unknown cause.
pub(super) fn reached_by_code_alone(pair: &Attributor<'_>) -> BTreeSet<EditId> {
    let differences = pair.found.functions.iter().flat_map(|it| &it.differences);
    let edits = differences.filter(|it| it.is_own).filter_map(|it| match it.cause? {
        Cause::Edit(edit) => Some(edit),
        _ => None,
    });
    let has_exact_lines = pair.builds.new.has_exact_lines();
    let is_statement = |id: EditId| has_exact_lines && pair.files.edits[id].nature == Nature::Code;
    edits.filter(|&it| is_statement(it) || pair.is_added_label(it)).collect()
}

/// Nothing for an edit that is reached wherever its effects are, as a definition is.
fn distances(
    pair: &Attributor<'_>,
    function: &Function,
    difference: &Difference,
) -> Option<(EditId, Both<Distance>)> {
    let Some(Cause::Edit(id)) = difference.cause else { return None };
    let has_exact_lines = pair.builds.new.has_exact_lines();
    let may_count = difference.is_own || !(has_exact_lines || pair.is_added_label(id));
    let on = |side: Side| {
        let (build, function, node) =
            (pair.builds[side], function.ids[side]?, difference.nodes[side]?);
        let origins = build.origins(function, node);
        // What a `defer` puts off is a function of its own at the same line, and may never run.
        let is_deferred = || build.module.function_name(function).contains(".deferwrap");
        let is_sure =
            has_exact_lines || (is_anchored(build.module.body(function), node) && !is_deferred());
        match pair.causes.edited_statement(&origins) {
            Some((edit, true)) if edit == id && is_sure => Some(Distance::Own),
            Some((edit, true)) if edit == id => Some(Distance::PerhapsOwn),
            _ => origins.iter().find_map(|it| around(pair, id, it, is_sure)),
        }
    };
    (may_count && pair.files.edits[id].nature == Nature::Code)
        .then(|| (id, Both::from_fn(|side| on(side).unwrap_or(Distance::Elsewhere))))
}

/// Go is exact about the lines of calls, branches and returns. A block that has none of these may
/// just move registers, under the line at which one of them is next used.
fn is_anchored(body: &Body, node: NodeId) -> bool {
    let later = &body.nodes.values().as_slice()[node.as_u32() as usize..];
    let ending = later.iter().find_map(|it| match it.op {
        Op::Call { .. } | Op::JumpIf | Op::JumpUnless | Op::Switch | Op::Return => Some(true),
        op => (op == Op::Jump || op.is_label()).then_some(false),
    });
    ending.unwrap_or(true)
}

fn around(pair: &Attributor<'_>, id: EditId, origin: &Origin, is_sure: bool) -> Option<Distance> {
    let (edit, file) = (&pair.files.edits[id], pair.files.file_of(id));
    let outline = file.outline(origin.side).filter(|_| file.path == origin.file.path)?;
    let own = *edit.statements[origin.side].first()?;
    let statement = outline.statement_around(origin.position)?;
    let holds = |it| outline.ancestors(statement).any(|ancestor| ancestor == it);
    let (levels, _) = outline.ancestors(own).enumerate().find(|&(_, it)| holds(it))?;
    let is_after = is_sure && levels <= 1 && statement > own && outline.is_straight(own, statement);
    Some(if is_after { Distance::After } else { Distance::Within(levels) })
}

/// In Go, a plain assignment often has no line of its own. An edit in the same block can stand for it.
fn host(
    pair: &Attributor<'_>,
    id: EditId,
    least: &FxHashMap<EditId, Both<Distance>>,
) -> Option<EditId> {
    let file = pair.files.file_of(id);
    let (side, outline, own) = pair.files.edits[id].lead(file)?;
    let distance = least[&id][side];
    if pair.builds[side].has_exact_lines() || distance <= Distance::After {
        return None;
    }
    let is_placed =
        |it: &EditId| least.get(it).is_some_and(|it| it[side] < distance.min(Distance::Within(0)));
    let blocks = outline.ancestors(own).enumerate().skip(1);
    let mut blocks =
        blocks.take_while(|&(levels, _)| levels == 1 || Distance::Within(levels) < distance);
    blocks.find_map(|(levels, block)| {
        let is_beside = |it: StatementId| outline.statements[it].parent == Some(block);
        let around = outline
            .descendants(block)
            .filter(|&it| (is_beside(it) || it > own) && outline.is_straight(it, own));
        // Its condition is the last resort, as it is for a branch that an optimiser has emptied.
        let header = (levels > 1 || distance > Distance::Within(1)).then_some(block);
        let edits = around
            .chain(header)
            .filter_map(|it| Some((it, file.edit_of[side][it].filter(is_placed)?)));
        Some(edits.min_by_key(|&(it, _)| (!is_beside(it), it.index().abs_diff(own.index())))?.1)
    })
}
