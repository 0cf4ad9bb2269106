//! The dependence graph of one build.
//!
//! Writers and readers are never joined in pairs. Each place that holds a value is a vertex between
//! them, which keeps the graph as large as the code and no larger.

use cranelift_entity::SecondaryMap;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body;
use super::calls::{Calls, Target};
use super::memory::Scalars;
use crate::diff::site::OwnCode;
use crate::wasm::ir::{BlockId, NodeId, Op};
use crate::wasm::module::{FuncId, GlobalId, Module};

/// Memory at a fixed place is told apart in units of this many bytes.
pub const WORD: i64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Vertex {
    /// A node's value or effect.
    Node(FuncId, NodeId),
    /// Whether a call is made, and to what.
    Invoke(FuncId, NodeId),
    /// A library call that may flush or append to what has been printed.
    StreamUse(FuncId, NodeId),
    /// Whether a block runs.
    Block(FuncId, BlockId),
    Entry(Target),
    /// The parameters come first.
    Var(Target, u32),
    Return(Target),
    Slot(FuncId, i32),
    /// Any of a function's slots.
    Frame(FuncId),
    Shared(Shared),
}

/// State that outlives a call, so that what passes through it can go on in any caller.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shared {
    Global(GlobalId),
    Word(i64),
    /// One slot of every struct.
    Field(u32),
    /// Whatever is stored through a pointer.
    Written,
    /// Whatever can be loaded through a pointer.
    Readable,
    Tables,
    /// The state behind the imports.
    Host,
    /// The C library's buffer for standard output.
    Printed,
    Thrown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Data,
    Control,
    Call,
    Return,
}

pub struct Graph {
    pub links: DiGraph<Vertex, Link>,
    indices: FxHashMap<Vertex, NodeIndex>,
    pub calls: Calls,
    pub scalars: Scalars,
    pub is_own: SecondaryMap<FuncId, bool>,
    /// What can end up calling an import.
    pub uses_host: FxHashSet<Target>,
}

impl Graph {
    pub fn new(module: &Module, own_code: &OwnCode) -> Graph {
        let functions = || module.functions.keys();
        let is_import = |function: &FuncId| module.functions[*function].import.is_some();
        let calls = Calls::new(module);
        let mut graph = Graph {
            links: DiGraph::new(),
            indices: FxHashMap::default(),
            scalars: Scalars::new(module),
            is_own: functions().map(|it| (it, own_code.has_function(module, it))).collect(),
            uses_host: calls.with_callers(functions().filter(is_import)),
            calls,
        };
        graph.link(Shared::Written, Shared::Readable, Link::Data);
        graph.add_constants(module);
        for function in functions() {
            match is_import(&function) {
                true => graph.add_import(module, function),
                false => body::add(&mut graph, module, function),
            }
            if let Some(&signature) = graph.calls.referenced.get(&function) {
                graph.add_dispatch(module, signature, function);
            }
        }
        // Whether an exception is thrown decides what runs in every function that it can unwind.
        let throws = |&it: &FuncId| module.body(it).nodes.values().any(|it| it.op == Op::Throw);
        let unwound = graph.calls.with_callers(functions().filter(throws));
        for target in functions().map(Target::Function).filter(|it| unwound.contains(it)) {
            graph.link(Shared::Thrown, Vertex::Entry(target), Link::Control);
        }
        graph
    }

    /// The object in a global can be reached by way of every constant that holds it.
    fn add_constants(&mut self, module: &Module) {
        let globals = module.globals.iter().map(|(id, it)| (&it.init, Shared::Global(id)));
        let items = module.elements.values().flat_map(|element| &element.items);
        let entries = items.chain(module.tables.values().map(|table| &table.init));
        for (expr, holder) in globals.chain(entries.map(|it| (it, Shared::Tables))) {
            expr.globals().for_each(|held| self.link(Shared::Global(held), holder, Link::Data));
        }
    }

    fn add_import(&mut self, module: &Module, function: FuncId) {
        if module.functions[function].import.as_ref().is_some_and(|it| it.name == "proc_exit") {
            return;
        }
        let target = Target::Function(function);
        let params = parameters(module, function).map(|index| Vertex::Var(target, index));
        let inputs = [Vertex::Entry(target), Shared::Readable.into(), Shared::Host.into()];
        for input in params.chain(inputs) {
            self.link(input, Vertex::Return(target), Link::Data);
        }
        self.link(Vertex::Return(target), Shared::Written, Link::Data);
        self.link(Vertex::Return(target), Shared::Host, Link::Data);
    }

    fn add_dispatch(&mut self, module: &Module, signature: Target, function: FuncId) {
        let target = Target::Function(function);
        self.link(Vertex::Entry(signature), Vertex::Entry(target), Link::Call);
        self.link(Vertex::Return(target), Vertex::Return(signature), Link::Return);
        for index in parameters(module, function) {
            self.link(Vertex::Var(signature, index), Vertex::Var(target, index), Link::Call);
        }
    }

    pub fn link(&mut self, from: impl Into<Vertex>, to: impl Into<Vertex>, link: Link) {
        let (from, to) = (self.add(from.into()), self.add(to.into()));
        self.links.add_edge(from, to, link);
    }

    pub fn add(&mut self, vertex: Vertex) -> NodeIndex {
        *self.indices.entry(vertex).or_insert_with(|| self.links.add_node(vertex))
    }

    pub fn find(&self, vertex: Vertex) -> Option<NodeIndex> {
        self.indices.get(&vertex).copied()
    }
}

impl Vertex {
    /// The instruction that the vertex stands for.
    pub fn node(self) -> Option<(FuncId, NodeId)> {
        use Vertex::{Invoke, Node, StreamUse};
        match self {
            Node(function, node) | Invoke(function, node) | StreamUse(function, node) => {
                Some((function, node))
            }
            _ => None,
        }
    }
}

impl From<Shared> for Vertex {
    fn from(shared: Shared) -> Vertex {
        Vertex::Shared(shared)
    }
}

/// The words that hold any of the bytes.
pub fn words(bytes: std::ops::Range<i64>) -> std::ops::RangeInclusive<i64> {
    bytes.start.div_euclid(WORD)..=(bytes.end - 1).div_euclid(WORD)
}

fn parameters(module: &Module, function: FuncId) -> std::ops::Range<u32> {
    0..module.signature(function).params.len() as u32
}
