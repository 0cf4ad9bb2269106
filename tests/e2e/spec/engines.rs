//! The two ways to run a script, behind one face.

use std::fmt::Debug;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::suite::outputs::Ending;
use ripple_core::wasm::module::{FuncId, Module};
use ripple_interp::{Limits, Pair, Solo, Tracking, block_on};

pub type Names<'a> = &'a dyn Fn(&str) -> Option<usize>;

pub trait Engine {
    /// It has no memory yet, so the first module's takes the fast path.
    fn empty() -> Self;
    fn instantiate(&mut self, module: &Arc<Module>, names: Names<'_>) -> Result<usize, Ending>;
    fn invoke(&mut self, instance: usize, id: FuncId, args: &[u128]) -> Result<Vec<u128>, Ending>;
}

impl Engine for Solo {
    fn empty() -> Solo {
        Solo::new(&empty_module(), limits())
    }

    fn instantiate(&mut self, module: &Arc<Module>, names: Names<'_>) -> Result<usize, Ending> {
        self.link(module, names)
    }

    fn invoke(&mut self, instance: usize, id: FuncId, args: &[u128]) -> Result<Vec<u128>, Ending> {
        block_on(self.call(instance, id, args), || false).unwrap()
    }
}

impl Engine for Pair {
    fn empty() -> Pair {
        Pair::new(&against_itself(&empty_module()), limits(), Tracking::Always)
    }

    fn instantiate(&mut self, module: &Arc<Module>, names: Names<'_>) -> Result<usize, Ending> {
        agreed(self.link(&against_itself(module), names))
    }

    fn invoke(&mut self, instance: usize, id: FuncId, args: &[u128]) -> Result<Vec<u128>, Ending> {
        agreed(block_on(self.call(instance, Both::from_fn(|_| id), args), || false).unwrap())
    }
}

fn limits() -> Limits {
    Limits { memory: 1 << 32, ..Limits::default() }
}

fn empty_module() -> Arc<Module> {
    Arc::new(Module::load("empty", b"(module)".into()).unwrap())
}

fn against_itself(module: &Arc<Module>) -> Arc<Diff> {
    let diff = Diff::new(Both::from_fn(|_| module.clone()));
    assert!(diff.changes.is_empty(), "{} differs from itself", module.name);
    Arc::new(diff)
}

fn agreed<T: Debug + PartialEq>(sides: Both<T>) -> T {
    assert_eq!(sides.old, sides.new);
    sides.new
}
