//! wasmtime, the fast engine. It is set up to compute what the interpreter computes, and to give up
//! on a test before it reaches any of the interpreter's limits.

mod cache;
mod instance;
mod values;

use std::num::NonZeroUsize;
use std::sync::Arc;

use ripple_core::instrument::probes::Compilable;
use ripple_core::wasm::module::{MAX_WIDE_PAGES, Memory, Module, PAGE_BYTES};
use ripple_interp::Limits;
use ripple_interp::engine::{Compiled, Effort, Engine};
use wasmtime::{Config, Enabled, OperatorCost, PoolingAllocationConfig};

use super::interrupt;
use crate::options::EngineChoice;

/// A native frame holds at least a return address and a frame pointer.
const SMALLEST_FRAME: usize = 16;
/// Leaves room for the host on the smallest stack that a thread gets.
const LARGEST_STACK: usize = 512 << 10;
/// Clearing this much of a memory by hand is faster than having the system map it anew.
const RESIDENT_BYTES: usize = 4 * PAGE_BYTES as usize;
const LONGEST_TABLE: usize = 1 << 20;

impl Engine for EngineChoice {
    fn compile(
        &self,
        module: &Arc<Module>,
        limits: Limits,
        effort: Effort,
    ) -> Option<Box<dyn Compiled>> {
        let is_too_large = |it: &Memory| it.pages.is_wide && it.pages.initial > MAX_WIDE_PAGES;
        if *self == EngineChoice::Interp
            || module.memories.values().any(is_too_large)
            || module.needs_javascript()
        {
            return None;
        }
        let Compilable { bytes, has_vectors } = Compilable::new(module);
        let mut config = config(module, limits);
        let engine =
            wasmtime::Engine::new(config.cranelift_nan_canonicalization(has_vectors)).ok()?;
        let handle = engine.weak();
        interrupt::on_interrupt(move || {
            handle.upgrade().iter().for_each(|it| it.increment_epoch())
        });
        let code = interrupt::unless_interrupted(move || cache::compile(&engine, &bytes, effort))??;
        Some(Box::new(instance::CompiledModule::new(module, &code, limits).ok()?))
    }

    fn is_eager(&self) -> bool {
        *self != EngineChoice::Auto
    }
}

fn config(module: &Module, limits: Limits) -> Config {
    let mut config = Config::new();
    config
        .relaxed_simd_deterministic(true)
        .wasm_exceptions(true)
        .wasm_function_references(true)
        .wasm_gc(true)
        .consume_fuel(true)
        .epoch_interruption(true)
        .operator_cost(costs())
        .max_wasm_stack(
            (limits.call_depth as usize).saturating_mul(SMALLEST_FRAME).min(LARGEST_STACK),
        )
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .allocation_strategy(pool(module));
    config
}

/// No less than the interpreter's steps. It counts the label that a jump lands on, which wasmtime
/// skips, so the jump pays for it.
fn costs() -> OperatorCost {
    OperatorCost {
        Nop: 1,
        Drop: 1,
        Block: 1,
        Loop: 1,
        Else: 2,
        End: 1,
        Return: 1,
        Br: 2,
        BrIf: 2,
        BrTable: 2,
        If: 2,
        ..OperatorCost::default()
    }
}

/// A test that finds the pool empty is left to the interpreter.
fn pool(module: &Module) -> PoolingAllocationConfig {
    let instances = 2 * std::thread::available_parallelism().map_or(1, NonZeroUsize::get) as u32;
    let (memories, tables) = (module.memories.len() as u32, module.tables.len() as u32);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(instances)
        .total_gc_heaps(instances)
        .total_memories(instances * (memories + 1))
        .max_memories_per_module(memories.max(1))
        .total_tables(instances * tables)
        .max_tables_per_module(tables)
        .table_elements(LONGEST_TABLE)
        .max_core_instance_size(usize::MAX >> 1)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(RESIDENT_BYTES)
        .pagemap_scan(Enabled::Auto);
    pool
}
