//! Gives old addresses and table slots their meaning in the new module.
//!
//! An object that kept its size is undone where it lies. One that did not, or that the new build
//! lacks, is copied to the top of the stack, which then starts lower. Anywhere else the copy would
//! move addresses that are fixed in the code, or be taken for heap.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use walrus::ir::Value;
use walrus::{ConstExpr, DataKind, ElementItems, ElementKind, GlobalKind};

use super::linker::{Linker, Number};
use crate::diff::{ChangeId, Diff, Object, State, Target};
use crate::wasm::ir::NodeId;
use crate::wasm::module::{FuncId, MemoryId, TableId, Type, known_value};
use crate::{Both, Side};

/// clang's stack is 64 KiB unless it is told otherwise, and the program needs some of it.
const MOST_COPIED_BYTES: u64 = 24 << 10;
const ALIGNMENT: u64 = 16;

pub(super) struct Copies {
    /// The objects whose size differs, by where they start in the new build.
    pub resized: BTreeMap<u64, Resized>,
    /// The address of each copy, by where the object starts in the old build.
    objects: FxHashMap<u64, u64>,
    used_bytes: u64,
    slots: FxHashMap<FuncId, u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Resized {
    pub change: ChangeId,
    pub old_start: u64,
    pub new_end: u64,
}

impl Copies {
    pub fn new(diff: &Diff) -> Copies {
        let mut resized = BTreeMap::new();
        for side in Side::BOTH {
            for seed in &diff.seeds[side] {
                if let State::Memory(memory, bytes) = &seed.state
                    && memory.index() == 0
                    && let Some(objects) = paired_objects(diff, side, bytes.start)
                    && !objects.as_ref().map(|it| it.contents.len()).agree()
                {
                    let (old, new) = (objects.old.bytes, objects.new.bytes);
                    let entry =
                        Resized { change: seed.change, old_start: old.start, new_end: new.end };
                    resized.entry(new.start).or_insert(entry);
                }
            }
        }
        Copies {
            resized,
            objects: FxHashMap::default(),
            used_bytes: 0,
            slots: FxHashMap::default(),
        }
    }

    /// The resized object that a new address points into, and how far into it.
    pub fn resized_at(&self, address: u64) -> Option<(Resized, u64)> {
        let (start, &resized) = self.resized.range(..=address).next_back()?;
        (address < resized.new_end.max(start + 1)).then_some((resized, address - start))
    }
}

pub(super) fn paired_objects(diff: &Diff, side: Side, address: u64) -> Option<Both<Object>> {
    let own = diff.object(side, address);
    let partner = diff.object(side.other(), own.partner?);
    Some(if side == Side::Old {
        Both { old: own, new: partner }
    } else {
        Both { old: partner, new: own }
    })
}

impl Linker<'_> {
    /// `user` is the change whose code has the node.
    pub fn relocate(
        &mut self,
        side: Side,
        function: FuncId,
        node: NodeId,
        user: Option<ChangeId>,
    ) -> Option<Number> {
        Some(match (side, self.diff.reference(side, function, node)) {
            (Side::Old, Some(target)) => Number::Moved(self.old_target(target, user)?),
            (Side::New, Some(Target::Address(new))) => match self.copies.resized_at(new) {
                Some((Resized { change, old_start, .. }, offset)) => {
                    let old = self.old_address(old_start, Some(change))? + offset;
                    Number::Switched(change, Both { old, new })
                }
                None => Number::AsItIs,
            },
            _ => Number::AsItIs,
        })
    }

    fn old_target(&mut self, target: Target, user: Option<ChangeId>) -> Option<u64> {
        match target {
            Target::Address(address) => self.old_address(address, user),
            Target::Function(function) => self.old_slot(function, user),
        }
    }

    pub fn old_address(&mut self, address: u64, user: Option<ChangeId>) -> Option<u64> {
        let object = self.diff.object(Side::Old, address);
        let resized = object.partner.and_then(|start| self.copies.resized.get(&start));
        let start = match (object.partner, resized) {
            (Some(start), None) => start,
            _ => {
                self.prerequisites.add(Side::Old, user, resized.map(|it| it.change));
                self.copy(&object, user)?
            }
        };
        Some(start.wrapping_add(address).wrapping_sub(object.bytes.start))
    }

    fn copy(&mut self, object: &Object, user: Option<ChangeId>) -> Option<u64> {
        if let Some(&address) = self.copies.objects.get(&object.bytes.start) {
            return Some(address);
        }
        let misalignment = object.bytes.start % ALIGNMENT;
        let size = (misalignment + object.contents.len() as u64).next_multiple_of(ALIGNMENT);
        let used = Some(self.copies.used_bytes + size).filter(|&it| it <= MOST_COPIED_BYTES)?;
        let (module, pointer) = (&self.diff.modules.new, self.stack_pointer()?);
        let top = known_value(module, &module.globals[module.stack_pointer()?].init)?;
        let lowered = top.checked_sub(used)?;
        let constant = |address: u64| offset(address, module.pointer_type() == Type::I64);
        self.output.globals.get_mut(pointer).kind = GlobalKind::Local(constant(lowered));
        self.copies.used_bytes = used;

        // The address is settled first, since objects can point to each other.
        let address = lowered + misalignment;
        self.copies.objects.insert(object.bytes.start, address);
        let contents = self.old_contents(object, user)?;
        let memory = self.memory(Side::New, MemoryId::new(0))?;
        self.output.data.add(DataKind::Active { memory, offset: constant(address) }, contents);
        Some(address)
    }

    /// An old object's bytes, with the addresses in them as the new module needs them.
    pub fn old_contents(&mut self, object: &Object, user: Option<ChangeId>) -> Option<Vec<u8>> {
        let mut contents = object.contents.clone();
        for &(holder, target) in &object.references {
            let word =
                contents.get_mut((holder - object.bytes.start) as usize..)?.first_chunk_mut()?;
            *word = (self.old_target(target, user)? as u32).to_le_bytes();
        }
        Some(contents)
    }

    /// A slot of the first table that holds the function, or its partner. Function pointers are
    /// compared, so one that is there already is preferred.
    fn old_slot(&mut self, function: FuncId, user: Option<ChangeId>) -> Option<u64> {
        if let Some(&slot) = self.copies.slots.get(&function) {
            return Some(slot);
        }
        let wanted = self.function(Side::Old, function, user);
        let table = self.table(Side::New, TableId::new(0))?;
        let known = self.output.elements.iter().find_map(|it| match (&it.kind, &it.items) {
            (
                ElementKind::Active { table: filled, offset: ConstExpr::Value(first) },
                ElementItems::Functions(items),
            ) if *filled == table => {
                let first = match *first {
                    Value::I32(first) => first as u64,
                    Value::I64(first) => first as u64,
                    _ => return None,
                };
                Some(first + items.iter().position(|&it| it == wanted)? as u64)
            }
            _ => None,
        });
        let slot = known.unwrap_or_else(|| {
            let grown = self.output.tables.get_mut(table);
            let slot = grown.initial;
            grown.initial += 1;
            grown.maximum = grown.maximum.map(|it| it.max(slot + 1));
            let offset = offset(slot, grown.table64);
            let kind = ElementKind::Active { table, offset };
            self.output.elements.add(kind, ElementItems::Functions(vec![wanted]));
            slot
        });
        self.copies.slots.insert(function, slot);
        Some(slot)
    }
}

fn offset(number: u64, is_wide: bool) -> ConstExpr {
    ConstExpr::Value(if is_wide { Value::I64(number as i64) } else { Value::I32(number as i32) })
}
