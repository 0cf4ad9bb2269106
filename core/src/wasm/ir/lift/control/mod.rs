//! Structured control flow as labels and jumps.
//!
//! Values reach a label through variables. Until [`Lifter::finish`], a jump's targets are label
//! numbers, since a forward label has no node yet.

mod exceptions;

use cranelift_entity::EntityRef;
use wasmparser::{BlockType, Catch, Operator};

use super::Lifter;
use crate::wasm::ir::{Body, NodeId, Object, Op, Opcode, VarId};
use crate::wasm::module::{Signature, TagId, Type, TypeId};

#[derive(Clone, Copy)]
pub(super) struct Label(usize);

pub(super) struct Control {
    frames: Vec<Frame>,
    labels: Vec<LabelState>,
    reachable: bool,
    /// How many constructs are open inside unreachable code.
    dead_depth: u32,
}

#[derive(Default)]
struct LabelState {
    node: Option<NodeId>,
    is_used: bool,
    types: Vec<Type>,
    /// Made at the first jump that carries values.
    vars: Vec<VarId>,
}

struct Frame {
    kind: Kind,
    /// Where a branch to this construct goes.
    label: Label,
    /// The stack's height below the construct's parameters.
    height: usize,
    /// Where an exception thrown directly inside goes.
    handler: Option<Label>,
}

enum Kind {
    Block,
    Loop,
    If {
        otherwise: Label,
        params: Vec<NodeId>,
    },
    TryTable {
        landing: Label,
        catches: Vec<Catch>,
    },
    Try {
        landing: Label,
    },
    /// A legacy `catch` arm. `next` is where an exception with another tag goes.
    Catch {
        exception: Option<NodeId>,
        next: Label,
    },
}

impl Control {
    pub fn new(signature: &Signature) -> Control {
        let frames = vec![Frame { kind: Kind::Block, label: Label(0), height: 0, handler: None }];
        let labels = vec![LabelState { types: signature.results.clone(), ..Default::default() }];
        Control { frames, labels, reachable: true, dead_depth: 0 }
    }

    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    pub fn handler(&self, depth: u32) -> Option<Label> {
        self.frame(depth).handler
    }

    fn frame(&self, depth: u32) -> &Frame {
        &self.frames[self.frames.len() - 1 - depth as usize]
    }

    fn new_label(&mut self, types: Vec<Type>) -> Label {
        self.labels.push(LabelState { types, ..Default::default() });
        Label(self.labels.len() - 1)
    }
}

