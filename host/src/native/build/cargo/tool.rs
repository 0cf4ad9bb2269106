//! Cargo and rustdoc run this program in place of their own tools, in four roles:
//!
//! - As rustc's wrapper, it adds our flags. `RUSTFLAGS` was declined, since it would replace the
//!   flags in the project's own settings.
//! - As rustdoc, it prints how it was called, so that the call can be made in our own way.
//! - As a doctest's compiler, it leaves the source in place of a module.
//! - As a doctest's runner, it keeps that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde::{Deserialize, Serialize};

use crate::revisions::TARGETS;

/// Set for every program that may run this one as a tool.
const MARK: &str = "WASM_RIPPLE_IS_TOOL";
/// Set for the programs that rustdoc runs.
const IN_RUSTDOC: &str = "WASM_RIPPLE_IS_IN_RUSTDOC";
const KEEP: &str = "keep";
const PLACE_VARIABLES: [&str; 2] = ["UNSTABLE_RUSTDOC_TEST_PATH", "UNSTABLE_RUSTDOC_TEST_LINE"];
/// Starts the line that names a kept source.
pub const KEPT: &str = "wasm-ripple kept ";

/// The relocations prove which numbers in a module are addresses.
pub const EMIT_RELOCS: &str = "-Clink-arg=--emit-relocs";

#[derive(Serialize, Deserialize)]
pub struct RustdocCall {
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
}

/// What rustdoc gave its compiler for one doctest.
#[derive(Default, Serialize, Deserialize)]
pub struct DoctestSource {
    pub text: String,
    pub edition: String,
    /// It holds `#[test]` functions, and no `main`.
    pub has_harness: bool,
    /// The variables that tell rustc where the doctest was written.
    pub env: BTreeMap<String, String>,
}

impl DoctestSource {
    /// The line is a few before that of the doctest, by those that rustdoc put in.
    pub fn place(&self) -> Option<(&str, i64)> {
        let [file, line] = PLACE_VARIABLES.map(|name| self.env.get(name));
        Some((file?, line?.parse().ok()?))
    }
}

/// Has cargo run this program in the first two roles.
pub fn install(cargo: &mut Command) -> io::Result<()> {
    let this = std::env::current_exe()?;
    cargo.env(MARK, "1").env("RUSTC_WORKSPACE_WRAPPER", &this).env("RUSTDOC", &this);
    Ok(())
}

/// Has rustdoc put the source of each doctest in a folder.
pub fn keep_doctests(rustdoc: &mut Command, folder: &Path) -> io::Result<()> {
    let this = std::env::current_exe()?;
    // Rustdoc has had `--test-builder` since 2019, and has never called it stable.
    rustdoc.env("RUSTC_BOOTSTRAP", "1").env(IN_RUSTDOC, "1").arg("-Zunstable-options");
    rustdoc.arg("--test-builder").arg(&this).arg("--test-runtool").arg(&this);
    rustdoc.args(["--test-runtool-arg", KEEP, "--test-runtool-arg"]).arg(folder);
    Ok(())
}

/// Gives nothing when the program was run by a user.
pub fn run_as_tool() -> Option<ExitCode> {
    std::env::var_os(MARK)?;
    let args = Vec::from_iter(std::env::args_os().skip(1));
    let status = match &args[..] {
        [role, folder, source, ..] if role == KEEP => keep(source.as_ref(), folder.as_ref()),
        args if std::env::var_os(IN_RUSTDOC).is_some() => leave_source(args),
        [rustc, args @ ..] if !rustc.as_encoded_bytes().starts_with(b"-") => compile(rustc, args),
        _ => print_call(args),
    };
    Some(status.inspect_err(|error| eprintln!("error: {error}")).unwrap_or(ExitCode::FAILURE))
}

/// Whether the arguments of rustc or rustdoc are not for this machine.
pub fn is_for_wasi(args: &[OsString]) -> bool {
    TARGETS.iter().any(|target| args.iter().any(|arg| arg == target))
}

fn compile(rustc: &OsString, args: &[OsString]) -> io::Result<ExitCode> {
    let mut rustc = Command::new(rustc);
    // Code that is unused on WASI, or on the base, must not stop a project that denies warnings.
    rustc.args(args).arg("--cap-lints=warn");
    rustc.args(is_for_wasi(args).then_some(EMIT_RELOCS));
    Ok(if rustc.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_call(args: Vec<OsString>) -> io::Result<ExitCode> {
    let (env, folder) = (std::env::vars_os().collect(), std::env::current_dir()?);
    println!("{}", serde_json::to_string(&RustdocCall { args, env, folder })?);
    Ok(ExitCode::SUCCESS)
}

/// Doctests that rustdoc has merged come in a file. When those fail, it hands over each by itself.
fn leave_source(args: &[OsString]) -> io::Result<ExitCode> {
    let has = |word: &str| args.iter().any(|it| it == word);
    let value = |name: &str| args.array_windows().find(|[it, _]| it == name).map(|[_, it]| it);
    if !has("-") {
        return Ok(ExitCode::FAILURE);
    }
    let variable = |name: &&str| Some((name.to_string(), std::env::var(name).ok()?));
    let source = DoctestSource {
        text: io::read_to_string(io::stdin())?,
        edition: value("--edition").map_or("2015".into(), |it| it.to_string_lossy()).into_owned(),
        has_harness: has("--test"),
        env: PLACE_VARIABLES.iter().filter_map(variable).collect(),
    };
    let output = value("-o").ok_or(io::Error::other("rustdoc named no output"))?;
    std::fs::write(output, serde_json::to_vec(&source)?)?;
    Ok(ExitCode::SUCCESS)
}

/// Rustdoc tells a runner nothing of the test. But when it fails, rustdoc prints what it said under
/// the test's name.
fn keep(source: &Path, folder: &Path) -> io::Result<ExitCode> {
    let (_, kept) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
    std::fs::copy(source, &kept)?;
    eprintln!("{KEPT}{}", kept.display());
    Ok(ExitCode::FAILURE)
}
