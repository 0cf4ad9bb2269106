//! What wasmtime makes of a test, with none of our own code between. `None` is no answer.

use std::sync::{Arc, LazyLock};

use ripple_core::suite::outputs::{CallResult, Ending, Outputs, Trap};
use ripple_core::suite::{Argument, Call, Number, Test};
use ripple_core::wasm::module::{I31_BIT, Module};
use wasmtime::{
    Config, Engine, Instance, OptLevel, Store, StoreLimits, StoreLimitsBuilder, Val, ValType,
};

/// A mutant may never end.
const FUEL: u64 = 5_000_000;
/// An array may have any length.
const MOST_BYTES: usize = 16 << 20;

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let mut config = Config::new();
    config.cranelift_opt_level(OptLevel::None).parallel_compilation(false).consume_fuel(true);
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.wasm_exceptions(true).wasm_function_references(true).wasm_gc(true).shared_memory(true);
    config.memory_init_cow(false).wasm_backtrace_max_frames(None);
    Engine::new(&config).unwrap()
});

pub struct Oracle {
    module: Arc<Module>,
    compiled: wasmtime::Module,
}

pub struct Running<'a> {
    module: &'a Module,
    store: Store<StoreLimits>,
    instance: Instance,
}

impl Oracle {
    pub fn new(module: &Arc<Module>) -> Oracle {
        let compiled = wasmtime::Module::from_binary(&ENGINE, &module.bytes).unwrap();
        Oracle { module: module.clone(), compiled }
    }

    pub fn run(&self, test: &Test) -> Option<Outputs> {
        let mut results = Vec::new();
        let mut running = self.instantiate()?;
        for call in test.calls.iter().flatten() {
            let Ok(instance) = &mut running else { break };
            match instance.call(call)? {
                Ok(result) => results.push(result),
                Err(ending) => running = Err(ending),
            }
        }
        let (stdout, stderr, files, imports) = Default::default();
        let ending = running.err().unwrap_or(Ending::SUCCESS);
        Some(Outputs { ending, stdout, stderr, files, results, imports, has_assertions: false })
    }

    pub fn instantiate(&self) -> Option<Result<Running<'_>, Ending>> {
        let mut store =
            Store::new(&ENGINE, StoreLimitsBuilder::new().memory_size(MOST_BYTES).build());
        store.limiter(|limits| limits);
        store.set_fuel(FUEL).unwrap();
        match Instance::new(&mut store, &self.compiled, &[]) {
            Ok(instance) => Some(Ok(Running { module: &self.module, store, instance })),
            Err(error) => ending(&error).map(Err),
        }
    }
}

impl Running<'_> {
    pub fn call(&mut self, call: &Call) -> Option<Result<CallResult, Ending>> {
        let function = self.instance.get_func(&mut self.store, &call.export).unwrap();
        let signature = self.module.signature(self.module.exported_function(&call.export).unwrap());
        let ty = function.ty(&self.store);
        let args = arguments(self.module, call).into_iter().zip(ty.params()).map(value);
        let args = args.collect::<Option<Vec<_>>>()?;
        let mut results = vec![Val::I32(0); signature.results.len()];
        match function.call(&mut self.store, &args, &mut results) {
            Ok(()) => Some(Ok(result(
                self.module,
                call,
                results.iter().map(|it| bits(it, &mut self.store)).collect(),
            ))),
            Err(error) => {
                self.store.take_pending_exception();
                ending(&error).map(Err)
            }
        }
    }
}

pub fn arguments(module: &Module, call: &Call) -> Vec<u128> {
    let types = &module.signature(module.exported_function(&call.export).unwrap()).params;
    let bits = call.args.iter().zip(types).map(|(argument, &ty)| match argument {
        Argument::Number(number) => number.bits(ty).unwrap(),
        _ => panic!("generated calls pass only numbers"),
    });
    bits.collect()
}

pub fn result(module: &Module, call: &Call, bits: Vec<u128>) -> CallResult {
    let types = &module.signature(module.exported_function(&call.export).unwrap()).results;
    let numbers = bits.into_iter().zip(types).map(|(bits, &ty)| Number::from_bits(bits, ty));
    CallResult::Numbers(numbers.collect())
}

/// Nothing for a reference that cannot be null.
fn value((bits, ty): (u128, ValType)) -> Option<Val> {
    Some(match ty {
        ValType::I32 => Val::I32(bits as i32),
        ValType::I64 => Val::I64(bits as i64),
        ValType::F32 => Val::F32(bits as u32),
        ValType::F64 => Val::F64(bits as u64),
        ValType::V128 => Val::V128(bits.into()),
        ValType::Ref(_) => Val::default_for_ty(&ty)?,
    })
}

fn bits(value: &Val, store: &mut Store<StoreLimits>) -> u128 {
    match *value {
        Val::I32(it) => (it as u32).into(),
        Val::I64(it) => (it as u64).into(),
        Val::F32(it) => it.into(),
        Val::F64(it) => it.into(),
        Val::V128(it) => it.as_u128(),
        Val::ExternRef(Some(it)) => {
            bits(&wasmtime::AnyRef::convert_extern(&mut *store, it).unwrap().into(), store)
        }
        Val::AnyRef(Some(it)) => {
            let small = it.as_i31(store).unwrap();
            small.map_or(u64::MAX, |it| I31_BIT | u64::from(it.get_u32())).into()
        }
        reference => reference.ref_().is_some_and(|it| !it.is_null()).into(),
    }
}

fn ending(error: &wasmtime::Error) -> Option<Ending> {
    use wasmtime::Trap::*;
    if error.is::<wasmtime::ThrownException>() {
        return Some(Trap::UncaughtException.into());
    }
    if error.is::<wasmtime::GcHeapOutOfMemory<()>>() {
        return None;
    }
    let trap = match error.downcast_ref().unwrap_or_else(|| panic!("{error:?}")) {
        OutOfFuel | StackOverflow | AllocationTooLarge => return None,
        UnreachableCodeReached => Trap::Unreachable,
        MemoryOutOfBounds => Trap::MemoryOutOfBounds,
        TableOutOfBounds => Trap::TableOutOfBounds,
        IndirectCallToNull => Trap::UninitializedElement,
        BadSignature => Trap::SignatureMismatch,
        IntegerDivisionByZero => Trap::DivisionByZero,
        IntegerOverflow => Trap::IntegerOverflow,
        BadConversionToInteger => Trap::InvalidConversion,
        NullReference => Trap::NullReference,
        CastFailure => Trap::CastFailure,
        ArrayOutOfBounds => Trap::ArrayOutOfBounds,
        HeapMisaligned => Trap::UnalignedAtomic,
        AtomicWaitNonSharedMemory => Trap::WaitOnUnsharedMemory,
        other => panic!("{other}"),
    };
    Some(trap.into())
}
