//! One side's state as the dispatch loop sees it, and what each instruction does to that state.

use std::cell::Cell;

use ripple_core::suite::outputs::Trap;

use super::{CallFrame, Context, Exit, Machine, Via, WINDOW};
use crate::code::{FIRST_RESULT, Instr, Reg, SideCode, SlowKind, SlowOp, ZERO};
use crate::store::{Entry, Function, Memory, Table, is_subtype};

pub type Window<T> = [Cell<T>; WINDOW];

/// The registers, or their labels, of the frame that starts at `base`.
#[inline(always)]
pub fn window<T>(stack: &[Cell<T>], base: usize) -> &Window<T> {
    stack[base..].first_chunk().expect("a call checks that its frame has room")
}

/// Why an instruction could not run.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Trap(Trap),
    Uncommitted { end: u64 },
    NotLowered(u32),
    StackFull,
    TooDeep,
}

pub struct ExecState<'a> {
    pub code: &'a [Instr],
    pub registers: &'a Window<u64>,
    pub memory: &'a mut [u8],
    /// The steps left in this slice.
    pub fuel: i64,
    pub base: usize,
    pub frames: &'a mut Vec<CallFrame>,
    pub globals: &'a mut [u64],
    stack: &'a [Cell<u64>],
    other_memories: &'a mut [Memory],
    functions: &'a [Function],
    tables: &'a [Table],
    supertypes: &'a [u32],
    slow_ops: &'a [SlowOp],
    max_depth: usize,
    saved_base: &'a mut usize,
    /// The machine's count, to which the whole slice has been added in advance.
    steps: &'a mut i64,
    fault: &'a Cell<Option<Fault>>,
}

