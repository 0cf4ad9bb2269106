//! What one build's first memory and first table hold before anything runs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::go::{BLOCK_BITS, FIRST_SLOT, GoRuntime};
use crate::Both;
use crate::wasm::module::{
    ConstExpr, ConstOp, FuncId, MemoryId, Module, PAGE_BYTES, Placement, TableId, Type,
};

const CHUNK_BYTES: u32 = 1 << 12;
/// AssemblyScript gives a few strings addresses just past its stack.
const BYTES_PAST_STACK: u32 = 256;

/// Sparse, since segments may lie gigabytes apart.
#[derive(Default)]
pub(crate) struct Contents(FxHashMap<u32, Box<[u8; CHUNK_BYTES as usize]>>);

pub(in crate::diff) struct Image {
    pub contents: Contents,
    /// Sorted.
    pub segments: Vec<Range<u32>>,
    /// Where static data can be, the zeroed included.
    pub statics: RangeInclusive<u32>,
    /// Where an object may begin, because something refers there. Sorted. The bytes from one cut to
    /// the next are a cell.
    pub cuts: Vec<u32>,
    /// Each aligned word that may be a pointer, and its address. Sorted.
    pub pointers: Vec<(u32, u32)>,
    pub go: Option<GoRuntime>,
    pub memory_bytes: u32,
    /// The top of the stack, where that follows the static data.
    pub top_past_data: Option<u32>,
    /// Known only where segments have names.
    read_only: Option<Vec<Range<u32>>>,
    table: BTreeMap<u32, FuncId>,
}

impl Image {
    pub fn new(module: &Module) -> Image {
        let memory = MemoryId::new(0);
        let placed = || active_segments(module, memory).map(|(range, _, name)| (range, name));
        let mut segments: Vec<_> = placed().map(|(range, _)| range).collect();
        segments.sort_by_key(|range| range.start);
        let is_linked = placed().any(|(_, name)| name.is_some_and(|name| name.starts_with('.')));
        let constant =
            placed().filter(|(_, name)| name.is_some_and(|it| it.starts_with(".rodata")));
        let read_only = is_linked.then(|| constant.map(|(range, _)| range).collect());

        let size = module.memories.get(memory).map_or(0, |it| it.pages.initial * PAGE_BYTES);
        let size = u32::try_from(size).unwrap_or(u32::MAX - 1);
        let data_end = segments.iter().map(|range| range.end).max();
        let stack_top = stack_top(module);
        let top_past_data = stack_top.filter(|&top| data_end.is_some_and(|end| top >= end));
        let end = top_past_data.map_or(size, |top| top.saturating_add(BYTES_PAST_STACK));
        // Without segments, zeroed data lies beside the stack, if a linker made the module at all.
        let beside_stack =
            stack_top.map(|top| if top % PAGE_BYTES as u32 == 0 { top } else { 1024 });
        let start = segments.first().map(|range| range.start).or(beside_stack).unwrap_or(u32::MAX);

        let entries = table_entries(module, TableId::new(0)).into_iter();
        let table = entries.filter_map(|(slot, item)| match item.0[..] {
            [ConstOp::Function(function)] => Some((slot, function)),
            _ => None,
        });
        let mut contents = Contents::new(module, memory);
        let go = data_end.and_then(|end| GoRuntime::take(module, &mut contents, start..end));
        let start = go.as_ref().map_or(start, |go| start.min(go.types.start));
        Image {
            contents,
            go,
            memory_bytes: size,
            top_past_data,
            statics: start..=end.max(data_end.unwrap_or(0)),
            table: table.collect(),
            cuts: Vec::new(),
            pointers: Vec::new(),
            segments,
            read_only,
        }
    }

    /// Finds the cuts, given the numbers in the code that may be addresses.
    pub fn divide(&mut self, module: &Module, in_code: impl Iterator<Item = u32>) {
        for segment in &self.segments {
            let words = (segment.start & !3..segment.end).step_by(4);
            let found = words.map(|address| (self.contents.word(address), address));
            self.pointers
                .extend(found.filter(|(word, _)| *word > 0 && self.statics.contains(word)));
        }
        self.pointers.sort_unstable();
        let integers = module.globals.values().filter(|global| global.ty == Type::I32);
        let in_globals = integers.map(|global| initial_value(module, &global.init) as u32);
        let cuts = in_code.chain(in_globals).chain(self.pointers.iter().map(|(word, _)| *word));
        let mut cuts: Vec<u32> = cuts.filter(|cut| self.statics.contains(cut)).collect();
        // An optimiser splits segments at every run of zeros, so only a linker's mark objects.
        let starts = if self.read_only.is_some() { usize::MAX } else { 1 };
        cuts.extend(self.segments.iter().take(starts).map(|segment| segment.start));
        cuts.extend(self.go.iter().flat_map(|go| go.masks.clone().step_by(8)));
        cuts.sort_unstable();
        cuts.dedup();
        self.cuts = cuts;
    }

