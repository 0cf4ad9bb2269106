//! The function that undoes a change before a test: it turns on the change's switch, and puts back
//! the data, globals and table entries that the change altered.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;
use walrus::ir::{self as wasm, BinaryOp, Instr};
use walrus::{DataKind, FunctionBuilder, InstrSeqBuilder, LocalId, ValType};

use super::data::paired_objects;
use super::linker::{Linker, constant};
use crate::Side;
use crate::diff::{ChangeId, ChangeKind, Seed, State, table_entries};
use crate::instrument::SWITCH_EXPORT;
use crate::wasm::module::{ConstOp, MemoryId, TableId, Type};

const WORD_BYTES: u64 = 4;

/// For each change, the code that puts its state back.
#[derive(Default)]
pub(super) struct Restorations(SecondaryMap<ChangeId, Vec<Instr>>);

impl Restorations {
    /// Adds to `stuck` the changes whose state cannot be put back.
    pub fn new(linker: &mut Linker<'_>, stuck: &mut FxHashSet<ChangeId>) -> Restorations {
        let (diff, mut restorations) = (linker.diff, Restorations::default());
        for side in Side::BOTH {
            for seed in &diff.seeds[side] {
                if restorations.add_seed(linker, side, seed).is_none() {
                    stuck.insert(seed.change);
                }
            }
        }
        restorations.redirect_pointers(linker, stuck);
        restorations
    }

    fn add_seed(&mut self, linker: &mut Linker<'_>, side: Side, seed: &Seed) -> Option<()> {
        let change = seed.change;
        match (&seed.state, side) {
            (State::Memory(memory, bytes), _) if memory.index() == 0 => {
                let mut at = bytes.start;
                while at < bytes.end {
                    let end = linker.diff.object(side, at).bytes.end.clamp(at + 1, bytes.end);
                    self.add_bytes(linker, change, side, at..end)?;
                    at = end;
                }
            }
            (State::Global(global), Side::Old) => {
                let value = linker.old_initial_value(*global)?;
                let global = linker.global(side, *global)?;
                linker.output.globals.get_mut(global).mutable = true;
                self.0[change]
                    .extend([wasm::Const { value }.into(), wasm::GlobalSet { global }.into()]);
            }
            // A linker's table only gives functions addresses, and old code gets those that it needs.
            (State::Table(table, slots), Side::Old)
                if linker.diff.changes[change].kind == ChangeKind::Table =>
            {
                self.add_entries(linker, change, *table, slots.clone())?;
            }
            (State::Global(_) | State::Table(..), _) => {}
            _ => return None,
        }
        Some(())
    }

    /// The bytes lie in one object. Unless both builds have that at one size, code is what switches.
    fn add_bytes(
        &mut self,
        linker: &mut Linker<'_>,
        change: ChangeId,
        side: Side,
        bytes: Range<u64>,
    ) -> Option<()> {
        let objects = paired_objects(linker.diff, side, bytes.start);
        let Some(objects) = objects.filter(|it| it.old.contents.len() == it.new.contents.len())
        else {
            return Some(());
        };
        // Part of an address would be of no use, so whole ones are put back.
        let origin = objects[side].bytes.start;
        let (mut start, mut end) = (bytes.start.checked_sub(origin)?, bytes.end - origin);
        for (holder, _) in &objects.old.references {
            let word = holder - objects.old.bytes.start;
            if word < end && start < word + WORD_BYTES {
                (start, end) = (start.min(word), end.max(word + WORD_BYTES));
            }
        }
        let contents = linker.old_contents(&objects.old, Some(change))?;
        let contents = contents.get(start as usize..end as usize)?.to_vec();
        self.write(linker, change, objects.new.bytes.start + start, contents)
    }

