//! Stores that only a debugger reads.

use ripple_tests::rebuilds::{Recipe, Replacement};
use ripple_tests::ripple;
use ripple_tests::scratch::Scratch;
use serde_json::{Value, json};

const RECIPE: Recipe = Recipe::new("spills.c", &["-O0", "-g"]);

fn check(edits: &[Replacement<'_>]) -> Value {
    let scratch = Scratch::with(&[("tests.jsonl", r#"{"name": "a"}"#)]);
    let tests = scratch.path().join("tests.jsonl");
    ripple!("check", RECIPE.build(&[]), RECIPE.build(edits), "--tests", tests, "--json").json()
}

#[test]
fn spills_in_other_slots_and_another_order_are_no_change() {
    let report =
        check(&[("  int first = 1;\n", ""), ("second = 2;", "second = 2; int first = 1;")]);
    assert_eq!([&report["changes"], &report["tests"][0]["differs"]], [&json!([]), &json!(false)]);
}

#[test]
fn a_spill_of_another_value_is_a_change() {
    assert_eq!(check(&[("first = 1", "first = 2")])["tests"][0]["verdict"], "executed");
}

#[test]
fn fields_that_swap_are_a_change_though_the_function_never_reads_them() {
    let report = check(&[("left = 3", "left = 4"), ("right = 4", "right = 3")]);
    assert_eq!(report["tests"][0]["verdict"], "revealed");
}
