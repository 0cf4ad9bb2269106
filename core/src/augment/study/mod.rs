//! Compares the criteria by the method of Santelices and Harrold's section V.

mod report;
mod suites;
mod summary;

pub use report::{
    DetectabilityClass, EqualSize, Score, StrategyResult, StudiedVersion, StudyReport, TTest,
};
pub use suites::Pool;

/// How many random suites are built for each strategy.
pub const SUITES: usize = 100;
