//! Adds one function's dependences to the graph.

use super::calls::Target;
use super::graph::{Graph, Link, Shared, Vertex, words};
use super::memory::Frame;
use crate::wasm::ir::{
    Access, Body, Bulk, Callee, Cfg, ControlDependence, NodeId, Object, Op, Segment,
};
use crate::wasm::module::{FuncId, Module};

/// These only append to standard output. Followed inside, they would seem to write anywhere.
const PRINTERS: [&str; 5] = ["printf", "iprintf", "__small_printf", "puts", "putchar"];

struct Builder<'a> {
    graph: &'a mut Graph,
    module: &'a Module,
    function: FuncId,
    body: &'a Body,
    frame: Frame,
}

pub fn add(graph: &mut Graph, module: &Module, function: FuncId) {
    let body = module.body(function);
    let frame = Frame::new(module, body, |op| prints(graph, module, function, op));
    let mut builder = Builder { graph, module, function, body, frame };
    builder.add_control();
    let mut last_call = None;
    for node in body.instructions() {
        builder.add_data(node);
        match (body.nodes[node].op, last_call) {
            (Op::Call { .. }, _) => last_call = Some(builder.vertex(node)),
            (Op::Result(_), Some(call)) => builder.flow(call, builder.vertex(node)),
            _ => {}
        }
    }
}

pub(super) fn prints(graph: &Graph, module: &Module, caller: FuncId, op: Op) -> bool {
    let Op::Call { callee: Callee::Direct(callee), .. } = op else { return false };
    let symbol = module.functions[callee].symbol.as_deref().unwrap_or_default();
    graph.is_own[caller] && !graph.is_own[callee] && PRINTERS.contains(&symbol)
}

