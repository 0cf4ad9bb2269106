//! One side's structs, arrays, exceptions and JavaScript values.
//!
//! An object never moves, so its cells keep their labels. It is two words of header and then its
//! items. A struct's items are 64-bit slots. Every access is reported as an effect.

mod collect;
mod reference;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use ripple_core::suite::outputs::{Limit, Trap};
use rustc_hash::FxHashMap;

pub use self::reference::{Origin, Reference};
use super::{Effects, Space, Span};

const WORD: usize = 8;
/// The object's own reference, by which it is told from a number, and then its [`Header`].
const HEADER_BYTES: usize = 2 * WORD;

#[derive(Clone, Default)]
pub struct Objects {
    bytes: Vec<u8>,
    /// A bit for each word at which an object starts.
    starts: Vec<u64>,
    /// The free bytes that are being used up, and the length and start of all others.
    gap: Range<usize>,
    gaps: BTreeSet<(usize, usize)>,
    /// The bytes that the last collection kept, and those that were taken since.
    kept: u64,
    taken: u64,
    /// How many bytes the objects may take together.
    pub limit: u64,
    /// Of the objects that are made next.
    pub origin: Origin,
    pub serial: u32,
    /// The objects that both sides made together, by serial number. Only comparing needs it.
    shared: OnceCell<FxHashMap<u32, Reference>>,
    /// A reference that only the host holds.
    pub pinned: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Struct,
    Array,
    /// Its type is its tag.
    Exception,
    /// These are JavaScript's.
    String,
    List,
    Opaque,
}

#[derive(Clone, Copy)]
pub struct Header {
    pub kind: Kind,
    /// An address in the store.
    pub ty: u32,
    pub len: u64,
    pub item_bytes: u8,
    pub has_references: bool,
}

impl Header {
    pub fn of_slots(kind: Kind, ty: u32, len: usize) -> Header {
        Header { kind, ty, len: len as u64, item_bytes: WORD as u8, has_references: true }
    }

    /// Of the whole object.
    pub fn size(self) -> u64 {
        HEADER_BYTES as u64 + self.body_bytes().next_multiple_of(WORD as u64)
    }

    fn body_bytes(self) -> u64 {
        self.len * u64::from(self.item_bytes)
    }

    fn pack(self) -> u64 {
        let flags =
            self.item_bytes.ilog2() | u32::from(self.has_references) << 3 | (self.kind as u32) << 4;
        self.len | u64::from(self.ty | flags << 24) << 32
    }

    fn unpack(bits: u64) -> Header {
        use Kind::*;
        let flags = (bits >> 56) as usize;
        Header {
            kind: [Struct, Array, Exception, String, List, Opaque][flags >> 4],
            ty: (bits >> 32) as u32 & 0xff_ffff,
            len: (bits as u32).into(),
            item_bytes: 1 << (flags & 7),
            has_references: flags & 8 != 0,
        }
    }
}

impl Objects {
    /// The object that the bits refer to, unless they are anything else or it has been freed.
    pub fn find(&self, bits: u64) -> Option<Reference> {
        let object = Reference::new(bits)?;
        let word = object.start() / WORD;
        let is_start = self.starts.get(word / 64)? >> (word % 64) & 1 == 1;
        (is_start && self.word(object.start()) == bits).then_some(object)
    }

    /// The object here that was made together with one of the other side's.
    pub fn made_with(&self, other: Reference) -> Option<Reference> {
        let is_shared = |object: &Reference| object.origin() == Origin::Together;
        let index = || self.all().filter(is_shared).map(|it| (it.serial(), it)).collect();
        let other = Some(other).filter(is_shared)?;
        self.find(other.bits())
            .or_else(|| self.shared.get_or_init(index).get(&other.serial()).copied())
    }

    /// Gives an object whose items are zero. It never collects: see [`Objects::is_due`].
    pub fn allocate(&mut self, header: Header, effects: &mut Effects) -> Result<Reference, Limit> {
        let start = self.take(header.size())?;
        let object = Reference::at(start, self.origin, self.serial);
        self.serial = self.serial.wrapping_add(1);
        self.starts[start / WORD / 64] |= 1 << (start / WORD % 64);
        let bytes = &mut self.bytes[start..][..header.size() as usize];
        bytes[..WORD].copy_from_slice(&object.bits().to_le_bytes());
        bytes[WORD..HEADER_BYTES].copy_from_slice(&header.pack().to_le_bytes());
        bytes[HEADER_BYTES..].fill(0);
        if let Some(shared) = self.shared.get_mut().filter(|_| self.origin == Origin::Together) {
            shared.insert(object.serial(), object);
        }
        effects.write(object.header_cell(), || false);
        effects.write_items(object, 0..header.body_bytes(), None, || false);
        Ok(object)
    }

