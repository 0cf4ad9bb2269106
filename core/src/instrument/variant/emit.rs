//! Writes a merged function as WebAssembly.
//!
//! Mixing two versions can give control flow that no nesting of loops expresses. So the code between
//! labels is laid out in order, each piece after the end of one more block, and a jump back goes by
//! way of one loop around it all.

use rustc_hash::FxHashMap;
use walrus::ir::{self as wasm, BinaryOp, Instr, InstrSeqId, MemArg, UnaryOp};
use walrus::{FunctionId, InstrSeqBuilder, LocalFunction, LocalId, ValType};

use super::frame::{MergedFrame, Slot};
use super::linker::{Linker, Number, constant, value_type};
use super::merge::{Merged, Step};
use super::references::{cast_to, operand_types};
use crate::diff::ChangeId;
use crate::wasm::ir::{Access, Bulk, Callee, NodeId, Op, Opcode};
use crate::wasm::module::{FuncId, Type};
use crate::{Both, Side};

/// Each value takes a local, and engines allow a function 50,000 of them.
const MOST_LOCALS: usize = 45_000;

/// Replaces the body of `target`, which keeps its type. Leaves it as it is, and gives nothing, for a
/// function with instructions that cannot be merged, such as a `try`.
/// `user` is the change that needs the function, if it is copied from the old build.
pub(super) fn emit(
    linker: &mut Linker<'_>,
    target: FunctionId,
    functions: Both<Option<FuncId>>,
    merged: &Merged<'_>,
    frame: &MergedFrame<'_>,
    user: Option<ChangeId>,
) -> Option<()> {
    let (side, _) = functions.iter().last()?;
    let instructions = Both::from_fn(|side| {
        functions[side].map(|it| linker.instructions(side, it)).unwrap_or_default()
    });
    let mut emitter = Emitter {
        current: linker.body_of(target).entry_block(),
        target,
        linker,
        functions,
        merged,
        frame,
        instructions,
        locals: FxHashMap::default(),
        labels: FxHashMap::default(),
        change: user,
    };
    let body = emitter.open_block();
    for (arg, (var, &ty)) in
        emitter.function().args.clone().into_iter().zip(&merged.bodies[side].vars)
    {
        let variable = emitter.local(Local::Variable(merged.vars.identity(side, var)), ty);
        emitter.code().local_get(arg).local_set(variable);
    }
    emitter.make_frame()?;
    emitter.body()?;
    (emitter.locals.len() < MOST_LOCALS).then(|| {
        let mut entry = emitter.function().builder_mut().func_body();
        entry.instrs_mut().clear();
        entry.instr(wasm::Block { seq: body }).unreachable();
    })
}