impl Builder<'_> {
    fn add_control(&mut self) {
        let (function, cfg) = (self.function, Cfg::new(self.body));
        let dependence = ControlDependence::new(self.body, &cfg);
        for (id, block) in &cfg.blocks {
            let runs = Vertex::Block(function, id);
            let deciders = dependence.deciders(id);
            // A loop's first iteration is decided by no branch inside the loop.
            if deciders.iter().all(|&decider| decider >= id) {
                self.graph.link(Vertex::Entry(Target::Function(function)), runs, Link::Control);
            }
            for &decider in deciders {
                let branch = cfg.blocks[decider].last().map(|last| self.vertex(last));
                self.graph.link(
                    branch.unwrap_or(Vertex::Block(function, decider)),
                    runs,
                    Link::Control,
                );
            }
            for node in block.nodes() {
                match self.body.nodes[node].op {
                    Op::Const(_) => {}
                    Op::Call { .. } => self.flow(runs, Vertex::Invoke(function, node)),
                    _ => self.flow(runs, self.vertex(node)),
                }
            }
        }
    }

    fn add_data(&mut self, node: NodeId) {
        let (this, op) = (self.vertex(node), self.body.nodes[node].op);
        let target = Target::Function(self.function);
        for &operand in self.body.operands(node) {
            self.flow_from(operand, this, Link::Data);
        }
        match op {
            Op::Get(var) => self.flow(Vertex::Var(target, var.as_u32()), this),
            Op::Set(var) => self.flow(this, Vertex::Var(target, var.as_u32())),
            Op::GlobalGet(global) | Op::GlobalSet(global)
                if self.module.stack_pointer() == Some(global) => {}
            Op::GlobalGet(global) => self.flow(Shared::Global(global), this),
            Op::GlobalSet(global) => self.flow(this, Shared::Global(global)),
            Op::Load { access, .. } => {
                self.places(node, access, false).into_iter().for_each(|it| self.flow(it, this));
            }
            Op::Store(access) => {
                self.places(node, access, true).into_iter().for_each(|it| self.flow(this, it));
            }
            Op::Bulk(bulk) => self.add_bulk(this, bulk),
            Op::Object(object) => self.add_object(this, object),
            Op::Call { callee, .. } => self.add_call(node, callee),
            Op::Throw => self.flow(this, Shared::Thrown),
            Op::Landing => self.flow(Shared::Thrown, this),
            _ => {}
        }
        let gives_result = match op {
            Op::Return => !self.body.operands(node).is_empty(),
            Op::Call { tail: true, .. } => true,
            // Library code runs inside the site that called it, and these let effects into it.
            Op::Load { .. } | Op::GlobalGet(_) | Op::Bulk(_) | Op::Object(_) | Op::Call { .. } => {
                !self.graph.is_own[self.function]
            }
            _ => false,
        };
        if gives_result {
            self.flow(this, Vertex::Return(target));
        }
    }

    /// The vertices that a load reads, or that a store writes.
    fn places(&self, node: NodeId, access: Access, is_store: bool) -> Vec<Vertex> {
        let address = self.body.operands(node)[0];
        let [unknown, aliased] = match is_store {
            true => [Shared::Written, Shared::Readable],
            false => [Shared::Readable, Shared::Written],
        };
        if let Some(bytes) = self.frame.bytes(address, access.offset, access.bytes) {
            let slots = words(bytes).map(|word| Vertex::Slot(self.function, word as i32));
            let whole = is_store.then_some(Vertex::Frame(self.function));
            slots.chain(whole).chain(self.frame.is_exposed.then_some(aliased.into())).collect()
        } else if let Some(base) = self.body.constant(address) {
            let start = i64::from(base as u32) + i64::from(access.offset);
            let words = words(start..start + i64::from(access.bytes)).map(Shared::Word);
            let is_exposed = !self.graph.scalars.starts_at(start as u64);
            words.chain(is_exposed.then_some(aliased)).map(Vertex::from).collect()
        } else {
            vec![unknown.into()]
        }
    }

    fn add_bulk(&mut self, this: Vertex, bulk: Bulk) {
        use Bulk::*;
        let (read, written) = match bulk {
            MemorySize(_) => (Some(Shared::Readable), None),
            MemoryFill(_) | DataDrop(_) => (None, Some(Shared::Written)),
            MemoryGrow(_) | MemoryCopy(..) | MemoryInit(..) => {
                (Some(Shared::Readable), Some(Shared::Written))
            }
            TableSize(_) | TableGet(_) => (Some(Shared::Tables), None),
            TableSet(_) | TableFill(_) | ElementDrop(_) => (None, Some(Shared::Tables)),
            TableGrow(_) | TableCopy(..) | TableInit(..) => {
                (Some(Shared::Tables), Some(Shared::Tables))
            }
        };
        read.into_iter().for_each(|state| self.flow(state, this));
        written.into_iter().for_each(|state| self.flow(this, state));
    }

    /// What an object is made with goes along with its reference. Arrays count as memory.
    fn add_object(&mut self, this: Vertex, object: Object) {
        match object.segment() {
            Some(Segment::Data(_)) => self.flow(Shared::Readable, this),
            Some(Segment::Element(_)) => self.flow(Shared::Tables, this),
            None => {}
        }
        match object {
            Object::StructGet { slot, .. } => self.flow(Shared::Field(slot), this),
            Object::StructSet { slot, .. } => self.flow(this, Shared::Field(slot)),
            Object::ArrayGet { .. } => self.flow(Shared::Readable, this),
            Object::ArraySet(_) | Object::ArrayFill(_) | Object::ArrayInit(..) => {
                self.flow(this, Shared::Written)
            }
            Object::ArrayCopy(_) => {
                self.flow(Shared::Readable, this);
                self.flow(this, Shared::Written);
            }
            _ => {}
        }
    }

    /// The result depends on every argument, which spares the search a return from the callee.
    fn add_call(&mut self, node: NodeId, callee: Callee) {
        let (this, invoke) = (self.vertex(node), Vertex::Invoke(self.function, node));
        let target = Target::of(self.module, callee);
        self.flow(invoke, this);
        self.graph.link(Vertex::Return(target), this, Link::Return);

        let is_own = |target| matches!(target, Target::Function(it) if self.graph.is_own[it]);
        if self.graph.is_own[self.function]
            && !is_own(target)
            && self.graph.uses_host.contains(&target)
        {
            self.flow(Shared::Printed, Vertex::StreamUse(self.function, node));
        }
        if prints(self.graph, self.module, self.function, self.body.nodes[node].op) {
            self.flow(Vertex::Frame(self.function), this);
            return self.flow(this, Shared::Printed);
        }

        let mut arguments = self.body.operands(node);
        if let (Target::Signature(_), [rest @ .., choice]) = (target, arguments) {
            self.flow_from(*choice, invoke, Link::Data);
            self.flow(Shared::Tables, invoke);
            arguments = rest;
        }
        self.graph.link(invoke, Vertex::Entry(target), Link::Call);
        for (index, &argument) in (0..).zip(arguments) {
            self.flow_from(argument, Vertex::Var(target, index), Link::Call);
        }
    }

    fn flow_from(&mut self, operand: NodeId, to: Vertex, link: Link) {
        if self.body.constant(operand).is_none() {
            self.graph.link(self.vertex(operand), to, link);
        }
    }

    fn flow(&mut self, from: impl Into<Vertex>, to: impl Into<Vertex>) {
        self.graph.link(from, to, Link::Data);
    }

    fn vertex(&self, node: NodeId) -> Vertex {
        Vertex::Node(self.function, node)
    }
}
