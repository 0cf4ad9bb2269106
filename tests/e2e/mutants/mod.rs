//! `mutate`, and the mutants of `check`. Whole projects are among the scenarios.

mod truth;

use ripple_tests::command::finish;
use ripple_tests::scratch::Scratch;
use ripple_tests::toolchain::shell;
use serde_json::{Value, json};

const PROGRAM: &str = r#"#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int age = atoi(argv[1]), steps = 0;
  assert(argc + 1 > 2);
  if (age < 0) fprintf(stderr, "%d\n", age - 1);
  int bonus = age + 7;
  while (steps != 8) steps += 2;
  printf("%d %d\n", age >= 18, bonus / 1000);
}
"#;
const MUTATE: &str = "mutate m.wasm --tests tests.jsonl";

fn mutants(report: &Value) -> Vec<Value> {
    report["mutants"].as_array().unwrap().clone()
}

fn project(source: &str, flags: &str) -> Scratch {
    let suite = "{\"name\": \"young\", \"args\": [\"3\"]}\n{\"name\": \"old\", \"args\": [\"40\"]}";
    let scratch = Scratch::with(&[("p.c", source), ("tests.jsonl", suite)]);
    let build = format!("clang-19 --target=wasm32-wasi -g {flags} p.c -o m.wasm");
    finish(shell(&build).current_dir(scratch.path())).succeeded();
    scratch
}

fn report(scratch: &Scratch, options: &str) -> Value {
    scratch.ripple(format!("{MUTATE} --json {options}").trim_end()).succeeded().json()
}

fn find(report: &Value, line: u32, description: &str) -> Value {
    let is_it = |it: &Value| it["line"] == line && it["description"] == description;
    mutants(report).into_iter().find(is_it).unwrap_or_else(|| panic!("{description}: {report:#}"))
}

#[test]
fn each_survivor_says_what_the_tests_lack() {
    let scratch = project(PROGRAM, "");
    let report = report(&scratch, "");
    let bound = find(&report, 10, "`>=` could be `>`");
    assert_eq!(bound["verdict"], "executed");
    assert_eq!(bound["advice"], "tests have `age` at 3 and 40, never 18");
    let sum = find(&report, 8, "`+` could be `-`");
    assert_eq!((&sum["verdict"], &sum["end"]["line"]), (&json!("infected"), &json!(10)));
    assert_eq!(sum["end"]["cause"], "both sides compute 0");

    let explain = format!("{MUTATE} --explain young --change {}", sum["id"].as_str().unwrap());
    let shown = scratch.ripple(&explain).succeeded().stdout;
    assert!(shown.contains("`+` could be `-`") && shown.contains("old 10, new -4"), "{shown}");
}

#[test]
fn assertions_and_logging_are_left_alone_and_a_runaway_is_caught() {
    let report = report(&project(PROGRAM, ""), "");
    assert!(mutants(&report).iter().all(|it| it["line"] != 6 && it["line"] != 7), "{report:#}");
    assert_eq!(find(&report, 9, "`2` could be `3`")["verdict"], "revealed");
}

#[test]
fn results_depend_on_neither_engine_nor_jobs_nor_shards() {
    let scratch = project(PROGRAM, "");
    let whole = report(&scratch, "--engine interp --jobs 1");
    assert_eq!(report(&scratch, "--engine wasmtime --jobs 3"), whole);
    for shard in 1..=2 {
        let part = report(&scratch, &format!("--shard {shard}/2 --require-caught"));
        assert!(mutants(&part).len() < mutants(&whole).len());
        scratch.write(&format!("{shard}.json"), part.to_string());
    }
    let merged = scratch.ripple("merge 2.json 1.json --json");
    // Each shard tracks its own foremost survivors, so more of them may have an `end`.
    let verdicts = |report: &Value| {
        let keys = ["id", "verdict", "witness", "advice"];
        Vec::from_iter(mutants(report).iter().map(|it| keys.map(|key| it[key].clone())))
    };
    assert_eq!((merged.status, verdicts(&merged.json())), (1, verdicts(&whole)));
}

