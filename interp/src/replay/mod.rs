//! Plays JavaScript's part in a recorded test.
//!
//! JavaScript is a small loop in the harness's [`code`](crate::code): one slot acts out an event,
//! the next calls the module, and the third takes what came of the call. An import enters that loop
//! like a function. So calls back into the module nest as any calls do, and two sides are aligned
//! across them by the usual rules. Suspending the machine at each import was declined, since the
//! alignment would have had to be saved and restored with it.
//!
//! Whatever the module does is checked against the recording, so a faulty replay stops and says so.

mod calls;
mod state;
mod transcript;

use std::sync::Arc;

use ripple_core::suite::Test;
use ripple_core::suite::outputs::{Ending, Trap};
use ripple_core::suite::recording::{Event, Part, Recording, Value};
use ripple_core::wasm::module::{Module, Signature};
use rustc_hash::FxHashMap;

pub use self::transcript::{choice_of_function, seen_ever};
use crate::code::{ACT, CALL, HALT, RETURNED, SideCode, SlowKind};
use crate::exec::Machine;
use crate::sandbox::World;

/// How far one side has come in a recording.
pub struct Replay {
    source: Arc<ReplaySource>,
    /// The test's own part, which alone has outputs.
    own_part: usize,
    parts_begun: usize,
    next_event: usize,
    open: Vec<Open>,
    /// Where the stack in linear memory stood at the first call.
    stack_top: Option<u64>,
    /// The trap that is ending the innermost call of the module.
    trap: Option<Trap>,
    /// What last ended a call of the module, which JavaScript may throw back into it.
    escaped: Option<(Value, Escape)>,
    /// The signatures of JavaScript's functions in tables.
    callbacks: FxHashMap<String, Signature>,
    /// Whether the last test ran to the end of its part, so that a later one can go on from there.
    is_at_rest: bool,
    /// The test turned switches on, which no other test may inherit.
    is_switched: bool,
}

/// A recording, and the build that it is of.
struct ReplaySource {
    recording: Arc<Recording>,
    module: Arc<Module>,
    /// A minifier hands out names in order, so one more import or export renames the others.
    is_minified: bool,
}

/// A call that has not ended.
struct Open {
    event: usize,
    signature: Signature,
    is_quiet: bool,
}

#[derive(Clone, Copy)]
enum Escape {
    Trap(Trap),
    Exception(u64),
}

impl Replay {
    /// Gives nothing unless the test was recorded on the module.
    pub fn new(module: &Arc<Module>, test: &Test) -> Option<Replay> {
        let take = test.recorded_runs.on(module)?;
        let mut imports = module.functions.values().filter_map(|it| it.import.as_ref());
        let is_minified = imports.next().is_some_and(|import| import.module == "a");
        let (recording, module) = (take.recording.clone(), module.clone());
        Some(Replay {
            source: Arc::new(ReplaySource { recording, module, is_minified }),
            own_part: take.part,
            parts_begun: 0,
            next_event: 0,
            open: Vec::new(),
            stack_top: None,
            trap: None,
            escaped: None,
            callbacks: FxHashMap::default(),
            is_at_rest: false,
            is_switched: !test.switches.is_empty(),
        })
    }

    pub fn recording(&self) -> &Arc<Recording> {
        &self.source.recording
    }

    /// The next part to play, up to the test's own.
    pub fn next_part(&self) -> Option<usize> {
        Some(self.parts_begun).filter(|&next| next <= self.own_part)
    }

    pub fn is_own_part_next(&self) -> bool {
        self.parts_begun == self.own_part
    }

    fn is_in_own_part(&self) -> bool {
        self.parts_begun > self.own_part
    }

    fn part(&self) -> &Part {
        &self.source.recording.parts[self.parts_begun - 1]
    }

    /// The index of the next event. A part ends in the middle of a call where the process exited.
    fn advance(&mut self) -> Result<usize, Ending> {
        if self.next_event == self.part().events.end {
            return Err(self.astray("the recording ends"));
        }
        self.next_event += 1;
        Ok(self.next_event - 1)
    }

    fn astray(&self, how: impl std::fmt::Display) -> Ending {
        let (part, event) = (self.part(), self.next_event - self.part().events.start);
        let cause = format!("the replay of `{}` went astray at event {event}: {how}", part.name);
        Ending::Stuck { cause }
    }
}

