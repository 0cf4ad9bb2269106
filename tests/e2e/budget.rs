//! What the commands say of work that they cannot afford to finish.

use ripple_tests::scratch::Scratch;
use ripple_tests::workloads::shared_cells;
use serde_json::{Value, json};

/// Turn `n` of the loop adds `late(n)` to a global. `early` runs once before, and `unused` never.
const LOOP: &str = r#"(module
  (global $sum (mut i32) (i32.const 0))
  (func $early (result i32) (i32.const EARLY))
  (func $late (param $n i32) (result i32) (i32.gt_u (local.get $n) (i32.const LATE)))
  (func $unused (export "unused") (result i32) (i32.const UNUSED))
  (func $run (export "run") (param $turns i32) (param $shows i32) (result i32) (local $n i32)
    (global.set $sum (call $early))
    (loop $turn
      (global.set $sum (i32.add (global.get $sum) (call $late (local.get $n))))
      (br_if $turn (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (local.get $turns))))
    (i32.mul (global.get $sum) (local.get $shows))))"#;

/// Checks `LOOP` with some of its constants edited. Both engines must give the same report.
fn check(edited: &[&str], shows: bool, track_steps: &str) -> Value {
    let build = |is_new: bool| {
        ["EARLY", "LATE", "UNUSED"].iter().fold(LOOP.to_owned(), |text, name| {
            text.replace(name, if is_new && edited.contains(name) { "90001" } else { "90000" })
        })
    };
    let test =
        json!({"name": "long", "calls": [{"export": "run", "args": [100_000, i32::from(shows)]}]});
    let (old, new, suite) = (build(false), build(true), test.to_string());
    let scratch = Scratch::with(&[("old.wat", &old), ("new.wat", &new), ("tests.jsonl", &suite)]);
    let [interpreted, compiled] = ["interp", "wasmtime"].map(|engine| {
        let options = format!("--json --engine {engine} --track-steps {track_steps}");
        scratch.ripple(&format!("check old.wat new.wat --tests tests.jsonl {options}")).json()
    });
    assert_eq!(interpreted, compiled);
    compiled
}

/// The test's verdict, whether it differs, and whether the report says that the budget ran out.
fn outcome(report: &Value) -> (&str, bool, bool) {
    let test = &report["tests"][0];
    (test["verdict"].as_str().unwrap(), test["differs"] == true, test["partlyTracked"] == true)
}

#[test]
fn an_infection_past_the_budget_is_missed_and_the_report_says_so() {
    assert_eq!(outcome(&check(&["LATE"], false, "1000")), ("executed", false, true));
    assert_eq!(outcome(&check(&["LATE"], false, "all")), ("infected", false, false));
}

#[test]
fn the_only_change_of_a_differing_test_is_revealed_on_any_budget() {
    for track_steps in ["0", "1000", "all"] {
        assert_eq!(
            outcome(&check(&["LATE", "UNUSED"], true, track_steps)),
            ("revealed", true, false)
        );
    }
}

#[test]
fn a_verdict_that_the_budget_cannot_have_lowered_is_not_flagged() {
    assert_eq!(outcome(&check(&["UNUSED"], true, "1000")), ("unreached", false, false));
    assert_eq!(outcome(&check(&["EARLY"], false, "1000")), ("infected", false, false));
}

#[test]
fn a_death_is_named_only_if_tracking_saw_it() {
    assert_eq!(check(&["EARLY"], false, "1000")["changes"][0]["end"], Value::Null);
    assert_eq!(
        check(&["EARLY"], false, "all")["changes"][0]["end"]["cause"],
        "both sides compute 0"
    );
}

#[test]
fn labels_of_many_changes_have_a_budget_too() {
    let build = |added: u32| {
        let functions = (0..300).map(|n| {
            format!(
                "(func $f{n} (global.set $cell (i32.add (global.get $cell) (i32.const {}))))",
                2 * n + added
            )
        });
        let calls = (0..300).map(|n| format!("(call $f{n})"));
        let (functions, calls) = (functions.collect::<String>(), calls.collect::<String>());
        format!(
            r#"(module (global $cell (mut i32) (i32.const 0)) {functions} (func (export "run") {calls}))"#
        )
    };
    let suite = r#"{"name": "short", "calls": [{"export": "run"}]}"#;
    let scratch =
        Scratch::with(&[("old.wat", &build(0)), ("new.wat", &build(1)), ("tests.jsonl", suite)]);
    let report = scratch
        .ripple("check old.wat new.wat --tests tests.jsonl --json --track-steps 100000")
        .json();
    assert_eq!(outcome(&report), ("infected", false, true));
    let changes = report["changes"].as_array().unwrap();
    assert_eq!(changes.iter().filter(|change| change["verdict"] != "unreached").count(), 300);
}

fn mixing_changes(changes: usize, calls: u32) -> Scratch {
    let [old, new] = [0, changes].map(|edited| shared_cells(changes, edited));
    let test = json!({"name": "t", "calls": [{"export": "run", "args": [1, calls]}]}).to_string();
    Scratch::with(&[("old.wat", &old), ("new.wat", &new), ("tests.jsonl", &test)])
}

#[test]
fn explain_follows_any_number_of_steps_but_not_of_labels() {
    let explain = |changes| {
        let words = "explain old.wat new.wat --tests tests.jsonl --test t --track-steps 500000";
        mixing_changes(changes, 5_000).ripple(words).succeeded().stdout
    };
    let [few, many] = [1, 200].map(explain);
    assert!(few.contains("infected[") && !few.contains("partial"), "{few}");
    assert!(many.contains("partial: tracking ran out of its budget"), "{many}");
}

#[test]
fn slices_are_partial_only_where_changes_are_many_and_code_is_large() {
    let report = |changes| {
        let words = "augment old.wat new.wat --tests tests.jsonl --pool tests.jsonl --json";
        mixing_changes(changes, 3).ripple(words).json()
    };
    let is_noted = |it: &Value| it["notes"].to_string().contains("only what is near each change");
    let [few, many] = [20, 2_000].map(report);
    assert!(few["after"]["total"].is_u64() && !is_noted(&few), "{few}");
    assert!(many["after"]["total"].is_null() && is_noted(&many));
    assert!(!many["after"]["open"].as_array().unwrap().is_empty());
}