struct Emitter<'a, 'b> {
    linker: &'a mut Linker<'b>,
    target: FunctionId,
    functions: Both<Option<FuncId>>,
    merged: &'a Merged<'a>,
    frame: &'a MergedFrame<'a>,
    /// By file offset.
    instructions: Both<FxHashMap<u32, Instr>>,
    current: InstrSeqId,
    locals: FxHashMap<(Local, Type), LocalId>,
    /// The block to leave for each label, by the label's identity.
    labels: FxHashMap<u64, InstrSeqId>,
    /// The change whose code is being written.
    change: Option<ChangeId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Local {
    /// A node's identity, and which of its results.
    Value(u64, u32),
    Variable(u64),
    /// The stack pointer on entry.
    Top,
    Annex,
    Base,
    /// Which loop's header a jump back goes to.
    Header,
}

impl Emitter<'_, '_> {
    fn body(&mut self) -> Option<()> {
        let (merged, user) = (self.merged, self.change);
        let op_of = |step: &Step| merged.bodies[step.node().0].nodes[step.node().1].op;
        let identity = |step: &Step| merged.nodes.identity(step.node().0, step.node().1);
        let (entry, around) = (self.current, self.new_block());
        let start = self.open_block();

        // A jump to a loop's header first goes to a piece at the end, which picks it for the loop.
        let mut headers = vec![start];
        let (mut ends, mut returns) = (Vec::new(), Vec::new());
        for step in merged.steps.iter().filter(|step| op_of(step).is_label()) {
            let mut block = self.new_block();
            ends.push(block);
            if op_of(step) == Op::Loop {
                headers.push(block);
                block = self.new_block();
                returns.push(block);
            }
            self.labels.insert(identity(step), block);
        }
        let header = self.local(Local::Header, Type::I32);
        self.code().local_get(header).br_table(headers.into(), start);

        let mut enclosing = ends.into_iter().chain(returns.iter().copied()).chain([around]);
        self.close_block(enclosing.next()?);
        let guard_of = |step: &Step| {
            let (side, node) = step.node();
            merged.changes[side][node].filter(|_| !op_of(step).is_label()).map(|it| (side, it))
        };
        for run in merged.steps.chunk_by(|left, right| guard_of(left) == guard_of(right)) {
            let outside = guard_of(&run[0]).map(|(side, change)| self.open_guard(side, change));
            for step in run {
                match op_of(step) {
                    Op::Label | Op::Loop => self.close_block(enclosing.next()?),
                    _ => self.step(*step)?,
                }
            }
            (self.current, self.change) = (outside.unwrap_or(self.current), user);
        }
        self.code().unreachable();
        for index in 1..=returns.len() {
            self.close_block(enclosing.next()?);
            self.code().i32_const(index as i32).local_set(header).br(around);
        }
        self.block(entry).instr(wasm::Loop { seq: around }).unreachable();
        Some(())
    }

    fn open_block(&mut self) -> InstrSeqId {
        self.current = self.new_block();
        self.current
    }

    /// Goes on after the end of the current block, in the one around it.
    fn close_block(&mut self, enclosing: InstrSeqId) {
        let seq = std::mem::replace(&mut self.current, enclosing);
        self.code().instr(wasm::Block { seq });
    }

    /// What follows runs only for one version of a change. Gives the block to go back to.
    fn open_guard(&mut self, side: Side, change: ChangeId) -> InstrSeqId {
        let (outside, is_undone) = (self.current, self.linker.switch(change));
        let arms = Both::from_fn(|_| self.open_block());
        let choice = wasm::IfElse { consequent: arms.old, alternative: arms.new };
        self.block(outside).global_get(is_undone).instr(choice);
        (self.current, self.change) = (arms[side], Some(change));
        outside
    }

    fn make_frame(&mut self) -> Option<()> {
        if self.frame.frames.iter().next().is_none() {
            return Some(());
        }
        let ty = self.pointer_type();
        let (pointer, top) = (self.linker.stack_pointer()?, self.local(Local::Top, ty));
        self.code().global_get(pointer).local_tee(top);
        let size = self.frame.frames.new.map_or(0, |frame| frame.size);
        for (part, size) in [(Local::Annex, self.frame.annex_size()), (Local::Base, size)] {
            let part = self.local(part, ty);
            self.offset_by(-i64::from(size));
            self.code().local_tee(part);
        }
        self.code().global_set(pointer);
        Some(())
    }

    fn leave_frame(&mut self) -> Option<()> {
        if let Some(&top) = self.locals.get(&(Local::Top, self.pointer_type())) {
            let pointer = self.linker.stack_pointer()?;
            self.code().local_get(top).global_set(pointer);
        }
        Some(())
    }

