//! Matches the nodes of two paired functions.

use imara_diff::{Algorithm, InternedInput, Interner};

use super::{BodyMatch, Diff, Pairing};
use crate::ir::{Callee, NodeId, Op, VarId};
use crate::module::{FuncId, TypeId};
use crate::{Both, Side};

pub(super) fn compare(diff: &Diff, functions: Both<FuncId>) -> BodyMatch {
    let bodies = Both::from_fn(|side| diff.modules[side].body(functions[side]));
    let nodes: Both<Vec<NodeId>> = bodies.map(|body| body.instructions().collect());
    let tokens = |side: Side| {
        nodes[side].iter().map(move |&node| {
            let node = &bodies[side].nodes[node];
            (token(diff, side, node.op), node.ty)
        })
    };
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(0) };
    input.update_before(tokens(Side::Old));
    input.update_after(tokens(Side::New));
    let edits = imara_diff::Diff::compute(Algorithm::Myers, &input);

    let mut vars = Pairing::<VarId>::default();
    let params = Both::from_fn(|side| diff.modules[side].signature(functions[side]).params.len());
    for index in 0..params.old.max(params.new) as u32 {
        vars.insert(Both::from_fn(|_| VarId::from_u32(index)));
    }
    let kept_old = (0..).zip(&nodes.old).filter(|(index, _)| !edits.is_removed(*index));
    let kept_new = (0..).zip(&nodes.new).filter(|(index, _)| !edits.is_added(*index));
    let mut partners = Pairing::default();
    for ((_, &old), (_, &new)) in kept_old.zip(kept_new) {
        let is_consistent = match (bodies.old.nodes[old].op, bodies.new.nodes[new].op) {
            (Op::Get(old) | Op::Set(old), Op::Get(new) | Op::Set(new)) => {
                vars.insert(Both { old, new })
            }
            _ => true,
        };
        if is_consistent {
            partners.insert(Both { old, new });
        }
    }
    BodyMatch::new(bodies, partners, |_, constants| {
        Both::from_fn(|side| bodies[side].constant(constants[side])).agree()
    })
}

/// An operator without what a rebuild renumbers, and a number that stands for that.
fn token(diff: &Diff, side: Side, op: Op) -> (Op, u64) {
    let identity = |function| match diff.pair_of(side, function).old {
        Some(old) => u64::from(old.as_u32()),
        None => u64::MAX - u64::from(function.as_u32()),
    };
    let signature = |ty| diff.modules[side].signatures[ty].identity;
    let (any_var, any_function, any_type) =
        (VarId::from_u32(0), FuncId::from_u32(0), TypeId::from_u32(0));
    match op {
        Op::Get(_) => (Op::Get(any_var), 0),
        Op::Set(_) => (Op::Set(any_var), 0),
        Op::RefFunc(function) => (Op::RefFunc(any_function), identity(function)),
        Op::Call { callee, tail } => {
            let (callee, number) = match callee {
                Callee::Direct(function) => (Callee::Direct(any_function), identity(function)),
                Callee::Table(table, ty) => (Callee::Table(table, any_type), signature(ty)),
                Callee::Reference(ty) => (Callee::Reference(any_type), signature(ty)),
            };
            (Op::Call { callee, tail }, number)
        }
        _ => (op, 0),
    }
}
