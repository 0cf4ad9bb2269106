//! What users stored with a release opens in every later one. The files are never written again.

use ripple_tests::{fixture, ripple};
use serde_json::json;

#[test]
fn a_coverage_file_of_the_first_format_selects_tests() {
    let [coverage, new, tests] = [
        "stored/1/postage.cov",
        "../host/assets/demo/new/postage.wasm",
        "../host/assets/demo/tests.jsonl",
    ]
    .map(fixture);
    let report = ripple!("select", coverage, new, "--tests", tests, "--json").succeeded().json();
    let selected = report["selected"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(selected.map(|test| &test["reason"])), ["change"; 4]);
    assert_eq!(report["notes"], json!([]));

    let unchanged = ripple!(
        "select",
        coverage,
        fixture("../host/assets/demo/old/postage.wasm"),
        "--tests",
        tests
    );
    assert_eq!(unchanged.succeeded().stdout, "");
}

#[test]
fn shards_of_the_first_format_merge() {
    let [first, second] = ["stored/1/shard-1.json", "stored/1/shard-2.json"].map(fixture);
    let said = ripple!("merge", first, second).succeeded().stdout;
    let summary = "3 changes: 1 revealed, 1 infected, 1 executed. Outputs differ in 1 of 4 tests.";
    assert!(said.contains(summary), "{said}");
}
