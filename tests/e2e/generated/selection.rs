//! Selection and the engines, on modules that use every feature.

use ripple_core::instrument::probes::Entity;

use super::subjects::{Generator, Subject, smith};
use super::{Counts, chosen_seeds, each_seed, tangle};
use crate::selection::{Recorded, Tally, assert_same_reports};

#[test]
fn no_test_that_differs_on_a_generated_mutant_is_left_out() {
    for (generate, seeds) in [(smith as Generator, 0..40), (tangle::generate, 0..15)] {
        assert!(each_seed(generate, seeds, check_selection).tests_differing > 0);
    }
}

#[test]
fn both_engines_give_the_same_reports_on_generated_modules() {
    each_seed(smith, 0..8, check_engines);
}

#[test]
#[ignore = "takes many minutes; RIPPLE_SEEDS=FIRST..END picks the seeds"]
fn many_selections() {
    each_seed(smith, chosen_seeds(), check_selection);
    each_seed(tangle::generate, chosen_seeds(), check_selection);
}

#[test]
#[ignore = "takes many minutes; RIPPLE_SEEDS=FIRST..END picks the seeds"]
fn many_modules_on_both_engines() {
    each_seed(smith, chosen_seeds(), check_engines);
}

fn check_selection(subject: &mut Subject, counts: &mut Counts) {
    // The last call of each test reads all the state, and so meets every change to it.
    let mut tests = subject.tests.clone();
    tests
        .iter_mut()
        .step_by(2)
        .flat_map(|test| &mut test.calls)
        .for_each(|calls| drop(calls.pop()));
    let (recorded, mut tally) =
        (Recorded::new(&subject.module, tests, Entity::Block), Tally::default());
    for _ in 0..super::MUTANTS_PER_MODULE {
        let Some(mutant) = subject.mutate() else { continue };
        recorded.assert_safe(&mutant, &mut tally);
        recorded.assert_updates(&mutant);
        counts.mutants += 1;
    }
    counts.tests_differing += tally.differing;
}

fn check_engines(subject: &mut Subject, counts: &mut Counts) {
    if subject.mutate().is_some() {
        let folder = subject.save(u64::MAX);
        assert_same_reports(&["old.wat", "new.wat", "tests.jsonl"].map(|name| folder.join(name)));
        counts.mutants += 1;
    }
}
