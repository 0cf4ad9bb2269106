//! `augment` and `study`, as users run them.

use std::path::PathBuf;

use ripple_tests::command::finish;
use ripple_tests::subjects::{Level, SCHEDULER};
use ripple_tests::{fixture, ripple};
use serde_json::json;
use tempfile::tempdir;

use super::augment::{Augment, list, numbers, suite_of};

fn case(name: &str) -> [PathBuf; 2] {
    ["old.wat", "new.wat"].map(|file| fixture("cases").join(name).join(file))
}

#[test]
fn every_criterion_adds_the_one_test_at_the_boundary_first() {
    let (builds, tests, pool) = (case("boundary"), numbers([3]), numbers(-20..60));
    for criterion in ["random", "branch", "du", "chain", "prop", "flow"] {
        let augment = Augment::from_pool(&builds, &tests, &pool);
        let report = augment.with("--criterion").with(criterion).report();
        assert_eq!(report["added"][0]["test"]["name"], "11", "{criterion}");
        assert_eq!(report["added"][0]["outputs"]["old"]["results"], json!([[1]]));
        assert_eq!((&report["revealing"], &report["remaining"]), (&json!(1), &json!(0)));
        assert_eq!(report["after"]["covered"], report["after"]["total"], "{criterion}");
    }
}

#[test]
fn a_test_that_only_runs_the_change_is_added_where_none_does_more() {
    let added = |pool| {
        let report = Augment::from_pool(&case("boundary"), &numbers([-1]), &numbers(pool)).report();
        json!(Vec::from_iter(list(&report, "added").iter().map(|it| &it["test"]["name"])))
    };
    assert_eq!([added([-2, 3, 4]), added([-2, 3, 11])], [json!(["3"]), json!(["11"])]);
}

#[test]
fn changed_data_and_table_entries_start_chains_where_they_are_read() {
    for name in ["data-byte", "table-slot", "global-initialiser", "deleted-store", "two-changes"] {
        let [old, new] = case(name);
        let tests = old.with_file_name("tests.jsonl");
        let report = ripple!("study", old, new, "--tests", tests, "--json").succeeded().json();
        assert!(report["versions"][0]["chains"].as_u64() >= Some(1), "{name}");
    }
}

#[test]
fn a_few_tests_stand_for_many_that_reveal_and_do_not_depend_on_the_workers() {
    let builds = SCHEDULER.pair(SCHEDULER.edit("demotion"), Level::O0);
    let (tests, pool) = (SCHEDULER.pool_file(1), SCHEDULER.pool_file(120));
    let [report, again] = ["--jobs 1", "--jobs 3"].map(|jobs| {
        Augment::from_pool(&builds, &tests, &pool).with("--criterion prop").with(jobs).report()
    });
    assert_eq!(report, again);
    assert_eq!(report["after"]["distance"], 10);
    assert!(report["revealing"].as_u64() > Some(10) && list(&report, "added").len() <= 8);
    assert!(list(&report, "added").is_sorted_by_key(|added| list(added, "reveals").is_empty()));
}

#[test]
fn an_added_test_never_takes_a_name_of_the_suite() {
    let tests = suite_of(&json!({"name": "11", "calls": [{"export": "f", "args": [3]}]}));
    let report = Augment::from_pool(&case("boundary"), &tests, &numbers([11])).report();
    assert_eq!(report["added"][0]["test"]["name"], "11-2");
}

#[test]
fn the_added_tests_never_replace_the_suite() {
    let (folder, before) = (tempdir().unwrap(), std::fs::read(numbers([3])).unwrap());
    let [tests, alias] = ["tests", "./tests"].map(|name| folder.path().join(name));
    std::fs::write(&tests, &before).unwrap();
    let mut command = Augment::from_pool(&case("boundary"), &tests, &numbers([11])).command;
    let refused = finish(command.arg("-o").arg(alias));
    assert_eq!((refused.status, std::fs::read(&tests).unwrap()), (2, before));
    assert!(refused.stderr.contains("would replace the input"));
}

/// Of the 20 tests that run the change, one differs, and `flow` needs only that one. `prop` also
/// keeps one of the 11 below it and one of the 8 above, unless the differing one comes before them.
#[test]
fn the_study_gives_what_can_be_worked_out_by_hand() {
    let (folder, [old, new]) = (tempdir().unwrap(), case("boundary"));
    let (pool, svg) = (numbers(-10..20), folder.path().join("figures.svg"));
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
        [of("random", "dsRatio"), of("flow", "dsRatio"), of("flow", "size")],
        [0.05, 1.0, 1.0]
    );
    assert_eq!(of("prop", "differences"), 1.0);
    assert!((of("prop", "size") - (1.0 + 11.0 / 12.0 + 8.0 / 9.0)).abs() < 0.1);
    assert!(of("prop", "dsRatio") > 1.0 / of("prop", "size"), "it is a mean of ratios");
    assert_eq!(list(&report, "strategies").len(), 24);
    assert_eq!(std::fs::read_to_string(svg).unwrap().matches("Figure").count(), 3);
}
