//! Finds which of the numbers that a module gave to JavaScript only say where something is.
//!
//! Nothing marks an address, and its size proves nothing, so this goes by what JavaScript does
//! with a number: it reaches memory or a table through it, holds it for freeing, or hands it back.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Event, Place, Target, Value};
use crate::wasm::module::{GRANULE, Module, StaticData};

/// Smaller numbers are so common that seeing one twice is no sign that it is the same address.
const LEAST_DISTINCTIVE: u32 = 1 << 10;
/// How far from the start of a structure its fields may lie.
const FIELD_REACH: u32 = 128;
const ALIGNMENT: u32 = 4;

/// One value of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    pub event: usize,
    pub position: usize,
}

#[derive(Default)]
pub struct Addresses {
    given: FxHashSet<Slot>,
    /// For each address that JavaScript uses, where it got it. Position 0 of an access is its
    /// address, and position 1 of a write is the number written.
    origins: FxHashMap<Slot, Slot>,
}

impl Addresses {
    pub(super) fn find(events: &[Event], module: &Module) -> Addresses {
        let granules = StaticData::of(module).granules;
        let data = granules.start * GRANULE..granules.end * GRANULE;
        let mut search = Search { data, ..Search::default() };
        events.iter().enumerate().for_each(|(index, event)| search.visit(index, event));
        search.finish()
    }

    /// Whether a value that the module gave is an address.
    pub fn contains(&self, slot: Slot) -> bool {
        self.given.contains(&slot)
    }

    /// Where the module gave the address that JavaScript uses here, if it is one.
    pub fn origin(&self, slot: Slot) -> Option<Slot> {
        self.origins.get(&slot).copied()
    }
}

#[derive(Clone, Copy)]
struct Given {
    slot: Slot,
    is_argument: bool,
}