    /// Whoever acts on it reports what it learnt, with [`Objects::ask`].
    pub fn header(&self, object: Reference) -> Header {
        Header::unpack(self.word(object.start() + WORD))
    }

    /// Gives what an object's type or length decides.
    pub fn ask<T: Copy + Into<u64>>(
        &self,
        object: Reference,
        effects: &mut Effects,
        question: impl FnOnce(Header) -> T,
    ) -> T {
        let answer = question(self.header(object));
        effects.read(object.header_cell(), answer.into());
        answer
    }

    /// The bytes of some items, counted from the first item, if the object has them all.
    pub fn items(
        &self,
        object: Reference,
        first: u64,
        count: u64,
        effects: &mut Effects,
    ) -> Result<Range<u64>, Trap> {
        let size = u64::from(self.header(object).item_bytes);
        match self.ask(object, effects, |header| first + count <= header.len) {
            true => Ok(first * size..(first + count) * size),
            false => Err(Trap::ArrayOutOfBounds),
        }
    }

    /// The bytes of all the items. Nothing is reported.
    pub fn body(&self, object: Reference) -> &[u8] {
        &self.bytes[object.body()..][..self.header(object).body_bytes() as usize]
    }

    /// Every cell that an object has.
    pub fn cells(&self, object: Reference) -> Range<u64> {
        object.start() as u64..object.start() as u64 + self.header(object).size()
    }

    /// Reads up to eight bytes.
    pub fn get(&self, object: Reference, bytes: Range<u64>, effects: &mut Effects) -> u64 {
        let found = self.bytes[object.range(&bytes)].iter();
        let value = found.rfold(0, |value, &byte| value << 8 | u64::from(byte));
        self.report(object.span(&bytes), value, effects);
        value
    }

    /// Reports a read of a value that may be a reference.
    pub fn report(&self, span: Span, value: u64, effects: &mut Effects) {
        match effects.is_on && self.find(value).is_some() {
            true => effects.read_reference(span, value),
            false => effects.read(span, value),
        }
    }

    pub fn read(&self, object: Reference, bytes: Range<u64>, effects: &mut Effects) -> &[u8] {
        let found = &self.bytes[object.range(&bytes)];
        effects.read_hash(object.span(&bytes), found);
        found
    }

    /// Writes a pattern over and over. `source` is the read that it is the value of, if any.
    pub fn fill(
        &mut self,
        object: Reference,
        bytes: Range<u64>,
        (pattern, source): (&[u8], Option<usize>),
        effects: &mut Effects,
    ) {
        let (target, len) = (&mut self.bytes[object.range(&bytes)], pattern.len().max(1));
        effects.write_items(object, bytes, source, || target.chunks(len).any(|it| it != pattern));
        match pattern {
            [byte] => target.fill(*byte),
            _ => target.chunks_mut(len).for_each(|item| item.copy_from_slice(pattern)),
        }
    }

    /// Writes bytes that keep the labels they have at `from`.
    pub fn copy_in(
        &mut self,
        object: Reference,
        at: u64,
        bytes: &[u8],
        from: Span,
        effects: &mut Effects,
    ) {
        let range = at..at + from.len;
        let target = &mut self.bytes[object.range(&range)];
        effects.copy(from, object.span(&range), || target != bytes);
        target.copy_from_slice(bytes);
    }

    pub fn copy(
        &mut self,
        (to, target): (Reference, Range<u64>),
        (from, source): (Reference, Range<u64>),
        effects: &mut Effects,
    ) {
        let alters = || self.bytes[from.range(&source)] != self.bytes[to.range(&target)];
        effects.copy(from.span(&source), to.span(&target), alters);
        self.bytes.copy_within(from.range(&source), to.range(&target).start);
    }

    fn word(&self, start: usize) -> u64 {
        self.bytes[start..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
    }
}

impl Reference {
    /// The cells of some of its items' bytes.
    pub fn span(self, bytes: &Range<u64>) -> Span {
        Space::Objects.span(self.body() as u64 + bytes.start, bytes.end - bytes.start)
    }

    fn header_cell(self) -> Span {
        Space::Objects.cell(self.start() as u64)
    }

    fn body(self) -> usize {
        self.start() + HEADER_BYTES
    }

    fn range(self, bytes: &Range<u64>) -> Range<usize> {
        self.body() + bytes.start as usize..self.body() + bytes.end as usize
    }
}
