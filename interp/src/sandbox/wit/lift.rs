//! Reads a WIT value out of a guest, as JSON. Padding and addresses leave no trace in it.

use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::suite::{Bytes, Number};
use ripple_core::wasm::component::{Cases, Kind, WitType};
use ripple_core::wasm::module::Type;
use serde_json::{Value as Json, json};

use super::{Place, mask};
use crate::sandbox::Guest;

/// Lists can share their items, so a small memory can hold a huge value.
const MOST_BYTES: u64 = 256 << 20;
/// What each part of a value counts as, besides any bytes that it has.
const BYTES_OF_PART: u64 = 64;

pub struct Lifter<'a, 'b> {
    guest: &'a mut Guest<'b>,
    flat: &'a [u128],
    bytes_left: u64,
}

impl<'a, 'b> Lifter<'a, 'b> {
    /// `flat` holds a call's core arguments or results.
    pub fn new(guest: &'a mut Guest<'b>, flat: &'a [u128]) -> Lifter<'a, 'b> {
        Lifter { guest, flat, bytes_left: MOST_BYTES }
    }

    /// The value that the core values stand for, or that the first of them points to.
    pub fn whole(mut self, ty: &WitType, is_in_memory: bool) -> Result<Json, Ending> {
        let first = Place::Flat(0);
        let place = if is_in_memory { Place::Memory(self.bits(first, 4)?) } else { first };
        self.lift(ty, place)
    }

    fn lift(&mut self, ty: &WitType, place: Place) -> Result<Json, Ending> {
        self.spend(BYTES_OF_PART)?;
        Ok(match &ty.kind {
            Kind::Bool => json!(self.bits(place, 1)? != 0),
            Kind::Signed => {
                let spare = mask(ty.size).leading_zeros();
                let value = (self.bits(place, ty.size)? << spare) as i64 >> spare;
                json!(Number::from_bits((value as u64).into(), Type::I64))
            }
            Kind::Unsigned | Kind::Handle | Kind::Loan => match self.bits(place, ty.size)? {
                large if large > i64::MAX as u64 => json!(large.to_string()),
                value => json!(Number::from_bits(value.into(), Type::I64)),
            },
            Kind::Float => {
                let bits = self.bits(place, ty.size)?.into();
                json!(Number::from_bits(bits, if ty.size == 4 { Type::F32 } else { Type::F64 }))
            }
            Kind::Char => {
                json!(char::from_u32(self.bits(place, 4)? as u32).ok_or(Trap::InvalidValue)?)
            }
            Kind::String => {
                json!(str::from_utf8(self.bytes(place)?).map_err(|_| Trap::InvalidValue)?)
            }
            Kind::List(item) if item.is_byte() => json!(Bytes::from(self.bytes(place)?)),
            Kind::List(item) => {
                let (start, len) = self.list(place)?;
                self.guest.check(start, len * u64::from(item.size))?;
                let places = (0..len).map(|at| Place::Memory(start + at * u64::from(item.size)));
                places.map(|place| self.lift(item, place)).collect::<Result<_, _>>()?
            }
            Kind::Tuple(fields) => {
                let items = place.fields(fields).map(|(field, place)| self.lift(&field.ty, place));
                items.collect::<Result<_, _>>()?
            }
            Kind::Record(fields) => {
                let mut record = serde_json::Map::new();
                for (field, place) in place.fields(fields) {
                    record.insert(field.name.clone(), self.lift(&field.ty, place)?);
                }
                Json::Object(record)
            }
            Kind::Variant(cases) => self.case(cases, place, false)?,
            Kind::Option(cases) => self.case(cases, place, true)?,
            Kind::Flags(names) => {
                let bits = self.bits(place, ty.size)?;
                let set = (0..64).zip(names).filter(|(bit, _)| bits >> bit & 1 != 0);
                set.map(|(_, name)| name.as_str()).collect()
            }
        })
    }

    fn case(&mut self, cases: &Cases, place: Place, is_option: bool) -> Result<Json, Ending> {
        let index = self.bits(place, cases.tag_size)? as usize;
        let (name, payload) = cases.cases.get(index).ok_or(Trap::InvalidValue)?;
        let Some(ty) = payload else { return Ok(if is_option { Json::Null } else { json!(name) }) };
        let payload = self.lift(ty, place.payload(cases))?;
        // An option's payload stands for itself, unless that could be null too.
        let is_bare = is_option && !matches!(ty.kind, Kind::Option(_));
        Ok(if is_bare { payload } else { Json::from_iter([(name.as_str(), payload)]) })
    }

    fn bits(&mut self, place: Place, size: u32) -> Result<u64, Ending> {
        match place {
            Place::Memory(address) => self.guest.read_number(address, size.min(8).into()),
            Place::Flat(index) => {
                Ok(self.flat.get(index).map_or(0, |&bits| bits as u64) & mask(size))
            }
        }
    }

    fn list(&mut self, place: Place) -> Result<(u64, u64), Ending> {
        match place {
            Place::Memory(address) => self.guest.read_buffer(address),
            Place::Flat(_) => Ok((self.bits(place, 4)?, self.bits(place.length(), 4)?)),
        }
    }

    fn bytes(&mut self, place: Place) -> Result<&[u8], Ending> {
        let (start, len) = self.list(place)?;
        self.guest.check(start, len)?;
        self.spend(len)?;
        self.guest.read(start, len)
    }

    fn spend(&mut self, bytes: u64) -> Result<(), Limit> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(Limit::Output)?;
        Ok(())
    }
}
