//! The code that can run once a change has. The rest, such as a command's start-up, cannot be affected.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::calls::{Calls, Target, closure};
use crate::wasm::ir::{NodeId, Op};
use crate::wasm::module::{FuncId, Item, Module};

pub struct Later {
    /// What can be called afresh.
    called: FxHashSet<Target>,
    /// What is left of the functions that were running.
    rest: FxHashSet<(FuncId, NodeId)>,
}

impl Later {
    /// Gives nothing unless the module is a command. Other exports can be called in any order.
    pub fn than(nodes: &[(FuncId, NodeId)], module: &Module, calls: &Calls) -> Option<Later> {
        let functions = module.exports.values().filter(|item| matches!(item, Item::Function(_)));
        module.exported_function("_start")?;
        if functions.count() > 1 || module.start.is_some() {
            return None;
        }
        let add_next = |(function, node): (FuncId, NodeId), pending: &mut Vec<_>| {
            let (body, next) = (module.body(function), NodeId::new(node.index() + 1));
            let goes_on = body.nodes[node].op.falls_through() && body.nodes.is_valid(next);
            let successors = body.targets(node).iter().copied().chain(goes_on.then_some(next));
            pending.extend(successors.map(|node| (function, node)));
        };
        let running = calls.with_callers(nodes.iter().map(|(function, _)| *function));
        let unfinished = || running.iter().flat_map(|&target| calls.calls_to(target)).copied();
        let mut starts = nodes.to_vec();
        unfinished().for_each(|call| add_next(call, &mut starts));

        let mut rest = closure(starts, add_next);
        let called = calls.with_callees(rest.iter().filter_map(|&(function, node)| {
            match module.body(function).nodes[node].op {
                Op::Call { callee, .. } => Some(Target::of(module, callee)),
                _ => None,
            }
        }));
        rest.extend(unfinished());
        Some(Later { called, rest })
    }

    pub fn has(&self, function: FuncId, node: NodeId) -> bool {
        self.called.contains(&Target::Function(function)) || self.rest.contains(&(function, node))
    }
}
