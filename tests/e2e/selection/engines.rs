//! No result depends on the engine, or on its cache.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use ripple_core::selection::coverage::Coverage;
use ripple_tests::command::{binary, finish};
use ripple_tests::subjects::{self, Level};
use serde_json::{Value, json};

use super::{Scratch, call, cases};

const ENGINES: [&str; 3] = ["interp", "wasmtime", "auto"];

/// Runs a command on each engine, and gives the report that they all agree on.
#[track_caller]
fn on_each_engine(scratch: &Scratch, args: &[&dyn AsRef<OsStr>]) -> Value {
    let [first, others @ ..] = ENGINES.map(|engine| on(engine, scratch, args));
    assert!(others.iter().all(|it| *it == first), "{first}\n{others:?}");
    first
}

fn on(engine: &str, scratch: &Scratch, args: &[&dyn AsRef<OsStr>]) -> Value {
    let mut command = binary("wasm-ripple");
    command
        .env("WASM_RIPPLE_CACHE", scratch.file("cache"))
        .args(args)
        .args(["--json", "--engine", engine]);
    finish(&mut command).json()
}

fn cached(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = scratch.file("cache/compiled").read_dir().into_iter().flatten();
    entries.map(|it| it.unwrap().path()).collect()
}

/// Says how many modules were compiled.
pub fn assert_same_reports([old, new, tests]: &[PathBuf; 3]) -> usize {
    let scratch = Scratch::empty();
    on_each_engine(&scratch, &[&"run", &old, &"--tests", &tests]);
    on_each_engine(&scratch, &[&"check", &old, &new, &"--tests", &tests]);
    let [interpreted, compiled] = ["interp", "wasmtime"].map(|engine| {
        let file = scratch.file(engine);
        let report = on(engine, &scratch, &[&"record", &old, &"--tests", &tests, &"-o", &file]);
        let Coverage { relation, tests, .. } =
            Coverage::from_bytes("", &fs::read(file).unwrap()).unwrap();
        (report, relation, tests.into_iter().map(|it| (it.row, it.outcome)).collect::<Vec<_>>())
    });
    assert!(interpreted == compiled, "{}", old.display());
    cached(&scratch).len()
}

#[test]
fn both_engines_give_the_same_reports_on_the_cases() {
    for case in cases().filter(|[old, ..]| !old.to_string_lossy().contains("endless")) {
        assert!(assert_same_reports(&case) > 0);
    }
}

#[test]
fn both_engines_give_the_same_reports_on_a_c_program() {
    let subject = &subjects::STATISTICS;
    let [old, new] = subject.pair(&subject.edits[0], Level::O2);
    assert!(assert_same_reports(&[old, new, subject.pool_file(100)]) > 0);
}

const GREEDY: &str = r#"(module (memory 1)
  (func (export "count") (param i32) (result i32)
    (loop (block (block (br_if 1 (i32.and (local.get 0) (i32.const 1))) nop))
      (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
    (local.get 0))
  (func $nest (export "nest") (param i32)
    (if (local.get 0) (then (call $nest (i32.sub (local.get 0) (i32.const 1))))))
  (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0))))"#;

#[test]
fn tests_on_either_side_of_each_limit_end_alike() {
    let scratch = Scratch::empty();
    let module = scratch.write("greedy.wat", GREEDY);
    let sweeps = [
        ("count", "--max-steps", "20000", (1000..2000).step_by(5)),
        ("nest", "--max-depth", "1000", (10..1020).step_by(5)),
        ("nest", "--max-depth", "250000", (10..300_000).step_by(20_000)),
        ("grow", "--max-memory", "655360", (7..12).step_by(1)),
    ];
    for (export, option, limit, arguments) in sweeps {
        let suite = scratch.suite(arguments.map(|argument| call(export, argument)));
        let report =
            on_each_engine(&scratch, &[&"run", &module, &"--tests", &suite, &option, &limit]);
        let is_over =
            |test: &Value| test["ending"]["kind"] == "limit" || test["results"] == json!([[-1]]);
        let tests = report["tests"].as_array().unwrap();
        assert!(!is_over(&tests[0]) && is_over(&tests[tests.len() - 1]), "{export}");
    }
}

