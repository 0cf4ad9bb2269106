//! Times `check` on many small tests, and shows how the cost of each command grows with its job. An
//! argument keeps only the parts whose names contain it.

mod growth;

use ripple_tests::command::{binary, run_natively};
use ripple_tests::subjects::{LEXER, Level, SCHEDULER, STATISTICS};
use ripple_tests::timing::{cpu_seconds, least, usage};

const SMALL_TESTS: usize = 2_000;

fn main() {
    let filter = ripple_tests::bench_filter();
    let parts: [(&str, fn()); 2] = [("small", small_tests), ("growth", growth::print)];
    parts.into_iter().filter(|(name, _)| name.contains(&filter)).for_each(|(_, part)| part());
}

/// Each edit is one that most of its pool reaches, and that infects half of it or more.
fn small_tests() {
    println!("| {SMALL_TESTS} small tests | µs a test | ÷ gcov |\n| --- | ---: | ---: |");
    for (subject, edit) in [(&LEXER, "hash"), (&SCHEDULER, "demotion"), (&STATISTICS, "stirling")] {
        let edit = subject.edit(edit);
        let (programs, pool) =
            ([None, Some(edit)].map(|it| subject.native_with_gcov(it)), subject.pool(SMALL_TESTS));
        let gcov = least(|| cpu_seconds(|| programs.iter().for_each(|it| run_natively(it, &pool))));
        for level in Level::ALL {
            let mut check = binary("wasm-ripple");
            check.arg("check").args(subject.pair(edit, level)).args(["--json", "--jobs", "1"]);
            let ours = usage(check.arg("--tests").arg(subject.pool_file(SMALL_TESTS))).cpu_seconds;
            let micros = ours * 1e6 / SMALL_TESTS as f64;
            println!("| {} `-{level:?}` | {micros:.0} | {:.2} |", subject.name, ours / gcov);
        }
    }
}
