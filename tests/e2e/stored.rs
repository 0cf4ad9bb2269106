//! What users stored with a release opens in every later one. The files are never written again.

use ripple_tests::scratch::Scratch;
use ripple_tests::{fixture, ripple};
use serde_json::json;

/// The folders under `stored`, one for each release.
const RELEASES: [&str; 2] = ["1", "2"];

#[test]
fn coverage_files_select_tests() {
    let [old, new, tests] = ["old/postage.wasm", "new/postage.wasm", "tests.jsonl"]
        .map(|it| fixture("../host/assets/demo").join(it));
    for coverage in RELEASES.map(|it| fixture("stored").join(it).join("postage.cov")) {
        let report =
            ripple!("select", &coverage, &new, "--tests", &tests, "--json").succeeded().json();
        let selected = report["selected"].as_array().unwrap().iter();
        assert_eq!(Vec::from_iter(selected.map(|test| &test["reason"])), ["change"; 4]);
        assert_eq!(report["notes"], json!([]));
        assert_eq!(ripple!("select", &coverage, &old, "--tests", &tests).succeeded().stdout, "");
    }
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

#[test]
fn shards_with_edits_and_mutants_merge() {
    let [first, second] = ["stored/2/shard-1.json", "stored/2/shard-2.json"].map(fixture);
    let report = ripple!("merge", &first, &second, "--json").json();
    let accounts = report["edits"].as_array().unwrap().iter().map(|it| &it["account"]);
    assert_eq!(Vec::from_iter(accounts), ["change"; 3]);
    let merged = ripple!("merge", first, second);
    let said = merged.stdout;
    assert!(said.contains("12 mutants: 10 caught, 1 accepted, 1 survives."), "{said}");
    assert_eq!(merged.status, 1, "the shards were made with `--require-caught`");
}
