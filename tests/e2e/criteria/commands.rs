//! `augment` and `study`, as users run them.

use std::path::{Path, PathBuf};

use ripple_tests::subjects::{Level, SCHEDULER};
use ripple_tests::{fixture, ripple};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

fn case(name: &str) -> [PathBuf; 3] {
    ["old.wat", "new.wat", "tests.jsonl"].map(|file| fixture("cases").join(name).join(file))
}

/// A suite that calls `f` on each number.
fn suite(folder: &TempDir, name: &str, numbers: impl IntoIterator<Item = i32>) -> PathBuf {
    let test = |number: i32| json!({"name": number.to_string(), "calls": [{"export": "f", "args": [number]}]});
    let path = folder.path().join(name);
    std::fs::write(
        &path,
        numbers.into_iter().map(|it| format!("{}\n", test(it))).collect::<String>(),
    )
    .unwrap();
    path
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap()
}

fn assert_reveals_what_was_said(old: &Path, new: &Path, added: &Path, report: &Value) {
    let checked = ripple!("check", old, new, "--tests", added, "--json").succeeded().json();
    assert_eq!(list(&checked, "tests").len(), list(report, "added").len());
    for (test, added) in list(&checked, "tests").iter().zip(list(report, "added")) {
        assert_eq!((&test["name"], &test["reveals"]), (&added["test"]["name"], &added["reveals"]));
    }
}

#[test]
fn every_criterion_adds_the_one_test_at_the_boundary_first() {
    let (folder, [old, new, _]) = (tempdir().unwrap(), case("boundary"));
    let (tests, pool) = (suite(&folder, "tests", [3]), suite(&folder, "pool", -20..60));
    let added = folder.path().join("added.jsonl");
    for criterion in ["random", "branch", "du", "chain", "prop", "flow"] {
        let run = ripple!(
            "augment",
            old,
            new,
            "--tests",
            tests,
            "--pool",
            pool,
            "--criterion",
            criterion,
            "-o",
            added,
            "--json"
        );
        let report = run.succeeded().json();
        assert_eq!(report["added"][0]["test"]["name"], "11", "{criterion}");
        assert_eq!(report["added"][0]["outputs"]["old"]["results"], json!([[1]]));
        assert_eq!((&report["revealing"], &report["remaining"]), (&json!(1), &json!(0)));
        assert_eq!(report["after"]["covered"], report["after"]["total"], "{criterion}");
        assert_reveals_what_was_said(&old, &new, &added, &report);
    }
}

#[test]
fn what_is_open_is_said_in_words_until_nothing_is_left() {
    let (folder, [old, new, _]) = (tempdir().unwrap(), case("boundary"));
    let last_words = |number| {
        let tests = suite(&folder, "tests", [number]);
        ripple!("augment", old, new, "--tests", tests, "--pool", tests).succeeded().stdout
    };
    assert!(last_words(-5).contains("no test runs the change at new.wat:5"));
    assert!(last_words(3).contains("none makes the branch at new.wat:5 differ"));
    assert!(last_words(11).contains("Nothing in the static slice is left."));
}

#[test]
fn changed_data_and_table_entries_start_chains_where_they_are_read() {
    for name in ["data-byte", "table-slot", "global-initialiser", "deleted-store", "two-changes"] {
        let [old, new, tests] = case(name);
        let report = ripple!("study", old, new, "--tests", tests, "--json").succeeded().json();
        assert!(report["versions"][0]["chains"].as_u64() >= Some(1), "{name}");
    }
}

#[test]
fn a_few_tests_stand_for_many_that_reveal_and_do_not_depend_on_the_workers() {
    let [old, new] = SCHEDULER.pair(SCHEDULER.edit("demotion"), Level::O0);
    let (folder, tests, pool) =
        (tempdir().unwrap(), SCHEDULER.pool_file(1), SCHEDULER.pool_file(120));
    let added = folder.path().join("added.jsonl");
    let [report, again] = ["1", "3"].map(|jobs| {
        let run = ripple!(
            "augment",
            old,
            new,
            "--tests",
            tests,
            "--pool",
            pool,
            "--criterion",
            "prop",
            "-o",
            added,
            "--jobs",
            jobs,
            "--json"
        );
        run.succeeded().json()
    });
    assert_eq!(report, again);
    assert_eq!(report["after"]["distance"], 10);
    assert!(report["revealing"].as_u64() > Some(10) && list(&report, "added").len() <= 8);
    assert!(list(&report, "added").is_sorted_by_key(|added| list(added, "reveals").is_empty()));
    assert_reveals_what_was_said(&old, &new, &added, &report);
}

#[test]
fn an_added_test_never_takes_a_name_of_the_suite() {
    let (folder, [old, new, _]) = (tempdir().unwrap(), case("boundary"));
    let (tests, pool) = (folder.path().join("tests"), suite(&folder, "pool", [11]));
    std::fs::write(&tests, r#"{"name": "11", "calls": [{"export": "f", "args": [3]}]}"#).unwrap();
    let report = ripple!("augment", old, new, "--tests", tests, "--pool", pool, "--json").json();
    assert_eq!(report["added"][0]["test"]["name"], "11-2");
}

#[test]
fn the_added_tests_never_replace_the_suite() {
    let (folder, [old, new, pool]) = (tempdir().unwrap(), case("boundary"));
    let tests = suite(&folder, "tests", [3]);
    let (before, alias) = (std::fs::read(&tests).unwrap(), folder.path().join("./tests"));
    let refused = ripple!("augment", old, new, "--tests", tests, "--pool", pool, "-o", alias);
    assert_eq!((refused.status, std::fs::read(&tests).unwrap()), (2, before));
    assert!(refused.stderr.contains("would replace the input"));
}

/// Of the 20 tests that run the change, one differs. `flow` needs that one, and keeps the first
/// test of the order too, so a suite is that one alone once in 20 times and otherwise has two.
#[test]
fn the_study_gives_what_can_be_worked_out_by_hand() {
    let (folder, [old, new, _]) = (tempdir().unwrap(), case("boundary"));
    let (pool, svg) = (suite(&folder, "pool", -10..20), folder.path().join("figures.svg"));
    let report =
        ripple!("study", old, new, old, "--tests", pool, "--svg", svg, "--json").succeeded().json();
    let version = |index: usize| {
        ["tests", "reaching", "differing"].map(|key| report["versions"][index][key].clone())
    };
    assert_eq!(json!([version(0), version(1)]), json!([[30, 20, 1], [30, 0, 0]]));

    let of = |criterion: &str, key: &str| {
        let found = list(&report, "strategies").iter().find(|it| it["criterion"] == criterion);
        found.unwrap()[key].as_f64().unwrap()
    };
    assert_eq!(
        [of("random", "dsRatio"), of("flow", "differences"), of("prop", "differences")],
        [0.05, 1.0, 1.0]
    );
    assert!((of("flow", "size") - 1.95).abs() < 0.05);
    assert!((of("flow", "dsRatio") - (1.5 - of("flow", "size") / 2.0)).abs() < 1e-9);
    assert_eq!(list(&report, "strategies").len(), 24);
    assert_eq!(std::fs::read_to_string(svg).unwrap().matches("Figure").count(), 3);
}
