//! Builds as much of a workspace's tests as will build, by taking one piece at a time out of the
//! copy: a test, a dev-dependency's feature, a dev-dependency, a program, or a feature.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use cargo_metadata::{Dependency, DependencyKind, Package};
use ripple_core::propagation::LeftOut;
use toml::Table;

use super::graph::Graph;
use super::invoke::{Cargo, Compiled, complaint};
use super::layout::Layout;
use super::manifest;
use crate::inputs::portable_name;
use crate::native::build::git::Snapshot;
use crate::native::build::rust_source::{Fault, without_faulty_tests};
use crate::native::build::within;

pub struct Outcome {
    /// The sources that were built in the end.
    pub snapshot: Snapshot,
    pub compiled: Compiled,
    /// The tests, programs and features that were taken out, each with the compiler's error.
    pub removed: Vec<LeftOut>,
    /// The labels of the targets that something was taken out of.
    pub reduced: BTreeSet<String>,
    /// The dev-dependencies that were taken out, each with the error that is to blame.
    dropped: Vec<LeftOut>,
}

pub fn build(cargo: &mut Cargo<'_>, layout: &Layout, snapshot: Snapshot) -> Result<Outcome> {
    let mut outcome = Outcome::of(snapshot);
    loop {
        cargo.check_out(&outcome.snapshot)?;
        outcome.compiled = cargo.build()?;
        let has_changed = !outcome.compiled.succeeded
            && (outcome.remove_tests(cargo, layout)?
                || outcome.empty_programs(cargo)?
                || outcome.reduce_packages(cargo)?);
        if !has_changed {
            return Ok(outcome);
        }
    }
}

/// Takes out nothing but tests, so that what is left behaves as it would in a whole build.
pub fn build_with_fewer_tests(
    cargo: &Cargo<'_>,
    layout: &Layout,
    snapshot: Snapshot,
) -> Result<Compiled> {
    let mut outcome = Outcome::of(snapshot);
    loop {
        cargo.check_out(&outcome.snapshot)?;
        outcome.compiled = cargo.build()?;
        if outcome.compiled.succeeded || !outcome.remove_tests(cargo, layout)? {
            return Ok(outcome.compiled);
        }
    }
}

impl Outcome {
    fn of(snapshot: Snapshot) -> Outcome {
        let (compiled, removed, reduced, dropped) = Default::default();
        Outcome { snapshot, compiled, removed, reduced, dropped }
    }

    pub fn notes(&self) -> Vec<String> {
        let note = |LeftOut { name, reason }: &LeftOut| {
            format!("the tests are built without {name}, which does not build for WASI: {reason}")
        };
        // Each package of a workspace drops its own.
        Vec::from_iter(BTreeSet::from_iter(self.dropped.iter().map(note)))
    }

    /// The targets and dependencies that still do not build, each with its first error.
    pub fn failures(&self) -> Vec<LeftOut> {
        let Compiled { succeeded, errors, log, .. } = &self.compiled;
        let mut failures = BTreeMap::new();
        for error in errors {
            let name = error.label.clone().unwrap_or_else(|| needs(&error.target.name));
            failures.entry(name).or_insert_with(|| error.message.clone());
        }
        let script = log.split_once("failed to run custom build command for `");
        if let Some(name) = script.and_then(|(_, rest)| rest.split(' ').next()) {
            failures.insert(needs(name), "its build script fails".to_owned());
        } else if !succeeded && failures.is_empty() {
            failures.insert("the workspace".to_owned(), complaint(log));
        }
        failures.into_iter().map(|(name, reason)| LeftOut { name, reason }).collect()
    }

