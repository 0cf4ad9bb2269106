//! Moves the labels of reach as one side runs.
//!
//! An instruction depends by control on the innermost branch whose paths have not met again. Those
//! branches form a stack, as in Xin and Zhang's "Efficient Online Detection of Dynamic Control
//! Dependence" (ISSTA 2007). A callee starts with its caller's.

use std::cell::Cell;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ripple_core::propagation::ripple::Dependence::{Control, Data};

use super::plan::{Planned, SidePlan};
use super::rules::Rules;
use super::sets::ReachLabel;
use super::shape::{AT_EXIT, Shape};
use crate::code::{Code, INVOKE, Reg, SiteId, ZERO};
use crate::exec::{Via, WINDOW, enter_window};
use crate::pair::shadow::Shadows;
use crate::sandbox::{Content, Effects, Space, Span};

/// More than the parameters of any function that a test can call.
const HARNESS_REGISTERS: usize = 1 << 12;

/// An instruction that is about to run, and what it would do if it were of each shape.
pub struct Step {
    pub slot: usize,
    pub base: usize,
    pub depth: usize,
    pub address: u64,
    pub indexed_address: u64,
    pub selects_first: bool,
    pub table_index: u64,
}

#[derive(Default)]
pub struct Walker {
    pub shadows: Shadows<ReachLabel>,
    frames: Vec<Activation>,
    /// The branches whose paths have not met again, each with its join.
    decisions: Vec<(u32, ReachLabel)>,
    frame: Activation,
    /// The slot and base of a branch or a call, until it is seen where that led.
    departure: Option<(usize, usize)>,
    site: PackedOption<SiteId>,
    /// What the innermost decision brings to this site, unless that is still to be worked out.
    control: Option<ReachLabel>,
    /// What this site writes where no chain reaches it.
    plain: ReachLabel,
    /// The label of the latest instruction: here, and at each site that has been left.
    latest: ReachLabel,
    latest_at: SecondaryMap<SiteId, ReachLabel>,
}

#[derive(Clone, Copy, Default)]
struct Activation {
    /// The site that library code runs inside of.
    context: PackedOption<SiteId>,
    /// How many of the decisions are the callers'.
    inherited: usize,
    /// The site of the call, and the register for its result.
    caller: PackedOption<SiteId>,
    result: usize,
}

impl Walker {
    pub fn clear(&mut self) {
        let mut shadows = std::mem::take(&mut self.shadows);
        shadows.clear();
        shadows.registers.resize(WINDOW, ReachLabel::NONE);
        *self = Walker { shadows, ..Walker::default() };
    }

    pub fn latest_at(&self, site: SiteId) -> ReachLabel {
        if self.site == site.into() { self.latest } else { self.latest_at[site] }
    }

