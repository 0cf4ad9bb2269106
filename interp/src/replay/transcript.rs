//! What JavaScript sees, which is the test's output, and how that bears on what it does next.
//!
//! Nothing is known of JavaScript's own code. So where it acts differently on the two sides, the
//! cause is all that it has seen differently in this part. Only an address is followed exactly, from
//! where the module gave it to where JavaScript uses it.

use std::hash::Hash;

use ripple_core::suite::outputs::Ending;
use ripple_core::suite::recording::{Addresses, Slot, Value};

use super::JavaScript;
use super::ReplaySource;
use crate::sandbox::{Space, Span};

/// Stands for any address, since addresses move between builds.
const ADDRESS: &str = "@";

/// Each event has this many cells: one for each of its first values, and then the three below.
const CELLS: usize = 16;
const CHOICE_OF_FUNCTION: usize = CELLS - 1;
/// Of the first event of a part.
const SEEN_IN_PART: usize = CELLS - 2;
/// Of the first event of all.
const SEEN_EVER: usize = CELLS - 3;

fn cell(event: usize, position: usize) -> Span {
    Space::JavaScript.cell((event * CELLS + position) as u64)
}

fn value_cell(slot: Slot) -> Span {
    cell(slot.event, slot.position.min(SEEN_EVER - 1))
}

/// The cell whose label decides which function a call reaches.
pub fn choice_of_function(event: usize) -> Span {
    cell(event, CHOICE_OF_FUNCTION)
}

/// The cell for all that JavaScript has seen differently, in any part.
pub fn seen_ever() -> Span {
    cell(0, SEEN_EVER)
}

/// On one line, and different for different bytes.
pub(super) fn quoted(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => format!("{text:?}"),
        Err(_) => format!("\"{}\"", bytes.escape_ascii()),
    }
}

impl ReplaySource {
    pub(super) fn addresses(&self) -> &Addresses {
        self.recording.addresses(&self.module)
    }

    pub(super) fn shown_name<'a>(&self, name: &'a str) -> &'a str {
        if self.is_minified { "function" } else { name }
    }
}

impl JavaScript<'_> {
    /// Notes that JavaScript chose to do this.
    pub(super) fn decide_on(&mut self, choice: impl Hash) {
        if self.machine.effects.is_on {
            let in_part = self.seen_in_part();
            self.machine.effects.read_hash(in_part, choice);
        }
    }

    /// The same for an action with values, which may be addresses that the module gave.
    pub(super) fn decide(
        &mut self,
        source: &ReplaySource,
        event: usize,
        action: &str,
        values: &[Value],
    ) {
        if !self.machine.effects.is_on {
            return;
        }
        let slots = (0..).map(|position| Slot { event, position }).zip(values);
        let is_own = |(slot, _): &(Slot, &Value)| source.addresses().origin(*slot).is_none();
        let own: Vec<_> = slots.clone().filter(is_own).map(|(_, value)| value).collect();
        self.decide_on((action, own));
        slots.for_each(|(slot, value)| {
            self.follow_address(source, slot, ripple_core::digest_of(value))
        });
    }

    /// Notes where an address that JavaScript uses came from, if the module gave it.
    pub(super) fn follow_address(&mut self, source: &ReplaySource, user: Slot, address: u64) {
        if self.machine.effects.is_on {
            // The sides' reads are compared in order, so there is one in any case.
            let origin = source.addresses().origin(user).map(value_cell);
            self.machine
                .effects
                .read_pointer(origin.unwrap_or(Space::JavaScript.span(0, 0)), address);
        }
    }

    /// Notes that the module gives a value, and says how it is shown.
    pub(super) fn receive(
        &mut self,
        source: &ReplaySource,
        slot: Slot,
        from: Span,
        value: &Value,
    ) -> String {
        let is_address = source.addresses().contains(slot) || self.is_in_live_stack(source, value);
        let shown = if is_address { ADDRESS.to_owned() } else { value.to_string() };
        self.machine.effects.read_hash(from, &shown);
        if is_address {
            self.machine.effects.copy(Span { len: 1, ..from }, value_cell(slot), || false);
        }
        shown
    }

    /// Shows values, unless they are all addresses: the glue's own calls are of that kind.
    pub(super) fn show_values(
        &mut self,
        values: &[String],
        line: impl FnOnce(String) -> String,
    ) -> Result<(), Ending> {
        if values.iter().all(|value| value == ADDRESS) {
            self.remember();
            return Ok(());
        }
        self.show(|| line(values.join(", ")))
    }

    /// Adds a line to the outputs, in the test's own part.
    pub(super) fn show(&mut self, line: impl FnOnce() -> String) -> Result<(), Ending> {
        self.remember();
        let replay = &mut *self.replay;
        if !replay.is_in_own_part() || replay.open.last().is_some_and(|call| call.is_quiet) {
            return Ok(());
        }
        self.machine.world.log(&(line() + "\n"), &mut self.machine.effects)
    }

    /// An import is often given room on the stack for a result that it has no need to write.
    fn is_in_live_stack(&mut self, source: &ReplaySource, value: &Value) -> bool {
        let live = self.stack_pointer(source)..self.replay.stack_top.unwrap_or(0);
        value.as_u32().is_some_and(|number| live.contains(&number.into()))
    }

    pub(super) fn stack_pointer(&self, source: &ReplaySource) -> u64 {
        let address =
            source.module.stack_pointer().map(|it| self.machine.store.instances[0].globals[it]);
        address.map_or(0, |address| self.machine.store.globals[address as usize])
    }

    /// A copy onto itself keeps a cell's label, and adds that of what was read.
    fn remember(&mut self) {
        for cell in [self.seen_in_part(), seen_ever()] {
            self.machine.effects.copy(cell, cell, || false);
        }
    }

    fn seen_in_part(&mut self) -> Span {
        cell(self.replay.part().events.start, SEEN_IN_PART)
    }
}