    fn remove_tests(&mut self, cargo: &Cargo<'_>, layout: &Layout) -> Result<bool> {
        let mut by_file = BTreeMap::<&str, (Vec<Fault<'_>>, Vec<&String>)>::new();
        for error in &self.compiled.errors {
            for (file, position) in &error.places {
                let (faults, labels) = by_file.entry(file).or_default();
                faults.push(Fault { position: *position, message: &error.message });
                labels.extend(&error.label);
            }
        }
        let mut has_changed = false;
        for (file, (faults, labels)) in by_file {
            let mut removed = Vec::new();
            let edit = |text: &str| {
                without_faulty_tests(text, layout.is_all_tests(file), &faults, &mut removed)
            };
            if cargo.folder.git.edit(&mut self.snapshot.files, file, edit)? {
                let file = cargo.label_of(Path::new(file));
                self.removed.extend(removed.into_iter().map(|test| within(&file, test)));
                self.reduced.extend(labels.into_iter().cloned());
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Cargo builds no integration test until the package's programs have been built.
    fn empty_programs(&mut self, cargo: &Cargo<'_>) -> Result<bool> {
        let mut has_changed = false;
        for error in self.compiled.errors.iter().filter(|error| error.target.is_bin()) {
            let Some(root) = cargo.in_copy(&error.target.src_path) else { continue };
            let (files, empty) = (&mut self.snapshot.files, "fn main() {}\n".to_owned());
            if cargo.folder.git.edit(files, &portable_name(&root), |_| Some(empty))? {
                let (name, reason) = (cargo.label_of(&root), error.message.clone());
                self.reduced.insert(name.clone());
                self.removed.push(LeftOut { name, reason });
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Takes out what leads a member of the workspace to a package that does not build.
    fn reduce_packages(&mut self, cargo: &mut Cargo<'_>) -> Result<bool> {
        let failed =
            BTreeSet::from_iter(self.compiled.failed_packages().into_iter().map(str::to_owned));
        let Ok(metadata) = cargo.metadata(&[]) else { return Ok(false) };
        let graph = Graph::new(&metadata, &failed);
        let mut has_changed = false;
        for member in graph.members() {
            let Some(path) = cargo.in_copy(&member.manifest_path) else { continue };
            let path = portable_name(&path);
            if graph.is_broken(member) {
                for (feature, reason) in failing_features(cargo, &graph, member)? {
                    let edit = |text: &str| manifest::remove_feature(text, &feature);
                    has_changed |= cargo.folder.git.edit(&mut self.snapshot.files, &path, edit)?;
                    cargo.options.remove_feature(&feature);
                    let name = format!("the feature {}/{feature}", member.name);
                    self.removed.push(LeftOut { name, reason });
                }
                continue;
            }
            for (declared, package) in graph.broken_dependencies(member) {
                if declared.kind == DependencyKind::Development {
                    let name = declared.rename.as_ref().unwrap_or(&declared.name);
                    let mut replace = |replacement| {
                        let edit =
                            |it: &str| manifest::replace_dev_dependency(it, name, replacement);
                        cargo.folder.git.edit(&mut self.snapshot.files, &path, edit)
                    };
                    let fewer = with_fewer_features(&graph, declared, package);
                    if fewer.is_some() && replace(fewer)? {
                        has_changed = true;
                    } else if replace(None)? {
                        has_changed = true;
                        let first = self.compiled.errors.first().map(|it| it.message.clone());
                        let reason = first.unwrap_or_else(|| complaint(&self.compiled.log));
                        self.dropped.push(LeftOut { name: name.clone(), reason });
                    }
                }
            }
        }
        Ok(has_changed)
    }
}

fn needs(package: &str) -> String {
    format!("the tests that need {package}")
}

/// The features with which a package does not build, if it builds with none.
fn failing_features(
    cargo: &Cargo<'_>,
    graph: &Graph<'_>,
    package: &Package,
) -> Result<Vec<(String, String)>> {
    let error_with = |feature: Option<&str>| -> Result<Option<String>> {
        let options = cargo.options.for_one_package(&package.name, feature);
        let cargo = Cargo { options, ..cargo.clone() };
        let compiled = cargo.compile(&mut cargo.command(&["build"])?)?;
        let first = compiled.errors.into_iter().next().map(|error| error.message);
        Ok((!compiled.succeeded).then(|| first.unwrap_or_else(|| complaint(&compiled.log))))
    };
    let features = Vec::from_iter(graph.features(package).filter(|&name| name != "default"));
    let mut failing = BTreeMap::new();
    if !features.is_empty() && error_with(None)?.is_none() {
        for feature in features {
            failing.extend(error_with(Some(feature))?.map(|error| (feature.to_owned(), error)));
        }
    }
    // One that fails only by turning on another can stay, once that other is gone.
    let turns_on_another = |name: &String| {
        package.features.get(name).into_iter().flatten().any(|it| failing.contains_key(it))
    };
    Ok(failing.clone().into_iter().filter(|(name, _)| !turns_on_another(name)).collect())
}

/// A dependency without the features that lead to what does not build, if the rest can do without.
/// So proptest loses `fork` and `timeout`.
fn with_fewer_features(
    graph: &Graph<'_>,
    declared: &Dependency,
    package: &Package,
) -> Option<Table> {
    let culprits = Vec::from_iter(graph.broken_dependencies(package).map(|(it, _)| it));
    let is_from_registry = declared.source.as_ref()?.to_string().contains("crates.io");
    if culprits.is_empty() || culprits.iter().any(|it| !it.optional) || !is_from_registry {
        return None;
    }
    let mut bad =
        BTreeSet::from_iter(culprits.iter().map(|it| &**it.rename.as_ref().unwrap_or(&it.name)));
    let is_bad = |bad: &BTreeSet<&str>, enabled: &String| {
        enabled.trim_start_matches("dep:").split('/').next().is_some_and(|it| bad.contains(it))
    };
    while let Some((name, _)) = package.features.iter().find(|(name, enabled)| {
        !bad.contains(name.as_str()) && enabled.iter().any(|it| is_bad(&bad, it))
    }) {
        bad.insert(name);
    }
    let default = package.features.get("default").filter(|_| declared.uses_default_features);
    let wanted = default.into_iter().flatten().chain(&declared.features);
    let kept =
        Vec::from_iter(wanted.filter(|it| !it.contains([':', '/']) && !is_bad(&bad, it)).cloned());
    let (name, version) = (declared.name.clone(), declared.req.to_string());
    Some(toml::toml! {
        package = name
        version = version
        default-features = false
        features = kept
    })
}
