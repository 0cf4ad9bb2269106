//! Finds the code that may read state which differs from the start: data, globals, tables, exports.

use std::ops::Range;

use super::footprint::{Cause, Footprint};
use crate::Side;
use crate::diff::{Diff, State};
use crate::instrument::probes::{Blocks, Read, Reads};
use crate::wasm::ir::{Bulk, Callee, NodeId, Op, Segment};
use crate::wasm::module::{
    ConstExpr, ConstOp, FuncId, Module, Placement, StaticData, TableId, known_value,
};

pub(super) struct StateReaders<'a> {
    diff: &'a Diff,
    side: Side,
    module: &'a Module,
    other: &'a Module,
    data: StaticData,
    /// Sorted by their starts.
    bytes: Vec<(Range<u64>, Cause)>,
    /// All but memory.
    states: Vec<(&'a State, Cause)>,
}

impl<'a> StateReaders<'a> {
    pub fn new(
        diff: &'a Diff,
        side: Side,
        seeds: impl Iterator<Item = (&'a State, Cause)>,
    ) -> Self {
        let (module, other) = (&*diff.modules[side], &*diff.modules[side.other()]);
        let (mut bytes, mut states) = (Vec::new(), Vec::new());
        for (state, cause) in seeds {
            match state {
                State::Memory(_, range) if range.is_empty() => {}
                State::Memory(memory, range) if Some(*memory) == module.main_memory() => {
                    bytes.push((range.clone(), cause));
                }
                _ => states.push((state, cause)),
            }
        }
        bytes.sort_by_key(|(range, _)| range.start);
        StateReaders { diff, side, module, other, data: StaticData::of(module), bytes, states }
    }

    pub fn add_to(self, footprint: &mut Footprint) {
        let Some(any_cause) = self.causes().next() else { return };
        let mut tables_called_blindly = Vec::new();
        for &(state, cause) in &self.states {
            let entered = match state {
                State::Table(table, slots) => {
                    self.functions_in(*table, slots).unwrap_or_else(|| {
                        tables_called_blindly.push((*table, cause));
                        Vec::new()
                    })
                }
                State::Export(name) => self.module.exported_function(name).into_iter().collect(),
                _ => Vec::new(),
            };
            let defined =
                entered.into_iter().filter(|&it| self.module.functions[it].import.is_none());
            footprint
                .blocks
                .extend(defined.map(|it| (it, Blocks::entry_offset(self.module, it), cause)));
            footprint.everywhere =
                footprint.everywhere.or(self.obstacle(state).map(|why| (cause, why)));
        }
        let unwatched =
            self.bytes.iter().find(|(range, _)| self.data.granules_reading(range).is_none());
        footprint.everywhere = (footprint.everywhere)
            .or(unwatched
                .map(|&(_, cause)| (cause, "it is outside the data whose reads are recorded")))
            .or((!segments_fit(self.other))
                .then_some((any_cause, "a segment may not fit its memory or table")));

        let is_read_by_code = !self.bytes.is_empty()
            || self.states.iter().any(|(it, _)| !matches!(it, State::Export(_) | State::Start));
        for (function, declared) in &self.module.functions {
            if is_read_by_code && declared.import.is_none() {
                self.add_readers(function, &tables_called_blindly, footprint);
            }
        }
        footprint.bytes.extend(self.bytes);
    }

    fn causes(&self) -> impl Iterator<Item = Cause> {
        self.states
            .iter()
            .map(|(_, cause)| *cause)
            .chain(self.bytes.iter().map(|(_, cause)| *cause))
    }

    /// Why the readers of some state cannot be told from the other tests.
    fn obstacle(&self, state: &State) -> Option<&'static str> {
        let (module, other) = (self.module, self.other);
        match state {
            State::Start => Some("every test meets it at the start"),
            State::Memory(..) => Some("reads are recorded only of the main memory"),
            State::Global(global) if module.globals[*global].init.makes_objects() => {
                let is_held =
                    module.initial_values().any(|it| it.globals().any(|it| it == *global));
                is_held.then_some("other constants lead to its object")
            }
            State::MemorySize(memory) => {
                let partner = self.diff.items.memories.partner(self.side, *memory)?;
                (other.memories[partner].pages.initial < module.memories[*memory].pages.initial)
                    .then_some("any access may now be out of bounds")
            }
            State::Export(name) => {
                let is_unseen = match module.exported_function(name) {
                    Some(function) => module.functions[function].import.is_some(),
                    None => name == "memory" || name == "_initialize" || name.contains("alloc"),
                };
                is_unseen.then_some("a test can use this export without entering any code")
            }
            _ => None,
        }
    }

