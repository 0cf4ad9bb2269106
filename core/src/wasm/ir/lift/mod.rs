//! Turns stack code into nodes. The validator runs alongside, to give arities and result types.

mod control;
mod memory;

use cranelift_entity::EntityRef;
use wasmparser::{
    BinaryReader, FuncToValidate, FuncValidator, FunctionBody, Operator, ValidatorResources,
};

use super::{Body, Bulk, Callee, Node, NodeId, Object, Op, Opcode, VarId, simplify, variables};
use crate::wasm::module::{
    DataId, ElementId, FEATURES, FuncId, GlobalId, MemoryId, Module, TableId, Type, TypeId,
};

pub(crate) fn lift(module: &Module, function: FuncId) -> Body {
    let declared = &module.functions[function];
    let Some(resources) = module.resources.clone().filter(|_| declared.import.is_none()) else {
        return Body::default();
    };
    let (index, ty) = (function.as_u32(), declared.ty.as_u32());
    let validator = FuncToValidate { resources, index, ty, features: FEATURES };
    let mut lifter = Lifter {
        module,
        validator: validator.into_validator(Default::default()),
        body: Body::default(),
        stack: Vec::new(),
        control: control::Control::new(module.signature(function)),
        offset: 0,
        step: 0,
    };
    lifter.body.nodes.reserve(declared.code.len() / 2);
    lifter.read(function).expect("the module was validated when it was loaded");
    let mut body = lifter.finish();
    variables::fold(&mut body, module.signature(function).params.len(), &declared.named_locals);
    simplify::simplify(body)
}

struct Lifter<'a> {
    module: &'a Module,
    validator: FuncValidator<ValidatorResources>,
    /// Its variables are still the function's locals, and those that carry values to labels.
    body: Body,
    stack: Vec<NodeId>,
    control: control::Control,
    offset: u32,
    step: u32,
}

impl Lifter<'_> {
    fn read(&mut self, function: FuncId) -> wasmparser::Result<()> {
        let range = self.module.functions[function].code.clone();
        let bytes = &self.module.bytes[range.clone()];
        let code = FunctionBody::new(BinaryReader::new_features(bytes, range.start, FEATURES));
        self.validator.read_locals(&mut code.get_binary_reader())?;
        let locals = (0..).map_while(|index| self.validator.get_local_type(index));
        self.body.vars = locals.map(|ty| self.module.value_type(ty)).collect();

        let mut operators = code.get_operators_reader()?;
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            let arity = operator.operator_arity(&self.validator).unwrap_or_default();
            self.validator.op(offset, &operator)?;
            self.offset = offset as u32;
            if !self.structure(&operator) && self.control.is_reachable() {
                let first = self.body.nodes.next_key();
                self.instruction(&operator, arity)?;
                self.note_padding(first, offset..operators.original_position());
            }
            self.step += 1;
        }
        Ok(())
    }

    fn instruction(
        &mut self,
        operator: &Operator<'_>,
        arity: (u32, u32),
    ) -> wasmparser::Result<()> {
        use Operator::*;
        let local = VarId::from_u32;
        let constant = |bits: u128| Op::Const(bits.to_le_bytes());
        let op = match *operator {
            Nop | AtomicFence => return Ok(()),
            Drop => {
                self.pop();
                return Ok(());
            }
            LocalGet { local_index } => Op::Get(local(local_index)),
            LocalSet { local_index } => Op::Set(local(local_index)),
            LocalTee { local_index } => {
                self.apply(Op::Set(local(local_index)), (1, 0));
                self.apply(Op::Get(local(local_index)), (0, 1));
                return Ok(());
            }
            GlobalGet { global_index } => Op::GlobalGet(GlobalId::from_u32(global_index)),
            GlobalSet { global_index } => Op::GlobalSet(GlobalId::from_u32(global_index)),
            I32Const { value } => constant((value as u32).into()),
            I64Const { value } => constant((value as u64).into()),
            F32Const { value } => constant(value.bits().into()),
            F64Const { value } => constant(value.bits().into()),
            V128Const { value } => constant(value.into()),
            RefNull { .. } => constant(0),
            RefFunc { function_index } => Op::RefFunc(FuncId::from_u32(function_index)),
            TypedSelect { .. } => Op::compute(Opcode::Select),
            _ => {
                if let Some((callee, tail)) = call(operator) {
                    self.call(callee, tail, arity.0);
                    return Ok(());
                }
                if self.jump(operator)? {
                    return Ok(());
                }
                let (opcode, immediates) = Opcode::split(operator);
                if let Some(memarg) = immediates.memarg {
                    self.access(opcode, memarg, immediates.lanes, arity);
                    return Ok(());
                }
                let object = || Object::read(self.module, operator).map(Op::Object);
                let other = bulk(operator).map(Op::Bulk).or_else(object);
                other.unwrap_or(Op::Compute { opcode, lanes: immediates.lanes })
            }
        };
        self.apply(op, arity);
        Ok(())
    }

    fn call(&mut self, callee: Callee, tail: bool, operand_count: u32) {
        let signature = match callee {
            Callee::Direct(function) => self.module.signature(function),
            Callee::Table(_, ty) | Callee::Reference(ty) => &self.module.signatures[ty],
        };
        let results = if tail { &[][..] } else { &signature.results };
        let operands = self.pop_many(operand_count as usize);
        let handler = if tail { None } else { self.control.handler(0) };
        let op = Op::Call { callee, tail };
        let call = self.emit_jump(op, results.first().copied(), &operands, handler.as_slice());
        for (index, &ty) in results.iter().enumerate() {
            let further = Op::Result(index as u32);
            let value = if index == 0 { call } else { self.emit(further, Some(ty), &[call]) };
            self.stack.push(value);
        }
    }

    /// Emits a node that takes its operands from the stack and leaves its value there.
    fn apply(&mut self, op: Op, (operand_count, result_count): (u32, u32)) {
        let first = self.stack.len() - operand_count as usize;
        let node = self.node(op, self.result_type().filter(|_| result_count > 0));
        let value = self.body.push(node, &self.stack[first..], &[]);
        self.stack.truncate(first);
        self.stack.extend(node.ty.map(|_| value));
    }

    fn emit(&mut self, op: Op, ty: Option<Type>, operands: &[NodeId]) -> NodeId {
        self.body.push(self.node(op, ty), operands, &[])
    }

    fn node(&self, op: Op, ty: Option<Type>) -> Node {
        let Lifter { offset, step, .. } = *self;
        let (first_link, operand_count, target_count) = (0, 0, 0);
        let (padded, named) = (false, false);
        Node { op, ty, offset, step, padded, named, first_link, operand_count, target_count }
    }

    /// The type of what the current instruction leaves on top of the stack.
    fn result_type(&self) -> Option<Type> {
        self.validator.get_operand_type(0).flatten().map(|ty| self.module.value_type(ty))
    }

    fn pop(&mut self) -> NodeId {
        self.stack.pop().expect("validated code has its operands")
    }

    fn pop_many(&mut self, count: usize) -> Vec<NodeId> {
        self.stack.split_off(self.stack.len() - count)
    }

    /// Marks the instruction's nodes if it ends in a number that is padded as a relocation is.
    fn note_padding(&mut self, first: NodeId, instruction: std::ops::Range<usize>) {
        let is_longest = instruction.len() == 11;
        let [_, .., a, b, c, d, 0] = self.module.bytes[instruction] else { return };
        for node in self.body.nodes.values_mut().skip(first.index()) {
            let is_integer = match (node.op, node.ty) {
                (Op::Const(_), Some(Type::I32)) => true,
                (Op::Const(bytes), Some(Type::I64)) => is_longest && bytes[4..] == [0; 12],
                _ => false,
            };
            let is_access = matches!(node.op, Op::Load { .. } | Op::Store(_));
            node.padded = (is_integer || is_access) && a & b & c & d & 0x80 != 0;
        }
    }
}

