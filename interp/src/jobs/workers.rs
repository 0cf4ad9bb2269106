//! How a job's tests are shared out. The job says what to do, and its caller says on what.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use ripple_core::suite::Test;

use crate::engine::{Clock, Engine, Interpreter, NO_CLOCK};
use crate::pause;

/// What a person who waits is told about a job's tasks.
pub struct Tasks<'a> {
    pub count: usize,
    /// What they are, in the plural.
    pub noun: &'static str,
    pub name: &'a (dyn Fn(usize) -> Option<&'a str> + Sync),
}

pub trait Workers: Sized {
    /// Does `work` for the index of each task, and hands the results to `take` in order. Each
    /// worker keeps one state from `prepare`. Says whether all of the work was done.
    fn for_each_task<State, Done: Send>(
        &self,
        tasks: Tasks<'_>,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        take: impl FnMut(usize, Done),
    ) -> impl Future<Output = bool>;

    /// The same for tests that need not be named.
    fn for_each<State, Done: Send>(
        &self,
        count: usize,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        take: impl FnMut(usize, Done),
    ) -> impl Future<Output = bool> {
        self.for_each_task(Tasks { count, noun: "tests", name: &|_| None }, prepare, work, take)
    }

    /// The same for the tests of a suite.
    fn for_each_test<State, Done: Send>(
        &self,
        tests: &[Test],
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        take: impl FnMut(usize, Done),
    ) -> impl Future<Output = bool> {
        async move {
            let name = |index: usize| Some(tests[index].name.as_str());
            let tasks = Tasks { count: tests.len(), noun: "tests", name: &name };
            self.for_each_task(tasks, prepare, work, take).await
        }
    }

    /// The same for tasks that depend on earlier results. Says whether it was not interrupted.
    fn follow<State, A: Agenda>(
        &self,
        agenda: &mut A,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, A::Task) -> A::Done + Sync,
    ) -> impl Future<Output = bool> {
        async move {
            let (mut state, mut tasks) = (prepare(), VecDeque::new());
            loop {
                tasks.extend(std::iter::from_fn(|| agenda.next()));
                let Some(task) = tasks.pop_front() else { return true };
                if agenda.take(work(&mut state, task).await).is_break() {
                    return true;
                }
                pause().await;
            }
        }
    }

    /// Takes work again after an interruption, so that a job can finish with what it has.
    fn carry_on(&self) {}

    /// What runs a build by itself.
    fn engine(&self) -> &'static dyn Engine {
        &Interpreter
    }

    /// What times a test.
    fn clock(&self) -> Clock {
        NO_CLOCK
    }

    fn with_engine(self, engine: &'static dyn Engine) -> Configured<Self> {
        Configured { engine, clock: self.clock(), inner: self }
    }

    fn with_clock(self, clock: Clock) -> Configured<Self> {
        Configured { engine: self.engine(), clock, inner: self }
    }
}

/// Tasks that are thought up as results come in.
///
/// It is asked for all the tasks that it has, given the oldest result, asked again, and so on. It
/// therefore sees the same however many workers there are.
pub trait Agenda {
    type Task: Send;
    type Done: Send;

    fn next(&mut self) -> Option<Self::Task>;

    /// A break drops the tasks that are still out.
    fn take(&mut self, done: Self::Done) -> ControlFlow<()>;

    /// How far it is, for a person who waits.
    fn status(&self) -> String;
}

/// The same workers with another engine or clock.
pub struct Configured<Inner> {
    inner: Inner,
    engine: &'static dyn Engine,
    clock: Clock,
}

impl<Inner: Workers> Workers for Configured<Inner> {
    fn for_each_task<State, Done: Send>(
        &self,
        tasks: Tasks<'_>,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        take: impl FnMut(usize, Done),
    ) -> impl Future<Output = bool> {
        self.inner.for_each_task(tasks, prepare, work, take)
    }

    fn follow<State, A: Agenda>(
        &self,
        agenda: &mut A,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, A::Task) -> A::Done + Sync,
    ) -> impl Future<Output = bool> {
        self.inner.follow(agenda, prepare, work)
    }

    fn carry_on(&self) {
        self.inner.carry_on()
    }

    fn engine(&self) -> &'static dyn Engine {
        self.engine
    }

    fn clock(&self) -> Clock {
        self.clock
    }
}

/// One worker, on the thread that polls the job. It reports how many of how many are done.
pub struct InTurn<Progress: Fn(usize, usize)>(pub Progress);

impl<Progress: Fn(usize, usize)> Workers for InTurn<Progress> {
    async fn for_each_task<State, Done: Send>(
        &self,
        Tasks { count, .. }: Tasks<'_>,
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
