//! A function's bytes, divided into what a rebuild renumbers and what it does not.
//!
//! Most functions of two builds differ only in the former. Outlines settle those without lifting.

use std::ops::{Range, RangeInclusive};

use cranelift_entity::PrimaryMap;
use wasmparser::{BinaryReader, BlockType, FunctionBody, Operator, ValType};

use super::Evidence;
use super::layout::{Layout, Use};
use super::toolchain::{is_padded_reference, pads_references};
use super::types::Types;
use crate::pause::collect_with_pauses;
use crate::wasm::ir::Object;
use crate::wasm::module::{FEATURES, FuncId, GlobalId, Module, TypeId};
use crate::{Both, Side, digest_of};

const OBJECT_PREFIX: u8 = 0xfb;

#[derive(Default)]
pub(super) struct Outline {
    /// The signature and the code, less the references.
    pub shape: Vec<u8>,
    pub digest: u64,
    pub references: Vec<Reference>,
    /// Constants that a load or store plainly takes as its address, where addresses are not marked.
    pub accessed: Vec<u64>,
    /// The file offset of each [`Reference::Number`].
    offsets: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reference {
    Function(FuncId),
    Global(GlobalId),
    /// A constant or a memory offset that may be an address or a table slot.
    Number(u64),
}

/// How addresses are told from other numbers.
pub(super) enum Marking {
    /// The linker left each address and table slot padded to its full length.
    Padded,
    /// Any number that lies among the static data, or among the code addresses, may be one.
    Guessed { statics: RangeInclusive<u64>, code: Range<u64> },
}

impl Marking {
    pub fn of(layouts: Both<&Layout>) -> Marking {
        if pads_references(&layouts.old.module) && pads_references(&layouts.new.module) {
            return Marking::Padded;
        }
        let Both { old, new } = layouts.map(|layout| &layout.statics);
        let statics = *old.start().min(new.start())..=*old.end().max(new.end());
        let Both { old, new } = layouts.map(Layout::code_addresses);
        Marking::Guessed { statics, code: old.start..old.end.max(new.end) }
    }

    /// What it is worth that a number is marked.
    pub fn evidence(&self) -> Evidence {
        Evidence::proven_if(matches!(self, Marking::Padded))
    }

