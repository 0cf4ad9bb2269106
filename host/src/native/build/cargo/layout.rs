//! Which files of a workspace are tests. Paths are relative to the repository's root.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{DependencyKind, Metadata, Package};
use ripple_core::diff::edits::Role;

use super::conditions::BROWSER_HARNESS;
use crate::native::build::git::Entries;
use crate::native::build::rust_source;

#[derive(Default)]
pub struct Layout {
    /// The files and folders that hold nothing but tests.
    pub test_paths: Vec<PathBuf>,
    /// The folder of each package.
    packages: Vec<PathBuf>,
    /// The targets that run while building, and those that tests do not use.
    other_targets: Vec<(PathBuf, Role)>,
    /// The root file of each library that may have doctests.
    pub libraries: Vec<PathBuf>,
    /// The files that have the word `#[test]` in them.
    pub with_tests: Vec<PathBuf>,
    /// The files that have the word `cfg` in them.
    pub with_conditions: Vec<PathBuf>,
    /// The files that name the harness for browsers.
    pub with_browser_tests: Vec<PathBuf>,
    /// The root file of every target.
    pub roots: Vec<PathBuf>,
    /// Each dev-dependency that only benchmarks name, with its manifest. Such a one is often slow
    /// to build, and then does not build for WASI.
    pub for_benchmarks: Vec<(PathBuf, String)>,
}

impl Layout {
    /// `metadata` is of the user's own workspace, whose files are `files`.
    pub fn read(metadata: &Metadata, workspace: &Path, root: &Path, files: &Entries) -> Layout {
        let relative =
            |path: &Path| Some(workspace.join(path.strip_prefix(&metadata.workspace_root).ok()?));
        let paths = files.keys().filter(|path| path.ends_with(".rs") || path.ends_with(".md"));
        let texts =
            paths.map(|it| (Path::new(it), fs::read_to_string(root.join(it)).unwrap_or_default()));
        let texts = Vec::from_iter(texts);

        let mut layout = Layout::default();
        for package in &metadata.packages {
            let Some(manifest) = relative(package.manifest_path.as_ref()) else { continue };
            let folder = manifest.with_file_name("");
            layout.packages.push(folder.clone());
            layout.test_paths.push(folder.join("tests"));
            layout
                .other_targets
                .extend(["benches", "examples", "fuzz"].map(|it| (folder.join(it), Role::Outside)));
            for target in &package.targets {
                let Some(root) = relative(target.src_path.as_ref()) else { continue };
                if target.is_test() {
                    layout.test_paths.push(root.clone());
                } else if target.is_custom_build() {
                    layout.other_targets.push((root.clone(), Role::Build));
                } else if target.is_proc_macro() {
                    layout.other_targets.push((root.with_file_name(""), Role::Build));
                } else if target.is_bench() || target.is_example() {
                    layout.other_targets.push((root.clone(), Role::Outside));
                }
                layout.libraries.extend(target.doctest.then(|| root.clone()));
                layout.roots.push(root);
            }
            let unused = only_for_benchmarks(package, &folder, &texts);
            layout.for_benchmarks.extend(unused.into_iter().map(|name| (manifest.clone(), name)));
        }
        for (path, text) in texts.iter().filter(|(path, _)| path.extension() == Some("rs".as_ref()))
        {
            let is_root = layout.roots.iter().any(|root| root == path);
            layout.test_paths.extend(rust_source::test_paths(path, text, is_root));
            layout.with_conditions.extend(text.contains("cfg").then(|| path.to_path_buf()));
            layout
                .with_browser_tests
                .extend(text.contains(BROWSER_HARNESS).then(|| path.to_path_buf()));
            layout.with_tests.extend(text.contains("#[test]").then(|| path.to_path_buf()));
        }
        layout
    }

    /// `compiled` has the folders of the packages that went into the builds. `files` are those of both
    /// sides, since a package need not be in the workspace, or be there still.
    pub fn roles(
        &self,
        compiled: &BTreeSet<PathBuf>,
        files: [&Entries; 2],
    ) -> Vec<(PathBuf, Role)> {
        let paths = files.into_iter().flat_map(Entries::keys);
        let manifests = paths.filter(|it| it.ends_with("/Cargo.toml") && !self.is_all_tests(it));
        let mut packages =
            BTreeSet::from_iter(manifests.map(|it| Path::new(it).with_file_name("")));
        // A manifest may be that of a workspace, whose settings the packages below it inherit.
        packages.retain(|folder| !compiled.iter().any(|it| it.starts_with(folder)));
        packages.extend(self.packages.iter().cloned());
        // The top folder also holds what all the packages share.
        let is_used = |folder: &PathBuf| compiled.contains(folder) || folder.as_os_str().is_empty();
        let packages = packages
            .iter()
            .map(|it| (it.clone(), if is_used(it) { Role::Product } else { Role::Outside }));
        let tests = self.test_paths.iter().map(|it| (it.clone(), Role::Test));
        self.other_targets.iter().cloned().chain(packages).chain(tests).collect()
    }

    pub fn is_all_tests(&self, path: &str) -> bool {
        self.test_paths.iter().any(|tests| Path::new(path).starts_with(tests))
    }
}

fn only_for_benchmarks(package: &Package, folder: &Path, texts: &[(&Path, String)]) -> Vec<String> {
    let benches = folder.join("benches");
    let is_only_for_benchmarks = |name: &String| {
        let word = name.replace('-', "_");
        let is_rust = |path: &Path| path.extension() == Some("rs".as_ref());
        // A README names a crate in prose too, but its doctests name it in a path.
        let is_user = |(path, text): &&(&Path, String)| {
            path.starts_with(folder)
                && if is_rust(path) {
                    text.contains(&word)
                } else {
                    text.contains(&format!("{word}::"))
                }
        };
        let mut users = texts.iter().filter(is_user).peekable();
        users.peek().is_some() && users.all(|(path, _)| path.starts_with(&benches))
    };
    let for_tests = package.dependencies.iter().filter(|it| it.kind == DependencyKind::Development);
    let names = for_tests.map(|it| it.rename.clone().unwrap_or_else(|| it.name.clone()));
    names.filter(is_only_for_benchmarks).collect()
}
