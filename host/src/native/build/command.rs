//! Builds with a command that leaves one module. Each build starts from sources alone, since an
//! arbitrary build system cannot be trusted to notice every file that changed.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use glob::{MatchOptions, Pattern};
use ripple_core::diff::edits::Role;
use ripple_core::propagation::LeftOut;
use ripple_core::suite::harness::Surroundings;
use ripple_core::{Both, Side};

use super::cache::{BASES, BaseDetails, Modules};
use super::folder::BuildFolder;
use super::git::{Snapshot, root_of};
use super::mixes::BuildMix;
use super::{announce, backport, files, go, within, without_pairs};
use crate::System;
use crate::inputs::portable_name;
use crate::native::Native;
use crate::revisions::{Built, BuiltPair, CommandRecipe, TestKind};

/// With standard output sent to standard error, where it cannot spoil a report.
const SHELL: [&str; 3] =
    if cfg!(windows) { ["cmd", "/C", "1>&2 "] } else { ["sh", "-c", "exec >&2\n"] };
/// The files that may name a dependency outside the repository.
const MANIFESTS: [&str; 3] = ["Cargo.toml", "go.mod", "go.work"];

/// A command, and the module that it makes.
#[derive(Clone, Debug)]
pub struct Target {
    pub label: String,
    /// What messages call the command.
    pub shown: String,
    pub words: Vec<String>,
    /// What it prints is shown only if its failure ends the command.
    pub is_quiet: bool,
    pub env: &'static [(&'static str, &'static str)],
    /// Where the command and the tests run, relative to the repository's root.
    pub folder: PathBuf,
    /// Relative to `folder`.
    pub module: PathBuf,
}

/// Builds targets on both sides.
pub struct Project {
    pub folder: BuildFolder,
    pub sources: Both<Snapshot>,
    has_base: bool,
    /// Some dependencies lie outside the repository, and so may differ from one run to the next.
    has_outside_dependencies: bool,
}

/// The tests that had to be removed for a target to build, or else why it does not.
type Attempt = Result<Vec<LeftOut>, Failure>;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Side(Side),
    /// An experiment, whose errors are none of the user's.
    Mix,
}

struct Failure {
    error: anyhow::Error,
    log: String,
}

pub fn build(base: Option<&str>, recipe: &CommandRecipe) -> Result<Built> {
    let CommandRecipe { command, folder, module, test_code, test_code_folder } = recipe;
    let (project, folder) = Project::open(base, folder)?;
    let test_code_folder = dunce::canonicalize(Path::new(".").join(test_code_folder))?;
    let above = test_code_folder.strip_prefix(&project.folder.git.root).unwrap_or(&folder);
    let pattern = |given: &String| {
        let whole = Path::new(&Pattern::escape(&portable_name(above))).join(given);
        let whole = portable_name(&backport::normalized(&whole));
        Pattern::new(&whole).with_context(|| format!("`test-code` has a bad pattern, `{given}`"))
    };
    let patterns = test_code.iter().flatten().map(pattern).collect::<Result<Vec<_>>>()?;
    let target = Target {
        label: module.display().to_string(),
        shown: command.clone(),
        words: vec![SHELL[0].to_owned(), SHELL[1].to_owned(), format!("{}{command}", SHELL[2])],
        is_quiet: false,
        env: &[],
        folder,
        module: module.clone(),
    };
    project.build(&[target], test_code.as_ref().map(|_| &patterns[..]))
}

impl Project {
    /// Also gives the path of `folder` within the repository.
    pub fn open(base: Option<&str>, folder: &Path) -> Result<(Project, PathBuf)> {
        let start = dunce::canonicalize(Path::new(".").join(folder))?;
        let root = root_of(&start)?;
        let mut folder = BuildFolder::open(&root, "command")?;
        let sources = folder.git.snapshots(base, &[])?;
        let manifests = [&sources.old, &sources.new].into_iter().flat_map(|it| &it.files);
        let has_outside_dependencies = manifests
            .filter(|(path, _)| MANIFESTS.iter().any(|name| Path::new(path).ends_with(name)))
            .any(|(_, entry)| {
                folder.git.read(entry).ok().flatten().is_some_and(|it| it.contains("../"))
            });
        // Otherwise the neighbours are left out, since a command may write to `../build`.
        if has_outside_dependencies {
            folder.link_neighbours();
        }
        let project =
            Project { folder, sources, has_base: base.is_some(), has_outside_dependencies };
        Ok((project, start.strip_prefix(&root)?.to_owned()))
    }

