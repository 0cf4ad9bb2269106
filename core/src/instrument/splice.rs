//! Copies a module with additions: code at file offsets, and new locals, functions, globals,
//! memories and exports. New items go last, so every index stays as it is.
//!
//! Rewriting with walrus was declined for this. It decodes every body into a tree, renumbers the
//! functions and drops dead code, whereas probes and mutants touch few bodies and must keep to the
//! offsets and indices that changes and recordings know.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use wasm_encoder::{
    CodeSection, CustomSection, Encode, ExportKind, InstructionSink, MemoryType, RawSection,
    SectionId, ValType,
};
use wasmparser::{BinaryReader, FunctionBody, Parser};

use crate::wasm::component;
use crate::wasm::module::{FEATURES, FuncId, GLUE_SECTION, LoadError, Module};

const VALIDATED: &str = "the module was validated when it was loaded";
const FUNCTION_TYPE: u8 = 0x60;
const SCRATCH_LOCALS: [ValType; 7] = {
    use ValType::*;
    [I32, I32, I64, I64, I64, F32, F64]
};

/// Custom sections would describe the code as it was, so only those about imports are kept.
#[derive(Default)]
pub(super) struct Splice {
    bodies: SecondaryMap<FuncId, Additions>,
    code: Writer,
    types: indexmap::IndexSet<(Vec<ValType>, Vec<ValType>), rustc_hash::FxBuildHasher>,
    /// The type and the body of each new function.
    functions: Vec<(u32, Vec<u8>)>,
    globals: Vec<ValType>,
    /// The fixed size of each new memory, in pages.
    pub memories: Vec<u64>,
    pub exports: Vec<(String, ExportKind, u32)>,
}

#[derive(Clone, Default)]
struct Additions {
    /// The bytes of the file that each edit replaces, and what of [`Splice::code`] takes their place.
    edits: Vec<(Range<usize>, Range<usize>)>,
    has_scratch_locals: bool,
}

/// Encoded instructions.
#[derive(Default)]
pub(super) struct Writer(Vec<u8>);

impl Writer {
    pub fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.0)
    }

    /// Adds instructions that are encoded already.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Writer {
        self.0.extend_from_slice(bytes);
        self
    }
}

