//! Lowers calls and returns. Values pass between frames by plain copies, so that tracking needs no
//! rule of its own for them.

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::wasm::ir::{self, Callee, NodeId};
use ripple_core::wasm::module::Type;

use super::frame::{callee_signature, first_param, total_width};
use super::operands::{NO_IMMEDIATE, Operand, WIDE};
use super::{Input, Lowering};
use crate::code::{FIRST_RESULT, Instr, Meta, Op, Reg, Role};
use crate::store::width;

/// One register's worth of an argument or a result.
#[derive(Clone, Copy)]
struct Move {
    from: Operand,
    to: Reg,
    ty: Type,
    /// The position among the node's operands, if it is one.
    operand: Option<usize>,
}

/// Whether a node is a call whose arguments go on to other sites. A library's stay in the caller's.
pub(super) fn is_to_own_code(diff: &Diff, input: &Input<'_>, node: NodeId) -> bool {
    match input.body.nodes[node].op {
        ir::Op::Call { callee: Callee::Direct(callee), .. } => {
            diff.own_code[input.side].has_function(input.module, callee)
        }
        ir::Op::Call { .. } => true,
        _ => false,
    }
}

impl Input<'_> {
    /// Moves a node's first operands to consecutive registers.
    fn moves(&self, node: NodeId, types: &[Type], first: usize) -> Vec<Move> {
        let halves = types
            .iter()
            .enumerate()
            .flat_map(|(index, &ty)| (0..width(ty)).map(move |half| (index, ty, half)));
        let moves = halves.zip(first..).map(|((index, ty, half), to)| Move {
            from: self.locate(self.operand(node, index), half),
            to: to as Reg,
            ty,
            operand: Some(index),
        });
        moves.filter(|it| it.from != Operand::register(it.to)).collect()
    }

    /// Fetches one of a call's results from the frame that the callee has left.
    fn fetch_result(&self, call: NodeId, index: usize, into: NodeId) -> Vec<Move> {
        let results = &callee_signature(self.module, self.body, call).results;
        let first = (self.frame.size + total_width(&results[..index])) as Reg + FIRST_RESULT;
        let (to, ty) = (self.frame.register(into), results[index]);
        let halves = 0..width(ty) as Reg;
        halves
            .map(|half| Move {
                from: Operand::register(first + half),
                to: to + half,
                ty,
                operand: None,
            })
            .collect()
    }
}

impl Lowering<'_> {
    pub(super) fn call(&mut self, callee: Callee, tail: bool) {
        let picked_by = match callee {
            Callee::Direct(_) => Both::default(),
            _ => {
                let (input, node) = self.lead();
                let last = input.body.operands(node).len() - 1;
                match input.body.nodes[input.operand(node, last)].ty {
                    Some(Type::I64) => self.clamped(last),
                    _ => self.operand(last, 0, NO_IMMEDIATE),
                }
            }
        };
        let (input, node) = self.lead();
        let leaves = self.meta.site.is_some()
            && self.versus.is_some_and(|it| is_to_own_code(it.diff, input, node));
        self.emit_moves(if leaves { Role::Leaving } else { Role::Temporary }, |input, node| {
            let signature = callee_signature(input.module, input.body, node);
            input.moves(node, &signature.params, input.frame.size + first_param(signature))
        });

        let slot = self.emit(|input, node| {
            let instance = input.source.instance;
            let (ops, x, y) = match input.body.nodes[node].op {
                ir::Op::Call { callee: Callee::Direct(function), .. } => {
                    ([Op::Call, Op::TailCall], instance.functions[function], 0)
                }
                ir::Op::Call { callee: Callee::Table(table, ty), .. } => (
                    [Op::CallTable, Op::TailCallTable],
                    instance.tables[table].as_u32(),
                    instance.types[ty],
                ),
                _ => ([Op::CallReference, Op::TailCallReference], 0, 0),
            };
            let result = input.frame.size as Reg + FIRST_RESULT;
            let is_scalar = input.body.nodes[node].ty.is_some_and(|ty| ty != Type::V128);
            let dst = if is_scalar { input.frame.register(node) } else { result };
            Instr {
                op: ops[usize::from(tail)],
                dst,
                a: result,
                b: picked_by[input.side].register,
                x,
                y,
            }
        });
        self.link_to_target(slot, 0);
        if tail {
            return self.emit_steps();
        }
        self.emit_moves(self.meta.role, |input, node| match input.body.nodes[node].ty {
            Some(Type::V128) => input.fetch_result(node, 0, node),
            _ => Vec::new(),
        });
    }

    pub(super) fn further_result(&mut self) {
        self.emit_moves(self.meta.role, |input, node| match input.body.nodes[node].op {
            ir::Op::Result(index) => {
                input.fetch_result(input.operand(node, 0), index as usize, node)
            }
            _ => unreachable!("the caller has checked the operator"),
        });
    }

    pub(super) fn return_values(&mut self) {
        let (input, _) = self.lead();
        let result_width = total_width(&input.module.signature(input.source.function).results);
        let role = if self.meta.site.is_some() && result_width > 0 {
            Role::Leaving
        } else {
            Role::Temporary
        };
        let first = match result_width {
            0 => Both::default(),
            1 => self.operand(0, 0, WIDE),
            _ => {
                self.emit_moves(role, |input, node| {
                    input.moves(
                        node,
                        &input.module.signature(input.source.function).results,
                        FIRST_RESULT.into(),
                    )
                });
                Both::from_fn(|_| Operand::register(FIRST_RESULT))
            }
        };
        self.emit_with(Meta { role, ..self.meta }, |input, _| {
            first[input.side].as_second(Op::Return, FIRST_RESULT)
        });
        self.emit_steps();
    }

    /// A slot that never runs, and holds the steps of a frame that ends at the slot before.
    fn emit_steps(&mut self) {
        self.emit(|input, node| Instr {
            x: input.body.nodes[node].step + 1,
            ..Instr::new(Op::Unreachable)
        });
    }

    /// Where partners pass different values, as when a signature changed, each moves its own.
    fn emit_moves(&mut self, role: Role, list: impl FnMut(&Input<'_>, NodeId) -> Vec<Move>) {
        let moves = self.per_side(list);
        let shape = |moves: &[Move]| moves.iter().map(|it| (it.operand, it.ty)).collect::<Vec<_>>();
        if let (Some(old), Some(new), Some(node)) = (&moves.old, &moves.new, self.at.new)
            && shape(old) != shape(new)
        {
            let change = self.matched.changes.new[node].into();
            return self.split(|this, _| {
                this.meta.change = change;
                this.emit_alike_moves(role, &moves);
            });
        }
        self.emit_alike_moves(role, &moves);
    }

    fn emit_alike_moves(&mut self, role: Role, moves: &Both<Option<Vec<Move>>>) {
        let lead = self.lead().0.side;
        for (index, &Move { ty, operand, .. }) in moves[lead].iter().flatten().enumerate() {
            let each = moves.as_ref().map(|moves| moves.as_ref()?.get(index).copied());
            let from = each.map(|it| it.map(|it| it.from).unwrap_or_default());
            let to = each.map(|it| it.map_or(0, |it| it.to));
            let change = operand.and_then(|operand| self.change_of(operand, from));
            self.copy(
                from,
                to,
                change,
                Meta { role, result_type: ty, operand_type: ty, ..self.meta },
            );
        }
    }
}
