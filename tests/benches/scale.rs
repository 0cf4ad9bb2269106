//! Times `check` on many small tests and on two cores, and shows how its cost grows with the job.

use std::fmt::Write as _;

use std::path::{Path, PathBuf};

use ripple_tests::build_folder;
use ripple_tests::command::{binary, run_natively};
use ripple_tests::subjects::{LEXER, Level, SCHEDULER, STATISTICS};
use ripple_tests::timing::{Usage, cpu_seconds, least, usage};
use ripple_tests::workloads::{self, ENOUGH_STEPS, Edit, Workload};

const SMALL_TESTS: usize = 2_000;

fn main() {
    small_tests();
    growth();
    let demo = usage(binary("wasm-ripple").arg("demo"));
    println!("\n`demo` takes {:.0} ms.", demo.wall_seconds * 1e3);
}

fn check([old, new]: &[PathBuf; 2], suite: &Path, jobs: u32) -> Usage {
    let mut command = binary("wasm-ripple");
    command.arg("check").args([old, new]).arg("--tests").arg(suite);
    usage(command.args(["--json", "--max-steps", ENOUGH_STEPS, "--jobs", &jobs.to_string()]))
}

/// Each edit is one that most of its pool reaches, and that infects half of it or more.
fn small_tests() {
    println!(
        "| {SMALL_TESTS} small tests | µs a test | ÷ gcov | two cores ÷ one, at ten times the tests |"
    );
    println!("| --- | ---: | ---: | ---: |");
    for (subject, edit) in [(&LEXER, "hash"), (&SCHEDULER, "demotion"), (&STATISTICS, "stirling")] {
        let edit = subject.edit(edit);
        let (programs, pool) =
            ([None, Some(edit)].map(|it| subject.native_with_gcov(it)), subject.pool(SMALL_TESTS));
        let gcov = least(|| cpu_seconds(|| programs.iter().for_each(|it| run_natively(it, &pool))));
        for level in Level::ALL {
            let pair = subject.pair(edit, level);
            let ours = check(&pair, &subject.pool_file(SMALL_TESTS), 1).cpu_seconds;
            let [one, two] = [1, 2]
                .map(|jobs| check(&pair, &subject.pool_file(10 * SMALL_TESTS), jobs).wall_seconds);
            let micros = ours * 1e6 / SMALL_TESTS as f64;
            println!(
                "| {} `-{level:?}` | {micros:.0} | {:.2} | {:.2} |",
                subject.name,
                ours / gcov,
                one / two
            );
        }
    }
}

fn growth() {
    println!("\n| what grows tenfold | CPU, s | peak memory, MB |\n| --- | ---: | ---: |");
    let row = |what: &str, measure: &dyn Fn(usize) -> Usage| {
        let [small, large] = [1, 10].map(measure);
        println!(
            "| {what} | {:.2} → {:.2} | {:.0} → {:.0} |",
            small.cpu_seconds, large.cpu_seconds, small.peak_megabytes, large.peak_megabytes
        );
    };
    row("tests, from 10,000", &|times| {
        check(&LEXER.pair(LEXER.edit("hash"), Level::O2), &LEXER.pool_file(10_000 * times), 2)
    });
    row("steps, all infected", &|times| {
        let base = workloads::all()[1];
        let workload = Workload { rounds: base.rounds * times as u32, ..base };
        check(
            &[None, Some(Edit::InfectsEverything)].map(|it| workload.module(it)),
            &workload.suite(),
            1,
        )
    });
    row("functions that run, from 2,000", &|times| check_generated(2_000 * times, 1));
    row("changes, from 200", &|times| check_generated(2_000, 200 * times));
}

/// A module whose export calls each of its functions, and stores and returns what they compute.
fn check_generated(functions: usize, changes: usize) -> Usage {
    let folder = build_folder("generated");
    let pair = [0, 1].map(|edit| {
        let (mut text, mut calls) = ("(module (memory 2)\n".to_owned(), String::new());
        for index in 0..functions {
            let factor = 2 * index + if index < changes { edit } else { 0 };
            let value = format!("(i32.mul (local.get 0) (i32.const {factor}))");
            let store = format!("(i32.store (i32.const {}) {value})", 4 * index);
            writeln!(text, "(func $f{index} (param i32) (if (local.get 0) (then {store})))")
                .unwrap();
            writeln!(calls, "(call $f{index} (local.get 0))").unwrap();
        }
        let main = format!(
            "(func (export \"all\") (param i32) (result i32) {calls} (i32.load (i32.const 0)))"
        );
        let path = folder.join(format!("{functions}-{changes}-{edit}.wat"));
        std::fs::write(&path, text + &main + ")").unwrap();
        path
    });
    let suite = folder.join("tests.jsonl");
    std::fs::write(&suite, r#"{"name": "all", "calls": [{"export": "all", "args": [7]}]}"#)
        .unwrap();
    check(&pair, &suite, 1)
}
