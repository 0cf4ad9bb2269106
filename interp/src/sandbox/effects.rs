//! What a complex operation read and wrote.
//!
//! Bulk instructions, objects and WASI calls know nothing of labels. They report their effects,
//! and one rule turns those into labels. Writing a rule for each of them was declined.

use std::hash::Hash;
use std::ops::Range;

use ripple_core::digest_of;
use ripple_core::wasm::module::Type;

use super::Reference;

/// Something that holds state, in numbered cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// By position in the whole stack.
    Registers,
    Globals,
    Memory(u32),
    /// A cell for each memory.
    MemorySizes,
    /// A cell for each memory: how far it may grow.
    MemoryMaxima,
    Table(u32),
    TableSizes,
    TableMaxima,
    Data(u32),
    Element(u32),
    /// The bytes of every object. Its first stands for its type and its length.
    Objects,
    /// The contents of a stream or a file, by inode.
    File(u32),
    /// Two cells for each inode: its size or listing, and the rest of its status.
    Inodes,
    /// Two cells for each descriptor: what it names, and its offset.
    Descriptors,
    /// A cell for each name that a folder has held.
    Tree,
    Clock,
    Random,
    /// A cell for each import outside WASI: how far its list of results is used up.
    Imports,
    /// The result of a component's import, while the guest allocates room for it.
    Reply,
    /// A cell for each handle to a resource of the guest's, after one for which handles are free.
    Handles,
    /// A cell for each call that the test makes.
    Results,
    /// What the JavaScript of a recorded test has been given.
    JavaScript,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub space: Space,
    pub start: u64,
    pub len: u64,
}

impl Space {
    pub fn cell(self, index: impl Into<u64>) -> Span {
        self.span(index.into(), 1)
    }

    pub fn span(self, start: u64, len: u64) -> Span {
        Span { space: self, start, len }
    }
}

/// Records nothing until it is switched on.
#[derive(Default)]
pub struct Effects {
    pub(crate) is_on: bool,
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
}

/// Something that decided what the operation did.
#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub span: Span,
    /// Equal on both sides if they read the same.
    pub digest: u64,
    /// It only said where other data is.
    pub is_pointer: bool,
    /// The digest is a [`Reference`].
    pub is_reference: bool,
    /// It decided nothing, and only became the value of one write.
    pub is_stored: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub span: Span,
    pub content: Content,
    pub alters: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Number(u64),
    /// What a call gave the test, which a report can show.
    Result(u64, Type),
    CopyOf(Span),
    /// Items of an object, and the index of the read that they are the value of.
    Items {
        object: Reference,
        source: Option<usize>,
    },
    Other,
}

impl Effects {
    pub fn read(&mut self, span: Span, value: u64) {
        self.push_read(span, value, false, false);
    }

    pub fn read_pointer(&mut self, span: Span, value: u64) {
        self.push_read(span, value, true, false);
    }

    pub(super) fn read_reference(&mut self, span: Span, value: u64) {
        self.push_read(span, value, false, true);
    }

    fn push_read(&mut self, span: Span, digest: u64, is_pointer: bool, is_reference: bool) {
        if self.is_on {
            self.reads.push(Read { span, digest, is_pointer, is_reference, is_stored: false });
        }
    }

    pub(super) fn write_items(
        &mut self,
        object: Reference,
        bytes: Range<u64>,
        source: Option<usize>,
        alters: impl FnOnce() -> bool,
    ) {
        if let Some(read) = source.and_then(|index| self.reads.get_mut(index)) {
            read.is_stored = true;
        }
        self.push_write(object.span(&bytes), Content::Items { object, source }, alters);
    }

    pub fn read_hash(&mut self, span: Span, value: impl Hash) {
        if self.is_on {
            self.read(span, digest_of(value));
        }
    }

    /// `alters` says whether the write differs from what it overwrites.
    pub fn write(&mut self, span: Span, alters: impl FnOnce() -> bool) {
        self.push_write(span, Content::Other, alters);
    }

    pub fn copy(&mut self, from: Span, to: Span, alters: impl FnOnce() -> bool) {
        self.push_write(to, Content::CopyOf(from), alters);
    }

    /// Reports a partial write, such as one entry of a folder. The cell keeps its old label too.
    pub fn amend(&mut self, span: Span) {
        self.copy(span, span, || true);
    }

    /// Reports and makes a write of one number.
    pub fn assign(&mut self, span: Span, place: &mut u64, value: u64) {
        self.push_write(span, Content::Number(value), || *place != value);
        *place = value;
    }

    /// Reports a call's result, with its bits if it is one number.
    pub fn give(&mut self, span: Span, number: Option<(u64, Type)>) {
        let content = number.map_or(Content::Other, |(bits, ty)| Content::Result(bits, ty));
        self.push_write(span, content, || false);
    }

    fn push_write(&mut self, span: Span, content: Content, alters: impl FnOnce() -> bool) {
        if self.is_on {
            self.writes.push(Write { span, content, alters: alters() });
        }
    }

    pub(crate) fn restart(&mut self, is_on: bool) {
        self.is_on = is_on;
        self.reads.clear();
        self.writes.clear();
    }
}
