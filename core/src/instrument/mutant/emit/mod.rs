//! Writes the function that stands in for a hooked instruction. It takes and gives what the
//! instruction does, and in outline it is:
//!
//! ```text
//! if mode is one of this point's mutants: return what that mutant computes
//! if mode is probing: mark the point as reached, and each mutant that would compute another value
//! return what the original computes
//! ```

mod arithmetic;

use wasm_encoder::{BlockType, InstructionSink, MemArg, ValType};

use self::arithmetic::Registers;
use super::Mutants;
use super::hook::{Check, Effect, Hook, Shape};
use super::schema::{FIRST_MUTANT, PROBING, Schema};
use crate::instrument::splice::{Splice, Writer};
use crate::wasm::module::Type;

#[derive(Clone, Copy)]
pub enum Mode {
    Switched(Switch),
    /// This mutant is always on.
    Only(usize),
}

#[derive(Clone, Copy)]
pub struct Switch {
    pub schema: Schema,
    /// Holds the mode.
    pub global: u32,
    /// The probes' memory.
    pub memory: u32,
}

struct Emitter<'a> {
    mutants: &'a Mutants,
    point: usize,
    hook: &'a Hook,
    /// The hooked instruction.
    original: &'a [u8],
    params: Vec<Type>,
    results: Vec<Type>,
}

pub fn point(mutants: &Mutants, point: usize, mode: Mode, splice: &mut Splice) {
    let module = &mutants.module;
    for hook in &mutants.points[point].hooks {
        let (function, offset) = (hook.function, hook.offset);
        let original =
            if matches!(hook.shape, Shape::Entry(_)) { &[] } else { module.instruction_at(offset) };
        let (params, results) = signature(&hook.shape);
        let emitter = Emitter { mutants, point, hook, original, params, results };
        let [params, results] = [&emitter.params, &emitter.results]
            .map(|it| Vec::from_iter(it.iter().copied().map(value_type)));
        let locals = hook.shape.operands().map(|it| Registers::types(it.number));
        let locals = locals.as_ref().map_or(&[][..], |it| it);
        let helper = splice
            .add_function(module, (&params, &results), locals, |code| emitter.body(code, mode));
        match hook.shape {
            Shape::Entry(result) => splice.insert(function, offset, |code| {
                // The helper gives the result plus one, or zero if the function is to go on.
                code.call(helper).if_(BlockType::Empty);
                if let Some(ty) = result {
                    code.call(helper).i32_const(1).i32_sub();
                    if ty == Type::I64 {
                        code.i64_extend_i32_u();
                    }
                }
                code.return_().end()
            }),
            Shape::Truth { is_result: false, .. }
            | Shape::LastStep { .. }
            | Shape::Literal(_)
            | Shape::Reach => splice.insert(function, offset, |code| code.call(helper)),
            Shape::Truth { .. } => splice.replace(function, offset, original.len(), |code| {
                code.raw(original).sink().call(helper);
            }),
            _ => splice
                .replace(function, offset, original.len(), |code| _ = code.sink().call(helper)),
        }
        if let Shape::Arithmetic { checks, .. } = &hook.shape {
            checks.iter().for_each(|&check| emitter.disarm(check, mode, splice));
        }
    }
}

fn signature(shape: &Shape) -> (Vec<Type>, Vec<Type>) {
    match shape {
        Shape::Arithmetic { operands, .. } => {
            (vec![operands.number.ty; 2], vec![operands.number.ty])
        }
        Shape::Comparison { operands, .. } => (vec![operands.number.ty; 2], vec![Type::I32]),
        Shape::Truth { .. } | Shape::LastStep { .. } => (vec![Type::I32], vec![Type::I32]),
        Shape::Literal(ty) => (vec![*ty], vec![*ty]),
        Shape::Call { params, results, .. } => (params.clone(), results.clone()),
        Shape::Store(types, _) => (types.to_vec(), vec![]),
        Shape::Entry(_) => (vec![], vec![Type::I32]),
        Shape::Reach => (vec![], vec![]),
    }
}

