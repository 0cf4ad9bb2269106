//! Compares two modules, which the input holds on either side of a separator.

#![no_main]

use std::sync::Arc;

use ripple_core::{Both};
use ripple_core::diff::{Diff};
use ripple_core::wasm::module::{Module};
use ripple_core::diff::site::{Sites};

const SEPARATOR: &[u8] = b"--versus--";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(at) = bytes.windows(SEPARATOR.len()).position(|it| it == SEPARATOR) else { return };
    let parts = Both { old: &bytes[..at], new: &bytes[at + SEPARATOR.len()..] };
    let load = |side| Module::load("module", Vec::from(parts[side])).map(Arc::new);
    let Ok(modules) = Both::try_from_fn(load) else { return };

    let diff = Diff::new(modules);
    assert!(diff.changes.is_empty() || !parts.agree());
    for functions in diff.functions.iter() {
        let matched = diff.body_match(functions);
        matched.merged(Both::from_fn(|side| diff.modules[side].body(functions[side])));
        Sites::new(&diff, functions.map(Some), &matched);
    }
});
