//! The new build with a switch for each change, which undoes it.
//!
//! Each edited function is [`merge`]d with its old version, and whatever the old code refers to is
//! found in the new module or copied there. One module thus stands for every mix of the two builds,
//! and is compiled once. Rebuilding from source for each mix was declined: it needs the sources and
//! their compiler, and takes seconds where a run takes microseconds.

mod data;
mod emit;
mod frame;
mod globals;
mod linker;
mod merge;
mod prerequisites;
mod references;
mod state;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::frame::MergedFrame;
use self::linker::{Linker, interchangeable};
use self::merge::Merged;
use self::state::Restorations;
use crate::diff::{ChangeId, Diff, Switches, Target};
use crate::wasm::ir::{Body, Callee, NodeId, Op};
use crate::wasm::module::{FuncId, Module};
use crate::{Both, Side};

/// A test undoes a change by having the change's index among its `switches`.
pub struct Variant {
    pub module: Arc<Module>,
    pub switches: Switches,
}

impl Variant {
    /// Gives nothing for builds whose code cannot be mixed.
    pub fn new(diff: &Diff) -> Option<Variant> {
        if !diff.can_mix_code() {
            return None;
        }
        let mut linker = Linker::new(diff)?;
        let mut stuck = FxHashSet::default();
        let restorations = Restorations::new(&mut linker, &mut stuck);
        let mut rewrites = BTreeSet::new();
        for functions in to_merge(&linker) {
            let changes = diff.changes_in(functions);
            let on_both_sides = changes.old.intersection(&changes.new);
            rewrites.extend(on_both_sides.filter(|&&it| !diff.is_known_to_be_one_sided(it)));
            merge_function(&mut linker, functions, &mut stuck);
        }
        while let Some((function, user)) = linker.pending.pop() {
            stuck.extend(user.filter(|_| copy_function(&mut linker, function, user).is_none()));
        }

        let has_effect =
            |change: &ChangeId| linker.switches[*change].is_some() || restorations.has(*change);
        let can_undo = |change: &ChangeId| {
            let together = linker.prerequisites.closure(Side::Old, &[*change]);
            together.iter().any(has_effect) && !together.iter().any(|it| stuck.contains(it))
        };
        let undoable = diff.changes.keys().filter(can_undo).collect();
        restorations.export(&mut linker);
        let Linker { mut output, prerequisites, .. } = linker;
        let module = Module::from_binary(&diff.modules.new.name, output.emit_wasm(), None);
        let switches = Switches { undoable, rewrites, prerequisites };
        Some(Variant { module: Arc::new(module.ok()?), switches })
    }
}

/// The edited functions, and those that refer to data whose size was edited.
fn to_merge(linker: &Linker<'_>) -> Vec<Both<FuncId>> {
    let diff = linker.diff;
    let resized = linker.copies.resized.iter().map(|(&start, it)| start..it.new_end);
    let users: FxHashSet<_> =
        resized.flat_map(|it| diff.functions_pointing_into(Side::New, it)).collect();
    let is_wanted = |pair: &Both<FuncId>| {
        (diff.is_edited(Side::Old, pair.old) || users.contains(&pair.new))
            && interchangeable(diff, Side::Old, pair.old).is_some()
    };
    diff.functions.iter().filter(is_wanted).collect()
}

fn merge_function(
    linker: &mut Linker<'_>,
    functions: Both<FuncId>,
    stuck: &mut FxHashSet<ChangeId>,
) {
    let diff = linker.diff;
    let modules = diff.modules.as_ref().map(Arc::as_ref);
    let bodies = Both::from_fn(|side| modules[side].body(functions[side]));
    let param_count = modules.new.signature(functions.new).params.len();
    let merged = Merged::new(bodies, &diff.body_match(functions), param_count);
    let frame = MergedFrame::new(modules, &merged);
    linker.prerequisites.add_function(&merged, &frame);
    for side in Side::BOTH {
        for (node, &user) in merged.changes[side].iter().filter(|(_, it)| it.is_some()) {
            for change in changes_behind(diff, side, functions[side], node) {
                linker.prerequisites.add(side, user, Some(change));
            }
        }
    }
    let target = linker.function(Side::New, functions.new, None);
    if emit::emit(linker, target, functions.map(Some), &merged, &frame, None).is_none() {
        stuck.extend(merged.changes.old.values().chain(merged.changes.new.values()).flatten());
    }
}

fn copy_function(linker: &mut Linker<'_>, function: FuncId, user: Option<ChangeId>) -> Option<()> {
    let (diff, empty) = (linker.diff, Body::default());
    let merged = Merged::of_old(diff.modules.old.body(function), &empty);
    let functions = Both::only(Side::Old, function);
    let target = linker.function(Side::Old, function, user);
    emit::emit(linker, target, functions, &merged, &MergedFrame::default(), user)
}

/// The changes in the functions that a node leads to and that the other build could not call: those
/// that were added, deleted or given another signature. They have no switch of their own.
fn changes_behind(diff: &Diff, side: Side, function: FuncId, node: NodeId) -> BTreeSet<ChangeId> {
    let module = &diff.modules[side];
    let callees = |function: FuncId, node: NodeId| {
        let body = module.body(function);
        let called = match body.nodes[node].op {
            Op::Call { callee: Callee::Direct(callee), .. } | Op::RefFunc(callee) => Some(callee),
            _ => None,
        };
        let pointed = body.operands(node).iter().filter_map(move |&it| {
            match diff.reference(side, function, it)? {
                Target::Function(callee) => Some(callee),
                Target::Address(_) => None,
            }
        });
        called.into_iter().chain(pointed).filter(|&it| interchangeable(diff, side, it).is_none())
    };
    let (mut seen, mut changes) = (FxHashSet::default(), BTreeSet::new());
    let mut pending = Vec::from_iter(callees(function, node));
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            changes.extend(
                diff.match_of(diff.pair_of(side, function)).changes[side].values().flatten(),
            );
            pending
                .extend(module.body(function).instructions().flat_map(|it| callees(function, it)));
        }
    }
    changes
}
