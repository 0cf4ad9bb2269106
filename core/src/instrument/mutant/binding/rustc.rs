//! The checks that rustc adds, and what they tell of the operation that they guard.

use super::function::Function;
use crate::instrument::mutant::hook::Number;
use crate::instrument::mutant::operators::{Operator, signedness};
use crate::wasm::ir::{NodeId, Opcode};

/// Gives something for a function that only the compiler's checks call: the arithmetic operator
/// that the check is for, if it is for one whose mutants need another check.
pub fn checked_operator(callee: &str) -> Option<Option<Operator>> {
    use Operator::*;
    let Some(fault) = callee.strip_prefix("panic_const_") else {
        let others = [
            "panic_bounds_check",
            "panic_misaligned_pointer_dereference",
            "panic_null_pointer_dereference",
        ];
        return others.contains(&callee).then_some(None);
    };
    Some([Add, Sub, Mul, Div, Rem].into_iter().find(|it| fault.starts_with(it.name())))
}

/// Wasm has one `add` for `u8` and `i32`. The masks and comparisons in the overflow check tell them apart.
pub fn checked_number(
    function: &Function<'_>,
    operation: NodeId,
    check: NodeId,
    mut number: Number,
) -> Number {
    use Opcode::*;
    number.is_signed = false;
    // A checked product of 64 bits is a call, so this is one of 32 bits in a wider instruction.
    if function.opcode(operation) == Some(I64Mul) {
        number.bits = 32;
    }
    let mut pending = function.body.operands(check).to_vec();
    while let Some(node) = pending.pop() {
        let Some(opcode) = function.opcode(node).filter(|_| function.is_check[node]) else {
            continue;
        };
        let operands = function.body.operands(node);
        number.is_signed |= signedness(opcode) == Some(true);
        match (opcode, operands.get(1).and_then(|&mask| function.constant(mask))) {
            (I32And, Some(0xff)) | (I32Extend8S, _) => number.bits = 8,
            (I32And, Some(0xffff)) | (I32Extend16S, _) => number.bits = 16,
            _ => {}
        }
        pending.extend(operands);
    }
    number
}
