//! What wasm-ripple knows about a pair of builds without running them.
//!
//! A [`module::Module`] is lifted to [`ir`], placed in its [`source`], and compared with another
//! build by [`matching`]. Nothing here executes code or touches files, threads or JavaScript.

pub mod coverage;
pub mod criteria;
mod digest;
pub mod generate;
pub mod harness;
pub mod ir;
pub mod matching;
pub mod module;
pub mod outputs;
mod pause;
pub mod prediction;
pub mod probes;
pub mod recording;
pub mod report;
pub mod ripple;
pub mod selection;
mod side;
pub mod site;
pub mod slice;
pub mod source;
pub mod study;
pub mod suite;

pub use digest::digest_of;
pub use pause::{block_on, pause};
pub use side::{Both, Side};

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
