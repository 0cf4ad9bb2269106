//! Runs one test on a fresh instance of a compiled module, in the interpreter's own WASI.

use std::sync::Arc;

use ripple_core::instrument::probes::{CoverageBitmap, Probes, memory_export};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::component::Imported;
use ripple_core::wasm::module::{FuncId, MemoryId, Module};
use ripple_interp::engine::{Compiled, Run};
use ripple_interp::sandbox::{
    Effects, Executor, Guest, GuestMemory, NoMemory, ProbedMemory, Script, World, play,
};
use ripple_interp::{Limits, block_on};
use wasmtime::{
    Caller, Extern, ExternType, Func, Global, Instance, InstancePre, Linker, Memory, ModuleExport,
    Ref, ResourceLimiter, Store, StoreContextMut, Table, Val, format_err,
};

use super::values;
use crate::native::interrupt::is_interrupted;

/// Fuel and steps are not quite the same, so compiled code stops this share of the limit early.
const STEP_MARGIN: u64 = 16;
/// Objects take more room in the interpreter, so compiled code gives up at this share of the limit.
const SHARE_WITH_OBJECTS: u64 = 4;

pub struct CompiledModule {
    module: Arc<Module>,
    code: wasmtime::Module,
    /// Holds the imported functions.
    linker: Linker<Host>,
    /// Nothing if the module imports more than functions, which each test then makes anew.
    ready: Option<InstancePre<Host>>,
    /// By memory.
    memories: Vec<ModuleExport>,
    limits: Limits,
}

struct Host {
    world: World,
    bitmap: CoverageBitmap,
    effects: Effects,
    /// Why a call to an import stopped the test.
    ending: Option<Ending>,
    growth: Growth,
}

/// Why there are no more calls to make.
enum Stop {
    Ended(Ending),
    LeftToInterpreter,
}

impl From<Ending> for Stop {
    fn from(ending: Ending) -> Stop {
        Stop::Ended(ending)
    }
}

impl CompiledModule {
    pub fn new(
        module: &Arc<Module>,
        code: &wasmtime::Module,
        limits: Limits,
    ) -> wasmtime::Result<CompiledModule> {
        let memories = module.memories.keys().map(|it| code.get_export_index(&memory_export(it)));
        let memories: Vec<_> = memories.collect::<Option<_>>().ok_or_else(unsupported)?;
        let main = module.main_memory().map(|memory| memories[memory.as_u32() as usize]);

        let mut linker = Linker::new(code.engine());
        linker.allow_shadowing(true);
        let functions = code.imports().filter_map(|it| Some((it.ty().func()?.clone(), it)));
        for ((ty, import), function) in functions.zip(module.functions.keys()) {
            let (module, types) = (module.clone(), ty.results().collect::<Vec<_>>());
            linker.func_new(import.module(), import.name(), ty, move |caller, args, results| {
                let returned = call_import(caller, &module, function, main, args)?;
                for ((result, ty), bits) in results.iter_mut().zip(&types).zip(returned) {
                    *result = values::from_bits(bits, ty).ok_or_else(unsupported)?;
                }
                Ok(())
            })?;
        }
        let ready = linker.instantiate_pre(code).ok();
        Ok(CompiledModule {
            module: module.clone(),
            code: code.clone(),
            linker,
            ready,
            memories,
            limits,
        })
    }

    fn instantiate(&self, store: &mut Store<Host>, test: &Test) -> wasmtime::Result<Instance> {
        if let Some(ready) = &self.ready {
            return ready.instantiate(store);
        }
        let mut linker = self.linker.clone();
        let mut globals = self.module.globals.values();
        for import in self.code.imports() {
            let item: Extern = match import.ty() {
                ExternType::Memory(ty) => Memory::new(&mut *store, ty)?.into(),
                ExternType::Table(ty) => {
                    let null = Ref::null(ty.element().heap_type());
                    Table::new(&mut *store, ty, null)?.into()
                }
                ExternType::Global(ty) => {
                    let declared = globals.next().and_then(|it| Some((it.import.as_ref()?, it.ty)));
                    let bits = declared.map(|(import, ty)| test.imported_global(import, ty));
                    let value = bits.and_then(|bits| values::from_bits(bits, ty.content()));
                    Global::new(&mut *store, ty, value.ok_or_else(unsupported)?)?.into()
                }
                _ => continue,
            };
            linker.define(&mut *store, import.module(), import.name(), item)?;
        }
        linker.instantiate(store, &self.code)
    }

