//! Generated modules, judged by wasmtime: alone, against themselves, and against mutants.
//!
//! A seed that fails leaves its pair and its suite in `target/subjects/generated`.

mod mutants;
mod oracle;
mod selection;
mod subjects;
mod tangle;

use std::ops::Range;
use std::sync::Arc;

use ripple_core::Both;
use ripple_core::diff::Diff;
use ripple_core::instrument::variant::Variant;
use ripple_core::propagation::{Mark, Verdict};
use ripple_core::suite::Test;
use ripple_core::suite::outputs::Outputs;
use ripple_core::wasm::module::{Module, Placement};
use ripple_interp::{Limits, Pair, Solo, Tracking, block_on};

use self::oracle::Oracle;
use self::subjects::{Generator, Subject, smith};

const MUTANTS_PER_MODULE: usize = 3;

#[derive(Debug, Default)]
struct Counts {
    calls_returned: usize,
    calls_trapped: usize,
    mutants: usize,
    tests_infected: usize,
    tests_differing: usize,
    tests_marked_layout: usize,
    /// Differing tests that were run with every change undone, and those that then ran as before.
    tests_undone: usize,
    tests_restored: usize,
}

#[test]
fn generated_modules_run_as_under_wasmtime() {
    for (generate, seeds) in [(smith as Generator, 0..300), (tangle::generate, 0..30)] {
        let counts = each_seed(generate, seeds, check_module);
        assert!(counts.calls_returned > 200 && counts.calls_trapped > 0, "{counts:?}");
    }
}

#[test]
fn mutants_differ_as_under_wasmtime_and_are_explained() {
    for generate in [smith, tangle::generate] {
        let counts = each_seed(generate, 0..60, check_mutants);
        assert!(counts.tests_differing > 0 && counts.tests_infected > 0, "{counts:?}");
        assert!(counts.tests_restored * 10 > counts.tests_undone * 9, "{counts:?}");
    }
}

#[test]
fn a_variant_restores_data_that_starts_within_a_word() {
    assert!(each_seed(smith, 6772..6773, check_mutants).tests_differing > 0);
}

#[test]
#[ignore = "takes many minutes; RIPPLE_SEEDS=FIRST..END picks the seeds"]
fn many_smith_modules() {
    each_seed(smith, chosen_seeds(), check_module);
}

#[test]
#[ignore = "takes many minutes; RIPPLE_SEEDS=FIRST..END picks the seeds"]
fn many_smith_mutants() {
    each_seed(smith, chosen_seeds(), check_mutants);
}

#[test]
#[ignore = "takes many minutes; RIPPLE_SEEDS=FIRST..END picks the seeds"]
fn many_tangled_mutants() {
    each_seed(tangle::generate, chosen_seeds(), check_mutants);
}

