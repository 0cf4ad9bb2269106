//! Where in a build's graph a change begins.

use cranelift_entity::SecondaryMap;

use super::calls::Target;
use super::graph::{Graph, Shared, Vertex, words};
use super::later::Later;
use crate::diff::{ChangeId, ChangedNode, Diff, Seed, State};
use crate::wasm::ir::{NodeId, Op};
use crate::wasm::module::{FuncId, Module};
use crate::{Both, Side};

#[derive(Clone, Default)]
pub struct Origin {
    nodes: Vec<(FuncId, NodeId)>,
    /// Functions that gain or lose a jump. What it skips depends on no branch that the graph knows.
    rerouted: Vec<FuncId>,
    states: Vec<State>,
}

pub fn of_each_change(diff: &Diff) -> SecondaryMap<ChangeId, Both<Origin>> {
    let mut origins = SecondaryMap::<ChangeId, Both<Origin>>::new();
    for ChangedNode { side, function, node, change, .. } in diff.changed_nodes() {
        let origin = &mut origins[change];
        origin[side].nodes.push((function, node));
        if let Some(functions) = diff.pair_of(side, function).transpose()
            && !diff.modules[side].body(function).nodes[node].op.falls_through()
            && diff.body_match(functions).nodes.partner(side, node).is_none()
            && origin.old.rerouted.last() != Some(&functions.old)
        {
            Side::BOTH.into_iter().for_each(|it| origin[it].rerouted.push(functions[it]));
        }
    }
    for side in Side::BOTH {
        for Seed { change, state } in &diff.seeds[side] {
            origins[*change][side].states.push(state.clone());
        }
    }
    origins
}

impl Origin {
    pub fn vertices(&self, module: &Module, graph: &Graph) -> Vec<Vertex> {
        let entry = |function| Vertex::Entry(Target::Function(function));
        let mut vertices = Vec::new();
        for &(function, node) in &self.nodes {
            vertices.extend([Vertex::Node(function, node), Vertex::Invoke(function, node)]);
        }
        vertices.extend(self.rerouted.iter().copied().map(entry));
        let mut shared = Vec::new();
        for state in &self.states {
            match state {
                State::Memory(_, bytes) => {
                    shared.extend(words(bytes.start as i64..bytes.end as i64).map(Shared::Word));
                    let is_private = |address: u64| {
                        let variable = module.variable_at(address as u32);
                        variable.is_some_and(|it| graph.scalars.starts_at(it.bytes.start.into()))
                    };
                    shared.extend((!bytes.clone().all(is_private)).then_some(Shared::Readable));
                }
                State::MemorySize(_) | State::Data(..) => shared.push(Shared::Readable),
                State::Table(..) | State::TableSize(_) | State::Element(..) => {
                    shared.push(Shared::Tables);
                }
                State::Global(global) => shared.push(Shared::Global(*global)),
                State::Export(name) => vertices.extend(module.exported_function(name).map(entry)),
                State::Start => {
                    // If the start traps, no export runs.
                    let exported =
                        module.exports.keys().filter_map(|it| module.exported_function(it));
                    vertices.extend(module.start.into_iter().chain(exported).map(entry));
                    shared.push(Shared::Written);
                }
            }
        }
        vertices.extend(shared.into_iter().map(Vertex::Shared));
        // A write reads nothing, but may no longer fit.
        if self.states.iter().any(|it| matches!(it, State::MemorySize(_) | State::TableSize(_))) {
            vertices.extend(graph.links.node_weights().filter(|vertex| {
                matches!(**vertex, Vertex::Node(function, node)
                    if matches!(module.body(function).nodes[node].op, Op::Store(_) | Op::Bulk(_)))
            }));
        }
        vertices
    }

    /// Gives nothing if any code can run after the change.
    pub fn later(&self, module: &Module, graph: &Graph) -> Option<Later> {
        let starts =
            self.rerouted.iter().filter_map(|&it| Some((it, module.body(it).nodes.keys().next()?)));
        let nodes = Vec::from_iter(self.nodes.iter().copied().chain(starts));
        self.states.is_empty().then(|| Later::than(&nodes, module, &graph.calls))?
    }

    /// Whether the change is to this export itself, or to something that every test meets.
    pub fn names_export(&self, export: &str) -> bool {
        self.states.iter().any(|state| match state {
            State::Export(name) => name == export,
            state => *state == State::Start,
        })
    }
}
