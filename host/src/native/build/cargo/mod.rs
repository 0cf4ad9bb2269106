//! Builds the test binaries and doctests of a Cargo workspace.

mod conditions;
mod doctests;
mod environment;
mod fallback;
mod graph;
mod invoke;
mod layout;
pub(super) mod manifest;
mod tool;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use cargo_metadata::{Metadata, Package};
pub use invoke::native_tests;
use ripple_core::propagation::LeftOut;
use ripple_core::suite::harness::{FileTree, Surroundings};
use ripple_core::{Both, Side};
pub use tool::run_as_tool;

use self::conditions::Targets;
use self::doctests::Doctests;
use self::environment::Settings;
use self::fallback::Outcome;
use self::invoke::{Cargo, Compiled};
use self::layout::Layout;
use super::cache::{BASES, BaseDetails, DOCTESTS, Modules};
use super::files::{self, in_tree};
use super::folder::{BuildFolder, digest};
use super::git::{Snapshot, root_of};
use super::mixes::BuildMix;
use super::{announce, backport, within, without_pairs};
use crate::System;
use crate::inputs::portable_name;
use crate::native::Native;
use crate::revisions::{Built, BuiltPair, CargoOptions, TestKind};

const LOCK_FILE: &str = "Cargo.lock";

struct Workspace<'a> {
    /// Set up for the working tree.
    cargo: Cargo<'a>,
    /// Of the user's own files, without dependencies.
    metadata: Metadata,
    layout: Layout,
    settings: Both<Settings>,
}

pub fn build(base: Option<&str>, options: &CargoOptions) -> Result<Built> {
    let (manifest, metadata) = invoke::locate(options)?;
    let root = root_of(metadata.workspace_root.as_ref())?;
    let in_repository = |path: &Path| -> Result<PathBuf> {
        let outside = || format!("{} is outside the repository", path.display());
        Ok(dunce::canonicalize(path)?.strip_prefix(&root).with_context(outside)?.to_owned())
    };
    let workspace = in_repository(metadata.workspace_root.as_ref())?;
    let start = in_repository(Path::new(".")).unwrap_or_else(|_| workspace.clone());
    let mut folder = BuildFolder::open(&root, &metadata.target_directory)?;
    folder.link_neighbours();
    // A base that locks nothing gets today's dependencies, and not whichever are newest.
    let sources = folder.git.snapshots(base, &[&portable_name(&workspace.join(LOCK_FILE))])?;

    let settings = Both::from_fn(|side| {
        Settings::read(&root.join(&start), |path| {
            let inner = path.strip_prefix(&root).map(portable_name).unwrap_or_default();
            match sources[side].files.get(&inner) {
                Some(entry) => folder.git.read(entry).ok()?,
                None if sources.new.files.contains_key(&inner) => None,
                None => fs::read_to_string(path).ok(),
            }
        })
    });
    let cargo = Cargo {
        options: options.clone(),
        folder: &folder,
        manifest: in_repository(&manifest)?,
        target: target_folder(&folder, metadata.target_directory.as_ref())?,
        settings: settings.new.missing_from_copy(&root, &sources.new.files),
        start,
        workspace,
    };
    let layout = Layout::read(&metadata, &cargo.workspace, &root, &sources.new.files);
    let mut workspace = Workspace { cargo, metadata, layout, settings };

    let today = workspace.build_working_tree(&sources.new)?;
    let mut left_out = workspace.left_out(&today);
    left_out.extend(workspace.tests_turned_off(&today.compiled)?);
    let mut new = Modules::uncached(&folder, "new")?;
    today.compiled.binaries.iter().try_for_each(|(label, it)| new.add(label, &it.module))?;
    let backported = base.map(|_| workspace.backport(&sources.old, &today.snapshot)).transpose()?;
    let circumstances = (&workspace.cargo.options, &today.compiled.circumstances);
    let (old, base) = match &backported {
        Some(backported) => {
            BASES.get_or_build(&folder, (&sources.old, backported, circumstances), |modules| {
                workspace.build_base([backported, &sources.old], &today, modules)
            })?
        }
        None => Default::default(),
    };
    let (programs, doctests) = if options.wants_doctests() && !workspace.layout.libraries.is_empty()
    {
        DOCTESTS.get_or_build(
            &folder,
            (&backported, &today.snapshot, circumstances),
            |modules| workspace.build_doctests(backported.as_ref(), &today, modules),
        )?
    } else {
        Default::default()
    };

    let files = Both { old: backported.as_ref().unwrap_or(&sources.new), new: &sources.new };
    let files = files::of_repository(&folder, files.map(|it| &it.files))?;
    let files = files.map(|tree| Arc::new(workspace.with_build_folders(tree, &today.compiled)));
    let surroundings = |package: &Path| {
        Both::from_fn(|side| workspace.surroundings(side, package, &files[side], &today.compiled))
    };
    let binaries = today.compiled.binaries.iter().filter_map(|(label, binary)| {
        Some(BuiltPair {
            label: label.clone(),
            kind: TestKind::CargoTarget,
            old: old.get(label),
            new: new.get(label)?,
            has_same_tests: base.with_todays_tests.contains(label),
            surroundings: surroundings(&binary.package),
        })
    });
    let programs = doctests.programs.iter().filter_map(|program| {
        let names = program.doctests.iter().map(|it| it.name.clone()).collect();
        let panicking = program.doctests.iter().filter(|it| it.should_panic);
        let should_panic = panicking.map(|it| it.name.clone()).collect();
        Some(BuiltPair {
            label: program.name().to_owned(),
            kind: TestKind::Doctests { names, should_panic },
            old: programs.get(&program.label(Side::Old)),
            new: programs.get(&program.label(Side::New))?,
            has_same_tests: true,
            surroundings: surroundings(&program.package),
        })
    });
    let pairs = binaries.chain(programs).collect();
    left_out.extend(base.left_out.into_iter().chain(doctests.left_out));
    let roles =
        workspace.layout.roles(&today.compiled.packages, [&sources.old.files, &sources.new.files]);
    let features = Some(today.compiled.features.clone());
    let compiled_names = today.compiled.all_names();
    let notes = [today.notes(), base.notes].concat();
    let mixes = (today.snapshot, mix_builder(workspace));
    Ok(Built {
        pairs,
        left_out,
        roles,
        features,
        compiled_names,
        notes,
        ..without_pairs(folder, sources, mixes)
    })
}

