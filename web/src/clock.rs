//! The interpreter with JavaScript's clock, so that `record` and `predict` can measure costs.

use std::sync::Arc;
use std::time::Duration;

use ripple_core::wasm::module::Module;
use ripple_interp::Limits;
use ripple_interp::engine::{Compiled, Effort, Engine, Interpreter};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    pub fn now() -> f64;
}

pub struct Clocked;

impl Engine for Clocked {
    fn compile(
        &self,
        module: &Arc<Module>,
        limits: Limits,
        effort: Effort,
    ) -> Option<Box<dyn Compiled>> {
        Interpreter.compile(module, limits, effort)
    }

    fn is_eager(&self) -> bool {
        Interpreter.is_eager()
    }

    /// Elapsed time, which is the nearest that a page has.
    fn cpu_time(&self) -> Option<Duration> {
        Some(Duration::from_secs_f64(now() / 1e3))
    }
}
