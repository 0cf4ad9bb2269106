//! A line on the terminal that appears once work has gone on long enough to need it.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

pub const DELAY: Duration = Duration::from_millis(400);

/// It leaves nothing behind when it is dropped.
pub struct Progress {
    bar: ProgressBar,
    start: Instant,
    shown: Once,
}

impl Progress {
    pub fn of_tests(count: usize) -> Progress {
        Progress::new(Some(count as u64), "{wide_bar} {pos}/{len} tests, {elapsed}")
    }

    pub fn open_ended() -> Progress {
        Progress::new(None, "{spinner} {msg}, {elapsed}")
    }

    fn new(len: Option<u64>, template: &str) -> Progress {
        let bar = ProgressBar::with_draw_target(len, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        Progress { bar, start: Instant::now(), shown: Once::new() }
    }

    pub fn show_if_due(&self) {
        if !self.shown.is_completed() && self.start.elapsed() > DELAY {
            self.shown.call_once(|| {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
                self.bar.enable_steady_tick(DELAY);
            });
        }
    }

    pub fn advance(&self) {
        self.bar.inc(1);
    }

    pub fn set_status(&self, status: impl FnOnce() -> String) {
        if self.shown.is_completed() && !self.bar.is_hidden() {
            self.bar.set_message(status());
        }
    }
}
