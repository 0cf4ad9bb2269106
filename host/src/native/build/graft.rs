//! Puts today's tests on the base's sources, so that a test added with a change can reveal it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ripple_core::Both;
use toml::{Table, Value};

use super::git::{Entries, Git, Tree};
use super::rust_source;

/// Nothing, unless there are Go tests today.
pub fn go_tests(git: &Git, trees: &Both<Tree>) -> Result<Option<Tree>> {
    let is_test = |path: &str| path.ends_with("_test.go");
    let mut entries = Both::try_from_fn(|side| git.entries(&trees[side]))?;
    take_todays(&mut entries, is_test);
    entries.new.keys().any(|path| is_test(path)).then(|| git.tree_of(&entries.old)).transpose()
}

/// `whole` are the files and folders that hold nothing but tests.
pub fn rust_tests(git: &Git, mut entries: Both<Entries>, whole: &[PathBuf]) -> Result<Tree> {
    take_todays(&mut entries, |path| whole.iter().any(|it| Path::new(path).starts_with(it)));
    for (path, old) in &mut entries.old {
        let graft = match path.rsplit('/').next() {
            Some("Cargo.toml") => manifest,
            _ if path.ends_with(".rs") => rust_source::with_todays_tests,
            _ => continue,
        };
        if let Some(new) = entries.new.get(path).filter(|&new| new != old)
            && let Some(texts) = (Both { old: git.read(old)?, new: git.read(new)? }).transpose()
            && let Some(grafted) = graft(texts.as_ref().map(String::as_str))
        {
            old.id = git.write(&grafted)?;
        }
    }
    git.tree_of(&entries.old)
}

fn take_todays(entries: &mut Both<Entries>, is_test: impl Fn(&str) -> bool) {
    entries.old.retain(|path, _| !is_test(path));
    let todays = entries.new.iter().filter(|(path, _)| is_test(path));
    entries.old.extend(todays.map(|(path, entry)| (path.clone(), entry.clone())));
}

/// The old manifest with today's test targets and their dependencies, if those differ.
fn manifest(texts: Both<&str>) -> Option<String> {
    let Both { old, new } = texts.map(|text| text.parse::<Table>().ok()).transpose()?;
    let mut grafted = old.clone();
    let targets = new.get("target").and_then(Value::as_table).into_iter().flat_map(Table::keys);
    let per_target = targets.map(|target| vec!["target", target, "dev-dependencies"]);
    for path in per_target.chain([vec!["dev-dependencies"], vec!["test"]]) {
        copy(&new, &mut grafted, &path);
    }
    // A new dependency of the tests may be inherited from the workspace.
    let shared = |table: &Table| table.get("workspace")?.get("dependencies")?.as_table().cloned();
    let known = shared(&old).unwrap_or_default();
    for name in shared(&new).unwrap_or_default().keys().filter(|&name| !known.contains_key(name)) {
        copy(&new, &mut grafted, &["workspace", "dependencies", name]);
    }
    (grafted != old).then(|| grafted.to_string())
}

fn copy(from: &Table, to: &mut Table, path: &[&str]) {
    match (path, path.first().and_then(|&key| from.get(key))) {
        ([key], Some(value)) => drop(to.insert(key.to_string(), value.clone())),
        ([key], None) => drop(to.remove(*key)),
        ([key, rest @ ..], Some(Value::Table(from))) => {
            if let Value::Table(to) = to.entry(*key).or_insert(Table::new().into()) {
                copy(from, to, rest);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_keeps_its_dependencies_and_takes_those_of_the_tests() {
        let old = "[dependencies]\na = '1'\n[[test]]\nname = 'gone'";
        let new = "[dependencies]\na = '2'\n[target.wasi.dev-dependencies]\nb = '1'";
        let expected = "[dependencies]\na = '1'\n[target.wasi.dev-dependencies]\nb = '1'";
        let grafted = manifest(Both { old, new }).unwrap();
        assert_eq!(grafted.parse::<Table>().unwrap(), expected.parse::<Table>().unwrap());
        assert_eq!(manifest(Both { old: expected, new }), None);
    }
}
