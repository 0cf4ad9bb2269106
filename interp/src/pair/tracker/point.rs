//! Where an instruction runs, in terms of sites.

use cranelift_entity::packed_option::PackedOption;
use ripple_core::wasm::module::Type;

use super::Seen;
use crate::code::{Meta, SiteId};
use crate::exec::{CallFrame, Context};

/// Leaf functions use this much stack below the stack pointer without moving it.
const RED_ZONE: u64 = 128;

#[derive(Clone, Copy)]
pub struct ProgramPoint<'a> {
    pub meta: &'a Meta,
    /// Its own site, or for library code the site that called it.
    pub site: PackedOption<SiteId>,
}

impl<'a> ProgramPoint<'a> {
    #[inline(always)]
    pub fn new(meta: &'a Meta, frames: &[CallFrame]) -> ProgramPoint<'a> {
        ProgramPoint {
            meta,
            site: if meta.site.is_some() { meta.site } else { context_of(frames).site },
        }
    }

    /// A number in library code would mean nothing at the site that it is credited to.
    #[inline(always)]
    pub(super) fn number(self, bits: u64, ty: Type) -> Seen {
        if self.meta.site.is_some() { Seen::Number(bits, ty) } else { Seen::Opaque }
    }

    /// What to show of a number on which both sides agree. That of a condition is not the program's.
    #[inline(always)]
    pub(super) fn agreed(self, bits: u64, ty: Type) -> Seen {
        if self.meta.is_condition { self.same_way() } else { self.number(bits, ty) }
    }

    pub(super) fn same_way(self) -> Seen {
        if self.meta.site.is_some() { Seen::Path(self.site) } else { Seen::Opaque }
    }
}

#[inline(always)]
pub fn context_of(frames: &[CallFrame]) -> Context {
    frames.last().map(|frame| frame.context).unwrap_or_default()
}

/// The part of the stack in linear memory whose contents are no state of the current site.
#[derive(Clone, Copy)]
pub struct PrivateStack {
    pub pointer: u64,
    pub top: u64,
}

impl PrivateStack {
    #[inline(always)]
    pub fn new(meta: &Meta, frames: &[CallFrame], pointer: u64) -> PrivateStack {
        PrivateStack {
            pointer,
            top: if meta.site.is_some() { 0 } else { context_of(frames).stack_top.into() },
        }
    }

    #[inline(always)]
    pub fn contains(self, address: u64) -> bool {
        address < self.top && address + RED_ZONE >= self.pointer
    }
}
