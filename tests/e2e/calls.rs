//! What a test passes to a module, and what it takes back.

use ripple_tests::scratch::Scratch;
use serde_json::{Value, json};

const MODULE: &str = r#"(module
  (import "env" "log" (func $log (param i32 f64)))
  (import "env" "next" (func $next (result i64)))
  (import "env" "abort" (func $abort (param i32 i32 i32 i32)))
  (import "env" "base" (global $base i32))
  (import "env" "table" (table 2 funcref))
  (import "env" "memory" (memory 1))
  (data (i32.const 12) "\04\00\00\00n\00\f6\00\08\00\00\00a\00.\00t\00s\00")
  (global $free (mut i32) (i32.const 0))
  (func (export "__wasm_call_ctors") (global.set $free (i32.const 100)))
  (func (export "ALLOCATOR") (param $size i32) PARAMS (result i32)
    (global.get $free) (global.set $free (i32.add (global.get $free) (local.get $size))))
  (func (export "tail") (param i32 i32) (result i32 i32)
    (i32.add (local.get 0) (i32.const 1)) (i32.sub (local.get 1) (i32.const 1)))
  (func (export "boxed") (param i32 i32) (result i32)
    (i32.store (i32.const 40) (local.get 0)) (i32.store (i32.const 44) (local.get 1)) (i32.const 40))
  (func (export "same") (param i32) (result i32) (local.get 0))
  (func (export "imports") (result i64 i64 i64 i32)
    (call $log (global.get $base) (f64.const 0.5)) (call $next) (call $next) (call $next) (table.size))
  (func (export "fail") (call $abort (i32.const 16) (i32.const 24) (i32.const 7) (i32.const 3))))"#;

fn scratch(allocator: &str) -> Scratch {
    let params = if allocator == "__wbindgen_malloc" { "(param i32)" } else { "" };
    Scratch::with(&[("m.wat", &MODULE.replace("ALLOCATOR", allocator).replace("PARAMS", params))])
}

fn run(scratch: &Scratch, mut test: Value) -> Value {
    test["name"] = "test".into();
    scratch.write("tests.jsonl", test.to_string());
    scratch.ripple("run m.wat --tests tests.jsonl --json").json()["tests"][0].take()
}

#[test]
fn bytes_go_in_through_the_allocator_and_come_back_by_their_pointer() {
    let calls = json!([
        {"export": "tail", "args": [{"bytes": "abc"}], "returns": "bytes"},
        {"export": "boxed", "args": [{"bytes": {"base64": "/wA="}}], "returns": "bytes"},
        {"export": "same", "args": [{"string": "text"}], "returns": "string"},
        {"export": "same", "args": [{"string": "text"}], "returns": {"length": 2}},
    ]);
    let expected =
        json!([{"bytes": "bc"}, {"bytes": {"base64": "/wA="}}, {"bytes": "text"}, {"bytes": "te"}]);
    for allocator in ["malloc", "alloc", "__wbindgen_malloc"] {
        assert_eq!(run(&scratch(allocator), json!({"calls": calls}))["results"], expected);
    }
}

#[test]
fn a_corpus_runs_through_an_export_as_it_is() {
    let scratch = scratch("malloc");
    scratch.write("corpus/deep/five", "12345");
    scratch.write("corpus/none", "");
    let report = scratch.ripple("run m.wat --tests corpus --call tail --json").succeeded().json();
    let tests = report["tests"].as_array().unwrap().iter();
    let found: Vec<_> = tests.map(|test| json!([test["name"], test["results"]])).collect();
    assert_eq!(found, [json!(["deep/five", [[101, 4]]]), json!(["none", [[101, -1]]])]);
}

#[test]
fn imports_are_logged_and_get_their_results_from_the_test() {
    let imports = json!({"env.base": [9], "env.next": [1, "9007199254740993"]});
    let test =
        run(&scratch("malloc"), json!({"calls": [{"export": "imports"}], "imports": imports}));
    assert_eq!(test["results"], json!([[1, "9007199254740993", "9007199254740993", 2]]));
    assert_eq!(test["imports"], "env.log(9, 0.5)\nenv.next()\nenv.next()\nenv.next()\n");
}

#[test]
fn an_import_without_a_result_ends_the_test_by_name() {
    let test = run(&scratch("malloc"), json!({"calls": [{"export": "imports"}]}));
    assert!(test["ending"]["cause"].as_str().unwrap().contains("`env.next` needs a result"));
}

#[test]
fn assemblyscript_aborts_with_its_message() {
    let test = run(&scratch("malloc"), json!({"calls": [{"export": "fail"}]}));
    assert_eq!(test["stderr"], "abort: nö in a.ts:7:3\n");
    assert_eq!(test["ending"], json!({"kind": "trap", "trap": "unreachable"}));
}
