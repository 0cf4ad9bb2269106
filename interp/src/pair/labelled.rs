//! One side's state, with the labels of its registers.

use std::cell::Cell;

use super::labels::Label;
use super::tracker::{PrivateStack, context_of};
use crate::code::{Meta, Reg};
use crate::exec::{Context, ExecState, Window, enter_window, window};
use crate::store::Entry;

pub struct LabelledState<'a> {
    pub state: ExecState<'a>,
    labels: &'a Window<Label>,
    stack: &'a [Cell<Label>],
    /// The slot among the globals. It is out of range if the module has no stack pointer.
    stack_pointer: usize,
}

impl<'a> LabelledState<'a> {
    #[inline(always)]
    pub fn new(
        state: ExecState<'a>,
        labels: &'a mut [Label],
        stack_pointer: usize,
    ) -> LabelledState<'a> {
        let stack = Cell::from_mut(labels).as_slice_of_cells();
        LabelledState { labels: window(stack, state.base), state, stack, stack_pointer }
    }

    #[inline(always)]
    pub fn label(&self, register: Reg) -> Label {
        self.labels[usize::from(register)].get()
    }

    #[inline(always)]
    pub fn set_label(&self, register: Reg, label: Label) {
        self.labels[usize::from(register)].set(label);
    }

    #[inline(always)]
    pub fn stack_pointer(&self) -> u64 {
        self.state.globals.get(self.stack_pointer).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn private_stack(&self, meta: &Meta) -> PrivateStack {
        PrivateStack::new(meta, self.state.frames, self.stack_pointer())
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
            false => context_of(self.state.frames),
        };
        if moves_labels {
            (_, self.labels) =
                enter_window(self.stack, self.state.base, &self.state.code[slot], callee, is_tail);
        }
        self.state.enter(slot, callee, is_tail, context);
    }

    #[inline(always)]
    pub fn leave(&mut self, slot: usize, moves_labels: bool) -> usize {
        let call = self.state.leave(slot);
        if moves_labels {
            self.labels = window(self.stack, self.state.base);
        }
        call
    }
}
