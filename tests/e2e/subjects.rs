//! The C subjects, judged by Node's WASI, which shares no code with ours.

use std::path::Path;
use std::process::Command;

use ripple_core::suite::Test;
use ripple_tests::subjects::{self, Edit, Level, POOL_SIZE, SCHEDULER, Subject, suite_file};
use ripple_tests::{command, fixture, ripple};
use serde_json::Value;

#[test]
fn tests_differ_exactly_where_node_says_so() {
    for subject in subjects::ALL {
        for (level, edits) in Level::ALL.into_iter().zip(subject.edits.chunks(2)) {
            compare_with_node(subject, edits, level, 100);
        }
    }
}

#[test]
#[ignore = "builds 66 modules, and runs 1,000 tests on each"]
fn whole_pools_differ_exactly_where_node_says_so() {
    for subject in subjects::ALL {
        for level in Level::ALL {
            let counts = compare_with_node(subject, subject.edits, level, POOL_SIZE);
            assert!(counts.iter().any(|&count| count > 0 && count * 50 < POOL_SIZE));
        }
    }
}

#[test]
fn a_moved_bound_infects_only_the_value_that_it_passes() {
    let [old, new] = SCHEDULER.pair(SCHEDULER.edit("long-job"), Level::O0);
    let inputs = ["tick 1\n", "new 0 3\n", "new 0 11\n", "new 0 11\nnew 0 11\nreport\n"];
    let test = |text: &str| Test { name: text.to_owned(), stdin: text.into(), ..Test::default() };
    let report = ripple!("check", old, new, "--tests", suite_file(&inputs.map(test)), "--json");
    let verdicts = Vec::from_iter((0..4).map(|at| report.json()["tests"][at]["verdict"].clone()));
    assert_eq!(verdicts, ["unreached", "executed", "infected", "revealed"]);
}

/// Gives, for each edit, the number of tests that reveal it.
fn compare_with_node(subject: &Subject, edits: &[Edit], level: Level, size: usize) -> Vec<usize> {
    let pool = subject.pool_file(size);
    let original = outputs_on_node(&subject.module(None, level), &pool);
    let mut wrong = Vec::new();
    let mut counts = Vec::new();
    for edit in edits {
        let [old, new] = subject.pair(edit, level);
        let edited = outputs_on_node(&new, &pool);
        let report = ripple!("check", old, new, "--tests", pool, "--json").json();
        let tests = report["tests"].as_array().unwrap();
        assert_eq!(tests.len(), size);
        for (index, test) in tests.iter().enumerate() {
            let differs = original[index] != edited[index];
            let is_revealed = test["verdict"] == "revealed";
            if test["differs"] != differs || is_revealed != differs || !test["mark"].is_null() {
                wrong.push(format!("{} {level:?} {} {}", edit.name, test["name"], test["mark"]));
            }
        }
        let count = tests.iter().filter(|test| test["differs"] == true).count();
        println!("{} {} {level:?}: revealed by {count} of {size}", subject.name, edit.name);
        counts.push(count);
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    counts
}

fn outputs_on_node(module: &Path, pool: &Path) -> Value {
    let mut node = Command::new("node");
    // Fast API calls crash `node:wasi` now and then on Node 20.
    node.arg("--no-turbo-fast-api-calls").arg(fixture("subjects/run-on-node.mjs"));
    command::finish(node.args([module, pool])).succeeded().json()
}