    /// Turns each pointer in static data from a resized object to the copy of its old version.
    fn redirect_pointers(&mut self, linker: &mut Linker<'_>, stuck: &mut FxHashSet<ChangeId>) {
        let diff = linker.diff;
        for (start, resized) in linker.copies.resized.clone() {
            for (holder, address) in diff.pointers_into(Side::New, start..resized.new_end) {
                let copy = linker.old_address(resized.old_start, Some(resized.change));
                let written = copy.and_then(|copy| {
                    let word = ((copy + address - start) as u32).to_le_bytes();
                    self.write(linker, resized.change, holder, word.to_vec())
                });
                stuck.extend(written.is_none().then_some(resized.change));
            }
        }
    }

    fn write(
        &mut self,
        linker: &mut Linker<'_>,
        change: ChangeId,
        address: u64,
        bytes: Vec<u8>,
    ) -> Option<()> {
        let pointer = linker.diff.modules.new.pointer_type();
        let operands = [(address, pointer), (0, Type::I32), (bytes.len() as u64, Type::I32)]
            .map(|(it, ty)| constant(it.into(), ty));
        let memory = linker.memory(Side::New, MemoryId::new(0))?;
        let data = linker.output.data.add(DataKind::Passive, bytes);
        self.0[change]
            .extend(operands.into_iter().chain([wasm::MemoryInit { memory, data }.into()]));
        Some(())
    }

    fn add_entries(
        &mut self,
        linker: &mut Linker<'_>,
        change: ChangeId,
        table: TableId,
        slots: Range<u64>,
    ) -> Option<()> {
        let diff = linker.diff;
        let entries = table_entries(&diff.modules.old, table);
        let index_type = diff.modules.old.tables[table].size.address_type();
        let table = linker.table(Side::Old, table)?;
        for slot in slots {
            let entry = match entries.get(&slot).map(|entry| &entry.0[..]) {
                Some([ConstOp::Function(it)]) => linker.reference_to(Side::Old, *it, Some(change)),
                None | Some([ConstOp::Bits(_)]) => constant(0, Type::FuncRef),
                Some(_) => return None,
            };
            self.0[change].extend([
                constant(slot.into(), index_type),
                entry,
                wasm::TableSet { table }.into(),
            ]);
        }
        Some(())
    }

    pub fn has(&self, change: ChangeId) -> bool {
        !self.0[change].is_empty()
    }

    /// Adds the function to the module, and exports it.
    pub fn export(mut self, linker: &mut Linker<'_>) {
        let mut builder = FunctionBuilder::new(&mut linker.output.types, &[ValType::I32], &[]);
        let asked = linker.output.locals.add(ValType::I32);
        let cases = linker.diff.changes.keys().map(|change| {
            let mut code = std::mem::take(&mut self.0[change]);
            if let Some(global) = linker.switches[change] {
                code.extend([constant(1, Type::I32), wasm::GlobalSet { global }.into()]);
            }
            code
        });
        dispatch(&mut builder.func_body(), asked, 0, &Vec::from_iter(cases));
        let function = builder.finish(vec![asked], &mut linker.output.funcs);
        linker.output.exports.add(SWITCH_EXPORT, function);
    }
}

/// Runs the case whose number is `asked`, counting from `first`. A test may ask for each of thousands
/// in turn, so the search is binary.
fn dispatch(body: &mut InstrSeqBuilder<'_>, asked: LocalId, first: usize, cases: &[Vec<Instr>]) {
    if cases.len() < 2 {
        cases.iter().flatten().for_each(|it| _ = body.instr(it.clone()));
        // Were the cases to join, Cranelift's time would grow with the square of their number.
        body.return_();
        return;
    }
    let (low, high) = cases.split_at(cases.len() / 2);
    let middle = first + low.len();
    body.local_get(asked).i32_const(middle as i32).binop(BinaryOp::I32LtU);
    body.if_else(
        None,
        |then| dispatch(then, asked, first, low),
        |otherwise| dispatch(otherwise, asked, middle, high),
    );
}
