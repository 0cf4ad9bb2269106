//! Searches one build's graph from a change, nearest sites first.
//!
//! What enters a function as an argument never leaves it by a return, since the call's result
//! depends on its arguments already. So a helper that has many callers does not join them.

use std::collections::VecDeque;

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use super::calls::{Target, closure};
use super::graph::{Graph, Link, Shared, Vertex};
use super::origin::Origin;
use super::{Edge, Reach, Slice, Slicer};
use crate::Side;
use crate::diff::site::Site;
use crate::propagation::ripple::Dependence;
use crate::wasm::module::Item;

/// A place with more writers and more readers than this is treated like shared memory.
const BUSY: usize = 32;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Context {
    Unreached,
    /// Reached only from a caller.
    Called,
    /// Reached in a way that can return to any caller.
    Any,
}

#[derive(Clone, Copy)]
struct Step {
    vertex: NodeIndex,
    context: Context,
    /// How many sites the way has passed through, and the last of them.
    passed: u32,
    last: Option<Site>,
    dependence: Dependence,
}

struct Search<'a> {
    slicer: &'a Slicer<'a>,
    side: Side,
    graph: &'a Graph,
    reached: Vec<Context>,
    /// The vertices that are not `Unreached`.
    visited: Vec<NodeIndex>,
    /// Only a partial search has a limit.
    most_steps: Option<u64>,
}

/// Gives the steps that it took. With a limit on them, it stays out of libraries and shared memory,
/// which would use them up before the nearest sites were found.
pub fn extend(
    slice: &mut Slice,
    slicer: &Slicer<'_>,
    side: Side,
    origin: &Origin,
    most_steps: Option<u64>,
) -> u64 {
    let (module, graph) = (&slicer.diff.modules[side], &slicer.graphs[side]);
    let reached = vec![Context::Unreached; graph.links.node_count()];
    let mut search = Search { slicer, side, graph, reached, visited: Vec::new(), most_steps };
    let steps = search.find_sites(slice, origin);
    search.find_edges(slice);

    let anywhere =
        search.visited.iter().copied().filter(|it| search.reached[it.index()] == Context::Any);
    let affected =
        graph.calls.with_callers(anywhere.filter_map(|it| Some(graph.links[it].node()?.0)));
    let is_affected = |function| affected.contains(&Target::Function(function));
    for (name, item) in &module.exports {
        if let Item::Function(function) = *item
            && (is_affected(function) || origin.names_export(name))
        {
            slice.exports.insert(name.clone());
        }
    }
    steps
}

