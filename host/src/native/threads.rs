//! Shares a job's tests among threads, and shows progress once a run is long enough to need it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Once, mpsc};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ripple_interp::block_on;
use ripple_interp::engine::Engine;
use ripple_interp::jobs::{Agenda, Workers};

use super::is_interrupted;
use crate::options::EngineChoice;

pub const PROGRESS_DELAY: Duration = Duration::from_millis(400);

pub struct Threads(pub usize);

impl Workers for Threads {
    async fn for_each<State, Done: Send>(
        &self,
        count: usize,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, usize) -> Done + Sync,
        mut take: impl FnMut(usize, Done),
    ) -> bool {
        super::HAS_RUN_TESTS.store(true, Ordering::Relaxed);
        let (next, progress) = (AtomicUsize::new(0), Progress::new(count));
        let work_until_done = |deliver: &mut dyn FnMut(usize, Done)| {
            let mut state = None;
            let should_stop = || {
                progress.show_if_due();
                is_interrupted()
            };
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < count
                && let Some(done) =
                    block_on(work(state.get_or_insert_with(&prepare), index), should_stop)
            {
                progress.bar.inc(1);
                deliver(index, done);
            }
        };

        let (sender, receiver) = mpsc::channel();
        let (mut early, mut taken) = (BTreeMap::new(), 0);
        std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, self.0.min(count).saturating_sub(1)) {
                scope.spawn(move || {
                    work_until_done(&mut |index, done| drop(sender.send((index, done))))
                });
            }
            // This thread works too, and collects the others' results between its own tests.
            work_until_done(&mut |index, done| {
                early.extend(receiver.try_iter().chain([(index, done)]));
                while let Some(done) = early.remove(&taken) {
                    take(taken, done);
                    taken += 1;
                }
            });
            early.extend(receiver);
        });
        progress.bar.finish_and_clear();
        let is_done = taken + early.len() == count;
        early.into_iter().for_each(|(index, done)| take(index, done));
        is_done
    }

    async fn follow<State, A: Agenda>(
        &self,
        agenda: &mut A,
        prepare: impl Fn() -> State + Sync,
        work: impl AsyncFn(&mut State, A::Task) -> A::Done + Sync,
    ) -> bool {
        super::HAS_RUN_TESTS.store(true, Ordering::Relaxed);
        super::pipeline::follow(self.0, agenda, prepare, work)
    }

    fn carry_on(&self) {
        super::IS_INTERRUPTED.store(false, Ordering::Relaxed);
    }

    fn engine(&self) -> &'static dyn Engine {
        &EngineChoice::Auto
    }
}

struct Progress {
    bar: ProgressBar,
    start: Instant,
    shown: Once,
}

impl Progress {
    fn new(count: usize) -> Progress {
        let bar = ProgressBar::with_draw_target(Some(count as u64), ProgressDrawTarget::hidden());
        Progress { bar, start: Instant::now(), shown: Once::new() }
    }

    fn show_if_due(&self) {
        if !self.shown.is_completed() && self.start.elapsed() > PROGRESS_DELAY {
            self.shown.call_once(|| {
                let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} tests, {elapsed}");
                self.bar.set_style(style.expect("the template is valid"));
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
                self.bar.enable_steady_tick(PROGRESS_DELAY);
            });
        }
    }
}