    /// The index of the cut at or before an address.
    pub fn cell_of(&self, address: u32) -> Option<usize> {
        self.cuts.partition_point(|&cut| cut <= address).checked_sub(1)
    }

    pub fn cut_before(&self, address: u32) -> Option<u32> {
        self.cell_of(address).map(|cell| self.cuts[cell])
    }

    pub fn cell(&self, index: usize) -> Range<u32> {
        self.cuts[index]..self.cuts.get(index + 1).copied().unwrap_or(*self.statics.end())
    }

    /// How many bytes there are from an address to the next cut.
    pub fn room(&self, address: u32) -> u32 {
        self.cell_of(address).map_or(0, |cell| self.cell(cell).end.saturating_sub(address))
    }

    pub fn is_read_only(&self, address: u32) -> Option<bool> {
        let by_name = || Some(self.read_only.as_ref()?.iter().any(|it| it.contains(&address)));
        self.is_in_go_types(address).then_some(true).or_else(by_name)
    }

    pub fn is_in_go_types(&self, address: u32) -> bool {
        self.go.as_ref().is_some_and(|go| go.types.contains(&address))
    }

    /// The table slot that a pointer to a function stands for.
    pub fn slot_of(&self, pointer: u32) -> u32 {
        if self.go.is_some() { pointer >> BLOCK_BITS } else { pointer }
    }

    pub fn function_in(&self, pointer: u32) -> Option<FuncId> {
        self.table.get(&self.slot_of(pointer)).copied()
    }

    /// The numbers that Go's code takes for places in functions.
    pub fn code_addresses(&self) -> Range<u32> {
        let last = self.table.keys().next_back().filter(|_| self.go.is_some());
        FIRST_SLOT << BLOCK_BITS..last.map_or(0, |slot| slot.saturating_add(1) << BLOCK_BITS)
    }

    /// Whether the table is Go's list of all its functions, which says nothing by itself.
    pub fn lists_every_function(&self, module: &Module) -> bool {
        let defined = module.functions.iter().filter(|(_, it)| it.import.is_none());
        let listed = self.table.iter().map(|(&slot, &function)| (slot, function));
        self.go.is_some() && (FIRST_SLOT..).zip(defined.map(|(id, _)| id)).eq(listed)
    }

    pub fn functions_in_table(&self) -> impl Iterator<Item = FuncId> {
        self.table.values().copied()
    }

    /// The aligned words, other than zero, that overlap a range.
    pub fn words(&self, bytes: Range<u32>) -> impl Iterator<Item = u32> {
        let mut last = None;
        let starts = self.contents.filled(bytes).map(|address| address & !3);
        starts
            .filter(move |&start| last.replace(start) != Some(start))
            .map(|it| self.contents.word(it))
    }

    /// The addresses of the words that point to an address.
    pub fn holders_of(&self, address: u32) -> impl Iterator<Item = u32> {
        let first = self.pointers.partition_point(|(word, _)| *word < address);
        self.pointers[first..].iter().take_while(move |it| it.0 == address).map(|it| it.1)
    }
}

impl Contents {
    pub fn new(module: &Module, memory: MemoryId) -> Contents {
        let mut contents = Contents::default();
        for (range, mut bytes, _) in active_segments(module, memory) {
            let mut address = range.start;
            while !bytes.is_empty() {
                let chunk = contents.0.entry(address / CHUNK_BYTES);
                let chunk = chunk.or_insert_with(|| Box::new([0; CHUNK_BYTES as usize]));
                let room = &mut chunk[(address % CHUNK_BYTES) as usize..];
                let count = room.len().min(bytes.len());
                room[..count].copy_from_slice(&bytes[..count]);
                (bytes, address) = (&bytes[count..], address + count as u32);
            }
        }
        contents
    }

