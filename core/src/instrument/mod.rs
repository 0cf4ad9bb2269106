//! Rewrites a module so that running it answers a question.
//!
//! The result is an ordinary module, which either engine runs. This layer never runs one.

pub mod breakpoints;
pub mod mutant;
pub mod probes;
mod splice;
pub mod variant;

/// A variant exports a function of this name, which takes the number of a patch and turns it on.
pub const SWITCH_EXPORT: &str = "ripple:switch";
