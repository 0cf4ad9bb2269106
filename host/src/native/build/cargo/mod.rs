//! Builds the test binaries of a Cargo workspace.

mod invoke;
mod messages;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ripple_core::{Both, Side};

use self::invoke::{Binary, Cargo, Compiled};
use self::messages::{Metadata, Package};
use super::git::{Entries, Git, Tree, root_of};
use super::workshop::{Shelf, Workshop, announce, git_path};
use super::{graft, rust_source};
use crate::revisions::{Built, CargoOptions, EditedFunction};

const LOCK_FILE: &str = "Cargo.lock";

pub fn build(base: &str, options: &CargoOptions) -> Result<Built> {
    let (manifest, metadata) = invoke::locate(options)?;
    let root = root_of(&metadata.workspace_root)?;
    let in_repository = |path: &Path| -> Result<PathBuf> {
        let outside = || format!("{} is outside the repository", path.display());
        Ok(dunce::canonicalize(path)?.strip_prefix(&root).with_context(outside)?.to_owned())
    };
    let workspace = in_repository(&metadata.workspace_root)?;
    let lock_file = workspace.join(LOCK_FILE);

    // Cargo tells what is fresh by the times of files, so a target folder serves one copy alone.
    let target = metadata.target_directory.join("ripple");
    let workshop = Workshop::open(&root, &target)?;
    fs::create_dir_all(&target).with_context(|| target.display().to_string())?;
    fs::write(target.join(".gitignore"), "*\n")?;
    let git = &workshop.git;
    let mut trees = Both { old: git.revision(base)?, new: git.working_tree(&[&lock_file])? };
    let mut entries = Both::try_from_fn(|side| git.entries(&trees[side]))?;
    // A base that locks nothing gets today's dependencies, and not whichever are newest.
    if let Some(todays) = entries.new.get(&git_path(&lock_file)) {
        entries.old.entry(git_path(&lock_file)).or_insert_with(|| todays.clone());
        trees.old = git.tree_of(&entries.old)?;
    }

    let manifest = workshop.copy.join(in_repository(&manifest)?);
    let cargo = Cargo { options, manifest, target, copy: &workshop.copy, workspace: &workspace };
    announce("Building", "the working tree");
    workshop.check_out(&trees.new, &[LOCK_FILE])?;
    let today = cargo.build_working_tree()?;
    ensure!(
        !today.binaries.is_empty(),
        "the chosen packages have no test binaries for WebAssembly"
    );
    let mut new = workshop.shelf()?;
    today.binaries.iter().try_for_each(|(label, binary)| new.put(label, &binary.module))?;

    let layout = Layout::read(&metadata, &workspace, &workshop.copy, &entries.new);
    let grafted = graft::rust_tests(git, entries.clone(), &layout.test_paths)?;
    let words = (options.build_words(), options.target_words());
    let key = (&trees.old, &grafted, &words, &today.circumstances);
    let old = workshop.base(key, |shelf| {
        build_base(&workshop, &cargo, [&grafted, &trees.old], &today.binaries, shelf)
    })?;

    let edited = edited_functions(git, &entries, &layout, &today)?;
    let folders = today.binaries.into_iter().map(|(label, binary)| (label, binary.package));
    Ok(Built { edited, ..workshop.finish(trees, Both { old, new }, folders)? })
}