    /// The addresses at which two memories differ, in order.
    pub fn differences(memories: Both<&Contents>) -> impl Iterator<Item = u32> {
        let chunks: BTreeSet<u32> =
            memories.old.0.keys().chain(memories.new.0.keys()).copied().collect();
        let addresses =
            chunks.into_iter().flat_map(|it| (0..CHUNK_BYTES).map(move |at| it * CHUNK_BYTES + at));
        addresses.filter(move |&address| !memories.map(|it| it.byte(address)).agree())
    }

    pub fn erase(&mut self, bytes: Range<u32>) {
        for address in bytes {
            if let Some(chunk) = self.0.get_mut(&(address / CHUNK_BYTES)) {
                chunk[(address % CHUNK_BYTES) as usize] = 0;
            }
        }
    }

    pub fn byte(&self, address: u32) -> u8 {
        self.0.get(&(address / CHUNK_BYTES)).map_or(0, |it| it[(address % CHUNK_BYTES) as usize])
    }

    pub fn word(&self, address: u32) -> u32 {
        let chunk = self.0.get(&(address / CHUNK_BYTES));
        let whole =
            chunk.and_then(|it| it[(address % CHUNK_BYTES) as usize..].first_chunk().copied());
        let pieced = || [0, 1, 2, 3].map(|index| self.byte(address.wrapping_add(index)));
        u32::from_le_bytes(whole.unwrap_or_else(pieced))
    }

    /// How many bytes from an address on are sure to be zero, up to the end of its chunk.
    pub fn blank_from(&self, address: u32) -> u32 {
        let is_stored = self.0.contains_key(&(address / CHUNK_BYTES));
        if is_stored { 0 } else { CHUNK_BYTES - address % CHUNK_BYTES }
    }

    /// The addresses in a range that do not hold zero.
    pub fn filled(&self, range: Range<u32>) -> impl Iterator<Item = u32> {
        let chunks = range.start / CHUNK_BYTES..range.end.div_ceil(CHUNK_BYTES);
        let stored = chunks.filter(|chunk| self.0.contains_key(chunk)).map(|it| it * CHUNK_BYTES);
        let addresses = stored.flat_map(move |start| {
            start.max(range.start)..start.saturating_add(CHUNK_BYTES).min(range.end)
        });
        addresses.filter(|&address| self.byte(address) != 0)
    }

    /// The bytes from an address to the next NUL.
    pub fn text(&self, address: u32) -> impl Iterator<Item = u8> {
        (address..u32::MAX).map(|address| self.byte(address)).take_while(|&byte| byte != 0)
    }

    /// The address of the first zero among some bytes.
    pub fn first_zero(&self, bytes: Range<u32>) -> Option<u32> {
        let mut at = bytes.start;
        while at < bytes.end {
            let Some(chunk) = self.0.get(&(at / CHUNK_BYTES)) else { return Some(at) };
            let rest = &chunk[(at % CHUNK_BYTES) as usize..];
            match memchr::memchr(0, rest) {
                Some(offset) => return Some(at + offset as u32).filter(|it| bytes.contains(it)),
                None => at = at.checked_add(rest.len() as u32)?,
            }
        }
        None
    }
}

pub(in crate::diff) fn stack_top(module: &Module) -> Option<u32> {
    let global = &module.globals[module.stack_pointer()?];
    global.import.is_none().then(|| initial_value(module, &global.init) as u32)
}

/// An imported global counts as zero.
pub(in crate::diff) fn initial_value(module: &Module, expr: &ConstExpr) -> u128 {
    expr.evaluate(|global| initial_value(module, &module.globals[global].init), |_| 0)
}

/// The slots that segments fill.
pub(in crate::diff) fn table_entries(module: &Module, table: TableId) -> BTreeMap<u32, &ConstExpr> {
    let mut entries = BTreeMap::new();
    for element in module.elements.values() {
        if let Placement::Active { target, offset } = &element.placement
            && *target == table
        {
            entries.extend((initial_value(module, offset) as u32..=u32::MAX).zip(&element.items));
        }
    }
    entries
}

/// In the order in which they are written. Bytes past the last address are left out.
fn active_segments(
    module: &Module,
    memory: MemoryId,
) -> impl Iterator<Item = (Range<u32>, &[u8], Option<&str>)> {
    module.data.iter().filter_map(move |(id, data)| {
        let Placement::Active { target, offset } = &data.placement else { return None };
        let start = initial_value(module, offset) as u32;
        let range = start..start.saturating_add(data.bytes.len() as u32);
        let bytes = &module.data_bytes(id)[..range.len()];
        (*target == memory && !bytes.is_empty()).then_some((range, bytes, data.symbol.as_deref()))
    })
}
