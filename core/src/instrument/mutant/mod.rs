//! Mutants: small slips in own code, which a good suite would catch.

mod description;

pub use description::{Mutant, MutantKind};
