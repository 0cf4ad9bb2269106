//! Constant expressions: initial values of globals, and the offsets and items of segments.

use wasmparser::Operator;

use super::{FuncId, GlobalId, OUT_OF_REACH};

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
}

impl ConstExpr {
    pub(super) fn read(expr: &wasmparser::ConstExpr<'_>) -> wasmparser::Result<ConstExpr> {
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
                _ => continue,
            });
        }
        Ok(ConstExpr(ops))
    }

    pub(super) fn read_offset(expr: &wasmparser::ConstExpr<'_>) -> wasmparser::Result<ConstExpr> {
        let mut offset = ConstExpr::read(expr)?;
        if !matches!(offset.0[..], [ConstOp::Bits(bits)] if bits <= OUT_OF_REACH.into()) {
            offset.0.push(ConstOp::Clamp);
        }
        Ok(offset)
    }

    /// The expression's bits, given those of the globals and function references that it names.
    pub fn evaluate(
        &self,
        global: impl Fn(GlobalId) -> u128,
        function: impl Fn(FuncId) -> u128,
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
            };
            stack.push(value);
        }
        stack.pop().unwrap_or(0)
    }
}
