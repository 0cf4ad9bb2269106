//! How far the effect of each change gets: what a run showed, what it could have shown, the
//! verdicts, and the gates that judge them.

mod accept;
mod check;
mod combine;
pub mod experiment;
mod gate;
pub mod graph;
mod inputs;
pub mod involvement;
mod merge;
mod mutants;
mod rebuild;
pub mod ripple;
pub mod slice;
mod test_binary;
mod verdict;

pub use accept::Accept;
pub use check::{CheckReport, CheckedChange, CheckedTest, End, LeftOut, Mark, Tally};
pub use combine::Combined;
pub use gate::Gate;
pub use inputs::InputExperiment;
pub use merge::{Shard, merge_shards};
pub use mutants::CheckedMutant;
pub use rebuild::{Blends, Doubts};
pub use verdict::Verdict;
