//! The report of a check, in the formats that CI systems read.

mod annotations;
mod commands;
mod junit;
mod lcov;
mod markdown;
mod stryker;

use std::path::Path;

use ripple_core::Side;
use ripple_core::diff::Place;
use ripple_core::propagation::{CheckReport, CheckedChange, CheckedMutant, Gate};

pub use annotations::annotations;
pub use commands::without_ci_commands;
pub use junit::junit;
pub use lcov::lcov;
pub use markdown::markdown;
pub use stryker::stryker;

use super::Sources;

const INTERRUPTED: &str = "the run was interrupted, so this report is partial";

pub struct Findings<'a> {
    pub report: &'a CheckReport,
    pub gate: Gate,
    pub sources: &'a Sources<'a>,
    /// Paths below this are shown relative to it.
    pub folder: &'a Path,
    /// The repository's. GitHub places an annotation by its path from there.
    pub root: &'a Path,
}

impl Findings<'_> {
    /// Nothing, for a change that is in no file or function.
    fn location(&self, place: &Place) -> Option<String> {
        let Some((file, line)) = place.file.as_deref().zip(place.line) else {
            return place.function.as_ref().map(|_| place.to_string());
        };
        let file = Path::new(file).strip_prefix(self.folder).unwrap_or(Path::new(file));
        let side = if place.side == Side::Old { " (old)" } else { "" };
        Some(format!("{}:{line}{side}", file.display()))
    }

    /// What became of a mutant, in a sentence or two.
    fn fate(&self, checked: &CheckedMutant) -> String {
        let caught = checked.witness.as_ref().map(|witness| format!("caught by `{witness}`"));
        let end = checked.end.as_ref().and_then(|end| {
            Some(format!("its effect ends at {}, where {}", self.location(&end.place)?, end.cause))
        });
        let accepted = checked.accepted.as_ref().map(|reason| format!("accepted: {reason}"));
        Vec::from_iter([checked.advice.clone().or(caught), end, accepted].into_iter().flatten())
            .join("; ")
    }

    /// How far the tests carry a change, in a sentence or two.
    fn outcome(&self, change: &CheckedChange) -> String {
        super::changes::outcome(change, |place| self.location(place))
    }
}

/// The file and line of a place that today's source has.
fn current_line(place: &Place) -> Option<(&str, u32)> {
    place.file.as_deref().zip(place.line).filter(|_| place.side == Side::New)
}
