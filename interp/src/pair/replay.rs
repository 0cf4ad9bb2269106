//! Keeps the two sides of a recorded test in step, a part at a time.

use ripple_core::diff::State;
use ripple_core::suite::Test;
use ripple_core::suite::outputs::Ending;
use ripple_core::suite::recording::{Event, Target};
use ripple_core::{Both, Side};

use super::Pair;
use super::labels::Label;
use crate::code::THROWN;
use crate::replay::{Replay, choice_of_function, seen_ever};

impl Pair {
    /// Goes on from the last test, labels and all, if both sides can. Says whether it did.
    pub(super) fn resume(&mut self, test: &Test) -> bool {
        let can = Side::BOTH.into_iter().all(|side| self.process(side).0.can_resume(test));
        if can {
            Side::BOTH.into_iter().for_each(|side| self.process(side).0.resume(test));
            (self.endings, self.ending_label) = Default::default();
        }
        can
    }

    /// Says whether there was a part left to begin.
    pub(super) fn begin_parts(&mut self) -> bool {
        let replays = Both::from_fn(|side| {
            let replay = self.replays[side].as_ref();
            replay.filter(|it| self.endings[side].is_none() && it.next_part().is_some())
        });
        let lone = match (replays.old, replays.new) {
            (None, None) => return false,
            (Some(old), Some(new)) => goes_first(Both { old, new }),
            (old, _) => Some(if old.is_some() { Side::Old } else { Side::New }),
        };
        // What earlier tests did to the state stays, and what they showed of each change does not.
        self.tracker.begin_part(self.budget.map(|budget| budget.label_work), self.ending_label);
        self.position.restart_count();
        for side in Side::BOTH.into_iter().filter(|&side| lone.is_none_or(|lone| lone == side)) {
            self.label_changed_exports(side);
            self.process(side).0.begin_part();
        }
        true
    }

    /// Lets JavaScript catch a trap, whose label is `cause`. Says whether it did.
    pub(super) fn catch(&mut self, side: Side, ending: &Ending, cause: Label) -> bool {
        let is_caught = self.process(side).0.catch(ending);
        if is_caught {
            let machine = &self.machines[side];
            self.tracker.shadows[side].registers[machine.base + usize::from(THROWN)] = cause;
            self.position.common = self.position.common.min(machine.frames.len());
            self.wake_up();
        }
        is_caught
    }

    /// The last resort for a difference: JavaScript may have kept a result of an earlier test.
    pub(super) fn seen_by_javascript(&mut self) -> Label {
        let seen = Both::from_fn(|side| self.tracker.label_of(side, seen_ever()));
        let seen = self.tracker.union(seen.old, seen.new);
        // A test that only one build has shows JavaScript results that were never compared.
        let seen = self.tracker.drop_weak(seen);
        let seen = self.tracker.drop_unwritten(seen);
        self.tracker.prefer_confirmed(seen)
    }

    fn label_changed_exports(&mut self, side: Side) {
        let diff = self.diffs[0].clone();
        let states = diff.seeds.old.iter().chain(&diff.seeds.new).map(|seed| &seed.state);
        let changed: Vec<_> =
            states.filter(|it| matches!(it, State::Export(_) | State::Start)).collect();
        let Some(replay) = &self.replays[side] else { return };
        let (recording, part) = (replay.recording().clone(), replay.next_part());
        for event in part.into_iter().flat_map(|part| recording.parts[part].events.clone()) {
            let Event::Call { target, .. } = &recording.events[event] else { continue };
            let is_met = |state: &State| match (state, target) {
                (State::Export(changed), Target::Export(called)) => changed == called,
                (state, target) => matches!((state, target), (State::Start, Target::Start)),
            };
            if changed.iter().any(|state| is_met(state)) {
                let (label, cell) = (self.meet_seeds(is_met), choice_of_function(event));
                self.tracker.shadows[side].fill(cell.space, cell.start..cell.start + 1, label);
            }
        }
    }
}

/// The side that plays its next part alone, as when only one build's suite has that test.
fn goes_first(replays: Both<&Replay>) -> Option<Side> {
    let left = replays.map(|it| &it.recording().parts[it.next_part().unwrap_or_default()..]);
    let next = left.map(|parts| &parts[0].name);
    if next.agree() {
        return None;
    }
    let is_old_awaited = left.new.iter().any(|part| part.name == *next.old);
    let is_new_first =
        replays.old.is_own_part_next() || is_old_awaited && !replays.new.is_own_part_next();
    Some(if is_new_first { Side::New } else { Side::Old })
}
