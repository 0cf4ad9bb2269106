//! Removes what cannot affect behaviour: unused values, spare labels, and the masking and negating
//! that unoptimised code wraps around every condition.

use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Body, NodeId, Op, Opcode};

pub(super) fn simplify(mut body: Body) -> Body {
    let replacement = shorten_conditions(&mut body);
    let mut is_kept = vec![false; body.nodes.len()];
    for link in body.nodes.keys().flat_map(|id| body.targets(id)) {
        is_kept[replacement[*link].index()] = true;
    }
    for (id, node) in body.nodes.iter().rev() {
        is_kept[id.index()] |= !node.op.is_pure() && !node.op.is_label();
        if is_kept[id.index()] {
            body.operands(id).iter().for_each(|operand| is_kept[operand.index()] = true);
        }
    }

    let mut count = 0;
    let mut renumbered = PrimaryMap::<NodeId, NodeId>::with_capacity(body.nodes.len());
    for &is_kept in &is_kept {
        renumbered.push(NodeId::new(count));
        count += usize::from(is_kept);
    }
    let mut compact = Body { nodes: PrimaryMap::with_capacity(count), ..Body::default() };
    for (id, node) in body.nodes.iter().filter(|(id, _)| is_kept[id.index()]) {
        compact.push(*node, body.operands(id), body.targets(id));
    }
    compact.links.iter_mut().for_each(|link| *link = renumbered[replacement[*link]]);
    compact.vars = body.vars;
    compact
}

/// Also gives, for each node, the one that stands for it. Of adjacent labels, that is the first.
fn shorten_conditions(body: &mut Body) -> PrimaryMap<NodeId, NodeId> {
    let mut replacement: PrimaryMap<NodeId, NodeId> = body.nodes.keys().collect();
    let mut open_label = None;
    for id in body.nodes.keys() {
        body.operands_mut(id).iter_mut().for_each(|operand| *operand = replacement[*operand]);
        let op = body.nodes[id].op;
        open_label = (op == Op::Label).then(|| open_label.unwrap_or(id));
        replacement[id] = open_label.unwrap_or(id);
        if op == Op::compute(Opcode::I32And)
            && let [condition, mask] = *body.operands(id)
            && body.constant(mask) == Some(1)
            && matches!(body.nodes[condition].op, Op::Compute { opcode, .. } if opcode.is_comparison())
        {
            replacement[id] = condition;
            body.nodes[condition].named |= body.nodes[id].named;
        }
        while let op @ (Op::JumpIf | Op::JumpUnless) = body.nodes[id].op
            && let condition = body.operands(id)[0]
            && body.nodes[condition].op == Op::compute(Opcode::I32Eqz)
        {
            body.nodes[id].op = if op == Op::JumpIf { Op::JumpUnless } else { Op::JumpIf };
            body.operands_mut(id)[0] = body.operands(condition)[0];
        }
    }
    replacement
}
