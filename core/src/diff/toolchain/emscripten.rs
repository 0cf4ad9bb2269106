//! What Emscripten's optimiser does to a module. Other toolchains run it too, as `wasm-opt`.

use crate::Both;
use crate::diff::layout::{Layout, memory_bytes};
use crate::wasm::module::Module;

/// The most that an allocator sets aside for itself.
const BOOKKEEPING_BYTES: u64 = 128;

/// The minifier deals out the shortest names anew in each build, so they say little.
pub(in crate::diff) fn has_minified_exports(module: &Module) -> bool {
    module.text.is_none()
        && module.exports.len() > 2
        && module.exports.keys().all(|name| name.len() <= 2)
}

/// Two neighbouring stores, as of a value's address and its formatter's slot, may become one.
pub(in crate::diff) fn packed_halves(number: u64) -> Option<[u64; 2]> {
    (number >> 32 != 0).then_some([number & u64::from(u32::MAX), number >> 32])
}

/// The subtraction by which an allocator finds the room after the static data is folded.
pub(super) fn is_size_of_heap(layouts: Both<&Layout>, heap: Both<u64>, sizes: Both<u64>) -> bool {
    let spare = Both::from_fn(|side| {
        memory_bytes(&layouts[side].module).wrapping_sub(heap[side]).wrapping_sub(sizes[side])
            as i64
    });
    spare.agree() && spare.old.unsigned_abs() <= BOOKKEEPING_BYTES
}