    fn step(&mut self, step: Step) -> Option<()> {
        let (side, id) = step.node();
        let body = self.merged.bodies[side];
        let node = &body.nodes[id];
        if self.frame.is_upkeep(body, side, id) || matches!(node.op, Op::CheckAlignment(_)) {
            return Some(());
        }
        match (node.op, self.frame.slot_of(side, id)) {
            (Op::Compute { .. }, Some(slot)) => self.address_of(slot),
            (Op::Load { access, .. } | Op::Store(access), _) => self.access(step, access)?,
            (Op::Result(index), _) => {
                let call = self.merged.nodes.identity(side, body.operands(id)[0]);
                let result = self.local(Local::Value(call, index), node.ty?);
                self.code().local_get(result);
            }
            _ => self.operation(step)?,
        }
        if let Some(ty) = node.ty {
            let value = self.local(Local::Value(self.merged.nodes.identity(side, id), 0), ty);
            self.code().local_set(value);
        }
        Some(())
    }

    /// A node's operands, and then its instruction.
    fn operation(&mut self, step: Step) -> Option<()> {
        let (side, id) = step.node();
        let (body, instruction) = (self.merged.bodies[side], self.instruction(side, id)?);
        let (op, output) = (body.nodes[id].op, &self.linker.output);
        let wanted = match op {
            Op::Return => output.types.results(output.funcs.get(self.target).ty()).to_vec(),
            _ => operand_types(output, &instruction),
        };
        for index in 0..body.operands(id).len() {
            self.operand(step, index)?;
            if let Some(cast) = wanted.get(index).copied().and_then(cast_to) {
                self.code().instr(cast);
            }
        }
        match op {
            Op::JumpUnless => _ = self.code().unop(UnaryOp::I32Eqz),
            Op::Return | Op::Call { tail: true, .. } => self.leave_frame()?,
            _ => {}
        }
        self.code().instr(instruction);
        if let Op::Call { callee, tail: false } = op {
            self.keep_further_results(side, id, callee);
        }
        Some(())
    }

    fn instruction(&mut self, side: Side, id: NodeId) -> Option<Instr> {
        let body = self.merged.bodies[side];
        let node = &body.nodes[id];
        let labels = body.targets(id).iter().map(|&it| self.merged.nodes.identity(side, it));
        let labels: Vec<_> = labels.map(|label| self.labels[&label]).collect();
        let mut variable =
            |var| self.local(Local::Variable(self.merged.vars.identity(side, var)), body.vars[var]);
        Some(match node.op {
            Op::Get(var) => wasm::LocalGet { local: variable(var) }.into(),
            Op::Set(var) => wasm::LocalSet { local: variable(var) }.into(),
            Op::GlobalGet(id) => wasm::GlobalGet { global: self.linker.global(side, id)? }.into(),
            Op::GlobalSet(id) => wasm::GlobalSet { global: self.linker.global(side, id)? }.into(),
            Op::RefFunc(function) => self.linker.reference_to(side, function, self.change),
            Op::Call { callee, tail } if labels.is_empty() => self.call(side, callee, tail)?,
            // A branch on null is lifted to this and a jump.
            Op::Compute { opcode: Opcode::RefIsNull, .. } => wasm::RefIsNull {}.into(),
            Op::Compute { .. } => match self.original(side, id)? {
                Instr::Select(_) => select(node.ty?),
                other => Some(other).filter(is_arithmetic)?,
            },
            Op::Object(object) if side == Side::New || object.segment().is_none() => {
                self.linker.types.instruction(self.original(side, id)?)?
            }
            Op::Bulk(bulk) if side == Side::Old => self.old_bulk(bulk)?,
            Op::Bulk(_) => self.original(side, id)?,
            Op::Jump => wasm::Br { block: labels[0] }.into(),
            Op::JumpIf | Op::JumpUnless => wasm::BrIf { block: labels[0] }.into(),
            Op::Switch => {
                let (&default, blocks) = labels.split_last()?;
                wasm::BrTable { blocks: blocks.into(), default }.into()
            }
            Op::Return => wasm::Return {}.into(),
            Op::Unreachable => wasm::Unreachable {}.into(),
            _ => return None,
        })
    }