    fn memory(
        &self,
        store: &mut Store<Host>,
        instance: Instance,
        memory: MemoryId,
    ) -> Option<Memory> {
        instance.get_module_export(store, &self.memories[memory.as_u32() as usize])?.into_memory()
    }
}

/// One instance, in the middle of a test.
struct Calls<'a> {
    store: &'a mut Store<Host>,
    instance: Instance,
    main: Option<Memory>,
    /// The current call's arguments, and then its results.
    values: Vec<u128>,
}

impl<'a> Executor<Script<'a>> for Calls<'_> {
    type Stop = Stop;

    async fn run_call(&mut self, script: &mut Script<'a>) -> Result<(), Stop> {
        // The start function has no name. Instantiating has run it.
        let Some(export) = script.running().and(script.export()) else { return Ok(()) };
        let function =
            self.instance.get_func(&mut *self.store, export).ok_or(Stop::LeftToInterpreter)?;
        let called = call((&mut *self.store).into(), function, &self.values);
        self.values = called.map_err(|error| {
            let trap = error.downcast_ref().copied().and_then(values::trap).map(Ending::from);
            self.store
                .data_mut()
                .ending
                .take()
                .or(trap)
                .map_or(Stop::LeftToInterpreter, Stop::Ended)
        })?;
        Ok(())
    }

    fn complete_call(&mut self, script: &mut Script<'a>) -> Result<(), Stop> {
        let store = (&mut *self.store).into();
        Ok(with_guest(store, self.main, |guest, world| {
            script.complete(&self.values, guest, world)
        })?)
    }

    fn start_call(&mut self, script: &mut Script<'a>) -> Result<(), Stop> {
        self.values = script.next_call()?.args;
        Ok(())
    }
}

impl Compiled for CompiledModule {
    fn run(&self, test: &Test, probes: Option<&Probes>, runaway_steps: u64) -> Option<Run> {
        // Instantiating runs the start function, before any switch could be turned on.
        if self.module.start.is_some() && !test.switches.is_empty() {
            return None;
        }
        let Limits { steps, memory, .. } = self.limits;
        // Fuel is checked only in loops and calls, and a trap can come before the next check.
        let fuel = (steps - steps / STEP_MARGIN).checked_sub(self.module.bytes.len() as u64)?;
        let (can_run_away, fuel) = (runaway_steps < fuel, fuel.min(runaway_steps));
        let has_objects = !self.module.tags.is_empty() || self.module.has_object_types();
        let share = if has_objects { SHARE_WITH_OBJECTS } else { 1 };
        let host = Host {
            world: World::new(test, self.limits),
            bitmap: probes.map(|probes| CoverageBitmap::new(&probes.probe_map)).unwrap_or_default(),
            effects: Effects::default(),
            ending: None,
            growth: Growth { limit: memory / share, uncreated: self.module.memories.len() },
        };
        let mut store = Store::new(self.code.engine(), host);
        store.limiter(|host| &mut host.growth);
        store.set_fuel(fuel).ok()?;
        // Ctrl-C starts a new epoch. The interpreter then gets the test, and stops at its first pause.
        store.set_epoch_deadline(1);
        if is_interrupted() {
            return None;
        }

        let instance = self.instantiate(&mut store, test).ok()?;
        let mut script = Script::new(&self.module, test);
        let main = self.module.main_memory().and_then(|it| self.memory(&mut store, instance, it));
        let mut calls = Calls { store: &mut store, instance, main, values: Vec::new() };
        let stop = block_on(play(&mut calls, &mut script), is_interrupted)?;
        let steps = fuel - store.get_fuel().ok()?;
        let ending = match stop {
            _ if steps == fuel => can_run_away.then_some(Limit::Runaway)?.into(),
            Stop::Ended(ending) => ending,
            Stop::LeftToInterpreter => return None,
        };
        let bitmap = std::mem::take(&mut store.data_mut().bitmap);
        let marks = match probes.zip(probes.and_then(|probes| probes.memory)) {
            Some((probes, memory)) => {
                probes.marks(bitmap, self.memory(&mut store, instance, memory)?.data(&store))
            }
            None => bitmap.finish(),
        };
        Some(Run {
            outputs: store.data().world.outputs(ending, script.take_results()),
            marks,
            steps,
        })
    }
}

