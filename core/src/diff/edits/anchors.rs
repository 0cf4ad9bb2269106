//! Makes a test that runs an edited statement reach the edit, whichever way its code branches.
//!
//! The code of `x * 2` differs from that of `x + x` only in the panic of its overflow check, where no
//! passing test goes. So the first branch of such a statement, which both builds share, is made part
//! of the change. Its operand is a condition, so comparing it cannot mistake a moved address for a value.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attribution::{Attributor, Cause, Function};
use super::edit::{EditId, Nature};
use crate::wasm::ir::{NodeId, Op};
use crate::wasm::source::syntax::StatementKind;
use crate::{Both, Side};

/// With one of these in a statement, a test may run its start and never the part that was edited.
const SHORT_CIRCUITS: &[&str] = &["&&", "||", "?", "and", "or", "orelse", "catch"];

pub(super) fn add(pair: &mut Attributor<'_>) {
    let anchors = Vec::from_iter(pair.found.functions.iter().map(|it| of_function(pair, it)));
    for (function, anchors) in pair.found.functions.iter_mut().zip(anchors) {
        function.anchors = anchors;
    }
}

fn of_function(pair: &Attributor<'_>, function: &Function) -> Vec<(Both<NodeId>, EditId)> {
    let Some(ids) = function.ids.transpose().filter(|_| function.matched.is_none()) else {
        return Vec::new();
    };
    let own = function.differences.iter().filter(|it| it.is_own);
    let own = FxHashMap::from_iter(own.filter_map(|difference| match difference.cause? {
        Cause::Edit(edit) => Some((difference.nodes, edit)),
        _ => None,
    }));
    let mut waiting = FxHashSet::from_iter(own.values().copied());
    waiting.retain(|&it| runs_as_a_whole(pair, it));

    let bodies = Both::from_fn(|side| pair.builds[side].module.body(ids[side]));
    let (matched, mut anchors) = (pair.diff.body_match(ids), Vec::new());
    let edit_at = |side: Side, node| {
        Some(pair.causes.edited_statement(&pair.builds[side].origins(ids[side], node))?.0)
    };
    for nodes in matched.merged(bodies) {
        if let Some(edit) = own.get(&nodes) {
            waiting.remove(edit);
        } else if let Some(nodes) = nodes.transpose().filter(|_| !waiting.is_empty())
            && matches!(bodies.new.nodes[nodes.new].op, Op::JumpIf | Op::JumpUnless | Op::Switch)
            && !matched.is_edited(bodies, Side::New, nodes.new)
            && let Some(edit) = edit_at(Side::New, nodes.new)
            && edit_at(Side::Old, nodes.old) == Some(edit)
            && waiting.remove(&edit)
        {
            anchors.push((nodes, edit));
        }
    }
    anchors
}

fn runs_as_a_whole(pair: &Attributor<'_>, id: EditId) -> bool {
    let (edit, file) = (&pair.files.edits[id], pair.files.file_of(id));
    edit.nature == Nature::Code
        && edit.is_in_place()
        && edit.lead(file).is_some_and(|(_, outline, it)| {
            outline.statements[it].kind == StatementKind::Code
                && !outline.tokens_of(it).iter().any(|token| token.is_any(SHORT_CIRCUITS))
        })
}
