//! The source diff.

mod file_diff;

pub use file_diff::{Account, AccountedHunk, FileDiff};
