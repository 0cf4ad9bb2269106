//! Gives an imported function a body, which calls the host.

use super::{Input, Lowering, first_param, total_width};
use crate::code::{FIRST_RESULT, Instr, Op, Rank, Reg, SlowKind, SlowOp, ZERO};
use crate::sandbox::REQUEST_VALUES;

impl Input<'_> {
    fn address(&self) -> u32 {
        self.source.instance.functions[self.source.function]
    }

    /// The address of the guest's function that the import may ask for.
    fn callback(&self) -> Option<u32> {
        let name = self.module.imported(self.source.function)?.callback()?;
        Some(self.source.instance.functions[self.module.exported_function(name)?])
    }

    /// A request lies where the callback has its result, and then its parameters.
    fn request(&self) -> std::ops::Range<Reg> {
        let flag = self.frame.size as Reg + FIRST_RESULT;
        flag..flag + REQUEST_VALUES as Reg
    }
}

impl Lowering<'_> {
    pub(super) fn host_function(&mut self) {
        let Input { module, source, .. } = *self.lead().0;
        let signature = module.signature(source.function);
        let first = first_param(signature) as Reg;
        let params = first..first + total_width(&signature.params) as Reg;
        let results = FIRST_RESULT..FIRST_RESULT + total_width(&signature.results) as Reg;
        let has_callback = self.inputs.iter().any(|(_, input)| input.callback().is_some());
        self.emit_slow(Op::Slow, |input, _| SlowOp {
            kind: SlowKind::Host { function: input.address(), has_callback },
            operands: params.clone().collect(),
            results: if has_callback { input.request() } else { results.clone() },
        });
        if has_callback {
            self.serve_requests();
        }
        let result = if results.is_empty() { ZERO } else { FIRST_RESULT };
        self.emit(|_, _| Instr { dst: FIRST_RESULT, b: result, ..Instr::new(Op::Return) });
        self.emit(|_, _| Instr::new(Op::Unreachable));
    }

    /// Makes the calls that the host asks for. They are ordinary calls, and are tracked as such.
    fn serve_requests(&mut self) {
        let call = self.code.metas.len() as u32 + 1;
        let jump = |op, y| {
            move |input: &Input<'_>, _| Instr { a: input.request().start, y, ..Instr::new(op) }
        };
        self.emit(jump(Op::JumpEq, call + 3));
        self.emit(|input, _| {
            // A side that has no callback never asks for one.
            let (result, x) = (input.request().start, input.callback().unwrap_or(input.address()));
            Instr { dst: result, a: result, x, ..Instr::new(Op::Call) }
        });
        self.emit_slow(Op::Slow, |input, _| SlowOp {
            kind: SlowKind::Resume { function: input.address() },
            operands: [input.request().start].into(),
            results: input.request(),
        });
        let back = self.emit(jump(Op::JumpNe, call));
        self.code.metas[back].repeat = self.code.repeats.len() as u32;
        self.code.repeats.push(Rank::repeating(back, 0));
    }
}
