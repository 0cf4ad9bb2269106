//! The code that comes before that of any function: the harness's ways to call a module.

use super::{FIRST_RESULT, Instr, Op, Reg, SideCode, SlowKind, SlowOp};

/// In a recorded test, these three slots are JavaScript: it acts, calls, and takes the outcome.
pub const ACT: usize = 0;
pub const CALL: usize = 1;
pub const RETURNED: usize = 2;
/// A function that JavaScript has put in a table starts here.
pub const CALLBACK: usize = 3;
/// Any other test makes each of its calls from here, and then halts.
pub const INVOKE: usize = 6;
pub const HALT: usize = 7;
pub(super) const SLOTS: usize = HALT + 1;

/// The register that holds the function to call.
pub const INVOKED: Reg = 1;
/// The register for an exception that reaches JavaScript.
pub const THROWN: Reg = 2;
/// Where the frame of a function starts, when called from [`INVOKE`] and from [`CALL`].
pub const INVOKED_BASE: usize = 2;
pub const CALLED_BASE: usize = 3;
/// Takes in the results of a call, whose labels must last until the harness has read them.
pub(super) const EXTENT: usize = 32;

pub(super) fn code() -> SideCode {
    let call = |base: usize| {
        let result = base as Reg + FIRST_RESULT;
        Instr { dst: result, a: result, b: INVOKED, ..Instr::new(Op::CallReference) }
    };
    let javascript = Instr::new(Op::Slow);
    let instrs: [Instr; SLOTS] = [
        javascript,
        call(CALLED_BASE),
        javascript,
        javascript,
        Instr { dst: FIRST_RESULT, b: FIRST_RESULT, ..Instr::new(Op::Return) },
        Instr::new(Op::Unreachable),
        call(INVOKED_BASE),
        Instr::new(Op::Halt),
    ];
    SideCode {
        instrs: instrs.into(),
        slow_ops: vec![SlowOp { kind: SlowKind::JavaScript, operands: [].into(), results: 0..0 }],
        handlers: [(CALL, (RETURNED, THROWN))].into_iter().collect(),
    }
}
