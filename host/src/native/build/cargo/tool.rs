//! Cargo and rustdoc run this program in place of their own tools, in three roles:
//!
//! - As rustc's wrapper, it adds our flags. `RUSTFLAGS` was declined, since it would replace the
//!   flags in the project's own settings.
//! - As rustdoc, it prints how it was called, so that the call can be repeated on other sources.
//! - As a doctest's runner, it keeps the module.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde::{Deserialize, Serialize};

use super::TARGET;

/// Set for every program that may run this one as a tool.
const MARK: &str = "WASM_RIPPLE_IS_TOOL";
const KEEP: &str = "keep";
/// Starts the line that names a kept module.
pub const KEPT: &str = "wasm-ripple kept ";

/// The relocations prove which numbers in a module are addresses.
pub const EMIT_RELOCS: &str = "-Clink-arg=--emit-relocs";

#[derive(Serialize, Deserialize)]
pub struct RustdocCall {
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
}

/// Has cargo run this program in the first two roles.
pub fn install(cargo: &mut Command) -> io::Result<()> {
    let this = std::env::current_exe()?;
    cargo.env(MARK, "1").env("RUSTC_WORKSPACE_WRAPPER", &this).env("RUSTDOC", &this);
    Ok(())
}

/// Has rustdoc put the module of each doctest in a folder.
pub fn keep_doctests(rustdoc: &mut Command, folder: &Path) -> io::Result<()> {
    rustdoc.arg("--test-runtool").arg(std::env::current_exe()?);
    rustdoc.args(["--test-runtool-arg", KEEP, "--test-runtool-arg"]).arg(folder);
    Ok(())
}

/// Gives nothing when the program was run by a user.
pub fn run_as_tool() -> Option<ExitCode> {
    std::env::var_os(MARK)?;
    let args = Vec::from_iter(std::env::args_os().skip(1));
    let status = match &args[..] {
        [role, folder, module, ..] if role == KEEP => keep(module.as_ref(), folder.as_ref()),
        [rustc, args @ ..] if !rustc.as_encoded_bytes().starts_with(b"-") => compile(rustc, args),
        _ => print_call(args),
    };
    Some(status.inspect_err(|error| eprintln!("error: {error}")).unwrap_or(ExitCode::FAILURE))
}

fn compile(rustc: &OsString, args: &[OsString]) -> io::Result<ExitCode> {
    let mut rustc = Command::new(rustc);
    // Code that is unused on WASI, or on the base, must not stop a project that denies warnings.
    rustc.args(args).arg("--cap-lints=warn");
    rustc.args(args.iter().any(|arg| arg == TARGET).then_some(EMIT_RELOCS));
    Ok(if rustc.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_call(args: Vec<OsString>) -> io::Result<ExitCode> {
    let (env, folder) = (std::env::vars_os().collect(), std::env::current_dir()?);
    println!("{}", serde_json::to_string(&RustdocCall { args, env, folder })?);
    Ok(ExitCode::SUCCESS)
}

/// Rustdoc tells a runner nothing of the test. But when it fails, rustdoc prints what it said under
/// the test's name.
fn keep(module: &Path, folder: &Path) -> io::Result<ExitCode> {
    let (_, kept) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
    std::fs::copy(module, &kept)?;
    eprintln!("{KEPT}{}", kept.display());
    Ok(ExitCode::FAILURE)
}