impl Splice {
    /// What is inserted at one offset keeps its order. An offset among the locals means the entry.
    pub fn insert(
        &mut self,
        function: FuncId,
        offset: u32,
        write: impl for<'a, 'b> FnOnce(&'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b>,
    ) {
        self.replace(function, offset, 0, |code| _ = write(&mut code.sink()));
    }

    /// Replaces `length` bytes. Whatever is inserted at the same offset comes first.
    pub fn replace(
        &mut self,
        function: FuncId,
        offset: u32,
        length: usize,
        write: impl FnOnce(&mut Writer),
    ) {
        let (start, offset) = (self.code.0.len(), offset as usize);
        write(&mut self.code);
        self.bodies[function].edits.push((offset..offset + length, start..self.code.0.len()));
    }

    pub fn add_scratch_locals(&mut self, function: FuncId) {
        self.bodies[function].has_scratch_locals = true;
    }

    /// Gives the function's index. `write` leaves out the final `end`.
    pub fn add_function(
        &mut self,
        module: &Module,
        (params, results): (&[ValType], &[ValType]),
        locals: &[ValType],
        write: impl FnOnce(&mut Writer),
    ) -> u32 {
        let ty =
            module.signatures.len() + self.types.insert_full((params.to_vec(), results.to_vec())).0;
        let mut body = Writer::default();
        locals.len().encode(&mut body.0);
        declare_locals(locals, &mut body.0);
        write(&mut body);
        body.sink().end();
        self.functions.push((ty as u32, body.0));
        (module.functions.len() + self.functions.len() - 1) as u32
    }

    /// Gives the index of a mutable `i32` or `i64` that starts as zero.
    pub fn add_global(&mut self, module: &Module, ty: ValType) -> u32 {
        self.globals.push(ty);
        (module.globals.len() + self.globals.len() - 1) as u32
    }

    /// The result has the original's fingerprint, so that it takes the same recordings.
    pub fn load(mut self, module: &Module) -> Result<Module, LoadError> {
        let loaded = Module::from_binary(&module.name, self.apply(module), None);
        let mut loaded = loaded.map_err(|error| LoadError {
            cause: format!("it has no room for probes: {}", error.cause),
            ..error
        })?;
        loaded.fingerprint = module.fingerprint().to_owned().into();
        Ok(loaded)
    }

    /// The same, with the original's names and source lines.
    pub fn load_with_sources(mut self, module: &Arc<Module>) -> Result<Module, LoadError> {
        let edits = self.bodies.iter_mut().map(|(function, Additions { edits, .. })| {
            edits.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));
            (function, Vec::from_iter(edits.iter().map(|(old, new)| (old.clone(), new.len()))))
        });
        let edits = edits.filter(|(_, edits)| !edits.is_empty()).collect();
        let mut loaded = self.load(module)?;
        loaded.borrow_sources(module, edits);
        Ok(loaded)
    }

    pub fn apply(&mut self, module: &Module) -> Vec<u8> {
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
            if id == Code && (found.is_some() || !self.functions.is_empty()) {
                output.section(&self.code_section(module));
            } else if let Some(data) = self.extended(id, found).as_deref().or(found) {
                output.section(&RawSection { id: id as u8, data });
            }
        }
        for name in [component::SECTION, GLUE_SECTION] {
            if let Some(data) = module.custom_section(name) {
                output.section(&CustomSection { name: name.into(), data: data.into() });
            }
        }
        output.finish()
    }

    /// Gives nothing if the section gains nothing.
    fn extended(&self, id: SectionId, section: Option<&[u8]>) -> Option<Vec<u8>> {
        match id {
            SectionId::Type => extend(section, self.types.iter(), |(params, results), sink| {
                sink.push(FUNCTION_TYPE);
                params.encode(sink);
                results.encode(sink);
            }),
            SectionId::Function => {
                extend(section, self.functions.iter(), |it, sink| it.0.encode(sink))
            }
            SectionId::Memory => extend(section, self.memories.iter(), |&pages, sink| {
                let (minimum, maximum) = (pages, Some(pages));
                let (memory64, shared, page_size_log2) = Default::default();
                MemoryType { minimum, maximum, memory64, shared, page_size_log2 }.encode(sink);
            }),
            SectionId::Global => extend(section, self.globals.iter(), |&val_type, sink| {
                wasm_encoder::GlobalType { val_type, mutable: true, shared: false }.encode(sink);
                let mut init = InstructionSink::new(sink);
                if val_type == ValType::I64 { init.i64_const(0) } else { init.i32_const(0) }.end();
            }),
            SectionId::Export => {
                extend(section, self.exports.iter(), |(name, kind, index), sink| {
                    name.encode(sink);
                    kind.encode(sink);
                    index.encode(sink);
                })
            }
            _ => None,
        }
    }

    fn code_section(&mut self, module: &Module) -> CodeSection {
        let mut section = CodeSection::new();
        let mut body = Vec::new();
        for (id, function) in module.functions.iter().filter(|(_, it)| it.import.is_none()) {
            let Additions { mut edits, has_scratch_locals } = std::mem::take(&mut self.bodies[id]);
            let locals = locals_of(module, id);
            body.clear();
            if has_scratch_locals {
                (locals.groups + SCRATCH_LOCALS.len() as u32).encode(&mut body);
                body.extend_from_slice(&module.bytes[locals.declarations.clone()]);
                declare_locals(&SCRATCH_LOCALS, &mut body);
            } else {
                body.extend_from_slice(&module.bytes[function.code.start..locals.declarations.end]);
            }
            let mut copied = locals.declarations.end;
            edits.sort_by_key(|(replaced, _)| (replaced.start, replaced.end));
            for (replaced, code) in edits {
                let until = copied.max(replaced.start);
                body.extend_from_slice(&module.bytes[copied..until]);
                body.extend_from_slice(&self.code.0[code]);
                copied = until + replaced.len();
            }
            body.extend_from_slice(&module.bytes[copied..function.code.end]);
            section.raw(&body);
        }
        self.functions.iter().for_each(|(_, body)| _ = section.raw(body));
        section
    }
}

fn declare_locals(types: &[ValType], body: &mut Vec<u8>) {
    for ty in types {
        1u32.encode(body);
        ty.encode(body);
    }
}

/// A section that is a list, with more items. Gives nothing if there are none to add.
fn extend<T>(
    section: Option<&[u8]>,
    items: impl ExactSizeIterator<Item = T>,
    encode: impl Fn(T, &mut Vec<u8>),
) -> Option<Vec<u8>> {
    let count = Some(items.len() as u32).filter(|&count| count > 0)?;
    let section = section.unwrap_or(&[0]);
    let mut reader = BinaryReader::new(section, 0);
    let mut extended = Vec::new();
    (reader.read_var_u32().expect(VALIDATED) + count).encode(&mut extended);
    extended.extend_from_slice(&section[reader.current_position()..]);
    items.for_each(|item| encode(item, &mut extended));
    Some(extended)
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
