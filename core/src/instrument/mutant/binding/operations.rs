//! Says whether an instruction computes a given operator of the source, and on which operands.
//!
//! Even unoptimised code does not keep to the source. `x * 4` may be a shift, `x - 1` an addition,
//! and `x >= 18` may be `17 < x`, or the negation of `x < 18`.

use super::function::Function;
use crate::instrument::mutant::hook::{Input, Number, Operands, Shape};
use crate::instrument::mutant::operators::{Operator, Relation, signedness};
use crate::instrument::mutant::source::Operand;
use crate::wasm::ir::{NodeId, Op};

/// The source's operands, if the node can stand for the source's operator.
/// `is_signed` is the guess for an instruction that does not say.
pub fn arithmetic(
    function: &Function<'_>,
    node: NodeId,
    (operator, written): (Operator, &[Operand; 2]),
    is_signed: bool,
) -> Option<Operands> {
    use Operator::*;
    let opcode = function.opcode(node)?;
    let compiled = Operator::of_opcode(opcode)?;
    let is_signed = signedness(opcode).unwrap_or(is_signed && compiled != Shl);
    let number = Number::of(function.body.nodes[node].ty?, is_signed)?;
    let [left, right] = inputs(function, node)?;
    let constant = |value: i64| match number.is_float() {
        true => Input::Constant((value as f64).to_bits() as i64),
        false => Input::Constant(value),
    };
    let operands = function.body.operands(node);
    let [first, second] = [0, 1].map(|index| function.body.nodes[operands[index]].op);
    let is_doubling =
        operands[0] == operands[1] || (matches!(first, Op::Get(_)) && first == second);
    let right = match (operator, compiled, right) {
        _ if operator == compiled => right,
        (Mul, Add, _) if is_doubling => constant(2),
        (Sub, Add, Input::Constant(bits)) if number.is_float() => Input::Constant(bits ^ i64::MIN),
        (Sub, Add, Input::Constant(value @ ..0)) => constant(value.wrapping_neg()),
        (Mul, Shl, Input::Constant(shift @ 1..63)) => constant(1 << shift),
        (Div, Shr, Input::Constant(shift @ 1..63)) if !is_signed => constant(1 << shift),
        (Rem, And, Input::Constant(mask @ 1..)) if mask < i64::MAX && mask & (mask + 1) == 0 => {
            constant(mask + 1)
        }
        _ => return None,
    };
    let is_swapped = operator.commutes()
        && constant_side([left, right]).is_some_and(|it| Some(1 - it) == written_side(written));
    let is_signed = is_signed && (operator, compiled) != (Rem, And);
    let inputs = if is_swapped { [right, left] } else { [left, right] };
    Some(Operands { number: Number { is_signed, ..number }, inputs })
}

/// How the node stands for a comparison of the source, if it can.
pub fn comparison(
    function: &Function<'_>,
    node: NodeId,
    (relation, written): (Relation, &[Operand; 2]),
) -> Option<Shape> {
    let opcode = function.opcode(node)?;
    let mut compiled = Relation::of_opcode(opcode)?;
    let Some(mut inputs) = inputs(function, node) else {
        let is_inverted = relation == Relation::Ne;
        return (!relation.is_order()).then_some(Shape::Truth { is_result: true, is_inverted });
    };
    let ty = function.body.nodes[function.body.operands(node)[0]].ty?;
    let number = Number::of(ty, signedness(opcode).unwrap_or(true))?;
    let side = constant_side(inputs).filter(|_| !number.is_float()).zip(written_side(written));
    if side.is_some_and(|(compiled, written)| compiled != written) {
        (inputs, compiled) = ([inputs[1], inputs[0]], compiled.mirrored());
    }
    let is_inverted = match side {
        _ if relation.is_order() != compiled.is_order() => return None,
        _ if !relation.is_order() => relation != compiled,
        Some(_) => relation.is_less() != compiled.is_less(),
        None => relation.is_strict() != compiled.is_strict(),
    };
    let meant = if is_inverted { compiled.negated() } else { compiled };
    match side.map(|(_, side)| (side, inputs[side])) {
        _ if meant == relation => {}
        // The compiler moved the constant by one, as from `x >= 18` to `x > 17`.
        Some((side, Input::Constant(value))) => {
            let is_lower = (meant.is_less() == meant.is_strict()) == (side == 0);
            inputs[side] = Input::Constant(value.wrapping_add(if is_lower { 1 } else { -1 }));
        }
        _ => inputs.reverse(),
    }
    let operands = Operands { number, inputs };
    Some(Shape::Comparison { operands, is_inverted })
}

/// Whether each literal of the source is the constant that the instruction has in its place.
pub fn has_literals(operands: Operands, written: &[Operand; 2]) -> bool {
    let mask = u64::MAX >> (64 - operands.number.bits);
    operands.inputs.iter().zip(written).all(|(input, written)| match (input, written.literal) {
        (_, None) => true,
        (&Input::Constant(bits), Some(literal)) if operands.number.is_float() => {
            f64::from_bits(bits as u64) == literal as f64
        }
        // A narrow constant may have its sign extended, though its type has none.
        (&Input::Constant(value), Some(literal)) => {
            (value ^ literal) as u64 & mask == 0
                || [0x100, 0x1_0000].contains(&literal.wrapping_sub(value))
        }
        (Input::Stack(_), Some(_)) => false,
    })
}

fn inputs(function: &Function<'_>, node: NodeId) -> Option<[Input; 2]> {
    let &[left, right] = function.body.operands(node) else { return None };
    let input =
        |operand, index| function.constant(operand).map_or(Input::Stack(index), Input::Constant);
    Some([input(left, 0), input(right, 1)])
}

/// Which operand is constant, if just one is.
fn constant_side(inputs: [Input; 2]) -> Option<usize> {
    only(inputs.map(|input| matches!(input, Input::Constant(_))))
}

fn written_side(written: &[Operand; 2]) -> Option<usize> {
    only(written.each_ref().map(|operand| operand.is_constant))
}

fn only([left, right]: [bool; 2]) -> Option<usize> {
    (left != right).then_some(right.into())
}
