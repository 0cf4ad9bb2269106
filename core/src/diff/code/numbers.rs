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

/// The same, where it is an integer that could be an address.
pub(in crate::diff) fn number(node: &Node) -> Option<u32> {
    let is_integer =
        !matches!(node.op, Op::Const(_)) || matches!(node.ty, Some(Type::I32 | Type::I64));
    u32::try_from(immediate(node).filter(|_| is_integer)?).ok()
}

/// Rust stores a value's address with the slot of its formatter, and `wasm-opt` makes one constant
/// of them.
pub(super) fn halves(node: &Node) -> Option<[u32; 2]> {
    let is_wide = matches!(node.op, Op::Const(_)) && node.ty == Some(Type::I64);
    let bits = immediate(node).filter(|bits| is_wide && bits >> 32 != 0)?;
    Some([bits as u32, (bits >> 32) as u32])
}

/// Every number in a node that could be an address or a table slot, where those are not marked.
pub(in crate::diff) fn possible_addresses(node: &Node) -> impl Iterator<Item = u32> {
    number(node).into_iter().chain(halves(node).into_iter().flatten())
}