fn call(
    store: StoreContextMut<'_, Host>,
    function: Func,
    args: &[u128],
) -> wasmtime::Result<Vec<u128>> {
    let ty = function.ty(&store);
    let args = args.iter().zip(ty.params()).map(|(&bits, ty)| values::from_bits(bits, &ty));
    let mut results = vec![Val::I32(0); ty.results().len()];
    function.call(
        store,
        &args.collect::<Option<Vec<_>>>().ok_or_else(unsupported)?,
        &mut results,
    )?;
    results.iter().map(values::to_bits).collect::<Option<_>>().ok_or_else(unsupported)
}

fn call_import(
    mut caller: Caller<'_, Host>,
    module: &Module,
    function: FuncId,
    main: Option<ModuleExport>,
    args: &[Val],
) -> wasmtime::Result<Vec<u128>> {
    let args: Vec<u128> =
        args.iter().map(values::to_bits).collect::<Option<_>>().ok_or_else(unsupported)?;
    let main = main.map(|main| {
        caller.get_module_export(&main).and_then(Extern::into_memory).ok_or_else(unsupported)
    });
    let main = main.transpose()?;
    let mut results =
        in_world(&mut caller, main, |guest, world| world.call(module, function, &args, guest))?;
    let Some(callback) = module.imported(function).and_then(Imported::callback) else {
        return Ok(results);
    };
    while let [1, request @ ..] = &results[..] {
        let callback = caller.get_export(callback).and_then(Extern::into_func);
        let returned = call((&mut caller).into(), callback.ok_or_else(unsupported)?, request)?;
        let result = returned.first().map_or(0, |&bits| bits as u64);
        results = in_world(&mut caller, main, |guest, world| {
            world.resume(module, function, result, guest)
        })?;
    }
    Ok(Vec::new())
}

/// Does an import's work, and stops the module if that ends the test.
fn in_world(
    caller: &mut Caller<'_, Host>,
    main: Option<Memory>,
    work: impl FnOnce(&mut Guest<'_>, &mut World) -> Result<Vec<u128>, Ending>,
) -> wasmtime::Result<Vec<u128>> {
    with_guest((&mut *caller).into(), main, work).map_err(|ending| {
        caller.data_mut().ending = Some(ending);
        format_err!("the test has ended")
    })
}

fn with_guest<T>(
    mut store: StoreContextMut<'_, Host>,
    main: Option<Memory>,
    work: impl FnOnce(&mut Guest<'_>, &mut World) -> T,
) -> T {
    let (mut bytes, host) = match main {
        Some(main) => {
            let (bytes, host) = main.data_and_store_mut(store);
            (Some(Linear(bytes)), host)
        }
        None => (None, store.data_mut()),
    };
    let memory: &mut dyn GuestMemory =
        if let Some(bytes) = &mut bytes { bytes } else { NoMemory::get() };
    let mut memory = ProbedMemory { memory, bitmap: &mut host.bitmap };
    work(&mut Guest::new(&mut memory, MemoryId::from_u32(0), &mut host.effects), &mut host.world)
}

fn unsupported() -> wasmtime::Error {
    format_err!("only the interpreter can run this")
}

struct Linear<'a>(&'a mut [u8]);

impl GuestMemory for Linear<'_> {
    fn bytes(&mut self, start: u64, len: u64) -> Result<&mut [u8], Ending> {
        let rest = self.0.get_mut(start as usize..);
        Ok(rest.and_then(|rest| rest.get_mut(..len as usize)).ok_or(Trap::MemoryOutOfBounds)?)
    }
}

/// Any growth that fails is left to the interpreter, whose limits decide what the module sees.
struct Growth {
    limit: u64,
    /// The limit is not on the size that a memory starts with.
    uncreated: usize,
}

impl ResourceLimiter for Growth {
    fn memory_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        match self.uncreated.checked_sub(1) {
            Some(rest) => self.uncreated = rest,
            None if desired as u64 > self.limit => return Err(unsupported()),
            None => {}
        }
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        (desired <= super::LONGEST_TABLE).then_some(true).ok_or_else(unsupported)
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }
}