fn call(operator: &Operator<'_>) -> Option<(Callee, bool)> {
    use Operator::*;
    let callee = match *operator {
        Call { function_index } | ReturnCall { function_index } => {
            Callee::Direct(FuncId::from_u32(function_index))
        }
        CallIndirect { type_index, table_index }
        | ReturnCallIndirect { type_index, table_index } => {
            Callee::Table(TableId::from_u32(table_index), TypeId::from_u32(type_index))
        }
        CallRef { type_index } | ReturnCallRef { type_index } => {
            Callee::Reference(TypeId::from_u32(type_index))
        }
        _ => return None,
    };
    Some((callee, !matches!(operator, Call { .. } | CallIndirect { .. } | CallRef { .. })))
}

fn bulk(operator: &Operator<'_>) -> Option<Bulk> {
    use Operator::*;
    let (memory_id, table_id) = (MemoryId::from_u32, TableId::from_u32);
    let (data_id, element_id) = (DataId::from_u32, ElementId::from_u32);
    Some(match *operator {
        MemorySize { mem } => Bulk::MemorySize(memory_id(mem)),
        MemoryGrow { mem } => Bulk::MemoryGrow(memory_id(mem)),
        MemoryFill { mem } => Bulk::MemoryFill(memory_id(mem)),
        MemoryCopy { dst_mem, src_mem } => Bulk::MemoryCopy(memory_id(dst_mem), memory_id(src_mem)),
        MemoryInit { data_index, mem } => Bulk::MemoryInit(memory_id(mem), data_id(data_index)),
        DataDrop { data_index } => Bulk::DataDrop(data_id(data_index)),
        TableSize { table } => Bulk::TableSize(table_id(table)),
        TableGrow { table } => Bulk::TableGrow(table_id(table)),
        TableGet { table } => Bulk::TableGet(table_id(table)),
        TableSet { table } => Bulk::TableSet(table_id(table)),
        TableFill { table } => Bulk::TableFill(table_id(table)),
        TableCopy { dst_table, src_table } => {
            Bulk::TableCopy(table_id(dst_table), table_id(src_table))
        }
        TableInit { elem_index, table } => Bulk::TableInit(table_id(table), element_id(elem_index)),
        ElemDrop { elem_index } => Bulk::ElementDrop(element_id(elem_index)),
        _ => return None,
    })
}
