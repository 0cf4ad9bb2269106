//! Edits to a `Cargo.toml` in the copy. Each gives nothing for a text that does not parse.

use toml::{Table, Value};

/// Removes a dev-dependency, or puts `replacement` in its place.
pub fn replace_dev_dependency(
    text: &str,
    name: &str,
    replacement: Option<Table>,
) -> Option<String> {
    edit(text, |manifest| {
        for_each_table(manifest, &["dev-dependencies", "dev_dependencies"], |table| {
            let before = table.remove(name);
            table.extend(before.and(replacement.clone()).map(|it| (name.to_owned(), it.into())));
        });
        forget_missing_dependencies(manifest);
    })
}

/// Cargo refuses a feature that turns on another of a package which is no dependency.
pub fn forget_missing_dependencies(manifest: &mut Table) {
    let mut known = Vec::new();
    let kinds = ["", "dev-", "dev_", "build-", "build_"].map(|it| format!("{it}dependencies"));
    for_each_table(manifest, &kinds.each_ref().map(String::as_str), |table| {
        known.extend(table.keys().cloned());
    });
    remove_from_features(manifest, |enabled| {
        let owner = enabled.split_once('/').map(|it| it.0.trim_end_matches('?'));
        owner.is_some_and(|owner| !known.iter().any(|it| it == owner))
    });
}

/// Removes a feature, or the optional dependency that stands for one.
pub fn remove_feature(text: &str, name: &str) -> Option<String> {
    edit(text, |manifest| {
        remove_from_features(manifest, |it| it == name);
        let features = manifest.get_mut("features").and_then(Value::as_table_mut);
        let enabled = features.and_then(|features| features.remove(name));
        let enabled = enabled.unwrap_or_else(|| vec![format!("dep:{name}")].into());
        // An optional dependency that no feature names would become a feature itself.
        let rest = manifest.get("features").map(Value::to_string).unwrap_or_default();
        let enabled = enabled.as_array().into_iter().flatten().filter_map(Value::as_str);
        let orphans = enabled.filter(|it| !rest.contains(&format!("\"{it}\"")));
        for orphan in orphans.filter_map(|it| it.strip_prefix("dep:")) {
            for_each_table(manifest, &["dependencies"], |table| drop(table.remove(orphan)));
            remove_from_features(manifest, |it| it.split(['/', '?']).next() == Some(orphan));
        }
    })
}

fn edit(text: &str, edit: impl FnOnce(&mut Table)) -> Option<String> {
    let before = text.parse::<Table>().ok()?;
    let mut manifest = before.clone();
    edit(&mut manifest);
    (manifest != before).then(|| manifest.to_string())
}

/// The tables with one of these names, at the top and under each `[target]`.
fn for_each_table(manifest: &mut Table, names: &[&str], mut visit: impl FnMut(&mut Table)) {
    let mut visit_in = |parent: &mut Table| {
        let named = parent.iter_mut().filter(|(name, _)| names.contains(&name.as_str()));
        named.filter_map(|(_, it)| it.as_table_mut()).for_each(&mut visit);
    };
    visit_in(manifest);
    let targets = manifest.get_mut("target").and_then(Value::as_table_mut).into_iter().flatten();
    targets.filter_map(|(_, it)| it.as_table_mut()).for_each(visit_in);
}

fn remove_from_features(manifest: &mut Table, is_gone: impl Fn(&str) -> bool) {
    let features = manifest.get_mut("features").and_then(Value::as_table_mut).into_iter().flatten();
    for enabled in features.filter_map(|(_, it)| it.as_array_mut()) {
        enabled.retain(|it| !it.as_str().is_some_and(&is_gone));
    }
}
