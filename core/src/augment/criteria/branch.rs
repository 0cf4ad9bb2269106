//! The ways out of conditional jumps.

use crate::Side;
use crate::diff::Diff;
use crate::wasm::ir::{NodeId, Op};
use crate::wasm::module::FuncId;

/// One way out of a conditional jump. What both builds have is named as the new build names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Branch {
    pub side: Side,
    pub function: FuncId,
    pub jump: NodeId,
    /// Nothing where the jump is not taken.
    pub target: Option<NodeId>,
}

/// A conditional jump as its own build numbers it, and the name of each way out by its target.
pub struct Fork {
    pub jump: NodeId,
    pub ways: Vec<(Option<NodeId>, Branch)>,
}

impl Fork {
    pub fn all_in(diff: &Diff, side: Side, function: FuncId) -> Vec<Fork> {
        let body = diff.modules[side].body(function);
        let pair = diff.pair_of(side, function).transpose().filter(|_| side == Side::Old);
        let matched = pair.map(|pair| (pair.new, diff.body_match(pair)));
        let name = |jump, target: Option<NodeId>| {
            let as_new = matched.as_ref().and_then(|(function, matched)| {
                let partner = |node| matched.nodes.partner(Side::Old, node);
                let (jump, target) = (partner(jump)?, target.and_then(partner));
                Some(Branch { side: Side::New, function: *function, jump, target })
            });
            as_new.unwrap_or(Branch { side, function, jump, target })
        };
        let forks = body.nodes.iter().filter_map(|(jump, node)| {
            let mut targets: Vec<_> = body.targets(jump).iter().copied().map(Some).collect();
            match node.op {
                Op::JumpIf | Op::JumpUnless => targets.push(None),
                Op::Switch => {}
                _ => return None,
            }
            targets.sort_unstable();
            targets.dedup();
            let ways = targets.into_iter().map(|target| (target, name(jump, target))).collect();
            Some(Fork { jump, ways })
        });
        forks.collect()
    }
}
