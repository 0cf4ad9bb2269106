//! The instructions on structs and arrays, and casts. Their types and segments are the store's.
//!
//! Operands are the contents of registers, of which a vector has two. The caller has reported each
//! as a read, so the index of an operand is also that of its read.

use std::ops::Range;

use cranelift_entity::EntityRef;
use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::ir::{Class, Expected, Items, Object, Segment};
use ripple_core::wasm::module::{GlobalId, I31_BIT, Shape, Storage, TypeId};

use super::{Instance, Store, is_subtype, part};
use crate::sandbox::{Effects, Header, Kind, Objects, Reference, Space};

const SLOT: u64 = 8;

impl Instance {
    pub fn in_store(&self, mut object: Object) -> Object {
        object.type_mut().into_iter().for_each(|ty| *ty = TypeId::from_u32(self.types[*ty]));
        object.with_segment(|id| self.data[id], |id| self.elements[id])
    }
}

impl Store {
    /// About how many bytes an instruction allocates, or else moves.
    pub fn size_of_work(&self, object: Object, operands: &[u64]) -> u64 {
        match object {
            Object::StructNew { .. } | Object::ArrayNew(..) => {
                header(&self.shapes, object, operands).size()
            }
            Object::ArrayFill(item) | Object::ArrayCopy(item) | Object::ArrayInit(item, _) => {
                last(operands) * u64::from(item.bytes)
            }
            _ => 0,
        }
    }

    /// Gives the instruction's result, or zero if it has none.
    pub fn run_object(
        &mut self,
        object: Object,
        operands: &[u64],
        effects: &mut Effects,
    ) -> Result<u128, Ending> {
        let (objects, len) = (&mut self.objects, last(operands));
        let reference = |index: usize| Reference::new(operands[index]).ok_or(Trap::NullReference);
        let item = |objects: &Objects, effects: &mut Effects| {
            objects.items(reference(0)?, operands[1], 1, effects)
        };
        match object {
            Object::ArrayNew(ty, Items::Of(segment)) => {
                let Shape::Array(storage) = self.shapes[ty.index()] else { return Ok(0) };
                let source = self.part_of(segment, storage, operands[0], len, effects)?;
                let array = create(&mut self.objects, &self.shapes, object, operands, effects)?;
                self.copy_segment(segment, source, array, 0, effects);
                return Ok(array.bits().into());
            }
            Object::StructNew { .. } | Object::ArrayNew(..) => {
                return Ok(create(objects, &self.shapes, object, operands, effects)?.bits().into());
            }
            Object::StructGet { slot, storage, signed } => {
                return Ok(get(
                    objects,
                    reference(0)?,
                    u64::from(slot) * SLOT,
                    storage,
                    signed,
                    effects,
                ));
            }
            Object::StructSet { slot, storage } => {
                set(
                    objects,
                    reference(0)?,
                    u64::from(slot) * SLOT,
                    storage,
                    (operands, 1),
                    effects,
                );
            }
            Object::ArrayGet { storage, signed } => {
                return Ok(get(
                    objects,
                    reference(0)?,
                    item(objects, effects)?.start,
                    storage,
                    signed,
                    effects,
                ));
            }
            Object::ArraySet(storage) => {
                let start = item(objects, effects)?.start;
                set(objects, reference(0)?, start, storage, (operands, 2), effects);
            }
            Object::ArrayLen => return Ok(objects.ask(reference(0)?, effects, |it| it.len).into()),
            Object::ArrayFill(storage) => {
                let bytes = objects.items(reference(0)?, operands[1], len, effects)?;
                fill(objects, reference(0)?, bytes, storage, &operands[2..], effects);
            }
            Object::ArrayCopy(_) => {
                let (to, from) = (reference(0)?, reference(2)?);
                let target = objects.items(to, operands[1], len, effects)?;
                let source = objects.items(from, operands[3], len, effects)?;
                objects.copy((to, target), (from, source), effects);
            }
            Object::ArrayInit(storage, segment) => {
                let target = objects.items(reference(0)?, operands[1], len, effects)?;
                let source = self.part_of(segment, storage, operands[2], len, effects)?;
                self.copy_segment(segment, source, reference(0)?, target.start, effects);
            }
            Object::RefTest(expected) => {
                return Ok(self.fits(operands[0], expected, effects).into());
            }
            Object::RefCast(expected) => {
                let cast = self.fits(operands[0], expected, effects).then_some(operands[0]);
                return Ok(cast.ok_or(Trap::CastFailure)?.into());
            }
        }
        Ok(0)
    }