fn mix_builder(Workspace { cargo, layout, .. }: Workspace<'_>) -> BuildMix {
    let Cargo { options, start, manifest, workspace, target, settings, .. } = cargo;
    let kept = (options, start, manifest, workspace, target, settings);
    Box::new(move |folder, mix, labels, modules| {
        let (options, start, manifest, workspace, target, settings) = kept.clone();
        let cargo = Cargo { options, folder, start, manifest, workspace, target, settings };
        let binaries = fallback::build_with_fewer_tests(&cargo, &layout, mix)?.binaries;
        let mut wanted = binaries.iter().filter(|(label, _)| labels.contains(&label.as_str()));
        Ok(wanted.try_for_each(|(label, binary)| modules.add(label, &binary.module))?)
    })
}

/// Cargo tells what is fresh by the times of files, so a target folder serves one copy alone.
fn target_folder(folder: &BuildFolder, users: &Path) -> Result<PathBuf> {
    let all = users.join("ripple");
    fs::create_dir_all(&all).with_context(|| all.display().to_string())?;
    fs::write(all.join(".gitignore"), "*\n")?;
    folder.abandoned.iter().for_each(|it| drop(fs::remove_dir_all(all.join(digest(it)))));
    Ok(all.join(digest(&folder.path)))
}

impl<'a> Workspace<'a> {
    fn build_working_tree(&mut self, sources: &Snapshot) -> Result<Outcome> {
        announce("Building", "the working tree");
        if self.cargo.options.locked {
            self.cargo.check_out(sources)?;
            self.cargo.metadata(&["--locked"])?;
        }
        let snapshot = self.for_wasi(sources)?;
        let today = fallback::build(&mut self.cargo, &self.layout, snapshot)?;
        if !today.compiled.succeeded && today.compiled.binaries.is_empty() {
            return Err(self.failure("the working tree", &today));
        }
        Ok(today)
    }

    /// Without what only benchmarks and browsers need.
    fn for_wasi(&self, sources: &Snapshot) -> Result<Snapshot> {
        let mut snapshot = sources.clone();
        for (path, name) in &self.layout.for_benchmarks {
            let edit = |text: &str| manifest::replace_dev_dependency(text, name, None);
            self.cargo.folder.git.edit(&mut snapshot.files, &portable_name(path), edit)?;
        }
        if !self.layout.with_browser_tests.is_empty() {
            let targets = Targets::new(&self.cargo.options.target, &BTreeSet::new())?;
            for path in &self.layout.with_browser_tests {
                let edit = |text: &str| targets.without_browser_harness(text);
                self.cargo.folder.git.edit(&mut snapshot.files, &portable_name(path), edit)?;
            }
        }
        Ok(snapshot)
    }

