//! Each folder in `cases` holds a small pair, a suite, and the right verdicts (model-labelled).

use ripple_tests::{fixture, ripple};
use serde_json::{Map, Value, json};

#[test]
fn every_case_gives_its_expected_verdicts() {
    let mut wrong = Vec::new();
    let cases: Vec<_> = fixture("cases").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert!(cases.len() >= 14);
    for case in cases {
        let [old, new, tests] = ["old.wat", "new.wat", "tests.jsonl"].map(|name| case.join(name));
        let report = ripple!("check", old, new, "--tests", tests, "--json").json();
        let list = |key: &str| report[key].as_array().unwrap().iter();

        let mut changes: Vec<&Value> = list("changes").map(|change| &change["verdict"]).collect();
        changes.sort_by_key(|verdict| verdict.to_string());
        let tests: Map<_, _> = list("tests")
            .map(|it| (it["name"].as_str().unwrap().to_owned(), it["verdict"].clone()))
            .collect();
        let mut expected: Value =
            serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap();
        expected["changes"].as_array_mut().unwrap().sort_by_key(Value::to_string);

        let found = json!({"changes": changes, "tests": tests});
        let is_consistent = list("tests").all(|test| {
            test["differs"] == (test["verdict"] == "revealed") && test["mark"].is_null()
        });
        if found != expected || !is_consistent {
            wrong.push(format!("{}: {found}", case.display()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
