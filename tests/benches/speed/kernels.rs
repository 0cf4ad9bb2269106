//! Kernels of our own, each with edits of several kinds.

use std::path::Path;

use ripple_interp::Limits;
use ripple_tests::ripple;
use ripple_tests::workloads::{self, ENOUGH_STEPS, Edit, Workload};

use super::{print_table, time, under_wasmi};

const COLUMNS: [&str; 7] = [
    "unreached",
    "reached late",
    "dies early",
    "paths part",
    "`run`",
    "all infected, tracked",
    "paths part, tracked",
];

/// Compiling would be most of a short run under wasmtime.
const LONGER_FOR_WASMTIME: u32 = 10;

pub fn print(filter: &str) {
    let chosen = workloads::all().into_iter().filter(|it| it.name().contains(filter));
    print_table(COLUMNS, chosen.map(|workload| (workload.name(), ratios(workload))));
}

fn ratios(workload: Workload) -> [f64; COLUMNS.len()] {
    let (old, suite) = (workload.module(None), workload.suite());

    let run = time(|| ripple!("run", old, "--tests", suite, "--engine", "interp").succeeded());
    let wasmi = time(|| under_wasmi(&old, workload.export, workload.rounds.to_string()));
    let check = |workload: Workload, edit, verdict: &str, tracked_steps: &str| {
        let (new, suite) = (workload.module(Some(edit)), workload.suite());
        time(|| {
            let report = ripple!(
                "check",
                old,
                new,
                "--tests",
                suite,
                "--json",
                "--max-steps",
                ENOUGH_STEPS,
                "--track-steps",
                tracked_steps
            )
            .succeeded()
            .json();
            assert_eq!(report["tests"][0]["verdict"], verdict, "{} {edit:?}", workload.name());
        })
    };
    let longer = Workload { rounds: workload.rounds * LONGER_FOR_WASMTIME, ..workload };
    let both_compiled = 2.0 * time(|| under_wasmtime(&old, longer));
    let budget = Limits::default().tracked_steps.to_string();
    [
        check(longer, Edit::Unreached, "unreached", &budget) / both_compiled,
        check(longer, Edit::ReachedLate, "revealed", &budget) / both_compiled,
        check(longer, Edit::DiesEarly, "infected", &budget) / both_compiled,
        check(longer, Edit::PartsPaths, "revealed", &budget) / both_compiled,
        run / wasmi,
        check(workload, Edit::InfectsEverything, "revealed", "all") / (2.0 * wasmi),
        check(workload, Edit::PartsPaths, "revealed", "all") / (2.0 * wasmi),
    ]
}

fn under_wasmtime(module: &Path, workload: Workload) {
    let engine = wasmtime::Engine::default();
    let module = wasmtime::Module::new(&engine, std::fs::read(module).unwrap()).unwrap();
    let mut store = wasmtime::Store::new(&engine, ());
    let instance = wasmtime::Instance::new(&mut store, &module, &[]).unwrap();
    let export = instance.get_typed_func::<u32, u32>(&mut store, workload.export).unwrap();
    export.call(&mut store, workload.rounds).unwrap();
}