impl Replay {
    /// Whether a test comes later in the recording than the one that has just been replayed.
    pub fn can_resume(&self, test: &Test) -> bool {
        test.recorded_runs.on(&self.source.module).is_some_and(|take| {
            let is_same = Arc::ptr_eq(&take.recording, self.recording());
            let is_switched = self.is_switched || !test.switches.is_empty();
            self.is_at_rest && is_same && !is_switched && take.part > self.own_part
        })
    }

    /// Begins such a test on the state that the last one left, so that a suite takes linear time.
    pub fn resume(&mut self, machine: &mut Machine, test: &Test) {
        machine.world = World::new(test, machine.limits);
        self.own_part = test.recorded_runs.on(&self.source.module).map_or(0, |take| take.part);
        self.is_at_rest = false;
        // What probes wrote is still in their memory. What the host reached must be noted again.
        let is_probed = machine.bitmap.watches_data();
        for event in self.recording().events[..self.next_event].iter().take_while(|_| is_probed) {
            match event {
                Event::Read { at, bytes, .. } | Event::Write { at, bytes } => {
                    machine.bitmap.insert_bytes((*at).into(), bytes.len() as u64);
                }
                Event::Copy { from, len, .. } => {
                    machine.bitmap.insert_bytes((*from).into(), (*len).into())
                }
                _ => {}
            }
        }
    }

    /// Says whether there was a part left to begin. Each has the whole limit of steps.
    pub fn begin_part(&mut self, machine: &mut Machine) -> bool {
        let has_part = self.next_part().is_some();
        if has_part {
            self.parts_begun += 1;
            (machine.slot, machine.steps) = (ACT, 0);
        }
        has_part
    }

    /// Stands in for [`Machine::run_slow`]: in a replay, JavaScript supplies every import.
    pub fn run_slow(&mut self, machine: &mut Machine, code: &SideCode) -> Result<(), Ending> {
        let (source, slot) = (self.source.clone(), machine.slot);
        let mut javascript = JavaScript { replay: self, machine };
        match code.slow_ops[code.instrs[slot].x as usize].kind {
            SlowKind::Host { function, .. } => javascript.call_javascript(function),
            SlowKind::JavaScript if slot == ACT => javascript.act(&source, code),
            SlowKind::JavaScript if slot == RETURNED => javascript.take_outcome(&source),
            SlowKind::JavaScript => javascript.enter_javascript(&source, None),
            _ => machine.run_slow(code),
        }
    }

    /// Lets JavaScript catch a trap, if it made the call. Says whether it did.
    pub fn catch(&mut self, machine: &mut Machine, ending: &Ending) -> bool {
        let depth = machine.frames.iter().rposition(|frame| frame.call as usize == CALL);
        let (Some(depth), &Ending::Trap { trap }) = (depth, ending) else { return false };
        self.trap = Some(trap);
        (machine.slot, machine.base) = (RETURNED, machine.frames[depth].caller_base as usize);
        machine.frames.truncate(depth);
        true
    }
}

/// JavaScript's part in one step of a replay, with the machine that it acts on.
struct JavaScript<'a> {
    replay: &'a mut Replay,
    machine: &'a mut Machine,
}

impl JavaScript<'_> {
    fn act(&mut self, source: &ReplaySource, code: &SideCode) -> Result<(), Ending> {
        let replay = &mut *self.replay;
        if replay.next_event == replay.part().events.end {
            if !replay.open.is_empty() {
                // The process exited inside an import.
                return Err(Ending::SUCCESS);
            }
            replay.is_at_rest = replay.is_in_own_part();
            self.machine.slot = HALT;
            return Ok(());
        }
        let index = replay.advance()?;
        match &source.recording.events[index] {
            Event::Call { target, args } => self.call_module(source, index, target, args),
            Event::Return { .. } => self.return_to_module(source, index),
            Event::Throw(value) => self.throw_into_module(code, value),
            Event::Import { name, .. } => Err(replay.astray(format!("`{name}` is not called"))),
            Event::Unsupported(what) => Err(replay.astray(format!("{what} cannot be replayed"))),
            _ => self.reach_state(source, index).map_err(|ending| match ending {
                Ending::Trap { trap } => self.replay.astray(trap),
                other => other,
            }),
        }
    }
}
