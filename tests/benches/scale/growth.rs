//! Makes one part of a job ten times as large, and times each command that has such a part.

use ripple_tests::command::finish;
use ripple_tests::scratch::Scratch;
use ripple_tests::timing::usage;
use ripple_tests::toolchain::clang;
use ripple_tests::workloads::shared_cells;
use serde_json::json;

const CHECK: &str = "check old new --tests suite";
const HTML: &str = "check old new --tests suite --html report.html";
const EXPLAIN: &str = "explain old new --tests suite --test 0";
const RECORD: &str = "record old --tests suite -o coverage";
const SELECT: &str = "select coverage new --tests suite";
const PREDICT: &str = "predict coverage";
const AUGMENT: &str = "augment old new --tests first --pool suite";
const STUDY: &str = "study old new --tests suite";
const MUTATE: &str = "mutate old --tests suite";
const DIFF: &str = "diff old new";

const PRINTER: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  unsigned state = SEED;
  for (int left = atoi(argv[1]); left > 0; left--) {
    state = state * 31 + left;
    printf("%u\n", state);
  }
}"#;

pub fn print() {
    println!("\n| what grows tenfold | command | CPU, s | factor | peak memory, MB |");
    println!("| --- | --- | ---: | ---: | ---: |");
    rows("changes, from 200", &[DIFF, CHECK, HTML, AUGMENT, STUDY], |times| {
        cells(200 * times, 200 * times, 100, 20)
    });
    rows("changes in one test of 20,000 calls, from 200", &[CHECK, EXPLAIN], |times| {
        cells(200 * times, 200 * times, 1, 20_000)
    });
    rows("functions, from 2,000", &[DIFF, CHECK, RECORD, SELECT, PREDICT], |times| {
        cells(2_000 * times, 1, 3, 4_000 * times)
    });
    rows("mutants, from 400", &[MUTATE], |times| cells(200 * times, 0, 100, 20));
    rows("tests, from 2,000", &[CHECK, RECORD, SELECT, PREDICT, AUGMENT, STUDY, MUTATE], |times| {
        cells(20, 1, 2_000 * times, 20)
    });
    rows("lines that differ, from 100,000", &[CHECK, HTML], |times| printer(100_000 * times));
    rows("lines that differ, from 10,000", &[EXPLAIN], |times| printer(10_000 * times));
}

/// `job` is given 1, and then 10.
fn rows(what: &str, commands: &[&str], job: impl Fn(usize) -> Scratch) {
    let jobs = [1, 10].map(job);
    for (words, what) in commands.iter().zip([what].into_iter().chain([""].into_iter().cycle())) {
        let [small, large] = jobs.each_ref().map(|job| usage(&job.command(words)));
        let name = if *words == HTML { "check --html" } else { words.split(' ').next().unwrap() };
        println!(
            "| {what} | `{name}` | {:.2} → {:.2} | {:.1} | {:.0} → {:.0} |",
            small.cpu_seconds,
            large.cpu_seconds,
            large.cpu_seconds / small.cpu_seconds,
            small.peak_megabytes,
            large.peak_megabytes
        );
    }
}

fn cells(functions: usize, changes: usize, tests: usize, calls: usize) -> Scratch {
    let [old, new] = [0, changes].map(|changes| shared_cells(functions, changes));
    let test = |seed| {
        let call = json!({"export": "run", "args": [seed, calls]});
        format!("{}\n", json!({"name": format!("{seed}"), "calls": [call]}))
    };
    let (first, suite) = (test(tests), String::from_iter((0..tests).map(test)));
    Scratch::with(&[("old", &old), ("new", &new), ("first", &first), ("suite", &suite)])
}

fn printer(lines: usize) -> Scratch {
    let suite = json!({"name": "0", "args": [lines.to_string()]}).to_string();
    let scratch = Scratch::with(&[("p.c", PRINTER), ("suite", &suite)]);
    for (name, seed) in [("old", "-DSEED=1"), ("new", "-DSEED=2")] {
        finish(clang().current_dir(scratch.path()).args(["-g", seed, "p.c", "-o", name]))
            .succeeded();
    }
    scratch
}
