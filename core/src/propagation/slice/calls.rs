//! Who can call whom. An indirect call can reach every referenced function that has its signature.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::wasm::ir::{Callee, NodeId, Op};
use crate::wasm::module::{ConstOp, FuncId, Module};

/// A signature stands between indirect calls and their functions, so that edges add and do not multiply.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Function(FuncId),
    Signature(u64),
}

#[derive(Default)]
pub struct Calls {
    callers: FxHashMap<Target, Vec<(FuncId, NodeId)>>,
    callees: FxHashMap<Target, Vec<Target>>,
    /// The signature of each function that a table or a reference can hold.
    pub referenced: FxHashMap<FuncId, Target>,
}

impl Target {
    pub fn of(module: &Module, callee: Callee) -> Target {
        match callee {
            Callee::Direct(function) => Target::Function(function),
            Callee::Table(_, ty) | Callee::Reference(ty) => {
                Target::Signature(module.signatures[ty].identity)
            }
        }
    }
}

impl Calls {
    pub fn new(module: &Module) -> Calls {
        let mut calls = Calls::default();
        for op in module.initial_values().flat_map(|expression| &expression.0) {
            if let ConstOp::Function(function) = *op {
                calls.refer_to(module, function);
            }
        }
        for function in module.functions.keys() {
            for (id, node) in &module.body(function).nodes {
                match node.op {
                    Op::RefFunc(referenced) => calls.refer_to(module, referenced),
                    Op::Call { callee, .. } => {
                        let target = Target::of(module, callee);
                        calls.callers.entry(target).or_default().push((function, id));
                        calls.callees.entry(Target::Function(function)).or_default().push(target);
                    }
                    _ => {}
                }
            }
        }
        calls
    }

    fn refer_to(&mut self, module: &Module, function: FuncId) {
        let signature = Target::Signature(module.signature(function).identity);
        if self.referenced.insert(function, signature).is_none() {
            self.callees.entry(signature).or_default().push(Target::Function(function));
        }
    }

    pub fn calls_to(&self, target: Target) -> &[(FuncId, NodeId)] {
        self.callers.get(&target).map_or(&[], Vec::as_slice)
    }

    pub fn that_can_call(&self, function: FuncId) -> impl Iterator<Item = (FuncId, NodeId)> {
        let targets = [Some(Target::Function(function)), self.referenced.get(&function).copied()];
        targets.into_iter().flatten().flat_map(|target| self.calls_to(target)).copied()
    }

    /// The functions, and all that can be on the stack beneath them.
    pub fn with_callers(&self, functions: impl IntoIterator<Item = FuncId>) -> FxHashSet<Target> {
        closure(functions.into_iter().map(Target::Function), |target, pending| {
            pending.extend(self.calls_to(target).iter().map(|call| Target::Function(call.0)));
            if let Target::Function(function) = target {
                pending.extend(self.referenced.get(&function));
            }
        })
    }

    /// The targets, and all that can run while they do.
    pub fn with_callees(&self, targets: impl IntoIterator<Item = Target>) -> FxHashSet<Target> {
        closure(targets, |target, pending| {
            pending.extend(self.callees.get(&target).into_iter().flatten());
        })
    }
}

/// Everything that `add_next` leads to from the starts, and those too.
pub fn closure<T: Copy + Eq + std::hash::Hash>(
    starts: impl IntoIterator<Item = T>,
    mut add_next: impl FnMut(T, &mut Vec<T>),
) -> FxHashSet<T> {
    let mut found = FxHashSet::default();
    let mut pending = Vec::from_iter(starts);
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            add_next(item, &mut pending);
        }
    }
    found
}
