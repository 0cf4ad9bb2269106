//! Several linked instances, called one function at a time, as a `.wast` script does.

use std::sync::Arc;

use ripple_core::diff::Diff;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Limit};
use ripple_core::wasm::module::FuncId;
use ripple_core::{Both, Side};

use super::Pair;
use super::labels::Label;
use crate::sandbox::Invocation;

impl Pair {
    /// The counterpart of [`Solo::link`](crate::Solo::link).
    pub fn link(
        &mut self,
        diff: &Arc<Diff>,
        instance_named: impl Fn(&str) -> Option<usize>,
    ) -> Both<Result<usize, Ending>> {
        self.diffs.push(diff.clone());
        Both::from_fn(|side| {
            let instance = self.machines[side].add(&diff.modules[side], &instance_named);
            self.machines[side].begin(instance, &Test::default()).map(|()| instance)
        })
    }

    /// The counterpart of [`Solo::call`](crate::Solo::call).
    pub async fn call(
        &mut self,
        instance: usize,
        functions: Both<FuncId>,
        args: &[u128],
    ) -> Both<Result<Vec<u128>, Ending>> {
        for side in Side::BOTH {
            let invocation = Invocation { function: Some(functions[side]), args: args.to_vec() };
            self.machines[side].invoke(instance, &invocation);
        }
        if self.run_call(Label::NONE).await.is_err() {
            self.endings = Both::from_fn(|_| Some(Limit::Runaway.into()));
        }
        Both::from_fn(|side| match self.endings[side].take() {
            Some(ending) => Err(ending),
            None => Ok(self.machines[side].results(instance, functions[side])),
        })
    }
}
