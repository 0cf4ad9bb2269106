//! Times `record` beside wasmtime without probes and beside gcov, and `select` on a large suite. An
//! argument keeps only the parts whose names contain it.

use std::path::Path;

use ripple_tests::command::run_natively;
use ripple_tests::subjects::{self, Level};
use ripple_tests::timing::{cpu_seconds, geometric_mean, least};
use ripple_tests::workloads::{self, ENOUGH_STEPS, Workload};
use ripple_tests::{build_folder, ripple};

/// Loading would be much of a shorter test.
const LONGER: u32 = 8;
const SMALL_TESTS: usize = 5_000;
const LARGE_SUITE: usize = 100_000;

fn main() {
    let filter = ripple_tests::bench_filter();
    let parts: [(&str, fn()); 3] =
        [("long", long_tests), ("small", small_tests), ("large", large_suite)];
    parts.into_iter().filter(|(name, _)| name.contains(&filter)).for_each(|(_, part)| part());
}

fn time(work: impl Fn()) -> f64 {
    least(|| cpu_seconds(&work))
}

fn record(module: &Path, suite: &Path, engine: &str) -> std::path::PathBuf {
    let coverage = build_folder("selection").join("coverage");
    ripple!(
        "record",
        module,
        "--tests",
        suite,
        "-o",
        coverage,
        "--engine",
        engine,
        "--max-steps",
        ENOUGH_STEPS
    )
    .succeeded();
    coverage
}

fn long_tests() {
    println!("| workload | `run` | `record` | ratio |\n| --- | ---: | ---: | ---: |");
    let ratios = workloads::all().into_iter().map(|workload| {
        let workload = Workload { rounds: workload.rounds * LONGER, ..workload };
        let (module, suite) = (workload.module(None), workload.suite());
        let run = time(|| {
            drop(
                ripple!(
                    "run",
                    module,
                    "--tests",
                    suite,
                    "--engine",
                    "wasmtime",
                    "--max-steps",
                    ENOUGH_STEPS
                )
                .succeeded(),
            )
        });
        let recording = time(|| drop(record(&module, &suite, "wasmtime")));
        println!(
            "| {} | {run:.3} s | {recording:.3} s | {:.2} |",
            workload.name(),
            recording / run
        );
        recording / run
    });
    println!("| **geometric mean** | | | {:.2} |\n", geometric_mean(&ratios.collect::<Vec<_>>()));
}

fn small_tests() {
    println!(
        "| subject | gcov | `record` | ratio | first time | ratio |\n| --- | ---: | ---: | ---: | ---: | ---: |"
    );
    for subject in subjects::ALL {
        let (native, tests) = (subject.native_with_gcov(None), subject.pool(SMALL_TESTS));
        let gcov = cpu_seconds(|| run_natively(&native, &tests));
        let (module, suite) = (subject.module(None, Level::O0), subject.pool_file(SMALL_TESTS));
        let cached = time(|| drop(record(&module, &suite, "auto")));
        let first = time(|| {
            std::fs::remove_dir_all(build_folder("cache")).unwrap();
            record(&module, &suite, "auto");
        });
        let name = subject.name;
        println!(
            "| {name} | {gcov:.2} s | {cached:.2} s | {:.2} | {first:.2} s | {:.2} |",
            cached / gcov,
            first / gcov
        );
    }
    println!();
}

fn large_suite() {
    let subject = &subjects::LEXER;
    let ([old, new], suite) =
        (subject.pair(&subject.edits[0], Level::O0), subject.pool_file(LARGE_SUITE));
    let coverage = record(&old, &suite, "auto");
    let seconds = time(|| drop(ripple!("select", coverage, new, "--tests", suite).succeeded()));
    let megabytes = coverage.metadata().unwrap().len() as f64 / 1e6;
    println!("`select` on {LARGE_SUITE} tests: {seconds:.2} s, from {megabytes:.1} MB of coverage");
}
