//! Binds Go's operators. Go always optimises, records no columns, and gives a whole run of
//! instructions the line of the last one.
//!
//! So an operator is bound only where there is no doubt: just one instruction nearby fits it, and
//! that instruction fits no other operator. A comparison ends its run, so for it "nearby" is its
//! line. Arithmetic is moved to where its value is needed, so for it that is the whole function.

use std::ops::Range;

use super::function::Function;
use super::index::Instance;
use super::{Binder, only, operations};
use crate::instrument::mutant::hook::{Hook, Input, Operands, Shape};
use crate::instrument::mutant::operators::Operator;
use crate::instrument::mutant::source::{Construct, Form, Operand};
use crate::wasm::ir::{NodeId, Opcode};
use crate::wasm::module::Type;
use crate::wasm::source::syntax::Position;

/// With one of these, a comparison of strings or interfaces is several instructions.
const COMPARING_FUNCTIONS: [&str; 4] = ["memequal", "cmpstring", "ifaceeq", "efaceeq"];

impl Binder<'_> {
    pub(super) fn bind_go(&self, construct: &Construct) -> Option<Vec<Hook>> {
        match &construct.form {
            Form::Function(_) | Form::Arm => return self.bind_go_reach(construct),
            Form::Branch { body } => return self.bind_go_branch(&construct.span, body),
            _ => {}
        }
        let nearby = self.nearby(construct)?;
        let is_rival = |it: &&Construct| {
            it.token != construct.token && nearby.contains(&self.code.position(it.token))
        };
        let rivals = Vec::from_iter(self.constructs.iter().filter(is_rival));
        let bind = |Instance { function, nodes, .. }: &Instance<'_>| {
            let compares = |name: String| COMPARING_FUNCTIONS.iter().any(|it| name.ends_with(it));
            if matches!(construct.form, Form::Comparison(..))
                && nodes.iter().any(|&it| function.callee(it).is_some_and(compares))
            {
                return None;
            }
            let (node, shape) =
                only(nodes.iter().filter_map(|&it| Some((it, fit(function, it, construct)?))))?;
            let is_contested = rivals.iter().any(|rival| fit(function, node, rival).is_some());
            (!is_contested).then(|| function.hook(node, shape))
        };
        self.index.instances(self.file, nearby.clone()).iter().map(bind).collect()
    }

    /// Blocks are in no fixed order, so each one that has code of the construct's lines gets a hook.
    fn bind_go_reach(&self, Construct { form, span, token, .. }: &Construct) -> Option<Vec<Hook>> {
        let line = |token| self.code.position(token).0;
        let is_arm = matches!(form, Form::Arm);
        // A `case`'s own line holds its test.
        let first = if is_arm {
            Some(line(span.start)).filter(|&it| it > line(*token))?
        } else {
            line(*token)
        };
        let mut hooks = Vec::new();
        for Instance { function, nodes, is_inlined, .. } in
            self.index.instances(self.file, (first, 0)..(line(span.end - 1) + 1, 0))
        {
            let is_label = |node: NodeId| function.body.nodes[node].op.is_label();
            let mut last = None;
            let starts = nodes.iter().filter(|&&node| !is_label(node)).filter(|node| {
                let last = last.replace(node.as_u32());
                last.is_none_or(|last| (last..node.as_u32()).map(NodeId::from_u32).any(is_label))
            });
            let starts = starts.take(if is_arm || is_inlined { usize::MAX } else { 1 });
            hooks.extend(starts.map(|&node| function.hook(node, Shape::Reach)));
        }
        Some(hooks)
    }

    fn nearby(&self, construct: &Construct) -> Option<Range<Position>> {
        let (outline, position) = (self.code.outline, self.code.position(construct.token));
        let lines = match construct.form {
            Form::Comparison(..) => position.0..=position.0,
            Form::Arithmetic(..) => {
                outline.lines(outline.function_of(outline.statement_around(position)?)?)
            }
            _ => return None,
        };
        Some((*lines.start(), 0)..(lines.end() + 1, 0))
    }
}

/// Go computes every integer as an `i64`, and uses `i32` only for its own addresses and jumps.
fn fit(function: &Function<'_>, node: NodeId, construct: &Construct) -> Option<Shape> {
    let first = *function.body.operands(node).first()?;
    let is_from_stack_pointer = function.opcode(first) == Some(Opcode::I64ExtendI32U);
    if function.body.nodes[first].ty == Some(Type::I32) || function.is_address[node] {
        return None;
    }
    match &construct.form {
        Form::Arithmetic(operator, written) if !is_from_stack_pointer => {
            let operands = operations::arithmetic(function, node, (*operator, written), true)?;
            // Go shifts by a variable amount in several steps.
            let is_plain = matches!(operands.inputs[1], Input::Constant(_))
                || !matches!(operator, Operator::Shl | Operator::Shr);
            let shape = Shape::Arithmetic {
                operator: *operator,
                operands,
                is_checked: false,
                checks: Vec::new(),
            };
            (is_plain && has_same_constants(operands, written)).then_some(shape)
        }
        Form::Comparison(relation, written) => {
            let shape = operations::comparison(function, node, (*relation, written))?;
            let has_zero = written.iter().any(|it| it.literal == Some(0));
            shape.operands().map_or(has_zero, |it| has_same_constants(it, written)).then_some(shape)
        }
        _ => None,
    }
}

fn has_same_constants(operands: Operands, written: &[Operand; 2]) -> bool {
    let is_known = |(input, written): (&Input, &Operand)| {
        matches!(input, Input::Constant(_)) == written.literal.is_some()
    };
    operations::has_literals(operands, written) && operands.inputs.iter().zip(written).all(is_known)
}
