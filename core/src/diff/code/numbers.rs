//! The numbers that a node holds.

use crate::wasm::ir::{Node, Op};
use crate::wasm::module::Type;

/// A constant's bits, or an access's offset.
pub(super) fn immediate(node: &Node) -> Option<u128> {
    match node.op {
        Op::Const(bytes) => Some(u128::from_le_bytes(bytes)),
        Op::Load { access, .. } | Op::Store(access) | Op::CheckAlignment(access) => {
            Some(access.offset.into())
        }
        _ => None,
    }
}

/// The same, where it is an integer.
pub(in crate::diff) fn number(node: &Node) -> Option<u64> {
    let is_integer =
        !matches!(node.op, Op::Const(_)) || matches!(node.ty, Some(Type::I32 | Type::I64));
    immediate(node).filter(|_| is_integer).map(|bits| bits as u64)
}
