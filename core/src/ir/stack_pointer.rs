//! Finds the global that compilers use as the pointer to their stack in linear memory.

use super::{Body, Op, Opcode};
use crate::module::{GlobalId, Module, Type};

/// A stripped module that has a stack makes a frame in one of its first few functions.
const FUNCTIONS_SEARCHED: usize = 256;
const FRAME_ALIGNMENT: u128 = 8;

pub(crate) fn find_stack_pointer(module: &Module) -> Option<GlobalId> {
    let candidates = || module.globals.iter().filter(|(_, it)| it.mutable && it.ty == Type::I32);
    let named = candidates().find(|(_, global)| {
        let name = global.symbol.as_ref().or(global.import.as_ref().map(|import| &import.name));
        name.is_some_and(|name| name.ends_with("__stack_pointer"))
    });
    let first_unnamed = || {
        let (id, _) = candidates().next().filter(|(_, global)| global.symbol.is_none())?;
        let mut functions = module.functions.keys().take(FUNCTIONS_SEARCHED);
        functions.any(|function| makes_frame(module.body(function), id)).then_some(id)
    };
    named.map(|(id, _)| id).or_else(first_unnamed)
}

/// Whether the body lowers the global by a frame's size, and assigns it again to restore it.
fn makes_frame(body: &Body, global: GlobalId) -> bool {
    let lowers = body.nodes.iter().any(|(id, node)| {
        node.op == Op::compute(Opcode::I32Sub)
            && body.nodes[body.operands(id)[0]].op == Op::GlobalGet(global)
            && body.constant(body.operands(id)[1]).is_some_and(|it| it % FRAME_ALIGNMENT == 0)
    });
    lowers && body.nodes.values().filter(|node| node.op == Op::GlobalSet(global)).count() >= 2
}
