//! What a test has shown of each change so far.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use ripple_core::Both;
use ripple_core::diff::ChangeId;
use ripple_core::diff::site::Site;
use ripple_core::propagation::Verdict;
use ripple_core::propagation::ripple::{
    Death, Dependence, Difference, Flow, Infection, Ripple, Value,
};
use ripple_core::wasm::module::Type;
use rustc_hash::{FxHashMap, FxHashSet};

use super::labels::{Member, Stage, StepId};
use crate::code::SiteId;

/// Past this many steps, a trail that comes a known way reuses the step, and so shows older values.
const EXACT_STEPS: usize = 1 << 19;

/// A [`Value`] before its site is looked up.
#[derive(Clone, Copy)]
pub enum Seen {
    Number(u64, Type),
    Address,
    Path(PackedOption<SiteId>),
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    from: Option<SiteId>,
    to: SiteId,
    dependence: Dependence,
    difference: Difference,
}

#[derive(Clone, Copy)]
struct Step {
    edge: Edge,
    seen: Both<Option<Seen>>,
    previous: Option<StepId>,
    length: u32,
}

#[derive(Default)]
struct Record {
    verdict: Verdict,
    /// Whether its own code ran, and whether code ran that only follows from it.
    has_run: bool,
    is_passed_by: bool,
    /// Each with the time at which it first happened.
    infections: Vec<(u64, Step, Option<StepId>)>,
    deaths: Vec<(u64, Member, SiteId, Seen)>,
    left_by_libraries: FxHashSet<(SiteId, bool)>,
    /// The shortest trail that reached a differing output.
    revealing: Option<StepId>,
}

#[derive(Default)]
pub struct Findings {
    records: BTreeMap<ChangeId, Record>,
    edges: FxHashSet<(ChangeId, Edge)>,
    deaths: FxHashSet<(ChangeId, Option<SiteId>, SiteId)>,
    /// Counts events. Several members can take part in one.
    pub time: u64,
    keeps_trails: bool,
    steps: PrimaryMap<StepId, Step>,
    known_steps: FxHashMap<(Option<StepId>, Edge), StepId>,
}

impl Findings {
    pub fn new(keeps_trails: bool) -> Findings {
        Findings { keeps_trails, ..Findings::default() }
    }

    /// Keeps only the steps of trails, which labels refer to.
    pub fn forget(&mut self) {
        (self.records, self.edges, self.deaths) = Default::default();
    }

    pub fn keeps_trails(&self) -> bool {
        self.keeps_trails
    }

