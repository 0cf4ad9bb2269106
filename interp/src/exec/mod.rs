//! Executes register code: one dispatch loop, and the state of one side that it works on.

mod bulk;
mod dispatch;
mod slow;
mod state;
mod untracked;

use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;
use ripple_core::Side;
use ripple_core::instrument::probes::CoverageBitmap;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::module::{FuncId, Import, Module, Type};

pub use dispatch::{Exit, Flow, Mode, Via, run};
pub use state::{ExecState, Fault, Window, enter_window, window};
pub use untracked::{SLICE, Stop};

use crate::code::{FIRST_RESULT, HALT, INVOKE, INVOKED, INVOKED_BASE, SiteId, Source, first_param};
use crate::sandbox::Limits;
use crate::sandbox::{Effects, Objects, Origin, Space};
use crate::sandbox::{Guest, GuestMemory, NoMemory, ProbedMemory, World};
use crate::sandbox::{Invocation, Script};
use crate::store::{Memory, Store, width};

/// A frame sees this many registers, so that no register's number needs a bounds check.
pub const WINDOW: usize = 1 << 16;
/// The registers of all frames together.
const MAX_STACK: usize = 1 << 24;

/// More steps than any test takes, with room left for arithmetic.
pub const NEVER: i64 = i64::MAX / 2;

/// Everything that one side changes as it runs.
pub struct Machine {
    /// Which it is, if it is one of a pair.
    pub side: Side,
    pub store: Store,
    pub world: World,
    pub effects: Effects,
    /// Notes the static data that the host reaches, in a probed run.
    pub bitmap: CoverageBitmap,
    pub limits: Limits,
    pub stack: Vec<u64>,
    pub frames: Vec<CallFrame>,
    /// The next slot to run.
    pub slot: usize,
    /// Where the current frame starts in the stack.
    pub base: usize,
    /// Steps are charged at jumps and returns, so this is exact only once every call has returned.
    pub steps: i64,
    /// The dispatch loop also pauses at the first jump past this many steps.
    pub pause_at: i64,
    /// To be taken after [`Exit::Fault`].
    pub fault: Option<Fault>,
}

/// A call that has not returned.
#[derive(Clone, Copy)]
pub struct CallFrame {
    pub call: u32,
    pub caller_base: u32,
    pub context: Context,
}

/// The site that library code runs inside of. Only a side-by-side run fills it in.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub site: PackedOption<SiteId>,
    /// The stack pointer at that call. The frames below it belong to the library.
    pub stack_top: u32,
}

impl Machine {
    pub fn new(limits: Limits) -> Machine {
        Machine {
            side: Side::New,
            store: Store::default(),
            world: World::new(&Test::default(), limits),
            effects: Effects::default(),
            bitmap: CoverageBitmap::default(),
            limits,
            stack: vec![0; WINDOW + WINDOW / 4],
            frames: Vec::new(),
            slot: HALT,
            base: 0,
            steps: 0,
            pause_at: NEVER,
            fault: None,
        }
    }

    /// Adds a module whose imports may name the exports of earlier instances.
    pub fn add(
        &mut self,
        module: &Arc<Module>,
        instance_named: impl Fn(&str) -> Option<usize>,
    ) -> usize {
        self.store.add(module, |store, import| {
            store.instances[instance_named(&import.module)?].export(&import.name)
        })
    }

    /// Gives an instance, and the world around it, the state that a test starts with.
    pub fn begin(&mut self, instance: usize, test: &Test) -> Result<(), Ending> {
        self.world = World::new(test, self.limits);
        self.steps = 0;
        self.idle();
        self.initialize(instance, |import, ty| test.imported_global(import, ty))
    }

    /// See [`Store::initialize`].
    pub fn initialize(
        &mut self,
        instance: usize,
        supply: impl Fn(&Import, Type) -> u128,
    ) -> Result<(), Ending> {
        if instance == 0 {
            self.store.objects = Objects::default();
        }
        self.store.objects.limit = self.limits.memory;
        self.store.objects.origin = Origin::Constant(self.side);
        let outcome = self.store.initialize(instance, supply);
        self.store.objects.origin = Origin::Together;
        outcome
    }

    pub fn idle(&mut self) {
        self.frames.clear();
        (self.slot, self.base) = (HALT, 0);
    }

