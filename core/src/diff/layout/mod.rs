//! What one build says, by itself, of the objects in its first memory and first table, and of the
//! references to them.
//!
//! Most builds do not record where an object ends. So static data is divided into cells, one from
//! each address that something refers to. An object is one cell or several.

mod contents;
mod users;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use cranelift_entity::EntityRef;

pub(crate) use self::contents::Contents;
pub(super) use self::contents::initial_value;
pub(super) use self::users::Use;
use super::State;
use super::toolchain::{self, Facts, Kind, Position};
use crate::wasm::module::{
    ConstExpr, ConstOp, DataId, FuncId, MemoryId, Module, Placement, TableId,
};

pub(crate) struct Layout {
    pub module: Arc<Module>,
    pub contents: Contents,
    pub(super) facts: Facts,
    /// Sorted.
    pub(super) segments: Vec<Range<u64>>,
    /// Where static data can be, the zeroed included.
    pub(super) statics: RangeInclusive<u64>,
    /// The start of each cell. Sorted.
    pub(super) starts: Vec<u64>,
    /// The value of each word that may be a pointer, and the word's own address. Sorted.
    pub(super) pointers: Vec<(u64, u64)>,
    /// The numbers in code that may be references. Sorted.
    uses: Vec<Use>,
    table: BTreeMap<u64, FuncId>,
}

/// The ways in which a word of static data can be read as a reference: as a pointer, and as an
/// offset or a bare slot where the toolchain has those.
#[derive(Clone, Copy)]
pub(super) struct Readings {
    pub addresses: [Option<u64>; 2],
    pub functions: [Option<u64>; 2],
}

impl Layout {
    /// It has no cells until [`Layout::divide`] is called.
    pub(super) fn new(module: &Arc<Module>) -> Layout {
        let mut placed = contents::active_segments(module, MemoryId::new(0));
        let mut facts = Facts::of_linker(module, &mut placed);
        let mut contents = Contents::of_segments(module, &placed);
        let mut segments = Vec::from_iter(placed.into_iter().map(|(_, range)| range));
        segments.sort_by_key(|range| range.start);
        let statics = toolchain::find_statics(module, &segments, &mut contents, &mut facts);
        let entries = table_entries(module, TableId::new(0)).into_iter();
        let table = entries.filter_map(|(slot, item)| match item.0[..] {
            [ConstOp::Function(function)] => Some((slot, function)),
            _ => None,
        });
        let (table, (starts, pointers, uses)) = (table.collect(), Default::default());
        let module = module.clone();
        Layout { module, contents, facts, segments, statics, starts, pointers, uses, table }
    }

    /// Finds the cells, and the source positions among them.
    pub(super) fn divide(&mut self, uses: impl Iterator<Item = Use>) {
        self.uses.extend(uses);
        self.uses.sort_unstable();
        let holders: Vec<u64> = match &self.facts.relocations {
            Some(relocations) => relocations.keys().copied().collect(),
            None => {
                self.segments.iter().flat_map(|it| (it.start & !3..it.end).step_by(4)).collect()
            }
        };
        let pointers =
            holders.into_iter().filter_map(|at| Some((self.readings(at).addresses[0]?, at)));
        self.pointers = pointers.collect();
        self.pointers.sort_unstable();

        let integers =
            self.module.globals.values().filter(|global| global.ty == self.module.pointer_type());
        let in_globals = integers.map(|global| initial_value(&self.module, &global.init) as u64);
        let in_code = self.uses.iter().map(|it| it.number);
        let in_data = self.pointers.iter().map(|(word, _)| *word);
        let symbols = self.facts.symbols.iter().map(|symbol| symbol.bytes.start);
        // An optimiser splits segments at every run of zeros, so only a linker's begin objects.
        let count = if self.facts.has_named_segments { usize::MAX } else { 1 };
        let segments = self.segments.iter().take(count).map(|segment| segment.start);
        let bitmaps = self.facts.bitmaps.clone().step_by(8);
        let starts = in_code.chain(in_globals).chain(in_data).chain(symbols).chain(segments);
        self.starts = starts.chain(bitmaps).filter(|it| self.statics.contains(it)).collect();
        self.starts.sort_unstable();
        self.starts.dedup();
        self.facts.positions = toolchain::find_positions(self);
    }

    pub(super) fn cell_of(&self, address: u64) -> Option<usize> {
        self.starts.partition_point(|&start| start <= address).checked_sub(1)
    }

    pub(super) fn start_of_cell(&self, address: u64) -> Option<u64> {
        self.cell_of(address).map(|cell| self.starts[cell])
    }

    pub(super) fn cell(&self, index: usize) -> Range<u64> {
        self.starts[index]..self.starts.get(index + 1).copied().unwrap_or(*self.statics.end())
    }

    /// How many bytes there are from an address to the end of its cell.
    pub(super) fn room(&self, address: u64) -> u64 {
        self.cell_of(address).map_or(0, |cell| self.cell(cell).end.saturating_sub(address))
    }

    /// Gives nothing where the build does not say.
    pub(super) fn is_read_only(&self, address: u64) -> Option<bool> {
        let is_constant = self.facts.constants.iter().any(|it| it.contains(&address));
        Some(is_constant).filter(|_| is_constant || self.facts.has_named_segments)
    }

