//! Times the npm package under Node, beside wasmi compiled to wasm32 and the native interpreter.
//! It needs `npm run build`. An argument keeps only the workloads whose names contain it.

use std::path::{Path, PathBuf};
use std::process::Command;

use ripple_tests::command::finish;
use ripple_tests::timing::{cpu_seconds, geometric_mean, least};
use ripple_tests::toolchain::tool;
use ripple_tests::workloads::{self, Edit, Workload};
use ripple_tests::{build_folder, fixture, ripple};

const COLUMNS: [&str; 3] = ["`run` ÷ wasmi", "first `check` ÷ native", "later `check` ÷ native"];

fn main() {
    let filter = ripple_tests::bench_filter();
    let wasmi = build_wasmi();
    println!("| workload | {} |\n| --- |{}", COLUMNS.join(" | "), " ---: |".repeat(COLUMNS.len()));
    let print = |name: &str, row: [f64; 3]| {
        println!("| {name} | {} |", row.map(|ratio| format!("{ratio:.2}")).join(" | "))
    };
    let chosen = workloads::all().into_iter().filter(|it| it.name().contains(&filter));
    let rows =
        chosen.map(|it| (it.name(), ratios(it, &wasmi))).inspect(|(name, row)| print(name, *row));
    let rows: Vec<[f64; 3]> = rows.map(|(_, row)| row).collect();
    let column = |index| rows.iter().map(|row: &[f64; 3]| row[index]).collect::<Vec<_>>();
    print("**geometric mean**", std::array::from_fn(|index| geometric_mean(&column(index))));
}

fn ratios(workload: Workload, wasmi: &Path) -> [f64; 3] {
    let (old, suite) = (workload.module(None), workload.suite());
    let new = workload.module(Some(Edit::InfectsEverything));
    let native = || ripple!("check", old, new, "--tests", suite, "--engine", "interp").succeeded();
    let native = least(|| cpu_seconds(|| drop(native())));
    let [first, later] = under_node("check", [&suite, &old, &new]);
    let [_, run] = under_node("run", [&suite, &old, &old]);
    let [_, peer] = under_node("wasmi", [&suite, &old, wasmi]);
    [run / peer, first / native, later / native]
}

/// Seconds of CPU for the first call in a new process, and for the quickest later one.
fn under_node(job: &str, files: [&Path; 3]) -> [f64; 2] {
    let mut node = Command::new("node");
    // wasmi never returns to JavaScript, so only this gets it optimised code.
    node.args((job == "wasmi").then_some("--no-liftoff"));
    node.arg(fixture("benches/node/time.mjs")).arg(job).args(files);
    serde_json::from_value(finish(&mut node).succeeded().json()).unwrap()
}

fn build_wasmi() -> PathBuf {
    let (folder, source) = (build_folder("wasmi-in-wasm"), fixture("benches/node/wasmi.rs"));
    let manifest = format!(
        "[package]\nname = 'peer'\nedition = '2024'\n\
         [lib]\npath = {source:?}\ncrate-type = ['cdylib']\n\
         [dependencies.wasmi]\nversion = '2'\ndefault-features = false\n\
         features = ['std', 'stable', 'validate', 'portable-dispatch', 'indirect-dispatch']\n\
         [profile.release]\nlto = true\ncodegen-units = 1\n\
         [workspace]\n"
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    let build = ["build", "--release", "--target", "wasm32-unknown-unknown"];
    finish(tool("cargo").current_dir(&folder).args(build)).succeeded();
    folder.join("target/wasm32-unknown-unknown/release/peer.wasm")
}
