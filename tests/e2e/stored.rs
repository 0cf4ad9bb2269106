//! What users stored with a release opens in every later one. The files are never written again.

use ripple_tests::scratch::Scratch;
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

#[test]
fn recordings_of_the_first_format_replay() {
    let folder = fixture("stored/1/recordings");
    let [old, new] = ["eb6ef931c951.wasm", "bb285a11b3e6.wasm"].map(|name| folder.join(name));
    let report = ripple!("check", old, new, "--tests", folder, "--json").succeeded().json();
    let tests = report["tests"].as_array().unwrap();
    let differing = tests.iter().filter(|test| test["differs"] == true).map(|test| &test["name"]);
    assert_eq!(
        Vec::from_iter(differing),
        ["node.test.cjs > labels", "node.test.cjs > copies the label"]
    );
    assert_eq!(Vec::from_iter(tests.iter().map(|test| &test["incomplete"])), [false; 11]);
}

#[test]
fn an_html_report_of_the_first_format_merges_with_its_sources_and_ripples() {
    let scratch = Scratch::with(&[]);
    let merged = scratch.path().join("merged.html");
    let report = ripple!("merge", fixture("stored/1/report.html"), "--json", "--html", merged);
    assert_eq!(report.succeeded().json()["changes"][0]["verdict"], "infected");
    let page = std::fs::read_to_string(merged).unwrap();
    for kept in ["(i32.mul (i32.const 20)", r#""old":"270","new":"360""#] {
        assert!(page.contains(kept), "{kept}");
    }
}
