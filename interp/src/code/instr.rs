//! The instruction set.
//!
//! `dst`, `a` and `b` name registers, and register 0 always holds zero. The second operand is `b`
//! plus an immediate, so one instruction serves both a register and a constant:
//!
//! | instructions | effect | `x` | `y` |
//! | --- | --- | --- | --- |
//! | operators, `Copy`, `Take`, `Return` | `dst = f(a, b + xy)` | low half | high half |
//! | `Select` | `dst = x ? a : b + y` | register | immediate |
//! | loads | `dst = memory[a + x]` | offset | |
//! | indexed loads | `dst = memory[(a + b + y) mod 2³² + x]` | offset | immediate |
//! | stores | `memory[a + x] = b + y` | offset | immediate |
//! | `GlobalGet` | `dst = global` | slot | the size of the frame that it starts, if any |
//! | `GlobalSet` | `global = b + y` | slot | immediate |
//! | conditional jumps | jump if `f(a, b + x)`; `dst` is the steps to charge | immediate | target |
//! | `Jump`, `Split` | jump | steps to charge | target |
//! | `Switch` | take the `a`th of the jumps that follow | last index | |
//! | calls | `dst = a`, where the callee's frame puts its result; `b` picks the callee | function or table | type |
//! | `Vector` | `dst = f(a, b, y)` | index of the [`SlowOp`] | register |
//! | `ProbeStore` | `memories[dst + 1][a + y] = b` | index of the [`SlowOp`] | offset |
//! | `Slow` | | index of the [`SlowOp`] | |

use ripple_core::wasm::ir::Opcode;

use crate::code::operators::{for_each_operator, vector};
use crate::store::Reg;

/// Every frame starts with the zero register, and goes on with the results and the parameters.
pub const ZERO: Reg = 0;
pub const FIRST_RESULT: Reg = 1;

#[derive(Clone, Copy, Debug)]
pub struct Instr {
    pub op: Op,
    pub dst: Reg,
    pub a: Reg,
    pub b: Reg,
    pub x: u32,
    pub y: u32,
}

impl Instr {
    pub const fn new(op: Op) -> Instr {
        Instr { op, dst: ZERO, a: ZERO, b: ZERO, x: 0, y: 0 }
    }

    #[inline(always)]
    pub fn xy(&self) -> u64 {
        u64::from(self.x) | u64::from(self.y) << 32
    }
}

