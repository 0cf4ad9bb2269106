//! Lowers a function, and its partner if it has one, to register code.

mod calls;
mod frame;
mod imports;
mod jumps;
mod operands;
mod own_loops;
mod shortcuts;
mod values;

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;
use ripple_core::diff::site::{Site, Sites};
use ripple_core::diff::{BodyMatch, ChangeId, Diff};
use ripple_core::wasm::ir::{self, Body, NodeId};
use ripple_core::wasm::module::{FuncId, Module, Type};
use ripple_core::{Both, Side};
use rustc_hash::FxHashSet;

use self::frame::FrameLayout;
pub use self::frame::{first_param, total_width};
use self::shortcuts::{Shortcut, Shortcuts};
use super::{Allocator, Code, Instr, Layout, Meta, Op, Reg, Role, SlowKind, SlowOp};
use crate::store::{Entry, Instance};

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub instance: &'a Instance,
    pub function: FuncId,
}

/// What the code is compared with, in a side-by-side run.
#[derive(Clone, Copy)]
pub struct Versus<'a> {
    pub diff: &'a Diff,
    /// Makes every immediate that differs between partners a change, with this id.
    pub layout: Option<ChangeId>,
}

pub fn lower(
    code: &mut Code,
    sources: Both<Option<Source<'_>>>,
    versus: Option<Versus<'_>>,
) -> Both<Option<Entry>> {
    let functions = sources.map(|source| source.map(|source| source.function));
    let matched = versus.map(|versus| versus.diff.match_of(functions)).unwrap_or_default();
    let sites = versus.map(|versus| Sites::new(versus.diff, functions, &matched));
    let is_literal = versus.is_some_and(|versus| versus.layout.is_some());
    let inputs = Input::prepare(sources, &matched, sites.as_ref(), is_literal);
    let first_slot = code.metas.len();
    let extent = inputs.iter().map(|(_, input)| input.frame.extent).max().unwrap_or(0);
    let entries = inputs.as_ref().map(|input| input.as_ref().map(|input| input.entry(first_slot)));

    let at = inputs.as_ref().map(|input| input.as_ref().map(|_| NodeId::from_u32(0)));
    let mut lowering = Lowering {
        code,
        inputs,
        matched,
        sites,
        edited_sites: FxHashSet::default(),
        versus,
        at,
        meta: Meta::default(),
        scratch_used: 0,
    };
    let extent = if extent < usize::from(Reg::MAX) {
        lowering.function();
        extent
    } else {
        lowering.emit(|_, _| Instr::new(Op::Overflow));
        0
    };
    let Both { old, new } = lowering.inputs;
    let inputs = old.into_iter().chain(new).filter(|_| versus.is_some());
    let layouts: Vec<_> = inputs.map(|input| input.into_layout(first_slot)).collect();
    code.layouts.extend(layouts);
    code.extents.push((first_slot, extent));
    code.largest_extent = code.largest_extent.max(extent);
    entries
}

struct Lowering<'a> {
    code: &'a mut Code,
    inputs: Both<Option<Input<'a>>>,
    matched: Cow<'a, BodyMatch>,
    sites: Option<Sites>,
    /// Those that hold a change, on either side.
    edited_sites: FxHashSet<Site>,
    versus: Option<Versus<'a>>,
    /// The nodes that are being lowered: a pair, or one side's alone.
    at: Both<Option<NodeId>>,
    /// For the slots of those nodes.
    meta: Meta,
    scratch_used: usize,
}

/// One side's function, and what is known of its code so far.
struct Input<'a> {
    side: Side,
    source: Source<'a>,
    module: &'a Module,
    body: &'a Body,
    shortcuts: Shortcuts,
    frame: FrameLayout,
    /// Whether another site uses the node's value.
    leaves_site: SecondaryMap<NodeId, bool>,
    /// Whether the node's value is of use to more than a branch's condition.
    is_data: SecondaryMap<NodeId, bool>,
    /// A label's slot, or the last slot of any other node.
    slots: SecondaryMap<NodeId, usize>,
    /// Slots that go to a label: by jumping, or by throwing.
    links: Vec<(usize, NodeId)>,
}

