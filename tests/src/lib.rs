//! What the end-to-end tests and the benchmarks share.

pub mod command;
pub mod pairs;
pub mod rebuilds;
pub mod scratch;
pub mod subjects;
pub mod timing;
pub mod toolchain;
pub mod workloads;

use std::path::{Path, PathBuf};

/// A path inside the `tests` folder.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path inside the folder of the built-in demo.
pub fn demo(path: &str) -> PathBuf {
    fixture("../host/assets/demo").join(path)
}

/// The word that `cargo bench` was given to choose rows by, which may be empty.
pub fn bench_filter() -> String {
    std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default()
}

/// The folder that holds the binaries which cargo built along with this one.
fn profile_folder() -> PathBuf {
    let this = std::env::current_exe().unwrap();
    this.ancestors().nth(2).unwrap().to_owned()
}

/// A folder for what tests build, which lasts from one run to the next.
pub fn build_folder(name: &str) -> PathBuf {
    let folder = profile_folder().with_file_name("subjects").join(name);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}
