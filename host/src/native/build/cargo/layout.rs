//! Which files of a workspace are tests. Paths are relative to the repository's root.

use std::fs;
use std::path::{Path, PathBuf};

use super::messages::{DependencyKind, Metadata, Package};
use crate::native::build::git::Entries;
use crate::native::build::rust_source;

#[derive(Default)]
pub struct Layout {
    /// The files and folders that hold nothing but tests.
    pub test_paths: Vec<PathBuf>,
    /// The folder of each package, and of the source of each of its libraries and programs.
    pub source_folders: Vec<(PathBuf, PathBuf)>,
    /// The root file of each library that may have doctests.
    pub libraries: Vec<PathBuf>,
    /// The files that have the word `#[test]` in them.
    pub with_tests: Vec<PathBuf>,
    /// The files that have the word `cfg` in them.
    pub with_conditions: Vec<PathBuf>,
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
            layout.test_paths.push(folder.join("tests"));
            for target in &package.targets {
                let Some(root) = relative(target.src_path.as_ref()) else { continue };
                if target.is_test() {
                    layout.test_paths.push(root.clone());
                } else if !(target.is_bench() || target.is_example() || target.is_custom_build()) {
                    layout.source_folders.push((folder.clone(), root.with_file_name("")));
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
            layout.with_tests.extend(text.contains("#[test]").then(|| path.to_path_buf()));
        }
        layout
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