    /// The name and bytes of the variable at an address, by the symbol table or debug information.
    pub(super) fn variable_at(&self, address: u64) -> Option<(&str, Range<u64>)> {
        let symbols = &self.facts.symbols;
        if symbols.is_empty() {
            let variable = self.module.variable_at(address.try_into().ok()?)?;
            return Some((&variable.name, variable.bytes.start.into()..variable.bytes.end.into()));
        }
        let symbol = symbols[..symbols.partition_point(|it| it.bytes.start <= address)].last()?;
        Some((symbol.name.as_deref()?, symbol.bytes.clone())).filter(|it| it.1.contains(&address))
    }

    /// The source position that a byte is part of.
    pub(super) fn position_at(&self, address: u64) -> Option<&Position> {
        let (_, position) = self.facts.positions.range(..=address).next_back()?;
        Some(position).filter(|it| it.bytes.contains(&address))
    }

    pub(super) fn readings(&self, at: u64) -> Readings {
        let (facts, word) = (&self.facts, self.contents.word(at));
        let high = if facts.has_wide_pointers { self.contents.word(at + 4) } else { 0 };
        let pointer = Some(word | high << 32).filter(|&it| it > 0);
        let (address, function) = match &facts.relocations {
            Some(relocations) => {
                let relocated = |kind| pointer.filter(|_| relocations.get(&at) == Some(&kind));
                (relocated(Kind::Address), relocated(Kind::Slot))
            }
            None => {
                let pointer = pointer.filter(|_| at.is_multiple_of(self.pointer_bytes()));
                (pointer.filter(|it| self.statics.contains(it)), pointer)
            }
        };
        let types = &facts.type_descriptors;
        let short = Some(word).filter(|_| word > 0 && types.contains(&at) && at.is_multiple_of(4));
        let by_offset = short.map(|offset| types.start + offset).filter(|it| types.contains(it));
        let by_slot = short.map(|slot| slot << facts.block_bits);
        Readings { addresses: [address, by_offset], functions: [function, by_slot] }
    }

    pub(super) fn pointer_bytes(&self) -> u64 {
        if self.facts.has_wide_pointers { 8 } else { 4 }
    }

    /// What the words that overlap some bytes may refer to, and where those words are.
    pub(super) fn references_in(&self, bytes: Range<u64>) -> impl Iterator<Item = (u64, Readings)> {
        let mut last = None;
        let words = self.contents.filled(bytes).map(|address| address & !3);
        words.filter(move |&at| last.replace(at) != Some(at)).map(|at| (at, self.readings(at)))
    }

    /// The same, as bare numbers.
    pub(super) fn targets_in(&self, bytes: Range<u64>) -> impl Iterator<Item = u64> {
        self.references_in(bytes).filter_map(|(_, it)| it.addresses[0].or(it.functions[0]))
    }

    /// The table slot that a pointer to a function stands for.
    pub(super) fn slot_of(&self, pointer: u64) -> u64 {
        pointer >> self.facts.block_bits
    }

    /// The place in its function that such a pointer leads to. Zero is the entry.
    pub(super) fn block_of(&self, pointer: u64) -> u64 {
        pointer % (1 << self.facts.block_bits)
    }

    pub(super) fn function_in(&self, pointer: u64) -> Option<FuncId> {
        self.table.get(&self.slot_of(pointer)).copied()
    }

    /// Each slot that holds a function, in order.
    pub(super) fn slots(&self) -> impl Iterator<Item = (u64, FuncId)> {
        self.table.iter().map(|(&slot, &function)| (slot, function))
    }

    /// The pointers to functions, where they are too large to be taken for small integers.
    pub(super) fn code_addresses(&self) -> Range<u64> {
        let bits = self.facts.block_bits;
        let ends = self.table.keys().next().zip(self.table.keys().next_back()).filter(|_| bits > 0);
        ends.map_or(0..0, |(first, last)| first << bits..(last + 1) << bits)
    }

    /// Whether the table is only a list of all the functions, which says nothing by itself.
    pub(super) fn lists_every_function(&self) -> bool {
        let defined = self.module.functions.iter().filter(|(_, it)| it.import.is_none());
        self.facts.block_bits > 0 && defined.map(|(id, _)| id).eq(self.table.values().copied())
    }

    /// Where a run finds some static bytes at its start: in memory, or in the passive segment that
    /// will be copied there.
    pub(super) fn state_of(&self, bytes: Range<u64>) -> State {
        let mut copied = self.facts.copied_segments.iter();
        let in_segment = |(data, range): &(DataId, Range<u64>)| {
            State::Data(*data, bytes.start - range.start..bytes.end.min(range.end) - range.start)
        };
        let found = copied.find(|(_, range)| range.contains(&bytes.start)).map(in_segment);
        found.unwrap_or(State::Memory(MemoryId::new(0), bytes))
    }
}

pub(super) fn memory_bytes(module: &Module) -> u64 {
    module.memories.values().next().map_or(0, |memory| memory.initial_bytes())
}

pub(super) fn stack_top(module: &Module) -> Option<u64> {
    let global = &module.globals[module.stack_pointer()?];
    global.import.is_none().then(|| initial_value(module, &global.init) as u64)
}

/// The slots that segments fill.
pub(crate) fn table_entries(module: &Module, table: TableId) -> BTreeMap<u64, &ConstExpr> {
    let mut entries = BTreeMap::new();
    for element in module.elements.values() {
        if let Placement::Active { target, offset } = &element.placement
            && *target == table
        {
            entries.extend((initial_value(module, offset) as u64..).zip(&element.items));
        }
    }
    entries
}
