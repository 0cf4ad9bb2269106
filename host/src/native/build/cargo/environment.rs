//! Cargo's settings files, and the variables that cargo gives a test when it runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::{BuildScript, Package};
use toml::{Table, Value};

use crate::inputs::portable_name;
use crate::native::build::files::in_tree;
use crate::native::build::folder::cargo_home;
use crate::native::build::git::Entries;

/// The user's `.cargo/config.toml` files, from the least important to the most.
pub struct Settings(Vec<(PathBuf, Table)>);

impl Settings {
    pub fn read(start: &Path, text_of: impl Fn(&Path) -> Option<String>) -> Settings {
        let folders = start.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home());
        let read = |path: PathBuf| Some((path.clone(), text_of(&path)?.parse().ok()?));
        let files = folders
            .filter_map(|it| read(it.join("config")).or_else(|| read(it.join("config.toml"))));
        Settings(Vec::from_iter(files).into_iter().rev().collect())
    }

    /// Values for `--config` that make up for what git ignores: a settings file, or vendored crates.
    pub fn missing_from_copy(&self, root: &Path, files: &Entries) -> Vec<String> {
        let is_ignored = |path: &Path| {
            let inner = path.strip_prefix(root).map(portable_name);
            inner.is_ok_and(|inner| !files.keys().any(|it| Path::new(it).starts_with(&inner)))
        };
        let mut values = Vec::new();
        for (path, settings) in &self.0 {
            values.extend(is_ignored(path).then(|| path.display().to_string()));
            for (name, source) in table(settings, "source") {
                let folder = source.get("directory").and_then(Value::as_str);
                if let Some(folder) = folder.map(|it| beside(path, it)).filter(|it| is_ignored(it))
                {
                    let folder = Value::from(folder.display().to_string());
                    values.push(format!("source.{}.directory={folder}", Value::from(&**name)));
                }
            }
        }
        values
    }

    /// What `[env]` sets. `in_copy` moves a path of the user's to where the tests see it.
    pub fn variables(&self, in_copy: impl Fn(PathBuf) -> PathBuf) -> BTreeMap<String, String> {
        let variable = |path: &Path, name: &String, setting: &Value| {
            let is_set = |key| setting.get(key).and_then(Value::as_bool) == Some(true);
            let value = setting.get("value").unwrap_or(setting).as_str()?;
            let value = match std::env::var(name) {
                Ok(users) if !is_set("force") => users,
                _ if is_set("relative") => in_tree(&in_copy(beside(path, value))),
                _ => value.to_owned(),
            };
            Some((name.clone(), value))
        };
        let all = self.0.iter().flat_map(|(path, it)| table(it, "env").map(move |it| (path, it)));
        all.filter_map(|(path, (name, setting))| variable(path, name, setting)).collect()
    }
}

fn table<'a>(
    settings: &'a Table,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    settings.get(key).and_then(Value::as_table).into_iter().flatten()
}

/// A path in a settings file starts at the folder that holds `.cargo`.
fn beside(settings: &Path, path: &str) -> PathBuf {
    settings.ancestors().nth(2).unwrap_or(settings).join(path)
}

/// `folder` is the package's, in the copy.
pub fn of_package(
    package: &Package,
    folder: &Path,
    script: Option<&BuildScript>,
) -> Vec<(String, String)> {
    fn text(value: &Option<impl ToString>) -> String {
        value.as_ref().map(ToString::to_string).unwrap_or_default()
    }
    let version = package.version.to_string();
    let release = version.split('+').next().unwrap_or_default();
    let (numbers, pre) = release.split_once('-').unwrap_or((release, ""));
    let number = |index| text(&numbers.split('.').nth(index));
    let variables = [
        ("MANIFEST_DIR", in_tree(folder)),
        ("MANIFEST_PATH", in_tree(&folder.join("Cargo.toml"))),
        ("PKG_NAME", package.name.to_string()),
        ("PKG_VERSION", version.clone()),
        ("PKG_VERSION_MAJOR", number(0)),
        ("PKG_VERSION_MINOR", number(1)),
        ("PKG_VERSION_PATCH", number(2)),
        ("PKG_VERSION_PRE", pre.to_owned()),
        ("PKG_AUTHORS", package.authors.join(":")),
        ("PKG_DESCRIPTION", text(&package.description)),
        ("PKG_HOMEPAGE", text(&package.homepage)),
        ("PKG_REPOSITORY", text(&package.repository)),
        ("PKG_LICENSE", text(&package.license)),
        ("PKG_LICENSE_FILE", text(&package.license_file)),
        ("PKG_README", text(&package.readme)),
        ("PKG_RUST_VERSION", text(&package.rust_version)),
    ];
    let from_script = script.into_iter().flat_map(|script| {
        script.env.iter().cloned().chain([("OUT_DIR".to_owned(), in_tree(script.out_dir.as_ref()))])
    });
    variables
        .into_iter()
        .map(|(name, it)| (format!("CARGO_{name}"), it))
        .chain(from_script)
        .collect()
}
