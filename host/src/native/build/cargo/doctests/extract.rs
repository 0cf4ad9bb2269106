//! Gets a library's doctests from rustdoc, by standing in for its compiler and for their runner.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use ripple_core::propagation::LeftOut;

use super::super::invoke::complaint;
use super::super::tool::{self, DoctestSource, KEPT};
use super::compile::Compiler;
use super::{ALL, Doctest};
use crate::native::build::folder::WORKSPACE_LINK;

/// Those that are meant to run.
pub fn doctests(compiler: &Compiler<'_>, left_out: &mut Vec<LeftOut>) -> Result<Vec<Doctest>> {
    let Compiler { cargo, package, .. } = compiler;
    let kept = tempfile::tempdir_in(&cargo.folder.path)?;
    let finished = cargo.folder.run(&mut rustdoc(compiler, kept.path())?, |_| ())?;
    if !finished.stdout.contains("test result: ") {
        let name = format!("{ALL} of {}", cargo.label_of(&package.join("Cargo.toml")));
        left_out.push(LeftOut { name, reason: complaint(&finished.stderr) });
    }
    let mut doctests = Vec::new();
    for (name, found) in read_results(&finished.stdout, kept.path())? {
        let name = name.get(WORKSPACE_LINK.len() + 1..).unwrap_or(name).to_owned();
        match found {
            Some((source, should_panic)) => doctests.push(Doctest { name, should_panic, source }),
            None => left_out.push(LeftOut { name, reason: "rustdoc gave no source".to_owned() }),
        }
    }
    // Rustdoc lists them as they finish.
    doctests.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(doctests)
}

fn rustdoc(compiler: &Compiler<'_>, kept: &Path) -> Result<Command> {
    let mut rustdoc = compiler.tool("RUSTDOC", "rustdoc");
    // The project's own runner gives way to ours, and its errors are read as plain text.
    let mut args = compiler.call.args.iter();
    while let Some(arg) = args.next() {
        match arg.to_str() {
            Some("--test-runtool" | "--test-runtool-arg" | "--error-format") => drop(args.next()),
            Some(root) if root.ends_with(".rs") => {
                rustdoc.arg(Path::new(WORKSPACE_LINK).join(root));
            }
            _ => drop(rustdoc.arg(arg)),
        }
    }
    rustdoc.arg("--test-args=--format=pretty");
    tool::keep_doctests(&mut rustdoc, kept)?;
    Ok(rustdoc)
}

/// A doctest's source, and whether it expects a panic.
type Kept = (DoctestSource, bool);

fn read_results<'a>(printed: &'a str, folder: &Path) -> Result<Vec<(&'a str, Option<Kept>)>> {
    let failures = printed.split("\n---- ").filter_map(|it| it.split_once(" stdout ----\n"));
    let failures = BTreeMap::from_iter(failures);
    let read = |path: &Path| serde_json::from_slice::<DoctestSource>(&fs::read(path).ok()?).ok();
    let paths = fs::read_dir(folder)?.flatten().map(|it| it.path());
    let unclaimed = paths.filter(|path| !printed.contains(&*path.to_string_lossy()));
    let mut unclaimed = Vec::from_iter(unclaimed.filter_map(|it| read(&it)));

    let mut kept = |name: &str| match failures.get(name) {
        Some(said) => {
            let path = said.lines().find_map(|line| line.strip_prefix(KEPT))?;
            Some((read(path.as_ref())?, false))
        }
        // Our runner always fails, so a test that passed is one that expects a panic.
        None => {
            let (file, line) = place_of(name)?;
            let distances = unclaimed.iter().enumerate().filter_map(|(index, source)| {
                source.place().filter(|it| it.0 == file).map(|it| (it.1.abs_diff(line), index))
            });
            Some((unclaimed.swap_remove(distances.min()?.1), true))
        }
    };
    let lines = printed.lines().filter_map(|line| line.strip_prefix("test ")?.rsplit_once(" ... "));
    // Those that are only compiled have a name that goes on after the line number.
    let run =
        lines.filter(|(name, outcome)| name.ends_with(')') && !outcome.starts_with("ignored"));
    Ok(run.map(|(name, _)| (name, kept(name))).collect())
}

/// Of a name such as `src/lib.rs - half (line 3)`.
fn place_of(name: &str) -> Option<(&str, i64)> {
    let line = name.trim_end_matches(')').rsplit(' ').next()?;
    Some((name.split(" - ").next()?, line.parse().ok()?))
}