impl Search<'_> {
    fn find_sites(&mut self, slice: &mut Slice, origin: &Origin) -> u64 {
        let (module, graph) = (&self.slicer.diff.modules[self.side], self.graph);
        let later = self.most_steps.is_none().then(|| origin.later(module, graph)).flatten();
        let (mut steps, most_steps) = (0, self.most_steps.unwrap_or(u64::MAX));
        let starts = origin.vertices(module, graph).into_iter().filter_map(|it| graph.find(it));
        let (context, dependence) = (Context::Any, Dependence::Data);
        let start = |vertex| Step { vertex, context, passed: 0, last: None, dependence };
        let mut queue: VecDeque<Step> = starts.map(start).collect();
        while let Some(mut step) = queue.pop_front() {
            let node = graph.links[step.vertex].node();
            let is_over =
                later.as_ref().zip(node).is_some_and(|(later, it)| !later.has(it.0, it.1));
            if is_over || self.reached[step.vertex.index()] >= step.context {
                continue;
            }
            if let Some(((function, _), to)) = node.zip(self.site(step.vertex))
                && step.last != Some(to)
            {
                let reach = Reach { distance: step.passed, function: (self.side, function) };
                if slice.sites.get(&to).is_none_or(|known| known.distance > reach.distance) {
                    slice.sites.insert(to, reach);
                    slice.edges.insert(Edge { from: step.last, to, dependence: step.dependence });
                }
                queue.push_back(Step { passed: step.passed + 1, last: Some(to), ..step });
                continue;
            }
            let before = std::mem::replace(&mut self.reached[step.vertex.index()], step.context);
            self.visited.extend((before == Context::Unreached).then_some(step.vertex));
            if node.is_some() && self.site(step.vertex).is_some() {
                step.dependence = Dependence::Data;
            }
            for (vertex, link) in self.links_from(step.vertex, step.context) {
                if steps == most_steps {
                    break;
                }
                steps += 1;
                let context = match (link, graph.links[vertex]) {
                    (_, Vertex::Shared(_)) => Context::Any,
                    (Link::Call, _) => Context::Called,
                    _ => step.context,
                };
                let dependence = through(step.dependence, link, graph.links[vertex]);
                queue.push_front(Step { vertex, context, dependence, ..step });
            }
        }
        steps
    }

    /// Adds the dependences that pass through nothing but variables, branches and calls.
    fn find_edges(&self, slice: &mut Slice) {
        let links = &self.graph.links;
        let is_reached = |vertex: &NodeIndex| self.reached[vertex.index()] > Context::Unreached;
        let is_passage = |vertex: NodeIndex| {
            let is_busy = |direction| links.edges_directed(vertex, direction).nth(BUSY).is_some();
            let is_place = match links[vertex] {
                Vertex::Shared(shared) => matches!(shared, Shared::Global(_) | Shared::Word(_)),
                vertex => vertex.node().is_none(),
            };
            is_place && !(is_busy(Incoming) && is_busy(Outgoing))
        };
        let mut vertices = FxHashMap::<Site, Vec<_>>::default();
        for &vertex in &self.visited {
            if let Some(site) = self.site(vertex) {
                vertices.entry(site).or_default().push(vertex);
            }
        }
        for (from, vertices) in vertices {
            let next = |vertex: NodeIndex, dependence| {
                let onward = self.links_from(vertex, self.reached[vertex.index()]);
                onward.map(move |(to, link)| (to, through(dependence, link, links[to])))
            };
            let starts = vertices.into_iter().flat_map(|vertex| next(vertex, Dependence::Data));
            let ends = closure(starts, |(vertex, dependence), pending| {
                if is_passage(vertex) {
                    pending.extend(next(vertex, dependence));
                }
            });
            for (vertex, dependence) in ends.into_iter().filter(|(vertex, _)| is_reached(vertex)) {
                let to = self.site(vertex).filter(|&to| to != from);
                slice.edges.extend(to.map(|to| Edge { from: Some(from), to, dependence }));
            }
        }
    }

    fn links_from(
        &self,
        vertex: NodeIndex,
        context: Context,
    ) -> impl Iterator<Item = (NodeIndex, Link)> {
        let links = self.graph.links.edges(vertex).map(|edge| (edge.target(), *edge.weight()));
        links.filter(move |&(to, link)| {
            (link != Link::Return || context == Context::Any)
                && (self.most_steps.is_none() || self.stays_near(to))
        })
    }

    fn stays_near(&self, vertex: NodeIndex) -> bool {
        match self.graph.links[vertex] {
            Vertex::Shared(shared) => matches!(shared, Shared::Global(_) | Shared::Word(_)),
            Vertex::Entry(target) | Vertex::Var(target, _) => {
                matches!(target, Target::Function(function) if self.graph.is_own[function])
            }
            _ => true,
        }
    }

    fn site(&self, vertex: NodeIndex) -> Option<Site> {
        let (function, node) = self.graph.links[vertex].node()?;
        self.slicer.site(self.side, function, node)
    }
}

/// A way between two sites is one of control if it takes a control link and then stores nothing.
fn through(so_far: Dependence, link: Link, to: Vertex) -> Dependence {
    match (link, to) {
        (Link::Control, _) => Dependence::Control,
        (_, Vertex::Shared(_)) => Dependence::Data,
        _ => so_far,
    }
}