    pub fn build(self, targets: &[Target], test_code: Option<&[Pattern]>) -> Result<Built> {
        let kind = if test_code.is_some() { TestKind::FromTestCode } else { TestKind::Unknown };
        let test_code = test_code.unwrap_or_default();
        announce("Building", "the working tree");
        let (mut today, mut left_out) = (self.sources.new.clone(), Vec::new());
        let mut new = Modules::uncached(&self.folder, "new")?;
        let mut built = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            match target.attempt(&self.folder, &mut today, Purpose::Side(Side::New), &mut new)? {
                Ok(removed) => {
                    let named =
                        |test| if targets.len() > 1 { within(&target.label, test) } else { test };
                    left_out
                        .extend(removed.into_iter().map(|it| named(it).not_building("for WASI")));
                    built.push(target);
                }
                Err(failure) if built.is_empty() && index + 1 == targets.len() => {
                    bail!(failure.into_error(target))
                }
                Err(failure) => left_out.push(failure.left_out(target, "for WASI")),
            }
        }

        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let is_listed =
            |path: &Path| test_code.iter().any(|it| it.matches_path_with(path, options));
        let has_go_tests = today.files.keys().any(|path| go::is_test_file(path));
        let is_test_code = |path: &str| {
            Path::new(path).ancestors().any(is_listed) || has_go_tests && go::is_for_tests(path)
        };
        let mut backported = self.sources.old.clone();
        backport::take_files(&mut backported.files, &today.files, is_test_code);
        let (old, base) = if self.has_base {
            let has_tests = has_go_tests || !test_code.is_empty();
            let this_run = self.has_outside_dependencies.then(std::time::SystemTime::now);
            let key = (&self.sources.old, &backported, &built, has_tests, environment(), this_run);
            BASES.get_or_build(&self.folder, key, |modules| {
                self.build_base(&built, has_tests.then(|| backported.clone()), modules)
            })?
        } else {
            Default::default()
        };

        let files = Both { old: &backported.files, new: &self.sources.new.files };
        let files = files::of_repository(&self.folder, files)?.map(|mut files| {
            if has_go_tests {
                files.mount("/tmp");
            }
            Arc::new(files)
        });
        let pair = |target: &&Target| {
            Some(BuiltPair {
                label: target.label.clone(),
                kind: kind.clone(),
                old: old.get(&target.label),
                new: new.get(&target.label)?,
                has_same_tests: base.with_todays_tests.contains(&target.label),
                surroundings: files.clone().map(|files| Surroundings {
                    files,
                    folder: files::in_tree(&self.folder.copy.join(&target.folder)),
                    env: BTreeMap::new(),
                }),
            })
        };
        let pairs = built.iter().filter_map(pair).collect();
        left_out.extend(base.left_out);
        let paths = self.sources.new.files.keys().chain(self.sources.old.files.keys());
        let roles = paths.filter(|it| is_test_code(it)).map(|it| (it.into(), Role::Test)).collect();
        Ok(Built {
            pairs,
            left_out,
            roles,
            notes: base.notes,
            ..without_pairs(self.folder, self.sources, (today, mix_builder(targets)))
        })
    }

    /// Each target has those of today's tests that build on the base, or else the base's own.
    fn build_base(
        &self,
        targets: &[&Target],
        mut backported: Option<Snapshot>,
        modules: &mut Modules,
    ) -> Result<BaseDetails> {
        let mut details = BaseDetails::default();
        let is_backported = backported.as_ref().is_some_and(|it| *it != self.sources.old);
        announce(
            "Building",
            if is_backported { "the base, with today's tests" } else { "the base" },
        );
        for target @ Target { label, .. } in targets {
            let mut own = self.sources.old.clone();
            // That today's tests do not compile there is no error.
            let first = Target { is_quiet: target.is_quiet || is_backported, ..(*target).clone() };
            let mut attempt = first.attempt(
                &self.folder,
                backported.as_mut().unwrap_or(&mut own),
                Purpose::Side(Side::Old),
                modules,
            )?;
            if let Ok(removed) = &attempt {
                let is_whole = backported.is_some() && removed.is_empty();
                details.with_todays_tests.extend(is_whole.then(|| label.clone()));
                details.notes.extend(backport::note_on_removed(removed));
                continue;
            }
            if is_backported {
                announce("Building", "the base");
                attempt =
                    target.attempt(&self.folder, &mut own, Purpose::Side(Side::Old), modules)?;
            }
            let is_new = !own.files.keys().any(|path| Path::new(path).starts_with(&target.folder));
            match attempt {
                Ok(_) => details.notes.push(backport::note_on_own_tests(label)),
                Err(failure) if targets.len() == 1 => bail!(failure.into_error(target)),
                Err(_) if is_new => details.notes.push(backport::note_on_new_binary(label)),
                Err(failure) => details.left_out.push(failure.left_out(target, "on the base")),
            }
        }
        Ok(details)
    }
}

