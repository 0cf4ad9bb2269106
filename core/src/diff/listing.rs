//! A change's instructions and bytes, as text.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{ChangeId, Diff, State};
use crate::diff::layout::Contents;
use crate::suite::Number;
use crate::wasm::ir::{Body, Callee, NodeId, Object, Op};
use crate::wasm::module::{Module, Type, TypeId};
use crate::{Both, Side};

/// What one change did to one function, or to memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// None for bytes of memory.
    pub function: Option<String>,
    pub lines: Both<Vec<ListedLine>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedLine {
    /// The instruction's offset in the file, or the bytes' address.
    pub offset: u32,
    /// An operand is a constant, a variable, or `@` and the offset of the instruction that gave it.
    pub text: String,
}

const BYTES_PER_LINE: usize = 32;

impl Diff {
    /// Everything that each change removed and added, by change.
    pub fn listings(&self) -> SecondaryMap<ChangeId, Vec<Listing>> {
        let mut listings = SecondaryMap::<ChangeId, Vec<Listing>>::new();
        let mut add = |change, function: &Option<String>, is_new: bool, side: Side, line| {
            let listings: &mut Vec<Listing> = &mut listings[change];
            if is_new || listings.last().is_none_or(|last| last.function != *function) {
                listings.push(Listing { function: function.clone(), lines: Both::default() });
            }
            listings
                .last_mut()
                .into_iter()
                .zip([line])
                .for_each(|(last, line)| last.lines[side].push(line));
        };
        for functions in self.functions.iter() {
            let Some(matched) = self.edited.get(&functions.old) else { continue };
            let name = Some(self.modules.new.function_name(functions.new));
            let (mut seen, mut removed) = (FxHashSet::default(), FxHashSet::default());
            for side in Side::BOTH {
                let (module, body) =
                    (&self.modules[side], self.modules[side].body(functions[side]));
                for node in body.instructions() {
                    let Some(change) = matched.changes[side][node] else { continue };
                    let mut text = instruction(module, body, node);
                    let is_paired = matched.nodes.partner(side, node).is_some();
                    if side == Side::Old {
                        removed.insert((change, text.clone()));
                    } else if removed.contains(&(change, text.clone())) {
                        text += if is_paired {
                            "  ;; an operand means something else"
                        } else {
                            "  ;; moved"
                        };
                    }
                    let line = ListedLine { offset: body.nodes[node].offset, text };
                    add(change, &name, seen.insert(change), side, line);
                }
            }
        }
        for side in Side::BOTH {
            let mut memories = FxHashMap::default();
            for seed in &self.seeds[side] {
                let State::Memory(memory, range) = &seed.state else { continue };
                let contents = memories
                    .entry(*memory)
                    .or_insert_with(|| Contents::new(&self.modules[side], *memory));
                for start in range.clone().step_by(BYTES_PER_LINE) {
                    let bytes = (start..range.end).take(BYTES_PER_LINE).map(|it| contents.byte(it));
                    let text = format!("\"{}\"", bytes.collect::<Vec<_>>().escape_ascii());
                    add(seed.change, &None, false, side, ListedLine { offset: start as u32, text });
                }
            }
        }
        listings
    }
}

fn instruction(module: &Module, body: &Body, node: NodeId) -> String {
    let place = |node: NodeId| format!("@{:#x}", body.nodes[node].offset);
    let operands = body.operands(node).iter().map(|&operand| {
        match (body.nodes[operand].op, body.constant(operand)) {
            (_, Some(bits)) => {
                Number::from_bits(bits, body.nodes[operand].ty.unwrap_or(Type::I32)).to_string()
            }
            (Op::Get(var), _) => format!("var{}", var.as_u32()),
            _ => place(operand),
        }
    });
    let targets = body.targets(node).iter().map(|&target| format!("to {}", place(target)));
    let words: Vec<String> =
        [operator(module, body, node)].into_iter().chain(operands).chain(targets).collect();
    words.join(" ")
}

fn operator(module: &Module, body: &Body, id: NodeId) -> String {
    let node = &body.nodes[id];
    let with_offset = |name: String, offset: u32| {
        if offset == 0 { name } else { format!("{name} offset={offset}") }
    };
    let is_whole = |ty: Type, bytes: u8| {
        matches!((ty, bytes), (Type::I32 | Type::F32, 4) | (Type::I64 | Type::F64, 8) | (_, 16))
    };
    match node.op {
        Op::Compute { opcode, .. } if opcode.name().contains('_') => {
            opcode.name().replacen('_', ".", 1)
        }
        Op::Compute { opcode, .. } => opcode.name().to_owned(),
        Op::Load { access, signed } => {
            let ty = node.ty.unwrap_or(Type::I32);
            let part =
                format!("{}_{}", 8 * u32::from(access.bytes), if signed { 's' } else { 'u' });
            with_offset(
                format!("{ty}.load{}", if is_whole(ty, access.bytes) { "" } else { &part }),
                access.offset,
            )
        }
        Op::Store(access) => {
            let ty = body.nodes[body.operands(id)[1]].ty.unwrap_or(Type::I32);
            let part = (8 * u32::from(access.bytes)).to_string();
            with_offset(
                format!("{ty}.store{}", if is_whole(ty, access.bytes) { "" } else { &part }),
                access.offset,
            )
        }
        Op::Call { callee, tail } => {
            let callee = match callee {
                Callee::Direct(function) => format!(" {}", module.function_name(function)),
                Callee::Table(..) => "_indirect".to_owned(),
                Callee::Reference(_) => "_ref".to_owned(),
            };
            format!("{}call{callee}", if tail { "return_" } else { "" })
        }
        Op::RefFunc(function) => format!("ref.func {}", module.function_name(function)),
        Op::Get(var) => format!("local.get var{}", var.as_u32()),
        Op::Set(var) => format!("local.set var{}", var.as_u32()),
        Op::GlobalGet(global) => format!("global.get {}", module.global_name(global)),
        Op::GlobalSet(global) => format!("global.set {}", module.global_name(global)),
        Op::Jump => "br".to_owned(),
        Op::JumpIf => "br_if".to_owned(),
        Op::JumpUnless => "br_unless".to_owned(),
        Op::Switch => "br_table".to_owned(),
        Op::Object(mut object) => {
            let named =
                |ty: TypeId| module.types[ty].symbol.clone().unwrap_or(ty.as_u32().to_string());
            let detail = match object {
                Object::StructGet { slot, .. } | Object::StructSet { slot, .. } => {
                    Some(slot.to_string())
                }
                _ => object.type_mut().map(|ty| named(*ty)),
            };
            Vec::from_iter([words_of(&format!("{object:?}"))].into_iter().chain(detail)).join(" ")
        }
        Op::Bulk(bulk) => words_of(&format!("{bulk:?}")),
        op => words_of(&format!("{op:?}")),
    }
}

/// `MemoryCopy(…)` as `memory.copy`.
fn words_of(variant: &str) -> String {
    let name = variant.chars().take_while(char::is_ascii_alphabetic).enumerate();
    let spelled = name.flat_map(|(index, letter)| {
        (index > 0 && letter.is_ascii_uppercase())
            .then_some('.')
            .into_iter()
            .chain([letter.to_ascii_lowercase()])
    });
    spelled.collect()
}
