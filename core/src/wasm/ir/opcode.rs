//! Operators without their immediates, derived from wasmparser's one list of them.

use wasmparser::{MemArg, Operator};

/// The immediates that memory and vector operators have.
#[derive(Default)]
pub(super) struct Immediates {
    pub memarg: Option<MemArg>,
    pub lanes: [u8; 16],
}

macro_rules! keep_immediate {
    ($into:ident, memarg, $value:ident) => {
        $into.memarg = Some(*$value)
    };
    ($into:ident, lane, $value:ident) => {
        $into.lanes[0] = *$value
    };
    ($into:ident, lanes, $value:ident) => {
        $into.lanes = *$value
    };
    ($into:ident, $other:ident, $value:ident) => {
        let _ = $value;
    };
}

macro_rules! define_opcodes {
    ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($op,)*
        }

        impl Opcode {
            pub(super) fn split(operator: &Operator<'_>) -> (Opcode, Immediates) {
                let mut immediates = Immediates::default();
                let opcode = match operator {
                    $(Operator::$op $({ $($field),* })? => {
                        $($(keep_immediate!(immediates, $field, $field);)*)?
                        Opcode::$op
                    })*
                    _ => unreachable!("the macro lists every operator"),
                };
                (opcode, immediates)
            }

            /// The name in the text format, with `_` for each dot.
            pub fn name(self) -> &'static str {
                const VISITORS: &[&str] = &[$(stringify!($visit),)*];
                &VISITORS[self as usize]["visit_".len()..]
            }
        }
    };
}
wasmparser::for_each_operator!(define_opcodes);

impl Opcode {
    #[rustfmt::skip]
    pub fn may_trap(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU
                | I32TruncF32S | I32TruncF32U | I32TruncF64S | I32TruncF64U
                | I64TruncF32S | I64TruncF32U | I64TruncF64S | I64TruncF64U
                | RefAsNonNull | I31GetS | I31GetU
        )
    }

    /// Whether the result is always 0 or 1. wasmparser lists the comparisons in one run.
    pub fn is_comparison(self) -> bool {
        (Opcode::I32Eqz as u16..=Opcode::F64Ge as u16).contains(&(self as u16))
    }
}
