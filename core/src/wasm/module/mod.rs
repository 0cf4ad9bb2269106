//! A validated module: its declarations at once, and its bodies and debug information on demand.

mod const_expr;
mod defined_types;
mod features;
mod glue;
mod names;
mod parse;
mod static_data;
mod text;
mod types;

use std::ops::Range;
use std::sync::OnceLock;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use wasmparser::{
    BinaryReader, FunctionBody, Operator, OperatorsReader, Parser, ValidatorResources,
};

pub use const_expr::{ConstExpr, ConstOp};
pub use defined_types::{DefinedType, Shape, Storage};
pub use features::FEATURES;
pub(super) use features::explain_invalid;
pub use glue::{DART_IMPORTS, DART_MAIN, GLUE_SECTION, STRING_BUILTINS, read_glue};
pub(crate) use static_data::known_value;
pub use static_data::{GRANULE, StaticData};
pub use text::{TextLines, assemble};
pub use types::{I31_BIT, Signature, Size, Type};

use crate::pause::at_once;
use crate::wasm::component::{self, Component, Imported};
use crate::wasm::ir::{self, Body};
use crate::wasm::source::DebugInfo;

crate::ids!(TypeId, FuncId, GlobalId, TableId, MemoryId, TagId, ElementId, DataId);

/// The largest module that is loaded. File offsets are kept in 32 bits.
pub const MAX_MODULE_BYTES: usize = 1 << 30;
pub const PAGE_BYTES: u64 = 1 << 16;
/// A 64-bit memory stays a page short of 4 GiB, so that its offsets can be kept in 32 bits too.
pub const MAX_WIDE_PAGES: u64 = (1 << 16) - 1;
/// Past the end of every memory and table. It stands for any larger 64-bit address or length.
pub const OUT_OF_REACH: u64 = 1 << 33;

pub struct Module {
    /// What messages call the module: usually its path.
    pub name: String,
    /// The binary encoding, also for a module that was given as text.
    pub bytes: Vec<u8>,
    pub types: PrimaryMap<TypeId, DefinedType>,
    /// That of a struct or an array is empty.
    pub signatures: PrimaryMap<TypeId, Signature>,
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub tables: PrimaryMap<TableId, Table>,
    pub memories: PrimaryMap<MemoryId, Memory>,
    pub tags: PrimaryMap<TagId, Tag>,
    pub elements: PrimaryMap<ElementId, Element>,
    pub data: PrimaryMap<DataId, Data>,
    pub exports: FxHashMap<String, Item>,
    pub start: Option<FuncId>,
    /// Where things stand in the source, for a module that was given as text.
    pub text: Option<TextLines>,
    /// Set for the guest of a component.
    pub component: Option<Component>,
    pub(crate) custom_sections: Vec<(String, Range<usize>)>,
    pub(crate) code_section_start: usize,
    pub(crate) resources: Option<ValidatorResources>,
    debug_info: OnceLock<DebugInfo>,
    stack_pointer: OnceLock<Option<GlobalId>>,
    pub(crate) fingerprint: OnceLock<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{module}: {cause}")]
pub struct LoadError {
    pub module: String,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Import {
    pub module: String,
    pub name: String,
}

/// Anything that can be exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Function(FuncId),
    Global(GlobalId),
    Table(TableId),
    Memory(MemoryId),
    Tag(TagId),
}

pub struct Function {
    pub ty: TypeId,
    pub import: Option<Import>,
    /// The name in the name section, which may be mangled.
    pub symbol: Option<String>,
    /// The first name under which it is exported.
    pub export: Option<String>,
    /// The body's place in [`Module::bytes`]; empty for an import.
    pub code: Range<usize>,
    pub(crate) named_locals: Vec<u32>,
    body: OnceLock<Body>,
}

pub struct Global {
    pub ty: Type,
    pub mutable: bool,
    pub import: Option<Import>,
    pub symbol: Option<String>,
    pub init: ConstExpr,
    /// The number that it starts as, if every imported global is zero.
    pub(crate) initial: u128,
    pub(crate) depends_on_import: bool,
}

pub struct Table {
    pub element: Type,
    pub size: Size,
    pub import: Option<Import>,
    pub init: ConstExpr,
}

pub struct Memory {
    pub pages: Size,
    pub shared: bool,
    pub import: Option<Import>,
}

pub struct Tag {
    pub ty: TypeId,
    pub import: Option<Import>,
}

pub struct Element {
    pub placement: Placement<TableId>,
    pub items: Vec<ConstExpr>,
}

pub struct Data {
    pub placement: Placement<MemoryId>,
    pub symbol: Option<String>,
    /// The contents' place in [`Module::bytes`].
    pub bytes: Range<usize>,
}

/// What instantiation does with a segment.
pub enum Placement<Target> {
    Active { target: Target, offset: ConstExpr },
    Passive,
    Declared,
}

/// Turns text, or a component, into the binary of a core module.
pub fn to_binary(name: &str, bytes: Vec<u8>) -> Result<(Vec<u8>, Option<TextLines>), LoadError> {
    let (binary, lines) = match bytes.starts_with(b"\0asm") {
        true => (bytes, None),
        false => assemble(name, &bytes).map(|(binary, lines)| (binary, Some(lines)))?,
    };
    match Parser::is_component(&binary) {
        true => Ok((component::unbundle(name, &binary)?, None)),
        false => Ok((binary, lines)),
    }
}

impl Module {
    /// Loads a module or a component, in the binary or the text format.
    pub fn load(name: &str, bytes: Vec<u8>) -> Result<Module, LoadError> {
        let (binary, lines) = to_binary(name, bytes)?;
        Module::from_binary(name, binary, lines)
    }

