//! The state of one side: its functions, memories, tables, globals and objects.
//!
//! Things get their addresses once, when a module is added. Each test then initialises them again
//! in place, so lowered code stays valid. A store can hold several linked instances, and uses the
//! module's id types for its own addresses.

mod instantiate;
mod memory;
mod objects;

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use ripple_core::suite::outputs::Trap;
use ripple_core::wasm::module::{
    DataId, ElementId, FuncId, GlobalId, Item, MemoryId, Module, Shape, Size, TableId, TagId, Type,
    TypeId,
};
use rustc_hash::FxHashMap;

pub use memory::Memory;

use crate::sandbox::{Objects, Reference};

/// The number of a register in a frame.
pub type Reg = u16;

/// The largest table, in entries.
pub const MAX_TABLE_LEN: u64 = 10_000_000;

#[derive(Default)]
pub struct Store {
    pub instances: Vec<Instance>,
    pub functions: Vec<Function>,
    pub memories: PrimaryMap<MemoryId, Memory>,
    pub tables: PrimaryMap<TableId, Table>,
    /// A vector takes two slots.
    pub globals: Vec<u64>,
    /// Each segment's module, and what is left of it there: all, or nothing once dropped.
    pub data: PrimaryMap<DataId, (Arc<Module>, Range<usize>)>,
    pub elements: PrimaryMap<ElementId, Vec<u64>>,
    pub objects: Objects,
    /// The objects that the first instance's globals start with, in order.
    pub constants: Vec<(GlobalId, Reference)>,
    /// By the address of a type, that of its supertype, or one that no type has.
    pub supertypes: Vec<u32>,
    shapes: Vec<Shape>,
    tag_count: u32,
    types: FxHashMap<u64, u32>,
}

/// The address in the store of each of a module's things.
pub struct Instance {
    pub module: Arc<Module>,
    pub functions: PrimaryMap<FuncId, u32>,
    pub memories: PrimaryMap<MemoryId, MemoryId>,
    pub tables: PrimaryMap<TableId, TableId>,
    pub globals: PrimaryMap<GlobalId, u32>,
    pub data: PrimaryMap<DataId, DataId>,
    pub elements: PrimaryMap<ElementId, ElementId>,
    pub tags: PrimaryMap<TagId, u32>,
    pub types: PrimaryMap<TypeId, u32>,
    /// Addresses from these on are the instance's own, and not another's that it imports.
    first_own: FirstOwn,
}

struct FirstOwn {
    memory: MemoryId,
    table: TableId,
    global: u32,
}

#[derive(Clone, Copy)]
pub struct Function {
    /// Its slot is zero until the function is lowered.
    pub entry: Entry,
    pub ty: u32,
    pub instance: u32,
    pub id: FuncId,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub slot: u32,
    /// The registers between these two start as zero.
    pub params_end: Reg,
    pub vars_end: Reg,
}

pub struct Table {
    pub entries: Vec<u64>,
    pub declared: Size,
}

impl Instance {
    /// The address of whatever is exported under a name.
    pub fn export(&self, name: &str) -> Option<u32> {
        Some(match *self.module.exports.get(name)? {
            Item::Function(function) => self.functions[function],
            Item::Global(global) => self.globals[global],
            Item::Table(table) => self.tables[table].as_u32(),
            Item::Memory(memory) => self.memories[memory].as_u32(),
            Item::Tag(tag) => self.tags[tag],
        })
    }

    /// A reference to a function is its address plus one, which leaves zero for null.
    pub fn reference(&self, function: FuncId) -> u64 {
        u64::from(self.functions[function]) + 1
    }
}

/// Whether a type is the one that is expected, or lies below it.
#[inline(always)]
pub fn is_subtype(supertypes: &[u32], mut ty: u32, expected: u32) -> bool {
    while ty != expected {
        let Some(&supertype) = supertypes.get(ty as usize) else { return false };
        ty = supertype;
    }
    true
}

/// How many 64-bit slots a value takes, among the registers or the globals.
pub fn width(ty: Type) -> usize {
    if ty == Type::V128 { 2 } else { 1 }
}

/// A part of a table or a segment, if all of it is there.
pub fn part<T>(items: &[T], start: u64, len: u64, trap: Trap) -> Result<Range<usize>, Trap> {
    if start + len <= items.len() as u64 {
        Ok(start as usize..(start + len) as usize)
    } else {
        Err(trap)
    }
}