fn mix_builder(targets: &[Target]) -> BuildMix {
    let targets = targets.to_vec();
    Box::new(move |folder, mut mix, labels, modules| {
        for target in targets.iter().filter(|it| labels.contains(&it.label.as_str())) {
            _ = target.attempt(folder, &mut mix, Purpose::Mix, modules)?;
        }
        Ok(())
    })
}

impl Target {
    /// Removes Go tests from the snapshot for as long as they keep the target from building.
    fn attempt(
        &self,
        built_in: &BuildFolder,
        snapshot: &mut Snapshot,
        purpose: Purpose,
        modules: &mut Modules,
    ) -> Result<Attempt> {
        let what = match purpose {
            Purpose::Side(Side::Old) => "the base",
            Purpose::Side(Side::New) | Purpose::Mix => "the working tree",
        };
        let is_shown = purpose != Purpose::Mix;
        let (folder, mut removed) = (built_in.copy.join(&self.folder), Vec::new());
        loop {
            built_in.check_out(snapshot, &[])?;
            std::fs::create_dir_all(&folder)?;
            let mut command = Command::new(&self.words[0]);
            command.args(&self.words[1..]).envs(self.env.iter().copied()).current_dir(&folder);
            go::without_version_stamp(&mut command);
            let finished = built_in.run(&mut command, |line| {
                if is_shown && !self.is_quiet {
                    Native.print_error(line);
                }
            })?;
            let (status, log) = (finished.status, finished.stderr);
            let error = if status.success() {
                let module = folder.join(&self.module);
                if module.is_file() {
                    crate::builds::embed_debug_file_beside(&Native, &module)?;
                }
                match modules.add(&self.label, &module) {
                    Ok(()) => return Ok(Ok(removed)),
                    Err(error) => anyhow!("{}, after building {what}: {error}", self.label),
                }
            } else if let Some(tests) =
                go::remove_failing_tests(&built_in.git, &mut snapshot.files, &self.folder, &log)?
            {
                removed.extend(tests);
                continue;
            } else {
                let hint = built_in.git.hint_at_ignored_file(&self.folder, &log);
                anyhow!("`{}` failed on {what} ({status}){hint}", self.shown)
            };
            return Ok(Err(Failure { error, log }));
        }
    }
}

impl Failure {
    fn into_error(self, target: &Target) -> anyhow::Error {
        if target.is_quiet {
            Native.print_error(&self.log);
        }
        self.error
    }

    fn left_out(self, target: &Target, place: &str) -> LeftOut {
        // Go names the package on a line of its own.
        let cause = self.log.lines().find(|line| !line.starts_with('#'));
        let cause = cause.map_or_else(|| self.error.to_string(), str::to_owned);
        LeftOut { name: target.label.clone(), reason: cause }.not_building(place)
    }
}

/// What else a command's result may depend on: any variable, and which programs are installed.
fn environment() -> impl Debug {
    let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
    variables
        .retain(|name, _| !["_", "OLDPWD", "PWD", "SHLVL"].iter().any(|shells| name == shells));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let installed =
        std::env::split_paths(&path).map(|it| it.metadata().and_then(|it| it.modified()).ok());
    (variables, installed.collect::<Vec<_>>())
}
