//! Runs the operations that leave the dispatch loop, and reports their effects.

use std::cell::Cell;
use std::sync::Arc;

use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::ir::Bulk;
use ripple_core::wasm::module::{FuncId, MemoryId, Module, TableId};

use super::bulk::BYTES_PER_STEP;
use super::state::apply_vector;
use super::{Machine, from_registers, to_registers, window};
use crate::code::{Reg, SideCode, SlowKind, SlowOp};
use crate::sandbox::{self, GuestMemory, Header, Kind, REQUEST_VALUES, Reference, Space};
use crate::store::Function;

/// An operation with no more operands than this keeps them on the stack.
const FEW_OPERANDS: usize = 8;

impl Machine {
    /// Runs the current instruction, and moves on to the next or to a handler.
    pub fn run_slow(&mut self, code: &SideCode) -> Result<(), Ending> {
        let slow = &code.slow_ops[code.instrs[self.slot].x as usize];
        self.report_operands(slow);
        self.perform(code, slow).inspect_err(|_| self.report_bounds(slow.kind))
    }

    fn perform(&mut self, code: &SideCode, slow: &SlowOp) -> Result<(), Ending> {
        let instr = &code.instrs[self.slot];
        let mut operands = [0; 3];
        operands.iter_mut().zip(&slow.operands).for_each(|(value, &it)| *value = self.register(it));
        let [first, second, _] = operands;

        match slow.kind {
            SlowKind::Vector { .. } => {
                let stack = Cell::from_mut(&mut self.stack[..]).as_slice_of_cells();
                apply_vector(window(stack, self.base), instr, slow);
                let results = [0, 1].map(|half| self.register(slow.results.start + half));
                self.give(slow, &results);
            }
            SlowKind::Bulk(bulk) => {
                let result = self.run_bulk(bulk, operands)?;
                self.give(slow, &[result]);
            }
            SlowKind::Load(access) => {
                let (start, len) = (first + u64::from(access.offset), access.bytes.into());
                let bytes = self.store.memories[access.memory].bytes(start, len)?;
                let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
                self.effects.read(Space::Memory(access.memory.as_u32()).span(start, len), value);
                self.give(slow, &[value]);
            }
            SlowKind::Store(access) => {
                let memory = &mut self.store.memories[access.memory];
                let mut guest = sandbox::Guest::new(memory, access.memory, &mut self.effects);
                guest.write(
                    first + u64::from(access.offset),
                    &second.to_le_bytes()[..access.bytes.into()],
                )?;
            }
            SlowKind::Wait { is_shared: false } => return Err(Trap::WaitOnUnsharedMemory.into()),
            // With one thread, nothing can end a wait that has no timeout.
            SlowKind::Wait { .. } if first != 0 && (second as i64) < 0 => {
                return Err(Limit::Steps.into());
            }
            SlowKind::Wait { .. } => self.give(slow, &[1 + first]),
            SlowKind::Object { object, extent } => {
                let (mut few, many);
                let operands = if slow.operands.len() <= FEW_OPERANDS {
                    few = [0; FEW_OPERANDS];
                    few.iter_mut()
                        .zip(&slow.operands)
                        .for_each(|(value, &it)| *value = self.register(it));
                    &few[..slow.operands.len()]
                } else {
                    many = Vec::from_iter(slow.operands.iter().map(|&it| self.register(it)));
                    &many[..]
                };
                let bytes = self.store.size_of_work(object, operands);
                if object.allocates() {
                    self.make_room(bytes, extent);
                }
                let result = self.store.run_object(object, operands, &mut self.effects)?;
                self.steps += (bytes / BYTES_PER_STEP) as i64;
                self.give(slow, &[result as u64, (result >> 64) as u64]);
            }
            SlowKind::NewException { tag, extent } => {
                self.make_room(0, extent);
                let fields = Vec::from_iter(slow.operands.iter().map(|&it| self.register(it)));
                let exception = self.new_exception(tag, &fields)?;
                self.give(slow, &[exception]);
            }
            SlowKind::ExceptionIs { tag } => {
                let exception = Reference::new(first).ok_or(Trap::NullReference)?;
                let has_tag =
                    self.store.objects.ask(exception, &mut self.effects, |it| it.ty == tag);
                self.give(slow, &[has_tag.into()]);
            }
            SlowKind::ExceptionField { first_slot } => {
                let exception = Reference::new(first).ok_or(Trap::NullReference)?;
                let slots = (u64::from(first_slot)..).take(slow.results.len());
                let get = |slot| {
                    self.store.objects.get(exception, 8 * slot..8 * slot + 8, &mut self.effects)
                };
                let field = Vec::from_iter(slots.map(get));
                self.give(slow, &field);
            }
            SlowKind::JavaScript => unreachable!("only a replay goes there, and runs it itself"),
            SlowKind::Allocator(_) => {}
            SlowKind::Throw => return self.throw(code, first),
            SlowKind::Host { function, has_callback } => {
                self.call_host(function, has_callback, slow)?
            }
            SlowKind::Resume { function } => {
                let (instance, module, function) = self.import_at(function);
                let request = self.with_guest(instance, |guest, world| {
                    world.resume(&module, function, first, guest)
                })?;
                self.give_request(slow, &request);
            }
        }
        self.slot += 1;
        self.check_steps()
    }

