//! The thread pool. It shares a job's tasks among threads, and hands their results back in order.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use ripple_interp::block_on;
use ripple_interp::engine::{Clock, Engine};
use ripple_interp::jobs::{Agenda, Tasks, Workers};

use super::interrupt::{self, is_interrupted};
use super::progress::{self, Progress};
use crate::options::EngineChoice;

/// How many threads work, the calling one included.
pub struct Threads(pub usize);

impl Workers for Threads {
    async fn for_each_task<State, Done: Send>(
        &self,
        tasks: Tasks<'_>,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        mut take: impl FnMut(usize, Done),
    ) -> bool {
        let count = tasks.count;
        let mut agenda = Indices { left: 0..count, taken: 0, take: &mut take };
        let after_gap = run(self.0.min(count), &mut agenda, Progress::of(tasks), prepare, work);
        let is_done = agenda.taken + after_gap.len() == count;
        after_gap.into_iter().for_each(|(index, done)| take(index, done));
        is_done
    }

    async fn follow<State, A: Agenda>(
        &self,
        agenda: &mut A,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, A::Task) -> A::Done + Sync,
    ) -> bool {
        run(self.0, agenda, Progress::open_ended(), prepare, work);
        !is_interrupted()
    }

    fn carry_on(&self) {
        interrupt::forget();
    }

    fn engine(&self) -> &'static dyn Engine {
        &EngineChoice::Auto
    }

    fn clock(&self) -> Clock {
        || cpu_time::ThreadTime::try_now().ok().map(|time| time.as_duration())
    }
}

/// Works until the agenda ends or Ctrl-C is pressed. Gives the results that the agenda did not get,
/// by the numbers of their tasks.
fn run<State, A: Agenda>(
    threads: usize,
    agenda: &mut A,
    progress: Progress<'_>,
    prepare: impl Fn() -> State + Sync,
    work: impl AsyncFn(&mut State, A::Task) -> A::Done + Sync,
) -> BTreeMap<usize, A::Done> {
    let (queue, (sender, results)) = (Queue::new(), mpsc::channel());
    let should_stop = || {
        progress.show_if_due();
        is_interrupted() || queue.is_closed()
    };
    let do_task = |state: &mut Option<State>, (number, task)| {
        progress.begin(number);
        let done = block_on(work(state.get_or_insert_with(&prepare), task), should_stop)?;
        progress.finish(number);
        sender.send((number, done)).ok()
    };
    let help = || {
        let (_closer, mut state) = (Closer(&queue), None);
        while queue.wait_for_task().and_then(|task| do_task(&mut state, task)).is_some() {}
    };

    let mut waiting = BTreeMap::new();
    std::thread::scope(|scope| {
        let _closer = Closer(&queue);
        (1..threads).for_each(|_| drop(scope.spawn(help)));
        let (mut state, mut posted, mut taken) = (None, 0, 0);
        while !is_interrupted() && !queue.is_closed() {
            while let Some(task) = agenda.next() {
                queue.push((posted, task));
                posted += 1;
            }
            progress.set_status(|| agenda.status());
            waiting.extend(results.try_iter());
            if let Some(done) = waiting.remove(&taken) {
                taken += 1;
                if agenda.take(done).is_break() {
                    break;
                }
            } else if taken == posted {
                break;
            } else if let Some(task) = queue.pop() {
                do_task(&mut state, task);
            } else {
                waiting.extend(results.recv_timeout(progress::DELAY));
            }
        }
    });
    interrupt::acknowledge();
    waiting.extend(results.try_iter());
    waiting
}

/// The agenda of a job whose tasks are all known at the start.
struct Indices<'a, Done> {
    left: Range<usize>,
    taken: usize,
    take: &'a mut dyn FnMut(usize, Done),
}

impl<Done: Send> Agenda for Indices<'_, Done> {
    type Task = usize;
    type Done = Done;

    fn next(&mut self) -> Option<usize> {
        self.left.next()
    }

    fn take(&mut self, done: Done) -> ControlFlow<()> {
        (self.take)(self.taken, done);
        self.taken += 1;
        ControlFlow::Continue(())
    }

    fn status(&self) -> String {
        String::new()
    }
}

/// The tasks that no thread has started.
struct Queue<Task> {
    tasks: Mutex<VecDeque<Task>>,
    changed: Condvar,
    is_closed: AtomicBool,
}

impl<Task> Queue<Task> {
    fn new() -> Queue<Task> {
        Queue { tasks: Mutex::default(), changed: Condvar::new(), is_closed: false.into() }
    }

    fn push(&self, task: Task) {
        let mut tasks = self.tasks();
        tasks.push_back(task);
        // Threads wait only while the queue is empty.
        if tasks.len() == 1 {
            self.changed.notify_all();
        }
    }

    fn pop(&self) -> Option<Task> {
        self.tasks().pop_front()
    }

    fn wait_for_task(&self) -> Option<Task> {
        let tasks = self.changed.wait_while(self.tasks(), |it| it.is_empty() && !self.is_closed());
        tasks.ok()?.pop_front()
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    fn tasks(&self) -> MutexGuard<'_, VecDeque<Task>> {
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stops all the threads once one of them leaves, even by a panic.
struct Closer<'a, Task>(&'a Queue<Task>);

impl<Task> Drop for Closer<'_, Task> {
    fn drop(&mut self) {
        let mut tasks = self.0.tasks();
        tasks.clear();
        self.0.is_closed.store(true, Ordering::Relaxed);
        self.0.changed.notify_all();
    }
}
