//! Each criterion's requirements, enumerated from the two full traces with no cleverness at all.

use std::collections::{BTreeMap, BTreeSet};

use ripple_core::propagation::ripple::Dependence::{self, Control, Data};
use ripple_core::propagation::ripple::Difference;
use ripple_core::{Both, Side};

use super::trace::{Action, Event};

/// Each site of a chain, with the dependence that led to it. The first one's means nothing.
pub type Path = Vec<(Dependence, u32)>;

/// A requirement, with lines for its sites.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expected {
    Execute,
    Branch { line: u32, jumps: bool },
    DefUse(u32, u32),
    Chain(Path),
    InfectedChain(Path, Difference),
    Flow(Option<u32>, u32, Dependence),
    Alone(u32, Side),
}

fn flow(from: Option<u32>, to: u32, dependence: Dependence, difference: Difference) -> Expected {
    let alone = Side::BOTH.into_iter().find(|&side| Difference::only(side) == difference);
    alone.map_or(Expected::Flow(from, to, dependence), |side| Expected::Alone(to, side))
}

/// Why a value may differ: the line that last passed on an infection, and how.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The change has run, and nothing has come of it yet.
    Change,
    From(u32, Dependence),
}

pub fn requirements(
    traces: &Both<Vec<Event>>,
    changed: u32,
    distance: usize,
) -> BTreeSet<Expected> {
    let mut moments = BTreeMap::<&[u32], Both<Option<usize>>>::new();
    for side in Side::BOTH {
        for (index, event) in traces[side].iter().enumerate() {
            moments.entry(&event.position).or_default()[side] = Some(index);
        }
    }
    let mut reference = Reference {
        traces,
        changed,
        chains: traces.as_ref().map(|trace| chains(trace, changed, distance)),
        causes: traces.as_ref().map(|trace| vec![BTreeSet::new(); trace.len()]),
        parted_at: 0,
        found: BTreeSet::new(),
    };
    for moment in moments.into_values() {
        reference.cover(moment);
        match moment.transpose() {
            Some(both) => reference.run_together(both),
            None => moment.iter().for_each(|(side, &index)| reference.run_alone(side, index)),
        }
    }
    reference.found
}

/// The chains that end at each event.
fn chains(trace: &[Event], changed: u32, distance: usize) -> Vec<BTreeSet<Path>> {
    let mut chains: Vec<BTreeSet<Path>> = Vec::new();
    for event in trace {
        let writers = event.reads.iter().filter_map(|(_, writer)| Some((Data, (*writer)?)));
        let mut here = BTreeSet::from_iter((event.line == changed).then(|| vec![(Data, changed)]));
        for (dependence, source) in writers.chain(event.decider.map(|branch| (Control, branch))) {
            for mut path in chains[source].clone() {
                match path.iter().position(|(_, line)| *line == event.line) {
                    Some(earlier) => path.truncate(earlier + 1),
                    None => path.push((dependence, event.line)),
                }
                here.extend((path.len() <= distance + 1).then_some(path));
            }
        }
        chains.push(here);
    }
    chains
}

struct Reference<'a> {
    traces: &'a Both<Vec<Event>>,
    changed: u32,
    chains: Both<Vec<BTreeSet<Path>>>,
    causes: Both<Vec<BTreeSet<Cause>>>,
    /// The line of the latest branch at which the builds went different ways.
    parted_at: u32,
    found: BTreeSet<Expected>,
}

impl Reference<'_> {
    /// A statement reads its operands before its changed operator runs, and branches after.
    fn cover(&mut self, moment: Both<Option<usize>>) {
        let was_executed = self.found.contains(&Expected::Execute);
        for (side, &index) in moment.iter() {
            let (trace, Event { line, action, value, reads, .. }) =
                (&self.traces[side], &self.traces[side][index]);
            let writers = reads.iter().filter_map(|(_, writer)| Some(trace[(*writer)?].line));
            let pairs = writers.filter(|writer| was_executed && writer != line);
            self.found.extend(pairs.map(|writer| Expected::DefUse(writer, *line)));
            self.found.extend((*line == self.changed).then_some(Expected::Execute));
            if *action == Action::Branch && self.found.contains(&Expected::Execute) {
                self.found.insert(Expected::Branch { line: *line, jumps: *value == 1 });
            }
            self.found.extend(self.chains[side][index].iter().cloned().map(Expected::Chain));
        }
    }

    fn run_together(&mut self, indices: Both<usize>) {
        let events = Both::from_fn(|side| &self.traces[side][indices[side]]);
        let line = events.new.line;
        let mut causes = BTreeSet::from_iter((line == self.changed).then_some(Cause::Change));
        for (old, new) in
            events.old.reads.iter().zip(&events.new.reads).filter(|(old, new)| old.0 != new.0)
        {
            let found = [self.causes_of(Side::Old, old.1), self.causes_of(Side::New, new.1)];
            causes.extend(
                found.concat().into_iter().map(|it| self.settle(it, line, Difference::Values)),
            );
        }
        if events.old.value != events.new.value {
            for side in Side::BOTH {
                self.confirm(side, indices[side], &causes, Difference::Values);
            }
            if events.new.action == Action::Branch {
                self.parted_at = line;
            }
        }
    }

    fn run_alone(&mut self, side: Side, index: usize) {
        let event = &self.traces[side][index];
        let mut causes = BTreeSet::from([Cause::From(self.parted_at, Control)]);
        causes.extend((event.line == self.changed).then_some(Cause::Change));
        causes.extend(event.reads.iter().flat_map(|(_, writer)| self.causes_of(side, *writer)));
        match event.action {
            Action::Pass | Action::Write { alters: true } => {
                self.confirm(side, index, &causes, Difference::only(side));
            }
            Action::Write { alters: false } | Action::Branch => self.causes[side][index] = causes,
        }
    }

    fn causes_of(&self, side: Side, writer: Option<usize>) -> Vec<Cause> {
        writer.iter().flat_map(|&writer| self.causes[side][writer].clone()).collect()
    }

    /// A change that makes a difference at another line has infected its own.
    fn settle(&mut self, cause: Cause, line: u32, difference: Difference) -> Cause {
        if cause != Cause::Change || line == self.changed {
            return cause;
        }
        self.found.insert(flow(None, self.changed, Data, difference));
        self.found.insert(Expected::InfectedChain(vec![(Data, self.changed)], difference));
        Cause::From(self.changed, Data)
    }

    fn confirm(
        &mut self,
        side: Side,
        index: usize,
        causes: &BTreeSet<Cause>,
        difference: Difference,
    ) {
        let line = self.traces[side][index].line;
        for &cause in causes {
            let met = match self.settle(cause, line, difference) {
                Cause::Change => Some(flow(None, line, Data, difference)),
                Cause::From(from, _) if from == line => None,
                Cause::From(from, dependence) => {
                    Some(flow(Some(from), line, dependence, difference))
                }
            };
            self.found.extend(met);
        }
        let chains = self.chains[side][index].iter().cloned();
        self.found.extend(chains.map(|path| Expected::InfectedChain(path, difference)));
        self.causes[side][index] = BTreeSet::from([Cause::From(line, Data)]);
    }
}
