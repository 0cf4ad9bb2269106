//! Objects and exceptions are freed once nothing refers to them, and not before.

use ripple_tests::scratch::Scratch;
use serde_json::json;

/// Each turn drops an array and an exception, and every 64th adds to a list that is summed at the end.
const CHURN: &str = r#"(module
  (type $bytes (array (mut i8)))
  (type $node (struct (field i32) (field (ref null $node))))
  (tag $thrown (param (ref $bytes)))
  (func (export "churn") (param $turns i32) (param $bytes i32) (result i32)
    (local $list (ref null $node)) (local $sum i32)
    (loop $again
      (drop (block (result (ref $bytes))
        (try_table (catch $thrown 0) (throw $thrown (array.new $bytes (i32.const 1) (local.get $bytes))))
        (unreachable)))
      (if (i32.eqz (i32.and (local.get $turns) (i32.const 63)))
        (then (local.set $list (struct.new $node (i32.const STEP) (local.get $list)))))
      (br_if $again (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
    (loop $again
      (local.set $sum (i32.add (local.get $sum) (struct.get $node 0 (local.get $list))))
      (br_if $again (i32.eqz (ref.is_null (local.tee $list (struct.get $node 1 (local.get $list)))))))
    (local.get $sum))
  (func (export "hoard") (local $list (ref null $node))
    (loop $again
      (local.set $list (struct.new $node (i32.const 0) (local.get $list)))
      (br $again))))"#;

fn scratch(export: &str, args: &[u32]) -> Scratch {
    let scratch = Scratch::empty();
    scratch.write("old.wat", CHURN.replace("STEP", "1"));
    scratch.write("new.wat", CHURN.replace("STEP", "2"));
    scratch.suite([json!({"name": "t", "calls": [{"export": export, "args": args}]})]);
    scratch
}

#[test]
fn ten_gigabytes_of_garbage_take_little_memory() {
    let scratch = scratch("churn", &[102_400, 100_000]);
    for engine in ["interp", "wasmtime"] {
        let run =
            scratch.measure(&format!("run old.wat --tests tests.jsonl --json --engine {engine}"));
        println!("{engine}: {} KiB", run.peak_kib);
        assert!(run.peak_kib < 200_000, "{} KiB on {engine}", run.peak_kib);
        assert_eq!(run.finished.json()["tests"][0]["results"], json!([[1600]]));
    }
}

#[test]
fn labels_outlast_collections() {
    let scratch = scratch("churn", &[6_400, 10_000]);
    let report = scratch.ripple("check old.wat new.wat --tests tests.jsonl --json").json();
    assert_eq!(report["changes"][0]["verdict"], "revealed");
    assert_eq!(report["tests"][0]["mark"], json!(null));
}

#[test]
fn objects_that_are_kept_count_against_the_memory_limit() {
    let too_long = scratch("churn", &[64, u32::MAX]);
    for (scratch, engine) in [scratch("hoard", &[]), too_long].iter().zip(["wasmtime", "interp"]) {
        let words = format!(
            "run old.wat --tests tests.jsonl --json --max-memory 8000000 --engine {engine}"
        );
        assert_eq!(scratch.ripple(&words).json()["tests"][0]["ending"]["limit"], "memory");
    }
}
