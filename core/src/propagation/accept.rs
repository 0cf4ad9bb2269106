//! Changes and mutants that the user exempts from every gate.

use std::path::Path;

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::CheckReport;
use crate::diff::{Change, Place};
use crate::instrument::mutant::Mutant;

/// Picks out the changes and mutants that have everything it names.
#[derive(Clone, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(deny_unknown_fields)]
pub struct Accept {
    /// The end of the path, in whole parts.
    #[cfg_attr(feature = "typescript", tsify(optional))]
    file: Option<String>,
    #[cfg_attr(feature = "typescript", tsify(optional))]
    line: Option<u32>,
    #[cfg_attr(feature = "typescript", tsify(optional))]
    function: Option<String>,
    #[cfg_attr(feature = "typescript", tsify(optional))]
    name: Option<String>,
    /// A mutant's id or description. With this, the entry accepts no change.
    #[cfg_attr(feature = "typescript", tsify(optional))]
    mutant: Option<String>,
    reason: String,
}

impl Accept {
    /// Refuses an entry that gives no reason, or that would match every change.
    pub fn validate(&self) -> Result<(), &'static str> {
        let is_blank = |it: &&Option<String>| it.as_ref().is_none_or(String::is_empty);
        if self.reason.trim().is_empty() {
            Err("an accepted change needs a `reason`")
        } else if [&self.file, &self.function, &self.name, &self.mutant].iter().all(is_blank) {
            Err("an accepted change needs a `file`, `function` or `name`")
        } else {
            Ok(())
        }
    }

    /// Gives the reason to each change and surviving mutant that matches, and says whether any did.
    pub fn apply(&self, report: &mut CheckReport) -> bool {
        let (mut has_matched, mut changes) = (false, FxHashSet::default());
        for checked in report.changes.iter_mut().filter(|it| self.matches(&it.change)) {
            checked.accepted.get_or_insert_with(|| self.reason.clone());
            changes.insert(&checked.change.id);
            has_matched = true;
        }
        for checked in report.mutants.iter_mut().flatten() {
            // A mutant that only undoes a change has that change's id.
            let is_meant =
                changes.contains(&checked.mutant.id) || self.matches_mutant(&checked.mutant);
            if !checked.is_caught() && is_meant {
                checked.accepted.get_or_insert_with(|| self.reason.clone());
                has_matched = true;
            }
        }
        has_matched || (self.mutant.is_some() && report.mutants.is_none())
    }

    pub fn matches(&self, change: &Change) -> bool {
        self.mutant.is_none()
            && self.matches_place(&change.place)
            && (self.name.is_none() || self.name == change.name)
    }

    fn matches_mutant(&self, mutant: &Mutant) -> bool {
        let is_meant = |named: &String| [&mutant.id, &mutant.description].contains(&named);
        self.name.is_none()
            && self.matches_place(&mutant.place)
            && self.mutant.as_ref().is_none_or(is_meant)
    }

    fn matches_place(&self, place: &Place) -> bool {
        let path = Path::new(place.file.as_deref().unwrap_or_default());
        // A function that no build has is known by its own name alone, without its path.
        let is_function = |named: &String| {
            let path = place.function.as_ref().and_then(|it| it.strip_suffix(named));
            path.is_some_and(|it| it.is_empty() || it.ends_with([':', '.']))
        };
        self.file.as_ref().is_none_or(|file| path.ends_with(file.trim_start_matches("./")))
            && (self.line.is_none() || self.line == place.line)
            && self.function.as_ref().is_none_or(is_function)
    }
}
