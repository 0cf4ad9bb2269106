//! Which WebAssembly features are accepted, and what to say of a module that is invalid.

use wasmparser::{BinaryReaderError, WasmFeatures};

pub const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::EXCEPTIONS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::MEMORY64)
    .union(WasmFeatures::GC)
    .union(WasmFeatures::FUNCTION_REFERENCES);

pub(in crate::wasm) fn explain_invalid(error: &BinaryReaderError) -> String {
    match error.message().starts_with("unexpected end") {
        true => format!("it is cut short: the module goes on past byte {}", error.offset()),
        false => format!("it is not a valid module: {error}"),
    }
}