#[test]
fn line_endings_and_a_byte_order_mark_change_no_mutant() {
    let summary = |source: &str| {
        let keys = ["id", "line", "column", "original", "verdict"];
        Vec::from_iter(
            mutants(&report(&project(source, ""), ""))
                .iter()
                .map(|it| keys.map(|key| it[key].clone())),
        )
    };
    assert_eq!(summary(&format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n"))), summary(PROGRAM));
}

#[test]
fn the_gate_passes_once_every_survivor_is_accepted() {
    let scratch = project(PROGRAM, "");
    let gated = || scratch.ripple(&format!("{MUTATE} --require-caught"));
    let survivors =
        mutants(&report(&scratch, "")).into_iter().filter(|it| it["verdict"] != "revealed");
    let entries = Vec::from_iter(
        survivors.map(|it| format!("[[accept]]\nmutant = {}\nreason = 'r'\n", it["id"])),
    );
    scratch.write("ripple.toml", entries[1..].concat());
    let failed = gated();
    assert!(
        failed.status == 1 && failed.stderr.contains("by 1 surviving mutant"),
        "{}",
        failed.stderr
    );
    scratch.write("ripple.toml", entries.concat());
    gated().succeeded();
}

#[test]
fn every_format_has_the_survivors() {
    let scratch = project(PROGRAM, "");
    let formats =
        "--require-caught --github --markdown a.md --junit a.xml --lcov a.info --stryker a.json";
    let shown = scratch.ripple(&format!("{MUTATE} {formats}")).stdout;
    let read = |name: &str| std::fs::read_to_string(scratch.file(name)).unwrap();
    assert!(shown.contains("p.c,line=8,title=survives%3A `+` could be `-`::it infects"), "{shown}");
    assert!(read("a.md").contains("| <code>+</code> could be <code>-</code> | <code>p.c:8</code>"));
    assert!(read("a.xml").contains("<failure message=\"executed: tests have `age` at 3 and 40"));
    assert!(read("a.info").contains("DA:8,1\nBRDA:8,0,0,1\nBRDA:8,0,1,0\n"));
    let file = &serde_json::from_str::<Value>(&read("a.json")).unwrap()["files"]["p.c"];
    let bound = mutants(file).into_iter().find(|it| it["mutatorName"] == "bound").unwrap();
    assert_eq!((&file["source"], &bound["status"]), (&json!(PROGRAM), &json!("Survived")));
    assert_eq!(
        bound["location"],
        json!({"start": {"line": 10, "column": 25}, "end": {"line": 10, "column": 27}})
    );
}

#[test]
fn optimised_code_is_mutated_as_instructions() {
    let report = report(&project(PROGRAM, "-O2"), "");
    assert!(report["notes"][0].as_str().unwrap().contains("was built with optimisation"));
    assert!(mutants(&report).iter().all(|it| it["original"].is_null()));
    assert_eq!(find(&report, 10, "`i32.gt_s` could be `i32.le_s`")["verdict"], "revealed");
}

#[test]
fn two_modules_get_mutants_of_their_changes_on_request() {
    let module = |bound| {
        format!(
            "(module (func (export \"f\") (param i32) (result i32)\n(i32.lt_s (local.get 0) (i32.const {bound})))\n(func (export \"g\") (param i32) (result i32) (i32.mul (local.get 0) (local.get 0))))"
        )
    };
    let suite = r#"{"name": "t", "calls": [{"export": "f", "args": [1]}]}"#;
    let scratch =
        Scratch::with(&[("a.wat", &module(5)), ("b.wat", &module(6)), ("t.jsonl", suite)]);
    let check = |options| scratch.ripple(&format!("check a.wat b.wat --tests t.jsonl {options}"));
    assert!(check("--json").succeeded().json()["mutants"].is_null());
    let found = mutants(&check("--json --mutants").succeeded().json());
    let verdicts = Vec::from_iter(found.iter().map(|it| json!([it["description"], it["verdict"]])));
    let expected = [
        ["`i32.lt_s` could be `i32.ge_s`", "revealed"],
        ["`i32.lt_s` could be `i32.le_s`", "executed"],
    ];
    assert_eq!(json!(verdicts), json!(expected));
    assert_eq!(check("--require-caught").status, 1);
}

#[test]
fn a_pattern_that_matches_nothing_is_refused() {
    let refused = project(PROGRAM, "").ripple(&format!("{MUTATE} --require-caught --file typo.c"));
    assert!(
        refused.status == 2 && refused.stderr.contains("nothing to mutate"),
        "{}",
        refused.stderr
    );
}

#[test]
fn a_test_that_fails_as_it_is_gets_one_note() {
    let scratch = project(PROGRAM, "");
    let notes = report(&scratch, "--max-steps 1")["notes"].clone();
    assert_eq!(notes.as_array().unwrap().len(), 1, "{notes}");
    assert!(notes[0].as_str().unwrap().ends_with("can catch no mutant, nor can 1 other test"));
}
