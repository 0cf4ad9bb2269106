//! The rules for an instruction that both sides run together.
//!
//! A labelled operand is compared. Equal: the label is dropped. Different: both sides' results take
//! it, unless they are equal in turn. What has no label is never compared.

use ripple_core::Both;
use ripple_core::wasm::module::Type;

use super::{Cells, Label, ProgramPoint, Seen, Tracker};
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
        let cause = self.cause(point, first, second, Kind::Value(point.meta.operand_type));
        self.conclude(point, cause, result)
    }

    /// The same for an operand that a change takes from another place.
    pub fn take(&mut self, point: ProgramPoint<'_>, seed: Label, operand: Traced) -> Label {
        let label = self.differing(point, operand, Kind::Value(point.meta.result_type));
        let cause = self.union(seed, label);
        let cause = self.drop_handed_on(cause);
        self.conclude(point, cause, operand.bits)
    }

    /// `stored` holds the labels of what was read: of a global, or else of `cells`.
    #[inline(always)]
    pub fn load(
        &mut self,
        point: ProgramPoint<'_>,
        [base, index]: [Traced; 2],
        stored: Traced,
        cells: Option<Cells<'_>>,
    ) -> Label {
        let base = self.differing(point, base, Kind::Address);
        let index = self.differing(point, index, Kind::Address);
        let address = self.union(base, index);
        let labels = stored.labels.map(|label| self.wake(label, point.site));
        if (labels.old.is_unsettled() || labels.new.is_unsettled())
            && !stored.bits.agree()
            && cells.is_some_and(|cells| self.has_same_words(cells))
        {
            return Label::NONE;
        }
        let found =
            self.differing(point, Traced { labels, ..stored }, Kind::Value(point.meta.result_type));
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
        let bits = value.bits;
        let value = self.written(point, value, Kind::Value(point.meta.operand_type), is_private);
        if value.is_some() && point.meta.site.is_none() && !is_private {
            self.leave_in_memory(value, point.site, bits);
        }
        let address = self.written(point, address, Kind::Address, is_private);
        let address = self.weaken(address);
        self.union(value, address)
    }

    #[inline(always)]
    fn written(
        &mut self,
        point: ProgramPoint<'_>,
        operand: Traced,
        kind: Kind,
        is_private: bool,
    ) -> Label {
        let label = self.differing(point, operand, kind);
        if is_private { label } else { self.leave_site(point, label, operand.bits, kind.ty()) }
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
        let kind = Kind::Condition { ty: point.meta.operand_type, goes_same_way };
        let cause = self.cause(point, first, second, kind);
        if goes_same_way {
            self.die(cause, point.site, move || point.same_way());
        } else {
            self.part(cause, point.site);
        }
    }

    /// The labels of the operands that differ.
    #[inline(always)]
    fn cause(
        &mut self,
        point: ProgramPoint<'_>,
        first: Traced,
        second: Traced,
        kind: Kind,
    ) -> Label {
        let first = self.differing(point, first, kind);
        let second = self.differing(point, second, kind);
        self.union(first, second)
    }

    #[inline(always)]
    fn differing(&mut self, point: ProgramPoint<'_>, operand: Traced, kind: Kind) -> Label {
        if !operand.has_label() {
            return Label::NONE;
        }
        let label = self.union(operand.labels.old, operand.labels.new);
        if self.is_same_value(operand.bits, kind.ty().is_managed()) {
            self.die(label, point.site, move || kind.agreed(point, operand.bits.new))
        } else if !label.is_unsettled() || self.are_stack_addresses(operand.bits) {
            label
        } else {
            self.settle(label, point.site, move || numbers(point, operand.bits, kind.ty()))
        }
    }

    #[inline(always)]
    pub fn conclude(&mut self, point: ProgramPoint<'_>, cause: Label, result: Both<u64>) -> Label {
        let ty = point.meta.result_type;
        if cause.is_none() {
            cause
        } else if self.is_same_value(result, ty.is_managed()) {
            self.die(cause, point.site, move || point.agreed(result.new, ty))
        } else if matches!(point.meta.role, Role::Leaving | Role::Variable) {
            self.leave_site(point, cause, result, ty)
        } else {
            cause
        }
    }

    #[inline(always)]
    fn leave_site(
        &mut self,
        point: ProgramPoint<'_>,
        label: Label,
        bits: Both<u64>,
        ty: Type,
    ) -> Label {
        if label.is_unsettled() && self.are_stack_addresses(bits) {
            return label;
        }
        self.confirm(label, point.site, None, move || numbers(point, bits, ty))
    }
}

/// What an operand is to its instruction, which decides how it is shown.
#[derive(Clone, Copy)]
enum Kind {
    Value(Type),
    Address,
    Condition { ty: Type, goes_same_way: bool },
}

impl Kind {
    #[inline(always)]
    fn ty(self) -> Type {
        match self {
            Kind::Value(ty) | Kind::Condition { ty, .. } => ty,
            Kind::Address => Type::I32,
        }
    }

    fn agreed(self, point: ProgramPoint<'_>, bits: u64) -> Seen {
        match self {
            Kind::Value(ty) => point.agreed(bits, ty),
            Kind::Address if point.meta.site.is_some() => Seen::Address,
            Kind::Address => Seen::Opaque,
            Kind::Condition { goes_same_way: true, .. } => point.same_way(),
            Kind::Condition { ty, .. } => point.number(bits, ty),
        }
    }
}

fn numbers(point: ProgramPoint<'_>, bits: Both<u64>, ty: Type) -> Both<Option<Seen>> {
    bits.map(|bits| Some(point.number(bits, ty)))
}
