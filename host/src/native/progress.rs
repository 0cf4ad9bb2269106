//! Shows progress once work has gone on long enough to need it: as a bar on a terminal, and as a
//! line now and then in a log.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use ripple_interp::jobs::Tasks;

use super::Native;
use crate::{System, render};

pub const DELAY: Duration = Duration::from_millis(400);
const LOG_INTERVAL: Duration = Duration::from_secs(20);

/// Nothing between runs of tasks.
static STAGE: Mutex<Option<Stage>> = Mutex::new(None);

/// It leaves nothing behind when it is dropped.
pub struct Progress<'a> {
    bar: ProgressBar,
    start: Instant,
    shown: Once,
    name: &'a (dyn Fn(usize) -> Option<&'a str> + Sync),
}

/// What the log says of the tasks that are being run.
struct Stage {
    bar: ProgressBar,
    noun: &'static str,
    /// The name of each task that is running, and when it began.
    running: BTreeMap<usize, (String, Instant)>,
}

/// Prints lines for as long as the command runs. One clock serves all stages, since a workspace's
/// many short ones can add up to a long silence.
pub fn start_log() {
    if !std::io::stderr().is_terminal() {
        let start = Instant::now();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(LOG_INTERVAL);
                let line = line(stage().as_ref(), start.elapsed());
                Native.print_error(&render::without_ci_commands(&line));
            }
        });
    }
}

fn line(stage: Option<&Stage>, elapsed: Duration) -> String {
    let seconds = elapsed.as_secs();
    let Some(Stage { bar, noun, running }) = stage else {
        return format!("still working after {seconds} s\n");
    };
    let all = bar.length().map(|all| format!(" of {all}")).unwrap_or_default();
    let slowest = running.values().next().map(|(name, start)| {
        format!("; `{}` has run for {} s", name.escape_debug(), start.elapsed().as_secs())
    });
    format!(
        "{}{all} {noun} done after {seconds} s{}\n",
        bar.position(),
        slowest.unwrap_or_default()
    )
}

fn stage() -> MutexGuard<'static, Option<Stage>> {
    STAGE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Progress<'a> {
    pub fn of(tasks: Tasks<'a>) -> Progress<'a> {
        let template = format!("{{wide_bar}} {{pos}}/{{len}} {}, {{elapsed}}", tasks.noun);
        Progress::new(Some(tasks.count as u64), &template, tasks)
    }

    pub fn open_ended() -> Progress<'a> {
        let tasks = Tasks { count: 0, noun: "tests", name: &|_| None };
        Progress::new(None, "{spinner} {msg}, {elapsed}", tasks)
    }

    fn new(len: Option<u64>, template: &str, Tasks { noun, name, .. }: Tasks<'a>) -> Progress<'a> {
        let bar = ProgressBar::with_draw_target(len, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        *stage() = Some(Stage { bar: bar.clone(), noun, running: BTreeMap::new() });
        Progress { bar, start: Instant::now(), shown: Once::new(), name }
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
        if let Some(name) = (self.name)(task)
            && let Some(stage) = &mut *stage()
        {
            stage.running.insert(task, (name.to_owned(), Instant::now()));
        }
    }

    pub fn finish(&self, task: usize) {
        stage().iter_mut().for_each(|stage| _ = stage.running.remove(&task));
        self.bar.inc(1);
    }

    pub fn set_status(&self, status: impl FnOnce() -> String) {
        if self.shown.is_completed() && !self.bar.is_hidden() {
            self.bar.set_message(status());
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        *stage() = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_names_the_task_that_has_run_longest() {
        let said = || line(stage().as_ref(), Duration::from_secs(40));
        let name = |index: usize| Some(["quick", "slow\n::error::", "later"][index]);
        let progress = Progress::of(Tasks { count: 3, noun: "mutants", name: &name });
        (0..3).for_each(|task| progress.begin(task));
        progress.finish(0);
        let start = r"1 of 3 mutants done after 40 s; `slow\n::error::` has run for ";
        assert!(said().starts_with(start), "{}", said());
        drop(progress);
        assert_eq!(said(), "still working after 40 s\n");
    }
}
