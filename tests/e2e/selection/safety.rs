//! Safe selection leaves out no test that differs, and takes few that reach no change.

use std::collections::BTreeSet;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::instrument::probes::Entity;
use ripple_core::propagation::Verdict;
use ripple_core::selection::Reason;
use ripple_core::suite::Test;
use ripple_interp::jobs;
use ripple_tests::command;
use ripple_tests::pairs::{self, Profile};
use ripple_tests::subjects::{self, Level};
use ripple_tests::toolchain::{clang, tool};
use serde_json::json;

use super::{Recorded, Scratch, Tally, call, cases, finish, limits, load, read_tests, workers};

#[test]
fn no_differing_test_of_a_case_is_left_out() {
    for entity in [Entity::Block, Entity::Function] {
        let mut tally = Tally::default();
        for [old, new, tests] in cases() {
            let recorded = Recorded::new(&load(&old), read_tests(&tests), entity);
            recorded.assert_safe(&load(&new), &mut tally);
            recorded.assert_updates(&load(&new));
        }
        assert!(tally.differing >= 12 && tally.left_out > 0, "{tally:?}");
    }
}

#[test]
fn no_differing_test_of_a_real_pair_is_left_out() {
    let mut tally = Tally::default();
    for (pair, profile) in pairs::ALL
        .iter()
        .flat_map(|it| [Profile::Dev, Profile::Release].map(|profile| (it, profile)))
    {
        let Both { old, new } = pair.build(profile).map(|path| load(&path));
        let recorded = Recorded::new(&old, variations(read_tests(&pair.suite())), Entity::Block);
        let selected = recorded.assert_safe(&new, &mut tally);
        let reasons: BTreeSet<Reason> = selected.iter().map(|test| test.reason).collect();
        let (total, ran) = (recorded.suite.tests.len(), recorded.assert_updates(&new));
        println!(
            "{} {profile:?}: {} of {total} for {reasons:?}, {ran} ran to update",
            pair.name,
            selected.len()
        );
    }
    assert!(tally.differing >= 6 && tally.left_out > 0, "{tally:?}");
}

/// The tests, and copies of them whose inputs are cut short and have a byte replaced.
fn variations(tests: Vec<Test>) -> Vec<Test> {
    let mut random = fastrand::Rng::with_seed(2);
    let copies = tests.iter().cycle().zip(0..40).map(|(test, number)| {
        let mut test = Test { name: format!("{}-{number}", test.name), ..test.clone() };
        for input in test.inputs_mut().filter(|input| !input.is_empty()) {
            let mut bytes = input[..random.usize(1..=input.len())].to_vec();
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(b' '..=b'~');
            *input = bytes.into();
        }
        test
    });
    copies.chain(tests.clone()).collect()
}

#[test]
fn only_tests_that_print_a_moved_line_are_selected_for_it() {
    const C: &str = r#"#include <stdio.h>
        int main(int count, char **args) { if (count > 1) printf("%s:%d", __FILE__, __LINE__); }"#;
    const RUST: &str = r#"#[track_caller] #[inline(never)]
        fn line() -> u32 { std::panic::Location::caller().line() }
        #[unsafe(no_mangle)] pub extern "C" fn f(shows: u32) -> u32 { if shows > 0 { line() } else { 0 } }"#;
    let c_tests = [json!({"name": "quiet"}), json!({"name": "shows", "args": ["x"]})];
    let rust_tests = [call("f", 0), call("f", 1)];
    for (file, source, tests) in [("a.c", C, c_tests), ("a.rs", RUST, rust_tests)] {
        let scratch = Scratch::empty();
        let [old, new] = ["", "// A comment.\n"].map(|heading| {
            scratch.write(file, heading.to_owned() + source);
            let (mut compiler, flags) = match file {
                "a.c" => (clang(), "-O0"),
                _ => (
                    tool("rustc"),
                    "--edition=2024 --crate-type=cdylib --target=wasm32-unknown-unknown",
                ),
            };
            compiler
                .current_dir(scratch.path())
                .args(flags.split(' '))
                .args(["-g", file, "-o", "a.wasm"]);
            command::finish(&mut compiler).succeeded();
            load(&scratch.file("a.wasm"))
        });
        let recorded = Recorded::new(&old, read_tests(&scratch.suite(tests)), Entity::Block);
        let mut tally = Tally::default();
        let reasons: Vec<Reason> =
            recorded.assert_safe(&new, &mut tally).iter().map(|it| it.reason).collect();
        assert_eq!((reasons, tally.differing), (vec![Reason::SourcePosition], 1), "{file}");
    }
}

#[test]
fn seeded_changes_select_just_the_tests_that_reach_them() {
    check_subjects(40, 3);
}

#[test]
#[ignore = "takes minutes; it prints the figures in docs/select.md"]
fn seeded_changes_select_just_the_tests_that_reach_them_in_whole_pools() {
    check_subjects(subjects::POOL_SIZE, 1);
}

fn check_subjects(pool_size: usize, stride: usize) {
    let mut tally = Tally::default();
    for (subject, level) in
        subjects::ALL.into_iter().flat_map(|it| Level::ALL.map(|level| (it, level)))
    {
        let old = load(&subject.module(None, level));
        let recorded = Recorded::new(&old, subject.pool(pool_size), Entity::Block);
        let mut rates = Vec::new();
        for edit in subject.edits.iter().step_by(stride) {
            let new = load(&subject.module(Some(edit), level));
            let selected = recorded.assert_safe(&new, &mut tally);
            let ran = recorded.assert_updates(&new);
            rates.push(selected.len() as f64 / pool_size as f64);

            let diff = Arc::new(Diff::new(Both { old: old.clone(), new }));
            let checked =
                finish(jobs::check(&diff, &recorded.suite, &[], limits(), &workers())).unwrap();
            let reaching =
                checked.tests.iter().filter(|it| it.verdict > Verdict::Unreached).count();
            let for_changes = selected.iter().filter(|it| it.reason == Reason::Change).count();
            let is_code = diff.seeds.old.is_empty();
            println!(
                "{} {level:?} {}: {reaching} reach it, {for_changes} selected for it, {} in all, {ran} ran to update{}",
                subject.name,
                edit.name,
                selected.len(),
                if is_code { "" } else { " (data)" }
            );
            assert!(
                !is_code || for_changes * 100 <= reaching * 105,
                "{} {level:?} {}",
                subject.name,
                edit.name
            );
        }
        println!(
            "{} {level:?}: mean rate {:.3}",
            subject.name,
            rates.iter().sum::<f64>() / rates.len() as f64
        );
    }
    println!("{tally:?}");
    assert!(tally.differing > 0 && tally.left_out > 0, "{tally:?}");
}
