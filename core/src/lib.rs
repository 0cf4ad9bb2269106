//! What wasm-ripple knows about a pair of builds without running them.
//!
//! The modules are layers, and each uses only those before it: [`wasm`], [`suite`], [`diff`],
//! [`instrument`], [`propagation`], [`selection`], [`augment`], [`report`]. Nothing here executes
//! code or touches files, threads or JavaScript.

pub mod augment;
pub mod diff;
mod digest;
pub mod instrument;
mod pause;
pub mod propagation;
pub mod report;
pub mod selection;
mod side;
pub mod suite;
pub mod wasm;

pub use digest::digest_of;
pub use pause::{block_on, pause};
pub use side::{Both, Side};

/// The `formatVersion` of every JSON document.
pub const FORMAT_VERSION: u32 = 1;

/// A number with its noun: "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Declares `u32` index types, so that mixing up two kinds of index fails to compile.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        ::cranelift_entity::entity_impl!($name, stringify!($name));
    )*};
}
