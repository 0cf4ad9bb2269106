//! Finds the nodes that need no instruction or no register of their own.

use std::mem::discriminant;

use cranelift_entity::{EntityRef, SecondaryMap};
use ripple_core::diff::BodyMatch;
use ripple_core::wasm::ir::{self, Body, NodeId, Opcode, Uses, VarId};
use ripple_core::wasm::module::Type;
use ripple_core::{Both, Side};

use crate::code::Op;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shortcut {
    #[default]
    None,
    /// A read of a variable whose users can read the variable itself.
    Alias(VarId),
    /// The value goes straight into the variable that the next node sets.
    IntoVariable(VarId),
    /// The value goes straight into the frame of the call that uses it.
    IntoArgument { call: NodeId, position: usize },
    /// The next instruction computes the value itself: a jump's condition, a load's address, or an
    /// addition's scaled index.
    Fused,
}

pub type Shortcuts = SecondaryMap<NodeId, Shortcut>;

/// `may_fuse` says whether a value and its user may become one instruction.
pub fn find(
    body: &Body,
    uses: &SecondaryMap<NodeId, Uses>,
    may_fuse: impl Fn(NodeId, NodeId) -> bool,
) -> Shortcuts {
    let end = NodeId::new(body.nodes.len());
    let mut is_assigned = SecondaryMap::<VarId, bool>::new();
    for node in body.nodes.values() {
        if let ir::Op::Set(var) = node.op {
            is_assigned[var] = true;
        }
    }

    let mut shortcuts = Shortcuts::with_capacity(body.nodes.len());
    let mut next_set = SecondaryMap::with_default(end);
    let (mut next, mut next_operation, mut next_label, mut next_call) = (end, end, end, end);
    for id in body.instructions().rev() {
        let node = &body.nodes[id];
        let sole_user =
            uses[id].first.filter(|_| uses[id].count == 1 && node.ty != Some(Type::V128));
        shortcuts[id] = match (node.op, sole_user.map(|user| (user, body.nodes[user].op))) {
            (ir::Op::Get(var), _) => {
                let is_stable = |last| !is_assigned[var] || last <= next_set[var].min(next_label);
                if uses[id].last.is_some_and(is_stable) {
                    Shortcut::Alias(var)
                } else {
                    Shortcut::None
                }
            }
            (ir::Op::Landing, _) => Shortcut::None,
            (_, Some((user, ir::Op::Set(var)))) if user == next => Shortcut::IntoVariable(var),
            (ir::Op::Result(_), _) => Shortcut::None,
            (_, Some((call, ir::Op::Call { callee, .. })))
                if call == next_call && call < next_label =>
            {
                let operands = body.operands(call);
                let arguments =
                    operands.len() - usize::from(!matches!(callee, ir::Callee::Direct(_)));
                let position = operands[..arguments].iter().position(|&operand| operand == id);
                position
                    .map_or(Shortcut::None, |position| Shortcut::IntoArgument { call, position })
            }
            (ir::Op::Compute { .. }, Some((user, _)))
                if user == next_operation
                    && shortcuts[user] != Shortcut::Fused
                    && fuses(body, id, user)
                    && may_fuse(id, user) =>
            {
                Shortcut::Fused
            }
            _ => Shortcut::None,
        };
        match node.op {
            ir::Op::Set(var) => next_set[var] = id,
            ir::Op::Call { .. } => next_call = id,
            op if op.is_label() => next_label = id,
            _ => {}
        }
        next = id;
        if !matches!(node.op, ir::Op::Get(_)) {
            next_operation = id;
        }
    }
    shortcuts
}

fn fuses(body: &Body, value: NodeId, user: NodeId) -> bool {
    let ir::Op::Compute { opcode, .. } = body.nodes[value].op else { return false };
    match body.nodes[user].op {
        ir::Op::JumpIf | ir::Op::JumpUnless => {
            Op::of_operator(opcode).is_some_and(|op| op.jump_when(true).is_some())
        }
        ir::Op::Load { access, signed } => {
            opcode == Opcode::I32Add && !signed && matches!(access.bytes, 1 | 4 | 8)
        }
        op => {
            op == ir::Op::compute(Opcode::I32Add)
                && opcode == Opcode::I32Shl
                && body.constant(body.operands(value)[1]).is_some()
        }
    }
}

/// Keeps the shortcuts that partners can both take. Edited nodes take none, so that they run.
pub fn agree(
    mut shortcuts: Both<&mut Shortcuts>,
    bodies: Both<&Body>,
    uses: Both<&SecondaryMap<NodeId, Uses>>,
    matched: &BodyMatch,
) {
    let is_plain = |pair: Both<NodeId>| {
        matched.nodes.contains(pair) && matched.changes.new[pair.new].is_none()
    };
    for side in Side::BOTH {
        for node in
            bodies[side].instructions().filter(|&it| matched.nodes.partner(side, it).is_none())
        {
            shortcuts[side][node] = Shortcut::None;
        }
    }
    for pair in matched.nodes.iter() {
        let found = Both::from_fn(|side| shortcuts[side][pair[side]]);
        let users = Both::from_fn(|side| uses[side][pair[side]].first).transpose();
        let is_shared = discriminant(&found.old) == discriminant(&found.new)
            && (matches!(found.old, Shortcut::Alias(_))
                || is_plain(pair) && users.is_some_and(is_plain));
        if !is_shared {
            Side::BOTH.into_iter().for_each(|side| shortcuts[side][pair[side]] = Shortcut::None);
        }
    }
}
