//! The one dispatch loop. It knows each instruction's shape and meaning; a [`Mode`] decides which
//! sides run it and what is tracked.

use ripple_core::suite::outputs::Trap;
use ripple_core::wasm::module::{I31_BIT, OUT_OF_REACH};
use wasmi_core::wasm;

use super::Fault;
use crate::code::Op;
use crate::code::operators::{Outcome, Scalar, for_each_operator};

/// Why the loop stopped. Unless it says otherwise, the current instruction has not run.
///
/// It has no fields. In wasm, each place that could leave one unset would get a local of its own,
/// and V8 would copy all of those for every instruction.
#[derive(Clone, Copy)]
pub enum Exit {
    Halted,
    /// The slice of steps is used up.
    Paused,
    /// The machine of each side that could not run the instruction says why.
    Fault,
    /// The instruction is a [`SlowOp`](crate::code::SlowOp), which runs outside the loop.
    Slow,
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
    fn load<const N: usize>(&mut self, is_indexed: bool, extend: impl Fn([u8; N]) -> u64) -> Flow;
    fn store<const N: usize>(&mut self) -> Flow;
    #[inline(always)]
    fn probe_store(&mut self) -> Flow {
        Err(Exit::Slow)
    }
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
fn arg<T: Scalar>(bits: u64) -> T {
    T::from_bits(bits)
}

/// Leaves the loop if the flow says so. Each arm has its own test, which inlining then removes; one
/// test after the match would stay, and cost every instruction a jump.
macro_rules! go_on {
    ($flow:expr) => {
        match $flow {
            Ok(value) => value,
            Err(exit) => return exit,
        }
    };
}

macro_rules! define_run {
    (
        unary { $($unary:ident $(| $unary_too:ident)* => $unary_fn:ident,)* }
        binary { $($binary:ident $(| $binary_too:ident)* => $binary_fn:ident,)* }
        comparison { $($test:ident $(| $test_too:ident)* => $test_fn:ident, $jump:ident else $opposite:ident,)* }
    ) => {
        #[inline(always)]
        pub fn run(mode: &mut impl Mode) -> Exit {
            'fetch: loop {
                let op = go_on!(mode.fetch());
                let values = 'computed: {
                    match op {
                        $(Op::$unary => {
                            break 'computed go_on!(mode.evaluate(|a, _| wasm::$unary_fn(arg(a)).outcome()));
                        })*
                        $(Op::$binary => {
                            break 'computed go_on!(mode.evaluate(|a, b| wasm::$binary_fn(arg(a), arg(b)).outcome()));
                        })*
                        $(Op::$test => {
                            break 'computed go_on!(mode.evaluate(|a, b| wasm::$test_fn(arg(a), arg(b)).outcome()));
                        })*
                        $(Op::$jump => go_on!(mode.jump_if(|a, b| wasm::$test_fn(arg(a), arg(b)))),)*
                        Op::Copy => break 'computed go_on!(mode.evaluate(|_, b| Ok(b))),
                        Op::NonNull => break 'computed go_on!(mode.evaluate(non_null)),
                        Op::NewI31 => break 'computed go_on!(mode.evaluate(|a, _| Ok(a & 0x7fff_ffff | I31_BIT))),
                        Op::GetI31 => break 'computed go_on!(mode.evaluate(get_i31)),
                        Op::Clamp => break 'computed go_on!(mode.evaluate(|a, _| Ok(a.min(OUT_OF_REACH)))),
                        Op::CheckAlignment => break 'computed go_on!(mode.evaluate(check_alignment)),
                        Op::AddScaled => break 'computed go_on!(mode.evaluate(add_scaled)),
                        Op::JumpAny => go_on!(mode.jump_if(|a, b| a & b != 0)),
                        Op::JumpNone => go_on!(mode.jump_if(|a, b| a & b == 0)),
                        Op::Take => go_on!(mode.take()),
                        Op::Select => mode.select(),
                        Op::Load8U => go_on!(mode.load(false, widen::<1, u64, _>(u8::from_le_bytes))),
                        Op::Load16U => go_on!(mode.load(false, widen::<2, u64, _>(u16::from_le_bytes))),
                        Op::Load32U => go_on!(mode.load(false, widen::<4, u64, _>(u32::from_le_bytes))),
                        Op::Load64 => go_on!(mode.load(false, u64::from_le_bytes)),
                        Op::Load8UIndexed => go_on!(mode.load(true, widen::<1, u64, _>(u8::from_le_bytes))),
                        Op::Load32UIndexed => go_on!(mode.load(true, widen::<4, u64, _>(u32::from_le_bytes))),
                        Op::Load64Indexed => go_on!(mode.load(true, u64::from_le_bytes)),
                        Op::Load8S32 => go_on!(mode.load(false, widen::<1, i32, _>(i8::from_le_bytes))),
                        Op::Load16S32 => go_on!(mode.load(false, widen::<2, i32, _>(i16::from_le_bytes))),
                        Op::Load8S64 => go_on!(mode.load(false, widen::<1, i64, _>(i8::from_le_bytes))),
                        Op::Load16S64 => go_on!(mode.load(false, widen::<2, i64, _>(i16::from_le_bytes))),
                        Op::Load32S64 => go_on!(mode.load(false, widen::<4, i64, _>(i32::from_le_bytes))),
                        Op::Store8 => go_on!(mode.store::<1>()),
                        Op::Store16 => go_on!(mode.store::<2>()),
                        Op::Store32 => go_on!(mode.store::<4>()),
                        Op::Store64 => go_on!(mode.store::<8>()),
                        Op::ProbeStore => go_on!(mode.probe_store()),
                        Op::GlobalGet => go_on!(mode.global_get()),
                        Op::GlobalSet => mode.global_set(),
                        Op::Jump => go_on!(mode.jump()),
                        Op::Switch => go_on!(mode.switch()),
                        Op::Split => go_on!(mode.split()),
                        Op::Call => go_on!(mode.call(Via::Direct, false)),
                        Op::CallTable => go_on!(mode.call(Via::Table, false)),
                        Op::CallReference => go_on!(mode.call(Via::Reference, false)),
                        Op::TailCall => go_on!(mode.call(Via::Direct, true)),
                        Op::TailCallTable => go_on!(mode.call(Via::Table, true)),
                        Op::TailCallReference => go_on!(mode.call(Via::Reference, true)),
                        Op::Return => go_on!(mode.leave()),
                        Op::Vector => go_on!(mode.vector()),
                        Op::Slow => return Exit::Slow,
                        Op::Unreachable => return mode.fault(Fault::Trap(Trap::Unreachable)),
                        Op::Overflow => return mode.fault(Fault::TooDeep),
                        Op::Halt => return Exit::Halted,
                    }
                    continue 'fetch;
                };
                mode.assign(values);
            }
        }
    };
}
for_each_operator!(define_run);

#[inline(always)]
fn widen<const N: usize, Wide: Scalar + From<Narrow>, Narrow>(
    read: impl Fn([u8; N]) -> Narrow,
) -> impl Fn([u8; N]) -> u64 {
    move |bytes| Wide::from(read(bytes)).bits()
}

#[inline(always)]
fn add_scaled(base: u64, index_and_shift: u64) -> Result<u64, Trap> {
    wasm::i32_add(arg(base), wasm::i32_shl(arg(index_and_shift), arg(index_and_shift >> 32)))
        .outcome()
}

fn non_null(reference: u64, _: u64) -> Result<u64, Trap> {
    if reference == 0 { Err(Trap::NullReference) } else { Ok(reference) }
}

fn get_i31(reference: u64, is_signed: u64) -> Result<u64, Trap> {
    let bits = non_null(reference, 0)? & 0x7fff_ffff;
    Ok(bits | (bits >> 30 & is_signed) << 31)
}

fn check_alignment(address: u64, offset_and_mask: u64) -> Result<u64, Trap> {
    let is_aligned = address.wrapping_add(offset_and_mask >> 8) & offset_and_mask & 0xff == 0;
    if is_aligned { Ok(0) } else { Err(Trap::UnalignedAtomic) }
}
