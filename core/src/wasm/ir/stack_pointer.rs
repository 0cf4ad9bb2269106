//! Finds the global that compilers use as the pointer to their stack in linear memory.

use super::{Body, Op, Opcode};
use crate::wasm::module::{GlobalId, Import, Module};

/// A stripped module that has a stack makes a frame in one of its first few functions.
const FUNCTIONS_SEARCHED: usize = 256;

pub(crate) fn find_stack_pointer(module: &Module) -> Option<GlobalId> {
    let candidates =
        || module.globals.iter().filter(|(_, it)| it.mutable && it.ty == module.pointer_type());
    let named = candidates().find(|(_, global)| {
        let name = global.symbol.as_ref().or(global.import.as_ref().map(|import| &import.name));
        name.is_some_and(|name| name.ends_with("__stack_pointer"))
    });
    let unnamed = || {
        // LLVM's comes first. AssemblyScript's comes last, and keeps no alignment.
        let is_assemblyscript = module.imports().any(Import::is_assemblyscript_abort);
        let last = candidates().next_back().filter(|_| is_assemblyscript);
        let guesses =
            candidates().next().map(|it| (it, 8)).into_iter().chain(last.map(|it| (it, 4)));
        guesses.filter(|((_, global), _)| global.symbol.is_none()).find_map(
            |((id, _), alignment)| {
                let mut functions = module.functions.keys().take(FUNCTIONS_SEARCHED);
                functions.any(|it| makes_frame(module.body(it), id, alignment)).then_some(id)
            },
        )
    };
    named.map(|(id, _)| id).or_else(unnamed)
}

/// Whether the body lowers the global by a frame's size, and assigns it again to restore it.
fn makes_frame(body: &Body, global: GlobalId, alignment: u128) -> bool {
    let lowers = body.nodes.iter().any(|(id, node)| {
        node.op.on_pointers() == Some(Opcode::I32Sub)
            && body.nodes[body.operands(id)[0]].op == Op::GlobalGet(global)
            && body.constant(body.operands(id)[1]).is_some_and(|it| it % alignment == 0)
    });
    lowers && body.nodes.values().filter(|node| node.op == Op::GlobalSet(global)).count() >= 2
}
