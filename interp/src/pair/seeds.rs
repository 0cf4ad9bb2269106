//! Labels the state that differs before a test begins.

use std::ops::Range;

use ripple_core::diff::{ChangeId, Seed, State};
use ripple_core::{Both, Side};

use super::Pair;
use super::labels::Label;
use crate::sandbox::Space;
use crate::store::{Instance, width};

impl Pair {
    pub(super) fn plant_seeds(&mut self) {
        if let Some(layout) = self.layout {
            self.plant_layout(layout);
        }
        let diff = self.diffs[0].clone();
        self.link_constants();
        for side in Side::BOTH {
            for Seed { change, state } in &diff.seeds[side] {
                if let Some((space, cells)) =
                    cells_of(state, &self.machines[side].store.instances[0])
                {
                    if let Some(reach) = &mut self.tracker.reach {
                        reach.plant(side, *change, space, cells.clone());
                    }
                    let label = self.tracker.dormant(*change);
                    if let State::Global(global) = state {
                        let store = &self.machines[side].store;
                        for object in store.constants_of(*global) {
                            self.tracker.shadows[side].fill(
                                Space::Objects,
                                store.objects.cells(object),
                                label,
                            );
                        }
                    }
                    let maxima = match space {
                        Space::MemorySizes => Some(Space::MemoryMaxima),
                        Space::TableSizes => Some(Space::TableMaxima),
                        _ => None,
                    };
                    for space in maxima.into_iter().chain([space]) {
                        self.tracker.shadows[side].fill(space, cells.clone(), label);
                    }
                }
            }
        }
    }

    /// The objects of paired globals correspond. Where they are not alike, a seed labels them.
    fn link_constants(&mut self) {
        let stores = self.machines.as_ref().map(|machine| &machine.store);
        for pair in
            self.diffs[0].items.globals.iter().take_while(|_| !stores.new.constants.is_empty())
        {
            let objects = stores.old.constants_of(pair.old).zip(stores.new.constants_of(pair.new));
            objects.for_each(|(old, new)| self.tracker.links.add(Both { old, new }));
        }
    }

    /// Notes that the test meets the changes whose state `is_met` picks, and gives their label.
    pub(super) fn meet_seeds(&mut self, is_met: impl Fn(&State) -> bool) -> Label {
        let seeds = self.diffs[0].seeds.old.iter().chain(&self.diffs[0].seeds.new);
        seeds.filter(|seed| is_met(&seed.state)).fold(Label::NONE, |all, seed| {
            let label = self.tracker.seed(seed.change, None.into(), false);
            self.tracker.union(all, label)
        })
    }

    /// Labels every cell whose bits differ, whatever the reason.
    fn plant_layout(&mut self, layout: ChangeId) {
        let label = self.tracker.dormant(layout);
        let mut plant = |space, cell: usize| {
            Side::BOTH.into_iter().for_each(|side| {
                self.tracker.shadows[side].fill(space, cell as u64..cell as u64 + 1, label)
            });
        };
        let Both { old, new } = self.machines.as_mut().map(|machine| &mut machine.store);
        // Where an object lies can never show.
        let is_object =
            |&cell: &usize| new.globals.get(cell).is_some_and(|&it| new.objects.find(it).is_some());
        differences(&old.globals, &new.globals)
            .filter(|it| !is_object(it))
            .for_each(|cell| plant(Space::Globals, cell));
        for ((id, old), new) in old.memories.iter_mut().zip(new.memories.values_mut()) {
            differences(old.committed(), new.committed())
                .for_each(|cell| plant(Space::Memory(id.as_u32()), cell));
            if old.pages() != new.pages() {
                plant(Space::MemorySizes, id.as_u32() as usize);
            }
        }
        for ((id, (old, old_bytes)), (new, new_bytes)) in old.data.iter().zip(new.data.values()) {
            let cells = differences(&old.bytes[old_bytes.clone()], &new.bytes[new_bytes.clone()]);
            cells.for_each(|cell| plant(Space::Data(id.as_u32()), cell));
        }
    }
}

fn differences<'a, T: Copy + Default + PartialEq>(
    old: &'a [T],
    new: &'a [T],
) -> impl Iterator<Item = usize> {
    let at = |cells: &[T], index: usize| cells.get(index).copied().unwrap_or_default();
    (0..old.len().max(new.len())).filter(move |&index| at(old, index) != at(new, index))
}

fn cells_of(state: &State, instance: &Instance) -> Option<(Space, Range<u64>)> {
    let from = |first: u32, len: usize| u64::from(first)..u64::from(first) + len as u64;
    Some(match state.clone() {
        State::Memory(memory, cells) => {
            (Space::Memory(instance.memories.get(memory)?.as_u32()), cells)
        }
        State::MemorySize(memory) => {
            (Space::MemorySizes, from(instance.memories.get(memory)?.as_u32(), 1))
        }
        State::Table(table, cells) => (Space::Table(instance.tables.get(table)?.as_u32()), cells),
        State::TableSize(table) => {
            (Space::TableSizes, from(instance.tables.get(table)?.as_u32(), 1))
        }
        State::Global(global) => (
            Space::Globals,
            from(*instance.globals.get(global)?, width(instance.module.globals[global].ty)),
        ),
        State::Data(data, cells) => (Space::Data(instance.data.get(data)?.as_u32()), cells),
        State::Element(element, cells) => {
            (Space::Element(instance.elements.get(element)?.as_u32()), cells)
        }
        State::Export(_) | State::Start => return None,
    })
}
