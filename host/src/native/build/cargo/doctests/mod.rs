//! Builds today's doctests, once against each side's libraries.
//!
//! Cargo builds a side's libraries and says how it would call rustdoc. Rustdoc hands over the source
//! of each doctest, and a library's are compiled as one program wherever they allow it, since linking
//! is most of their cost. Rustdoc's own merging was declined: it needs edition 2024, and gives up
//! altogether on a base that cannot compile one doctest.

mod compile;
mod extract;

use std::path::PathBuf;

use anyhow::Result;
use ripple_core::Side;
use ripple_core::propagation::LeftOut;
use serde::{Deserialize, Serialize};

use self::compile::Compiler;
use super::invoke::{Cargo, complaint};
use super::tool::is_for_wasi;
use super::tool::{DoctestSource, RustdocCall};
use crate::native::build::announce;
use crate::native::build::cache::Modules;
use crate::native::build::git::Snapshot;

/// What stands for all of them in a report.
const ALL: &str = "the doctests";

#[derive(Default, Serialize, Deserialize)]
pub struct Doctests {
    pub programs: Vec<Program>,
    pub left_out: Vec<LeftOut>,
}

/// Doctests that share a module. Both sides' hold the same ones, or the base has none.
#[derive(Serialize, Deserialize)]
pub struct Program {
    /// The package's folder.
    pub package: PathBuf,
    pub doctests: Vec<Doctest>,
    is_merged: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Doctest {
    /// As cargo prints it.
    pub name: String,
    pub should_panic: bool,
    #[serde(skip)]
    source: DoctestSource,
}

/// A side's cargo, and the sources to run it on.
pub type Sources<'a> = (&'a Cargo<'a>, &'a Snapshot);

pub fn build(
    today: Sources<'_>,
    base: Option<Sources<'_>>,
    modules: &mut Modules,
) -> Result<Doctests> {
    let mut all = Doctests::default();
    announce("Building", ALL);
    for compiler in compilers(today, &mut all.left_out)? {
        all.add_library(&compiler, modules)?;
    }
    all.left_out = all.left_out.into_iter().map(|it| it.not_building("for WASI")).collect();
    let Some(base) = base.filter(|_| !all.programs.is_empty()) else { return Ok(all) };

    announce("Building", "the doctests, on the base");
    let (mut failures, mut divided) = (Vec::new(), Vec::new());
    for compiler in compilers(base, &mut failures)? {
        let of_library = all.programs.extract_if(.., |it| it.package == compiler.package);
        for mut program in Vec::from_iter(of_library) {
            let (module, added) = compiler.as_many_as_compile(&mut program)?;
            module.iter().try_for_each(|it| modules.add(&program.label(Side::Old), it))?;
            let added = Program { doctests: added, package: program.package.clone(), ..program };
            let list = if module.is_some() && !added.doctests.is_empty() {
                &mut divided
            } else {
                &mut all.programs
            };
            list.extend([program, added].into_iter().filter(|it| !it.doctests.is_empty()));
        }
    }
    all.left_out.extend(failures.into_iter().map(|it| it.not_building("on the base")));

    // Those that use what the base lacks get a module of their own, so that the others' two are alike.
    if !divided.is_empty() {
        for compiler in compilers(today, &mut Vec::new())? {
            for program in divided.extract_if(.., |it| it.package == compiler.package) {
                all.add(program, &compiler, modules)?;
            }
        }
    }
    Ok(all)
}

/// Builds the libraries, and gives a compiler for the doctests of each.
fn compilers<'a>(
    (cargo, snapshot): Sources<'a>,
    left_out: &mut Vec<LeftOut>,
) -> Result<Vec<Compiler<'a>>> {
    cargo.check_out(snapshot)?;
    let asked = cargo.run(&mut cargo.command(&["test", "--doc"])?)?;
    if !asked.status.success() && !asked.stderr.contains("no library targets found") {
        left_out.push(LeftOut { name: ALL.to_owned(), reason: complaint(&asked.stderr) });
    }
    let calls = asked.stdout.lines().filter_map(|it| serde_json::from_str::<RustdocCall>(it).ok());
    calls.map(|call| Compiler::new(cargo, call)).collect()
}

impl Doctests {
    fn add_library(&mut self, compiler: &Compiler<'_>, modules: &mut Modules) -> Result<()> {
        let doctests = extract::doctests(compiler, &mut self.left_out)?;
        if !is_for_wasi(&compiler.call.args) {
            let reason = "it tests a procedural macro";
            let left_out = |it: Doctest| LeftOut { name: it.name, reason: reason.to_owned() };
            self.left_out.extend(doctests.into_iter().map(left_out));
            return Ok(());
        }
        let (doctests, mut alone): (Vec<_>, Vec<_>) =
            doctests.into_iter().partition(|it| compiler.may_merge(&it.source));
        let mut merged = Program { package: compiler.package.clone(), doctests, is_merged: true };
        let (module, refused) = compiler.as_many_as_compile(&mut merged)?;
        if let Some(module) = module {
            modules.add(&merged.label(Side::New), &module)?;
            self.programs.push(merged);
        }
        alone.extend(refused);
        alone.into_iter().try_for_each(|doctest| {
            let (package, doctests) = (compiler.package.clone(), vec![doctest]);
            self.add(Program { package, doctests, is_merged: false }, compiler, modules)
        })
    }

    fn add(
        &mut self,
        program: Program,
        compiler: &Compiler<'_>,
        modules: &mut Modules,
    ) -> Result<()> {
        match compiler.compile(&program)? {
            Ok(module) => {
                modules.add(&program.label(Side::New), &module)?;
                self.programs.push(program);
            }
            Err(errors) => self.left_out.extend(
                program
                    .doctests
                    .into_iter()
                    .map(|it| LeftOut { name: it.name, reason: errors.first.clone() }),
            ),
        }
        Ok(())
    }
}

impl Program {
    /// It goes by its first doctest.
    pub fn name(&self) -> &str {
        &self.doctests[0].name
    }

    pub fn label(&self, side: Side) -> String {
        format!("{side:?} {}", self.name())
    }
}
