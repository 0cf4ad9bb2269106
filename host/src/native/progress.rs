//! Shows progress once work has gone on long enough to need it: as a bar on a terminal, and as a
//! line now and then in a log.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread::Scope;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use ripple_core::suite::Test;

use super::Native;
use crate::{System, render};

pub const DELAY: Duration = Duration::from_millis(400);
const LOG_INTERVAL: Duration = Duration::from_secs(20);

/// It leaves nothing behind when it is dropped.
pub struct Progress<'a> {
    bar: ProgressBar,
    start: Instant,
    shown: Once,
    /// By the number of the task, if tasks are tests.
    tests: &'a [Test],
    /// When each task that is running began.
    running: Mutex<BTreeMap<usize, Instant>>,
}

impl<'a> Progress<'a> {
    pub fn of_tests(count: usize, tests: &'a [Test]) -> Progress<'a> {
        Progress::new(Some(count as u64), "{wide_bar} {pos}/{len} tests, {elapsed}", tests)
    }

    pub fn open_ended() -> Progress<'a> {
        Progress::new(None, "{spinner} {msg}, {elapsed}", &[])
    }

    fn new(len: Option<u64>, template: &str, tests: &'a [Test]) -> Progress<'a> {
        let bar = ProgressBar::with_draw_target(len, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        Progress {
            bar,
            start: Instant::now(),
            shown: Once::new(),
            tests,
            running: Mutex::default(),
        }
    }

    pub fn show_if_due(&self) {
        if !self.shown.is_completed() && self.start.elapsed() > DELAY {
            self.shown.call_once(|| {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
                self.bar.enable_steady_tick(DELAY);
            });
        }
    }

    pub fn begin(&self, task: usize) {
        self.running().insert(task, Instant::now());
    }

    pub fn finish(&self, task: usize) {
        self.running().remove(&task);
        self.bar.inc(1);
    }

    /// Prints lines until what it gives is dropped. It takes a thread, as compiled tests never pause.
    pub fn log_in<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> mpsc::Sender<()> {
        let (sender, receiver) = mpsc::channel();
        if !std::io::stderr().is_terminal() {
            scope.spawn(move || {
                while receiver.recv_timeout(LOG_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    Native.print_error(&render::without_ci_commands(&self.line()));
                }
            });
        }
        sender
    }

    fn line(&self) -> String {
        let all = self.bar.length().map(|all| format!(" of {all}")).unwrap_or_default();
        let slowest = self.running().first_key_value().and_then(|(&task, start)| {
            let name = self.tests.get(task)?.name.escape_debug();
            Some(format!("; `{name}` has run for {} s", start.elapsed().as_secs()))
        });
        let (done, seconds) = (self.bar.position(), self.start.elapsed().as_secs());
        format!("{done}{all} tests done after {seconds} s{}\n", slowest.unwrap_or_default())
    }

    fn running(&self) -> MutexGuard<'_, BTreeMap<usize, Instant>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_status(&self, status: impl FnOnce() -> String) {
        if self.shown.is_completed() && !self.bar.is_hidden() {
            self.bar.set_message(status());
        }
    }
}
