//! Instructions on whole memories, tables and segments.

use ripple_core::suite::outputs::{Ending, Trap};
use ripple_core::wasm::ir::Bulk;
use ripple_core::wasm::module::{MemoryId, OUT_OF_REACH, Size, TableId};

use super::Machine;
use crate::sandbox::{Guest, GuestMemory};
use crate::sandbox::{Space, Span};
use crate::store::{MAX_TABLE_LEN, part};

pub(super) const BYTES_PER_STEP: u64 = 16;
/// A loop that retries `memory.grow` without end should reach the step limit soon.
const STEPS_PER_FAILED_GROWTH: i64 = 1_000;

/// What a growth that fails gives.
fn failed(size: Size) -> u64 {
    if size.is_wide { u64::MAX } else { u32::MAX.into() }
}

fn memory_span(memory: MemoryId, start: u64, len: u64) -> Span {
    Space::Memory(memory.as_u32()).span(start, len)
}

fn table_span(table: TableId, start: u64, len: u64) -> Span {
    Space::Table(table.as_u32()).span(start, len)
}

impl Machine {
    /// Gives the instruction's result, or zero if it has none.
    pub fn run_bulk(&mut self, bulk: Bulk, operands: [u64; 3]) -> Result<u64, Ending> {
        let [first, second, len] = operands.map(|it| it.min(OUT_OF_REACH));
        let Machine { store, effects, .. } = self;
        match bulk {
            Bulk::MemorySize(memory) => return Ok(self.memory_size(memory)),
            Bulk::MemoryGrow(memory) => return Ok(self.grow_memory(memory, first)),
            Bulk::MemoryFill(memory) => {
                let bytes = store.memories[memory].bytes(first, len)?;
                effects.write(memory_span(memory, first, len), || {
                    bytes.iter().any(|&it| it != second as u8)
                });
                bytes.fill(second as u8);
            }
            Bulk::MemoryCopy(to, from) if to == from => {
                let bytes = store.memories[to].bytes(0, first.max(second) + len)?;
                let source = second as usize..(second + len) as usize;
                let alters = || bytes[source.clone()] != bytes[first as usize..][..len as usize];
                effects.copy(memory_span(from, second, len), memory_span(to, first, len), alters);
                bytes.copy_within(source, first as usize);
            }
            Bulk::MemoryCopy(to, from) => {
                let [target, source] =
                    store.memories.get_disjoint_mut([to, from]).expect("the memories differ");
                let source = source.bytes(second, len)?;
                Guest::new(target, to, effects).copy_in(
                    first,
                    source,
                    memory_span(from, second, len),
                )?;
            }
            Bulk::MemoryInit(memory, segment) => {
                let (module, left) = &store.data[segment];
                let bytes = &module.bytes[left.clone()];
                let source = &bytes[part(bytes, second, len, Trap::MemoryOutOfBounds)?];
                let from = Space::Data(segment.as_u32()).span(second, len);
                Guest::new(&mut store.memories[memory], memory, effects)
                    .copy_in(first, source, from)?;
            }
            Bulk::DataDrop(segment) => {
                let left = std::mem::take(&mut store.data[segment].1);
                effects.write(Space::Data(segment.as_u32()).span(0, left.len() as u64), || {
                    !left.is_empty()
                });
            }
            Bulk::TableSize(table) => return Ok(self.table_size(table)),
            Bulk::TableGrow(table) => {
                return Ok(self.grow_table(table, operands[0], second));
            }
            Bulk::TableGet(table) => {
                let entries = &store.tables[table].entries;
                let entry = entries[part(entries, first, 1, Trap::TableOutOfBounds)?.start];
                store.objects.report(table_span(table, first, 1), entry, effects);
                return Ok(entry);
            }
            Bulk::TableSet(table) => self.fill_table(table, first, operands[1], 1)?,
            Bulk::TableFill(table) => self.fill_table(table, first, operands[1], len)?,
            Bulk::TableCopy(to, from) => {
                let entries = &store.tables[from].entries;
                let items = entries[part(entries, second, len, Trap::TableOutOfBounds)?].to_vec();
                self.copy_to_table(to, first, &items, table_span(from, second, len))?;
            }
            Bulk::TableInit(table, segment) => {
                let items = &store.elements[segment];
                let items = items[part(items, second, len, Trap::TableOutOfBounds)?].to_vec();
                self.copy_to_table(
                    table,
                    first,
                    &items,
                    Space::Element(segment.as_u32()).span(second, len),
                )?;
            }
            Bulk::ElementDrop(segment) => {
                let left = std::mem::take(&mut store.elements[segment]);
                effects.write(Space::Element(segment.as_u32()).span(0, left.len() as u64), || {
                    !left.is_empty()
                });
            }
        }
        self.steps += (len / BYTES_PER_STEP) as i64;
        Ok(0)
    }

    fn memory_size(&mut self, memory: MemoryId) -> u64 {
        let pages = self.store.memories[memory].pages();
        self.effects.read(Space::MemorySizes.cell(memory.as_u32()), pages);
        pages
    }

    fn grow_memory(&mut self, memory: MemoryId, by: u64) -> u64 {
        let before = self.memory_size(memory);
        let has_grown = self.store.memories[memory].grow(by, self.limits.memory);
        self.effects.read(Space::MemoryMaxima.cell(memory.as_u32()), has_grown.into());
        self.effects.write(Space::MemorySizes.cell(memory.as_u32()), || has_grown && by > 0);
        if !has_grown {
            self.steps += STEPS_PER_FAILED_GROWTH;
            self.world.was_denied_memory |= self.store.memories[memory].may_grow(by);
        }
        if has_grown { before } else { failed(self.store.memories[memory].declared) }
    }

    fn table_size(&mut self, table: TableId) -> u64 {
        let len = self.store.tables[table].entries.len() as u64;
        self.effects.read(Space::TableSizes.cell(table.as_u32()), len);
        len
    }

    fn grow_table(&mut self, table: TableId, item: u64, by: u64) -> u64 {
        let before = self.table_size(table);
        let grown = &mut self.store.tables[table];
        let fits = before + by <= grown.declared.maximum.unwrap_or(u64::MAX).min(MAX_TABLE_LEN);
        self.effects.read(Space::TableMaxima.cell(table.as_u32()), fits.into());
        self.effects.write(Space::TableSizes.cell(table.as_u32()), || fits && by > 0);
        if !fits {
            return failed(grown.declared);
        }
        grown.entries.resize((before + by) as usize, item);
        self.effects.write(table_span(table, before, by), || by > 0);
        before
    }

    fn fill_table(&mut self, table: TableId, start: u64, item: u64, len: u64) -> Result<(), Trap> {
        let entries = &mut self.store.tables[table].entries;
        let slots = part(entries, start, len, Trap::TableOutOfBounds)?;
        self.effects.write(table_span(table, start, len), || {
            entries[slots.clone()].iter().any(|&it| it != item)
        });
        entries[slots].fill(item);
        Ok(())
    }

    fn copy_to_table(
        &mut self,
        table: TableId,
        start: u64,
        items: &[u64],
        from: Span,
    ) -> Result<(), Trap> {
        let entries = &mut self.store.tables[table].entries;
        let slots = part(entries, start, from.len, Trap::TableOutOfBounds)?;
        self.effects
            .copy(from, table_span(table, start, from.len), || entries[slots.clone()] != *items);
        entries[slots].copy_from_slice(items);
        Ok(())
    }
}
