//! Finds the unit test that is missing, by varying the arguments in the tests that there are.
//!
//! A [`Template`] is a few statements of a test with holes for arguments, such as `wrap(□, □).len()`.
//! Each build runs the test up to the first hole, and from that state again and again with other
//! values. Arguments are written and results read by their DWARF types. Where the builds differ, the
//! same statements, with the values filled in, are the new test.
//!
//! Calling the edited function itself was declined. It is often private, and much of what its types
//! allow never comes from its callers. Compiling a fuzz target for each test was declined too: it
//! needs the compiler, and a rebuild for every mutant.

mod abi;
mod excerpt;
mod guide;
mod memory;
mod mutate;
mod scope;
mod setting;
mod shrink;
mod sites;
mod syntax;
mod template;
mod trace;
mod value;
mod write;

pub use guide::{Call, CallGuide, Targets};
pub use shrink::shrink;
pub use sites::{Callees, Places};
pub use template::{Input, Template, Templates};
pub use trace::{Stop, Trace, Tracer};
pub use value::Value;
pub use write::{Behaviour, Difference, Quality};

/// A `usize` this close to its largest value is written as a distance from that.
const NEAR_USIZE_MAX: u128 = 1 << 12;
