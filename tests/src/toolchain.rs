//! The compilers that build subject programs. `scripts/setup` installs them.

use std::path::PathBuf;
use std::process::Command;

use crate::command::{binary, finish};

/// A program from the folder into which `scripts/setup` puts what the system lacks, or else from PATH.
pub fn tool(name: &str) -> Command {
    let cache = std::env::home_dir().unwrap().join(".cache/wasm-ripple");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = ["rust/bin", "go/bin", "dart/bin"].map(|folder| cache.join(folder));
    let mut command = Command::new(name);
    command.env(
        "PATH",
        std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path))).unwrap(),
    );
    for inherited in ["CARGO", "RUSTC", "RUSTFLAGS", "CARGO_TARGET_DIR"] {
        command.env_remove(inherited);
    }
    command
}

/// Runs a script in bash, with our commands and the compilers on its PATH, and a git identity.
pub fn shell(script: &str) -> Command {
    let commands = PathBuf::from(binary("wasm-ripple").get_program());
    let mut shell = tool("bash");
    shell.args(["-c", &format!("PATH=$0:$PATH\n{script}")]).arg(commands.parent().unwrap());
    shell.envs(wasip1_variables()).env_remove("CLICOLOR_FORCE");
    shell.env("GIT_CONFIG_GLOBAL", crate::fixture("projects/gitconfig"));
    shell
}

/// A C and C++ compiler for WASI.
pub fn clang() -> Command {
    let mut command = Command::new(std::env::var("RIPPLE_CLANG").unwrap_or("clang-19".to_owned()));
    command.arg("--target=wasm32-wasi");
    command
}

/// What makes cargo build the standard library for WASI from source, where it is not installed.
pub fn wasip1_variables() -> Vec<(&'static str, String)> {
    let print = |command: &mut Command| PathBuf::from(finish(command).succeeded().stdout.trim());
    if print(tool("rustc").args(["--print=target-libdir", "--target=wasm32-wasip1"])).exists() {
        return Vec::new();
    }
    let start = print(clang().arg("-print-file-name=crt1-command.o"));
    let (libc, start) = (start.parent().unwrap().display(), start.display());
    let flags = format!(
        "-Clink-self-contained=no -L{libc} -Clink-arg={start} -Clink-arg=--unresolved-symbols=ignore-all"
    );
    vec![
        ("RUSTC_BOOTSTRAP", "1".to_owned()),
        ("CARGO_UNSTABLE_BUILD_STD", "std,panic_abort".to_owned()),
        ("CARGO_TARGET_WASM32_WASIP1_RUSTFLAGS", flags),
    ]
}
