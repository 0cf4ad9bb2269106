//! A function's frame on the stack that compilers keep in linear memory.

use super::{Body, NodeId, Op, Opcode};
use crate::wasm::module::Module;

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub body: &'a Body,
    /// The node that lowers the stack pointer, which slots are counted from.
    pub base: NodeId,
    pub size: u32,
}

impl<'a> Frame<'a> {
    pub fn of(module: &Module, body: &'a Body) -> Option<Frame<'a>> {
        Frame::all(module, body).next()
    }

    pub fn all(module: &Module, body: &'a Body) -> impl Iterator<Item = Frame<'a>> {
        let pointer = module.stack_pointer().map(Op::GlobalGet);
        body.nodes.iter().filter_map(move |(base, node)| {
            let [top, size] = *body.operands(base) else { return None };
            let size = body.constant(size).filter(|_| Some(body.nodes[top].op) == pointer)? as u32;
            let size = match node.op.on_pointers()? {
                Opcode::I32Sub => size,
                Opcode::I32Add => size.wrapping_neg(),
                _ => return None,
            };
            (size.is_multiple_of(8) && size < 1 << 30).then_some(Frame { body, base, size })
        })
    }

    /// The offset in the frame that a node loads, stores, or takes the address of.
    pub fn slot(&self, node: NodeId) -> Option<u32> {
        let operands = self.body.operands(node);
        match self.body.nodes[node].op {
            _ if operands.first() != Some(&self.base) => None,
            Op::Load { access, .. } | Op::Store(access) => Some(access.offset),
            op if matches!(op.on_pointers(), Some(Opcode::I32Add | Opcode::I32Or)) => {
                self.body.constant(operands[1]).map(|offset| offset as u32)
            }
            _ => None,
        }
    }

    /// Whether the node hands on the address of the lowest slot.
    pub fn passes_base(&self, node: NodeId) -> bool {
        let skipped = usize::from(self.slot(node).is_some());
        !matches!(self.body.nodes[node].op, Op::GlobalSet(_))
            && self.body.operands(node).iter().skip(skipped).any(|&operand| operand == self.base)
    }

    /// The offset of the slot whose address the node computes or hands on.
    pub fn address_taken(&self, node: NodeId) -> Option<u32> {
        let is_computed = matches!(self.body.nodes[node].op, Op::Compute { .. });
        self.slot(node).filter(|_| is_computed).or(self.passes_base(node).then_some(0))
    }
}