#[derive(Default)]
struct Search<'a> {
    data: Range<u64>,
    found: Addresses,
    /// The last place at which each distinctive number was given.
    latest: BTreeMap<u32, Given>,
    /// The numbers of the last event that gave any.
    just_given: Vec<(u32, Slot)>,
    /// The calls in progress: their events, and the names of the module's functions among them.
    open: Vec<(usize, Option<&'a str>)>,
    /// The distinctive numbers at each argument of an import and each result of an export.
    by_position: FxHashMap<(&'a str, usize), Vec<Slot>>,
    dereferenced: FxHashSet<Slot>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, event: usize, what: &'a Event) {
        let slot = |position| Slot { event, position };
        match what {
            Event::Call { target, args } => {
                self.hand_back(event, args);
                let name = match target {
                    Target::Export(name) => name,
                    Target::Start => "",
                    Target::Entry(_, index) => {
                        self.reach_entry(slot(args.len()), *index);
                        ""
                    }
                };
                self.open.push((event, Some(name)));
            }
            Event::Import { name, args, .. } => {
                self.give(event, name, args, true);
                self.open.push((event, None));
            }
            Event::Return { items, .. } => {
                let values = what.results(if items.len() > 1 { items.len() } else { 1 });
                match self.open.pop() {
                    Some((_, Some(name))) => self.give(event, name, values, false),
                    _ => self.hand_back(event, values),
                }
            }
            Event::Throw(_) => drop(self.open.pop()),
            Event::Read { at, bytes, number } => {
                self.reach_memory(slot(0), *at);
                if bytes.len() == size_of::<u32>() {
                    self.give(event, "", number.as_slice(), false);
                }
            }
            Event::Write { at, bytes } => {
                self.reach_memory(slot(0), *at);
                if let Ok(word) = bytes[..].try_into() {
                    self.hand_back_number(slot(1), u32::from_le_bytes(word));
                }
            }
            Event::Copy { to, from, .. } => {
                self.reach_memory(slot(0), *to);
                self.reach_memory(slot(1), *from);
            }
            Event::Get { place: Place::Global(name), value } => {
                self.give(event, name, std::slice::from_ref(value), false);
            }
            Event::Set { place: Place::Global(_), value } => {
                self.hand_back(event, std::slice::from_ref(value));
            }
            Event::Get { place: Place::Entry(_, index), .. }
            | Event::Set { place: Place::Entry(_, index), .. } => self.reach_entry(slot(1), *index),
            Event::Hold(values) => {
                let held = values.iter().filter_map(|value| self.latest.get(&value.as_u32()?));
                self.found.given.extend(held.map(|given| given.slot));
            }
            _ => {}
        }
    }

    fn give(&mut self, event: usize, name: &'a str, values: &[Value], is_argument: bool) {
        let numbers = values.iter().enumerate();
        let numbers =
            numbers.filter_map(|(position, it)| Some((it.as_u32()?, Slot { event, position })));
        self.just_given = numbers.collect();
        for &(number, slot) in self.just_given.iter().rev().filter(|it| it.0 >= LEAST_DISTINCTIVE) {
            let earlier = self.latest.insert(number, Given { slot, is_argument });
            let was_address = earlier.is_some_and(|it| self.found.given.contains(&it.slot));
            if was_address && u64::from(number) >= self.data.end {
                self.found.given.insert(slot);
            }
            if !name.is_empty() {
                self.by_position.entry((name, slot.position)).or_default().push(slot);
            }
        }
    }

    fn reach_memory(&mut self, user: Slot, address: u32) {
        let exact = self.just_given(address).or_else(|| Some(self.latest.get(&address)?.slot));
        let below = self.latest.range(address.saturating_sub(FIELD_REACH)..address);
        let structures = below.filter(|(start, _)| start.is_multiple_of(ALIGNMENT));
        let structure = structures.map(|(_, given)| given.slot).max();
        // A field of what an import has just been given may lie where something else once did.
        let is_fresh =
            |slot: &Slot| self.open.last().is_some_and(|(event, _)| slot.event == *event);
        if let Some(origin) =
            exact.filter(is_fresh).or(structure.filter(is_fresh)).or(exact).or(structure)
        {
            self.dereferenced.insert(origin);
            self.link(user, origin);
        }
    }

    fn reach_entry(&mut self, user: Slot, index: u32) {
        if let Some(origin) = self.just_given(index) {
            self.link(user, origin);
        }
    }

    fn hand_back(&mut self, event: usize, values: &[Value]) {
        for (position, value) in values.iter().enumerate() {
            if let Some(number) = value.as_u32() {
                self.hand_back_number(Slot { event, position }, number);
            }
        }
    }

    /// A result may well be the next call's argument, so it must also look like a pointer to the
    /// heap. Imports are also given pointers to static data, which they pass on or keep.
    fn hand_back_number(&mut self, user: Slot, number: u32) {
        let Some(&Given { slot, is_argument }) = self.latest.get(&number) else { return };
        let least = if is_argument { self.data.start } else { self.data.end };
        let is_plausible = number.is_multiple_of(ALIGNMENT) && u64::from(number) >= least;
        let is_passed_on = self.open.last().is_some_and(|(event, _)| slot.event == *event);
        if is_plausible || is_passed_on || self.found.given.contains(&slot) {
            self.link(user, slot);
        }
    }

    fn just_given(&self, number: u32) -> Option<Slot> {
        self.just_given.iter().find(|(given, _)| *given == number).map(|&(_, slot)| slot)
    }

    fn link(&mut self, user: Slot, origin: Slot) {
        self.found.given.insert(origin);
        self.found.origins.insert(user, origin);
    }

    /// Where a function mostly gives pointers, those that JavaScript left unused are pointers too.
    fn finish(mut self) -> Addresses {
        for slots in self.by_position.values() {
            let used = slots.iter().filter(|slot| self.dereferenced.contains(slot)).count();
            if 2 * used >= slots.len() {
                self.found.given.extend(slots);
            }
        }
        self.found
    }
}
