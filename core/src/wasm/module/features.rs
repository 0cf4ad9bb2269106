//! Which WebAssembly features are accepted, and what to tell the user about the others.

use wasmparser::{BinaryReaderError, Parser, Validator, WasmFeatures};

pub const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::EXCEPTIONS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::FUNCTION_REFERENCES);

const REFUSED: [(WasmFeatures, &str); 3] = [
    (
        WasmFeatures::MEMORY64,
        "it uses memory64, which is not supported; build it for a wasm32 target",
    ),
    (
        WasmFeatures::GC,
        "it uses garbage-collected types (the GC proposal), which are not supported; \
         build it for a target that keeps its objects in linear memory",
    ),
    (
        WasmFeatures::GC.union(WasmFeatures::MEMORY64),
        "it uses GC and memory64, which are not supported; \
         build it for a wasm32 target that keeps its objects in linear memory",
    ),
];

/// Says why validation failed, naming the feature where one is the cause.
pub(super) fn explain_invalid(bytes: &[u8], error: &BinaryReaderError) -> String {
    if Parser::is_component(bytes) {
        return "it is a component, and only core modules are supported; build it for \
                wasm32-wasip1, or take its module out with `wasm-tools component unbundle`"
            .to_owned();
    }
    let is_valid_with =
        |extra| Validator::new_with_features(FEATURES | extra).validate_all(bytes).is_ok();
    match REFUSED.iter().find(|(feature, _)| is_valid_with(*feature)) {
        Some((_, advice)) => (*advice).to_owned(),
        None if error.message().starts_with("unexpected end") => {
            format!("it is cut short: the module goes on past byte {}", error.offset())
        }
        None => format!("it is not a valid module: {error}"),
    }
}
