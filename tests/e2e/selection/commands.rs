//! `record` and `select`, as a user meets them.

use std::fs;
use std::path::Path;

use ripple_tests::command::finish;
use ripple_tests::ripple;
use ripple_tests::toolchain::clang;
use serde_json::{Value, json};

use super::{Scratch, call};

const MODULE: &str = r#"(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (data (i32.const 64) "first text.......................second text.....................")
  (global $rate i32 (i32.const 30))
  (table funcref (elem $double $halve))
  (func $double (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1)))
  (func $halve (param i32) (result i32) (i32.shr_u (local.get 0) (i32.const 1)))
  (func (export "dispatch") (param i32) (result i32)
    (call_indirect (param i32) (result i32) (i32.const 8) (local.get 0)))
  (func (export "letter") (param i32) (result i32) (i32.load8_u offset=64 (local.get 0)))
  (func (export "copy") (param i32) (result i32)
    (memory.copy (i32.const 512) (local.get 0) (i32.const 4))
    (i32.load8_u (i32.const 512)))
  (func (export "print") (param i32) (result i32)
    (i32.store (i32.const 0) (local.get 0))
    (i32.store (i32.const 4) (i32.const 5))
    (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
  (func (export "tax") (param i32) (result i32)
    (if (i32.gt_u (local.get 0) (i32.const 10))
      (then (return (global.get $rate))))
    (if (i32.eqz (local.get 0))
      (then (i32.store (i32.const 16) (i32.const 1))))
    (i32.load (i32.const 16)))
  (func (export "exit") (param i32) (call $exit (local.get 0)))
  (func (export "spin") (param i32) (loop (br_if 0 (local.get 0)))))"#;

fn passing_tests() -> Vec<Value> {
    let calls = [
        ("dispatch", 0),
        ("dispatch", 1),
        ("letter", 0),
        ("letter", 33),
        ("copy", 64),
        ("copy", 97),
    ];
    let more = [("print", 64), ("print", 97), ("tax", 0), ("tax", 5), ("tax", 20), ("tax", 21)];
    calls.into_iter().chain(more).map(|(export, argument)| call(export, argument)).collect()
}

fn reasons(coverage: &Path, new: &Path, suite: &Path) -> Vec<String> {
    let report = ripple!("select", coverage, new, "--tests", suite, "--json").succeeded().json();
    let selected = report["selected"].as_array().unwrap().iter();
    selected
        .map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["reason"].as_str().unwrap()))
        .collect()
}

#[test]
fn each_kind_of_change_selects_just_the_tests_that_meet_it() {
    let scratch = Scratch::empty();
    let suite = scratch.suite(passing_tests());
    let coverage = scratch.record("old", MODULE, &suite);
    let store = "(i32.store (i32.const 16) (i32.const 1))";
    for (from, to, expected) in [
        ("second", "Second", "letter(33)\ncopy(97)\nprint(97)\n"),
        ("(i32.const 30)", "(i32.const 31)", "tax(20)\ntax(21)\n"),
        ("$double $halve)", "$double $double)", "dispatch(1)\n"),
        (store, "", "tax(0)\n"),
        ("(then (return", &format!("(then {store} (return"), "tax(20)\ntax(21)\n"),
        ("(memory ", "\n\n(memory ", ""),
    ] {
        let new = scratch.write("new.wat", MODULE.replacen(from, to, 1));
        assert_eq!(
            ripple!("select", coverage, new, "--tests", suite).succeeded().stdout,
            expected,
            "{to}"
        );
    }
}

#[test]
fn new_edited_failed_and_unfinished_tests_are_selected_with_their_reasons() {
    let scratch = Scratch::empty();
    let with_fixture = json!({"name": "fixture", "files": {"in": {"path": "in.txt"}}, "calls": []});
    let tests = |stdin: &str| {
        let typed = json!({"name": "typed", "stdin": stdin, "calls": []});
        vec![
            call("exit", 0),
            call("exit", 1),
            call("dispatch", 9),
            call("spin", 1),
            with_fixture.clone(),
            typed,
        ]
    };
    scratch.write("in.txt", "a".repeat(5000));
    let (module, coverage) = (scratch.write("old.wat", MODULE), scratch.file("coverage"));
    let suite = scratch.suite(tests("a"));
    let recorded =
        ripple!("record", module, "--tests", suite, "-o", coverage, "--max-steps", "1000");
    assert_eq!(recorded.status, 3);
    let always = ["exit(1) failed", "dispatch(9) failed", "spin(1) cutShort"];
    assert_eq!(reasons(&coverage, &module, &suite), always);

    scratch.write("in.txt", "a".repeat(4999) + "b");
    let suite = scratch.suite(tests("b").into_iter().chain([call("tax", 1)]));
    assert_eq!(
        reasons(&coverage, &module, &suite),
        [always, ["fixture edited", "typed edited", "tax(1) new"]].concat()
    );
}

