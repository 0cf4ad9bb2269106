//! What crossed the boundary between a module and JavaScript while a JavaScript suite ran.
//!
//! A recording holds the addresses and the import names of one build, so it replays on that build
//! alone, and a test has one for each build that it was run on. Replaying one recording on both
//! builds was declined: the glue differs between them, and acts on what the module gives it.

mod addresses;
mod event;
mod load;
mod reads;
mod value;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use addresses::{Addresses, Slot};
pub use event::{Event, Place, Target, lasting_name};
pub use load::{EXTENSION, Recordings};
pub use reads::without_terminator;
pub use value::Value;

use crate::wasm::module::Module;

/// The life of one instance.
pub struct Recording {
    /// The [`Module::fingerprint`] of the build.
    pub module: String,
    /// Of the stored text, which tells whether the tests have done anything else since.
    digest: [u8; 32],
    pub events: Vec<Event>,
    /// The tests that used the instance, and the set-up between them, in order.
    pub parts: Vec<Part>,
    addresses: OnceLock<Addresses>,
}

pub struct Part {
    pub name: String,
    pub events: Range<usize>,
}

/// One test on one build. It starts from the state that the parts before its own have left.
#[derive(Clone)]
pub struct RecordedRun {
    pub recording: Arc<Recording>,
    pub part: usize,
}

/// A test's run on each build that it was recorded on. Any other kind of test has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedRuns(Vec<RecordedRun>);

impl Recording {
    /// `module` is the build that was recorded.
    pub fn addresses(&self, module: &Module) -> &Addresses {
        self.addresses.get_or_init(|| Addresses::find(&self.events, module))
    }
}

impl RecordedRuns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn digests(&self) -> impl Iterator<Item = &[u8; 32]> {
        self.0.iter().map(|run| &run.recording.digest)
    }

    pub fn on(&self, module: &Module) -> Option<&RecordedRun> {
        self.0.iter().find(|run| run.recording.module == module.fingerprint())
    }
}

impl PartialEq for RecordedRun {
    fn eq(&self, other: &RecordedRun) -> bool {
        Arc::ptr_eq(&self.recording, &other.recording) && self.part == other.part
    }
}

impl std::fmt::Debug for RecordedRun {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "part {} on {}", self.part, self.recording.module)
    }
}