    pub fn constants_of(&self, global: GlobalId) -> impl Iterator<Item = Reference> {
        let rest = &self.constants[self.constants.partition_point(|it| it.0 < global)..];
        rest.iter().take_while(move |it| it.0 == global).map(|it| it.1)
    }

    /// Frees the objects that neither the store nor a register leads to.
    pub fn collect(&mut self, registers: &[u64]) {
        let entries = self.tables.values().flat_map(|table| &table.entries);
        let held = entries.chain(self.elements.values().flatten()).chain(&self.globals);
        self.objects.collect(held.chain(registers).copied());
    }

    fn fits(
        &self,
        bits: u64,
        Expected { class, is_nullable }: Expected,
        effects: &mut Effects,
    ) -> bool {
        let is_below = |ty, expected: TypeId| is_subtype(&self.supertypes, ty, expected.as_u32());
        match (class, Reference::new(bits)) {
            _ if bits == 0 => is_nullable,
            (Class::Anything, _) => true,
            (Class::Defined(ty), None) if self.shapes[ty.index()] == Shape::Function => self
                .functions
                .get(bits as usize - 1)
                .is_some_and(|function| is_below(function.ty, ty)),
            (_, None) => matches!(class, Class::Eq | Class::I31) && bits >= I31_BIT,
            (_, Some(object)) => {
                self.objects.ask(object, effects, |header| match (class, header.kind) {
                    (Class::Defined(ty), Kind::Struct | Kind::Array) => is_below(header.ty, ty),
                    (Class::Eq | Class::Struct, Kind::Struct)
                    | (Class::Eq | Class::Array, Kind::Array) => true,
                    _ => false,
                })
            }
        }
    }

    /// The cells of a segment that hold so many items.
    fn part_of(
        &self,
        segment: Segment,
        item: Storage,
        start: u64,
        len: u64,
        effects: &mut Effects,
    ) -> Result<Range<usize>, Trap> {
        let (space, cells) = match segment {
            Segment::Data(id) => {
                let ((module, left), len) = (&self.data[id], len * u64::from(item.bytes));
                (
                    Space::Data(id.as_u32()),
                    part(&module.bytes[left.clone()], start, len, Trap::MemoryOutOfBounds),
                )
            }
            Segment::Element(id) => (
                Space::Element(id.as_u32()),
                part(&self.elements[id], start, len, Trap::TableOutOfBounds),
            ),
        };
        // What made the segment too short has left its label on the cells that are missing.
        cells.inspect_err(|_| effects.read(space.span(0, u32::MAX.into()), 0))
    }

    fn copy_segment(
        &mut self,
        segment: Segment,
        cells: Range<usize>,
        array: Reference,
        at: u64,
        effects: &mut Effects,
    ) {
        let span = |space: Space| space.span(cells.start as u64, cells.len() as u64);
        match segment {
            Segment::Data(id) => {
                let (module, left) = &self.data[id];
                let bytes = &module.bytes[left.clone()][cells.clone()];
                self.objects.copy_in(array, at, bytes, span(Space::Data(id.as_u32())), effects);
            }
            Segment::Element(id) => {
                let bytes = Vec::from_iter(
                    self.elements[id][cells.clone()].iter().flat_map(|it| it.to_le_bytes()),
                );
                effects.read_hash(span(Space::Element(id.as_u32())), &bytes);
                self.objects.fill(array, at..at + bytes.len() as u64, (&bytes, None), effects);
            }
        }
    }
}

/// Makes a struct or an array. One that comes from a segment is left blank.
pub(super) fn create(
    objects: &mut Objects,
    shapes: &[Shape],
    object: Object,
    operands: &[u64],
    effects: &mut Effects,
) -> Result<Reference, Limit> {
    let header = header(shapes, object, operands);
    let made = objects.allocate(header, effects)?;
    let (mut start, mut operand) = (0, 0);
    for storage in stored_operands(shapes, object) {
        if let Object::ArrayNew(_, Items::Repeated) = object {
            fill(
                objects,
                made,
                0..header.len * u64::from(storage.bytes),
                storage,
                operands,
                effects,
            );
            break;
        }
        set(objects, made, start, storage, (operands, operand), effects);
        operand += storage.slots() as usize;
        start += u64::from(storage.bytes).max(header.item_bytes.into());
    }
    Ok(made)
}

