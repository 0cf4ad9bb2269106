//! CPU time, for benchmarks. Wall time would count whatever else the machine is doing.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::command::{Finished, finish};

/// How many times each figure is measured.
fn repeats() -> usize {
    std::env::var("RIPPLE_REPEATS").map_or(3, |it| it.parse().expect("RIPPLE_REPEATS is a number"))
}

/// Seconds of CPU that some work takes, in this process and in those that it waits for.
pub fn cpu_seconds(work: impl FnOnce()) -> f64 {
    let start = cpu_time();
    work();
    (cpu_time() - start).as_secs_f64()
}

/// All that has been used so far.
pub fn cpu_time() -> Duration {
    let usages =
        [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN].map(|who| getrusage(who).unwrap());
    let micros = usages.map(|usage| (usage.user_time() + usage.system_time()).num_microseconds());
    Duration::from_micros((micros[0] + micros[1]) as u64)
}

/// The least of a few runs, since noise only ever adds.
pub fn least(mut measure: impl FnMut() -> f64) -> f64 {
    (0..repeats()).map(|_| measure()).fold(f64::INFINITY, f64::min)
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub peak_megabytes: f64,
}

/// What a command that succeeds costs: the least of a few runs, for each measure.
pub fn usage(command: &Command) -> Usage {
    let runs = Vec::from_iter((0..repeats()).map(|_| usage_once(command, Stdio::null()).0));
    let least = |measure: fn(&Usage) -> f64| runs.iter().map(measure).fold(f64::INFINITY, f64::min);
    Usage {
        cpu_seconds: least(|run| run.cpu_seconds),
        wall_seconds: least(|run| run.wall_seconds),
        peak_megabytes: least(|run| run.peak_megabytes),
    }
}

/// GNU time starts it, because a child's peak memory counts that of the process it was forked from.
pub fn usage_once(command: &Command, stdout: Stdio) -> (Usage, Finished) {
    let mut timed = Command::new("time");
    timed.args(["--format", "%M"]).arg(command.get_program()).args(command.get_args());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    timed.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    let (start, mut finished) = (Instant::now(), None);
    let cpu_seconds = cpu_seconds(|| finished = Some(finish(timed.stdout(stdout)).succeeded()));
    let (wall_seconds, finished) = (start.elapsed().as_secs_f64(), finished.unwrap());
    let kilobytes: f64 = finished.stderr.lines().last().unwrap().parse().unwrap();
    (Usage { cpu_seconds, wall_seconds, peak_megabytes: kilobytes / 1e3 }, finished)
}