    fn call(&mut self, side: Side, callee: Callee, is_tail: bool) -> Option<Instr> {
        let (plain, tail): (Instr, Instr) = match callee {
            Callee::Direct(function) => {
                let func = self.linker.function(side, function, self.change);
                (wasm::Call { func }.into(), wasm::ReturnCall { func }.into())
            }
            Callee::Table(table, ty) => {
                let (table, ty) = (self.linker.table(side, table)?, self.linker.ty(side, ty));
                (
                    wasm::CallIndirect { ty, table }.into(),
                    wasm::ReturnCallIndirect { ty, table }.into(),
                )
            }
            Callee::Reference(ty) => {
                let ty = self.linker.ty(side, ty);
                (wasm::CallRef { ty }.into(), wasm::ReturnCallRef { ty }.into())
            }
        };
        Some(if is_tail { tail } else { plain })
    }

    fn keep_further_results(&mut self, side: Side, call: NodeId, callee: Callee) {
        let diff = self.linker.diff;
        let signature = match callee {
            Callee::Direct(function) => diff.modules[side].signature(function),
            Callee::Table(_, ty) | Callee::Reference(ty) => &diff.modules[side].signatures[ty],
        };
        let call = self.merged.nodes.identity(side, call);
        for (index, &ty) in signature.results.iter().enumerate().skip(1).rev() {
            let result = self.local(Local::Value(call, index as u32), ty);
            self.code().local_set(result);
        }
    }

    fn access(&mut self, step: Step, access: Access) -> Option<()> {
        let (side, id) = step.node();
        let offset = match self.frame.slot_of(side, id) {
            Some(slot) => {
                self.address_of(Slot { offset: 0, ..slot });
                slot.offset
            }
            None => {
                self.operand(step, 0)?;
                match self.linker.relocate(side, self.functions[side]?, id, self.change)? {
                    Number::AsItIs => access.offset,
                    moved => {
                        let ty = self.linker.diff.modules[side].memories[access.memory]
                            .pages
                            .address_type();
                        self.number(moved, ty);
                        self.code().binop(addition(ty));
                        0
                    }
                }
            }
        };
        let memory = self.linker.memory(side, access.memory)?;
        let placed = |arg| MemArg { offset: offset.into(), ..arg };
        match self.original(side, id)? {
            Instr::Load(load) => _ = self.code().load(memory, load.kind, placed(load.arg)),
            Instr::Store(store) => {
                self.operand(step, 1)?;
                self.code().store(memory, store.kind, placed(store.arg));
            }
            _ => return None,
        }
        Some(())
    }

    fn old_bulk(&self, bulk: Bulk) -> Option<Instr> {
        let memory = |id| self.linker.memory(Side::Old, id);
        Some(match bulk {
            Bulk::MemorySize(id) => wasm::MemorySize { memory: memory(id)? }.into(),
            Bulk::MemoryGrow(id) => wasm::MemoryGrow { memory: memory(id)? }.into(),
            Bulk::MemoryFill(id) => wasm::MemoryFill { memory: memory(id)? }.into(),
            Bulk::MemoryCopy(to, from) => {
                wasm::MemoryCopy { dst: memory(to)?, src: memory(from)? }.into()
            }
            _ => return None,
        })
    }

    /// A shared node takes the operand from whichever version of it has run.
    fn operand(&mut self, step: Step, index: usize) -> Option<()> {
        let merged = self.merged;
        let source = |side: Side, node| merged.bodies[side].operands(node)[index];
        let (side, node) = step.node();
        if let Step::Shared(pair) = step
            && let sources = Both::from_fn(|side| source(side, pair[side]))
            && !merged.nodes.contains(sources)
            && let Some(change) = merged.changes.new[sources.new]
        {
            Side::BOTH.into_iter().try_for_each(|side| self.value(side, sources[side]))?;
            self.choose(change, merged.bodies.new.nodes[sources.new].ty?);
            return Some(());
        }
        self.value(side, source(side, node))
    }