    #[inline(always)]
    pub fn step(&mut self, rules: &mut Rules, code: &Code, plan: &SidePlan, at: &Step) {
        if self.departure.is_some() || at.depth != self.frames.len() || at.slot == INVOKE {
            self.arrive(rules, code, plan, at);
        }
        while self.decisions.len() > self.frame.inherited
            && self.decisions.pop_if(|(join, _)| *join == at.slot as u32).is_some()
        {
            self.control = None;
        }
        let Planned { instr, shape, site, change } = plan.slots[at.slot];
        match shape {
            Shape::Idle => return,
            Shape::Return { has_value: false } if change.is_none() => return self.end_frame(),
            _ => {}
        }

        let mut label =
            self.visit(rules, code, if site.is_some() { site } else { self.frame.context });
        if let Some(change) = change.expand() {
            let seed = rules.seed(change);
            label = self.add(rules, code, label, seed);
        }
        let index = |register: Reg| at.base + usize::from(register);
        let [mut a, mut b] = [instr.a, instr.b].map(|it| self.shadows.registers[index(it)]);
        match shape {
            Shape::Compute
                if change.is_none()
                    && (a == ReachLabel::STACK_ADDRESS && instr.b == ZERO
                        || b == ReachLabel::STACK_ADDRESS && instr.a == ZERO) =>
            {
                return self.shadows.registers[index(instr.dst)] = ReachLabel::STACK_ADDRESS;
            }
            Shape::StackPointer => {
                return self.shadows.registers[index(instr.dst)] = ReachLabel::STACK_ADDRESS;
            }
            Shape::Select => {
                (a, b) = (
                    if at.selects_first { a } else { b },
                    self.shadows.registers[index(instr.x as Reg)],
                );
            }
            Shape::Call { .. } => a = ReachLabel::NONE,
            Shape::Complex => return self.latest = label,
            _ => {}
        }
        label = self.add(rules, code, label, a);
        label = self.add(rules, code, label, b);

        match shape {
            Shape::Load { bytes, is_indexed } => {
                let address = if is_indexed { at.indexed_address } else { at.address };
                label = self.load(rules, code, label, address, bytes);
            }
            Shape::GlobalGet => label = self.read(rules, code, label, Space::Globals.cell(instr.x)),
            Shape::Call { via: Via::Table, .. } => {
                label = self.read(rules, code, label, Space::Table(instr.x).cell(at.table_index));
            }
            _ => {}
        }
        self.latest = label;

        match shape {
            Shape::Store { bytes } => self.store(at.address, bytes),
            Shape::GlobalSet => {
                let written = self.written();
                self.shadows.globals.set::<1>(instr.x.into(), written);
            }
            Shape::Branch { join } => {
                self.decide(join);
                self.departure =
                    (rules.wants_branches && site.is_some()).then_some((at.slot, at.base));
            }
            // What follows depends on it until the innermost branch that led here has joined.
            Shape::ChangedJump => self.decide(self.own_join().unwrap_or(AT_EXIT)),
            Shape::Call { .. } => self.departure = Some((at.slot, at.base)),
            Shape::Return { .. } => self.give_result(rules, code),
            _ => self.shadows.registers[index(instr.dst)] = self.written(),
        }
    }

    pub fn apply(&mut self, rules: &mut Rules, code: &Code, effects: &Effects) {
        for read in &effects.reads {
            self.latest = self.read(rules, code, self.latest, read.span);
        }
        let (operands, written) = (self.latest, self.written());
        for write in &effects.writes {
            let Span { space, start, len } = write.span;
            let (copied, first) = match write.content {
                Content::CopyOf(from) => {
                    (self.shadows.runs(from.space, from.start..from.start + len), from.start)
                }
                _ => (Vec::new(), 0),
            };
            self.shadows.fill(space, start..start + len, written);
            for (cells, found) in copied {
                let copy = self.add(rules, code, operands, found);
                self.latest = rules.union(self.latest, copy);
                if copy.is_some() {
                    self.shadows.fill(
                        space,
                        cells.start - first + start..cells.end - first + start,
                        copy,
                    );
                }
            }
        }
    }

    /// Sees where the last branch, call or throw has led.
    #[inline(never)]
    fn arrive(&mut self, rules: &mut Rules, code: &Code, plan: &SidePlan, at: &Step) {
        if let Some((slot, base)) = self.departure.take() {
            match plan.slots[slot].shape {
                Shape::Call { is_tail, .. }
                    if at.depth > self.frames.len() || is_tail && at.slot != slot =>
                {
                    self.begin_frame(plan, slot, base, is_tail, at);
                }
                Shape::Branch { .. } => rules.take_branch(slot, at.slot, || {
                    let way = plan.ways.get(&slot)?.iter().find(|(next, _)| *next == at.slot)?;
                    Some((code.sites[self.site.expand()?], way.1))
                }),
                _ => {}
            }
        }
        while self.frames.len() > at.depth {
            self.end_frame();
        }
        if at.slot == INVOKE {
            self.shadows.registers[..HARNESS_REGISTERS].fill(ReachLabel::NONE);
        }
    }

