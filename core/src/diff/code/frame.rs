//! Which slots of a function's frame a rebuild only moved.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::Functions;
use crate::diff::votes::{Votes, shift};
use crate::diff::{Evidence, Pairing};
use crate::wasm::ir::{Frame, NodeId, Op};
use crate::wasm::source::Locals;
use crate::{Both, Side};

#[derive(Default)]
struct Usage {
    loaded: FxHashSet<u32>,
    stored: FxHashSet<u32>,
    /// A slot at or above this one may be part of something that is reached through a pointer.
    lowest_escaping: u32,
}

impl Usage {
    fn of(frame: Frame<'_>) -> Usage {
        let mut usage = Usage { lowest_escaping: u32::MAX, ..Usage::default() };
        for (id, node) in &frame.body.nodes {
            match (frame.slot(id), node.op) {
                (Some(slot), Op::Load { .. }) => drop(usage.loaded.insert(slot)),
                (Some(slot), Op::Store(_)) => drop(usage.stored.insert(slot)),
                (Some(slot), _) => usage.lowest_escaping = usage.lowest_escaping.min(slot),
                (None, _) => {}
            }
            if frame.passes_base(id) {
                usage.lowest_escaping = 0;
            }
        }
        usage
    }
}

/// The pairs of offsets that are one slot. Any other pair is an edit to another variable or
/// element.
pub(super) fn same_slots(frames: Both<Frame<'_>>, nodes: &Pairing<NodeId>) -> FxHashSet<Both<u32>> {
    let mut votes = Votes::default();
    for pair in nodes.iter() {
        let slots = Both::from_fn(|side| frames[side].slot(pair[side])).transpose();
        slots.into_iter().for_each(|slots| votes.add(slots));
        if Side::BOTH.into_iter().all(|side| frames[side].passes_base(pair[side])) {
            votes.fix(Both::default());
        }
    }
    let sizes = frames.map(|frame| frame.size);
    votes.fix(sizes);
    let mut winners = votes.winners();
    winners.retain(|pair| Both::from_fn(|side| pair[side] < sizes[side]).agree());
    if winners.iter().all(Both::agree) {
        return winners.into_iter().collect();
    }

    let usage = frames.map(Usage::of);
    let is_variable = |pair: Both<u32>| {
        let is_read_back = |side: Side| {
            usage[side].loaded.contains(&pair[side]) && usage[side].stored.contains(&pair[side])
        };
        Side::BOTH.into_iter().all(is_read_back)
    };
    let is_private =
        |pair: Both<u32>| Side::BOTH.into_iter().all(|it| pair[it] < usage[it].lowest_escaping);
    let known: Both<FxHashSet<u32>> =
        Both::from_fn(|side| winners.iter().map(|it| it[side]).collect());
    let has_own_slot = |side: Side| {
        let lone = frames[side].body.nodes.keys().filter(|&it| nodes.partner(side, it).is_none());
        lone.filter_map(|node| frames[side].slot(node)).any(|slot| !known[side].contains(&slot))
    };
    if !sizes.agree() || Side::BOTH.into_iter().any(has_own_slot) {
        let strays = votes.strays(&winners);
        winners
            .retain(|pair| !strays.contains(pair) || is_variable(*pair) || votes.count(*pair) > 1);
    } else {
        let is_shuffle = known.agree();
        winners.retain(|&pair| {
            pair.agree() || (is_variable(pair) && (is_shuffle || is_private(pair)))
        });
    }
    winners.into_iter().collect()
}

/// Judges the slots that moved. Only whole objects may: whoever is given an object's address counts
/// on the places of its parts.
pub(super) struct Renaming<'a> {
    functions: &'a Functions<'a>,
    frames: Both<Frame<'a>>,
    lowest_escaping: Both<u32>,
    /// Whether all the slots moved alike, or no pointer leads to any.
    is_harmless: bool,
    locals: OnceCell<Both<Locals>>,
}

impl<'a> Renaming<'a> {
    pub fn new(
        functions: &'a Functions<'a>,
        frames: Both<Frame<'a>>,
        slots: &FxHashSet<Both<u32>>,
    ) -> Renaming<'a> {
        let lowest_escaping = frames.map(|frame| Usage::of(frame).lowest_escaping);
        let is_private = |side: Side| lowest_escaping[side] >= frames[side].size;
        let shifts = FxHashSet::from_iter(slots.iter().map(|&pair| shift(pair)));
        let is_harmless = shifts.len() <= 1 || Side::BOTH.into_iter().all(is_private);
        Renaming { functions, frames, lowest_escaping, is_harmless, locals: OnceCell::new() }
    }

    /// For two partners that use a slot. Gives nothing if they use different parts of one variable.
    pub fn judge(&self, nodes: Both<NodeId>) -> Option<Evidence> {
        let slots = Both::from_fn(|side| self.frames[side].slot(nodes[side])).transpose()?;
        if slots.agree() || self.is_harmless {
            return Some(Evidence::Proven);
        }
        let Functions { builds, ids, bodies, .. } = self.functions;
        let locals =
            self.locals.get_or_init(|| Both::from_fn(|it| Locals::of(builds.modules[it], ids[it])));
        let variables = Both::from_fn(|side| {
            locals[side].in_frame(slots[side].into(), bodies[side].nodes[nodes[side]].offset.into())
        });
        let Some(variables) = variables.transpose().filter(|it| it.old.0 == it.new.0) else {
            return Some(Evidence::Guessed);
        };
        let is_private = |side: Side| variables[side].1.end < self.lowest_escaping[side].into();
        let parts = Both::from_fn(|side| i64::from(slots[side]) - variables[side].1.start);
        (parts.agree() || Side::BOTH.into_iter().all(is_private)).then_some(Evidence::Proven)
    }
}