impl<'a> ExecState<'a> {
    #[inline(always)]
    pub fn new(machine: &'a mut Machine, code: &'a SideCode, slice: i64) -> ExecState<'a> {
        let fuel = slice.min(machine.steps_left()).min(machine.pause_at - machine.steps);
        machine.steps += fuel;
        let stack = Cell::from_mut(&mut machine.stack[..]).as_slice_of_cells();
        let store = &mut machine.store;
        let memories = store.memories.values_mut().into_slice().split_first_mut();
        let (memory, other_memories) =
            memories.map(|(first, rest)| (first.committed(), rest)).unwrap_or_default();
        ExecState {
            code: &code.instrs,
            registers: window(stack, machine.base),
            memory,
            other_memories,
            fuel,
            base: machine.base,
            frames: &mut machine.frames,
            globals: &mut store.globals,
            stack,
            functions: &store.functions,
            tables: store.tables.as_values_slice(),
            supertypes: &store.supertypes,
            slow_ops: &code.slow_ops,
            max_depth: machine.limits.call_depth as usize,
            saved_base: &mut machine.base,
            steps: &mut machine.steps,
            fault: Cell::from_mut(&mut machine.fault),
        }
    }

    /// Writes back the fields that are copies, and refunds the steps that were not taken.
    #[inline(always)]
    pub fn close(self) {
        *self.saved_base = self.base;
        *self.steps -= self.fuel;
    }

    #[inline(always)]
    pub fn fail(&self, fault: Fault) -> Exit {
        fail(self.fault, fault)
    }

    #[inline(always)]
    pub fn evaluate(
        &self,
        instr: &Instr,
        operator: impl Fn(u64, u64) -> Result<u64, Trap>,
    ) -> Result<u64, Exit> {
        operator(self.get(instr.a), self.second(instr)).map_err(|trap| self.fail(Fault::Trap(trap)))
    }

    #[inline(always)]
    pub fn get(&self, register: Reg) -> u64 {
        self.registers[usize::from(register)].get()
    }

    #[inline(always)]
    pub fn set(&self, register: Reg, value: u64) {
        self.registers[usize::from(register)].set(value);
    }

    #[inline(always)]
    pub fn second(&self, instr: &Instr) -> u64 {
        self.get(instr.b).wrapping_add(instr.xy())
    }

    /// The second operand of a store or a select.
    #[inline(always)]
    pub fn second_with_y(&self, instr: &Instr) -> u64 {
        self.get(instr.b).wrapping_add(instr.y.into())
    }

    /// The second operand of a conditional jump.
    #[inline(always)]
    pub fn second_with_x(&self, instr: &Instr) -> u64 {
        self.get(instr.b).wrapping_add(instr.x.into())
    }

    #[inline(always)]
    pub fn selects_first(&self, instr: &Instr) -> bool {
        self.get(instr.x as Reg) != 0
    }

    #[inline(always)]
    pub fn selected(&self, instr: &Instr) -> u64 {
        std::hint::select_unpredictable(
            self.selects_first(instr),
            self.get(instr.a),
            self.second_with_y(instr),
        )
    }

    #[inline(always)]
    pub fn address(&self, instr: &Instr, is_indexed: bool) -> u64 {
        let base = self.get(instr.a);
        let base = if is_indexed {
            (base.wrapping_add(self.second_with_y(instr)) as u32).into()
        } else {
            base
        };
        base.wrapping_add(instr.x.into())
    }

    #[inline(always)]
    pub fn bytes<const N: usize>(&mut self, address: u64) -> Result<&mut [u8; N], Exit> {
        let bytes = usize::try_from(address)
            .ok()
            .and_then(|at| self.memory.get_mut(at..at.wrapping_add(N)));
        let bytes = bytes.and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or_else(|| fail(self.fault, Fault::Uncommitted { end: address + N as u64 }))
    }

    /// The byte that a `ProbeStore` writes, if it has been committed.
    #[inline(always)]
    pub fn probe_byte(&mut self, instr: &Instr) -> Option<&mut u8> {
        let address = usize::try_from(self.get(instr.a) + u64::from(instr.y)).ok()?;
        self.other_memories.get_mut(usize::from(instr.dst))?.committed().get_mut(address)
    }

    /// The low bytes of the value that a store writes.
    #[inline(always)]
    pub fn stored<const N: usize>(&self, instr: &Instr) -> [u8; N] {
        let bytes = self.second_with_y(instr).to_le_bytes();
        std::array::from_fn(|index| bytes[index])
    }

    /// Charges the steps of a conditional jump that is taken, and gives its target.
    #[inline(always)]
    pub fn branch(&mut self, instr: &Instr) -> usize {
        self.fuel -= i64::from(instr.dst as i16);
        instr.y as usize
    }

    /// The same for a plain jump.
    #[inline(always)]
    pub fn jump(&mut self, instr: &Instr) -> usize {
        self.fuel -= i64::from(instr.x as i32);
        instr.y as usize
    }

    /// The slot of the jump that the switch at `slot` picks.
    #[inline(always)]
    pub fn case(&self, instr: &Instr, slot: usize) -> usize {
        slot + 1 + (self.get(instr.a) as u32).min(instr.x) as usize
    }

    /// Finds a call's function, and checks that it can be entered.
    #[inline(always)]
    pub fn callee(&self, instr: &Instr, via: Via) -> Result<Entry, Exit> {
        let trap = |trap| self.fail(Fault::Trap(trap));
        let address = match via {
            Via::Direct => instr.x,
            Via::Table => {
                let index = usize::try_from(self.get(instr.b)).unwrap_or(usize::MAX);
                let entry = self.tables[instr.x as usize].entries.get(index);
                entry
                    .ok_or_else(|| trap(Trap::TableOutOfBounds))?
                    .checked_sub(1)
                    .ok_or_else(|| trap(Trap::UninitializedElement))? as u32
            }
            Via::Reference => (self.get(instr.b) as u32)
                .checked_sub(1)
                .ok_or_else(|| trap(Trap::NullReference))?,
        };
        let function = &self.functions[address as usize];
        if via == Via::Table && !is_subtype(self.supertypes, function.ty, instr.y) {
            Err(trap(Trap::SignatureMismatch))
        } else if function.entry.slot == 0 {
            Err(self.fail(Fault::NotLowered(address)))
        } else if self.frames.len() >= self.max_depth {
            Err(self.fail(Fault::TooDeep))
        } else if self.base + usize::from(instr.a) + WINDOW > self.stack.len() {
            Err(self.fail(Fault::StackFull))
        } else {
            Ok(function.entry)
        }
    }

    /// Makes the frame for the call at `slot`.
    #[inline(always)]
    pub fn enter(&mut self, slot: usize, callee: Entry, is_tail: bool, context: Context) {
        let instr = &self.code[slot];
        if is_tail {
            self.charge_frame(slot);
            self.frames.last_mut().into_iter().for_each(|frame| frame.context = context);
        } else {
            self.frames.push(CallFrame {
                call: slot as u32,
                caller_base: self.base as u32,
                context,
            });
        }
        (self.base, self.registers) = enter_window(self.stack, self.base, instr, callee, is_tail);
    }

    /// Ends the frame at the return in `slot`, and gives the slot of its call.
    #[inline(always)]
    pub fn leave(&mut self, slot: usize) -> usize {
        self.charge_frame(slot);
        let frame = self.frames.pop().expect("the harness never returns");
        self.base = frame.caller_base as usize;
        self.registers = window(self.stack, self.base);
        frame.call as usize
    }

    #[inline(always)]
    fn charge_frame(&mut self, last_slot: usize) {
        self.fuel -= i64::from(self.code[last_slot + 1].x);
    }

    #[inline(always)]
    pub fn vector(&self, instr: &Instr) {
        apply_vector(self.registers, instr, &self.slow_ops[instr.x as usize]);
    }
}

#[inline(always)]
fn fail(noted: &Cell<Option<Fault>>, fault: Fault) -> Exit {
    noted.set(Some(fault));
    Exit::Fault
}

/// Moves a stack of registers, or of their labels, on to a callee's frame.
#[inline(always)]
pub fn enter_window<'a, T: Copy + Default>(
    stack: &'a [Cell<T>],
    base: usize,
    call: &Instr,
    callee: Entry,
    is_tail: bool,
) -> (usize, &'a Window<T>) {
    let prepared = base + usize::from(call.a - FIRST_RESULT);
    let base = if is_tail { base } else { prepared };
    let frame = window(stack, base);
    if is_tail {
        let arguments = &stack[prepared..][..callee.params_end.into()];
        frame.iter().zip(arguments).for_each(|(param, argument)| param.set(argument.get()));
    }
    frame[usize::from(ZERO)].set(T::default());
    for register in callee.params_end..callee.vars_end {
        frame[usize::from(register)].set(T::default());
    }
    (base, frame)
}

pub fn apply_vector(registers: &Window<u64>, instr: &Instr, slow: &SlowOp) {
    let SlowKind::Vector { apply, lanes } = &slow.kind else { return };
    let get = |register: Reg| u128::from(registers[usize::from(register)].get());
    let operands =
        [instr.a, instr.b, instr.y as Reg].map(|low| get(low) | get(low.wrapping_add(1)) << 64);
    let result = apply(operands, lanes);
    registers[usize::from(instr.dst)].set(result as u64);
    if slow.results.len() == 2 {
        registers[usize::from(instr.dst.wrapping_add(1))].set((result >> 64) as u64);
    }
}
