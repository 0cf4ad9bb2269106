//! Safe selection leaves out no test that differs, and takes few that reach no change.

use std::sync::Arc;

use ripple_core::Both;
use ripple_core::matching::Diff;
use ripple_core::probes::Entity;
use ripple_core::report::{Reason, Verdict};
use ripple_interp::jobs;
use ripple_tests::subjects::{self, Level};

use super::{Recorded, Tally, cases, finish, limits, load, read_tests, workers};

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
    for (subject, level) in subjects::ALL.into_iter().flat_map(|it| Level::ALL.map(|level| (it, level))) {
        let old = load(&subject.module(None, level));
        let recorded = Recorded::new(&old, subject.pool(pool_size), Entity::Block);
        let mut rates = Vec::new();
        for edit in subject.edits.iter().step_by(stride) {
            let new = load(&subject.module(Some(edit), level));
            let selected = recorded.assert_safe(&new, &mut tally);
            let ran = recorded.assert_updates(&new);
            rates.push(selected.len() as f64 / pool_size as f64);

            let diff = Arc::new(Diff::new(Both { old: old.clone(), new }));
            let checked = finish(jobs::check(&diff, &recorded.suite, limits(), &workers())).unwrap();
            let reaching = checked.tests.iter().filter(|it| it.verdict > Verdict::Unreached).count();
            let for_changes = selected.iter().filter(|it| it.reason == Reason::Change).count();
            let is_code = diff.seeds.old.is_empty();
            println!(
                "{} {level:?} {}: {reaching} reach it, {for_changes} selected for it, {} in all, {ran} ran to update{}",
                subject.name, edit.name, selected.len(), if is_code { "" } else { " (data)" }
            );
            assert!(!is_code || for_changes * 100 <= reaching * 105, "{} {level:?} {}", subject.name, edit.name);
        }
        println!("{} {level:?}: mean rate {:.3}", subject.name, rates.iter().sum::<f64>() / rates.len() as f64);
    }
    println!("{tally:?}");
    assert!(tally.differing > 0 && tally.left_out > 0, "{tally:?}");
}
