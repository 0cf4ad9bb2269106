//! One build: its module, its functions in the lifted form, and its debug information.
//!
//! This layer never knows of a second build, or of tests.

pub mod component;
pub mod ir;
pub mod module;
pub mod source;
