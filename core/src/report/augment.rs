//! The answers of `augment`, and of offering one test at a time.

use serde::{Deserialize, Serialize};

use super::{Generation, UnitTest, Unrevealed};
use crate::augment::criteria::{Criterion, Progress, Showing};
use crate::diff::Change;
use crate::diff::edits::Accounts;
use crate::propagation::{CheckReport, CheckedMutant, CheckedTest, Verdict};
use crate::suite::Test;
use crate::suite::outputs::Outputs;
use crate::{Both, FORMAT_VERSION};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct AugmentReport {
    pub format_version: u32,
    pub changes: Vec<Change>,
    /// With the suite alone.
    pub before: Progress,
    /// With the added tests too.
    pub after: Progress,
    /// Those that show a change in a new way come first.
    pub added: Vec<AddedTest>,
    /// What a search finds for a test binary, in place of `added`.
    #[serde(default)]
    pub unit_tests: Vec<UnitTest>,
    /// The mutants that survive the suite. One that a new test catches has that test for its witness.
    #[serde(default)]
    pub mutants: Vec<CheckedMutant>,
    pub candidates: u32,
    /// How many candidates reveal a change.
    pub revealing: u32,
    /// How many candidates that were left out would add a further requirement.
    pub remaining: u32,
    /// The tests in which both builds were cut short. None of them is added.
    pub incomplete: Vec<String>,
    /// Null unless the candidates were generated.
    pub generation: Option<Generation>,
    pub notes: Vec<String>,
    /// Some tests were not run.
    pub interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct AddedTest {
    /// As it is written out, under a name that the suite does not have.
    pub test: Test,
    /// The ids of the changes that it reveals.
    pub reveals: Vec<String>,
    /// Those that it seems to reveal, where no experiment could say.
    #[serde(default)]
    pub unconfirmed: Vec<String>,
    /// The id of the mutant that it catches. The old outputs are then the mutant's.
    #[serde(default)]
    pub catches: Option<String>,
    /// The ways in which it is the first to show a change.
    pub shows: Vec<Showing>,
    /// How many requirements it is the first to meet.
    pub adds: u32,
    pub outputs: Both<Outputs>,
}

/// What one more test did for a suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub test: CheckedTest,
    /// How many requirements it is the first to meet.
    pub adds: u32,
    pub outputs: Both<Outputs>,
    pub progress: Progress,
}

impl AugmentReport {
    /// What is left to find after a check, with nothing found yet.
    pub fn after_check(checked: &CheckReport, seed: u32) -> AugmentReport {
        let open = checked
            .changes
            .iter()
            .filter(|it| it.verdict < Verdict::Revealed && it.accepted.is_none());
        let unrevealed =
            open.map(|it| Unrevealed { change: it.change.id.clone(), verdict: it.verdict });
        let reached =
            checked.changes.iter().filter(|it| it.verdict > Verdict::Unreached).count() as u32;
        let progress = Progress {
            criterion: Criterion::Random,
            distance: None,
            requirements: reached,
            covered: reached,
            total: Some(checked.changes.len() as u32),
            open: Vec::new(),
        };
        // Those that `check` shows come first.
        let shown = checked.survivors();
        let others = checked.mutants().iter().filter(|it| it.is_open() && !shown.contains(it));
        let (added, unit_tests, candidates, revealing, remaining, incomplete) = Default::default();
        AugmentReport {
            format_version: FORMAT_VERSION,
            changes: checked.changes.iter().map(|it| it.change.clone()).collect(),
            before: progress.clone(),
            after: progress,
            mutants: shown.iter().copied().chain(others).cloned().collect(),
            generation: Some(Generation {
                seed,
                runs: 0,
                unrevealed: unrevealed.collect(),
                interrupted: false,
            }),
            notes: checked.notes.clone(),
            interrupted: checked.interrupted,
            added,
            unit_tests,
            candidates,
            revealing,
            remaining,
            incomplete,
        }
    }

    /// How many candidates the search has tried.
    pub fn runs(&self) -> u32 {
        self.generation.as_ref().map_or(0, |it| it.runs)
    }

    pub fn add_runs(&mut self, runs: u32, is_interrupted: bool) {
        if let Some(generation) = &mut self.generation {
            generation.runs += runs;
            generation.interrupted |= is_interrupted;
        }
    }

    /// Notes how far the search took a change.
    pub fn raise(&mut self, change: &str, verdict: Verdict) {
        let Some(Generation { unrevealed, .. }) = &mut self.generation else { return };
        for open in unrevealed.iter_mut().filter(|it| it.change == change) {
            let is_first_reached = u32::from(open.verdict == Verdict::Unreached);
            self.after.covered += is_first_reached;
            self.after.requirements += is_first_reached;
            open.verdict = open.verdict.max(verdict);
        }
        unrevealed.retain(|it| it.verdict < Verdict::Revealed);
    }

    /// An edit with no code of its own is revealed once the change that it was compiled into is.
    pub fn follow_hosts(&mut self, accounts: &Accounts) {
        for listed in &accounts.changes {
            let mut tests = self.unit_tests.iter().filter(|it| it.code.is_some());
            if tests.any(|it| it.reveals.contains(&listed.judged_as)) {
                self.raise(&listed.change.id, Verdict::Revealed);
            }
        }
    }

    /// Notes that a new test catches a mutant.
    pub fn catch(&mut self, mutant: &str, test: &str) {
        for checked in self.mutants.iter_mut().filter(|it| it.mutant.id == mutant) {
            (checked.verdict, checked.witness) = (Verdict::Revealed, Some(test.to_owned()));
            (checked.advice, checked.end) = (None, None);
        }
    }

    pub fn is_incomplete(&self) -> bool {
        let was_search_stopped = self.generation.as_ref().is_some_and(|it| it.interrupted);
        self.interrupted || was_search_stopped || !self.incomplete.is_empty()
    }

    /// The added tests as a suite, or else the code of the unit tests.
    pub fn to_file(&self) -> String {
        let line =
            |added: &AddedTest| serde_json::to_string(&added.test).expect("it is plain data");
        let code = Vec::from_iter(self.unit_tests.iter().filter_map(|it| it.code.as_deref()));
        self.added.iter().map(|added| line(added) + "\n").chain([code.join("\n")]).collect()
    }
}
