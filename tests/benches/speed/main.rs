//! Times the command on long tests, beside wasmi and wasmtime. An argument keeps only the workloads
//! whose names contain it.

mod crates;
mod kernels;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use ripple_tests::command::{binary, finish};
use ripple_tests::timing::{cpu_seconds, geometric_mean, least};
use ripple_tests::toolchain::tool;
use ripple_tests::{build_folder, fixture};

static WASMI: LazyLock<PathBuf> = LazyLock::new(build_wasmi);

fn main() {
    // Both are built now, so that no figure includes that.
    LazyLock::force(&WASMI);
    binary("wasm-ripple");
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

/// No run finds code that an earlier one has compiled.
fn time<T>(work: impl Fn() -> T) -> f64 {
    least(|| {
        std::fs::remove_dir_all(build_folder("cache")).unwrap();
        cpu_seconds(|| drop(work()))
    })
}

fn under_wasmi(module: &Path, export: &str, input: impl AsRef<OsStr>) {
    finish(Command::new(&*WASMI).arg(module).arg(export).arg(input)).succeeded();
}

fn build_wasmi() -> PathBuf {
    let (folder, source) = (build_folder("wasmi"), fixture("benches/speed/wasmi.rs"));
    let manifest = format!(
        "[package]\nname = 'peer'\nedition = '2024'\n\
         [[bin]]\nname = 'peer'\npath = {source:?}\n\
         [dependencies.wasmi]\nversion = '2'\ndefault-features = false\n\
         features = ['std', 'stable', 'validate', 'auto-dispatch']\n\
         [profile.release]\nlto = 'fat'\ncodegen-units = 1\n\
         [workspace]\n"
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    finish(tool("cargo").current_dir(&folder).args(["build", "--release"])).succeeded();
    folder.join("target/release/peer")
}
