//! CPU time, for benchmarks. Wall time would count whatever else the machine is doing.

use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

const REPEATS: usize = 3;

/// Seconds of CPU that some work takes, in this process and in those that it waits for.
pub fn cpu_seconds(work: impl FnOnce()) -> f64 {
    let now = || {
        let usages =
            [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN].map(|who| getrusage(who).unwrap());
        let micros =
            usages.map(|usage| (usage.user_time() + usage.system_time()).num_microseconds());
        Duration::from_micros((micros[0] + micros[1]) as u64)
    };
    let start = now();
    work();
    (now() - start).as_secs_f64()
}

/// The least of a few runs, since noise only ever adds.
pub fn least(mut measure: impl FnMut() -> f64) -> f64 {
    (0..REPEATS).map(|_| measure()).fold(f64::INFINITY, f64::min)
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
