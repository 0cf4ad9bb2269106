//! Names what an instruction writes, in the source's own words.

use wasmparser::{BinaryReader, Operator, OperatorsReader};

use crate::wasm::ir::{Body, NodeId, Op, Opcode};
use crate::wasm::module::{FuncId, Module};
use crate::wasm::source::Locals;

pub struct WrittenVariables<'a> {
    module: &'a Module,
    function: FuncId,
    body: &'a Body,
    locals: &'a Locals,
}

impl<'a> WrittenVariables<'a> {
    pub fn new(module: &'a Module, function: FuncId, locals: &'a Locals) -> WrittenVariables<'a> {
        WrittenVariables { module, function, body: module.body(function), locals }
    }

    /// Gives nothing for a temporary, or where the module does not say.
    pub fn by(&self, node: NodeId) -> Option<String> {
        let quoted = |name: &str| format!("`{name}`");
        let operands = self.body.operands(node);
        match self.body.nodes[node].op {
            Op::Store(access) => self
                .variable_at(node, operands[0], access.offset.into())
                .map(quoted)
                .or_else(|| Some(format!("what `{}` points to", self.variable_read(operands[0])?))),
            Op::GlobalSet(global) if self.module.stack_pointer() != Some(global) => {
                let is_named = self.module.globals[global].symbol.is_some();
                is_named.then(|| quoted(&self.module.global_name(global)))
            }
            Op::Return if !operands.is_empty() => {
                Some(format!("the result of `{}`", self.module.given_name(self.function)?))
            }
            _ => self.local_assigned(node).map(quoted),
        }
    }

    /// The variable that an access finds at an offset from an address.
    fn variable_at(&self, access: NodeId, address: NodeId, offset: i64) -> Option<&'a str> {
        let operands = self.body.operands(address);
        let constant = |node| self.body.constant(node).map(|bits| i64::from(bits as i32));
        if let Some(start) = constant(address) {
            return Some(&self.module.variable_at(start.wrapping_add(offset) as u32)?.name);
        }
        let is_stack_pointer = |node| matches!(self.body.nodes[node].op, Op::GlobalGet(it) if self.module.stack_pointer() == Some(it));
        match self.body.nodes[address].op.on_pointers()? {
            Opcode::I32Sub if is_stack_pointer(operands[0]) => self
                .locals
                .in_frame(offset, self.body.nodes[access].offset.into())
                .map(|(name, _)| name),
            // One operand is an array or a structure, and the other may be an index into it.
            Opcode::I32Add => self.variable_at(
                access,
                operands[0],
                offset.wrapping_add(constant(operands[1]).unwrap_or(0)),
            ),
            _ => None,
        }
    }

    fn variable_read(&self, node: NodeId) -> Option<&'a str> {
        match self.body.nodes[node].op {
            Op::Load { access, .. } => {
                self.variable_at(node, self.body.operands(node)[0], access.offset.into())
            }
            _ => None,
        }
    }

    /// Lifting folds most assignments into the value, so this looks at the stack code.
    fn local_assigned(&self, node: NodeId) -> Option<&'a str> {
        let node = &self.body.nodes[node];
        let start = node.offset as usize;
        let code = self.module.bytes.get(start..self.module.functions[self.function].code.end)?;
        let mut operators = OperatorsReader::new(BinaryReader::new(code, start));
        if !matches!(node.op, Op::Set(_)) {
            node.ty.and(operators.read().ok())?;
        }
        match operators.read().ok()? {
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                self.locals.in_local(local_index, operators.original_position() as u64)
            }
            _ => None,
        }
    }
}
