//! Runs a build from one breakpoint to the next, and takes it back to an earlier one.
//!
//! The function that marks a breakpoint is never lowered, so each call to it leaves the dispatch
//! loop, which therefore needs no check of its own.

use ripple_core::augment::calls::Stop;
use ripple_core::instrument::breakpoints::Breakpoints;
use ripple_core::instrument::probes::{CoverageBitmap, Marks, Probes};
use ripple_core::pause;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Outputs};
use ripple_core::wasm::module::{GlobalId, MemoryId, Placement};

use super::{Lowerer, Solo, Untracked};
use crate::exec::{self, CallFrame, Machine, SLICE};
use crate::sandbox::{GuestMemory, Limits, Script, World};

pub struct Debugger<'a> {
    solo: Solo,
    breakpoints: &'a Breakpoints,
    stack_pointer: GlobalId,
    steps_since_pause: i64,
}

/// The state at a breakpoint, without tables and open files, which tests of this kind leave alone.
pub struct Snapshot {
    registers: Vec<u64>,
    frames: Vec<CallFrame>,
    slot: usize,
    base: usize,
    globals: Vec<u64>,
    pages: u64,
    /// The memory from this address on. Below it lies only stack that is not in use.
    start: usize,
    bytes: Vec<u8>,
}

impl<'a> Debugger<'a> {
    /// The module must have a memory.
    pub fn new(
        breakpoints: &'a Breakpoints,
        stack_pointer: GlobalId,
        limits: Limits,
    ) -> Debugger<'a> {
        let solo = Solo::new(&breakpoints.module, limits);
        Debugger { solo, breakpoints, stack_pointer, steps_since_pause: 0 }
    }

    /// Gets a test as far as its last call, which for a test binary is `_start`.
    pub async fn begin(&mut self, test: &Test, steps: u64) -> Result<(), Ending> {
        self.solo.set_step_limit(steps);
        self.solo.begin(test)?;
        let mut script = Script::new(&self.breakpoints.module, test);
        loop {
            self.solo.machine.invoke(0, &script.next_call()?);
            if script.is_over() {
                return Ok(());
            }
            Untracked(&mut self.solo).finish_call().await?;
            self.solo.machine.complete(0, &mut script)?;
        }
    }

    /// Runs to the next breakpoint.
    pub async fn resume(&mut self) -> Result<(), Ending> {
        loop {
            let (machine, code) = (&mut self.solo.machine, &self.solo.code.sides.old);
            let before = machine.steps;
            let stop = machine.run_untracked(code, |it: &mut Machine| it.run_slow(code)).await;
            self.steps_since_pause += machine.steps - before;
            if self.steps_since_pause > SLICE {
                self.steps_since_pause = 0;
                pause().await;
            }
            match stop? {
                exec::Stop::Halted => return Err(Ending::SUCCESS),
                exec::Stop::NotLowered(function) if function == self.breakpoints.stop.as_u32() => {
                    machine.slot += 1;
                    return Ok(());
                }
                exec::Stop::NotLowered(function) => self.solo.lower(function),
            }
        }
    }

    /// Shows the state at the current breakpoint, and takes over what `visit` makes of it.
    pub fn inspect<T>(&mut self, visit: impl FnOnce(Stop<'_>) -> T) -> T {
        let event = *self.global(self.breakpoints.event) as usize;
        let mut stack_pointer = *self.global(self.stack_pointer) as u32;
        let store = &mut self.solo.machine.store;
        let first = store.instances[0].globals[self.breakpoints.values[0]] as usize;
        let result = visit(Stop {
            site: event / 2,
            has_returned: event % 2 == 1,
            registers: &mut store.globals[first..][..self.breakpoints.values.len()],
            memory: store.memories[MemoryId::from_u32(0)].committed(),
            stack_pointer: &mut stack_pointer,
        });
        *self.global(self.stack_pointer) = stack_pointer.into();
        result
    }

    pub fn global(&mut self, global: GlobalId) -> &mut u64 {
        let store = &mut self.solo.machine.store;
        &mut store.globals[store.instances[0].globals[global] as usize]
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let stack_pointer = *self.global(self.stack_pointer);
        let is_stack_first = self.breakpoints.module.data.values().all(|data| {
            matches!(&data.placement, Placement::Active { offset, .. } if offset.evaluate(|_| 0, |_| 0) as u64 >= stack_pointer)
        });
        let machine = &self.solo.machine;
        let memory = &machine.store.memories[MemoryId::from_u32(0)];
        let start =
            if is_stack_first { (stack_pointer as usize).min(memory.contents().len()) } else { 0 };
        Snapshot {
            registers: machine.stack[..machine.base + self.solo.code.extent_at(machine.slot)]
                .to_vec(),
            frames: machine.frames.clone(),
            slot: machine.slot,
            base: machine.base,
            globals: machine.store.globals.clone(),
            pages: memory.pages(),
            start,
            bytes: memory.contents()[start..].to_vec(),
        }
    }

    /// From there the test has nothing printed and no probe passed, and may take `steps`.
    pub fn restore(&mut self, snapshot: &Snapshot, test: &Test, steps: u64) -> Result<(), Ending> {
        let machine = &mut self.solo.machine;
        machine.stack[..snapshot.registers.len()].copy_from_slice(&snapshot.registers);
        machine.frames.clone_from(&snapshot.frames);
        machine.store.globals.clone_from(&snapshot.globals);
        (machine.slot, machine.base, machine.steps) = (snapshot.slot, snapshot.base, 0);
        machine.limits.steps = steps;
        machine.world = World::new(test, machine.limits);
        machine.store.memories.values_mut().skip(1).for_each(|it| it.committed().fill(0));
        machine.store.memories[MemoryId::from_u32(0)].restore(
            snapshot.pages,
            snapshot.start,
            &snapshot.bytes,
        )
    }

    pub fn marks(&mut self, probes: &Probes) -> Option<Marks> {
        let memory = &mut self.solo.machine.store.memories[probes.memory?];
        let stored = memory.bytes(0, probes.used_bytes()).ok()?;
        Some(probes.marks(CoverageBitmap::new(&probes.probe_map), stored))
    }

    pub fn outputs(&self, ending: Ending) -> Outputs {
        self.solo.machine.world.outputs(ending, Vec::new())
    }

    pub fn steps(&self) -> u64 {
        self.solo.steps()
    }
}

impl Snapshot {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}