    /// A test that calls through one of the slots enters one of these functions, or else traps.
    /// Gives nothing where a slot may hold an import, or is filled in a way that only running shows.
    fn functions_in(&self, table: TableId, slots: &Range<u64>) -> Option<Vec<FuncId>> {
        let mut items: Vec<&ConstExpr> =
            self.module.tables.get(table).map(|it| &it.init).into_iter().collect();
        for element in self.module.elements.values() {
            if let Placement::Active { target, offset } = &element.placement
                && *target == table
            {
                let first = known_value(self.module, offset)?;
                let index =
                    |slot: u64| slot.saturating_sub(first).min(element.items.len() as u64) as usize;
                items.extend(&element.items[index(slots.start)..index(slots.end)]);
            }
        }
        let ops = items.into_iter().flat_map(|item| &item.0);
        let functions = ops.filter(|op| !matches!(op, ConstOp::Bits(_))).map(|op| match *op {
            ConstOp::Function(it) if self.module.functions[it].import.is_none() => Some(it),
            _ => None,
        });
        functions.collect()
    }

    fn add_readers(
        &self,
        function: FuncId,
        tables_called_blindly: &[(TableId, Cause)],
        footprint: &mut Footprint,
    ) {
        let mut readers: Vec<(NodeId, Cause)> = Vec::new();
        for (id, node) in &self.module.body(function).nodes {
            let cause = match node.op {
                Op::Call { callee: Callee::Table(table, _), .. } => tables_called_blindly
                    .iter()
                    .find(|(it, _)| *it == table)
                    .map(|(_, cause)| *cause),
                Op::GlobalGet(_) | Op::Bulk(_) | Op::Object(_) => self
                    .states
                    .iter()
                    .find(|(state, _)| reads(node.op, state))
                    .map(|(_, cause)| *cause),
                _ => None,
            };
            readers.extend(cause.map(|cause| (id, cause)));
        }
        if !self.bytes.is_empty() {
            for (node, read) in Reads::new(self.module, function, &self.data).iter() {
                let changed = match read {
                    Read::Fixed(read) => {
                        let before_end =
                            self.bytes.partition_point(|(range, _)| range.start < read.end);
                        self.bytes[..before_end].iter().rfind(|(range, _)| range.end > read.start)
                    }
                    Read::Anywhere => self.bytes.first(),
                    Read::Load { .. } | Read::Copy => None,
                };
                readers.extend(changed.map(|(_, cause)| (node, *cause)));
            }
        }
        if !readers.is_empty() {
            let blocks = Blocks::new(self.module, function);
            for (node, cause) in readers {
                footprint.add_block(function, &blocks, blocks.cfg.block_of(node), cause);
            }
        }
    }
}

/// Whether the instruction's effect may depend on the state.
fn reads(op: Op, state: &State) -> bool {
    use Bulk::*;
    match (op, state) {
        (Op::GlobalGet(read), State::Global(global)) => read == *global,
        (Op::Bulk(MemorySize(read) | MemoryGrow(read)), State::MemorySize(memory)) => {
            read == *memory
        }
        (Op::Object(read), State::Data(data, _)) => read.segment() == Some(Segment::Data(*data)),
        (Op::Object(read), State::Element(element, _)) => {
            read.segment() == Some(Segment::Element(*element))
        }
        (Op::Bulk(MemoryInit(_, read)), State::Data(data, _)) => read == *data,
        (Op::Bulk(TableInit(_, read)), State::Element(element, _)) => read == *element,
        (Op::Bulk(TableGet(read) | TableCopy(_, read)), State::Table(table, _)) => read == *table,
        (
            Op::Bulk(
                TableSize(read)
                | TableGrow(read)
                | TableGet(read)
                | TableSet(read)
                | TableFill(read)
                | TableInit(read, _),
            ),
            State::TableSize(table),
        ) => read == *table,
        (Op::Bulk(TableCopy(to, from)), State::TableSize(table)) => [to, from].contains(table),
        _ => false,
    }
}

/// A segment that does not fit fails every test, whatever it reads.
fn segments_fit(module: &Module) -> bool {
    let fits = |offset, len: usize, room: u64| {
        known_value(module, offset).is_some_and(|start| start + len as u64 <= room)
    };
    module.data.values().all(|data| match &data.placement {
        Placement::Active { target, offset } => {
            fits(offset, data.bytes.len(), module.memories[*target].initial_bytes())
        }
        _ => true,
    }) && module.elements.values().all(|element| match &element.placement {
        Placement::Active { target, offset } => {
            fits(offset, element.items.len(), module.tables[*target].size.initial)
        }
        _ => true,
    })
}
