//! The source lines of a module that is another with a few instructions replaced or inserted.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{DebugInfo, SourceFile};
use crate::wasm::module::{FuncId, Module};

/// The original's bytes that each edit of a function replaced, and how many took their place. Sorted.
pub type Edits = BTreeMap<FuncId, Vec<(Range<usize>, usize)>>;

pub(super) struct Patched {
    pub original: Arc<Module>,
    edits: Edits,
}

impl Module {
    /// Takes the names and lines of the module that this one was made from, by adding items and by
    /// these edits. New code has the line of what it replaces or precedes.
    pub(crate) fn borrow_sources(&mut self, original: &Arc<Module>, edits: Edits) {
        for (function, known) in self.functions.values_mut().zip(original.functions.values()) {
            (function.symbol, function.named_locals) =
                (known.symbol.clone(), known.named_locals.clone());
        }
        self.globals
            .values_mut()
            .zip(original.globals.values())
            .for_each(|(it, known)| it.symbol = known.symbol.clone());
        self.data
            .values_mut()
            .zip(original.data.values())
            .for_each(|(it, known)| it.symbol = known.symbol.clone());
        let files = original.debug_info().files.values().map(SourceFile::clone).collect();
        let patched = Some(Patched { original: original.clone(), edits });
        *self.debug_info_mut() = DebugInfo { files, patched, ..DebugInfo::default() };
    }
}

impl Patched {
    /// The offset in the original. Nothing for an added function.
    pub fn original_offset(&self, module: &Module, offset: u32) -> Option<u32> {
        let functions = module.functions.values().as_slice();
        let function =
            FuncId::from_u32(functions.partition_point(|it| it.code.end <= offset as usize) as u32);
        let start = self.original.functions.get(function)?.code.start;
        let mut offset =
            (offset as usize + start).checked_sub(module.functions[function].code.start)?;
        for (replaced, length) in self.edits.get(&function).into_iter().flatten() {
            match offset.checked_sub(replaced.start) {
                Some(past) if past >= *length => offset = offset - length + replaced.len(),
                Some(_) => return Some(replaced.start as u32),
                None => break,
            }
        }
        Some(offset as u32)
    }
}