#[test]
fn every_float_operator_gives_the_same_nan_on_each_engine() {
    let scratch = Scratch::empty();
    let (mut functions, mut tests) = (String::new(), Vec::new());
    for (float, int, other) in [("f32", "i32", "f64"), ("f64", "i64", "f32")] {
        let (nan, other_nan) =
            (format!("({float}.const -nan:0x123)"), format!("({other}.const -nan:0x123)"));
        let unary = ["abs", "neg", "ceil", "floor", "trunc", "nearest", "sqrt"];
        let binary = ["add", "sub", "mul", "div", "min", "max", "copysign"];
        let convert = if float == "f32" { "demote_f64" } else { "promote_f32" };
        let values = (unary.map(|it| format!("{it} {nan}")).into_iter())
            .chain(binary.map(|it| format!("{it} {nan} {nan}")))
            .chain([
                format!("{convert} {other_nan}"),
                format!("neg ({float}.sqrt ({float}.const -1))"),
            ]);
        for value in values {
            let name = format!("f{}", tests.len());
            functions += &format!(
                r#"(func (export "{name}") (param i32) (result {int}) ({int}.reinterpret_{float} ({float}.{value})))"#
            );
            tests.push(call(&name, 0));
        }
    }
    let (module, suite) =
        (scratch.write("nans.wat", format!("(module {functions})")), scratch.suite(tests));
    let report = on_each_engine(&scratch, &[&"run", &module, &"--tests", &suite]);
    assert_eq!(report["tests"][2]["results"], json!([[0x7fc0_0000]]));
    assert_eq!(cached(&scratch).len(), 1);
}

#[test]
fn a_notify_that_is_misaligned_and_out_of_bounds_has_one_trap() {
    let scratch = Scratch::empty();
    let text = r#"(module (memory 1) (func (export "f") (param i32) (result i32)
      (memory.atomic.notify offset=9 (local.get 0) (i32.const 1))))"#;
    let (module, suite) =
        (scratch.write("notify.wat", text), scratch.suite([-10, -8].map(|it| call("f", it))));
    let report = on_each_engine(&scratch, &[&"run", &module, &"--tests", &suite]);
    let traps = [0, 1].map(|test| &report["tests"][test]["ending"]["trap"]);
    assert_eq!(traps, ["unalignedAtomic", "memoryOutOfBounds"]);
}

#[test]
fn what_wasmtime_cannot_run_is_interpreted() {
    let scratch = Scratch::empty();
    let legacy = r#"(module (tag $e (param i32))
      (func (export "f") (param i32) (result i32) try (result i32) local.get 0 throw $e catch $e end))"#;
    let (module, suite) = (scratch.write("legacy.wat", legacy), scratch.suite([call("f", 7)]));
    let report = on_each_engine(&scratch, &[&"run", &module, &"--tests", &suite]);
    assert_eq!(report["tests"][0]["results"], json!([[7]]));
}

#[test]
fn only_a_long_suite_is_compiled() {
    let scratch = Scratch::empty();
    let old = scratch.write("old.wat", GREEDY);
    let elsewhere = scratch
        .write("elsewhere.wat", GREEDY.replace("(memory.grow (local.get 0))", "(i32.const 0)"));
    let inside = scratch.write("inside.wat", GREEDY.replace("i32.and", "i32.or"));
    let compiles = |new: &Path, count| {
        on(
            "auto",
            &scratch,
            &[&"check", &old, &new, &"--tests", &scratch.suite([call("count", count)])],
        );
        cached(&scratch).len()
    };
    assert_eq!(compiles(&elsewhere, 100), 0);
    assert_eq!(compiles(&inside, 100), 0);
    assert_eq!(compiles(&elsewhere, 500_000), 2);
    assert_eq!(compiles(&inside, 500_000), 4);
}

#[test]
fn a_damaged_or_misplaced_cache_file_is_compiled_again() {
    let scratch = Scratch::empty();
    let suite = scratch.suite([call("f", 0)]);
    let result = |number: i32| {
        let text = format!(
            r#"(module (func (export "f") (param i32) (result i32) (i32.const {number})))"#
        );
        let module = scratch.write("module.wat", text);
        let report = on("wasmtime", &scratch, &[&"run", &module, &"--tests", &suite]);
        assert_eq!(report["tests"][0]["results"], json!([[number]]));
    };
    result(1);
    let file = cached(&scratch).remove(0);
    result(2);
    let other = cached(&scratch).into_iter().find(|it| *it != file).unwrap();
    let whole = fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in
        [Vec::new(), whole[..whole.len() / 2].to_vec(), flipped, fs::read(other).unwrap()]
    {
        fs::write(&file, damaged).unwrap();
        result(1);
        assert!(fs::read(&file).unwrap() == whole);
    }
}
