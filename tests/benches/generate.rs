//! How soon generation reveals each change from agreeing tests, beside block coverage alone.
//!
//! Any argument that is no flag picks the changes whose names hold it. `--O2` takes optimised subjects.

use std::path::PathBuf;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::augment::generate::Guidance;
use ripple_core::diff::Diff;
use ripple_core::suite::Suite;
use ripple_core::wasm::module::Module;
use ripple_interp::jobs::{self, InTurn, SearchOptions, SearchProgress};
use ripple_interp::{Limits, Solo, block_on};
use ripple_tests::subjects::{self, Level, POOL_SIZE};
use ripple_tests::timing::{cpu_time, geometric_mean};

const SEEDS: u32 = 10;
const SUITE_SIZE: usize = 10;
/// A search that takes longer counts as taking this long.
const SECONDS: f64 = 1.0;

fn main() {
    let filter = ripple_tests::bench_filter();
    let level = if std::env::args().any(|it| it == "--O2") { Level::O2 } else { Level::O0 };
    let (mut medians, mut searches, mut successes) = (Vec::new(), 0, 0);
    println!("| change | pool reveals | found | median ms | coverage alone: found | median ms |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for subject in subjects::ALL {
        for edit in subject.edits {
            let name = format!("{} {}", subject.name, edit.name);
            if !name.contains(&filter) {
                continue;
            }
            let diff = diff(subject.pair(edit, level));
            let mut solos = diff.modules.as_ref().map(|it| Solo::new(it, Limits::default()));
            let mut tests = subject.pool(POOL_SIZE);
            tests.retain(|test| solos.as_mut().map(|it| block_on(it.run(test), || false)).agree());
            let revealing = POOL_SIZE - tests.len();
            let is_rare = revealing * 50 < POOL_SIZE;

            print!("| {name} | {:.1}% |", 100.0 * revealing as f64 / POOL_SIZE as f64);
            let guidances = [Guidance::Full, Guidance::CoverageAlone];
            let measure = |&guidance| {
                // Each seed starts from other tests.
                let times = (0..SEEDS).zip(tests.chunks(SUITE_SIZE)).map(|(seed, tests)| {
                    let suite = Suite { name: name.clone(), tests: tests.to_vec() };
                    seconds_to_reveal(
                        &diff,
                        &suite,
                        SearchOptions { seed, runs: u32::MAX, guidance },
                    )
                });
                let times = Vec::from_iter(times);
                let found = times.iter().filter(|&&time| time < SECONDS).count();
                if guidance == Guidance::Full {
                    (searches, successes) = (searches + times.len(), successes + found);
                }
                let median = median(times);
                print!(" {found}/{SEEDS} | {:.0} |", median * 1e3);
                median
            };
            let times = Vec::from_iter(guidances[..1 + usize::from(is_rare)].iter().map(measure));
            println!("{}", if is_rare { "" } else { " | |" });
            medians.extend(is_rare.then(|| times[0] / times[1]));
        }
    }
    println!("\n{successes} of {searches} searches revealed their change within {SECONDS} s.");
    if !medians.is_empty() {
        println!(
            "On {} rare changes, CPU time as a share of coverage alone's: median {:.2}, geometric mean {:.2}, at most half on {}.",
            medians.len(),
            median(medians.clone()),
            geometric_mean(&medians),
            medians.iter().filter(|&&share| share <= 0.5).count()
        );
    }
}

fn diff(paths: [PathBuf; 2]) -> Arc<Diff> {
    let load = |path| Arc::new(Module::load("subject", std::fs::read(path).unwrap()).unwrap());
    let [old, new] = paths.map(load);
    Arc::new(Diff::new(Both { old, new }))
}

/// Counts probing and the run of the suite, and stops before shrinking.
fn seconds_to_reveal(diff: &Arc<Diff>, suite: &Suite, search: SearchOptions) -> f64 {
    let (start, time) = (cpu_time(), std::cell::Cell::new(None));
    let goes_on = |progress: SearchProgress| {
        let seconds = (cpu_time() - start).as_secs_f64().min(SECONDS);
        if progress.unrevealed < diff.changes.len() || seconds == SECONDS {
            time.set(Some(seconds));
        }
        time.get().is_none()
    };
    let workers = InTurn(|_, _| {});
    let job = jobs::generate(diff, suite, search, Limits::default(), &workers, goes_on);
    block_on(job, || time.get().is_some());
    time.get().unwrap()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
