//! The rules for an instruction that both sides run together.
//!
//! A labelled operand is compared. Equal: the label is dropped. Different: both sides' results take
//! it, unless they are equal in turn. What has no label is never compared.

use ripple_core::Both;
use ripple_core::wasm::module::Type;

use super::{Label, Seen, Spot, Tracker};
use crate::code::Role;

/// An operand on both sides.
#[derive(Clone, Copy)]
pub struct Traced {
    pub bits: Both<u64>,
    pub labels: Both<Label>,
}

impl Traced {
    #[inline(always)]
    pub fn has_label(&self) -> bool {
        self.labels.old.bits() | self.labels.new.bits() != 0
    }
}

impl Tracker {
    /// Gives the label of a result that was computed from two operands.
    #[inline(always)]
    pub fn compute(
        &mut self,
        spot: Spot<'_>,
        first: Traced,
        second: Traced,
        result: Both<u64>,
    ) -> Label {
        let cause = self.cause(spot, first, second);
        self.conclude(spot, cause, result)
    }

    /// The same for an operand that a change takes from another place.
    pub fn take(&mut self, spot: Spot<'_>, seed: Label, operand: Traced) -> Label {
        let label = self.differing(spot, operand, spot.meta.result_type);
        let cause = self.union(seed, label);
        self.conclude(spot, cause, operand.bits)
    }

    /// `stored` holds the labels of the bytes that were read.
    #[inline(always)]
    pub fn load(&mut self, spot: Spot<'_>, [base, index]: [Traced; 2], stored: Traced) -> Label {
        let address = self.cause(spot, base, index);
        let labels = stored.labels.map(|label| self.wake(label, spot.site));
        let found = self.differing(spot, Traced { labels, ..stored }, spot.meta.result_type);
        let value = self.drop_weak(found);
        let was_stored_together =
            labels.agree() && value.is_some() && address.is_some() == found.has_weak();
        let cause = if was_stored_together {
            value
        } else {
            let found = self.strengthen(found);
            self.union(found, address)
        };
        self.conclude(spot, cause, stored.bits)
    }

    /// Gives the label of what was written.
    #[inline(always)]
    pub fn store(
        &mut self,
        spot: Spot<'_>,
        address: Traced,
        value: Traced,
        is_private: bool,
    ) -> Label {
        let value = self.written(spot, value, spot.meta.operand_type, is_private);
        let address = self.written(spot, address, Type::I32, is_private);
        let address = self.weaken(address);
        self.union(value, address)
    }

    #[inline(always)]
    fn written(&mut self, spot: Spot<'_>, operand: Traced, ty: Type, is_private: bool) -> Label {
        let label = self.differing(spot, operand, ty);
        if is_private {
            label
        } else {
            self.confirm(label, spot.site, None, move || numbers(spot, operand.bits, ty))
        }
    }

    /// For a jump or an indirect call.
    #[inline(never)]
    pub fn steer(&mut self, spot: Spot<'_>, first: Traced, second: Traced, goes_same_way: bool) {
        let cause = self.cause(spot, first, second);
        if goes_same_way {
            self.die(cause, spot.site, move || same_way(spot));
        } else {
            self.part(cause, spot.site);
        }
    }

    /// The labels of the operands that differ.
    #[inline(always)]
    pub fn cause(&mut self, spot: Spot<'_>, first: Traced, second: Traced) -> Label {
        let first = self.differing(spot, first, spot.meta.operand_type);
        let second = self.differing(spot, second, spot.meta.operand_type);
        self.union(first, second)
    }

    #[inline(always)]
    pub(super) fn differing(&mut self, spot: Spot<'_>, operand: Traced, ty: Type) -> Label {
        if !operand.has_label() {
            return Label::NONE;
        }
        let label = self.union(operand.labels.old, operand.labels.new);
        if self.addresses.is_same(operand.bits.old, operand.bits.new) {
            self.die(label, spot.site, move || spot.number(operand.bits.new, ty))
        } else {
            self.settle(label, spot.site, move || numbers(spot, operand.bits, ty))
        }
    }

    #[inline(always)]
    pub fn conclude(&mut self, spot: Spot<'_>, cause: Label, result: Both<u64>) -> Label {
        let ty = spot.meta.result_type;
        if cause.is_none() {
            cause
        } else if self.addresses.is_same(result.old, result.new) {
            self.die(cause, spot.site, move || spot.number(result.new, ty))
        } else if matches!(spot.meta.role, Role::Leaving | Role::Variable) {
            self.confirm(cause, spot.site, None, move || numbers(spot, result, ty))
        } else {
            cause
        }
    }
}

pub(super) fn same_way(spot: Spot<'_>) -> Seen {
    if spot.meta.site.is_some() { Seen::Path(spot.site) } else { Seen::Opaque }
}

fn numbers(spot: Spot<'_>, bits: Both<u64>, ty: Type) -> Both<Option<Seen>> {
    bits.map(|bits| Some(spot.number(bits, ty)))
}