    /// All that the npm package's analyzer reaches must use this, or it would link the parsers of
    /// text and of WIT.
    pub fn from_binary(
        name: &str,
        bytes: Vec<u8>,
        text: Option<TextLines>,
    ) -> Result<Module, LoadError> {
        at_once(Module::with_pauses(name, bytes, text))
    }

    pub async fn with_pauses(
        name: &str,
        bytes: Vec<u8>,
        text: Option<TextLines>,
    ) -> Result<Module, LoadError> {
        let loaded = parse::load(name, bytes, text).await;
        loaded.map_err(|cause| LoadError { module: name.to_owned(), cause })
    }

    /// A function's lifted body. An import's is empty.
    pub fn body(&self, function: FuncId) -> &Body {
        self.functions[function].body.get_or_init(|| ir::lift(self, function))
    }

    /// LLVM makes `local.tee` only when it optimises, and then in all but the smallest functions.
    pub fn is_optimised(&self, function: FuncId) -> bool {
        self.instructions(function).any(|(it, _)| matches!(it, Operator::LocalTee { .. }))
    }

    /// A function's instructions, each with its place in [`Module::bytes`]. An import has none.
    pub fn instructions(
        &self,
        function: FuncId,
    ) -> impl Iterator<Item = (Operator<'_>, Range<usize>)> {
        const VALIDATED: &str = "the module was validated when it was loaded";
        let code = self.functions[function].code.clone();
        let reader = BinaryReader::new_features(&self.bytes[code.clone()], code.start, FEATURES);
        let mut operators = (!code.is_empty())
            .then(|| FunctionBody::new(reader).get_operators_reader().expect(VALIDATED));
        std::iter::from_fn(move || {
            let operators = operators.as_mut().filter(|it| !it.eof())?;
            let (operator, start) = operators.read_with_offset().expect(VALIDATED);
            Some((operator, start..operators.original_position()))
        })
    }

