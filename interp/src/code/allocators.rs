//! Knows the functions of an allocator by their names, so that a side-by-side run can leave their
//! insides untracked and learn which heap blocks there are.

use ripple_core::diff::{Diff, State};
use ripple_core::wasm::ir::{Callee, Op};
use ripple_core::wasm::module::{FuncId, Module};
use ripple_core::{Both, Side};
use rustc_hash::FxHashSet;

/// What a function does. The numbers are positions among its parameters.
#[derive(Clone, Copy, PartialEq)]
pub enum Allocator {
    Allocate {
        size: u8,
        is_zeroed: bool,
    },
    /// The first two parameters are a count and a size.
    AllocateArray,
    /// Of the block that the first parameter points to, as with `Free`.
    Resize {
        size: u8,
    },
    Free,
}

impl Allocator {
    /// Gives nothing where a test could meet a change inside the function.
    pub fn of(diff: &Diff, functions: Both<FuncId>) -> Option<Allocator> {
        let kinds = Both::from_fn(|side| by_name(&diff.modules[side], functions[side]));
        kinds.new.filter(|_| kinds.agree() && is_unchanged(diff, functions.new))
    }
}

fn by_name(module: &Module, function: FuncId) -> Option<Allocator> {
    let declared = &module.functions[function];
    let name = declared.symbol.as_deref().or(declared.export.as_deref())?;
    // Rust's names end a longer symbol, and Emscripten's have a prefix.
    let name = name.rfind("__rust_").map_or(name, |start| &name[start..]);
    let name = name.trim_start_matches("emscripten_builtin_").trim_start_matches("dl");
    let (kind, param_count) = match name {
        "malloc" => (Allocator::Allocate { size: 0, is_zeroed: false }, 1),
        "aligned_alloc" => (Allocator::Allocate { size: 1, is_zeroed: false }, 2),
        "calloc" => (Allocator::AllocateArray, 2),
        "realloc" => (Allocator::Resize { size: 1 }, 2),
        "free" => (Allocator::Free, 1),
        "__rust_alloc" => (Allocator::Allocate { size: 0, is_zeroed: false }, 2),
        "__rust_alloc_zeroed" => (Allocator::Allocate { size: 0, is_zeroed: true }, 2),
        "__rust_realloc" => (Allocator::Resize { size: 3 }, 4),
        "__rust_dealloc" => (Allocator::Free, 3),
        _ => return None,
    };
    let signature = module.signature(function);
    let fits = signature.params == vec![module.pointer_type(); param_count]
        && signature.results == vec![module.pointer_type(); usize::from(kind != Allocator::Free)];
    (fits && declared.import.is_none() && module.memories.len() == 1).then_some(kind)
}

/// Whether all that the new build's function calls is library code that is as it was.
fn is_unchanged(diff: &Diff, function: FuncId) -> bool {
    let module = &diff.modules.new;
    // Without source lines, nothing says that changed data is not the allocator's.
    let has_lines = module.has_source_lines() && module.text.is_none();
    let mut states = diff.seeds.old.iter().chain(&diff.seeds.new).map(|seed| &seed.state);
    if states.any(|state| !has_lines || matches!(state, State::MemorySize(_))) {
        return false;
    }
    let (mut pending, mut seen) = (vec![function], FxHashSet::default());
    while let Some(function) = pending.pop() {
        let is_own = has_lines && diff.own_code.new.has_function(module, function);
        if is_own || diff.is_edited(Side::New, function) {
            return false;
        }
        let callees = module.body(function).nodes.values().filter_map(|node| match node.op {
            Op::Call { callee: Callee::Direct(callee), .. } => Some(callee),
            _ => None,
        });
        pending.extend(callees.filter(|&callee| seen.insert(callee)));
    }
    true
}
