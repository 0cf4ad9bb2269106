//! Times the command on long tests, beside wasmi and wasmtime. An argument keeps only the workloads
//! whose names contain it.

mod crates;
mod kernels;

use std::path::Path;

use ripple_tests::timing::{cpu_seconds, geometric_mean, least};

fn main() {
    let filter = ripple_tests::bench_filter();
    kernels::print(&filter);
    crates::print(&filter);
}

fn print_table<const N: usize>(columns: [&str; N], rows: impl Iterator<Item = (String, [f64; N])>) {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return;
    }
    let print_row = |name: &str, ratios: [f64; N]| {
        println!("| {name} | {} |", ratios.map(|ratio| format!("{ratio:.2}")).join(" | "));
    };
    println!("\n| workload | {} |\n| --- |{}", columns.join(" | "), " ---: |".repeat(N));
    let rows: Vec<_> = rows.inspect(|(name, ratios)| print_row(name, *ratios)).collect();
    let column = |index| Vec::from_iter(rows.iter().map(|(_, row): &(_, [f64; N])| row[index]));
    print_row("**geometric mean**", std::array::from_fn(|index| geometric_mean(&column(index))));
}

fn time<T>(work: impl Fn() -> T) -> f64 {
    least(|| cpu_seconds(|| drop(work())))
}

fn wasmi_instance(module: &Path) -> (wasmi::Store<()>, wasmi::Instance) {
    let engine = wasmi::Engine::default();
    let module = wasmi::Module::new(&engine, std::fs::read(module).unwrap()).unwrap();
    let mut store = wasmi::Store::new(&engine, ());
    let instance = wasmi::Linker::new(&engine).instantiate_and_start(&mut store, &module).unwrap();
    (store, instance)
}