    pub fn register(&self, register: u16) -> u64 {
        self.stack[self.base + usize::from(register)]
    }

    fn report_operands(&mut self, slow: &SlowOp) {
        if !self.effects.is_on {
            return;
        }
        let pointers = match slow.kind {
            SlowKind::Bulk(Bulk::MemoryCopy(..)) => 0b11,
            SlowKind::Bulk(Bulk::MemoryFill(_) | Bulk::MemoryInit(..))
            | SlowKind::Load(_)
            | SlowKind::Store(_)
            | SlowKind::Resume { .. } => 1,
            SlowKind::Host { function, .. } => {
                let source = self.source(function);
                sandbox::pointer_params(&source.instance.module, source.function)
            }
            _ => 0,
        };
        for (index, &register) in slow.operands.iter().enumerate() {
            let span = Space::Registers.cell((self.base + usize::from(register)) as u64);
            match u32::checked_shr(pointers, index as u32).unwrap_or(0) & 1 {
                1 => self.effects.read_pointer(span, self.register(register)),
                _ => self.store.objects.report(span, self.register(register), &mut self.effects),
            }
        }
    }

    /// An access that fails has read the size of what it did not fit in.
    fn report_bounds(&mut self, kind: SlowKind) {
        let memory = |id: MemoryId| Space::MemorySizes.cell(id.as_u32());
        let table = |id: TableId| Space::TableSizes.cell(id.as_u32());
        let sizes = match kind {
            SlowKind::Load(access) | SlowKind::Store(access) => vec![memory(access.memory)],
            SlowKind::Bulk(bulk) => match bulk {
                Bulk::MemoryFill(id) | Bulk::MemoryInit(id, _) => vec![memory(id)],
                Bulk::MemoryCopy(to, from) => vec![memory(to), memory(from)],
                Bulk::TableGet(id)
                | Bulk::TableSet(id)
                | Bulk::TableFill(id)
                | Bulk::TableInit(id, _) => vec![table(id)],
                Bulk::TableCopy(to, from) => vec![table(to), table(from)],
                _ => return,
            },
            _ => return,
        };
        sizes.into_iter().for_each(|size| self.effects.read_hash(size, "out of bounds"));
    }

    fn give(&mut self, slow: &SlowOp, results: &[u64]) {
        for (register, &value) in slow.results.clone().zip(results) {
            self.assign(register, value);
        }
    }

    pub fn assign(&mut self, register: u16, value: u64) {
        let index = self.base + usize::from(register);
        self.effects.assign(Space::Registers.cell(index as u64), &mut self.stack[index], value);
    }

    /// Collects, if that is due. The current frame uses `extent` registers.
    fn make_room(&mut self, bytes: u64, extent: Reg) {
        if self.store.objects.is_due(bytes) {
            self.store.collect(&self.stack[..self.base + usize::from(extent)]);
        }
    }

    /// The fields must be the first reads that were reported.
    pub fn new_exception(&mut self, tag: u32, fields: &[u64]) -> Result<u64, Ending> {
        let Machine { store, effects, .. } = self;
        let exception = store
            .objects
            .allocate(Header::of_slots(Kind::Exception, tag, fields.len()), effects)?;
        for (index, field) in fields.iter().enumerate() {
            let (start, value) = (8 * index as u64, (&field.to_le_bytes()[..], Some(index)));
            store.objects.fill(exception, start..start + 8, value, effects);
        }
        Ok(exception.bits())
    }

    pub fn throw(&mut self, code: &SideCode, exception: u64) -> Result<(), Ending> {
        if exception == 0 {
            return Err(Trap::NullReference.into());
        }
        // A loop can be made of throws alone, and must still reach the step limit.
        self.steps += 1;
        loop {
            if let Some(&(landing, register)) = code.handlers.get(&self.slot) {
                self.slot = landing;
                self.assign(register, exception);
                return self.check_steps();
            }
            let frame = self.frames.pop().ok_or(Trap::UncaughtException)?;
            (self.slot, self.base) = (frame.call as usize, frame.caller_base as usize);
        }
    }

    /// The instance that imports the function at an address, its module, and the function's index there.
    fn import_at(&self, address: u32) -> (usize, Arc<Module>, FuncId) {
        let Function { instance, id, .. } = self.store.functions[address as usize];
        (instance as usize, self.store.instances[instance as usize].module.clone(), id)
    }

    fn give_request(&mut self, slow: &SlowOp, request: &[u128]) {
        let values: [u64; REQUEST_VALUES] =
            std::array::from_fn(|index| request.get(index).map_or(0, |&bits| bits as u64));
        self.give(slow, &values);
    }

    fn call_host(
        &mut self,
        function: u32,
        has_callback: bool,
        slow: &SlowOp,
    ) -> Result<(), Ending> {
        self.make_room(0, slow.operands.last().map_or(0, |last| last + 1));
        let (instance, module, function) = self.import_at(function);
        let signature = module.signature(function);
        let operands = slow.operands.iter().map(|&register| self.register(register));
        let args = from_registers(&signature.params, operands);
        let results =
            self.with_guest(instance, |guest, world| world.call(&module, function, &args, guest))?;
        if has_callback {
            self.give_request(slow, &results);
            return Ok(());
        }
        let halves = to_registers(&signature.results, &results);
        slow.results.clone().zip(halves).for_each(|(register, value)| self.assign(register, value));
        Ok(())
    }
}
