//! Builds today's doctests, once against each side's libraries. Each is a program of its own.
//!
//! Cargo builds a side's libraries and says how it would call rustdoc. That call is then made on
//! today's sources. Moving today's comments into the base was declined: they would move its lines.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use ripple_core::Side;
use ripple_core::propagation::LeftOut;
use serde::{Deserialize, Serialize};

use super::TARGET;
use super::invoke::{Cargo, complaint};
use super::layout::Layout;
use super::tool::{self, EMIT_RELOCS, KEPT, RustdocCall};
use crate::inputs::portable_name;
use crate::native::build::announce;
use crate::native::build::cache::Modules;
use crate::native::build::git::Snapshot;

/// What stands for all of them in a report.
pub const ALL: &str = "the doctests";

/// From edition 2024, rustdoc merges doctests into a program that cannot be asked for one of them,
/// unless one does not compile.
const UNMERGED: &str = "wasm_ripple_unmerged";
const FAILING_DOCTEST: &str = r#"#[cfg(doctest)] #[doc = "```\ncompile_error!(\"\");\n```"]"#;

#[derive(Default, Serialize, Deserialize)]
pub struct Doctests {
    /// By name, which is as cargo prints it.
    pub built: BTreeMap<String, Doctest>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize, Deserialize)]
pub struct Doctest {
    /// The package's folder.
    pub package: PathBuf,
    pub should_panic: bool,
}

pub fn label(side: Side, name: &str) -> String {
    format!("{side:?} {name}")
}

/// Builds the doctests of `today` against the libraries of `libraries`.
pub fn build(
    cargo: &Cargo<'_>,
    layout: &Layout,
    side: Side,
    [libraries, today]: [&Snapshot; 2],
    modules: &mut Modules,
) -> Result<Doctests> {
    announce(
        "Building",
        if side == Side::New { "the doctests" } else { "the doctests, on the base" },
    );
    let mut doctests = Doctests::default();
    cargo.check_out(libraries)?;
    let asked = cargo.run(&mut cargo.command(&["test", "--doc"])?)?;
    if !asked.status.success() && !asked.stderr.contains("no library targets found") {
        let reason = complaint(&asked.stderr);
        doctests.left_out.push(LeftOut { name: ALL.to_owned(), reason });
    }

    let mut sources = today.clone();
    for root in &layout.libraries {
        let edit = |text: &str| Some(format!("{text}\n{FAILING_DOCTEST} mod {UNMERGED} {{}}\n"));
        cargo.folder.git.edit(&mut sources.files, &portable_name(root), edit)?;
    }
    cargo.check_out(&sources)?;
    for call in asked.stdout.lines().filter_map(|it| serde_json::from_str::<RustdocCall>(it).ok()) {
        let manifest_folder = call.env.iter().find(|(name, _)| name == "CARGO_MANIFEST_DIR");
        let package = manifest_folder.and_then(|(_, it)| cargo.in_copy(it)).unwrap_or_default();
        let kept = tempfile::tempdir_in(&cargo.folder.path)?;
        let is_for_wasi = call.args.iter().any(|arg| arg == TARGET);
        cargo.folder.link_for_rustdoc(&call.folder)?;
        let link = cargo.folder.seen_by_rustdoc();
        let finished = cargo.folder.run(&mut rustdoc(call, &link, kept.path())?, |_| ())?;
        if !finished.stdout.contains("test result: ") {
            let name = format!("{ALL} of {}", cargo.label_of(&package.join("Cargo.toml")));
            doctests.left_out.push(LeftOut { name, reason: complaint(&finished.stderr) });
        }
        for (name, module) in read_results(&finished.stdout, kept.path())? {
            let name = name.split_once(['/', '\\']).map_or(name, |(_link, rest)| rest);
            match module.and_then(|it| {
                is_for_wasi.then_some(it).ok_or(anyhow!("it tests a procedural macro"))
            }) {
                Ok((module, should_panic)) => {
                    modules.add(&label(side, name), &module)?;
                    let doctest = Doctest { package: package.clone(), should_panic };
                    doctests.built.insert(name.to_owned(), doctest);
                }
                Err(cause) => doctests
                    .left_out
                    .push(LeftOut { name: name.to_owned(), reason: cause.to_string() }),
            }
        }
    }
    Ok(doctests)
}

/// `link` leads to the folder that cargo would run it in.
fn rustdoc(call: RustdocCall, link: &Path, kept: &Path) -> Result<Command> {
    let mut rustdoc = Command::new(std::env::var_os("RUSTDOC").unwrap_or("rustdoc".into()));
    rustdoc.envs(call.env).current_dir(link.with_file_name(""));
    // The project's own runner gives way to ours, and its errors are read as plain text.
    let mut args = call.args.into_iter();
    while let Some(arg) = args.next() {
        match arg.to_str() {
            Some("--test-runtool" | "--test-runtool-arg" | "--error-format") => drop(args.next()),
            Some(root) if root.ends_with(".rs") => {
                rustdoc.arg(Path::new(link.file_name().unwrap_or_default()).join(root));
            }
            _ => drop(rustdoc.arg(arg)),
        }
    }
    rustdoc.args(["-Cdebuginfo=2", EMIT_RELOCS, "--test-args=--format=pretty"]);
    tool::keep_doctests(&mut rustdoc, kept)?;
    Ok(rustdoc)
}

/// A module, and whether its test expects a panic.
type Kept = (PathBuf, bool);

/// The doctests that are meant to run, each with its module or the compiler's error.
fn read_results<'a>(printed: &'a str, folder: &Path) -> Result<Vec<(&'a str, Result<Kept>)>> {
    let failures = printed.split("\n---- ").filter_map(|it| it.split_once(" stdout ----\n"));
    let failures = BTreeMap::from_iter(failures);
    let mut unclaimed = Vec::from_iter(fs::read_dir(folder)?.flatten().map(|it| it.path()));
    unclaimed.retain(|module| !printed.contains(&*module.to_string_lossy()));

    let mut result = |name: &str| match failures.get(name) {
        Some(said) => match said.lines().find_map(|line| line.strip_prefix(KEPT)) {
            Some(module) => Ok((module.into(), false)),
            None => Err(anyhow!("{}", first_error(said))),
        },
        // Our runner always fails, so a test that passed is one that expects a panic.
        None => {
            let position = unclaimed.iter().position(|module| holds_doctest(module, name));
            let position = position.or((unclaimed.len() == 1).then_some(0));
            let position = position.ok_or(anyhow!("its module cannot be told from the others"))?;
            Ok((unclaimed.swap_remove(position), true))
        }
    };
    let lines = printed.lines().filter_map(|line| line.strip_prefix("test ")?.rsplit_once(" ... "));
    // Those that are only compiled have a name that goes on after the line number.
    let run = lines.filter(|(name, outcome)| {
        name.ends_with(')') && !name.contains(UNMERGED) && !outcome.starts_with("ignored")
    });
    Ok(run.map(|(name, _)| (name, result(name))).collect())
}

fn first_error(said: &str) -> &str {
    let error = said.lines().find(|line| line.starts_with("error"));
    error.and_then(|line| line.split_once(": ")).map_or("it does not compile", |(_, it)| it)
}

/// The doctest `src/lib.rs - half (line 3)` is in a function `_doctest_main_src_lib_rs_3_0`.
fn holds_doctest(module: &Path, name: &str) -> bool {
    let file = name.split(" - ").next().unwrap_or_default();
    let line = name.trim_end_matches(')').rsplit(' ').next().unwrap_or_default();
    let function = format!("_doctest_main_{file}_{line}_")
        .replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    fs::read(module).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(&function))
}
