//! Which WebAssembly features are accepted, and what to tell the user about the others.

use wasmparser::{BinaryReaderError, Validator, WasmFeatures};

pub const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::EXCEPTIONS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::MEMORY64)
    .union(WasmFeatures::FUNCTION_REFERENCES);

/// Names the feature for whose sake a module is refused, if there is one.
pub(super) fn refused_feature(bytes: &[u8]) -> Option<String> {
    let cause = "it uses garbage-collected types (the GC proposal), which are not supported; \
                 build it for a target that keeps its objects in linear memory";
    let mut validator = Validator::new_with_features(FEATURES | WasmFeatures::GC);
    validator.validate_all(bytes).ok().map(|_| cause.to_owned())
}

pub(in crate::wasm) fn explain_invalid(error: &BinaryReaderError) -> String {
    match error.message().starts_with("unexpected end") {
        true => format!("it is cut short: the module goes on past byte {}", error.offset()),
        false => format!("it is not a valid module: {error}"),
    }
}
