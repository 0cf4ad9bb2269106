//! The tests that reach one change without revealing it, and how promising each is.

use rustc_hash::FxHashSet;

use super::random::Random;
use crate::propagation::Verdict;
use crate::propagation::ripple::{Flow, Infection, Ripple, Value};
use crate::wasm::module::Type;

/// The best of this many random tests is mutated. With more, the same few would always win.
const TOURNAMENT_SIZE: usize = 2;
/// While some tests infect, one choice in this many is still among those that do not.
const NON_INFECTING_ODDS: u32 = 6;

#[derive(Default)]
pub struct Parents {
    executing: Vec<Parent>,
    infecting: Vec<Parent>,
    /// The dependences that have carried an infection, each with how far apart its values have been.
    met: FxHashSet<(Flow, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Parent {
    distance: u32,
    /// The position in the corpus, so that later tests win ties.
    index: usize,
}

impl Parents {
    /// Keeps a test that is new in itself or in what it infects, and says whether it did.
    pub fn offer(&mut self, index: usize, ripple: &Ripple, is_new: bool) -> bool {
        let known = self.met.len();
        self.met.extend(ripple.infections.iter().map(|it| (it.flow, magnitude(it))));
        let is_kept = is_new || self.met.len() > known || ripple.verdict > self.verdict();
        if is_kept {
            let distance = ripple.frontier().map_or(0, |(_, distance, _)| distance);
            let infects = ripple.verdict == Verdict::Infected;
            let parents = if infects { &mut self.infecting } else { &mut self.executing };
            parents.push(Parent { distance, index });
        }
        is_kept
    }

    /// Gives a position in the corpus, and whether that test infects.
    pub fn choose(&self, random: &mut Random) -> Option<(usize, bool)> {
        let infects = !self.infecting.is_empty()
            && (self.executing.is_empty() || !random.one_in(NON_INFECTING_ODDS));
        let parents = if infects { &self.infecting } else { &self.executing };
        Some(((0..TOURNAMENT_SIZE).filter_map(|_| random.pick(parents)).max()?.index, infects))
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