macro_rules! define_ops {
    (
        unary { $($unary:ident $(| $unary_too:ident)* => $unary_fn:ident,)* }
        binary { $($binary:ident $(| $binary_too:ident)* => $binary_fn:ident,)* }
        comparison { $($test:ident $(| $test_too:ident)* => $test_fn:ident, $jump:ident else $opposite:ident,)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub enum Op {
            $($unary,)*
            $($binary,)*
            $($test,)*
            $($jump,)*
            Copy,
            /// A copy of an operand that the two builds take from different places.
            Take,
            NonNull,
            /// Makes an `i31`, and takes one apart. The second operand says whether that is signed.
            NewI31,
            GetI31,
            /// Brings a 64-bit address within what an offset can be added to.
            Clamp,
            /// The second operand holds the offset above the mask, which is its low byte.
            CheckAlignment,
            /// `a + (b << shift)` on 32 bits. The second operand holds the shift in its high half.
            AddScaled,
            /// Jumps if the operands have a set bit in common, or if they have none.
            JumpAny,
            JumpNone,
            Select,
            Load8U,
            Load16U,
            Load32U,
            Load64,
            Load8UIndexed,
            Load32UIndexed,
            Load64Indexed,
            Load8S32,
            Load16S32,
            Load8S64,
            Load16S64,
            Load32S64,
            Store8,
            Store16,
            Store32,
            Store64,
            /// A byte store to another memory than the first, as probes make. It also has a [`SlowOp`].
            ProbeStore,
            GlobalGet,
            GlobalSet,
            Jump,
            Switch,
            /// Each build jumps to its own part of the hunk that follows.
            Split,
            Call,
            CallTable,
            CallReference,
            TailCall,
            TailCallTable,
            TailCallReference,
            /// Charges the steps that the next slot's `x` holds.
            Return,
            Vector,
            Slow,
            Unreachable,
            /// The whole body of a function whose frame would not fit.
            Overflow,
            Halt,
        }

        impl Op {
            pub fn of_operator(opcode: Opcode) -> Option<Op> {
                Some(match opcode {
                    $(Opcode::$unary $(| Opcode::$unary_too)* => Op::$unary,)*
                    $(Opcode::$binary $(| Opcode::$binary_too)* => Op::$binary,)*
                    $(Opcode::$test $(| Opcode::$test_too)* => Op::$test,)*
                    Opcode::RefAsNonNull => Op::NonNull,
                    Opcode::RefI31 => Op::NewI31,
                    Opcode::I31GetS | Opcode::I31GetU => Op::GetI31,
                    _ => return None,
                })
            }

            /// The jump that is taken when the operator's result, as a condition, is `outcome`.
            pub fn jump_when(self, outcome: bool) -> Option<Op> {
                match self {
                    $(Op::$test => Some(if outcome { Op::$jump } else { Op::$opposite }),)*
                    Op::I64And => Some(if outcome { Op::JumpAny } else { Op::JumpNone }),
                    _ => None,
                }
            }

            /// Whether the instruction can decide what runs next in its own frame.
            pub fn is_control_flow(self) -> bool {
                use Op::*;
                matches!(self, $($jump)|* | JumpAny | JumpNone | Jump | Switch | Return)
                    || matches!(self, TailCall | TailCallTable | TailCallReference)
            }
        }
    };
}
for_each_operator!(define_ops);

impl Op {
    /// The same load with a sum for its address. Only the common ones have such a form.
    pub fn indexed(self) -> Option<Op> {
        match self {
            Op::Load8U => Some(Op::Load8UIndexed),
            Op::Load32U => Some(Op::Load32UIndexed),
            Op::Load64 => Some(Op::Load64Indexed),
            _ => None,
        }
    }

    pub fn is_call(self) -> bool {
        use Op::*;
        matches!(
            self,
            Call | CallTable | CallReference | TailCall | TailCallTable | TailCallReference
        )
    }
}

/// An operation too large for an [`Instr`], which mostly runs outside the dispatch loop.
/// Its indices are addresses in the store.
pub struct SlowOp {
    pub kind: SlowKind,
    /// A vector is two entries.
    pub operands: Box<[Reg]>,
    pub results: std::ops::Range<Reg>,
}

#[derive(Clone, Copy)]
pub enum SlowKind {
    Vector {
        apply: vector::Apply,
        lanes: [u8; 16],
    },
    Bulk(ripple_core::wasm::ir::Bulk),
    /// A step of the harness in a recorded test.
    JavaScript,
    /// An access to another memory than the first.
    Load(ripple_core::wasm::ir::Access),
    Store(ripple_core::wasm::ir::Access),
    Wait {
        is_shared: bool,
    },
    /// `extent` is how many registers its frame uses. Those past it hold nothing that is still needed.
    Object {
        object: ripple_core::wasm::ir::Object,
        extent: Reg,
    },
    NewException {
        tag: u32,
        extent: Reg,
    },
    ExceptionIs {
        tag: u32,
    },
    ExceptionField {
        first_slot: u32,
    },
    Throw,
    /// Does nothing. It tells a side-by-side run that a call of the allocator begins.
    Allocator(super::Allocator),
    /// The body of an imported function.
    Host {
        function: u32,
        /// It gives a request for its callback, and no results.
        has_callback: bool,
    },
    /// Goes on with such a function, once its callback has returned.
    Resume {
        function: u32,
    },
}
