//! How a job's tests are shared out. The job says what to do, and its caller says on what.

use crate::engine::{Engine, Interpreter};
use crate::pause;

pub trait Workers {
    /// Does `work` for each index below `count`, and hands the results to `take` in order. Each
    /// worker keeps one state from `prepare`. Says whether all of the work was done.
    fn for_each<State, Done: Send>(
        &self,
        count: usize,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        take: impl FnMut(usize, Done),
    ) -> impl Future<Output = bool>;

    /// What runs a build by itself.
    fn engine(&self) -> &'static dyn Engine {
        &Interpreter
    }
}

/// The same workers with another engine.
pub struct WithEngine<Inner>(pub Inner, pub &'static dyn Engine);

impl<Inner: Workers> Workers for WithEngine<Inner> {
    fn for_each<State, Done: Send>(
        &self,
        count: usize,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        take: impl FnMut(usize, Done),
    ) -> impl Future<Output = bool> {
        self.0.for_each(count, prepare, work, take)
    }

    fn engine(&self) -> &'static dyn Engine {
        self.1
    }
}

/// One worker, on the thread that polls the job. It reports how many of how many are done.
pub struct InTurn<Progress: Fn(usize, usize)>(pub Progress);

impl<Progress: Fn(usize, usize)> Workers for InTurn<Progress> {
    async fn for_each<State, Done: Send>(
        &self,
        count: usize,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        mut take: impl FnMut(usize, Done),
    ) -> bool {
        let mut state = prepare();
        for index in 0..count {
            take(index, work(&mut state, index).await);
            self.0(index + 1, count);
            pause().await;
        }
        true
    }
}
