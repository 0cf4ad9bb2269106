//! One side's lane, with the labels of its registers.

use std::cell::Cell;

use super::labels::Label;
use super::tracker::{PrivateStack, context_of};
use crate::code::{Meta, Reg};
use crate::exec::{Context, Lane, Window, enter_window, window};
use crate::store::Entry;

pub struct MarkedLane<'a> {
    pub lane: Lane<'a>,
    labels: &'a Window<Label>,
    stack: &'a [Cell<Label>],
    /// The slot among the globals. It is out of range if the module has no stack pointer.
    stack_pointer: usize,
}

impl<'a> MarkedLane<'a> {
    #[inline(always)]
    pub fn new(lane: Lane<'a>, labels: &'a mut [Label], stack_pointer: usize) -> MarkedLane<'a> {
        let stack = Cell::from_mut(labels).as_slice_of_cells();
        MarkedLane { labels: window(stack, lane.base), lane, stack, stack_pointer }
    }

    #[inline(always)]
    pub fn label(&self, register: Reg) -> Label {
        self.labels[usize::from(register)].get()
    }

    #[inline(always)]
    pub fn mark(&self, register: Reg, label: Label) {
        self.labels[usize::from(register)].set(label);
    }

    #[inline(always)]
    pub fn stack_pointer(&self) -> u64 {
        self.lane.globals.get(self.stack_pointer).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn private_stack(&self, meta: &Meta) -> PrivateStack {
        PrivateStack::new(meta, self.lane.frames, self.stack_pointer())
    }

    /// Makes the call at `slot`. Where no label is live, the labels need not follow.
    #[inline(always)]
    pub fn enter(
        &mut self,
        slot: usize,
        meta: &Meta,
        callee: Entry,
        is_tail: bool,
        moves_labels: bool,
    ) {
        let context = match meta.site.is_some() {
            true => Context { site: meta.site, stack_top: self.stack_pointer() as u32 },
            false => context_of(self.lane.frames),
        };
        if moves_labels {
            (_, self.labels) =
                enter_window(self.stack, self.lane.base, &self.lane.code[slot], callee, is_tail);
        }
        self.lane.enter(slot, callee, is_tail, context);
    }

    #[inline(always)]
    pub fn leave(&mut self, slot: usize, moves_labels: bool) -> usize {
        let call = self.lane.leave(slot);
        if moves_labels {
            self.labels = window(self.stack, self.lane.base);
        }
        call
    }
}
