//! Lowers the nodes that compute, load and store.

use ripple_core::Both;
use ripple_core::wasm::ir::{self, Access, Bulk, NodeId, Opcode};
use ripple_core::wasm::module::Type;

use super::frame::total_width;
use super::operands::{NARROW, NO_IMMEDIATE, Operand, WIDE};
use super::shortcuts::Shortcut;
use super::{Input, Lowering};
use crate::code::operators::vector;
use crate::code::{Instr, Op, Reg, Role, SlowKind, SlowOp};
use crate::store::width;

impl Input<'_> {
    fn op(&self, node: NodeId) -> ir::Op {
        self.body.nodes[node].op
    }

    /// Where a node's value goes. One that has none gets a register that nothing reads.
    fn destination(&self, node: NodeId, half: usize) -> Reg {
        half as Reg
            + match self.op(node) {
                ir::Op::Set(var) => self.frame.vars[var] as Reg,
                _ if self.body.nodes[node].ty.is_some() => self.frame.register(node),
                _ => self.frame.scratch as Reg,
            }
    }

    /// A node's access, or one half of it, with the memory's address in the store.
    fn access(&self, node: NodeId) -> Access {
        let (ir::Op::Load { access, .. } | ir::Op::Store(access) | ir::Op::CheckAlignment(access)) =
            self.op(node)
        else {
            unreachable!("only loads, stores and their checks have an access")
        };
        Access {
            memory: self.source.instance.memories[access.memory],
            bytes: access.bytes.min(8),
            ..access
        }
    }

    /// A function makes its frame in linear memory by reading the stack pointer and subtracting.
    fn size_of_frame_started_by(&self, read: NodeId) -> Option<u32> {
        if self.op(read) != ir::Op::GlobalGet(self.module.stack_pointer()?) {
            return None;
        }
        let mut later = (read.as_u32() + 1..self.body.nodes.len() as u32).map(NodeId::from_u32);
        let next = later.find(|&node| self.body.constant(node).is_none())?;
        let is_lowering =
            self.op(next).on_pointers() == Some(Opcode::I32Sub) && self.operand(next, 0) == read;
        is_lowering.then(|| self.body.constant(self.operand(next, 1)))?.map(|size| size as u32)
    }

    fn global_slot(&self, node: NodeId, half: usize) -> u32 {
        let (ir::Op::GlobalGet(global) | ir::Op::GlobalSet(global)) = self.op(node) else {
            unreachable!("only reads and writes of a global name one")
        };
        self.source.instance.globals[global] + half as u32
    }
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, op: ir::Op) {
        // The upper half goes first, so that a store that traps has written nothing.
        for half in (0..width(self.meta.result_type)).rev() {
            self.scratch_used = 0;
            match op {
                ir::Op::Get(_) | ir::Op::RefFunc(_) => self.read_in_place(half),
                ir::Op::Set(_) => self.set(half),
                ir::Op::GlobalGet(_) => self.global_get(half),
                ir::Op::GlobalSet(global) => {
                    if self.lead().0.module.stack_pointer() == Some(global) {
                        self.meta.role = Role::StackPointer;
                    }
                    self.global_set(half);
                }
                ir::Op::Compute { opcode: Opcode::Select, .. } => self.select(half),
                ir::Op::Compute { opcode, lanes } => return self.compute(opcode, lanes),
                ir::Op::Load { signed, .. } => self.load(signed, half),
                ir::Op::Store(_) => self.store(half),
                ir::Op::CheckAlignment(access) => return self.check_alignment(access),
                ir::Op::Unreachable => drop(self.emit(|_, _| Instr::new(Op::Unreachable))),
                _ => return self.slow(),
            }
        }
    }

    fn read_in_place(&mut self, half: usize) {
        self.emit(|input, node| {
            let from = match input.op(node) {
                ir::Op::Get(var) => Operand::register((input.frame.vars[var] + half) as Reg),
                ir::Op::RefFunc(function) => Operand {
                    immediate: input.source.instance.reference(function),
                    ..Operand::default()
                },
                _ => unreachable!("the caller has checked the operator"),
            };
            from.as_second(Op::Copy, input.destination(node, half))
        });
    }

    fn set(&mut self, half: usize) {
        let (input, node) = self.lead();
        if !matches!(input.shortcuts[input.operand(node, 0)], Shortcut::IntoVariable(_)) {
            let from = self.locate(0, half);
            let to = self.per_side(|input, node| input.destination(node, half));
            self.copy(from, to.map(Option::unwrap_or_default), self.change_of(0, from), self.meta);
        }
    }

    fn global_get(&mut self, half: usize) {
        self.emit(|input, node| Instr {
            dst: input.destination(node, half),
            x: input.global_slot(node, half),
            y: input.size_of_frame_started_by(node).unwrap_or(0),
            ..Instr::new(Op::GlobalGet)
        });
    }

    fn global_set(&mut self, half: usize) {
        let value = self.operand(0, half, NARROW);
        self.emit(|input, node| Instr {
            b: value[input.side].register,
            x: input.global_slot(node, half),
            y: value[input.side].immediate as u32,
            ..Instr::new(Op::GlobalSet)
        });
    }

    fn select(&mut self, half: usize) {
        let (first, second) = (self.operand(0, half, NO_IMMEDIATE), self.operand(1, half, NARROW));
        let condition = self.operand(2, 0, NO_IMMEDIATE);
        self.emit(|input, node| Instr {
            op: Op::Select,
            dst: input.destination(node, half),
            a: first[input.side].register,
            b: second[input.side].register,
            x: condition[input.side].register.into(),
            y: second[input.side].immediate as u32,
        });
    }

    fn compute(&mut self, opcode: Opcode, lanes: [u8; 16]) {
        let Some(op) = Op::of_operator(opcode) else {
            let apply =
                vector::operator(opcode).expect("validation lets no other operator through");
            return self.vector(SlowKind::Vector { apply, lanes });
        };
        let (input, node) = self.lead();
        let is_binary = input.body.operands(node).len() == 2;
        let scaled = (0..=usize::from(is_binary))
            .find_map(|index| Some(index).zip(self.fused(index, Self::scaled_index)));
        let (op, first, second) = match scaled {
            Some((index, scaled)) => {
                (Op::AddScaled, self.operand(1 - index, 0, NO_IMMEDIATE), scaled)
            }
            None if is_binary => (op, self.operand(0, 0, NO_IMMEDIATE), self.operand(1, 0, WIDE)),
            None => {
                let flag =
                    Operand { immediate: (opcode == Opcode::I31GetS).into(), ..Operand::default() };
                (op, self.operand(0, 0, NO_IMMEDIATE), Both::from_fn(|_| flag))
            }
        };
        self.emit(|input, node| Instr {
            a: first[input.side].register,
            ..second[input.side].as_second(op, input.destination(node, 0))
        });
    }

    /// The operands of a shift by a constant, as the second operand of [`Op::AddScaled`].
    fn scaled_index(&mut self) -> Both<Operand> {
        let (index, shift) = (self.operand(0, 0, NO_IMMEDIATE), self.locate(1, 0));
        Both::from_fn(|side| Operand { immediate: shift[side].immediate << 32, ..index[side] })
    }

    fn check_alignment(&mut self, access: Access) {
        let address = self.operand(0, 0, NO_IMMEDIATE);
        self.emit(|input, node| {
            let immediate = u64::from(input.access(node).offset) << 8 | u64::from(access.bytes - 1);
            let check = Operand { immediate, ..Operand::default() };
            Instr {
                a: address[input.side].register,
                ..check.as_second(Op::CheckAlignment, input.destination(node, 0))
            }
        });
    }

    fn load(&mut self, signed: bool, half: usize) {
        let (input, node) = self.lead();
        let (bytes, is_narrow) = (input.access(node).bytes, self.meta.result_type == Type::I32);
        let (op, extend) = match (bytes, signed, is_narrow) {
            (1, true, true) => (Op::Load8S32, Some(Op::I32Extend8S)),
            (2, true, true) => (Op::Load16S32, Some(Op::I32Extend16S)),
            (1, true, false) => (Op::Load8S64, Some(Op::I64Extend8S)),
            (2, true, false) => (Op::Load16S64, Some(Op::I64Extend16S)),
            (4, true, false) => (Op::Load32S64, Some(Op::I64Extend32S)),
            (1, ..) => (Op::Load8U, None),
            (2, ..) => (Op::Load16U, None),
            (4, ..) => (Op::Load32U, None),
            _ => (Op::Load64, None),
        };
        let terms =
            |this: &mut Self| (this.operand(0, 0, NO_IMMEDIATE), this.operand(1, 0, NARROW));
        if let Some((op, (base, index))) = op.indexed().zip(self.fused(0, terms)) {
            self.emit(|input, node| Instr {
                op,
                dst: input.destination(node, 0),
                a: base[input.side].register,
                b: index[input.side].register,
                x: input.access(node).offset,
                y: index[input.side].immediate as u32,
            });
            return;
        }
        let address = self.address_of_half(half);
        if self.is_in_first_memory() {
            self.emit(|input, node| {
                access_instr(op, address[input.side], input.destination(node, half))
            });
            return;
        }
        self.emit_slow(Op::Slow, |input, node| SlowOp {
            kind: SlowKind::Load(Access {
                offset: address[input.side].immediate as u32,
                ..input.access(node)
            }),
            operands: [address[input.side].register].into(),
            results: input.destination(node, half)..input.destination(node, half) + 1,
        });
        if let Some(extend) = extend {
            self.emit(|input, node| {
                let dst = input.destination(node, 0);
                Instr { dst, a: dst, ..Instr::new(extend) }
            });
        }
    }

    fn store(&mut self, half: usize) {
        let (input, node) = self.lead();
        let op = [Op::Store8, Op::Store16, Op::Store32, Op::Store64]
            [input.access(node).bytes.ilog2() as usize];
        let address = self.address_of_half(half);
        if self.is_in_first_memory() {
            let value = self.operand(1, half, NARROW);
            self.emit(|input, _| {
                let Operand { register, immediate } = value[input.side];
                Instr {
                    b: register,
                    y: immediate as u32,
                    ..access_instr(op, address[input.side], 0)
                }
            });
            return;
        }
        let value = self.operand(1, half, NO_IMMEDIATE);
        let slot = self.emit_slow(Op::Slow, |input, node| SlowOp {
            kind: SlowKind::Store(Access {
                offset: address[input.side].immediate as u32,
                ..input.access(node)
            }),
            operands: [address[input.side].register, value[input.side].register].into(),
            results: 0..0,
        });
        // Only a build that runs by itself has probes.
        if op == Op::Store8 && self.versus.is_none() {
            let (input, node) = self.lead();
            let memory = input.access(node).memory.as_u32();
            let instr = &mut self.code.sides.old.instrs[slot];
            (instr.op, instr.dst, instr.y) =
                (Op::ProbeStore, (memory - 1) as Reg, address.old.immediate as u32);
            (instr.a, instr.b) = (address.old.register, value.old.register);
        }
    }

    fn address_of_half(&mut self, half: usize) -> Both<Operand> {
        let offsets =
            self.per_side(|input, node| u64::from(input.access(node).offset) + 8 * half as u64);
        let (input, node) = self.lead();
        let is_wide = input.body.nodes[input.operand(node, 0)].ty == Some(Type::I64);
        self.address(offsets.map(Option::unwrap_or_default), is_wide)
    }

    fn is_in_first_memory(&self) -> bool {
        let memories = self.per_side(|input, node| input.access(node).memory.as_u32());
        memories.map(Option::unwrap_or_default) == Both::default()
    }

    fn vector(&mut self, kind: SlowKind) {
        let (slot, firsts) = self.emit_with_all_operands(Op::Vector, |_, _| kind);
        for (side, _) in self.at.iter() {
            let code = &mut self.code.sides[side];
            let instr = &mut code.instrs[slot];
            let first = |index: usize| firsts.get(index).map_or(0, |registers| registers[side]);
            (instr.a, instr.b, instr.y) = (first(0), first(1), first(2).into());
            instr.dst = code.slow_ops[instr.x as usize].results.start;
        }
    }

    fn slow(&mut self) {
        let (slot, _) = self.emit_with_all_operands(Op::Slow, |input, node| {
            let (instance, extent) = (input.source.instance, input.frame.extent as Reg);
            match input.op(node) {
                ir::Op::Object(object) => {
                    SlowKind::Object { object: instance.in_store(object), extent }
                }
                ir::Op::Bulk(bulk) => SlowKind::Bulk(in_store(bulk, instance)),
                ir::Op::Wait(memory) => {
                    SlowKind::Wait { is_shared: input.module.memories[memory].shared }
                }
                ir::Op::NewException(tag) => {
                    SlowKind::NewException { tag: instance.tags[tag], extent }
                }
                ir::Op::ExceptionIs(tag) => SlowKind::ExceptionIs { tag: instance.tags[tag] },
                ir::Op::ExceptionField(tag, field) => {
                    let fields = &input.module.signatures[input.module.tags[tag].ty].params;
                    SlowKind::ExceptionField {
                        first_slot: total_width(&fields[..field as usize]) as u32,
                    }
                }
                _ => SlowKind::Throw,
            }
        });
        self.link_to_target(slot, 0);
    }

    /// Also gives the first register of each operand.
    fn emit_with_all_operands(
        &mut self,
        op: Op,
        kind: impl Fn(&Input<'_>, NodeId) -> SlowKind,
    ) -> (usize, Vec<Both<Reg>>) {
        let (input, node) = self.lead();
        let type_of = |node: &NodeId| input.body.nodes[*node].ty;
        let widths: Vec<usize> =
            input.body.operands(node).iter().filter_map(type_of).map(width).collect();
        let result_width = type_of(&node).map_or(0, width) as Reg;
        let firsts = widths.iter().enumerate().map(|(index, width)| match width {
            1 => self.operand(index, 0, NO_IMMEDIATE).map(|operand| operand.register),
            _ => self.vector_operand(index),
        });
        let firsts: Vec<Both<Reg>> = firsts.collect();
        let slot = self.emit_slow(op, |input, node| {
            let registers = firsts.iter().map(|first| first[input.side]).zip(&widths);
            let dst = input.destination(node, 0);
            SlowOp {
                kind: kind(input, node),
                operands: registers
                    .flat_map(|(first, &width)| first..first + width as Reg)
                    .collect(),
                results: dst..dst + result_width,
            }
        });
        (slot, firsts)
    }
}

