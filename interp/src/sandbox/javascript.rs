//! JavaScript's strings and arrays, as the host makes and reads them.

use ripple_core::suite::Number;
use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::module::Type;

use super::{Effects, Guest, Header, Kind, Objects, Reference};

impl Objects {
    pub fn new_string(&mut self, units: &[u16], effects: &mut Effects) -> Result<u64, Limit> {
        let bytes = Vec::from_iter(units.iter().flat_map(|unit| unit.to_le_bytes()));
        self.new_value(Kind::String, 2, &bytes, effects)
    }

    fn new_value(
        &mut self,
        kind: Kind,
        item_bytes: u8,
        bytes: &[u8],
        effects: &mut Effects,
    ) -> Result<u64, Limit> {
        let (len, has_references) =
            (bytes.len() as u64 / u64::from(item_bytes), kind == Kind::List);
        let object =
            self.allocate(Header { kind, ty: 0, len, item_bytes, has_references }, effects)?;
        self.fill(object, 0..bytes.len() as u64, (bytes, None), effects);
        Ok(object.bits())
    }
}

impl Guest<'_> {
    pub(super) fn heap(&mut self) -> Result<(&mut Objects, &mut Effects), Ending> {
        let stuck =
            || Ending::Stuck { cause: "only the interpreter has JavaScript's values".to_owned() };
        Ok((self.objects.as_deref_mut().ok_or_else(stuck)?, self.effects))
    }

    /// Nothing for null, an `i31`, or a number that the test passed as a reference.
    pub(super) fn kind_of(&mut self, bits: u64) -> Option<Kind> {
        let (objects, effects) = self.heap().ok()?;
        let object = objects.find(bits)?;
        objects.ask(object, effects, |header| header.kind as u8);
        Some(objects.header(object).kind)
    }

    pub(super) fn object_of(&mut self, kind: Kind, bits: u64) -> Result<Reference, Ending> {
        Ok(Reference::new(bits)
            .filter(|_| self.kind_of(bits) == Some(kind))
            .ok_or(Trap::CastFailure)?)
    }

    pub(super) fn len_of(&mut self, object: Reference) -> Result<u64, Ending> {
        let (objects, effects) = self.heap()?;
        Ok(objects.ask(object, effects, |header| header.len))
    }

    pub(super) fn item_of(&mut self, object: Reference, index: u64) -> Result<u64, Ending> {
        let (objects, effects) = self.heap()?;
        Ok(objects.get(object, objects.items(object, index, 1, effects)?, effects))
    }

    /// Part of a string, or of an array of `i16`.
    pub(super) fn units_of(
        &mut self,
        object: Reference,
        first: u64,
        count: u64,
    ) -> Result<Vec<u16>, Ending> {
        let (objects, effects) = self.heap()?;
        let bytes = objects.read(object, objects.items(object, first, count, effects)?, effects);
        let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        self.bytes_moved += 2 * count;
        Ok(units)
    }

    pub(super) fn string(&mut self, bits: u64) -> Result<Vec<u16>, Ending> {
        let object = self.object_of(Kind::String, bits)?;
        let len = self.len_of(object)?;
        self.units_of(object, 0, len)
    }

    pub(super) fn text(&mut self, bits: u64) -> Result<String, Ending> {
        Ok(String::from_utf16_lossy(&self.string(bits)?))
    }

    pub(super) fn new_string(&mut self, units: &[u16]) -> Result<u64, Ending> {
        self.bytes_moved += 2 * units.len() as u64;
        let (objects, effects) = self.heap()?;
        Ok(objects.new_string(units, effects)?)
    }

    pub(super) fn new_text(&mut self, text: &str) -> Result<u64, Ending> {
        self.new_string(&Vec::from_iter(text.encode_utf16()))
    }

    /// A list of references, or with none an object that only has to be there.
    pub(super) fn new_value(&mut self, kind: Kind, items: &[u64]) -> Result<u64, Ending> {
        let bytes = Vec::from_iter(items.iter().flat_map(|item| item.to_le_bytes()));
        let (objects, effects) = self.heap()?;
        Ok(objects.new_value(kind, 8, &bytes, effects)?)
    }

    /// A value as an output. A string shows as its text in quotes, and any other object as no more than that.
    pub(super) fn show(&mut self, bits: u128, ty: Type) -> Number {
        let text = (ty.is_managed() && self.kind_of(bits as u64) == Some(Kind::String))
            .then(|| self.text(bits as u64));
        match text {
            Some(Ok(text)) => Number::Text(format!("{text:?}")),
            _ => Number::from_bits(bits, ty),
        }
    }
}