impl Lifter<'_> {
    pub(super) fn finish(mut self) -> Body {
        for node in self.body.nodes.values() {
            let first = node.first_link as usize + usize::from(node.operand_count);
            for target in &mut self.body.links[first..][..node.target_count as usize] {
                *target = self.control.labels[target.index()].node.expect("used labels are placed");
            }
        }
        self.body
    }

    /// Handles an operator that opens, divides or closes a construct, and says whether it was one.
    pub(super) fn structure(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        let is_dead = self.control.dead_depth > 0;
        match *operator {
            Block { .. } | Loop { .. } | If { .. } | Try { .. } | TryTable { .. }
                if !self.control.reachable =>
            {
                self.control.dead_depth += 1;
            }
            End | Delegate { .. } if is_dead => self.control.dead_depth -= 1,
            Else | Catch { .. } | CatchAll if is_dead => {}
            Block { blockty } => self.open(blockty, Kind::Block),
            Loop { blockty } => self.open(blockty, Kind::Loop),
            If { blockty } => {
                let (condition, otherwise) = (self.pop(), self.control.new_label(Vec::new()));
                self.emit_jump(Op::JumpUnless, None, &[condition], &[otherwise]);
                let first_param = self.stack.len() - self.block_types(blockty).0.len();
                self.open(
                    blockty,
                    Kind::If { otherwise, params: self.stack[first_param..].to_vec() },
                );
            }
            Try { blockty } => {
                let landing = self.control.new_label(Vec::new());
                self.open(blockty, Kind::Try { landing });
            }
            TryTable { ref try_table } => {
                let landing = self.control.new_label(Vec::new());
                self.open(
                    try_table.ty,
                    Kind::TryTable { landing, catches: try_table.catches.clone() },
                );
            }
            Else => {
                let frame = self.take_frame();
                self.leave(&frame);
                if let Kind::If { otherwise, params } = &frame.kind {
                    self.place(*otherwise, Op::Label);
                    self.stack.extend(params);
                }
                self.control.frames.push(Frame { kind: Kind::Block, ..frame });
            }
            Catch { tag_index } => self.catch_arm(Some(tag_index)),
            CatchAll => self.catch_arm(None),
            Delegate { relative_depth } => self.close(relative_depth),
            End => self.close(0),
            _ => return false,
        }
        true
    }

    /// Handles an operator that transfers control, calls aside, and says whether it was one.
    pub(super) fn jump(&mut self, operator: &Operator<'_>) -> wasmparser::Result<bool> {
        use Operator::*;
        let outermost = self.control.frames.len() as u32 - 1;
        match *operator {
            Unreachable => drop(self.emit_jump(Op::Unreachable, None, &[], &[])),
            Return => self.emit_return(),
            Br { relative_depth } if relative_depth == outermost => self.emit_return(),
            Br { relative_depth } => self.branch(Op::Jump, &[], &[relative_depth]),
            BrIf { relative_depth } => {
                let condition = self.pop();
                self.branch(Op::JumpIf, &[condition], &[relative_depth]);
            }
            BrTable { ref targets } => {
                let depths = targets.targets().chain([Ok(targets.default())]);
                let index = self.pop();
                self.branch(Op::Switch, &[index], &depths.collect::<Result<Vec<_>, _>>()?);
            }
            BrOnNull { relative_depth } => {
                let reference = self.pop();
                let is_null = self.is_null(reference);
                self.branch(Op::JumpIf, &[is_null], &[relative_depth]);
                self.stack.push(reference);
            }
            BrOnNonNull { relative_depth } => {
                let is_null = self.is_null(self.stack[self.stack.len() - 1]);
                self.branch(Op::JumpUnless, &[is_null], &[relative_depth]);
                self.pop();
            }
            BrOnCast { relative_depth, .. } | BrOnCastFail { relative_depth, .. } => {
                let test = Op::Object(Object::read(self.module, operator).expect("it casts"));
                let fits = self.emit(test, Some(Type::I32), &[self.stack[self.stack.len() - 1]]);
                let op =
                    if matches!(operator, BrOnCast { .. }) { Op::JumpIf } else { Op::JumpUnless };
                self.branch(op, &[fits], &[relative_depth]);
            }
            Throw { tag_index } => {
                let tag = TagId::from_u32(tag_index);
                let fields = self.pop_many(self.field_types(tag).len());
                let exception = self.emit(Op::NewException(tag), Some(Type::ExnRef), &fields);
                self.throw(exception, 0);
            }
            ThrowRef => {
                let exception = self.pop();
                self.throw(exception, 0);
            }
            Rethrow { relative_depth } => {
                if let Kind::Catch { exception: Some(exception), .. } =
                    self.control.frame(relative_depth).kind
                {
                    self.throw(exception, 0);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn emit_jump(
        &mut self,
        op: Op,
        ty: Option<Type>,
        operands: &[NodeId],
        labels: &[Label],
    ) -> NodeId {
        let mut targets = Vec::with_capacity(labels.len());
        for label in labels {
            self.control.labels[label.0].is_used = true;
            targets.push(NodeId::new(label.0));
        }
        self.control.reachable = op.falls_through();
        self.body.push(self.node(op, ty), operands, &targets)
    }

    fn open(&mut self, ty: BlockType, kind: Kind) {
        let (params, results) = self.block_types(ty);
        let height = self.stack.len() - params.len();
        let is_loop = matches!(kind, Kind::Loop);
        let label = self.control.new_label(if is_loop { params } else { results });
        let handler = match kind {
            Kind::Try { landing } | Kind::TryTable { landing, .. } => Some(landing),
            _ => self.control.handler(0),
        };
        if is_loop {
            self.control.labels[label.0].is_used = true;
            self.merge_at(label, height, Op::Loop);
        }
        self.control.frames.push(Frame { kind, label, height, handler });
    }

    /// Closes a construct. What it does not catch goes to the handler `delegate` constructs out.
    fn close(&mut self, delegate: u32) {
        let frame = self.take_frame();
        match &frame.kind {
            Kind::Loop => {
                if !self.control.reachable {
                    self.stack.truncate(frame.height);
                }
                return;
            }
            Kind::Block => {}
            Kind::If { otherwise, params } => {
                if !params.is_empty() {
                    self.leave(&frame);
                }
                self.place(*otherwise, Op::Label);
                self.stack.truncate(frame.height);
                self.stack.extend(params);
            }
            Kind::Try { landing } | Kind::TryTable { landing, .. } => {
                if self.control.labels[landing.0].is_used {
                    self.leave(&frame);
                    let exception = self.place(*landing, Op::Landing).expect("the landing is used");
                    if let Kind::TryTable { catches, .. } = &frame.kind {
                        catches.iter().for_each(|clause| self.catch_clause(exception, clause));
                    }
                    self.throw(exception, delegate);
                }
            }
            Kind::Catch { exception, next } => {
                self.leave(&frame);
                self.place(*next, Op::Label);
                exception.inspect(|&exception| self.throw(exception, 0));
            }
        }
        self.merge_at(frame.label, frame.height, Op::Label);
        if self.control.frames.is_empty() && self.control.reachable {
            self.emit_return();
        }
    }

    fn emit_return(&mut self) {
        let results = self.pop_many(self.control.labels[0].types.len());
        self.emit_jump(Op::Return, None, &results, &[]);
    }

    fn branch(&mut self, op: Op, operands: &[NodeId], depths: &[u32]) {
        let labels: Vec<Label> = depths.iter().map(|&it| self.control.frame(it).label).collect();
        let mut distinct = labels.clone();
        distinct.sort_by_key(|label| label.0);
        distinct.dedup_by_key(|label| label.0);
        distinct.into_iter().for_each(|label| self.pass_values(label));
        self.emit_jump(op, None, operands, &labels);
    }

    /// Ends one arm of a construct.
    fn leave(&mut self, frame: &Frame) {
        if self.control.reachable {
            self.pass_values(frame.label);
            self.emit_jump(Op::Jump, None, &[], &[frame.label]);
        }
        self.stack.truncate(frame.height);
    }

    /// Joins the current path with the jumps to `label`, leaving the label's values on the stack.
    fn merge_at(&mut self, label: Label, height: usize, op: Op) {
        let is_used = self.control.labels[label.0].is_used;
        if is_used && self.control.reachable {
            self.pass_values(label);
        }
        if is_used || !self.control.reachable {
            self.stack.truncate(height);
        }
        self.place(label, op);
        for var in self.control.labels[label.0].vars.clone() {
            let value = self.emit(Op::Get(var), Some(self.body.vars[var]), &[]);
            self.stack.push(value);
        }
    }

    fn pass_values(&mut self, label: Label) {
        let state = &mut self.control.labels[label.0];
        if state.vars.is_empty() {
            state.vars = state.types.iter().map(|&ty| self.body.vars.push(ty)).collect();
        }
        let first = self.stack.len() - state.vars.len();
        for (index, var) in state.vars.clone().into_iter().enumerate() {
            self.emit(Op::Set(var), None, &[self.stack[first + index]]);
        }
    }

    /// Gives the label a node here, unless nothing jumps to it.
    fn place(&mut self, label: Label, op: Op) -> Option<NodeId> {
        if self.control.labels[label.0].is_used {
            let node = self.emit(op, (op == Op::Landing).then_some(Type::ExnRef), &[]);
            self.control.labels[label.0].node = Some(node);
            self.control.reachable = true;
        }
        self.control.labels[label.0].node
    }

    fn take_frame(&mut self) -> Frame {
        self.control.frames.pop().expect("validated code closes only what it opened")
    }

    fn is_null(&mut self, reference: NodeId) -> NodeId {
        self.emit(Op::compute(Opcode::RefIsNull), Some(Type::I32), &[reference])
    }

    fn block_types(&self, ty: BlockType) -> (Vec<Type>, Vec<Type>) {
        match ty {
            BlockType::Empty => (Vec::new(), Vec::new()),
            BlockType::Type(result) => (Vec::new(), vec![self.module.value_type(result)]),
            BlockType::FuncType(index) => {
                let signature = &self.module.signatures[TypeId::from_u32(index)];
                (signature.params.clone(), signature.results.clone())
            }
        }
    }
}
