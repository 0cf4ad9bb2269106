//! The static slice holds all that a run infects, and leaves out what cannot be.

use std::path::PathBuf;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::propagation::slice::Slicer;
use ripple_core::suite::{Suite, Test};
use ripple_core::wasm::module::Module;
use ripple_interp::{Limits, Pair, Tracking, block_on};
use ripple_tests::subjects::{self, Edit, LEXER, Level, POOL_SIZE, SCHEDULER, STATISTICS, Subject};
use ripple_tests::{fixture, ripple};
use serde_json::{Value, json};

#[test]
fn runs_of_the_subjects_infect_only_sites_in_the_slice() {
    for subject in subjects::ALL {
        for (level, edits) in Level::ALL.into_iter().zip(subject.edits.chunks(2)) {
            compare_with_runs(subject, edits, level, 100);
        }
    }
}

#[test]
#[ignore = "builds 66 modules, and runs 1,000 tests on each"]
fn whole_pools_infect_only_sites_in_the_slice() {
    for subject in subjects::ALL {
        for level in Level::ALL {
            compare_with_runs(subject, subject.edits, level, POOL_SIZE);
        }
    }
}

#[test]
fn runs_of_the_cases_infect_only_sites_in_the_slice() {
    for case in fixture("cases").read_dir().unwrap().map(|it| it.unwrap().path()) {
        let text = std::fs::read(case.join("tests.jsonl")).unwrap();
        let suite = Suite::from_json_lines("case", &text, |path| Err(path.to_owned())).unwrap();
        let (_, missed) = infected(["old.wat", "new.wat"].map(|it| case.join(it)), &suite.tests);
        assert_eq!(missed, [""; 0], "{}", case.display());
    }
}

#[test]
fn functions_that_are_called_but_independent_are_left_out() {
    let functions =
        |subject: &Subject, edit| slice(subject.pair(edit, Level::O0))["functions"].take();
    assert_eq!(functions(&SCHEDULER, SCHEDULER.edit("long-job"))[0], "submit");
    let few_names = Edit { name: "few-names", from: "count += seen", to: "count -= seen" };
    let examples = [
        (&SCHEDULER, SCHEDULER.edit("long-job"), "report", ["push", "admit", "clamp"]),
        (&STATISTICS, STATISTICS.edit("stirling"), "strength", ["chi_square", "median", "sort"]),
        (&LEXER, &few_names, "main", ["next_token", "word", "peek"]),
    ];
    for (subject, edit, dependent, independent) in examples {
        let functions = functions(subject, edit);
        let has = |name| functions.as_array().unwrap().contains(&json!(name));
        assert!(has(dependent) && !independent.into_iter().any(has), "{functions}");
    }
}

#[test]
fn a_change_reaches_the_exports_that_read_what_it_writes() {
    let slice = slice(pair_of_modules());
    assert_eq!(slice["exports"], json!(["by_global", "by_memory", "by_table", "edited"]));
    assert_eq!(slice["functions"][0], "edited");
    let helper = slice["sites"].as_array().unwrap().iter().find(|it| it["function"] == "helper");
    assert!(helper.unwrap()["distance"].as_u64() > Some(0));
}

#[test]
fn the_graph_has_every_edge_and_keeps_names_as_text() {
    let [old, new] = pair_of_modules();
    let dot = ripple!("diff", old, new, "--dot").succeeded().stdout;
    assert_eq!(dot.matches(" -> ").count(), slice([old, new])["edges"].as_array().unwrap().len());
    assert!(dot.contains(r#"label="a \"quoted\" &amp; \\N""#), "{dot}");
    assert!(dot.contains("[style=dashed]"), "{dot}");
}

#[test]
fn instructions_show_the_old_constant_and_the_new() {
    let [old, new] = SCHEDULER.pair(SCHEDULER.edit("long-job"), Level::O0);
    let text = ripple!("diff", old, new, "--instructions").succeeded().stdout;
    let shown = |sign| text.lines().find(|line| line.trim_start().starts_with(sign)).unwrap();
    assert!(shown("- 0x").ends_with("10") && shown("+ 0x").ends_with("11"), "{text}");
}

fn pair_of_modules() -> [PathBuf; 2] {
    ["1", "2"].map(|constant| {
        let text = r#"(module
          (memory 1) (global $g (mut i32) (i32.const 0)) (table funcref (elem $reader))
          (func $helper (param i32) (result i32) (i32.mul (local.get 0) (i32.const 3)))
          (func $edited (export "edited") (param i32)
            (global.set $g (call $helper (i32.add (local.get 0) (i32.const CONSTANT))))
            (if (global.get $g) (then
              (i32.store (i32.const 64) (i32.const 9)))))
          (func $reader (@name "a \"quoted\" & \\N") (result i32) (global.get $g))
          (func (export "by_global") (result i32) (global.get $g))
          (func (export "by_memory") (param i32) (result i32) (i32.load (local.get 0)))
          (func (export "by_table") (result i32) (call_indirect (result i32) (i32.const 0)))
          (func (export "other_word") (result i32) (i32.load (i32.const 128)))
          (func (export "same_helper") (result i32) (call $helper (i32.const 5))))"#;
        subjects::cached_file("wat", &text.replace("CONSTANT", constant))
    })
}

fn slice([old, new]: [PathBuf; 2]) -> Value {
    let mut report = ripple!("diff", old, new, "--slice", "--json").succeeded().json();
    assert_eq!(report["changes"].as_array().unwrap().len(), 1);
    report["changes"][0]["slice"].take()
}

fn compare_with_runs(subject: &Subject, edits: &[Edit], level: Level, size: usize) {
    let mut total = 0;
    for edit in edits {
        let (count, missed) = infected(subject.pair(edit, level), &subject.pool(size));
        println!("{} {} {level:?}: {count} sites infected", subject.name, edit.name);
        assert_eq!(missed, [""; 0], "{} {} {level:?}", subject.name, edit.name);
        total += count;
    }
    assert!(total > 0);
}

/// Gives how many sites the tests infect, and those that the slice lacks.
fn infected(paths: [PathBuf; 2], tests: &[Test]) -> (usize, Vec<String>) {
    let load = |path| Arc::new(Module::load("module", std::fs::read(path).unwrap()).unwrap());
    let [old, new] = paths.map(load);
    let diff = Arc::new(Diff::new(Both { old, new }));
    let mut pair = Pair::new(&diff, Limits::default(), Tracking::WhenNeeded);
    let mut sites = std::collections::BTreeSet::new();
    for ripple in tests.iter().flat_map(|test| block_on(pair.run(test), || false).unwrap().ripples)
    {
        sites.extend(ripple.infections.iter().map(|it| (ripple.change, it.flow.to)));
    }
    let slicer = Slicer::new(&diff);
    let slices = Vec::from_iter(diff.changes.keys().map(|change| slicer.slice(change).sites));
    let missed = sites.iter().filter(|(it, site)| !slices[it.as_u32() as usize].contains_key(site));
    (sites.len(), missed.map(|(_, site)| diff.place(*site).to_string()).collect())
}