    fn left_out(&self, today: &Outcome) -> Vec<LeftOut> {
        let not_built = today.removed.iter().cloned().chain(today.failures());
        let native = today.compiled.native.iter().filter(|root| {
            self.layout.with_tests.iter().any(|file| file.starts_with(root.with_file_name("")))
        });
        let native = native.map(|root| LeftOut {
            name: self.cargo.label_of(root),
            reason: "the unit tests of a procedural macro cannot be built for WASI".to_owned(),
        });
        not_built.map(|it| it.not_building("for WASI")).chain(native).collect()
    }

    fn tests_turned_off(&self, compiled: &Compiled) -> Result<Vec<LeftOut>> {
        let (targets, with_tests) = (
            Targets::new(&self.cargo.options.target, &compiled.features)?,
            &self.layout.with_tests,
        );
        // A binary's files lie in the folder of its root, but for the roots of other binaries.
        let roots =
            Vec::from_iter(compiled.binaries.keys().map(|it| self.cargo.workspace.join(it)));
        let is_built = |file: &&PathBuf| {
            let is_beside = roots.iter().any(|root| file.starts_with(root.with_file_name("")));
            roots.contains(file) || is_beside && !self.layout.roots.contains(file)
        };
        let mut left_out = Vec::new();
        for file in self.layout.with_conditions.iter().filter(is_built) {
            let has_tests = |module: &str| {
                let folders = [file.with_file_name(module), file.with_extension("").join(module)];
                let is_inside = |it: &PathBuf| {
                    folders.iter().any(|folder| it.with_extension("").starts_with(folder))
                };
                with_tests.iter().any(is_inside)
            };
            let text =
                fs::read_to_string(self.cargo.folder.git.root.join(file)).unwrap_or_default();
            let tests = targets.native_tests(&text, &has_tests).into_iter();
            left_out.extend(tests.map(|test| within(&self.cargo.label_of(file), test)));
        }
        Ok(left_out)
    }

    /// Shows the compiler's errors, and gives the one that ends the command.
    fn failure(&self, what: &str, outcome: &Outcome) -> anyhow::Error {
        let rendered = outcome.compiled.errors.iter().map(|error| error.rendered.as_str());
        // A library's errors come twice, since it is also compiled as a test.
        let mut seen = BTreeSet::new();
        let mut log = String::from_iter(rendered.filter(|&it| seen.insert(it)));
        if log.is_empty() {
            log.extend(outcome.compiled.log.find("error: ").map(|at| &outcome.compiled.log[at..]));
        }
        Native.print_error(&log);
        let plain = anstream::adapter::strip_str(&log).to_string();
        let hint = self.cargo.folder.git.hint_at_ignored_file(&self.cargo.workspace, &plain);
        let first = outcome.failures().into_iter().next();
        let cause = first.map(|it| format!(": {}: {}", it.name, it.reason)).unwrap_or_default();
        anyhow!("{what} does not build for {}{cause}{hint}", self.cargo.options.target)
    }

    /// The base's sources with today's tests.
    fn backport(&self, base: &Snapshot, today: &Snapshot) -> Result<Snapshot> {
        if self.cargo.options.base_keeps_its_tests {
            return self.as_committed(base, today);
        }
        let (git, mut backported) = (&self.cargo.folder.git, base.clone());
        backport::take_files(&mut backported.files, &today.files, |it| {
            self.layout.is_all_tests(it)
        });
        backport::take_rust_tests(git, &mut backported.files, &today.files)?;
        backport::add_missing_features(git, &mut backported.files, &today.files)?;
        Ok(backported)
    }

    /// The base's sources with its own tests.
    fn as_committed(&self, base: &Snapshot, today: &Snapshot) -> Result<Snapshot> {
        let mut own = self.for_wasi(base)?;
        backport::add_missing_features(&self.cargo.folder.git, &mut own.files, &today.files)?;
        Ok(own)
    }

