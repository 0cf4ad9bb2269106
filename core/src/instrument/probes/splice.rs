//! Copies a module with additions: code at file offsets, locals, memories and exports.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use wasm_encoder::{
    CodeSection, Encode, ExportKind, InstructionSink, MemoryType, RawSection, SectionId, ValType,
};
use wasmparser::{BinaryReader, FunctionBody, Parser};

use super::memory_export;
use crate::wasm::module::{FEATURES, FuncId, MemoryId, Module};

const VALIDATED: &str = "the module was validated when it was loaded";
const SCRATCH_LOCALS: [ValType; 7] = {
    use ValType::*;
    [I32, I32, I64, I64, I64, F32, F64]
};

/// Custom sections are left out: they would describe the code as it was.
#[derive(Default)]
pub(super) struct Splice {
    bodies: SecondaryMap<FuncId, Additions>,
    code: Vec<u8>,
    /// The fixed size of each new memory, in pages.
    pub memories: Vec<u64>,
    pub exported_memories: Vec<MemoryId>,
}

#[derive(Clone, Default)]
struct Additions {
    /// A file offset, and what of [`Splice::code`] goes before it.
    insertions: Vec<(u32, Range<usize>)>,
    has_scratch_locals: bool,
}

impl Splice {
    /// What is inserted at one offset keeps its order. An offset among the locals means the entry.
    pub fn insert(
        &mut self,
        function: FuncId,
        offset: u32,
        write: impl for<'a, 'b> FnOnce(&'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b>,
    ) {
        let start = self.code.len();
        write(&mut InstructionSink::new(&mut self.code));
        self.bodies[function].insertions.push((offset, start..self.code.len()));
    }

    pub fn add_scratch_locals(&mut self, function: FuncId) {
        self.bodies[function].has_scratch_locals = true;
    }

    pub fn apply(mut self, module: &Module) -> Vec<u8> {
        use SectionId::*;
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        let sections =
            parser.parse_all(&module.bytes).filter_map(|it| it.expect(VALIDATED).as_section());
        let sections: Vec<_> = sections.filter(|(id, _)| *id != Custom as u8).collect();

        let mut output = wasm_encoder::Module::new();
        let order = [
            Type, Import, Function, Table, Memory, Tag, Global, Export, Start, Element, DataCount,
            Code, Data,
        ];
        for id in order {
            let found = sections.iter().find(|(found, _)| *found == id as u8);
            let found = found.map(|(_, range)| &module.bytes[range.clone()]);
            let extended = match id {
                Code if found.is_some() => {
                    output.section(&self.code_section(module));
                    continue;
                }
                Memory => extend(found, &self.memories, |&pages, sink| {
                    let (minimum, maximum) = (pages, Some(pages));
                    let (memory64, shared, page_size_log2) = Default::default();
                    MemoryType { minimum, maximum, memory64, shared, page_size_log2 }.encode(sink);
                }),
                Export => extend(found, &self.exported_memories, |&memory, sink| {
                    memory_export(memory).encode(sink);
                    ExportKind::Memory.encode(sink);
                    memory.as_u32().encode(sink);
                }),
                _ => None,
            };
            if let Some(data) = extended.as_deref().or(found) {
                output.section(&RawSection { id: id as u8, data });
            }
        }
        output.finish()
    }

    fn code_section(&mut self, module: &Module) -> CodeSection {
        let mut section = CodeSection::new();
        let mut body = Vec::new();
        for (id, function) in module.functions.iter().filter(|(_, it)| it.import.is_none()) {
            let Additions { mut insertions, has_scratch_locals } =
                std::mem::take(&mut self.bodies[id]);
            let locals = locals_of(module, id);
            body.clear();
            let added = if has_scratch_locals { &SCRATCH_LOCALS[..] } else { &[] };
            (locals.groups + added.len() as u32).encode(&mut body);
            body.extend_from_slice(&module.bytes[locals.declarations.clone()]);
            for ty in added {
                1u32.encode(&mut body);
                ty.encode(&mut body);
            }
            let mut copied = locals.declarations.end;
            insertions.sort_by_key(|(offset, _)| *offset);
            for (offset, code) in insertions {
                let until = copied.max(offset as usize);
                body.extend_from_slice(&module.bytes[copied..until]);
                body.extend_from_slice(&self.code[code]);
                copied = until;
            }
            body.extend_from_slice(&module.bytes[copied..function.code.end]);
            section.raw(&body);
        }
        section
    }
}

/// A section that is a list, with more items. Gives nothing if there are none to add.
fn extend<T>(
    section: Option<&[u8]>,
    items: &[T],
    encode: impl Fn(&T, &mut Vec<u8>),
) -> Option<Vec<u8>> {
    let section = section.unwrap_or(&[0]);
    let mut reader = BinaryReader::new(section, 0);
    let mut extended = Vec::new();
    (reader.read_var_u32().expect(VALIDATED) + items.len() as u32).encode(&mut extended);
    extended.extend_from_slice(&section[reader.current_position()..]);
    items.iter().for_each(|item| encode(item, &mut extended));
    (!items.is_empty()).then_some(extended)
}

pub(super) struct Locals {
    groups: u32,
    count: u32,
    /// From after the number of groups to the first instruction.
    pub declarations: Range<usize>,
}

fn body_of(module: &Module, function: FuncId) -> FunctionBody<'_> {
    let code = module.functions[function].code.clone();
    FunctionBody::new(BinaryReader::new_features(&module.bytes[code.clone()], code.start, FEATURES))
}

pub(super) fn locals_of(module: &Module, function: FuncId) -> Locals {
    let mut reader = body_of(module, function).get_locals_reader().expect(VALIDATED);
    let (groups, start) = (reader.get_count(), reader.original_position());
    let count = (0..groups).map(|_| reader.read().expect(VALIDATED).0).sum();
    Locals { groups, count, declarations: start..reader.original_position() }
}

/// The indices that [`Splice::add_scratch_locals`] makes valid.
pub(super) struct Scratch {
    pub narrow: [u32; 2],
    pub wide: [u32; 3],
    /// An `f32` and an `f64`.
    pub floats: [u32; 2],
}

impl Scratch {
    pub fn of(module: &Module, function: FuncId) -> Scratch {
        let first =
            module.signature(function).params.len() as u32 + locals_of(module, function).count;
        let at = |index| first + index;
        Scratch { narrow: [0, 1].map(at), wide: [2, 3, 4].map(at), floats: [5, 6].map(at) }
    }
}