/// The operands of a constant expression's instruction, as registers would hold them.
pub(super) fn constant_operands(shapes: &[Shape], object: Object, values: &[u128]) -> Vec<u64> {
    let widths = stored_operands(shapes, object).map(Storage::slots).chain([1]);
    let halves =
        |(&bits, width): (&u128, u32)| (0..width).map(move |half| (bits >> (64 * half)) as u64);
    values.iter().zip(widths).flat_map(halves).collect()
}

/// The types of the first operands, which become a new object's contents.
fn stored_operands(shapes: &[Shape], mut object: Object) -> impl Iterator<Item = Storage> {
    let (fields, times) = match (object.type_mut().map(|ty| &shapes[ty.index()]), object) {
        (Some(Shape::Struct(fields)), Object::StructNew { is_default: false, .. }) => {
            (&fields[..], 1)
        }
        (Some(Shape::Array(item)), Object::ArrayNew(_, Items::Listed(count))) => {
            (std::slice::from_ref(item), count)
        }
        (Some(Shape::Array(item)), Object::ArrayNew(_, Items::Repeated)) => {
            (std::slice::from_ref(item), 1)
        }
        _ => (&[][..], 0),
    };
    (0..times).flat_map(move |_| fields).copied()
}

fn header(shapes: &[Shape], mut object: Object, operands: &[u64]) -> Header {
    let ty = object.type_mut().map_or(0, |ty| ty.as_u32());
    match (&shapes[ty as usize], object) {
        (Shape::Array(item), Object::ArrayNew(_, items)) => Header {
            kind: Kind::Array,
            ty,
            len: if let Items::Listed(count) = items { count.into() } else { last(operands) },
            item_bytes: item.bytes,
            has_references: item.ty.is_managed(),
        },
        (Shape::Struct(fields), _) => {
            Header::of_slots(Kind::Struct, ty, fields.iter().map(|it| it.slots() as usize).sum())
        }
        _ => unreachable!("only structs and arrays are made"),
    }
}

/// Where an instruction takes a length, that comes last.
fn last(operands: &[u64]) -> u64 {
    operands.last().copied().unwrap_or(0)
}

/// The bytes of each register's worth of a value.
fn halves(start: u64, storage: Storage) -> impl Iterator<Item = (usize, Range<u64>)> {
    let len = u64::from(storage.bytes).min(SLOT);
    (0..u64::from(storage.slots()))
        .map(move |half| (half as usize, start + half * SLOT..start + half * SLOT + len))
}

fn get(
    objects: &Objects,
    object: Reference,
    start: u64,
    storage: Storage,
    signed: bool,
    effects: &mut Effects,
) -> u128 {
    let read = |(half, bytes)| u128::from(objects.get(object, bytes, effects)) << (64 * half);
    let (bits, spare): (u128, _) =
        (halves(start, storage).map(read).sum(), 32u8.wrapping_sub(8 * storage.bytes));
    if signed { ((bits as i32) << spare >> spare).cast_unsigned().into() } else { bits }
}

fn set(
    objects: &mut Objects,
    object: Reference,
    start: u64,
    storage: Storage,
    (operands, first): (&[u64], usize),
    effects: &mut Effects,
) {
    for (half, bytes) in halves(start, storage) {
        let value = &operands[first + half].to_le_bytes()[..(bytes.end - bytes.start) as usize];
        objects.fill(object, bytes, (value, Some(first + half)), effects);
    }
}

fn fill(
    objects: &mut Objects,
    object: Reference,
    bytes: Range<u64>,
    item: Storage,
    value: &[u64],
    effects: &mut Effects,
) {
    let bits =
        value[..item.slots() as usize].iter().rfold(0, |bits, &half| bits << 64 | u128::from(half));
    objects.fill(object, bytes, (&bits.to_le_bytes()[..item.bytes.into()], None), effects);
}
