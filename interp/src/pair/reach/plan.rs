//! What following reach needs to know of each slot, worked out once.

use cranelift_entity::packed_option::PackedOption;
use ripple_core::augment::criteria::{Branch, Fork};
use ripple_core::diff::{ChangeId, Diff};
use ripple_core::wasm::ir::{self, Cfg, ControlDependence, NodeId};
use ripple_core::{Both, Side};
use rustc_hash::FxHashMap;

use super::shape::{AT_EXIT, Shape};
use crate::code::{Code, Instr, Layout, SiteId};
use crate::store::Entry;

#[derive(Default)]
pub struct Plan {
    pub sides: Both<SidePlan>,
    /// How many of the code's layouts have been planned.
    layouts: usize,
}

#[derive(Default)]
pub struct SidePlan {
    pub slots: Vec<Planned>,
    /// By a function's first slot.
    pub entries: FxHashMap<usize, Entry>,
    /// For each branch in own code: the slot that each way out goes on to.
    pub ways: FxHashMap<usize, Vec<(usize, Branch)>>,
}

#[derive(Clone, Copy)]
pub struct Planned {
    pub instr: Instr,
    pub shape: Shape,
    pub site: PackedOption<SiteId>,
    pub change: PackedOption<ChangeId>,
}

impl Plan {
    #[inline(always)]
    pub fn has(&self, slot: usize) -> bool {
        slot < self.sides.new.slots.len()
    }

    /// Catches up with the functions that have been lowered.
    #[cold]
    pub fn extend(&mut self, code: &Code, diff: &Diff) {
        for side in Side::BOTH {
            let slots = &mut self.sides[side].slots;
            let added = code.sides[side].instrs.iter().zip(&code.metas).skip(slots.len());
            slots.extend(added.map(|(&instr, meta)| Planned {
                instr,
                shape: Shape::of(&instr, meta),
                site: meta.site,
                change: meta.change,
            }));
        }
        for layout in &code.layouts[self.layouts..] {
            self.sides[layout.side].add_function(layout, diff);
        }
        self.layouts = code.layouts.len();
    }
}

impl SidePlan {
    fn add_function(&mut self, layout: &Layout, diff: &Diff) {
        let Layout { side, function, entry, ref slots } = *layout;
        let module = &diff.modules[side];
        self.entries.insert(entry.slot as usize, entry);
        // An import has no body, and a function that is too large has no slots.
        if slots.is_empty() {
            return;
        }
        let body = module.body(function);
        for (node, _) in body.nodes.iter().filter(|(_, node)| {
            matches!(node.op, ir::Op::GlobalGet(global) if module.stack_pointer() == Some(global))
        }) {
            self.slots[slots[node]].shape = Shape::StackPointer;
        }

        let cfg = Cfg::new(body);
        let dependence = ControlDependence::new(body, &cfg);
        for Fork { jump, ways } in Fork::all_in(diff, side, function) {
            // A switch, or a branch that goes far, is followed by plain jumps that finish its work.
            let is_branch = |&slot: &usize| matches!(self.slots[slot].shape, Shape::Branch { .. });
            let slot = (0..=slots[jump]).rev().find(is_branch).expect("every jump has a slot");
            let join = dependence.join(cfg.block_of(jump)).map_or(AT_EXIT, |block| {
                let first = cfg.blocks[block].nodes().next().expect("only the entry can be empty");
                (if body.nodes[first].op.is_label() { slots[first] } else { slots[jump] + 1 })
                    as u32
            });
            self.slots[slot].shape = Shape::Branch { join };

            let is_far = slot < slots[jump] && body.nodes[jump].op != ir::Op::Switch;
            let next = |target: Option<NodeId>| match target {
                Some(_) if is_far => slots[jump],
                Some(label) => slots[label],
                None => slots[jump] + 1,
            };
            if self.slots[slot].site.is_some() {
                self.ways.insert(slot, ways.into_iter().map(|(to, way)| (next(to), way)).collect());
            }
        }
    }
}
