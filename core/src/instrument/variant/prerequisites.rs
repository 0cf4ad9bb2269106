//! Which changes in a merged function use each other's values, variables and branches.

use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{MergedFrame, Slot};
use super::merge::{Merged, Step, variable_of};
use crate::diff::{ChangeId, Prerequisites};
use crate::wasm::ir::{Cfg, ControlDependence, NodeId, Op};
use crate::{Both, Side};

/// Where a value waits between statements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Variable(u64),
    Slot(Slot),
}

/// What has written to some storage so far.
#[derive(Default)]
struct Writers {
    is_shared: bool,
    first: Both<Option<ChangeId>>,
}

impl Prerequisites {
    pub(super) fn add_function(&mut self, merged: &Merged<'_>, frame: &MergedFrame<'_>) {
        self.add_operands(merged, frame);
        self.add_storage(merged, frame);
        Side::BOTH.into_iter().for_each(|side| self.add_branches(merged, side));
    }

    fn add_operands(&mut self, merged: &Merged<'_>, frame: &MergedFrame<'_>) {
        let provider = |side: Side, node: NodeId| {
            let is_there_anyway = merged.nodes.partner(side, node).is_some()
                || frame.is_upkeep(merged.bodies[side], side, node);
            merged.changes[side][node].filter(|_| !is_there_anyway)
        };
        for &step in &merged.steps {
            match step {
                Step::Alone(side, node) if frame.is_upkeep(merged.bodies[side], side, node) => {}
                Step::Alone(side, node) => {
                    for &operand in merged.bodies[side].operands(node) {
                        self.add(side, merged.changes[side][node], provider(side, operand));
                    }
                }
                // One version or the other of each operand must have been computed.
                Step::Shared(pair) => {
                    let operands = Both::from_fn(|it| merged.bodies[it].operands(pair[it]));
                    for (&old, &new) in operands.old.iter().zip(operands.new) {
                        self.add(Side::New, provider(Side::Old, old), provider(Side::New, new));
                    }
                }
            }
        }
    }

    /// A read needs the write that first gave the variable or the slot a value.
    fn add_storage(&mut self, merged: &Merged<'_>, frame: &MergedFrame<'_>) {
        let mut writers = FxHashMap::<Storage, Writers>::default();
        for &step in &merged.steps {
            let (side, node) = step.node();
            let (body, change) = (merged.bodies[side], merged.changes[side][node]);
            let variable = variable_of(body, node).map(|it| merged.vars.identity(side, it));
            let taken = frame.frames[side].and_then(|it| it.address_taken(node));
            let slot = taken.map(|it| frame.slot(side, it)).or(frame.slot_of(side, node));
            let Some(storage) = variable.map(Storage::Variable).or(slot.map(Storage::Slot)) else {
                continue;
            };
            let op = body.nodes[node].op;
            if taken.is_some() || matches!(op, Op::Get(_) | Op::Load { .. }) {
                let of_object = || writers.get(&Storage::Slot(frame.object_of(side, node)?));
                match (writers.get(&storage).or_else(of_object), change) {
                    (None | Some(Writers { is_shared: true, .. }), _) => {}
                    (Some(Writers { first, .. }), _) if first.agree() => {}
                    (Some(Writers { first, .. }), None) => {
                        self.add(Side::New, first.old, first.new)
                    }
                    (Some(Writers { first, .. }), _) => self.add(side, change, first[side]),
                }
            }
            if taken.is_some() || matches!(op, Op::Set(_) | Op::Store(_)) {
                let writers = writers.entry(storage).or_default();
                writers.is_shared |= change.is_none();
                writers.first[side] = writers.first[side].or(change);
            }
        }
    }

    /// The body of an added or deleted branch needs its condition.
    fn add_branches(&mut self, merged: &Merged<'_>, side: Side) {
        let (body, changes) = (merged.bodies[side], &merged.changes[side]);
        let in_other: FxHashSet<_> = merged.changes[side.other()].values().flatten().collect();
        let is_alone = |node: NodeId| merged.nodes.partner(side, node).is_none();
        let cfg = Cfg::new(body);
        let control = ControlDependence::new(body, &cfg);
        for (id, block) in cfg.blocks.iter().filter(|(_, it)| it.nodes().all(is_alone)) {
            let branches = control.deciders(id).iter().filter_map(|&it| cfg.blocks[it].last());
            for branch in branches.filter(|&it| is_alone(it)) {
                let one_sided = block.nodes().filter_map(|node| changes[node]);
                for change in one_sided.filter(|it| !in_other.contains(it)) {
                    self.add(side, Some(change), changes[branch]);
                }
            }
        }
    }
}
