//! Pairs the functions of two builds by name, and in order where names repeat or are missing.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Pairing;
use crate::Both;
use crate::module::{FuncId, Module};

pub(super) fn pair(modules: Both<&Module>) -> Pairing<FuncId> {
    let key = |module: &Module, function| {
        let import = module.functions[function].import.clone();
        let signature = import.as_ref().map(|_| module.signature(function).identity);
        (module.given_name(function).filter(|_| import.is_none()), import, signature)
    };
    let mut waiting = FxHashMap::<_, VecDeque<FuncId>>::default();
    for old in modules.old.functions.keys() {
        waiting.entry(key(modules.old, old)).or_default().push_back(old);
    }
    let mut pairing = Pairing::default();
    for new in modules.new.functions.keys() {
        if let Some(old) = waiting.get_mut(&key(modules.new, new)).and_then(VecDeque::pop_front) {
            pairing.insert(Both { old, new });
        }
    }
    pairing
}