    fn begin_frame(&mut self, plan: &SidePlan, call: usize, base: usize, is_tail: bool, at: &Step) {
        let Planned { instr, change, .. } = plan.slots[call];
        let registers = &mut self.shadows.registers;
        registers
            .resize(registers.len().max(base + usize::from(instr.a) + WINDOW), ReachLabel::NONE);
        let stack = Cell::from_mut(&mut registers[..]).as_slice_of_cells();
        enter_window(stack, base, &instr, plan.entries[&at.slot], is_tail);

        self.frame.context = if is_tail {
            self.site
        } else {
            self.frames.push(self.frame);
            (self.frame.caller, self.frame.result) = (self.site, base + usize::from(instr.dst));
            self.frame.inherited = self.decisions.len();
            self.site
        };
        // A call that picks its function, or that is a change, decides all that the callee does.
        if instr.b != ZERO || change.is_some() {
            self.decide(AT_EXIT);
        }
    }

    fn end_frame(&mut self) {
        self.decisions.truncate(self.frame.inherited);
        self.frame = self.frames.pop().unwrap_or_default();
        self.control = None;
    }

    fn give_result(&mut self, rules: &mut Rules, code: &Code) {
        let (result, Activation { caller, result: register, .. }) = (self.written(), self.frame);
        self.end_frame();
        let control = self.visit(rules, code, caller);
        self.latest = self.add(rules, code, control, result);
        self.shadows.registers[register] = self.written();
    }

    /// The join of the innermost decision, if that is the current function's.
    fn own_join(&self) -> Option<u32> {
        self.decisions[self.frame.inherited..].last().map(|(join, _)| *join)
    }

    /// A decision that ends with the one before takes its place, so a loop keeps only one.
    fn decide(&mut self, join: u32) {
        if self.own_join() == Some(join) {
            self.decisions.pop();
        }
        self.decisions.push((join, self.latest));
        self.control = Some(self.latest);
    }

    /// Moves to a site, and gives what reaches it by control.
    #[inline(always)]
    fn visit(&mut self, rules: &mut Rules, code: &Code, site: PackedOption<SiteId>) -> ReachLabel {
        if site != self.site {
            if let Some(left) = self.site.expand() {
                self.latest_at[left] = self.latest;
            }
            (self.site, self.plain, self.control) = (site, rules.plain(site), None);
            self.latest = ReachLabel::NONE;
        }
        *self.control.get_or_insert_with(|| {
            let decision = self.decisions.last().map_or(ReachLabel::NONE, |(_, label)| *label);
            rules.carry(code, decision, Control, site)
        })
    }

    /// Adds what an operand brings to this site.
    #[inline(always)]
    fn add(
        &self,
        rules: &mut Rules,
        code: &Code,
        label: ReachLabel,
        operand: ReachLabel,
    ) -> ReachLabel {
        if operand == label || operand == self.plain || operand == ReachLabel::STACK_ADDRESS {
            return label;
        }
        let carried = if operand == self.latest {
            operand
        } else {
            rules.carry(code, operand, Data, self.site)
        };
        rules.union(label, carried)
    }

    #[inline(always)]
    fn load(
        &self,
        rules: &mut Rules,
        code: &Code,
        label: ReachLabel,
        address: u64,
        bytes: u8,
    ) -> ReachLabel {
        let memory = &self.shadows.first_memory;
        let shared = match bytes {
            1 => memory.get::<1>(address),
            2 => memory.get::<2>(address),
            4 => memory.get::<4>(address),
            _ => memory.get::<8>(address),
        };
        match shared {
            Some(stored) => self.add(rules, code, label, stored),
            None => self.read(rules, code, label, Space::Memory(0).span(address, bytes.into())),
        }
    }

    #[inline(never)]
    fn read(&self, rules: &mut Rules, code: &Code, label: ReachLabel, span: Span) -> ReachLabel {
        let runs = self.shadows.runs(span.space, span.start..span.start + span.len);
        runs.into_iter().fold(label, |label, (_, stored)| self.add(rules, code, label, stored))
    }

    #[inline(always)]
    fn store(&mut self, address: u64, bytes: u8) {
        let (written, memory) = (self.written(), &mut self.shadows.first_memory);
        match bytes {
            1 => memory.set::<1>(address, written),
            2 => memory.set::<2>(address, written),
            4 => memory.set::<4>(address, written),
            _ => memory.set::<8>(address, written),
        }
    }

    #[inline(always)]
    fn written(&self) -> ReachLabel {
        if self.latest.is_some() { self.latest } else { self.plain }
    }
}