impl<'a> Input<'a> {
    fn prepare(
        sources: Both<Option<Source<'a>>>,
        matched: &BodyMatch,
        sites: Option<&Sites>,
        is_literal: bool,
    ) -> Both<Option<Input<'a>>> {
        let mut plans = Both::from_fn(|side| {
            let Source { instance, function } = sources[side]?;
            let body = instance.module.body(function);
            let may_fuse = |value: NodeId, user| {
                let is_slow_load = matches!(body.nodes[user].op, ir::Op::Load { access, .. } if instance.memories[access.memory].as_u32() > 0);
                let is_one_site = sites.is_none_or(|it| it.of(side, value) == it.of(side, user));
                // A literal run must see each immediate by itself.
                is_one_site && !is_slow_load && !is_literal
            };
            let uses = body.uses();
            Some((body, shortcuts::find(body, &uses, may_fuse), uses))
        });
        if let Both { old: Some(old), new: Some(new) } = &mut plans {
            let (bodies, uses) =
                (Both { old: old.0, new: new.0 }, Both { old: &old.2, new: &new.2 });
            shortcuts::agree(Both { old: &mut old.1, new: &mut new.1 }, bodies, uses, matched);
        }
        Both::from_fn(|side| {
            let (source, (body, shortcuts, uses)) = sources[side].zip(plans[side].take())?;
            let module = &*source.instance.module;
            let frame = FrameLayout::new(
                module,
                module.signature(source.function),
                body,
                &uses,
                &shortcuts,
            );
            let (leaves_site, is_data, slots, links) = Default::default();
            Some(Input {
                side,
                source,
                module,
                body,
                shortcuts,
                frame,
                leaves_site,
                is_data,
                slots,
                links,
            })
        })
    }

    fn entry(&self, slot: usize) -> Entry {
        let zeroed = &self.frame.zeroed;
        let clamp = |register: usize| register.min(Reg::MAX.into()) as Reg;
        Entry { slot: slot as u32, params_end: clamp(zeroed.start), vars_end: clamp(zeroed.end) }
    }

    fn into_layout(self, first_slot: usize) -> Layout {
        let entry = self.entry(first_slot);
        Layout { side: self.side, function: self.source.function, entry, slots: self.slots }
    }

    fn is_condition(&self, node: NodeId) -> bool {
        match self.body.nodes[node].op {
            ir::Op::JumpIf | ir::Op::JumpUnless | ir::Op::Switch => true,
            ir::Op::Compute { .. } => !self.is_data[node],
            _ => false,
        }
    }

    fn operand(&self, node: NodeId, index: usize) -> NodeId {
        self.body.operands(node)[index]
    }
}

impl<'a> Lowering<'a> {
    fn function(&mut self) {
        let Input { module, source, .. } = *self.lead().0;
        if module.functions[source.function].import.is_some() {
            return self.host_function();
        }
        self.find_edited_sites();
        self.classify_values();
        self.announce_allocator();
        let merged =
            match self.inputs.as_ref().map(|input| input.as_ref().map(|it| it.body)).transpose() {
                Some(bodies) => self.matched.merged(bodies),
                None => {
                    let (input, _) = self.lead();
                    input.body.instructions().map(|node| Both::only(input.side, node)).collect()
                }
            };
        let is_paired = self.at.transpose().is_some();
        let is_edit = |nodes: &Both<Option<NodeId>>| is_paired && nodes.transpose().is_none();
        for run in merged.chunk_by(|left, right| is_edit(left) && is_edit(right)) {
            if is_edit(&run[0]) {
                self.hunk(Both::from_fn(|side| {
                    run.iter().filter_map(|nodes| nodes[side]).collect()
                }));
            } else {
                self.node(run[0]);
            }
        }
        self.link_jumps(&merged);
        if is_paired && !self.edited_sites.is_empty() {
            self.mark_own_loops();
        }
    }

