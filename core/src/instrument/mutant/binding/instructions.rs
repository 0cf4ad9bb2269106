//! The operations of code whose source is missing, or was optimised beyond recognition. Their
//! mutants are described as instructions, which is true whatever the compiler did.

use cranelift_entity::SecondaryMap;

use super::function::Function;
use super::{Index, operations, rustc};
use crate::instrument::mutant::hook::{Hook, Input, Shape};
use crate::instrument::mutant::operators::{Operator, Relation};
use crate::instrument::mutant::source::Operand;
use crate::wasm::ir::{NodeId, Op, Opcode};

pub struct Operation {
    pub node: NodeId,
    pub opcode: Opcode,
    pub hook: Hook,
}

/// Leaves out the compiler's checks and masks, and whatever only computes an address.
pub fn all(index: &Index<'_>) -> impl Iterator<Item = Operation> {
    index.functions.iter().flat_map(|function| {
        let (body, mut is_data) = (function.body, SecondaryMap::<NodeId, bool>::new());
        for (id, node) in body.nodes.iter().rev() {
            is_data[id] &= !function.is_address[id];
            let passes_on = is_data[id] || !matches!(node.op, Op::Compute { .. });
            body.operands(id).iter().for_each(|&operand| is_data[operand] |= passes_on);
        }
        let nodes =
            body.nodes.keys().filter(move |&node| is_data[node] && !function.is_check[node]);
        nodes.filter_map(|node| {
            let hook = function.hook(node, shape(function, node)?);
            Some(Operation { node, opcode: function.opcode(node)?, hook })
        })
    })
}

fn shape(function: &Function<'_>, node: NodeId) -> Option<Shape> {
    let (opcode, unknown) = (function.opcode(node)?, &[Operand::UNKNOWN; 2]);
    if let Some(relation) = Relation::of_opcode(opcode) {
        // Lifting makes up comparisons for other instructions.
        let is_plain = (0x46..=0x66).contains(&function.first_byte(node));
        return operations::comparison(function, node, (relation, unknown))
            .filter(|shape| is_plain && shape.operands().is_some());
    }
    let operator = Operator::of_opcode(opcode).filter(|_| function.first_byte(node) < 0xc0)?;
    let mut operands = operations::arithmetic(function, node, (operator, unknown), true)?;
    // A check follows its operation closely, and may be for another operator, as `*` is for `x + x`.
    let next = function.body.instructions().find(|&it| it > node && function.tested(it).is_some());
    let check = function.checks.iter().find(|it| Some(it.0) == next && it.1.is_some());
    let check = check.filter(|_| matches!(operator, Operator::Add | Operator::Sub | Operator::Mul));
    if let Some(&(jump, ..)) = check {
        operands.number = rustc::checked_number(function, node, jump, operands.number);
    }
    let is_mask = operator.is_bitwise() && matches!(operands.inputs[1], Input::Constant(_));
    let (is_checked, checks) = (check.is_some(), Vec::from_iter(check.map(|it| it.2)));
    (!is_mask).then_some(Shape::Arithmetic { operator, operands, is_checked, checks })
}
