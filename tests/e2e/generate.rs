//! `augment --generate`, from tests on which the builds agree.

use std::path::PathBuf;

use ripple_tests::pairs::{self, Profile};
use ripple_tests::ripple;
use ripple_tests::subjects::{LEXER, Level, SCHEDULER, cached_file};
use serde_json::{Value, json};

const RUNS: &str = "20000";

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
    let suite = suite_of(&json!({"name": "t", "calls": [{"export": "f", "args": [1]}]}));
    let [old, new] = builds;
    let report = ripple!(
        "augment",
        old,
        new,
        "--tests",
        suite,
        "--generate",
        "--runs",
        RUNS,
        "--json",
        "--max-steps",
        "3000000"
    );
    assert_eq!(report.json()["added"][0]["test"]["calls"][0]["args"], json!([77]));
}

#[test]
fn finding_nothing_is_said_so_and_a_seed_repeats_it() {
    let [old, new] = versions(
        r#"(func (export "f") (param i32) (result i32) (local $sum i32)
             (if (i32.gt_s (local.get 0) (i32.const 500)) (then
               (local.set $sum (i32.add (local.get 0) (i32.const VERSION)))))
             (i32.and (local.get $sum) (i32.const 0)))"#,
    );
    let suite = suite_of(&json!({"name": "t", "calls": [{"export": "f", "args": [1]}]}));
    let run = |seed: &str| {
        ripple!("augment", old, new, "--tests", suite, "--generate", "--runs=300", "--seed", seed)
            .succeeded()
            .stdout
    };
    let text = run("5");
    assert!(text.contains("tests infected, but no output differed"), "{text}");
    assert!(text.contains("0 of 1 change revealed after 300 runs with seed 5"), "{text}");
    assert_eq!(text, run("5"));
}

/// Checks that each test that is written out reveals what it was said to, and gives those that reveal.
fn generate([old, new]: &[PathBuf; 2], test: &Value) -> Vec<Value> {
    let (suite, folder) = (suite_of(test), tempfile::tempdir().unwrap());
    let output = folder.path().join("added.jsonl");
    let report = ripple!(
        "augment",
        old,
        new,
        "--tests",
        suite,
        "--generate",
        "--runs",
        RUNS,
        "--json",
        "-o",
        output
    );
    let report = report.succeeded().json();
    assert_ne!(report["generation"]["runs"], 0, "the suite already reveals the change");

    let checked = ripple!("check", old, new, "--tests", output, "--json").succeeded().json();
    let mut revealing = Vec::new();
    for (index, added) in report["added"].as_array().unwrap().iter().enumerate() {
        let reveals = added["reveals"].as_array().unwrap();
        assert_eq!(checked["tests"][index]["verdict"] == "revealed", !reveals.is_empty());
        for change in checked["changes"].as_array().unwrap() {
            assert!(!reveals.contains(&change["id"]) || change["verdict"] == "revealed");
        }
        revealing.extend((!reveals.is_empty()).then(|| added["test"].clone()));
    }
    assert!(!revealing.is_empty(), "{}: {}", new.display(), report["generation"]);
    revealing
}

fn suite_of(test: &Value) -> PathBuf {
    cached_file("jsonl", &test.to_string())
}

/// Two modules, in which `VERSION` is 1 and 2.
fn versions(fields: &str) -> [PathBuf; 2] {
    ["1", "2"].map(|it| cached_file("wat", &format!("(module {})", fields.replace("VERSION", it))))
}
