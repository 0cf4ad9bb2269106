//! Changes that the user exempts from every gate.

use std::path::Path;

use serde::Deserialize;

use super::CheckReport;
use crate::diff::Change;

/// Picks out the changes that have everything it names.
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
    reason: String,
}

impl Accept {
    /// Refuses an entry that gives no reason, or that would match every change.
    pub fn validate(&self) -> Result<(), &'static str> {
        let is_blank = |it: &&Option<String>| it.as_ref().is_none_or(String::is_empty);
        if self.reason.trim().is_empty() {
            Err("an accepted change needs a `reason`")
        } else if [&self.file, &self.function, &self.name].iter().all(is_blank) {
            Err("an accepted change needs a `file`, `function` or `name`")
        } else {
            Ok(())
        }
    }

    /// Gives the reason to each change that matches, and says whether any did.
    pub fn apply(&self, report: &mut CheckReport) -> bool {
        let mut has_matched = false;
        for checked in report.changes.iter_mut().filter(|it| self.matches(&it.change)) {
            checked.accepted.get_or_insert_with(|| self.reason.clone());
            has_matched = true;
        }
        has_matched
    }

    fn matches(&self, change: &Change) -> bool {
        let place = &change.place;
        let path = Path::new(place.file.as_deref().unwrap_or_default());
        self.file.as_ref().is_none_or(|file| path.ends_with(file.trim_start_matches("./")))
            && (self.line.is_none() || self.line == place.line)
            && (self.function.is_none() || self.function == place.function)
            && (self.name.is_none() || self.name == change.name)
    }
}