impl Emitter<'_> {
    fn body(&self, code: &mut Writer, mode: Mode) {
        let switch = match mode {
            Mode::Only(mutant) => return self.mutated(code, self.mutants.entries[mutant].effect),
            Mode::Switched(switch) => switch,
        };
        self.is_on(&mut code.sink(), switch).if_(BlockType::Empty);
        for (mutant, effect) in self.effects() {
            code.sink().global_get(switch.global).i32_const(mutant as i32 + FIRST_MUTANT).i32_eq();
            code.sink().if_(BlockType::Empty);
            self.mutated(code, effect);
            code.sink().return_().end();
        }
        code.sink()
            .end()
            .global_get(switch.global)
            .i32_const(PROBING)
            .i32_eq()
            .if_(BlockType::Empty);
        switch.mark(&mut code.sink(), switch.schema.reached_mark(self.point));
        for (mutant, effect) in self.effects() {
            self.differs(code, effect);
            switch.mark(code.sink().if_(BlockType::Empty), switch.schema.infected_mark(mutant));
            code.sink().end();
        }
        if let Some(operands) = self.hook.shape.operands() {
            let address = switch.schema.samples_address(self.point);
            Registers::load(&mut code.sink(), operands).sample(
                &mut code.sink(),
                address,
                switch.memory,
            );
        }
        code.sink().end();
        self.original(code);
    }

    fn effects(&self) -> impl Iterator<Item = (usize, Effect)> {
        self.mutants.points[self.point]
            .mutants
            .clone()
            .map(|it| (it, self.mutants.entries[it].effect))
    }

    /// Pushes whether one of the point's mutants is on.
    fn is_on<'a, 'b>(
        &self,
        code: &'a mut InstructionSink<'b>,
        switch: Switch,
    ) -> &'a mut InstructionSink<'b> {
        let mutants = &self.mutants.points[self.point].mutants;
        code.global_get(switch.global).i32_const(mutants.start as i32 + FIRST_MUTANT).i32_sub();
        code.i32_const(mutants.len() as i32).i32_lt_u()
    }

    fn original(&self, code: &mut Writer) {
        (0..self.params.len() as u32).for_each(|param| _ = code.sink().local_get(param));
        match self.hook.shape {
            Shape::Truth { .. } | Shape::LastStep { .. } | Shape::Literal(_) | Shape::Reach => {}
            Shape::Entry(_) => _ = code.sink().i32_const(0),
            _ => _ = code.raw(self.original),
        }
    }

    /// Pushes the results that a mutant gives, or traps where it would.
    fn mutated(&self, code: &mut Writer, effect: Effect) {
        match (&self.hook.shape, effect) {
            (_, Effect::Trap) => _ = code.sink().unreachable(),
            (&Shape::Arithmetic { operator, operands, is_checked, .. }, _) => {
                let code = &mut code.sink();
                let registers = Registers::load(code, operands);
                registers.compute(code, operator, effect, is_checked);
                registers.push_result(code.if_(BlockType::Empty).unreachable().end());
            }
            (
                Shape::Comparison { is_inverted, .. }
                | Shape::Truth { is_inverted, .. }
                | Shape::LastStep { is_inverted },
                Effect::Force(truth),
            ) => {
                code.sink().i32_const((truth != *is_inverted).into());
            }
            (&Shape::Comparison { operands, .. }, Effect::NegateIfEqual) => {
                self.original(code);
                Registers::load(&mut code.sink(), operands).are_equal(&mut code.sink());
                code.sink().i32_xor();
            }
            (Shape::Call { constants, .. }, Effect::IncrementArgument(literal)) => {
                for (param, &ty) in self.params.iter().enumerate() {
                    match constants[param] == Some(literal) {
                        true => constant(&mut code.sink(), ty, literal + 1),
                        false => _ = code.sink().local_get(param as u32),
                    }
                }
                code.raw(self.original);
            }
            (_, Effect::Negate) => {
                self.original(code);
                code.sink().i32_eqz();
            }
            (Shape::Entry(_), Effect::Give(value)) => _ = code.sink().i32_const(value as i32 + 1),
            (Shape::Entry(_), _) => _ = code.sink().i32_const(1),
            (_, Effect::Give(value)) => constant(&mut code.sink(), self.results[0], value),
            _ => self.results.iter().for_each(|&ty| constant(&mut code.sink(), ty, 0)),
        }
    }

    /// Pushes whether a mutant would do something else than the original. It never traps by itself.
    fn differs(&self, code: &mut Writer, effect: Effect) {
        match self.hook.shape {
            Shape::Arithmetic { operator, operands, is_checked, .. } => {
                let registers = Registers::load(&mut code.sink(), operands);
                registers.compute(&mut code.sink(), operator, effect, is_checked);
                self.original(code);
                registers.differs_from_result(&mut code.sink());
                code.sink().i32_or();
            }
            Shape::Comparison { .. } | Shape::Truth { .. } | Shape::LastStep { .. } => {
                self.mutated(code, effect);
                code.sink().i32_eqz();
                self.original(code);
                code.sink().i32_eqz().i32_ne();
            }
            Shape::Store([_, ty], access) => {
                arithmetic::changes_memory(&mut code.sink(), ty, access)
            }
            // What a call or a function's body does cannot be known without running it.
            _ => _ = code.sink().i32_const(1),
        }
    }

    /// Keeps a check of the original operation from firing while a mutant computes another.
    fn disarm(&self, Check { offset, fails_if }: Check, mode: Mode, splice: &mut Splice) {
        let signature = (&[ValType::I32][..], &[ValType::I32][..]);
        let helper = splice.add_function(&self.mutants.module, signature, &[], |code| {
            let code = &mut code.sink();
            code.i32_const((!fails_if).into());
            let Mode::Switched(switch) = mode else { return };
            // If the original fails its check, the operation may never run, and a mutant may pass.
            code.local_get(0).i32_eqz().i32_const((!fails_if).into()).i32_eq();
            code.global_get(switch.global)
                .i32_const(PROBING)
                .i32_eq()
                .i32_and()
                .if_(BlockType::Empty);
            switch.mark(code, switch.schema.reached_mark(self.point));
            self.effects()
                .for_each(|(mutant, _)| switch.mark(code, switch.schema.infected_mark(mutant)));
            self.is_on(code.end().local_get(0), switch).select();
        });
        splice.insert(self.hook.function, offset, |code| code.call(helper));
    }
}

impl Switch {
    fn mark(self, code: &mut InstructionSink<'_>, mark: u32) {
        let flag = MemArg { offset: mark.into(), align: 0, memory_index: self.memory };
        code.i32_const(0).i32_const(1).i32_store8(flag);
    }
}

fn constant(code: &mut InstructionSink<'_>, ty: Type, value: i64) {
    match ty {
        Type::I64 => code.i64_const(value),
        Type::F32 => code.f32_const((value as f32).into()),
        Type::F64 => code.f64_const((value as f64).into()),
        _ => code.i32_const(value as i32),
    };
}

/// Hooks have only numbers.
fn value_type(ty: Type) -> ValType {
    match ty {
        Type::I64 => ValType::I64,
        Type::F32 => ValType::F32,
        Type::F64 => ValType::F64,
        _ => ValType::I32,
    }
}