    fn hunk(&mut self, mut nodes: Both<Vec<NodeId>>) {
        let last_labels = Both::from_fn(|side| {
            let is_label = |node: NodeId| self.input(side).body.nodes[node].op.is_label();
            let end =
                nodes[side].iter().rposition(|&node| !is_label(node)).map_or(0, |last| last + 1);
            nodes[side].split_off(end)
        });
        if nodes != Both::default() {
            self.split(|this, side| {
                nodes[side].iter().for_each(|&node| this.node(Both::only(side, node)))
            });
        }
        for side in Side::BOTH {
            last_labels[side].iter().for_each(|&label| self.node(Both::only(side, label)));
        }
    }

    /// Emits code of its own for each side, between slots that the two share.
    fn split(&mut self, mut emit_part: impl FnMut(&mut Self, Side)) {
        let (at, meta) = (self.at, self.meta);
        let marker = self.push(Both::from_fn(|_| Instr::new(Op::Split)), Meta::default());
        let mut starts = Both::from_fn(|_| None);
        let mut skip = None;
        for side in Side::BOTH {
            let start = self.code.metas.len();
            (self.at, self.meta) = (Both::from_fn(|it| at[it].filter(|_| it == side)), meta);
            emit_part(self, side);
            starts[side] = Some(start).filter(|&start| start < self.code.metas.len());
            if side == Side::Old && starts.old.is_some() {
                skip = Some(self.push(Both::from_fn(|_| Instr::new(Op::Split)), Meta::default()));
            }
        }
        let end = self.code.metas.len();
        for side in Side::BOTH {
            self.code.sides[side].instrs[marker].y = starts[side].unwrap_or(end) as u32;
        }
        skip.inspect(|&skip| self.code.sides.old.instrs[skip].y = end as u32);
        (self.at, self.meta) = (at, meta);
    }

    fn node(&mut self, nodes: Both<Option<NodeId>>) {
        (self.at, self.scratch_used) = (nodes, 0);
        self.meta = self.meta_of_node();
        let (input, node) = self.lead();
        let op = input.body.nodes[node].op;
        match op {
            _ if matches!(input.shortcuts[node], Shortcut::Alias(_) | Shortcut::Fused) => {}
            ir::Op::Label | ir::Op::Loop | ir::Op::Landing => {}
            ir::Op::Jump | ir::Op::JumpIf | ir::Op::JumpUnless | ir::Op::Switch => self.jump(op),
            ir::Op::Call { callee, tail } => self.call(callee, tail),
            ir::Op::Result(_) => self.further_result(),
            ir::Op::Return => self.return_values(),
            _ => self.value(op),
        }
        let slot = self.code.metas.len() - usize::from(!op.is_label());
        self.each_input(|input, node| input.slots[node] = slot);
    }

    fn meta_of_node(&mut self) -> Meta {
        let (input, id) = self.lead();
        let node = &input.body.nodes[id];
        let site = self.sites.as_ref().and_then(|sites| sites.of(input.side, id));
        let role = match (node.op, input.shortcuts[id]) {
            _ if site.is_none() => Role::Temporary,
            // A call's result is compared where it is used, since the callee may have run alone.
            (ir::Op::Call { .. }, Shortcut::IntoVariable(_)) => Role::Leaving,
            (ir::Op::Set(_), _) | (_, Shortcut::IntoVariable(_)) => Role::Variable,
            _ if input.leaves_site[id] => Role::Leaving,
            _ => Role::Temporary,
        };
        let operands = input.body.operands(id);
        let is_store = matches!(node.op, ir::Op::Store(_));
        let operand = if is_store { operands.last() } else { operands.first() };
        let operand_type = operand.and_then(|&it| input.body.nodes[it].ty).unwrap_or(Type::I32);
        let is_edit = self.at.transpose().is_none();
        Meta {
            change: self.matched.changes[input.side][id].filter(|_| is_edit).into(),
            repeat: 0,
            role,
            result_type: node.ty.unwrap_or(operand_type),
            operand_type,
            is_incidental: self.matched.is_incidental(input.side, id),
            is_in_own_loop: Both::default(),
            is_condition: input.is_condition(id),
            is_in_edited_function: !self.edited_sites.is_empty(),
            site: site.map(|it| self.code.site_id(it, self.edited_sites.contains(&it))).into(),
        }
    }

