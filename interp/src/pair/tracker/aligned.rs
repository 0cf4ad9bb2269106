//! The rules for an instruction that both sides run together.
//!
//! A labelled operand is compared. Equal: the label is dropped. Different: both sides' results take
//! it, unless they are equal in turn. What has no label is never compared.

use ripple_core::Both;
use ripple_core::wasm::module::Type;

use super::{Label, ProgramPoint, Seen, Tracker};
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
        point: ProgramPoint<'_>,
        first: Traced,
        second: Traced,
        result: Both<u64>,
    ) -> Label {
        let cause = self.cause(point, first, second);
        self.conclude(point, cause, result)
    }

    /// The same for an operand that a change takes from another place.
    pub fn take(&mut self, point: ProgramPoint<'_>, seed: Label, operand: Traced) -> Label {
        let label = self.differing(point, operand, point.meta.result_type);
        let cause = self.union(seed, label);
        self.conclude(point, cause, operand.bits)
    }

    /// `stored` holds the labels of the bytes that were read.
    #[inline(always)]
    pub fn load(
        &mut self,
        point: ProgramPoint<'_>,
        [base, index]: [Traced; 2],
        stored: Traced,
    ) -> Label {
        let address = self.cause(point, base, index);
        let labels = stored.labels.map(|label| self.wake(label, point.site));
        let found = self.differing(point, Traced { labels, ..stored }, point.meta.result_type);
        let value = self.drop_weak(found);
        let was_stored_together =
            labels.agree() && value.is_some() && address.is_some() == found.has_weak();
        let cause = if was_stored_together {
            value
        } else {
            let found = self.strengthen(found);
            self.union(found, address)
        };
        self.conclude(point, cause, stored.bits)
    }

    /// Gives the label of what was written.
    #[inline(always)]
    pub fn store(
        &mut self,
        point: ProgramPoint<'_>,
        address: Traced,
        value: Traced,
        is_private: bool,
    ) -> Label {
        let value = self.written(point, value, point.meta.operand_type, is_private);
        let address = self.written(point, address, Type::I32, is_private);
        let address = self.weaken(address);
        self.union(value, address)
    }

    #[inline(always)]
    fn written(
        &mut self,
        point: ProgramPoint<'_>,
        operand: Traced,
        ty: Type,
        is_private: bool,
    ) -> Label {
        let label = self.differing(point, operand, ty);
        if is_private {
            label
        } else {
            self.confirm(label, point.site, None, move || numbers(point, operand.bits, ty))
        }
    }

    /// For a jump or an indirect call.
    #[inline(never)]
    pub fn branch(
        &mut self,
        point: ProgramPoint<'_>,
        first: Traced,
        second: Traced,
        goes_same_way: bool,
    ) {
        let cause = self.cause(point, first, second);
        if goes_same_way {
            self.die(cause, point.site, move || same_way(point));
        } else {
            self.part(cause, point.site);
        }
    }

    /// The labels of the operands that differ.
    #[inline(always)]
    pub fn cause(&mut self, point: ProgramPoint<'_>, first: Traced, second: Traced) -> Label {
        let first = self.differing(point, first, point.meta.operand_type);
        let second = self.differing(point, second, point.meta.operand_type);
        self.union(first, second)
    }

    #[inline(always)]
    pub(super) fn differing(
        &mut self,
        point: ProgramPoint<'_>,
        operand: Traced,
        ty: Type,
    ) -> Label {
        if !operand.has_label() {
            return Label::NONE;
        }
        let label = self.union(operand.labels.old, operand.labels.new);
        if self.addresses.is_same(operand.bits.old, operand.bits.new) {
            self.die(label, point.site, move || point.number(operand.bits.new, ty))
        } else {
            self.settle(label, point.site, move || numbers(point, operand.bits, ty))
        }
    }

    #[inline(always)]
    pub fn conclude(&mut self, point: ProgramPoint<'_>, cause: Label, result: Both<u64>) -> Label {
        let ty = point.meta.result_type;
        if cause.is_none() {
            cause
        } else if self.addresses.is_same(result.old, result.new) {
            self.die(cause, point.site, move || point.number(result.new, ty))
        } else if matches!(point.meta.role, Role::Leaving | Role::Variable) {
            self.confirm(cause, point.site, None, move || numbers(point, result, ty))
        } else {
            cause
        }
    }
}

pub(super) fn same_way(point: ProgramPoint<'_>) -> Seen {
    if point.meta.site.is_some() { Seen::Path(point.site) } else { Seen::Opaque }
}

fn numbers(point: ProgramPoint<'_>, bits: Both<u64>, ty: Type) -> Both<Option<Seen>> {
    bits.map(|bits| Some(point.number(bits, ty)))
}