fn access_instr(op: Op, address: Operand, dst: Reg) -> Instr {
    Instr { dst, a: address.register, x: address.immediate as u32, ..Instr::new(op) }
}

/// The same operation, with addresses in the store in place of the module's indices.
fn in_store(bulk: Bulk, instance: &crate::store::Instance) -> Bulk {
    use Bulk::*;
    let crate::store::Instance { memories, tables, data, elements, .. } = instance;
    match bulk {
        MemorySize(memory) => MemorySize(memories[memory]),
        MemoryGrow(memory) => MemoryGrow(memories[memory]),
        MemoryFill(memory) => MemoryFill(memories[memory]),
        MemoryCopy(to, from) => MemoryCopy(memories[to], memories[from]),
        MemoryInit(to, from) => MemoryInit(memories[to], data[from]),
        DataDrop(segment) => DataDrop(data[segment]),
        TableSize(table) => TableSize(tables[table]),
        TableGrow(table) => TableGrow(tables[table]),
        TableGet(table) => TableGet(tables[table]),
        TableSet(table) => TableSet(tables[table]),
        TableFill(table) => TableFill(tables[table]),
        TableCopy(to, from) => TableCopy(tables[to], tables[from]),
        TableInit(to, from) => TableInit(tables[to], elements[from]),
        ElementDrop(segment) => ElementDrop(elements[segment]),
    }
}
