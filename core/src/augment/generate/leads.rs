//! The tests that reach one change without revealing it, and how promising each is.

use rustc_hash::FxHashSet;

use super::random::Random;
use crate::propagation::Verdict;
use crate::propagation::ripple::{Flow, Infection, Ripple, Value};
use crate::wasm::module::Type;

/// The best of this many random leads is mutated. More would starve all but a few.
const RIVALS: usize = 2;
/// While some leads infect, one choice in this many is still among those that do not.
const NOT_INFECTING: u32 = 6;

#[derive(Default)]
pub struct Leads {
    executing: Vec<Lead>,
    infecting: Vec<Lead>,
    /// The dependences that have carried an infection, each with how far apart its values have been.
    met: FxHashSet<(Flow, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lead {
    distance: u32,
    /// The position in the corpus, so that later tests win ties.
    index: usize,
}

impl Leads {
    /// Keeps a test that is new in itself or in what it infects, and says whether it did.
    pub fn offer(&mut self, index: usize, ripple: &Ripple, is_new: bool) -> bool {
        let known = self.met.len();
        self.met.extend(ripple.infections.iter().map(|it| (it.flow, magnitude(it))));
        let is_kept = is_new || self.met.len() > known || ripple.verdict > self.verdict();
        if is_kept {
            let distance = ripple.frontier().map_or(0, |(_, distance, _)| distance);
            let infects = ripple.verdict == Verdict::Infected;
            let leads = if infects { &mut self.infecting } else { &mut self.executing };
            leads.push(Lead { distance, index });
        }
        is_kept
    }

    /// Gives a position in the corpus, and whether that test infects.
    pub fn choose(&self, random: &mut Random) -> Option<(usize, bool)> {
        let infects = !self.infecting.is_empty()
            && (self.executing.is_empty() || !random.one_in(NOT_INFECTING));
        let leads = if infects { &self.infecting } else { &self.executing };
        Some(((0..RIVALS).filter_map(|_| random.pick(leads)).max()?.index, infects))
    }

    pub fn best(&self) -> Option<usize> {
        Some(self.infecting.iter().max().or(self.executing.first())?.index)
    }

    pub fn verdict(&self) -> Verdict {
        match (self.infecting.is_empty(), self.executing.is_empty()) {
            (false, _) => Verdict::Infected,
            (true, false) => Verdict::Executed,
            (true, true) => Verdict::Unreached,
        }
    }
}

/// Rounding hides a small difference between floats, so a larger one is progress.
fn magnitude(infection: &Infection) -> u32 {
    match (infection.values.old, infection.values.new) {
        (
            Some(Value::Number { bits: old, ty: Type::F32 | Type::F64 }),
            Some(Value::Number { bits: new, .. }),
        ) => old.abs_diff(new).leading_zeros() / 2,
        _ => 0,
    }
}
