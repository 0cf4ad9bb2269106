//! JavaScript's clock, so that `record` and `predict` can measure costs.

use std::time::Duration;

use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;
}

/// Stands in for CPU time, which a page cannot ask for.
pub fn elapsed() -> Option<Duration> {
    Some(Duration::from_secs_f64(now() / 1e3))
}
