//! What one test showed of one change: the dependences that carried its infection, and where it died.

use std::cmp::Reverse;
use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::diff::site::Site;
use crate::diff::{ChangeId, Diff, Place};
use crate::suite::Number;
use crate::wasm::module::Type;
use crate::{Both, Side};

#[derive(Clone, Debug)]
pub struct Ripple {
    pub change: ChangeId,
    pub verdict: Verdict,
    pub evidence: Evidence,
    /// In the order in which they first happened, each with the values of that time.
    pub infections: Vec<Infection>,
    pub deaths: Vec<Death>,
    /// The sites whose calls into a library left a difference in memory, in no order. Each comes with
    /// whether the new build's bytes were the larger.
    pub left_by_libraries: Vec<(Site, bool)>,
    /// One way from the change to a differing output, or to the frontier. Empty unless asked for.
    pub trail: Vec<Infection>,
    /// Tracking stopped before the test ended, so the infection may have gone farther.
    pub is_partial: bool,
}

/// What experiments made of the change, in a test whose outputs differ.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Evidence {
    /// None was needed.
    #[default]
    Labels,
    /// It is a cause, along with any changes that cannot be undone apart from it.
    Confirmed { undone_with: Vec<ChangeId> },
    /// Its label reached a differing output, but it is no cause.
    Refuted,
    /// Its label reached a differing output along with others, and it could not be undone.
    Unconfirmed,
}

/// A dependence that carried a confirmed infection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Flow {
    /// Nothing, at the change itself.
    pub from: Option<Site>,
    pub to: Site,
    pub dependence: Dependence,
    pub difference: Difference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Dependence {
    Data,
    Control,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub enum Difference {
    Values,
    OnlyOld,
    OnlyNew,
}

impl Difference {
    pub const ALL: [Difference; 3] = [Difference::Values, Difference::OnlyOld, Difference::OnlyNew];

    pub fn only(side: Side) -> Difference {
        Both { old: Difference::OnlyOld, new: Difference::OnlyNew }[side]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Infection {
    pub flow: Flow,
    /// Nothing for a side that did not get there.
    pub values: Both<Option<Value>>,
}

/// A place where both sides came to the same thing from different operands.
#[derive(Clone, Copy, Debug)]
pub struct Death {
    /// Nothing if the difference never left the change's own site.
    pub from: Option<Site>,
    pub at: Site,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Number {
        bits: u64,
        ty: Type,
    },
    /// A pointer, whose number would tell a reader nothing.
    Address,
    /// Where execution went next.
    Path(Option<Site>),
    /// Many bytes, or something inside a library or the host.
    Opaque,
}

impl Ripple {
    /// One of which nothing is known but the verdict.
    pub fn new(change: ChangeId, verdict: Verdict) -> Ripple {
        let (evidence, infections, deaths, left_by_libraries, trail, is_partial) =
            Default::default();
        Ripple {
            change,
            verdict,
            evidence,
            infections,
            deaths,
            left_by_libraries,
            trail,
            is_partial,
        }
    }

    /// The least number of dependences from the change to each infected site.
    pub fn distances(&self) -> FxHashMap<Site, u32> {
        let mut successors = FxHashMap::<Option<Site>, Vec<Site>>::default();
        for Infection { flow, .. } in &self.infections {
            successors.entry(flow.from).or_default().push(flow.to);
        }
        let mut distances = FxHashMap::default();
        let mut queue = VecDeque::from([(None, 0)]);
        while let Some((from, distance)) = queue.pop_front() {
            for site in successors.remove(&from).unwrap_or_default() {
                distances.entry(site).or_insert(distance);
                queue.push_back((Some(site), distance + 1));
            }
        }
        distances
    }

    /// The infected site that is farthest from the change, its distance, and what ended the
    /// infection there. With no such death, the difference was overwritten or never used.
    pub fn frontier(&self) -> Option<(Site, u32, Option<&Death>)> {
        let distances = self.distances();
        let farthest = *distances.values().max()?;
        let is_farthest = |site: &Site| distances.get(site) == Some(&farthest);
        let flows =
            FxHashSet::from_iter(self.infections.iter().map(|it| (it.flow.from, it.flow.to)));
        let sources = FxHashSet::from_iter(flows.iter().map(|&(from, _)| from));
        let has_farthest_death =
            self.deaths.iter().any(|it| it.from.as_ref().is_some_and(is_farthest));
        let deaths = self.deaths.iter().filter(|it| it.from.is_some() && has_farthest_death);
        let death = deaths.min_by_key(|&&Death { from, at, value }| {
            let is_within_site = from == Some(at);
            // Where the infection also went on, only a part of it died, as in a check for overflow.
            let went_on =
                if is_within_site { sources.contains(&from) } else { flows.contains(&(from, at)) };
            let distance = from.and_then(|from| distances.get(&from));
            (
                went_on,
                Reverse(distance),
                matches!(value, Value::Opaque | Value::Address),
                is_within_site,
            )
        });
        let first = || self.infections.iter().map(|it| it.flow.to).find(is_farthest);
        Some((death.and_then(|death| death.from).or_else(first)?, farthest, death))
    }
}

impl Diff {
    /// A value in words.
    pub fn describe(&self, value: Value) -> String {
        match value {
            Value::Number { bits, ty } => Number::from_bits(bits.into(), ty).to_string(),
            Value::Path(Some(site)) => match self.place(site) {
                Place { line: Some(line), .. } => format!("on to line {line}"),
                place => format!("on to {place}"),
            },
            Value::Path(None) => "on into library code".to_owned(),
            Value::Address => "an address".to_owned(),
            Value::Opaque => "…".to_owned(),
        }
    }
}
