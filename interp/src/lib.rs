//! Runs tests on one build, or on two side by side.
//!
//! A function is lowered to register [`code`] at its first call. One dispatch loop runs that code,
//! in a [`Solo`] run or in a [`Pair`], which follows each change by labelling the values that it
//! makes different. The [`jobs`] run whole suites and fill reports. Nothing here touches files,
//! threads, the terminal or JavaScript: long work is a future that pauses often, and whoever polls
//! it decides when to go on.
//!
//! Each module uses only those before it: [`sandbox`], `store`, `code`, `exec`, `replay`, `solo`,
//! [`engine`], `pair`, [`jobs`].

mod code;
pub mod engine;
mod exec;
pub mod jobs;
mod pair;
mod replay;
pub mod sandbox;
mod solo;
mod store;

pub use pair::{Comparison, Observer, Pair, Tracking};
pub use ripple_core::{block_on, pause};
pub use sandbox::Limits;
pub use solo::Solo;
