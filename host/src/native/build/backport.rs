//! Puts today's tests on the base's sources, so that a test added with a change can reveal it.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use ripple_core::propagation::LeftOut;
use ripple_core::{Both, count};
use toml::{Table, Value};

use super::cargo::manifest::forget_missing_dependencies;
use super::git::{Entries, Git};
use super::rust_source;

/// Replaces the base's test files by today's.
pub fn take_files(base: &mut Entries, today: &Entries, is_test: impl Fn(&str) -> bool) {
    base.retain(|path, _| !is_test(path));
    let todays = today.iter().filter(|(path, _)| is_test(path));
    base.extend(todays.map(|(path, entry)| (path.clone(), entry.clone())));
}

/// Replaces the test items in the base's Rust files by today's, with what their manifests say of tests.
pub fn take_rust_tests(git: &Git, base: &mut Entries, today: &Entries) -> Result<()> {
    edit_changed_files(git, base, today, ".rs", rust_source::with_todays_tests)?;
    edit_changed_files(git, base, today, "Cargo.toml", manifest)
}

/// Gives the base an empty feature for each that it lacks, so that cargo takes the same options.
pub fn add_missing_features(git: &Git, base: &mut Entries, today: &Entries) -> Result<()> {
    edit_changed_files(git, base, today, "Cargo.toml", with_todays_features)
}

fn edit_changed_files(
    git: &Git,
    base: &mut Entries,
    today: &Entries,
    suffix: &str,
    edit: fn(Both<&str>) -> Option<String>,
) -> Result<()> {
    for (path, entry) in today.iter().filter(|(path, _)| path.ends_with(suffix)) {
        if base.get(path).is_some_and(|old| old != entry)
            && let Some(new) = git.read(entry)?
        {
            git.edit(base, path, |old| edit(Both { old, new: &new }))?;
        }
    }
    Ok(())
}

pub fn note_on_removed(removed: &[LeftOut]) -> Option<String> {
    let LeftOut { name, reason } = removed.first()?;
    let tests = count(removed.len(), "test");
    Some(format!(
        "the base is built without {tests} that it cannot compile, such as {name} ({reason})"
    ))
}

pub fn note_on_own_tests(label: &str) -> String {
    format!("today's tests of {label} do not build on the base, so it has its own")
}

pub fn note_on_new_binary(label: &str) -> String {
    format!("the base has no {label}, so its tests run on the new build alone")
}

/// The same path without `.` and `..`.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.pop() => {}
            part => normal.push(part),
        }
    }
    normal
}

fn with_todays_features(texts: Both<&str>) -> Option<String> {
    let Both { mut old, new } = texts.map(|text| text.parse::<Table>().ok()).transpose()?;
    let known = features(&old);
    let missing = Vec::from_iter(features(&new).into_iter().filter(|it| !known.contains(it)));
    let table = old.entry("features").or_insert(Table::new().into()).as_table_mut()?;
    table.extend(missing.iter().map(|name| (name.clone(), Value::Array(Vec::new()))));
    (!missing.is_empty() && old.contains_key("package")).then(|| old.to_string())
}

/// An optional dependency is a feature too, unless some feature names it with `dep:`.
fn features(manifest: &Table) -> Vec<String> {
    let table = |key| manifest.get(key).and_then(Value::as_table).into_iter().flatten();
    let is_named = |name: &str| {
        let mut enabled = table("features").filter_map(|(_, list)| list.as_array()).flatten();
        enabled.any(|it| it.as_str().and_then(|it| it.strip_prefix("dep:")) == Some(name))
    };
    let per_target = table("target").filter_map(|(_, it)| it.get("dependencies")?.as_table());
    let optional = table("dependencies").chain(per_target.flatten()).filter(|(name, it)| {
        it.get("optional").and_then(Value::as_bool) == Some(true) && !is_named(name)
    });
    table("features").chain(optional).map(|(name, _)| name.clone()).collect()
}

/// The old manifest with today's test targets and their dependencies, if those differ.
fn manifest(texts: Both<&str>) -> Option<String> {
    let Both { old, new } = texts.map(|text| text.parse::<Table>().ok()).transpose()?;
    let mut backported = old.clone();
    let targets = new.get("target").and_then(Value::as_table).into_iter().flat_map(Table::keys);
    let per_target = targets.map(|target| vec!["target", target, "dev-dependencies"]);
    for path in per_target.chain([vec!["dev-dependencies"], vec!["test"]]) {
        copy(&new, &mut backported, &path);
    }
    // A new dependency of the tests may be inherited from the workspace.
    let shared = |table: &Table| table.get("workspace")?.get("dependencies")?.as_table().cloned();
    let known = shared(&old).unwrap_or_default();
    for name in shared(&new).unwrap_or_default().keys().filter(|&name| !known.contains_key(name)) {
        copy(&new, &mut backported, &["workspace", "dependencies", name]);
    }
    forget_missing_dependencies(&mut backported);
    (backported != old).then(|| backported.to_string())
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
        let backported = manifest(Both { old, new }).unwrap();
        assert_eq!(backported.parse::<Table>().unwrap(), expected.parse::<Table>().unwrap());
        assert_eq!(manifest(Both { old: expected, new }), None);
    }

    #[test]
    fn a_feature_forgets_the_dependency_that_todays_tests_do_without() {
        let old =
            "[features]\nf = ['a?/x', 'b/x']\n[dependencies]\na = '1'\n[dev-dependencies]\nb = '1'";
        let backported = manifest(Both { old, new: "" }).unwrap().parse::<Table>().unwrap();
        assert_eq!(backported["features"]["f"], vec!["a?/x"].into());
    }
}
