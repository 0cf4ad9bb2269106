//! Lays out a function's frame, and gives each value a register by linear scan.
//!
//! A frame holds, in order: zero, results, parameters, other variables, scratch, temporaries. The
//! callee's frame starts right after it, so arguments are written in place.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use ripple_core::wasm::ir::{self, Body, Callee, NodeId, Uses, VarId};
use ripple_core::wasm::module::{Module, Signature, Type};

use super::shortcuts::{Shortcut, Shortcuts};
use crate::code::{FIRST_RESULT, Reg};
use crate::sandbox::REQUEST_VALUES;
use crate::store::width;

pub struct FrameLayout {
    pub vars: PrimaryMap<VarId, usize>,
    values: SecondaryMap<NodeId, usize>,
    /// The variables that start as zero.
    pub zeroed: Range<usize>,
    /// For the constants of one node at a time.
    pub scratch: usize,
    /// Where a callee's frame starts.
    pub size: usize,
    /// The size, with the results and arguments of the largest call.
    pub extent: usize,
}

pub fn total_width(types: &[Type]) -> usize {
    types.iter().copied().map(width).sum()
}

/// The register of the first parameter. One result's room is kept even where there is none.
pub fn first_param(signature: &Signature) -> usize {
    usize::from(FIRST_RESULT) + total_width(&signature.results).max(1)
}

pub fn callee_signature<'a>(module: &'a Module, body: &Body, call: NodeId) -> &'a Signature {
    match body.nodes[call].op {
        ir::Op::Call { callee: Callee::Direct(function), .. } => module.signature(function),
        ir::Op::Call { callee: Callee::Table(_, ty) | Callee::Reference(ty), .. } => {
            &module.signatures[ty]
        }
        _ => unreachable!("only a call has a callee"),
    }
}

impl FrameLayout {
    pub fn new(
        module: &Module,
        signature: &Signature,
        body: &Body,
        uses: &SecondaryMap<NodeId, Uses>,
        shortcuts: &Shortcuts,
    ) -> FrameLayout {
        let mut size = first_param(signature);
        let mut vars = PrimaryMap::with_capacity(body.vars.len());
        for &ty in body.vars.values() {
            vars.push(size);
            size += width(ty);
        }
        let params_end = first_param(signature) + total_width(&signature.params);
        let scratch = size.max(params_end);

        // An import has no nodes, but may make a frame for its callback.
        let callback_size = usize::from(FIRST_RESULT) + REQUEST_VALUES;
        let (mut scratch_size, mut call_size) =
            (4, if body.nodes.is_empty() { callback_size } else { 0 });
        for (id, node) in &body.nodes {
            if let ir::Op::Call { .. } = node.op {
                let callee = callee_signature(module, body, id);
                call_size = call_size.max(first_param(callee) + total_width(&callee.params));
            } else {
                scratch_size = scratch_size.max(2 * body.operands(id).len() + 2);
            }
        }
        let (mut values, size) = allocate(body, uses, shortcuts, scratch + scratch_size);
        for (id, shortcut) in shortcuts.iter() {
            match *shortcut {
                Shortcut::Alias(var) | Shortcut::IntoVariable(var) => values[id] = vars[var],
                Shortcut::IntoArgument { call, position } => {
                    let callee = callee_signature(module, body, call);
                    values[id] =
                        size + first_param(callee) + total_width(&callee.params[..position]);
                }
                Shortcut::None | Shortcut::Fused => {}
            }
        }
        FrameLayout {
            vars,
            values,
            zeroed: params_end..scratch,
            scratch,
            size,
            extent: size + call_size,
        }
    }

    pub fn register(&self, node: NodeId) -> Reg {
        self.values[node] as Reg
    }
}

/// Also gives the first register that no value uses.
fn allocate(
    body: &Body,
    uses: &SecondaryMap<NodeId, Uses>,
    shortcuts: &Shortcuts,
    mut size: usize,
) -> (SecondaryMap<NodeId, usize>, usize) {
    let last_needed = last_needed(body, uses, shortcuts);
    let mut registers = SecondaryMap::with_capacity(body.nodes.len());
    let mut free = [Vec::new(), Vec::new()];
    let mut live = BinaryHeap::<Reverse<(usize, usize, usize)>>::new();
    for id in body.instructions().filter(|&id| shortcuts[id] == Shortcut::None) {
        let Some(width) = body.nodes[id].ty.map(width) else { continue };
        // A vector is written by halves, so it cannot take the place of its own operands.
        let is_over = |end: usize| end + (width - 1) <= id.index();
        while let Some(&Reverse((end, register, width))) = live.peek()
            && is_over(end)
        {
            live.pop();
            free[width - 1].push(register);
        }
        registers[id] = free[width - 1].pop().unwrap_or_else(|| {
            size += width;
            size - width
        });
        live.push(Reverse((last_needed[id].max(id.index()), registers[id], width)));
    }
    (registers, size)
}

/// A value that a loop uses and does not compute is needed until after that loop.
fn last_needed(
    body: &Body,
    uses: &SecondaryMap<NodeId, Uses>,
    shortcuts: &Shortcuts,
) -> SecondaryMap<NodeId, usize> {
    let mut needed = SecondaryMap::with_capacity(body.nodes.len());
    let mut loops = body.loops().into_iter().peekable();
    let mut open: Vec<(NodeId, NodeId)> = Vec::new();
    for user in body.nodes.keys() {
        while open.pop_if(|(_, last)| *last < user).is_some() {}
        open.extend(loops.next_if(|(header, _)| *header == user));
        let reader = uses[user].last.filter(|_| shortcuts[user] == Shortcut::Fused).unwrap_or(user);
        for &value in body.operands(user).iter().filter(|&&it| uses[it].last == Some(user)) {
            let outermost = open.get(open.partition_point(|(header, _)| *header < value));
            needed[value] = outermost.map_or(reader.index(), |(_, last)| last.index() + 1);
        }
    }
    needed
}
