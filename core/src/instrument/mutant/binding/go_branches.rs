//! Binds the condition of Go's `if` by where its jumps lead, whatever instructions compute it.
//!
//! Go makes a jump by setting a variable to the number of a block, and going back to a table of
//! blocks at the start of the function. A conditional jump is those two steps inside an `if`.

use cranelift_entity::EntityRef;

use super::function::{Function, IF};
use super::index::Instance;
use super::{Binder, only};
use crate::instrument::mutant::hook::{Hook, Shape};
use crate::instrument::mutant::source::Span;
use crate::wasm::ir::{NodeId, Op};

impl Binder<'_> {
    pub(super) fn bind_go_branch(&self, condition: &Span, body: &Span) -> Option<Vec<Hook>> {
        let line = |token| self.code.position(token).0;
        let body_lines = line(body.start) + 1..line(body.end - 1);
        // With one of these, a condition of several steps has more than one way into its branch.
        let has_alternatives =
            condition.clone().any(|it| matches!(self.code.word(it), "||" | "!" | "!="));
        let bind = |Instance { function, nodes, .. }: &Instance<'_>| {
            let is_in_body = |node| {
                let frames = function.module.frames(function.id, node);
                frames.iter().any(|it| it.file == self.file && body_lines.contains(&it.line))
            };
            let jumps = nodes
                .iter()
                .filter_map(|&it| Some((it, successors(function, it)?.map(is_in_body))));
            let jumps = Vec::from_iter(jumps);
            let &(jump, [if_set, if_zero]) =
                only(jumps.iter().filter(|(_, it)| it.contains(&true)))?;
            let shape = match jumps.len() {
                _ if if_set == if_zero => return None,
                1 => Shape::Truth { is_result: false, is_inverted: if_zero },
                _ if has_alternatives => return None,
                _ => Shape::LastStep { is_inverted: if_zero },
            };
            Some(function.hook(jump, shape))
        };
        let lines = (line(condition.start), 0)..(body_lines.start, 0);
        self.index.instances(self.file, lines).iter().map(bind).collect()
    }
}

/// Where a conditional jump leads if the `i32` that it takes is set, and if that is zero.
fn successors(function: &Function<'_>, jump: NodeId) -> Option<[NodeId; 2]> {
    function.tested(jump).filter(|_| function.first_byte(jump) == IF)?;
    let inside = destination(function, first_from(function, next(jump))?)?;
    let after = first_from(function, *function.body.targets(jump).first()?)?;
    Some([inside, destination(function, after).unwrap_or(after)])
}

/// The first instruction of the block that a jump leads to, if one starts at this node.
fn destination(function: &Function<'_>, start: NodeId) -> Option<NodeId> {
    let body = function.body;
    let target = match body.nodes[start].op {
        Op::Jump => body.targets(start)[0],
        Op::Set(_) if body.nodes[first_from(function, next(start))?].op == Op::Jump => {
            let block = body.constant(body.operands(start)[0])?;
            let table = body.nodes.keys().find(|&it| body.nodes[it].op == Op::Switch)?;
            *body.targets(table).get(block as usize)?
        }
        _ => return None,
    };
    first_from(function, target)
}

fn first_from(function: &Function<'_>, start: NodeId) -> Option<NodeId> {
    let nodes = &function.body.nodes;
    let is_instruction =
        |&it: &NodeId| !matches!(nodes[it].op, Op::Const(_)) && !nodes[it].op.is_label();
    (start.index()..nodes.len()).map(NodeId::new).find(is_instruction)
}

fn next(node: NodeId) -> NodeId {
    NodeId::new(node.index() + 1)
}