    /// Sets up a call from the harness.
    pub fn invoke(&mut self, instance: usize, invocation: &Invocation) {
        self.idle();
        let Some(function) = invocation.function else { return };
        let instance = &self.store.instances[instance];
        let signature = instance.module.signature(function);
        let halves = to_registers(&signature.params, &invocation.args);
        let params = &mut self.stack[INVOKED_BASE + first_param(signature)..];
        params.iter_mut().zip(halves).for_each(|(register, bits)| *register = bits);
        self.stack[usize::from(INVOKED)] = instance.reference(function);
        self.slot = INVOKE;
    }

    /// What the harness's call returned.
    pub fn results(&self, instance: usize, function: FuncId) -> Vec<u128> {
        let types = &self.store.instances[instance].module.signature(function).results;
        from_registers(
            types,
            self.stack[INVOKED_BASE + usize::from(FIRST_RESULT)..].iter().copied(),
        )
    }

    /// Hands the results of the harness's call to the script that asked for it.
    pub fn complete(&mut self, instance: usize, script: &mut Script<'_>) -> Result<(), Ending> {
        let results =
            script.running().map(|function| self.results(instance, function)).unwrap_or_default();
        let types =
            script.running().map(|it| &self.store.instances[instance].module.signature(it).results);
        let registers = types.into_iter().flatten().map(|&ty| width(ty)).sum();
        for index in (INVOKED_BASE + usize::from(FIRST_RESULT)..).take(registers) {
            let (span, value) = (Space::Registers.cell(index as u64), self.stack[index]);
            match script.returns_pointer() && index == INVOKED_BASE + usize::from(FIRST_RESULT) {
                true => self.effects.read_pointer(span, value),
                false => self.store.objects.report(span, value, &mut self.effects),
            }
        }
        self.with_guest(instance, |guest, world| script.complete(&results, guest, world))
    }

    pub fn with_guest<T>(
        &mut self,
        instance: usize,
        work: impl FnOnce(&mut Guest<'_>, &mut World) -> T,
    ) -> T {
        let instance = &self.store.instances[instance];
        let address = instance.module.main_memory().map(|memory| instance.memories[memory]);
        let memory: &mut dyn GuestMemory = match address {
            Some(address) => &mut self.store.memories[address],
            None => NoMemory::get(),
        };
        let mut memory = ProbedMemory { memory, bitmap: &mut self.bitmap };
        let address = address.unwrap_or(ripple_core::wasm::module::MemoryId::from_u32(0));
        let mut guest = Guest::new(&mut memory, address, &mut self.effects);
        guest.objects = Some(&mut self.store.objects);
        work(&mut guest, &mut self.world)
    }

    /// As far as it has been reached. The rest is zero.
    pub fn first_memory(&self) -> &[u8] {
        self.store.memories.values().next().map_or(&[], Memory::contents)
    }

    pub fn source(&self, function: u32) -> Source<'_> {
        let function = &self.store.functions[function as usize];
        Source {
            instance: &self.store.instances[function.instance as usize],
            function: function.id,
        }
    }

    /// Makes it possible to try the instruction again, or says why the test ends there.
    pub fn recover(&mut self, fault: Fault) -> Result<(), Ending> {
        match fault {
            Fault::Trap(trap) => Err(trap.into()),
            Fault::Uncommitted { end } => {
                self.store.memories.values_mut().next().ok_or(Trap::MemoryOutOfBounds)?.commit(end)
            }
            Fault::StackFull if self.stack.len() < MAX_STACK => {
                self.stack.resize((2 * self.stack.len()).min(MAX_STACK), 0);
                Ok(())
            }
            Fault::StackFull | Fault::TooDeep => Err(Limit::CallDepth.into()),
            Fault::NotLowered(_) => Ok(()),
        }
    }

    pub fn check_steps(&self) -> Result<(), Ending> {
        if self.steps_left() < 0 { Err(Limit::Steps.into()) } else { Ok(()) }
    }

    fn steps_left(&self) -> i64 {
        self.limits.steps.min(NEVER as u64) as i64 - self.steps
    }
}

/// A vector takes two registers, its low half first.
fn to_registers(types: &[Type], values: &[u128]) -> impl Iterator<Item = u64> {
    let halves =
        |(&ty, &bits): (&Type, &u128)| (0..width(ty)).map(move |half| (bits >> (64 * half)) as u64);
    types.iter().zip(values).flat_map(halves)
}

fn from_registers(types: &[Type], mut registers: impl Iterator<Item = u64>) -> Vec<u128> {
    let mut next = |half| u128::from(registers.next().unwrap_or(0)) << (64 * half);
    types.iter().map(|&ty| (0..width(ty)).map(&mut next).sum()).collect()
}
