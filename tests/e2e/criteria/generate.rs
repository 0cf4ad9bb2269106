//! `augment --generate`, from tests on which the builds agree.

use std::path::PathBuf;

use ripple_tests::command::interrupt;
use ripple_tests::pairs::{self, Profile};
use ripple_tests::subjects::{LEXER, Level, SCHEDULER};
use serde_json::{Value, json};

use super::augment::{Augment, list, numbers, suite_of, versions};

const BUDGET: &str = "--runs 20000";

#[test]
fn a_boundary_in_text_is_found_and_shrunk() {
    let builds = LEXER.pair(LEXER.edit("largest-integer"), Level::O0);
    let suite = json!({"name": "sum", "stdin": "let total = 12 + width;\n"});
    assert_eq!(generate(&builds, &suite)[0]["stdin"], "65536");
}

#[test]
fn a_change_that_needs_several_commands_is_found() {
    let builds = SCHEDULER.pair(SCHEDULER.edit("long-job"), Level::O0);
    let suite = json!({"name": "short", "stdin": "new 1 3 2\ntick 5\nreport\n"});
    let added = generate(&builds, &suite);
    assert!(added[0]["stdin"].as_str().unwrap().contains("11"), "{added:?}");
}

#[test]
fn real_releases_are_revealed() {
    for pair in [pairs::SHLEX, pairs::CSV_CORE, pairs::BASE64] {
        let builds = pair.build(Profile::Release);
        let call = json!({"export": "run", "args": [{"bytes": pair.agreeing}], "returns": "bytes"});
        generate(&[builds.old, builds.new], &json!({"name": "agreeing", "calls": [call]}));
    }
}

#[test]
fn comparisons_lead_to_values_that_no_constant_gives_away() {
    let builds = versions(
        r#"(func (export "f") (param $a i32) (param $b i64) (result i32)
             (if (i32.eq (i32.mul (local.get $a) (i32.const 3)) (i32.const 7035)) (then
               (if (i64.eq (local.get $b) (i64.const -81985529216486896)) (then
                 (return (i32.const VERSION))))))
             (i32.const 0))"#,
    );
    let added =
        generate(&builds, &json!({"name": "t", "calls": [{"export": "f", "args": [1, 1]}]}));
    assert_eq!(added[0]["calls"][0]["args"], json!([2345, "-81985529216486896"]));
}

#[test]
fn calls_are_repeated_until_state_shows_the_change() {
    let builds = versions(
        r#"(global $count (mut i32) (i32.const 0))
           (func (export "bump") (global.set $count (i32.add (global.get $count) (i32.const 1))))
           (func (export "full") (result i32)
             (i32.gt_s (i32.sub (global.get $count) (i32.const VERSION)) (i32.const 3)))"#,
    );
    let calls = json!([{"export": "full"}, {"export": "bump"}]);
    let added = generate(&builds, &json!({"name": "t", "calls": calls}));
    assert_eq!(added[0]["calls"].as_array().unwrap().len(), 6);
}

#[test]
fn a_new_endless_loop_is_found_as_check_would_see_it() {
    let builds = versions(
        r#"(func (export "f") (param i32)
             (if (i32.eq (local.get 0) (i32.const 77)) (then
               (loop (br_if 0 (i32.eq (i32.const 2) (i32.const VERSION)))))))"#,
    );
    let augment = Augment::generating(&builds, &numbers([1])).with(BUDGET);
    let report = augment.with("--max-steps 3000000").report();
    assert_eq!(report["added"][0]["test"]["calls"][0]["args"], json!([77]));
}

/// The first change shows past 100, and nothing shows the second.
fn one_shown_and_one_hidden() -> [PathBuf; 2] {
    versions(
        r#"(func $shown (param $x i32) (result i32)
             (i32.mul (i32.gt_s (local.get $x) (i32.const 100)) (i32.const VERSION)))
           (func $hidden (param $x i32) (result i32)
             (i32.add (local.get $x) (i32.const VERSION)))
           (func (export "f") (param $x i32) (result i32)
             (drop (call $hidden (local.get $x)))
             (call $shown (local.get $x)))"#,
    )
}

#[test]
fn finding_nothing_is_said_so() {
    let builds = one_shown_and_one_hidden();
    let text = Augment::generating(&builds, &numbers([1])).with("--runs 300 --seed 5").text();
    assert!(text.contains("tests infected, but no output differed"), "{text}");
    assert!(text.contains("1 of 2 changes revealed after 300 runs with seed 5"), "{text}");
}

#[test]
fn a_seed_repeats_the_search_on_any_number_of_workers() {
    let builds = SCHEDULER.pair(SCHEDULER.edit("long-job"), Level::O0);
    let search = |options: &str| {
        Augment::generating(&builds, &SCHEDULER.pool_file(2)).with(options).report()
    };
    let report = search(&format!("{BUDGET} --jobs 1"));
    let runs = report["generation"]["runs"].as_u64().unwrap();
    assert!(runs > 100, "too few runs to tell: {runs}");
    assert_eq!(report, search(&format!("--runs {runs} --jobs 4")));
    assert_ne!(report, search(&format!("--runs {runs} --jobs 4 --seed 1")));
}

#[test]
fn ctrl_c_ends_the_search_and_keeps_what_it_found() {
    let builds = one_shown_and_one_hidden();
    let augment = Augment::generating(&builds, &numbers([1])).with("--time 600 --jobs 2");
    let report = augment.report_of(|command| {
        let finished = interrupt(command);
        assert_eq!(finished.status, 3);
        finished
    });
    assert_eq!(report["generation"]["interrupted"], true);
    assert_eq!(list(&report["added"][0], "reveals").len(), 1);
}

/// Gives the added tests that reveal a change, of which there must be one.
fn generate(builds: &[PathBuf; 2], test: &Value) -> Vec<Value> {
    let report = Augment::generating(builds, &suite_of(test)).with(BUDGET).report();
    assert_ne!(report["generation"]["runs"], 0, "the suite already reveals the change");
    let revealing = list(&report, "added").iter().filter(|it| !list(it, "reveals").is_empty());
    let revealing = Vec::from_iter(revealing.map(|added| added["test"].clone()));
    assert!(!revealing.is_empty(), "{}: {}", builds[1].display(), report["generation"]);
    revealing
}