#[test]
fn where_safety_cannot_be_shown_all_tests_are_taken_and_a_note_says_why() {
    let scratch = Scratch::empty();
    let suite = scratch.suite(passing_tests());
    let coverage = scratch.record("old", MODULE, &suite);
    let new = scratch
        .write("new.wat", MODULE.replacen("(global", "(data (i32.const 4000) \"x\") (global", 1));
    let selected = ripple!("select", coverage, new, "--tests", suite).succeeded();
    assert_eq!(selected.stdout.lines().count(), passing_tests().len());
    assert!(
        selected.stderr.contains("outside the data whose reads are recorded"),
        "{}",
        selected.stderr
    );
}

#[test]
fn minimizing_takes_one_test_for_an_entity_and_says_that_it_is_not_safe() {
    let scratch = Scratch::empty();
    let suite = scratch.suite(passing_tests());
    let coverage = scratch.record("old", MODULE, &suite);
    let new =
        MODULE.replacen("(i32.const 30)", "(i32.const 31)", 1).replacen("i32.gt_u", "i32.ge_u", 1);
    let (new, written) = (scratch.write("new.wat", new), scratch.file("selected.jsonl"));
    let selected =
        ripple!("select", coverage, new, "--tests", suite, "--minimize", "-o", written).succeeded();
    assert!(
        selected.stdout.is_empty() && selected.stderr.contains("not safe"),
        "{}",
        selected.stderr
    );
    let ran = ripple!("run", new, "--tests", written, "--json").json();
    assert_eq!(ran["tests"].as_array().unwrap().len(), 1);
    assert_eq!(ran["tests"][0]["results"], json!([[31]]));
}

#[test]
fn an_update_runs_only_the_selected_tests_and_serves_the_next_build() {
    let scratch = Scratch::empty();
    let suite = scratch.suite(passing_tests());
    let coverage = scratch.record("old", MODULE, &suite);
    let second = MODULE.replacen("(i32.shl (local.get 0)", "(i32.shl (i32.ctz (local.get 0))", 1);
    let module = scratch.write("second.wat", &second);
    let updated =
        ripple!("record", module, "--tests", suite, "--update", coverage, "-o", coverage, "--json");
    assert_eq!(updated.json()["ran"], 1);
    let third = second.replacen("first", "First", 1).replacen(
        "(i32.const 16) (i32.const 1)",
        "(i32.const 16) (i32.const 2)",
        1,
    );
    let selected = ripple!("select", coverage, scratch.write("third.wat", third), "--tests", suite);
    assert_eq!(selected.stdout, "letter(0)\ncopy(64)\nprint(64)\ntax(0)\n");
}

#[test]
fn a_damaged_or_newer_coverage_file_is_refused_by_name() {
    let scratch = Scratch::empty();
    let suite = scratch.suite(passing_tests());
    let whole = fs::read(scratch.record("old", MODULE, &suite)).unwrap();
    let altered = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x40;
        bytes
    };
    let version = b"wasm-ripple coverage\0".len();
    let mut files =
        vec![(Vec::new(), "not a coverage file"), (MODULE.into(), "not a coverage file")];
    files.push((altered(version), "a newer wasm-ripple"));
    for at in (version + 4..whole.len()).step_by(whole.len() / 8) {
        files.extend([(altered(at), "damaged"), (whole[..at].to_vec(), "damaged")]);
    }
    for (bytes, cause) in files {
        let refused = ripple!(
            "select",
            scratch.write("bad", bytes),
            scratch.file("old.wat"),
            "--tests",
            suite
        );
        assert_eq!((refused.status, refused.stdout.as_str()), (2, ""));
        assert!(
            refused.stderr.contains("bad: ") && refused.stderr.contains(cause),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn a_test_that_hashes_a_moved_pointer_is_selected() {
    const SOURCE: &str = r#"#include <stdio.h>
        #include <stdlib.h>
        #include <stdint.h>
        const char greeting[] = "GREETING";
        int main(int count, char **args) {
          if (count == 2) return greeting[count] == 0;
          if (count == 3) putchar('a' + (uintptr_t)malloc(1) / 16 % 13);
        }"#;
    let scratch = Scratch::empty();
    let [old, new] = ["hello".repeat(10), "howdy".repeat(30)].map(|greeting| {
        let module = scratch.file(&format!("{}.wasm", greeting.len()));
        let source = scratch.write("a.c", SOURCE.replace("GREETING", &greeting));
        finish(clang().args(["-O0", "-g"]).arg(source).arg("-o").arg(&module)).succeeded();
        module
    });
    let selected = |tests: &[Value]| {
        let (suite, coverage) = (scratch.suite(tests.to_vec()), scratch.file("coverage"));
        ripple!("record", old, "--tests", suite, "-o", coverage).succeeded();
        reasons(&coverage, &new, &suite)
    };
    let tests = [
        json!({"name": "quiet"}),
        json!({"name": "greets", "args": ["x"]}),
        json!({"name": "hashes", "args": ["x", "y"]}),
    ];
    assert_eq!(selected(&tests[..2]), ["greets change"]);
    assert_eq!(selected(&tests), ["greets change", "hashes address"]);
}
