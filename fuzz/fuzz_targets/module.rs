//! Loads a module, lifts every body, and asks its debug information about every node.

#![no_main]

use ripple_core::{Side};
use ripple_core::wasm::module::{Module};
use ripple_core::diff::site::{OwnCode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::load("module", bytes.to_vec()) else { return };
    let own_code = OwnCode::new(&module);
    module.stack_pointer();
    module.variable_at(1024);
    for function in module.functions.keys() {
        module.function_name(function);
        own_code.sites(&module, Side::New, function);
        for node in module.body(function).nodes.keys() {
            for frame in module.frames(function, node) {
                module.path(frame.file);
            }
        }
    }
});
