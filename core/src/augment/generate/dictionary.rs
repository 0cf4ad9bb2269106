//! Words and numbers from the program, which an input would be unlikely to hit upon by chance.

use std::collections::BTreeSet;

use super::ChangedBlocks;
use crate::Side;
use crate::diff::{Diff, State};
use crate::wasm::ir::{Body, NodeId};
use crate::wasm::module::{Module, Placement, Type};
use crate::wasm::source::syntax::{Language, TokenKind, tokens};

const LONGEST_WORD: usize = 24;
const NEARBY_COMPARISONS: usize = 48;
const NEARBY_LINES: u32 = 12;

#[derive(Default)]
pub struct Dictionary {
    /// The strings that own code refers to, and the bytes that changed.
    pub words: Vec<Vec<u8>>,
    /// The strings and characters that the source has around the changes.
    pub near_words: Vec<Vec<u8>>,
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
        let numbers = numbers.map(Vec::from_iter);
        Dictionary { words: words.collect(), near_words: Vec::new(), numbers }
    }

    /// Takes the literals of a source file. Compiled code hides many, in tables and in `match`es.
    pub fn add_source(&mut self, text: &str, language: Language, edited_lines: &[u32]) {
        let (mut all, mut near) = (BTreeSet::new(), BTreeSet::new());
        for token in tokens(text, language) {
            let is_near = edited_lines.iter().any(|it| it.abs_diff(token.line) <= NEARBY_LINES);
            let word = match token.kind {
                TokenKind::Text => unquote(&token.text),
                TokenKind::Number if is_near => token.text.replace('_', "").into_bytes(),
                _ => continue,
            };
            if (1..=LONGEST_WORD).contains(&word.len()) {
                if is_near { &mut near } else { &mut all }.insert(word);
            }
        }
        self.words.extend(all);
        self.near_words.extend(near);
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

/// The bytes that a string or character literal stands for, in Rust or C.
fn unquote(literal: &str) -> Vec<u8> {
    let inner = literal.trim_end_matches('#');
    let (prefix, inner) = inner.split_at(inner.find(['"', '\'']).unwrap_or(0));
    let mut rest = inner.get(1..inner.len().saturating_sub(1)).unwrap_or_default();
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\').filter(|_| !prefix.contains('r')) {
        bytes.extend(plain.bytes());
        let hex = |digits: Option<&str>| u32::from_str_radix(digits?, 16).ok();
        let mut characters = escape.chars();
        let (first, after) = (characters.next().unwrap_or('\\'), characters.as_str());
        let mut push = |it: char| bytes.extend(it.to_string().bytes());
        rest = after;
        match first {
            'n' => push('\n'),
            'r' => push('\r'),
            't' => push('\t'),
            '0' => push('\0'),
            'u' if let Some((digits, after)) = after.split_once('}') => {
                hex(digits.get(1..)).and_then(char::from_u32).map(push);
                rest = after;
            }
            'x' if let Some(byte) = hex(after.get(..2)) => {
                bytes.push(byte as u8);
                rest = &after[2..];
            }
            other => push(other),
        }
    }
    bytes.extend(rest.bytes());
    bytes
}
