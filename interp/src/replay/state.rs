//! What JavaScript does to a module's memory, tables and globals.

use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::suite::recording::{Event, Place, Slot, Value, without_terminator};
use ripple_core::wasm::ir::Bulk;
use ripple_core::wasm::module::{Import, Item, Module, TableId, Type};

use super::JavaScript;
use super::ReplaySource;
use super::calls::is_passable;
use super::transcript::quoted;
use crate::code::CALLBACK;
use crate::sandbox::{Space, Span};
use crate::store::{Entry, Function};

impl JavaScript<'_> {
    pub(super) fn reach_state(
        &mut self,
        source: &ReplaySource,
        event: usize,
    ) -> Result<(), Ending> {
        let slot = |position| Slot { event, position };
        match &source.recording.events[event] {
            Event::Read { at, bytes, number } => {
                self.read(source, slot(0), *at, bytes, number.as_ref())
            }
            Event::Write { at, bytes } => {
                let is_address = source.addresses().origin(slot(1)).is_some();
                self.decide_on(("write", (!is_address).then_some(bytes)));
                self.follow_address(source, slot(0), (*at).into());
                self.follow_address(source, slot(1), ripple_core::digest_of(bytes));
                self.machine.with_guest(0, |guest, _| guest.write((*at).into(), bytes))
            }
            Event::Copy { to, from, len } => {
                self.decide_on(("copy", len));
                self.follow_address(source, slot(0), (*to).into());
                self.follow_address(source, slot(1), (*from).into());
                let memory = source.module.main_memory().ok_or(Trap::MemoryOutOfBounds)?;
                self.machine.bitmap.insert_bytes((*from).into(), (*len).into());
                let operands = [*to, *from, *len].map(u64::from);
                self.machine.run_bulk(Bulk::MemoryCopy(memory, memory), operands).map(drop)
            }
            Event::Get { place, value } => {
                self.decide_on("get");
                let (cell, bits, ty) = self.look_at(source, slot(1), place)?;
                if !value.is(bits, ty) {
                    return Err(self.replay.astray(format!("the module holds no {value}")));
                }
                let shown = self.receive(source, slot(0), cell, value);
                self.show_values(&[shown], |value| format!("takes {value}"))
            }
            Event::Set { place, value } => {
                self.decide(source, event, "set", std::slice::from_ref(value));
                let (cell, _, ty) = self.look_at(source, slot(1), place)?;
                self.set(cell, if is_passable(ty) { value.bits(ty) } else { 0 })
            }
            Event::GrowMemory(pages) => {
                let memory = source.module.main_memory().ok_or(Trap::MemoryOutOfBounds)?;
                let by =
                    u64::from(*pages).saturating_sub(self.machine.store.memories[memory].pages());
                self.grow(Bulk::MemoryGrow(memory), [by, 0, 0])
            }
            Event::GrowTable { table, len, value } => {
                let table = self.table_named(source, table)?;
                let ty = source.module.tables[table].element;
                let item = if is_passable(ty) { value.bits(ty) } else { 0 };
                let had = self.machine.store.tables[table].entries.len() as u64;
                self.grow(Bulk::TableGrow(table), [item, u64::from(*len).saturating_sub(had), 0])
            }
            Event::Plug { table, index, name, adapter } => {
                let table = self.table_named(source, table)?;
                let reference = self.callback(source, name, adapter)?;
                self.set(Space::Table(table.as_u32()).cell(*index), reference)
            }
            _ => Ok(()),
        }
    }

    /// With one instance in the store, a table's address is its index.
    pub(super) fn table_named(
        &mut self,
        source: &ReplaySource,
        name: &str,
    ) -> Result<TableId, Ending> {
        let mut tables = source.module.tables.iter();
        match source.module.exports.get(name) {
            Some(&Item::Table(table)) => Some(table),
            _ => tables.find(|(_, it)| is_imported_as(&it.import, name)).map(|(table, _)| table),
        }
        .ok_or_else(|| self.replay.astray(format!("there is no table `{name}`")))
    }

    fn read(
        &mut self,
        source: &ReplaySource,
        slot: Slot,
        at: u32,
        bytes: &[u8],
        number: Option<&Value>,
    ) -> Result<(), Ending> {
        let (at, len) = (u64::from(at), bytes.len() as u64);
        self.decide_on(("read", without_terminator(bytes).len()));
        self.follow_address(source, slot, at);
        let is_on = std::mem::replace(&mut self.machine.effects.is_on, false);
        let is_as_recorded =
            self.machine.with_guest(0, |guest, _| guest.read(at, len).map(|it| it == bytes));
        self.machine.effects.is_on = is_on;
        if !is_as_recorded? {
            let how =
                format!("memory at {at} does not hold {}", quoted(&bytes[..bytes.len().min(40)]));
            return Err(self.replay.astray(how));
        }
        let memory = source.module.main_memory().map_or(0, |memory| memory.as_u32());
        let cells = Space::Memory(memory).span(at, len);
        if let Some(number) = number {
            let shown = self.receive(source, slot, cells, number);
            return self.show_values(&[shown], |number| format!("reads {number}"));
        }
        let bytes = without_terminator(bytes);
        self.machine.effects.read_hash(cells, bytes);
        self.show(|| format!("reads {}", quoted(bytes)))
    }

    /// The cell of a table's entry or of a global, with its bits and its type.
    fn look_at(
        &mut self,
        source: &ReplaySource,
        slot: Slot,
        place: &Place,
    ) -> Result<(Span, u64, Type), Ending> {
        match place {
            Place::Entry(table, index) => {
                let table = self.table_named(source, table)?;
                self.follow_address(source, slot, (*index).into());
                let entry = self.machine.store.tables[table].entries.get(*index as usize);
                let bits = *entry.ok_or(Trap::TableOutOfBounds)?;
                Ok((
                    Space::Table(table.as_u32()).cell(*index),
                    bits,
                    source.module.tables[table].element,
                ))
            }
            Place::Global(name) => {
                let mut globals = source.module.globals.iter();
                let global = match source.module.exports.get(name) {
                    Some(&Item::Global(global)) => Some(global),
                    _ => globals.find(|(_, it)| is_imported_as(&it.import, name)).map(|it| it.0),
                };
                let missing = || self.replay.astray(format!("there is no global `{name}`"));
                let global = global.ok_or_else(missing)?;
                let address = self.machine.store.instances[0].globals[global];
                let bits = self.machine.store.globals[address as usize];
                Ok((Space::Globals.cell(address), bits, source.module.globals[global].ty))
            }
        }
    }

    fn set(&mut self, cell: Span, bits: u64) -> Result<(), Ending> {
        match cell.space {
            Space::Table(table) => {
                self.machine
                    .run_bulk(Bulk::TableSet(TableId::from_u32(table)), [cell.start, bits, 0])?;
            }
            _ => self.machine.effects.assign(
                cell,
                &mut self.machine.store.globals[cell.start as usize],
                bits,
            ),
        }
        Ok(())
    }

    fn grow(&mut self, bulk: Bulk, operands: [u64; 3]) -> Result<(), Ending> {
        self.decide_on(("grow", operands));
        let has_failed = self.machine.run_bulk(bulk, operands)? == u64::from(u32::MAX);
        if has_failed { Err(Limit::Memory.into()) } else { Ok(()) }
    }

    /// A reference to a function that enters JavaScript, with the signature that the adapter has.
    fn callback(
        &mut self,
        source: &ReplaySource,
        name: &str,
        adapter: &[u8],
    ) -> Result<u64, Ending> {
        let adapter = Module::from_binary(name, adapter.to_vec(), None).ok();
        let signature =
            adapter.and_then(|it| Some(it.signature(it.functions.keys().next()?).clone()));
        let signature = signature.ok_or_else(|| self.replay.astray("a callback has no type"))?;
        let known =
            source.module.signatures.iter().find(|(_, it)| it.identity == signature.identity);
        let ty = known.map_or(u32::MAX, |(id, _)| self.machine.store.instances[0].types[id]);
        self.replay.callbacks.insert(name.to_owned(), signature);

        let functions = &mut self.machine.store.functions;
        let made = &functions[source.module.functions.len()..];
        let index =
            source.module.functions.len() + made.iter().take_while(|it| it.ty != ty).count();
        if index == functions.len() {
            let entry = Entry { slot: CALLBACK as u32, ..Entry::default() };
            let id = source.module.functions.keys().next().ok_or(Trap::UninitializedElement)?;
            functions.push(Function { entry, ty, instance: 0, id });
        }
        Ok(index as u64 + 1)
    }
}

fn is_imported_as(import: &Option<Import>, name: &str) -> bool {
    import.as_ref().is_some_and(|import| import.to_string() == name)
}
