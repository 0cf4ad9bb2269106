//! The top-level modules of a crate depend on each other in one direction.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use ripple_tests::fixture;
use walkdir::WalkDir;

/// Each top-level module, with the others that it names.
type Dependencies = BTreeMap<String, BTreeSet<String>>;

#[test]
fn each_layer_of_core_uses_only_those_before_it() {
    let layers = [
        "digest",
        "pause",
        "side",
        "wasm",
        "suite",
        "diff",
        "instrument",
        "propagation",
        "selection",
        "augment",
        "report",
    ];
    let depth = |module: &String| layers.iter().position(|it| it == module).expect(module);
    for (module, used) in dependencies("core") {
        for other in used {
            assert!(depth(&other) < depth(&module), "`{module}` uses `{other}`");
        }
    }
}

#[test]
fn top_level_modules_form_no_cycle() {
    for name in ["core", "interp"] {
        assert_eq!(cycles(dependencies(name)), Dependencies::new(), "{name}");
    }
}

#[test]
fn a_cycle_is_found_through_either_form_of_path() {
    let sources =
        [("a", "use crate::b::B;"), ("b", "use crate::{Side, a::A};"), ("c", "crate::c::f()")];
    let sources = sources.map(|(name, text)| (name.to_owned(), text.to_owned()));
    assert_eq!(Vec::from_iter(cycles(dependencies_in(&sources.into())).keys()), ["a", "b"]);
}

/// What is left once the modules that depend on no other have been taken away, again and again.
fn cycles(mut left: Dependencies) -> Dependencies {
    loop {
        let names = BTreeSet::from_iter(left.keys().cloned());
        left.retain(|_, used| !used.is_disjoint(&names));
        if left.len() == names.len() {
            return left;
        }
    }
}

fn dependencies(name: &str) -> Dependencies {
    let root = fixture("..").join(name).join("src");
    let mut sources = BTreeMap::<String, String>::new();
    let entries = WalkDir::new(&root).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let top = file.path().strip_prefix(&root).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        *sources.entry(module.to_owned()).or_default() += &fs::read_to_string(file.path()).unwrap();
    }
    sources.remove("lib");
    dependencies_in(&sources)
}

fn dependencies_in(sources: &BTreeMap<String, String>) -> Dependencies {
    let used_by = |(module, text): (&String, &String)| {
        let code: String = text.lines().filter(|it| !it.trim_start().starts_with("//")).collect();
        let used = code.split("crate::").skip(1).flat_map(first_segments);
        let used = used.filter(|it| it != module && sources.contains_key(*it));
        (module.clone(), used.map(str::to_owned).collect())
    };
    sources.iter().map(used_by).collect()
}

/// Gives `a` for `a::B`, and `a` and `C` for `{a::B, C};`.
fn first_segments(path: &str) -> impl Iterator<Item = &str> {
    let paths = match path.strip_prefix('{') {
        Some(group) => group.split(';').next().unwrap().split(',').collect(),
        None => vec![path],
    };
    paths
        .into_iter()
        .filter_map(|it| it.trim().split(|it: char| !it.is_alphanumeric() && it != '_').next())
}
