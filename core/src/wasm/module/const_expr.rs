//! Constant expressions: initial values of globals, and the offsets and items of segments.

use wasmparser::Operator;

use super::{FuncId, GlobalId, I31_BIT, Module, OUT_OF_REACH};
use crate::wasm::ir::Object;

/// A stack program. The empty one, which imports have, yields zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConstExpr(pub Vec<ConstOp>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstOp {
    /// A number's bits, or zero for a null reference.
    Bits(u128),
    Global(GlobalId),
    Function(FuncId),
    Add {
        mask: u64,
    },
    Sub {
        mask: u64,
    },
    Mul {
        mask: u64,
    },
    /// Keeps an offset from passing [`OUT_OF_REACH`].
    Clamp,
    I31,
    /// Makes a struct or an array of so many operands.
    New(Object, u32),
}

impl ConstExpr {
    pub(super) fn read(
        module: &Module,
        expr: &wasmparser::ConstExpr<'_>,
    ) -> wasmparser::Result<ConstExpr> {
        const NARROW: u64 = u32::MAX as u64;
        let mut ops = Vec::new();
        for operator in expr.get_operators_reader() {
            ops.push(match operator? {
                Operator::I32Const { value } => ConstOp::Bits((value as u32).into()),
                Operator::I64Const { value } => ConstOp::Bits((value as u64).into()),
                Operator::F32Const { value } => ConstOp::Bits(value.bits().into()),
                Operator::F64Const { value } => ConstOp::Bits(value.bits().into()),
                Operator::V128Const { value } => ConstOp::Bits(value.into()),
                Operator::RefNull { .. } => ConstOp::Bits(0),
                Operator::RefFunc { function_index } => {
                    ConstOp::Function(FuncId::from_u32(function_index))
                }
                Operator::GlobalGet { global_index } => {
                    ConstOp::Global(GlobalId::from_u32(global_index))
                }
                Operator::I32Add => ConstOp::Add { mask: NARROW },
                Operator::I32Sub => ConstOp::Sub { mask: NARROW },
                Operator::I32Mul => ConstOp::Mul { mask: NARROW },
                Operator::I64Add => ConstOp::Add { mask: u64::MAX },
                Operator::I64Sub => ConstOp::Sub { mask: u64::MAX },
                Operator::I64Mul => ConstOp::Mul { mask: u64::MAX },
                Operator::RefI31 => ConstOp::I31,
                other => match Object::read(module, &other) {
                    Some(object) => ConstOp::New(object, object.constant_operands(module)),
                    None => continue,
                },
            });
        }
        Ok(ConstExpr(ops))
    }

    pub(super) fn read_offset(
        module: &Module,
        expr: &wasmparser::ConstExpr<'_>,
    ) -> wasmparser::Result<ConstExpr> {
        let mut offset = ConstExpr::read(module, expr)?;
        if !matches!(offset.0[..], [ConstOp::Bits(bits)] if bits <= OUT_OF_REACH.into()) {
            offset.0.push(ConstOp::Clamp);
        }
        Ok(offset)
    }

    pub fn globals(&self) -> impl Iterator<Item = GlobalId> {
        self.0.iter().filter_map(|op| match *op {
            ConstOp::Global(id) => Some(id),
            _ => None,
        })
    }

    pub fn makes_objects(&self) -> bool {
        self.0.iter().any(|op| matches!(op, ConstOp::New(..)))
    }

    /// The expression's bits, given those of the globals and function references that it names.
    /// An object is zero.
    pub fn evaluate(
        &self,
        global: impl Fn(GlobalId) -> u128,
        function: impl Fn(FuncId) -> u128,
    ) -> u128 {
        self.evaluate_with(global, function, |_, _| 0)
    }

    /// The same, where `new` gives the bits of each object that is made.
    pub fn evaluate_with(
        &self,
        global: impl Fn(GlobalId) -> u128,
        function: impl Fn(FuncId) -> u128,
        mut new: impl FnMut(Object, &[u128]) -> u128,
    ) -> u128 {
        fn combine(stack: &mut Vec<u128>, mask: u64, apply: fn(u128, u128) -> u128) -> u128 {
            let right = stack.pop().unwrap_or(0);
            apply(stack.pop().unwrap_or(0), right) & u128::from(mask)
        }
        let mut stack = Vec::new();
        for op in &self.0 {
            let value = match *op {
                ConstOp::Bits(bits) => bits,
                ConstOp::Global(id) => global(id),
                ConstOp::Function(id) => function(id),
                ConstOp::Add { mask } => combine(&mut stack, mask, u128::wrapping_add),
                ConstOp::Sub { mask } => combine(&mut stack, mask, u128::wrapping_sub),
                ConstOp::Mul { mask } => combine(&mut stack, mask, u128::wrapping_mul),
                ConstOp::Clamp => stack.pop().unwrap_or(0).min(OUT_OF_REACH.into()),
                ConstOp::I31 => stack.pop().unwrap_or(0) & 0x7fff_ffff | u128::from(I31_BIT),
                ConstOp::New(object, count) => {
                    new(object, &stack.split_off(stack.len() - count as usize))
                }
            };
            stack.push(value);
        }
        stack.pop().unwrap_or(0)
    }
}