    pub fn marks(&self, number: u64, is_padded: bool) -> bool {
        match self {
            Marking::Padded => is_padded_reference(number, is_padded),
            Marking::Guessed { statics, code } => {
                statics.contains(&number) || code.contains(&number)
            }
        }
    }
}

pub(super) async fn of_each_function(
    module: &Module,
    marking: &Marking,
    types: (&Types<'_>, Side),
) -> PrimaryMap<FuncId, Outline> {
    collect_with_pauses(module.functions.keys().map(|it| Outline::new(module, it, marking, types)))
        .await
}

impl Outline {
    fn new(
        module: &Module,
        function: FuncId,
        marking: &Marking,
        (types, side): (&Types<'_>, Side),
    ) -> Outline {
        let mut shape = Vec::with_capacity(module.functions[function].code.len() + 8);
        let mut references = Vec::new();
        let identity = |ty| types.identity(side, TypeId::from_u32(ty)).to_le_bytes();
        shape.extend(module.signature(function).identity.to_le_bytes());
        let (mut accessed, mut offsets, mut operands) =
            (Vec::new(), Vec::new(), Operands::default());
        each_instruction(module, function, |operator, place| {
            use Operator::*;
            let bytes = &module.bytes[place.clone()];
            if let Some(operator) =
                operator.as_ref().filter(|_| !matches!(marking, Marking::Padded))
            {
                accessed.extend(operands.step(operator, bytes[0]));
            }
            if let Some(RefFunc { function_index }) = operator {
                shape.extend(identity(
                    module.functions[FuncId::from_u32(function_index)].ty.as_u32(),
                ));
            }
            let (reference, kept) = match operator {
                None => return declare_locals(module, bytes, &mut shape),
                Some(
                    Block { blockty: BlockType::Type(ty @ ValType::Ref(_)) }
                    | Loop { blockty: BlockType::Type(ty @ ValType::Ref(_)) }
                    | If { blockty: BlockType::Type(ty @ ValType::Ref(_)) }
                    | Try { blockty: BlockType::Type(ty @ ValType::Ref(_)) }
                    | TypedSelect { ty },
                ) => return shape.extend([bytes[0], 0, module.value_type(ty) as u8]),
                Some(RefNull { .. }) => return shape.push(bytes[0]),
                Some(ref operator)
                    if bytes[0] == OBJECT_PREFIX
                        && let Some(object) = Object::read(module, operator) =>
                {
                    shape.extend(&bytes[..2]);
                    if let BrOnCast { relative_depth, .. } | BrOnCastFail { relative_depth, .. } =
                        operator
                    {
                        shape.extend(relative_depth.to_le_bytes());
                    }
                    return shape.extend(digest_of(types.neutral(side, object)).to_le_bytes());
                }
                Some(
                    Call { function_index }
                    | ReturnCall { function_index }
                    | RefFunc { function_index },
                ) => (Reference::Function(FuncId::from_u32(function_index)), 1),
                Some(GlobalGet { global_index } | GlobalSet { global_index }) => {
                    (Reference::Global(GlobalId::from_u32(global_index)), 1)
                }
                Some(
                    CallIndirect { type_index, table_index }
                    | ReturnCallIndirect { type_index, table_index },
                ) => {
                    shape.push(bytes[0]);
                    shape.extend(table_index.to_le_bytes());
                    return shape.extend(identity(type_index));
                }
                Some(
                    CallRef { type_index: ty }
                    | ReturnCallRef { type_index: ty }
                    | Block { blockty: BlockType::FuncType(ty) }
                    | Loop { blockty: BlockType::FuncType(ty) }
                    | If { blockty: BlockType::FuncType(ty) }
                    | Try { blockty: BlockType::FuncType(ty) },
                ) => {
                    shape.extend([bytes[0], 0]);
                    return shape
                        .extend(module.signatures[TypeId::from_u32(ty)].identity.to_le_bytes());
                }
                _ => match operator.and_then(|operator| trailing_number(&operator)) {
                    Some(number) if marking.marks(number, ends_padded(bytes)) => {
                        // No number is spelled like this, so a marked one never passes for a plain
                        // one.
                        shape.extend([0xff; 11]);
                        offsets.push(place.start as u32);
                        (Reference::Number(number), start_of_last_number(bytes))
                    }
                    _ => return shape.extend_from_slice(bytes),
                },
            };
            shape.extend_from_slice(&bytes[..kept]);
            references.push(reference);
        });
        Outline { digest: digest_of(&shape), shape, references, accessed, offsets }
    }

    pub fn callees(&self) -> impl Iterator<Item = FuncId> {
        self.references.iter().filter_map(|reference| match reference {
            Reference::Function(function) => Some(*function),
            _ => None,
        })
    }

    pub fn uses(&self, function: FuncId) -> impl Iterator<Item = Use> {
        self.numbers().zip(&self.offsets).map(move |(number, &offset)| Use {
            number,
            function,
            offset,
        })
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.references.iter().filter_map(|reference| match reference {
            Reference::Number(number) => Some(*number),
            _ => None,
        })
    }
}

/// Keeps the declarations as they are, but for the index of a local's type.
fn declare_locals(module: &Module, declarations: &[u8], shape: &mut Vec<u8>) {
    let mut reader = BinaryReader::new_features(declarations, 0, FEATURES);
    let (groups, mut copied) = (reader.read_var_u32().unwrap_or(0), 0);
    for _ in 0..groups {
        let start = reader.read_var_u32().map_or(copied, |_| reader.current_position());
        if let Ok(ty @ ValType::Ref(_)) = reader.read() {
            shape.extend(&declarations[copied..start]);
            shape.push(module.value_type(ty) as u8);
            copied = reader.current_position();
        }
    }
    shape.extend(&declarations[copied..]);
}

/// The top two values on the operand stack, where they are known to be constants.
#[derive(Default)]
struct Operands([Option<u64>; 2]);

impl Operands {
    /// Gives the address that the instruction accesses, if it is such a constant.
    fn step(&mut self, operator: &Operator<'_>, opcode: u8) -> Option<u64> {
        const LOADS: RangeInclusive<u8> = 0x28..=0x35;
        const STORES: RangeInclusive<u8> = 0x36..=0x3e;
        let [under, top] = self.0;
        self.0 = match *operator {
            Operator::I32Const { value } => [top, Some((value as u32).into())],
            Operator::I64Const { .. } | Operator::LocalGet { .. } => [top, None],
            _ if LOADS.contains(&opcode) => [under, None],
            _ => [None, None],
        };
        top.filter(|_| LOADS.contains(&opcode)).or(under.filter(|_| STORES.contains(&opcode)))
    }
}

/// Visits the declarations of locals, which have no operator, and then each instruction, with
/// their places in the file.
pub(super) fn each_instruction<'a>(
    module: &'a Module,
    function: FuncId,
    mut visit: impl FnMut(Option<Operator<'a>>, Range<usize>),
) {
    let range = module.functions[function].code.clone();
    if range.is_empty() {
        return;
    }
    let code = BinaryReader::new_features(&module.bytes[range.clone()], range.start, FEATURES);
    let validated = "the module was validated when it was loaded";
    let mut operators = FunctionBody::new(code).get_operators_reader().expect(validated);
    visit(None, range.start..operators.original_position());
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset().expect(validated);
        visit(Some(operator), offset..operators.original_position());
    }
}

macro_rules! offset_if_last {
    (memarg = $memarg:ident) => {
        Some($memarg.offset)
    };
    ($($other:ident = $value:ident),*) => {{
        $(let _ = $value;)*
        None
    }};
}

macro_rules! define_trailing_offset {
    ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
        fn trailing_offset(operator: &Operator<'_>) -> Option<u64> {
            match operator {
                $(Operator::$op $({ $($field),* })? => offset_if_last!($($($field = $field),*)?),)*
                _ => None,
            }
        }
    };
}
wasmparser::for_each_operator!(define_trailing_offset);

/// The constant or memory offset that an instruction ends in.
pub(super) fn trailing_number(operator: &Operator<'_>) -> Option<u64> {
    match *operator {
        Operator::I32Const { value } => Some((value as u32).into()),
        Operator::I64Const { value } => Some(value as u64),
        _ => trailing_offset(operator),
    }
}

fn start_of_last_number(instruction: &[u8]) -> usize {
    let before = &instruction[..instruction.len() - 1];
    before.iter().rposition(|byte| byte & 0x80 == 0).map_or(1, |last| last + 1)
}

pub(super) fn ends_padded(instruction: &[u8]) -> bool {
    const I64_CONST: u8 = 0x42;
    let [first, .., a, b, c, d, 0] = *instruction else { return false };
    (first != I64_CONST || instruction.len() == 11) && a & b & c & d & 0x80 != 0
}
