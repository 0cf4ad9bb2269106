//! Writes a WIT value into a guest.
//!
//! Each list needs a block from the guest's allocator, and only an engine can call that. So the
//! blocks are listed first, and the value is written once all have been allocated.

use ripple_core::suite::outputs::{Ending, Trap};
use ripple_core::wasm::component::{Kind, MAX_FLAT_PARAMS, WitType};

use super::{Place, Value};
use crate::sandbox::Guest;

#[derive(Clone, Copy)]
pub struct Block {
    pub align: u32,
    pub size: u64,
}

impl Block {
    /// The arguments with which `cabi_realloc` gives it.
    pub fn request(self) -> [u128; 4] {
        [0, 0, self.align.into(), self.size.min(u32::MAX.into()).into()]
    }
}

/// Adds the blocks that a value needs, in the order in which [`Lowerer`] uses them.
pub fn blocks(value: &Value, ty: &WitType, found: &mut Vec<Block>) {
    match (value, &ty.kind) {
        (Value::Bytes(bytes, _), _) => found.push(Block { align: 1, size: bytes.len() as u64 }),
        (Value::Items(items), Kind::List(item)) => {
            found
                .push(Block { align: item.align, size: items.len() as u64 * u64::from(item.size) });
            items.iter().for_each(|value| blocks(value, item, found));
        }
        (Value::Items(values), Kind::Record(fields) | Kind::Tuple(fields)) => {
            values.iter().zip(fields).for_each(|(value, field)| blocks(value, &field.ty, found));
        }
        (Value::Case(index, payload), Kind::Variant(it) | Kind::Option(it)) => {
            if let Some((_, Some(ty))) = it.cases.get(*index as usize) {
                blocks(payload, ty, found);
            }
        }
        _ => {}
    }
}

pub struct Lowerer<'a, 'b> {
    pub guest: &'a mut Guest<'b>,
    /// The addresses of the value's [`blocks`].
    pub addresses: &'a [u64],
    /// The number by which the guest knows the resource behind each of its own handles.
    pub representation: &'a dyn Fn(u64) -> Option<u64>,
}

impl Lowerer<'_, '_> {
    /// Gives the core values that stand for the value.
    pub fn flatten(mut self, value: &Value, ty: &WitType) -> Result<Vec<u128>, Ending> {
        let mut flat = vec![0; ty.flat.min(MAX_FLAT_PARAMS) as usize];
        self.lower(value, ty, Place::Flat(0), &mut flat).map(|()| flat)
    }

    pub fn store(mut self, value: &Value, ty: &WitType, address: u64) -> Result<(), Ending> {
        self.lower(value, ty, Place::Memory(address), &mut [])
    }

    fn lower(
        &mut self,
        value: &Value,
        ty: &WitType,
        place: Place,
        flat: &mut [u128],
    ) -> Result<(), Ending> {
        match (value, &ty.kind) {
            (&Value::Bits(handle), Kind::Loan) => {
                let unknown = || Ending::Stuck { cause: format!("there is no handle {handle}") };
                self.put((self.representation)(handle).ok_or_else(unknown)?, 4, place, flat)
            }
            (&Value::Bits(bits), _) => self.put(bits, ty.size, place, flat),
            (Value::Bytes(bytes, from), Kind::String | Kind::List(_)) => {
                let start = self.begin_list(bytes.len(), place, flat)?;
                match *from {
                    Some(from) => self.guest.copy_in(start, bytes, from),
                    None => self.guest.write(start, bytes),
                }
            }
            (Value::Items(items), Kind::List(item)) => {
                let start = self.begin_list(items.len(), place, flat)?;
                (0..).zip(items).try_for_each(|(index, value): (u64, _)| {
                    self.lower(
                        value,
                        item,
                        Place::Memory(start + index * u64::from(item.size)),
                        flat,
                    )
                })
            }
            (Value::Items(values), Kind::Record(fields) | Kind::Tuple(fields)) => {
                let mut fields = values.iter().zip(place.fields(fields));
                fields.try_for_each(|(value, (field, place))| {
                    self.lower(value, &field.ty, place, flat)
                })
            }
            (Value::Case(index, payload), Kind::Variant(it) | Kind::Option(it)) => {
                let (_, ty) = it.cases.get(*index as usize).ok_or(Trap::InvalidValue)?;
                self.put(*index, it.tag_size, place, flat)?;
                ty.iter().try_for_each(|ty| self.lower(payload, ty, place.payload(it), flat))
            }
            // The component has given a WASI function another type than WASI does.
            _ => Err(Trap::InvalidValue.into()),
        }
    }

    /// Writes where the list is and how long, and gives its address.
    fn begin_list(&mut self, len: usize, place: Place, flat: &mut [u128]) -> Result<u64, Ending> {
        let &start = self.addresses.split_off_first().ok_or(Trap::InvalidValue)?;
        self.put(start, 4, place, flat)?;
        self.put(len as u64, 4, place.length(), flat).map(|()| start)
    }

    /// Cases may share a core value of a wider type, which the bits of each then fill from below.
    fn put(&mut self, bits: u64, size: u32, place: Place, flat: &mut [u128]) -> Result<(), Ending> {
        match place {
            Place::Memory(start) => {
                self.guest.write(start, &bits.to_le_bytes()[..size.min(8) as usize])
            }
            Place::Flat(index) => {
                *flat.get_mut(index).ok_or(Trap::InvalidValue)? = bits.into();
                Ok(())
            }
        }
    }
}
