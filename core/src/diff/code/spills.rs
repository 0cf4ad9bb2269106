//! Unoptimised Rust copies variables to the frame only so that a debugger finds them there. Where
//! and in what order it does so varies from one release of a crate to the next.

use std::collections::BTreeSet;

use super::Functions;
use crate::diff::BodyMatch;
use crate::wasm::ir::{Body, Frame, NodeId, Op};
use crate::wasm::source::Locals;
use crate::{Both, Side};

/// What a spill stores, in terms that both builds share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Address,
    Variable,
    Number(u128),
    Node(u64),
}

impl Functions<'_> {
    /// Whether only spills were edited, and each variable is still given the same values.
    pub fn only_respill(&self, matched: &BodyMatch) -> bool {
        let Some(frames) = self.frames.transpose() else { return false };
        let are_all_edits = |holds: &dyn Fn(Side, NodeId) -> bool| {
            Side::BOTH.into_iter().all(|side| {
                let mut nodes = self.bodies[side].instructions();
                nodes.all(|node| !matched.is_edited(self.bodies, side, node) || holds(side, node))
            })
        };
        // Reading the variables takes long, so most edits are ruled out first.
        let may_spill =
            |side: Side, node| is_store(self.bodies[side], node) || is_get(self.bodies[side], node);
        if !are_all_edits(&may_spill) {
            return false;
        }
        let locals = Both::from_fn(|side| Locals::of(self.builds.modules[side], self.ids[side]));
        let spills = Both::from_fn(|side| spills(self.bodies[side], frames[side], &locals[side]));
        let given = Both::from_fn(|side| {
            let (body, frame) = (self.bodies[side], frames[side]);
            let values = spills[side].iter().filter_map(|&node| {
                let (slot, &value) = (i64::from(frame.slot(node)?), body.operands(node).get(1)?);
                let variable = locals[side].in_frame(slot, body.nodes[node].offset.into());
                let part = variable.map(|(name, bytes)| (name, slot - bytes.start));
                Some((part, self.spilled(side, value, matched)))
            });
            BTreeSet::from_iter(values)
        });
        given.agree() && are_all_edits(&|side, node| spills[side].contains(&node))
    }

    fn spilled(&self, side: Side, node: NodeId, matched: &BodyMatch) -> Value {
        match self.bodies[side].constant(node) {
            Some(_) if self.address_in(side, node).is_some() => Value::Address,
            Some(number) => Value::Number(number),
            None if is_get(self.bodies[side], node) => Value::Variable,
            None => Value::Node(matched.nodes.identity(side, node)),
        }
    }
}

fn is_get(body: &Body, node: NodeId) -> bool {
    matches!(body.nodes[node].op, Op::Get(_))
}

fn is_store(body: &Body, node: NodeId) -> bool {
    matches!(body.nodes[node].op, Op::Store(_))
}

/// The stores that nothing can read, and the `Get`s that only they use.
fn spills(body: &Body, frame: Frame<'_>, locals: &Locals) -> BTreeSet<NodeId> {
    let bytes = |node: NodeId| match (frame.slot(node).map(u64::from), body.nodes[node].op) {
        (Some(slot), Op::Load { access, .. } | Op::Store(access)) => {
            slot..slot + u64::from(access.bytes)
        }
        _ => 0..0,
    };
    let loaded =
        BTreeSet::from_iter(body.nodes.keys().filter(|&it| !is_store(body, it)).flat_map(bytes));
    let mut spills = private_stores(body, frame, locals);
    spills.retain(|&store| loaded.range(bytes(store)).next().is_none());
    let users = body.nodes.keys().filter(|node| !spills.contains(node));
    let used = BTreeSet::from_iter(users.flat_map(|user| body.operands(user)));
    spills.extend(body.nodes.keys().filter(|&it| is_get(body, it) && !used.contains(&it)));
    spills
}

/// The stores that no pointer reaches. A pointer stays between the starts of two variables, either
/// of which it may point at.
fn private_stores(body: &Body, frame: Frame<'_>, locals: &Locals) -> BTreeSet<NodeId> {
    let mut pointers = BTreeSet::new();
    for (id, node) in &body.nodes {
        let is_sum = matches!(node.op, Op::Compute { .. });
        // An index is added to the base, and the array's offset may come only with the access.
        if is_sum && frame.passes_base(id) {
            return BTreeSet::new();
        }
        pointers.extend(frame.slot(id).filter(|&slot| is_sum && slot < frame.size));
        pointers.extend(frame.passes_base(id).then_some(0));
    }
    let starts = locals.frame_starts().into_iter().filter_map(|start| u32::try_from(start).ok());
    let bounds =
        BTreeSet::from_iter(starts.filter(|&start| start < frame.size).chain([frame.size]));
    let object_at = |slot: u32| {
        Some(*bounds.range(..=slot).next_back()?..=*bounds.range(slot.checked_add(1)?..).next()?)
    };
    let is_private = |&node: &NodeId| {
        let object = frame.slot(node).and_then(object_at);
        object.is_some_and(|object| pointers.range(object).next().is_none())
    };
    body.nodes.keys().filter(|&node| is_store(body, node)).filter(is_private).collect()
}
