//! Compiles doctests against one side's library: one as a crate of its own, or many as the modules
//! of a crate that runs the one it is asked for.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use ripple_core::suite::harness::TEST_VARIABLE;

use super::super::invoke::{Cargo, where_written};
use super::super::tool::{DoctestSource, EMIT_RELOCS, RustdocCall};
use super::{Doctest, Program};

const SOURCE: &str = "doctests.rs";
const MODULE: &str = "doctests.wasm";
/// The options of rustdoc's that it passes on to rustc. Each takes a value.
const SHARED_OPTIONS: [&str; 6] = ["--target", "--extern", "--cfg", "--sysroot", "-L", "-C"];
/// A doctest with one of these in it depends on being a crate of its own, or on its place.
const NEEDS_OWN_CRATE: [&str; 11] = [
    "#![feature",
    "Location",
    "file!",
    "global_allocator",
    "include",
    "line!",
    "macro_export",
    "macro_use",
    "module_path",
    "no_mangle",
    "type_name",
];

pub struct Compiler<'a> {
    pub cargo: &'a Cargo<'a>,
    pub call: RustdocCall,
    /// The package's folder.
    pub package: PathBuf,
}

pub struct Errors {
    pub first: String,
    /// The positions in their program of the doctests that errors point at.
    faulty: BTreeSet<usize>,
}

impl<'a> Compiler<'a> {
    pub fn new(cargo: &'a Cargo<'a>, call: RustdocCall) -> Result<Compiler<'a>> {
        let manifest_folder = call.env.iter().find(|(name, _)| name == "CARGO_MANIFEST_DIR");
        let package = manifest_folder.and_then(|(_, it)| cargo.in_copy(it)).unwrap_or_default();
        cargo.folder.link_for_doctests(&call.folder)?;
        Ok(Compiler { cargo, call, package })
    }

    /// `variable` is the one by which a user names another program.
    pub fn tool(&self, variable: &str, program: &str) -> Command {
        let mut tool = Command::new(std::env::var_os(variable).unwrap_or(program.into()));
        tool.envs(self.call.env.iter().cloned()).current_dir(self.cargo.folder.doctests());
        tool
    }

    pub fn may_merge(&self, source: &DoctestSource) -> bool {
        let edition = self.options(&["--edition"]).next().map(|(_, it)| it);
        edition.unwrap_or("2015") == source.edition
            && !source.has_harness
            && !NEEDS_OWN_CRATE.iter().any(|it| source.text.contains(it))
    }

    /// Takes doctests out of a program until it compiles, and gives those. Without a module, that is all.
    pub fn as_many_as_compile(
        &self,
        program: &mut Program,
    ) -> Result<(Option<PathBuf>, Vec<Doctest>)> {
        let mut refused = Vec::new();
        while !program.doctests.is_empty() {
            let faulty = match self.compile(program)? {
                Ok(module) => return Ok((Some(module), refused)),
                Err(errors) => errors.faulty,
            };
            let mut positions = 0..;
            refused.extend(program.doctests.extract_if(.., |_| {
                positions.next().is_some_and(|it| faulty.is_empty() || faulty.contains(&it))
            }));
            // A program goes by its first doctest, so they keep their order.
            refused.sort_by(|left: &Doctest, right| left.name.cmp(&right.name));
        }
        Ok((None, refused))
    }

    /// The module lasts until the next call.
    pub fn compile(&self, program: &Program) -> Result<Result<PathBuf, Errors>> {
        let (folder, first) = (self.cargo.folder.doctests(), &program.doctests[0].source);
        let mut rustc = self.tool("RUSTC", "rustc");
        rustc.args(self.options(&SHARED_OPTIONS).flat_map(<[&str; 2]>::from));
        rustc.args(["--edition", &first.edition, "--crate-name=rust_out", "-o", MODULE]);
        rustc.args(["--error-format=json", "--cap-lints=allow", "-Cdebuginfo=2", EMIT_RELOCS]);
        let (text, first_lines) = match program.is_merged {
            true => self.merged(&program.doctests),
            false => (first.text.clone(), Vec::new()),
        };
        fs::write(folder.join(SOURCE), text)?;
        let finished = if program.is_merged {
            self.cargo.folder.run(rustc.arg(SOURCE), |_| ())?
        } else {
            rustc.args(first.has_harness.then_some("--test")).envs(first.env.clone()).arg("-");
            let source = fs::File::open(folder.join(SOURCE))?;
            self.cargo.folder.run_with_input(&mut rustc, source.into(), |_| ())?
        };
        Ok(match finished.status.success() {
            true => Ok(folder.join(MODULE)),
            false => Err(errors(&finished.stderr, &first_lines)),
        })
    }

    /// With the line at which each doctest starts, and then that at which the last has ended.
    fn merged(&self, doctests: &[Doctest]) -> (String, Vec<usize>) {
        // Before edition 2018, an import's path starts at the crate's root.
        let crates = self.options(&["--extern"]).filter_map(|(_, it)| it.split('=').next());
        let crates = BTreeSet::from_iter(crates).into_iter();
        let mut text = String::from_iter(crates.map(|name| format!("extern crate r#{name}; ")));
        let (mut first_lines, mut arms) = (vec![1], String::new());
        for (index, Doctest { name, source, .. }) in doctests.iter().enumerate() {
            let run = "pub fn __run() -> ::std::process::ExitCode { ::std::process::Termination::report(main()) }";
            let module = format!("mod doctest_{index} {{\n{}\n{run} }}\n", source.text);
            first_lines.push(first_lines[index] + module.matches('\n').count());
            text += &module;
            arms += &format!("{name:?} => doctest_{index}::__run(),\n");
        }
        text += &format!(
            "fn main() -> ::std::process::ExitCode {{\n\
             match &*::std::env::var({TEST_VARIABLE:?}).unwrap() {{\n{arms}_ => unreachable!() }} }}\n"
        );
        (text, first_lines)
    }

    /// The values that cargo gave rustdoc for some options, however it spelled them.
    fn options<'b>(&'b self, names: &'b [&str]) -> impl Iterator<Item = (&'b str, &'b str)> {
        let mut args = self.call.args.iter().map(OsString::as_os_str).filter_map(|it| it.to_str());
        std::iter::from_fn(move || {
            let with_name =
                |arg: &'b str| names.iter().find_map(|&it| Some((it, arg.strip_prefix(it)?)));
            loop {
                return Some(match args.by_ref().find_map(with_name)? {
                    (name, "") => (name, args.next()?),
                    (name, rest) if !name.starts_with("--") => (name, rest),
                    (name, rest) if let Some(value) = rest.strip_prefix('=') => (name, value),
                    _ => continue,
                });
            }
        })
    }
}

fn errors(log: &str, first_lines: &[usize]) -> Errors {
    let all = log.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    let errors = Vec::from_iter(all.filter(|it| it.level == DiagnosticLevel::Error));
    let spans =
        errors.iter().flat_map(|it| &it.spans).filter(|it| it.is_primary).map(where_written);
    let position = |line: usize| {
        first_lines.array_windows().position(|&[start, end]| (start..end).contains(&line))
    };
    Errors {
        first: errors.first().map_or("it does not compile", |it| &it.message).to_owned(),
        faulty: spans
            .filter(|it| it.file_name == SOURCE)
            .filter_map(|it| position(it.line_start))
            .collect(),
    }
}