    /// Asks only for the packages that the base has.
    fn for_base(&self, mut cargo: Cargo<'a>, base: &Snapshot) -> Cargo<'a> {
        for package in &self.metadata.packages {
            if !base.files.contains_key(&portable_name(&self.folder_of(package).join("Cargo.toml")))
            {
                cargo.options.remove_package(&package.name);
            }
        }
        cargo
    }

    /// Each binary has those of today's tests that compile on the base, or else the base's own.
    fn build_base(
        &self,
        [backported, own]: [&Snapshot; 2],
        today: &Outcome,
        modules: &mut Modules,
    ) -> Result<BaseDetails> {
        let (mut details, mut cargo) =
            (BaseDetails::default(), self.for_base(self.cargo.clone(), own));
        announce("Building", "the base");
        let mut outcome = fallback::build(&mut cargo, &self.layout, backported.clone())?;
        outcome.removed.retain(|it| today.removed.iter().all(|known| known.name != it.name));
        details.notes.extend(backport::note_on_removed(&outcome.removed));
        let mut missing = Vec::new();
        for label in today.compiled.binaries.keys() {
            match outcome.compiled.binaries.get(label) {
                Some(binary) => {
                    modules.add(label, &binary.module)?;
                    details
                        .with_todays_tests
                        .extend((!outcome.reduced.contains(label)).then(|| label.clone()));
                }
                None => missing.push(label),
            }
        }
        if !missing.is_empty() && !outcome.compiled.succeeded && backported != own {
            announce("Building", "the base, with its own tests");
            let own = self.as_committed(own, &today.snapshot)?;
            outcome = fallback::build(&mut cargo, &self.layout, own)?;
        }
        if !outcome.compiled.succeeded && outcome.compiled.binaries.is_empty() {
            return Err(self.failure("the base", &outcome));
        }
        for label in missing {
            let is_on_base = own.files.contains_key(&portable_name(&cargo.workspace.join(label)));
            match (outcome.compiled.binaries.get(label), outcome.failures().first()) {
                (Some(binary), _) => {
                    modules.add(label, &binary.module)?;
                    details.notes.push(backport::note_on_own_tests(label));
                }
                (None, Some(failure)) if is_on_base => {
                    let left_out = LeftOut { name: label.clone(), ..failure.clone() };
                    details.left_out.push(left_out.not_building("on the base"));
                }
                (None, _) => details.notes.push(backport::note_on_new_binary(label)),
            }
        }
        Ok(details)
    }

    fn build_doctests(
        &self,
        base: Option<&Snapshot>,
        today: &Outcome,
        modules: &mut Modules,
    ) -> Result<Doctests> {
        let mut cargo = self.cargo.clone();
        // Cargo would test no package's documentation for want of one library.
        if !today.compiled.succeeded {
            let folders =
                BTreeSet::from_iter(today.compiled.binaries.values().map(|it| &it.package));
            let packages = self.metadata.packages.iter();
            let built = packages.filter(|package| folders.contains(&self.folder_of(package)));
            cargo.options.choose_packages(built.map(|package| package.name.to_string()).collect());
        }
        let base = base.map(|base| (self.for_base(cargo.clone(), base), base));
        let base = base.as_ref().map(|(cargo, snapshot)| (cargo, *snapshot));
        doctests::build((&cargo, &today.snapshot), base, modules)
    }

    fn with_build_folders(&self, mut tree: FileTree, compiled: &Compiled) -> FileTree {
        let Cargo { folder, target, workspace, .. } = &self.cargo;
        tree.add_folder(&in_tree(&folder.copy.join(workspace).join("target")));
        tree.mount(&in_tree(target));
        // `CARGO_TARGET_TMPDIR` is one of these, depending on cargo's version.
        for temporary in [target.join("tmp"), target.join(&self.cargo.options.target).join("tmp")] {
            tree.add_folder(&in_tree(&temporary));
        }
        for script in
            compiled.build_scripts.iter().filter(|script| compiled.has_tests_of(&script.package_id))
        {
            files::add_folder(&mut tree, script.out_dir.as_ref());
        }
        tree
    }

    fn surroundings(
        &self,
        side: Side,
        package: &Path,
        files: &Arc<FileTree>,
        compiled: &Compiled,
    ) -> Surroundings {
        let BuildFolder { git, copy, .. } = self.cargo.folder;
        let folder = PathBuf::from_iter(copy.join(package).components());
        let mut env = self.settings[side].variables(|path| match path.strip_prefix(&git.root) {
            Ok(inner) => copy.join(inner),
            Err(_) => path,
        });
        let binary = compiled.binaries.values().find(|binary| binary.package == package);
        let script = binary.and_then(|binary| {
            compiled.build_scripts.iter().find(|script| script.package_id == binary.package_id)
        });
        let package = self.metadata.packages.iter().find(|it| self.folder_of(it) == package);
        env.extend(package.into_iter().flat_map(|it| environment::of_package(it, &folder, script)));
        Surroundings { files: files.clone(), folder: in_tree(&folder), env }
    }

    fn folder_of(&self, package: &Package) -> PathBuf {
        let inner = Path::new(&package.manifest_path).strip_prefix(&self.metadata.workspace_root);
        self.cargo.workspace.join(inner.unwrap_or(Path::new(""))).with_file_name("")
    }
}
