//! The packages of a build, and which of them depend on one that failed.

use std::collections::{BTreeMap, BTreeSet};

use cargo_metadata::{Dependency, DependencyKind, Metadata, Node, Package, PackageId};

pub struct Graph<'a> {
    metadata: &'a Metadata,
    nodes: BTreeMap<&'a PackageId, &'a Node>,
    /// The packages that failed, and those that cannot be built without one that did.
    broken: BTreeSet<&'a PackageId>,
}

impl<'a> Graph<'a> {
    /// `failed` has the names of packages.
    pub fn new(metadata: &'a Metadata, failed: &BTreeSet<String>) -> Graph<'a> {
        let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
        let failed = metadata.packages.iter().filter(|it| failed.contains(it.name.as_str()));
        let mut broken = BTreeSet::from_iter(failed.map(|package| &package.id));
        let needs_broken = |node: &Node, broken: &BTreeSet<&PackageId>| {
            node.deps.iter().filter(|it| broken.contains(&it.pkg)).any(|dependency| {
                dependency.dep_kinds.iter().any(|it| it.kind != DependencyKind::Development)
            })
        };
        while let Some(node) =
            nodes.clone().find(|node| !broken.contains(&node.id) && needs_broken(node, &broken))
        {
            broken.insert(&node.id);
        }
        Graph { metadata, nodes: nodes.map(|node| (&node.id, node)).collect(), broken }
    }

    pub fn members(&self) -> impl Iterator<Item = &'a Package> {
        self.metadata.workspace_members.iter().filter_map(|id| self.package(id))
    }

    pub fn is_broken(&self, package: &Package) -> bool {
        self.broken.contains(&package.id)
    }

    /// Those that are on.
    pub fn features(&self, package: &Package) -> impl Iterator<Item = &'a str> {
        let node = self.nodes.get(&package.id).copied();
        node.into_iter().flat_map(|node| &node.features).map(|name| name.as_str())
    }

    /// Each as the manifest declares it, with the package that it stands for.
    pub fn broken_dependencies<'p>(
        &self,
        package: &'p Package,
    ) -> impl Iterator<Item = (&'p Dependency, &'a Package)> {
        let edges = self.nodes.get(&package.id).copied().into_iter().flat_map(|node| &node.deps);
        let broken = edges.filter(|edge| self.broken.contains(&edge.pkg));
        broken.filter_map(|edge| Some((edge, self.package(&edge.pkg)?))).flat_map(|(edge, to)| {
            let declared = package.dependencies.iter().filter(|declared| {
                declared.name == to.name.as_str()
                    && edge.dep_kinds.iter().any(|it| it.kind == declared.kind)
            });
            declared.map(move |declared| (declared, to))
        })
    }

    fn package(&self, id: &PackageId) -> Option<&'a Package> {
        self.metadata.packages.iter().find(|package| package.id == *id)
    }
}
