//! Finds the jump that a condition decides, when the condition has no comparison of its own.

use super::index::Instance;
use super::{Binder, only};
use crate::instrument::mutant::hook::{Hook, Shape};
use crate::instrument::mutant::operators::Relation;
use crate::instrument::mutant::source::Span;
use crate::wasm::ir::{NodeId, Op, Opcode};

/// A jump's operand, without the masks and negations around it.
struct Tested {
    value: NodeId,
    is_inverted: bool,
    is_bool: bool,
}

impl Binder<'_> {
    /// `against_zero` is the relation, if the condition is a comparison with zero.
    pub(super) fn condition(
        &self,
        span: &Span,
        against_zero: Option<Relation>,
    ) -> Option<Vec<Hook>> {
        let span = self.code.with_parentheses(span.clone());
        let start = span.start - usize::from(self.code.before(span.start) == "!");
        // `matches!` has jumps of its own. They store a result, and the last jump tests that.
        let is_match = [0, 1].map(|it| self.code.word(span.start + it)) == ["matches", "!"]
            && self.code.skip(span.start + 2) == span.end
            && matches!(self.code.word(span.end), "{" | "&&" | "||");
        self.in_each(start..span.end, |instance| {
            let function = instance.function;
            let is_inside = |node| instance.nodes.binary_search(&node).is_ok();
            let later = function.body.instructions().skip_while(|&node| node < instance.nodes[0]);
            // clang credits a jump to its statement, so there the tested value must be in the span.
            let nearby =
                later.take_while(|it| it.as_u32() <= instance.last().as_u32() + NEARBY_NODES);
            let jumps = nearby.filter(|&node| !function.is_check[node]).filter_map(|jump| {
                let tested = self.tested(instance, jump)?;
                is_inside(if self.is_rust() { jump } else { tested.value })
                    .then_some((jump, tested))
            });
            let is_stored =
                |(_, it): &(_, Tested)| matches!(function.body.nodes[it.value].op, Op::Load { .. });
            let (jump, Tested { is_inverted, is_bool, .. }) =
                if is_match { jumps.last().filter(is_stored)? } else { only(jumps)? };
            // Otherwise a test for zero in inlined code was folded into the jump, and may have negated it.
            let is_certain = is_bool || against_zero.is_some() || !self.is_rust();
            let is_inverted = is_inverted != (against_zero == Some(Relation::Eq));
            is_certain.then(|| function.hook(jump, Shape::Truth { is_result: false, is_inverted }))
        })
    }

    fn tested(&self, instance: &Instance<'_>, jump: NodeId) -> Option<Tested> {
        use Opcode::*;
        let function = instance.function;
        let (value, is_inverted) = function.tested(jump)?;
        let mut tested = Tested { value, is_inverted, is_bool: false };
        while let Some(opcode) = function.opcode(tested.value) {
            tested.is_bool |= opcode.is_comparison();
            let operands = function.body.operands(tested.value);
            // In Rust, what lies outside the span computed a variable that the condition reads.
            let is_part = !self.is_rust() || instance.nodes.contains(&tested.value);
            tested.is_inverted ^=
                match (opcode, operands.get(1).and_then(|&it| function.constant(it))) {
                    _ if !is_part => break,
                    (I32And, Some(1)) => {
                        tested.is_bool = true;
                        false
                    }
                    (I32And, Some(0xff | 0xffff)) | (I32Ne | I64Ne, Some(0)) => false,
                    (I32Eq | I64Eq, Some(0)) | (I32Xor, Some(-1)) | (I64Eqz, _) => true,
                    (I32Eq | I32Ne, Some(1)) if self.is_rust() => opcode == I32Ne,
                    _ => break,
                };
            tested.value = operands[0];
        }
        Some(tested)
    }
}

/// How far after a condition's last node its jump may come.
const NEARBY_NODES: u32 = 16;
