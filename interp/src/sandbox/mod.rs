//! What surrounds a module during a test, the same on every engine: the calls that the test makes,
//! WASI and other imports, and the limits.

mod driver;
mod effects;
mod guest;
mod javascript;
mod limits;
mod objects;
mod script;
mod wasi;
mod wit;

pub use driver::{Executor, play};
pub(crate) use effects::{Content, Read, Write};
pub use effects::{Effects, Space, Span};
pub use guest::{Guest, GuestMemory, NoMemory, ProbedMemory};
pub use limits::{LONG_RUNAWAY_STEPS, Limits, RUNAWAY_STEPS, runaway_limit};
pub use objects::{Header, Kind, Objects, Origin, Reference};
pub use script::{Invocation, Script};
pub use wasi::{Channel, World, check_imports};
pub(crate) use wasi::{REQUEST_VALUES, pointer_params};