    fn find_edited_sites(&mut self) {
        let Some(sites) = &self.sites else { return };
        for side in Side::BOTH {
            let edited = self.matched.changes[side].iter().filter(|(_, change)| change.is_some());
            self.edited_sites.extend(edited.filter_map(|(node, _)| sites.of(side, node)));
        }
    }

    /// A literal run follows the allocator too, since where it puts a block may be what shows.
    fn announce_allocator(&mut self) {
        let functions = self.per_side(|input, _| input.source.function).transpose();
        let versus = self.versus.filter(|versus| versus.layout.is_none());
        if let Some(kind) =
            versus.zip(functions).and_then(|(it, pair)| Allocator::of(it.diff, pair))
        {
            self.emit_slow(Op::Slow, |input, _| {
                let signature = input.module.signature(input.source.function);
                let params = (first_param(signature) as Reg..).take(signature.params.len());
                SlowOp {
                    kind: SlowKind::Allocator(kind),
                    operands: params.collect(),
                    results: 0..0,
                }
            });
        }
    }

    fn classify_values(&mut self) {
        let (Some(sites), Some(versus)) = (&self.sites, self.versus) else { return };
        for input in [&mut self.inputs.old, &mut self.inputs.new].into_iter().flatten() {
            for user in input.body.nodes.keys().rev() {
                let (site, is_condition) = (sites.of(input.side, user), input.is_condition(user));
                let passes_on = site.is_some() && calls::is_to_own_code(versus.diff, input, user);
                for &value in input.body.operands(user) {
                    let leaves =
                        input.body.nodes[value].named || sites.of(input.side, value) != site;
                    input.leaves_site[value] |= leaves || passes_on;
                    input.is_data[value] |= leaves || !is_condition;
                }
            }
        }
    }

    /// The side whose node stands for the pair: the new one, where there are two.
    fn lead(&self) -> (&Input<'a>, NodeId) {
        let side = if self.at.new.is_some() { Side::New } else { Side::Old };
        (self.input(side), self.at[side].expect("one side is being lowered"))
    }

    fn input(&self, side: Side) -> &Input<'a> {
        self.inputs[side].as_ref().expect("only a side that has the function has nodes")
    }

    /// Something for each side that is being lowered.
    fn per_side<T>(&self, mut find: impl FnMut(&Input<'a>, NodeId) -> T) -> Both<Option<T>> {
        Both::from_fn(|side| self.at[side].map(|node| find(self.input(side), node)))
    }

    fn each_input(&mut self, mut update: impl FnMut(&mut Input<'a>, NodeId)) {
        for side in Side::BOTH {
            if let Some((input, node)) = self.inputs[side].as_mut().zip(self.at[side]) {
                update(input, node);
            }
        }
    }

    fn emit(&mut self, make: impl FnMut(&Input<'a>, NodeId) -> Instr) -> usize {
        self.emit_with(self.meta, make)
    }

    fn emit_with(&mut self, meta: Meta, make: impl FnMut(&Input<'a>, NodeId) -> Instr) -> usize {
        let instrs = self.per_side(make).map(|instr| instr.unwrap_or(Instr::new(Op::Unreachable)));
        self.push(instrs, meta)
    }

    fn emit_slow(&mut self, op: Op, make: impl FnMut(&Input<'a>, NodeId) -> SlowOp) -> usize {
        let indices = self.code.sides.as_ref().map(|code| code.slow_ops.len() as u32);
        let Both { old, new } = self.per_side(make);
        self.code.sides.old.slow_ops.extend(old);
        self.code.sides.new.slow_ops.extend(new);
        self.emit(|input, _| Instr { x: indices[input.side], ..Instr::new(op) })
    }

    fn push(&mut self, instrs: Both<Instr>, meta: Meta) -> usize {
        Side::BOTH.into_iter().for_each(|side| self.code.sides[side].instrs.push(instrs[side]));
        self.code.metas.push(meta);
        self.code.metas.len() - 1
    }
}
