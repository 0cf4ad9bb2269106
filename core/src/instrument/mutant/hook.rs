//! Where a mutant attaches to a function's code, and what it does there.

use super::operators::Operator;
use crate::wasm::ir::Access;
use crate::wasm::module::{FuncId, Type};

/// One compiled copy of something that the author wrote.
#[derive(Clone)]
pub struct Hook {
    pub function: FuncId,
    /// The file offset of the instruction.
    pub offset: u32,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    Arithmetic {
        /// The source's operator. The instruction may have another, as `x + x` has for `x * 2`.
        operator: Operator,
        operands: Operands,
        /// Whether a result that does not fit must stop the test, as in Rust's dev profile.
        is_checked: bool,
        /// The compiler's checks of the original operation. They must not fire for a mutant.
        checks: Vec<Check>,
    },
    Comparison {
        operands: Operands,
        /// The instruction computes the negation of what the source says.
        is_inverted: bool,
    },
    /// The `i32` that the instruction takes last, or that it gives, is the truth of a condition.
    Truth { is_result: bool, is_inverted: bool },
    /// A jump that is the last step of a condition, and the only way into its branch. Forcing the
    /// `i32` that it takes can keep the branch from running, but not make it run.
    LastStep { is_inverted: bool },
    /// The instruction stores a literal.
    Literal(Type),
    /// With the types of the address and of the value.
    Store([Type; 2], Access),
    Call {
        params: Vec<Type>,
        results: Vec<Type>,
        /// By parameter: the argument, if it is a constant integer.
        constants: Vec<Option<i64>>,
    },
    /// The start of a function, with the type of its result.
    Entry(Option<Type>),
    /// Any instruction of a function, to learn whether it runs.
    Reach,
}

/// The two operands of an operator, in the order of the source.
#[derive(Clone, Copy)]
pub struct Operands {
    pub number: Number,
    pub inputs: [Input; 2],
}

/// A type of the source, such as `u8`, and the wasm type that holds it.
#[derive(Clone, Copy)]
pub struct Number {
    pub ty: Type,
    pub bits: u32,
    pub is_signed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// The instruction's first or second operand.
    Stack(u32),
    /// An integer, or the bits of an `f64`.
    Constant(i64),
}

/// A conditional jump that the compiler added, and which may lead to a panic.
#[derive(Clone, Copy)]
pub struct Check {
    pub offset: u32,
    /// Whether it panics when the `i32` that it takes is not zero.
    pub fails_if: bool,
}

/// What a mutant does at each of its hooks.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Operator(Operator),
    /// Adds one to the left or the right operand, which is this literal.
    Increment {
        side: usize,
        literal: i64,
    },
    /// Adds one to the only argument of a call that is this literal.
    IncrementArgument(i64),
    Negate,
    NegateIfEqual,
    Force(bool),
    /// Stores or returns this number.
    Give(i64),
    Skip,
    Trap,
}

impl Shape {
    pub fn operands(&self) -> Option<Operands> {
        match self {
            Shape::Arithmetic { operands, .. } | Shape::Comparison { operands, .. } => {
                Some(*operands)
            }
            _ => None,
        }
    }

    pub fn supports(&self, effect: Effect) -> bool {
        match effect {
            Effect::Increment { side, literal } => self.operands().is_some_and(|it| {
                !it.number.is_float() && it.inputs[side] == Input::Constant(literal)
            }),
            Effect::IncrementArgument(literal) => matches!(self, Shape::Call { constants, .. }
                if constants.iter().filter(|&&it| it == Some(literal)).count() == 1),
            Effect::NegateIfEqual => matches!(self, Shape::Comparison { .. }),
            Effect::Force(true) => !matches!(self, Shape::LastStep { .. }),
            Effect::Give(_) => matches!(self, Shape::Literal(_) | Shape::Entry(Some(_))),
            Effect::Skip => !matches!(self, Shape::Entry(Some(_)) | Shape::Reach),
            _ => true,
        }
    }
}

impl Number {
    /// As wide as the wasm type. Nothing for a vector or a reference.
    pub fn of(ty: Type, is_signed: bool) -> Option<Number> {
        let bits = match ty {
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
            _ => return None,
        };
        Some(Number { ty, bits, is_signed })
    }

    pub fn is_float(self) -> bool {
        matches!(self.ty, Type::F32 | Type::F64)
    }

    /// Writes a value that a probe recorded.
    pub fn show(self, bits: u64) -> String {
        match self.ty {
            Type::F32 => format!("{:?}", f64::from_bits(bits) as f32),
            Type::F64 => format!("{:?}", f64::from_bits(bits)),
            _ if self.is_signed => (bits as i64).to_string(),
            _ => bits.to_string(),
        }
    }
}
