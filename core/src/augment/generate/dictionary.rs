//! Words and numbers from the program, which an input would be unlikely to hit upon by chance.

use std::collections::BTreeSet;

use super::ChangedBlocks;
use crate::Side;
use crate::diff::{Diff, State};
use crate::wasm::ir::{Body, NodeId};
use crate::wasm::module::{Module, Placement, Type};

const LONGEST_WORD: usize = 24;
const NEARBY_COMPARISONS: usize = 48;

#[derive(Default)]
pub struct Dictionary {
    /// The strings that own code refers to, and the bytes that changed.
    pub words: Vec<Vec<u8>>,
    /// The constants in the changes, and then those in the comparisons on the way to them.
    pub numbers: [Vec<i64>; 2],
}

impl Dictionary {
    /// Without the changed blocks, it holds nothing that is particular to the changes.
    pub fn new(diff: &Diff, changed_blocks: Option<&ChangedBlocks<'_>>) -> Dictionary {
        let module = &diff.modules.new;
        let mut words = BTreeSet::new();
        let own = module.functions.keys().filter(|&it| diff.own_code.new.has_function(module, it));
        for body in own.map(|function| module.body(function)) {
            words.extend(body.instructions().flat_map(|node| strings(module, body, node)));
        }
        let mut numbers = [BTreeSet::new(), BTreeSet::new()];
        if let Some(changed_blocks) = changed_blocks {
            for &(side, function, node) in &changed_blocks.edited {
                let body = diff.modules[side].body(function);
                numbers[0].extend(constants(body, node));
            }
            for (function, node) in changed_blocks.nearest_comparisons(NEARBY_COMPARISONS) {
                numbers[1].extend(constants(module.body(function), node));
            }
            words.extend(Side::BOTH.into_iter().flat_map(|side| changed_bytes(diff, side)));
        }
        let words = words.into_iter().filter(|word| !word.is_empty()).map(<[u8]>::to_vec);
        Dictionary { words: words.collect(), numbers: numbers.map(Vec::from_iter) }
    }
}

/// A float stands for the whole number beside it.
fn constants(body: &Body, node: NodeId) -> impl Iterator<Item = i64> {
    body.operands(node).iter().filter_map(|&operand| {
        let bits = body.constant(operand)?;
        match body.nodes[operand].ty? {
            Type::I32 => Some((bits as i32).into()),
            Type::I64 => Some(bits as i64),
            Type::F32 => Some(f32::from_bits(bits as u32) as i64),
            Type::F64 => Some(f64::from_bits(bits as u64) as i64),
            _ => None,
        }
    })
}

/// The text that a node's constants point to. It ends at a NUL, or the next operand is its length.
fn strings<'a>(module: &'a Module, body: &Body, node: NodeId) -> impl Iterator<Item = &'a [u8]> {
    let operands = body.operands(node);
    operands.iter().enumerate().filter_map(|(position, &operand)| {
        let bytes = data_from(module, body.constant(operand)? as u64)?;
        let length = operands.get(position + 1).and_then(|&next| body.constant(next));
        let length = length.map(|it| it as usize).filter(|it| (2..=LONGEST_WORD).contains(it));
        let terminated = || bytes.iter().take(LONGEST_WORD + 1).position(|&byte| byte == 0);
        let word = bytes.get(..length.or_else(terminated)?)?;
        word.iter().all(|byte| byte.is_ascii_graphic() || *byte == b' ').then_some(word)
    })
}

fn changed_bytes(diff: &Diff, side: Side) -> impl Iterator<Item = &[u8]> {
    diff.seeds[side].iter().filter_map(move |seed| {
        let State::Memory(_, range) = &seed.state else { return None };
        let length = LONGEST_WORD.min((range.end - range.start) as usize);
        data_from(&diff.modules[side], range.start)?.get(..length)
    })
}

/// The rest of the segment that holds an address. Linkers leave segments in order.
fn data_from(module: &Module, address: u64) -> Option<&[u8]> {
    let start = |placement: &Placement<_>| match placement {
        Placement::Active { offset, .. } => offset.evaluate(|_| 0, |_| 0) as u64,
        _ => u64::MAX,
    };
    let segments = module.data.values().as_slice();
    let data = segments[..segments.partition_point(|it| start(&it.placement) <= address)].last()?;
    module.bytes[data.bytes.clone()].get(address.checked_sub(start(&data.placement))? as usize..)
}
