//! The one dispatch loop. It knows each instruction's shape and meaning; a [`Mode`] decides which
//! sides run it and what is tracked.

use ripple_core::Both;
use ripple_core::outputs::Trap;
use wasmi_core::wasm;

use super::Fault;
use crate::code::Op;
use crate::operators::{Outcome, Scalar, for_each_operator};

/// Why the loop stopped. Unless it says otherwise, the current instruction has not run.
#[derive(Clone, Copy)]
pub enum Exit {
    Halted,
    /// The slice of steps is used up.
    Paused,
    Fault(Both<Option<Fault>>),
    Rare,
    /// An untracked run has met a label.
    NeedsTracking,
    /// The sides have gone different ways, or a side that ran alone has caught up.
    Moved,
}

pub type Flow = Result<(), Exit>;

/// How a call picks its function.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    Direct,
    Table,
    Reference,
}

/// One method for each shape of instruction. Each runs the current one and moves on.
pub trait Mode {
    /// What an instruction gives: one value, or one for each side.
    type Values;

    fn fetch(&mut self) -> Result<Op, Exit>;
    /// Applies an operator to the operands. It has no effect until [`Mode::assign`].
    fn evaluate(
        &mut self,
        operator: impl Fn(u64, u64) -> Result<u64, Trap>,
    ) -> Result<Self::Values, Exit>;
    fn assign(&mut self, values: Self::Values);
    fn take(&mut self) -> Flow;
    fn select(&mut self);
    fn load<const N: usize>(&mut self, extend: impl Fn([u8; N]) -> u64) -> Flow;
    fn store<const N: usize>(&mut self) -> Flow;
    fn global_get(&mut self) -> Flow;
    fn global_set(&mut self);
    fn jump_if(&mut self, test: impl Fn(u64, u64) -> bool) -> Flow;
    fn jump(&mut self) -> Flow;
    fn switch(&mut self) -> Flow;
    fn split(&mut self) -> Flow;
    fn call(&mut self, via: Via, is_tail: bool) -> Flow;
    fn leave(&mut self) -> Flow;
    fn vector(&mut self) -> Flow;
    fn fault(&self, fault: Fault) -> Exit;
}

#[inline(always)]
pub fn run(mode: &mut impl Mode) -> Exit {
    loop {
        if let Err(exit) = step(mode) {
            return exit;
        }
    }
}

#[inline(always)]
fn arg<T: Scalar>(bits: u64) -> T {
    T::from_bits(bits)
}

macro_rules! define_step {
    (
        unary { $($unary:ident $(| $unary_too:ident)* => $unary_fn:ident,)* }
        binary { $($binary:ident $(| $binary_too:ident)* => $binary_fn:ident,)* }
        comparison { $($test:ident $(| $test_too:ident)* => $test_fn:ident, $jump:ident else $opposite:ident,)* }
    ) => {
        #[inline(always)]
        fn step(mode: &mut impl Mode) -> Flow {
            let values = match mode.fetch()? {
                $(Op::$unary => mode.evaluate(|a, _| wasm::$unary_fn(arg(a)).outcome())?,)*
                $(Op::$binary => mode.evaluate(|a, b| wasm::$binary_fn(arg(a), arg(b)).outcome())?,)*
                $(Op::$test => mode.evaluate(|a, b| wasm::$test_fn(arg(a), arg(b)).outcome())?,)*
                $(Op::$jump => return mode.jump_if(|a, b| wasm::$test_fn(arg(a), arg(b))),)*
                Op::Copy => mode.evaluate(|_, b| Ok(b))?,
                Op::NonNull => mode.evaluate(|a, _| if a == 0 { Err(Trap::NullReference) } else { Ok(a) })?,
                Op::CheckAlignment => mode.evaluate(|a, b| {
                    if (a + (b >> 8)) & b & 0xff == 0 { Ok(0) } else { Err(Trap::UnalignedAtomic) }
                })?,
                Op::Take => return mode.take(),
                Op::Select => {
                    mode.select();
                    return Ok(());
                }
                Op::Load8U => return mode.load(|bytes| u8::from_le_bytes(bytes).into()),
                Op::Load16U => return mode.load(|bytes| u16::from_le_bytes(bytes).into()),
                Op::Load32U => return mode.load(|bytes| u32::from_le_bytes(bytes).into()),
                Op::Load64 => return mode.load(u64::from_le_bytes),
                Op::Load8S32 => return mode.load(|bytes| i32::from(i8::from_le_bytes(bytes)).bits()),
                Op::Load16S32 => return mode.load(|bytes| i32::from(i16::from_le_bytes(bytes)).bits()),
                Op::Load8S64 => return mode.load(|bytes| i64::from(i8::from_le_bytes(bytes)).bits()),
                Op::Load16S64 => return mode.load(|bytes| i64::from(i16::from_le_bytes(bytes)).bits()),
                Op::Load32S64 => return mode.load(|bytes| i64::from(i32::from_le_bytes(bytes)).bits()),
                Op::Store8 => return mode.store::<1>(),
                Op::Store16 => return mode.store::<2>(),
                Op::Store32 => return mode.store::<4>(),
                Op::Store64 => return mode.store::<8>(),
                Op::GlobalGet => return mode.global_get(),
                Op::GlobalSet => {
                    mode.global_set();
                    return Ok(());
                }
                Op::Jump => return mode.jump(),
                Op::Switch => return mode.switch(),
                Op::Split => return mode.split(),
                Op::Call => return mode.call(Via::Direct, false),
                Op::CallTable => return mode.call(Via::Table, false),
                Op::CallReference => return mode.call(Via::Reference, false),
                Op::TailCall => return mode.call(Via::Direct, true),
                Op::TailCallTable => return mode.call(Via::Table, true),
                Op::TailCallReference => return mode.call(Via::Reference, true),
                Op::Return => return mode.leave(),
                Op::Vector => return mode.vector(),
                Op::Rare => return Err(Exit::Rare),
                Op::Unreachable => return Err(mode.fault(Fault::Trap(Trap::Unreachable))),
                Op::Overflow => return Err(mode.fault(Fault::TooDeep)),
                Op::Halt => return Err(Exit::Halted),
            };
            mode.assign(values);
            Ok(())
        }
    };
}
for_each_operator!(define_step);
