//! Mutants: small slips in own code, which a good suite would catch.
//!
//! The slips are found in the [`source`] text, so that each is something the author wrote, and are
//! then bound to the instructions that the text was compiled to. One module, the
//! [`Schema`], holds them all behind a switch (Untch, Offutt and Harrold, 1993). In another mode it
//! runs a test unchanged and notes which mutants would have computed another value, so that only
//! those need a run of their own (Just, Ernst and Fraser, 2014).
//!
//! Mutating every instruction of own code was declined: most are the compiler's, and their mutants
//! are nothing that an author could act on.

mod advice;
mod binding;
mod description;
mod edited_literals;
mod emit;
mod find;
mod hook;
mod operators;
mod schema;
mod slips;
mod source;

use std::ops::Range;
use std::sync::Arc;

pub use self::description::{Mutant, MutantKind};
pub use self::edited_literals::EditedLiterals;
pub use self::find::{Edited, Scope, is_test_file};
use self::hook::{Effect, Hook};
pub use self::schema::{Observation, Samples, Schema};
pub(crate) use self::source::{Code, Span};
use crate::wasm::module::Module;

/// The mutants of one module. Each is known by its position.
pub struct Mutants {
    module: Arc<Module>,
    points: Vec<Point>,
    entries: Vec<Entry>,
    /// Where the mutants are coarser than usual, and why.
    pub notes: Vec<String>,
}

/// One construct of the source, whose mutants share their hooks.
struct Point {
    /// Empty for a function that the linker left out.
    hooks: Vec<Hook>,
    /// What to call each operand. Nothing for a constant.
    names: [Option<String>; 2],
    mutants: Range<usize>,
}

struct Entry {
    mutant: Mutant,
    effect: Effect,
    point: usize,
}

impl Mutants {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Mutant> {
        self.entries.iter().map(|entry| &entry.mutant)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Mutant) -> bool) {
        let mut entries = std::mem::take(&mut self.entries).into_iter();
        for point in std::mem::take(&mut self.points) {
            let own = entries.by_ref().take(point.mutants.len()).filter(|it| is_kept(&it.mutant));
            self.add(point, own.map(|it| (it.mutant, it.effect)));
        }
    }

    fn add(&mut self, point: Point, mutants: impl IntoIterator<Item = (Mutant, Effect)>) {
        let (start, position) = (self.entries.len(), self.points.len());
        self.entries.extend(mutants.into_iter().map(|(mutant, effect)| Entry {
            mutant,
            effect,
            point: position,
        }));
        let mutants = start..self.entries.len();
        self.points.extend((!mutants.is_empty()).then_some(Point { mutants, ..point }));
    }

    pub fn get(&self, mutant: usize) -> &Mutant {
        &self.entries[mutant].mutant
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }
}