    /// Whether the same infection must be recorded each time, for the sake of its values.
    #[inline(always)]
    pub fn wants_every_step(&self) -> bool {
        self.keeps_trails && self.steps.len() < EXACT_STEPS
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    pub fn reached(&self) -> impl Iterator<Item = ChangeId> {
        self.records.keys().copied()
    }

    pub fn raise(&mut self, change: ChangeId, verdict: Verdict) {
        let record = self.records.entry(change).or_default();
        record.verdict = record.verdict.max(verdict);
        record.has_run |= verdict == Verdict::Executed;
        record.is_passed_by |= verdict == Verdict::Unreached;
    }

    /// Records that a member's infection is confirmed at a site, and gives the member as it goes on.
    pub fn infect(
        &mut self,
        member: Member,
        site: Option<SiteId>,
        seen: Both<Option<Seen>>,
    ) -> Member {
        self.raise(member.change, Verdict::Infected);
        let from = origin(member);
        let Some(to) = site.filter(|&to| from != Some(to)) else {
            return Member { stage: Stage::Data, ..member };
        };
        let dependence =
            if member.stage == Stage::Control { Dependence::Control } else { Dependence::Data };
        let difference = match (seen.old, seen.new) {
            (Some(_), None) => Difference::OnlyOld,
            (None, Some(_)) => Difference::OnlyNew,
            _ => Difference::Values,
        };
        let step = Step {
            edge: Edge { from, to, dependence, difference },
            seen,
            previous: None,
            length: 0,
        };
        let id = self.keeps_trails.then(|| self.extend_trail(member.step.expand(), step));
        if self.edges.insert((member.change, step.edge)) {
            self.records.entry(member.change).or_default().infections.push((self.time, step, id));
        }
        Member { stage: Stage::Data, site: to.into(), step: id.into(), ..member }
    }

    pub fn die(&mut self, member: Member, at: SiteId, seen: Seen) {
        if self.deaths.insert((member.change, origin(member), at)) {
            self.records
                .entry(member.change)
                .or_default()
                .deaths
                .push((self.time, member, at, seen));
        }
    }

    pub fn leave_in_memory(&mut self, change: ChangeId, site: SiteId, is_larger: bool) {
        self.records.entry(change).or_default().left_by_libraries.insert((site, is_larger));
    }

    pub fn reveal(&mut self, member: Member) {
        self.raise(member.change, Verdict::Revealed);
        let record = self.records.entry(member.change).or_default();
        let candidates = record.revealing.into_iter().chain(member.step.expand());
        record.revealing = candidates.min_by_key(|&step| (self.steps[step].length, step));
    }

    /// A trail that comes back to a site is cut back to where it first left it.
    fn extend_trail(&mut self, last: Option<StepId>, step: Step) -> StepId {
        let revisited = self.trail(last).find(|earlier| earlier.edge.to == step.edge.to).copied();
        let (previous, edge) = match revisited {
            Some(earlier) => {
                (earlier.previous, Edge { difference: step.edge.difference, ..earlier.edge })
            }
            None => (last, step.edge),
        };
        let length = previous.map_or(0, |previous| self.steps[previous].length + 1);
        let step = Step { edge, previous, length, ..step };
        if self.wants_every_step() {
            return self.steps.push(step);
        }
        *self.known_steps.entry((previous, edge)).or_insert_with(|| self.steps.push(step))
    }

    pub fn trail_length(&self, last: PackedOption<StepId>) -> u32 {
        last.expand().map_or(0, |step| self.steps[step].length)
    }

    /// From the last step back to the change.
    fn trail(&self, last: Option<StepId>) -> impl Iterator<Item = &Step> {
        std::iter::successors(last.map(|id| &self.steps[id]), |step| {
            Some(&self.steps[step.previous?])
        })
    }

    /// Each reached change's ripple, in an order that does not depend on how sites were numbered.
    pub fn ripples(&self, sites: &PrimaryMap<SiteId, Site>, is_partial: bool) -> Vec<Ripple> {
        // Code that only follows from an edit can leave a difference, such as a register that the
        // compiler chose otherwise. That is no sign of the edit, unless nothing else explains an output.
        let counts = |it: &Record| it.has_run || !it.is_passed_by;
        let is_explained =
            self.records.values().any(|it| it.verdict == Verdict::Revealed && counts(it));
        let reached = self.records.iter().filter(|(_, it)| match it.verdict {
            // An infection from an earlier test can die in one that reaches nothing.
            Verdict::Unreached => false,
            Verdict::Revealed if !is_explained => true,
            _ => counts(it),
        });
        let ripples = reached.map(|(&change, record)| {
            let mut infections: Vec<_> = record
                .infections
                .iter()
                .map(|(time, step, id)| (time, step.resolve(sites), *id))
                .collect();
            infections.sort_by_key(|(time, infection, _)| (*time, infection.flow));
            let deaths = record.deaths.iter().map(|&(time, member, at, seen)| {
                let from = origin(member).map(|site| sites[site]);
                (
                    time,
                    Death { from, at: sites[at], value: seen.resolve(sites) },
                    member.step.expand(),
                )
            });
            let mut deaths: Vec<_> = deaths.collect();
            deaths.sort_by_key(|(time, death, _)| (*time, death.from));

            let mut ripple = Ripple {
                evidence: Default::default(),
                change,
                verdict: record.verdict,
                infections: infections.iter().map(|(_, infection, _)| *infection).collect(),
                deaths: deaths.iter().map(|(_, death, _)| *death).collect(),
                left_by_libraries: record
                    .left_by_libraries
                    .iter()
                    .map(|it| (sites[it.0], it.1))
                    .collect(),
                trail: Vec::new(),
                is_partial,
            };
            let to_frontier = || match ripple.frontier().filter(|_| self.keeps_trails)? {
                (_, _, Some(last)) => {
                    deaths.iter().find(|(_, it, _)| (it.from, it.at) == (last.from, last.at))?.2
                }
                (site, _, None) => infections.iter().find(|(_, it, _)| it.flow.to == site)?.2,
            };
            ripple.trail = self
                .trail(record.revealing.or_else(to_frontier))
                .map(|step| step.resolve(sites))
                .collect();
            ripple.trail.reverse();
            ripple
        });
        ripples.collect()
    }
}

/// The site that a member's infection comes from. At the change itself there is none.
fn origin(member: Member) -> Option<SiteId> {
    member.site.expand().filter(|_| member.is_confirmed())
}

impl Step {
    fn resolve(&self, sites: &PrimaryMap<SiteId, Site>) -> Infection {
        let Edge { from, to, dependence, difference } = self.edge;
        let flow =
            Flow { from: from.map(|site| sites[site]), to: sites[to], dependence, difference };
        Infection { flow, values: self.seen.map(|seen| seen.map(|seen| seen.resolve(sites))) }
    }
}

impl Seen {
    fn resolve(self, sites: &PrimaryMap<SiteId, Site>) -> Value {
        match self {
            Seen::Number(bits, Type::V128) => Value::Number { bits, ty: Type::I64 },
            Seen::Number(bits, ty) => Value::Number { bits, ty },
            Seen::Path(site) => Value::Path(site.map(|site| sites[site])),
            Seen::Address => Value::Address,
            Seen::Opaque => Value::Opaque,
        }
    }
}