    fn value(&mut self, side: Side, id: NodeId) -> Option<()> {
        let body = self.merged.bodies[side];
        let ty = body.nodes[id].ty?;
        if let Some(bits) = body.constant(id) {
            match self.linker.relocate(side, self.functions[side]?, id, self.change)? {
                Number::AsItIs => _ = self.code().instr(constant(bits, ty)),
                moved => self.number(moved, ty),
            }
        } else if self.frame.frames[side].is_some_and(|frame| frame.base == id) {
            self.address_of(self.frame.slot(side, 0));
        } else {
            let value = self.local(Local::Value(self.merged.nodes.identity(side, id), 0), ty);
            self.code().local_get(value);
        }
        Some(())
    }

    fn number(&mut self, number: Number, ty: Type) {
        let constant = |number: u64| constant(number.into(), ty);
        match number {
            Number::AsItIs => {}
            Number::Moved(number) => _ = self.code().instr(constant(number)),
            Number::Switched(change, Both { old, new }) => {
                self.code().instr(constant(old)).instr(constant(new));
                self.choose(change, ty);
            }
        }
    }

    /// Of an old and a new value on the stack, keeps the one that goes with the change's switch.
    fn choose(&mut self, change: ChangeId, ty: Type) {
        let is_undone = self.linker.switch(change);
        self.code().global_get(is_undone).instr(select(ty));
    }

    fn address_of(&mut self, slot: Slot) {
        let part = if slot.is_in_annex { Local::Annex } else { Local::Base };
        let base = self.local(part, self.pointer_type());
        self.code().local_get(base);
        if slot.offset != 0 {
            self.offset_by(slot.offset.into());
        }
    }

    /// Moves the pointer on top of the stack.
    fn offset_by(&mut self, bytes: i64) {
        let (ty, size) = (self.pointer_type(), bytes.unsigned_abs().into());
        let subtraction = if ty == Type::I64 { BinaryOp::I64Sub } else { BinaryOp::I32Sub };
        self.code().instr(constant(size, ty)).binop(if bytes > 0 {
            addition(ty)
        } else {
            subtraction
        });
    }

    fn pointer_type(&self) -> Type {
        self.linker.diff.modules.new.pointer_type()
    }

    fn original(&self, side: Side, id: NodeId) -> Option<Instr> {
        self.instructions[side].get(&self.merged.bodies[side].nodes[id].offset).cloned()
    }

    fn local(&mut self, local: Local, ty: Type) -> LocalId {
        let add = || self.linker.output.locals.add(value_type(ty));
        *self.locals.entry((local, ty)).or_insert_with(add)
    }

    fn code(&mut self) -> InstrSeqBuilder<'_> {
        self.block(self.current)
    }

    fn new_block(&mut self) -> InstrSeqId {
        self.function().builder_mut().dangling_instr_seq(None).id()
    }

    fn block(&mut self, id: InstrSeqId) -> InstrSeqBuilder<'_> {
        self.function().builder_mut().instr_seq(id)
    }

    fn function(&mut self) -> &mut LocalFunction {
        self.linker.body_of(self.target)
    }
}

/// Lifting spells some instructions, such as atomic updates, as several nodes. Those are not this.
fn is_arithmetic(instruction: &Instr) -> bool {
    use Instr::*;
    matches!(
        instruction,
        Unop(_)
            | Binop(_)
            | TernOp(_)
            | RefAsNonNull(_)
            | RefEq(_)
            | RefI31(_)
            | I31GetS(_)
            | I31GetU(_)
            | AnyConvertExtern(_)
            | ExternConvertAny(_)
            | V128Bitselect(_)
            | I8x16Swizzle(_)
            | I8x16Shuffle(_)
    )
}

fn select(ty: Type) -> Instr {
    wasm::Select { ty: Some(value_type(ty)).filter(|it| matches!(it, ValType::Ref(_))) }.into()
}

fn addition(ty: Type) -> BinaryOp {
    if ty == Type::I64 { BinaryOp::I64Add } else { BinaryOp::I32Add }
}