/// Each binary has today's tests if they compile on the base, and otherwise the base's own.
fn build_base(
    workshop: &Workshop,
    cargo: &Cargo<'_>,
    [grafted, plain]: [&Tree; 2],
    wanted: &BTreeMap<String, Binary>,
    shelf: &mut Shelf,
) -> Result<()> {
    let mut missing: BTreeMap<&String, String> =
        wanted.keys().map(|it| (it, String::new())).collect();
    if grafted != plain {
        announce("Building", "the base, with today's tests");
        workshop.check_out(grafted, &[LOCK_FILE])?;
        let mut compiled = cargo.try_build(&cargo.options.target_words())?;
        for (label, binary) in wanted {
            // Cargo stops at the first error, so the others are tried one by one.
            if !compiled.succeeded
                && !compiled.binaries.contains_key(label)
                && !compiled.errors.contains_key(label)
            {
                let alone = cargo.try_build(&binary.selection)?;
                compiled.binaries.extend(alone.binaries);
                compiled.errors.extend(alone.errors);
            }
            if let Some(built) = compiled.binaries.get(label) {
                shelf.put(label, &built.module)?;
                shelf.with_todays_tests.insert(label.clone());
                missing.remove(label);
            } else if let Some(error) = compiled.errors.get(label) {
                missing.insert(label, format!(" ({error})"));
            }
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    announce("Building", "the base");
    workshop.check_out(plain, &[LOCK_FILE])?;
    let compiled = cargo.build_base()?;
    for (label, why) in missing {
        let own = compiled.binaries.get(label);
        own.iter().try_for_each(|binary| shelf.put(label, &binary.module))?;
        shelf.with_todays_tests.extend((grafted == plain).then(|| label.clone()));
        shelf.notes.extend(match own {
            Some(_) if grafted == plain => None,
            Some(_) => Some(format!(
                "today's tests of {label} do not compile on the base{why}, so it has its own"
            )),
            None => Some(format!(
                "{label} cannot be built on the base{why}, so its tests run on the new build alone"
            )),
        });
    }
    Ok(())
}

/// Paths are relative to the repository's root.
struct Layout {
    /// The files and folders that hold nothing but tests.
    test_paths: Vec<PathBuf>,
    /// The folder of each package, and of the source of each of its libraries and programs.
    source_folders: Vec<(PathBuf, PathBuf)>,
}

impl Layout {
    fn read(metadata: &Metadata, workspace: &Path, copy: &Path, files: &Entries) -> Layout {
        let relative =
            |path: &Path| Some(workspace.join(path.strip_prefix(&metadata.workspace_root).ok()?));
        let folder_of = |package: &Package| relative(package.manifest_path.parent()?);
        let mut layout = Layout { test_paths: Vec::new(), source_folders: Vec::new() };
        let mut roots = Vec::new();
        for (package, folder) in
            metadata.packages.iter().filter_map(|it| Some((it, folder_of(it)?)))
        {
            layout.test_paths.push(folder.join("tests"));
            for target in &package.targets {
                let Some(root) = relative(&target.src_path) else { continue };
                if target.is("test") {
                    layout.test_paths.push(root.clone());
                } else if !["bench", "example", "custom-build"].iter().any(|kind| target.is(kind)) {
                    layout
                        .source_folders
                        .extend(root.parent().map(|it| (folder.clone(), it.into())));
                }
                roots.push(root);
            }
        }
        for path in files.keys().filter(|path| path.ends_with(".rs")).map(Path::new) {
            let text = fs::read_to_string(copy.join(path)).unwrap_or_default();
            let is_root = roots.iter().any(|root| root == path);
            layout.test_paths.extend(rust_source::test_paths(path, &text, is_root));
        }
        layout
    }
}

/// Those of the packages whose tests were built.
fn edited_functions(
    git: &Git,
    entries: &Both<Entries>,
    layout: &Layout,
    today: &Compiled,
) -> Result<Vec<EditedFunction>> {
    let is_tested = |package: &PathBuf| today.binaries.values().any(|it| it.package == *package);
    let folders =
        Vec::from_iter(layout.source_folders.iter().filter(|(package, _)| is_tested(package)));
    let is_product = |path: &Path| {
        path.extension().is_some_and(|extension| extension == "rs")
            && folders.iter().any(|(_, folder)| path.starts_with(folder))
            && !layout.test_paths.iter().any(|tests| path.starts_with(tests))
    };
    let mut texts = Both::<Vec<(String, String)>>::default();
    for side in Side::BOTH {
        for (path, entry) in &entries[side] {
            if entries[side.other()].get(path) != Some(entry) && is_product(Path::new(path)) {
                let whole = git.root.join(path).display().to_string();
                texts[side].extend(git.read(entry)?.map(|text| (whole, text)));
            }
        }
    }
    let old = Vec::from_iter(texts.old.into_iter().map(|(_, text)| text));
    Ok(rust_source::edited_functions(&old, &texts.new))
}
