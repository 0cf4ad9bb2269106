//! What AssemblyScript's runtime and calling conventions put in a module.

use super::HEAP_ALIGNMENT;
use crate::diff::layout::{Layout, stack_top};
use crate::diff::votes::shift;
use crate::wasm::ir::{Callee, Op};
use crate::wasm::module::Module;
use crate::{Both, Side};

/// The collector keeps an object's size and type in this many bytes before its address.
pub(in crate::diff) const HEADER_BYTES: u64 = 20;
/// The allocator's own state begins just past the stack.
pub(super) const BYTES_PAST_STACK: u64 = 256;
const SMALLEST_STACK: u64 = 1 << 12;

/// `abort` takes a message, a path, a line and a column.
pub(in crate::diff) fn is_position_argument(module: &Module, call: Op, operand: usize) -> bool {
    let Op::Call { callee: Callee::Direct(callee), .. } = call else { return false };
    let import = module.functions[callee].import.as_ref();
    import.is_some_and(|it| it.is_assemblyscript_abort())
        && module.signature(callee).params.len() == 4
        && operand >= 2
}

/// The code holds the bottom of the stack, and addresses just past its top.
pub(super) fn is_beside_stack(
    layouts: Both<&Layout>,
    landmarks: &[Both<u64>],
    numbers: Both<u64>,
) -> bool {
    let tops = layouts.map(|layout| stack_top(&layout.module)).transpose();
    tops.filter(|tops| !tops.agree() && landmarks.contains(tops)).is_some_and(|tops| {
        let below = Both::from_fn(|side| tops[side].wrapping_sub(numbers[side]));
        let is_past = |side: Side| numbers[side].wrapping_sub(tops[side]) <= BYTES_PAST_STACK;
        let is_bottom = below.agree() && below.old.is_power_of_two() && below.old >= SMALLEST_STACK;
        let is_aligned_alike = shift(tops).abs_diff(shift(numbers)) < HEAP_ALIGNMENT;
        is_bottom || (Side::BOTH.into_iter().all(is_past) && is_aligned_alike)
    })
}
