//! Shares an agenda's tasks among threads, and hands their results back in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use ripple_interp::block_on;
use ripple_interp::jobs::Agenda;

use super::is_interrupted;
use super::threads::PROGRESS_DELAY;

/// Says whether it was not interrupted.
pub fn follow<State, A: Agenda>(
    threads: usize,
    agenda: &mut A,
    prepare: impl Fn() -> State + Sync,
    work: impl AsyncFn(&mut State, A::Task) -> A::Done + Sync,
) -> bool {
    let ((post, tasks), (deliver, results)) = (mpsc::channel(), mpsc::channel());
    let (tasks, is_over) = (Mutex::new(tasks), AtomicBool::new(false));
    let should_stop = || is_interrupted() || is_over.load(Ordering::Relaxed);
    let run = |state: &mut Option<State>, (number, task): (u64, A::Task)| {
        if let Some(done) = block_on(work(state.get_or_insert_with(&prepare), task), should_stop) {
            drop(deliver.send((number, done)));
        }
    };
    let help = || {
        let mut state = None;
        std::iter::from_fn(|| tasks.lock().ok()?.recv().ok()).for_each(|it| run(&mut state, it));
    };

    std::thread::scope(|scope| {
        // The helpers end when this is dropped, on a panic too.
        let post = post;
        let helpers = Vec::from_iter((1..threads).map(|_| scope.spawn(help)));
        let (mut state, mut early, mut spinner) = (None, BTreeMap::new(), Spinner::new());
        let (mut posted, mut taken) = (0, 0);
        while !is_interrupted() && !helpers.iter().any(|helper| helper.is_finished()) {
            while let Some(task) = agenda.next() {
                drop(post.send((posted, task)));
                posted += 1;
            }
            spinner.update_if_due(|| agenda.status());
            early.extend(results.try_iter());
            if let Some(done) = early.remove(&taken) {
                taken += 1;
                if agenda.take(done).is_break() {
                    break;
                }
            } else if taken == posted {
                break;
            } else if let Some(task) = tasks.try_lock().ok().and_then(|it| it.try_recv().ok()) {
                run(&mut state, task);
            } else {
                early.extend(results.recv_timeout(PROGRESS_DELAY));
            }
        }
        is_over.store(true, Ordering::Relaxed);
    });
    !is_interrupted()
}

/// Appears once the work has gone on long enough to need it, and leaves nothing behind.
struct Spinner {
    bar: ProgressBar,
    updated: Instant,
}

impl Spinner {
    fn new() -> Spinner {
        let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}");
        let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        Spinner { bar, updated: Instant::now() }
    }

    fn update_if_due(&mut self, status: impl FnOnce() -> String) {
        if self.updated.elapsed() > PROGRESS_DELAY {
            self.updated = Instant::now();
            self.bar.set_message(status());
            self.bar.tick();
        }
    }
}