    /// The encoding of the instruction at a file offset, unless it closes a block.
    pub fn instruction_at(&self, offset: u32) -> &[u8] {
        let rest = &self.bytes[offset as usize..];
        let mut reader = OperatorsReader::new(BinaryReader::new_features(rest, 0, FEATURES));
        reader.read().map_or(&[], |_| &rest[..reader.original_position()])
    }

    pub fn signature(&self, function: FuncId) -> &Signature {
        &self.signatures[self.functions[function].ty]
    }

    pub fn exported_function(&self, name: &str) -> Option<FuncId> {
        match self.exports.get(name)? {
            Item::Function(function) => Some(*function),
            _ => None,
        }
    }

    /// The name of the export that runs the module as a command, whether or not it has one.
    pub fn command(&self) -> &str {
        let usual = if self.exports.contains_key(DART_MAIN) { DART_MAIN } else { "_start" };
        self.component.as_ref().and_then(Component::command).unwrap_or(usual)
    }

    /// What an imported function is to the component around the module.
    pub fn imported(&self, function: FuncId) -> Option<&Imported> {
        self.component.as_ref()?.import(self.functions[function].import.as_ref()?)
    }

    /// Imports of every kind.
    pub fn imports(&self) -> impl Iterator<Item = &Import> {
        let imports = self.functions.values().map(|it| &it.import);
        let imports = imports.chain(self.globals.values().map(|it| &it.import));
        let imports = imports.chain(self.tables.values().map(|it| &it.import));
        let imports = imports.chain(self.memories.values().map(|it| &it.import));
        imports.chain(self.tags.values().map(|it| &it.import)).flatten()
    }

    /// What globals, tables and element segments start with.
    pub fn initial_values(&self) -> impl Iterator<Item = &ConstExpr> {
        let items = self.elements.values().flat_map(|element| &element.items);
        let globals = self.globals.values().map(|global| &global.init);
        items.chain(globals).chain(self.tables.values().map(|table| &table.init))
    }

    /// The memory that WASI calls and a test's bytes refer to.
    pub fn main_memory(&self) -> Option<MemoryId> {
        match self.exports.get("memory") {
            Some(Item::Memory(memory)) => Some(*memory),
            _ => self.memories.keys().next(),
        }
    }

    /// The type of pointers into the main memory.
    pub fn pointer_type(&self) -> Type {
        self.main_memory().map_or(Type::I32, |it| self.memories[it].pages.address_type())
    }

    pub fn data_bytes(&self, data: DataId) -> &[u8] {
        &self.bytes[self.data[data].bytes.clone()]
    }

    pub fn custom_section(&self, name: &str) -> Option<&[u8]> {
        let (_, range) = self.custom_sections.iter().find(|(found, _)| found == name)?;
        Some(&self.bytes[range.clone()])
    }

    /// The SHA-256 of the build, in hexadecimal. A module with probes has that of its original.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| format!("{:x}", Sha256::digest(&self.bytes)))
    }

    pub fn debug_info(&self) -> &DebugInfo {
        self.debug_info.get_or_init(|| DebugInfo::read(self))
    }

    pub(crate) fn debug_info_mut(&mut self) -> &mut DebugInfo {
        self.debug_info();
        self.debug_info.get_mut().expect("it has just been read")
    }

    /// The global that points to the top of the stack which compilers keep in linear memory.
    pub fn stack_pointer(&self) -> Option<GlobalId> {
        *self.stack_pointer.get_or_init(|| ir::find_stack_pointer(self))
    }
}

impl Memory {
    pub fn initial_bytes(&self) -> u64 {
        self.pages.initial.saturating_mul(PAGE_BYTES).min(1 << 32)
    }
}

impl Import {
    /// AssemblyScript reports a failure by calling this with a message, a file, a line and a column.
    pub fn is_assemblyscript_abort(&self) -> bool {
        self.module == "env" && self.name == "abort"
    }
}

impl std::fmt::Display for Import {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}.{}", self.module, self.name)
    }
}