fn chosen_seeds() -> Range<u64> {
    let seeds = std::env::var("RIPPLE_SEEDS").unwrap_or("0..100000".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

fn each_seed(
    generate: Generator,
    seeds: Range<u64>,
    check: fn(&mut Subject, &mut Counts),
) -> Counts {
    let (mut counts, mut failed) = (Counts::default(), Vec::new());
    for seed in seeds {
        let mut subject = Subject::new(generate, seed);
        let run = std::panic::AssertUnwindSafe(|| check(&mut subject, &mut counts));
        if std::panic::catch_unwind(run).is_err() {
            println!("seed {seed} failed; see {}", subject.save(seed).display());
            failed.push(seed);
        }
    }
    println!("{counts:?}");
    assert_eq!(failed, [0; 0]);
    counts
}

fn check_module(subject: &mut Subject, counts: &mut Counts) {
    let (module, oracle) = (&subject.module, Oracle::new(&subject.module));
    check_calls_in_a_row(module, &oracle, &subject.tests, counts);

    let copy = Arc::new(Module::load("copy", module.bytes.clone()).unwrap());
    let diff = Arc::new(Diff::new(Both { old: copy.clone(), new: copy }));
    assert!(diff.changes.is_empty());
    let mut solo = Solo::new(module, Limits::default());
    let mut pair = Pair::new(&diff, Limits::default(), Tracking::Always);
    for test in &subject.tests {
        let Some(expected) = oracle.run(test) else { continue };
        assert_eq!(finish(solo.run(test)), expected, "{}", test.name);
        let comparison = finish(pair.run(test));
        assert_eq!(comparison.outputs, Both::from_fn(|_| expected.clone()), "{}", test.name);
        assert!(comparison.mark.is_none() && comparison.ripples.is_empty());
    }
}

/// One instance takes every call, which shows the state that a trap leaves behind.
fn check_calls_in_a_row(
    module: &Arc<Module>,
    oracle: &Oracle,
    tests: &[Test],
    counts: &mut Counts,
) {
    let Some(Ok(mut theirs)) = oracle.instantiate() else { return };
    let empty = Arc::new(Module::load("empty", b"(module)".into()).unwrap());
    let mut solo = Solo::new(&empty, Limits::default());
    let instance = solo.link(module, |_| None).unwrap();
    module.start.map(|start| finish(solo.call(instance, start, &[])).unwrap());
    for call in tests.iter().flat_map(|test| test.calls.iter().flatten()) {
        let function = module.exported_function(&call.export).unwrap();
        let Some(expected) = theirs.call(call) else { return };
        let args = oracle::arguments(module, call);
        let found = finish(solo.call(instance, function, &args));
        let found = found.map(|bits| oracle::result(module, call, bits));
        assert_eq!(found, expected, "{}", call.export);
        *if found.is_ok() { &mut counts.calls_returned } else { &mut counts.calls_trapped } += 1;
    }
}

fn check_mutants(subject: &mut Subject, counts: &mut Counts) {
    let run_all = |module: &Arc<Module>, tests: &[Test]| -> Vec<Option<Outputs>> {
        let oracle = Oracle::new(module);
        tests.iter().map(|test| oracle.run(test)).collect()
    };
    let old_outputs = run_all(&subject.module, &subject.tests);
    for _ in 0..MUTANTS_PER_MODULE {
        let Some(mutant) = subject.mutate() else { continue };
        counts.mutants += 1;
        let new_outputs = run_all(&mutant, &subject.tests);
        let has_moved_data = data_addresses(&subject.module) != data_addresses(&mutant);
        let diff = Arc::new(Diff::new(Both { old: subject.module.clone(), new: mutant }));
        let mut pair = Pair::new(&diff, Limits::default(), Tracking::WhenNeeded);
        let variant = Variant::new(&diff);
        for ((test, old), new) in subject.tests.iter().zip(&old_outputs).zip(new_outputs) {
            let Some(expected) = Both { old: old.clone(), new }.transpose() else { continue };
            let comparison = finish(pair.run(test));
            let (name, verdict, mark) = (&test.name, comparison.verdict(), comparison.mark);
            assert_eq!(comparison.outputs, expected, "{name}");
            // Only a data segment that was given another place can make the layout a cause.
            assert!(
                mark.is_none() || (mark == Some(Mark::Layout) && has_moved_data),
                "{name}: {mark:?}"
            );
            assert_eq!(verdict == Verdict::Revealed || mark.is_some(), !expected.agree(), "{name}");
            counts.tests_infected += usize::from(verdict == Verdict::Infected);
            counts.tests_differing += usize::from(!expected.agree());
            counts.tests_marked_layout += usize::from(mark == Some(Mark::Layout));
            variant.iter().for_each(|it| check_variant(it, &diff, test, &expected, counts));
        }
    }
}

/// With nothing undone it is the new build. With everything undone it need not be the old one, since
/// an experiment checks that for itself.
fn check_variant(
    variant: &Variant,
    diff: &Diff,
    test: &Test,
    expected: &Both<Outputs>,
    counts: &mut Counts,
) {
    let mut solo = Solo::new(&variant.module, Limits::default());
    assert_eq!(finish(solo.run(test)), expected.new, "{} on the variant", test.name);
    if !expected.agree() && variant.switches.undoable.len() == diff.changes.len() {
        let switches = diff.changes.keys().map(|change| change.as_u32()).collect();
        let undone = finish(solo.run(&Test { switches, ..test.clone() }));
        counts.tests_undone += 1;
        counts.tests_restored += usize::from(undone == expected.old);
    }
}

fn data_addresses(module: &Module) -> Vec<u128> {
    let addresses = module.data.values().filter_map(|data| match &data.placement {
        Placement::Active { offset, .. } => Some(offset.evaluate(|_| 0, |_| 0)),
        _ => None,
    });
    addresses.collect()
}

fn finish<T>(work: impl Future<Output = T>) -> T {
    block_on(work, || false).unwrap()
}
