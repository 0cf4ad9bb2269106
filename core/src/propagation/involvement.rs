//! What labels and probes say of a test whose outputs differ, and what experiments then make of it.

use super::experiment::{Causes, Changes};
use super::ripple::{Evidence, Infection, Ripple, Value};
use super::{Mark, Verdict};
use crate::diff::{Diff, Switches};
use crate::{Both, Side};

pub struct Involvement {
    reached: Changes,
    pub infecting: Changes,
    /// The changes whose labels reached a differing output.
    pub labelled: Changes,
    /// The changes that might be causes: when undone (old), and when made (new).
    met_by: Both<Changes>,
    /// Tracking stopped early, and a suspect may be what alters the output.
    may_hide_suspect: bool,
    has_suspects: bool,
}

impl Involvement {
    /// `one_sided` comes from [`Diff::one_sided_changes`]. A build can pass the place of code that it
    /// lacks, and no probe or label shows that.
    pub fn new(
        diff: &Diff,
        one_sided: &Both<Changes>,
        ripples: &[Ripple],
        is_partial: bool,
    ) -> Self {
        let at_least = |verdict| -> Changes {
            ripples.iter().filter(|it| it.verdict >= verdict).map(|it| it.change).collect()
        };
        let [reached, infecting, labelled] =
            [Verdict::Executed, Verdict::Infected, Verdict::Revealed].map(at_least);
        let maybe_run = if is_partial { diff.changes.keys().collect() } else { reached.clone() };
        let met_by = one_sided.as_ref().map(|only_there| &maybe_run | only_there);
        let has_suspects = !diff.suspects.is_empty();
        let may_hide_suspect = has_suspects && ripples.iter().any(|it| it.is_partial);
        Involvement { reached, infecting, labelled, met_by, may_hide_suspect, has_suspects }
    }

    pub fn met(&self) -> Changes {
        &self.met_by.old | &self.met_by.new
    }

    pub fn unlabelled(&self) -> Both<Changes> {
        self.met_by.as_ref().map(|met| met - &self.labelled)
    }

    /// Whether there is more than one possible cause. No change may take the credit for a suspect, or
    /// excuse one by being accepted.
    pub fn needs_experiments(&self, accepted: &Changes) -> bool {
        let met = self.met();
        let may_excuse_suspect = self.has_suspects && !met.is_disjoint(accepted);
        let is_plain = met.len() == 1 && met == self.labelled;
        !met.is_empty() && (!is_plain || self.may_hide_suspect || may_excuse_suspect)
    }

    /// For a test on which experiments found no cause. Its outputs differ for some reason, and if only
    /// one change can be that reason, it is.
    pub fn fall_back(&self, causes: &mut Causes, circumstances: Circumstances) {
        let Circumstances { mark, has_edited_tests, has_variant } = circumstances;
        let is_lost = self.labelled.is_empty() && mark.is_none() && !has_edited_tests;
        let likely = if is_lost { &self.reached } else { &self.labelled };
        if likely.len() == 1 && !(self.may_hide_suspect && has_variant) {
            causes.confirmed.clone_from(likely);
        } else {
            causes.untried.clone_from(likely);
        }
    }
}

/// What else may explain a difference that no experiment did.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub mark: Option<Mark>,
    pub has_edited_tests: bool,
    /// A variant that finds no cause shows that the changes are not all that differs.
    pub has_variant: bool,
}

impl Causes {
    /// Leaves `revealed` on these alone. `switches` are those that the experiments used, if any ran.
    pub fn apply(&self, switches: Option<&Switches>, ripples: &mut Vec<Ripple>) {
        for &change in &self.confirmed {
            if let Err(position) = ripples.binary_search_by_key(&change, |it| it.change) {
                ripples.insert(position, Ripple::new(change, Verdict::Executed));
            }
        }
        for ripple in ripples {
            if self.confirmed.contains(&ripple.change) {
                let together = switches.map(|it| it.undone_with(ripple.change));
                ripple.verdict = Verdict::Revealed;
                ripple.evidence = Evidence::Confirmed { undone_with: together.unwrap_or_default() };
            } else if self.untried.contains(&ripple.change) {
                (ripple.verdict, ripple.evidence) = (Verdict::Revealed, Evidence::Unconfirmed);
            } else if ripple.verdict == Verdict::Revealed {
                refute(ripple);
            }
        }
    }
}

/// A label that reaches an output is noted as an infection of the change's own line, with no values.
/// The experiment has refuted that too.
fn refute(ripple: &mut Ripple) {
    let is_seen = |it: &Infection| {
        it.flow.from.is_some() || it.values.iter().any(|(_, it)| *it != Value::Opaque)
    };
    let has_infected = ripple.infections.iter().any(is_seen);
    if !has_infected {
        (ripple.infections, ripple.trail) = Default::default();
    }
    ripple.verdict = if has_infected { Verdict::Infected } else { Verdict::Executed };
    ripple.evidence = Evidence::Refuted;
}

impl Diff {
    /// The changes that only delete code from a function (old), and those that only add some (new).
    pub fn one_sided_changes(&self) -> Both<Changes> {
        let mut found = Both::<Changes>::default();
        for functions in self.functions.iter().filter(|it| self.is_edited(Side::Old, it.old)) {
            let changes = self.changes_in(functions);
            for side in Side::BOTH {
                found[side].extend(&changes[side] - &changes[side.other()]);
            }
        }
        found
    }
}
