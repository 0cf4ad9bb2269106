//! Describes what constant expressions give, in terms that both builds share.

use cranelift_entity::PrimaryMap;

use super::builds::Builds;
use crate::wasm::module::{ConstExpr, FuncId, Global, GlobalId};
use crate::{Side, digest_of};

pub(super) type GlobalValues = PrimaryMap<GlobalId, u128>;

impl Builds<'_> {
    /// Equal for two expressions that give the same number, partners, or objects with equal contents.
    pub fn value(&self, side: Side, expr: &ConstExpr, globals: &GlobalValues) -> u128 {
        expr.evaluate_with(
            |global| globals[global],
            |function| u128::from(self.reference_to(side, function)) + 1,
            |object, operands| {
                1 << 64 | u128::from(digest_of((self.types.neutral(side, object), operands)))
            },
        )
    }

    /// The value of each global. `opaque` gives a digest for those that are not to be looked into.
    pub fn values_of_globals(
        &self,
        side: Side,
        opaque: impl Fn(GlobalId, &Global) -> Option<u64>,
    ) -> GlobalValues {
        let mut values = GlobalValues::new();
        for (id, global) in &self.modules[side].globals {
            let value = opaque(id, global).map(u128::from);
            values.push(value.unwrap_or_else(|| self.value(side, &global.init, &values)));
        }
        values
    }

    /// Partners have the same, unless a cast could tell them apart where a plain call could not.
    pub fn reference_to(&self, side: Side, function: FuncId) -> u64 {
        let (identity, partner) =
            (self.functions.identity(side, function), self.functions.partner(side, function));
        let type_of = |side: Side, function: FuncId| {
            let module = self.modules[side];
            (
                module.signature(function).identity,
                self.types.identity(side, module.functions[function].ty),
            )
        };
        match (type_of(side, function), partner.map(|it| type_of(side.other(), it))) {
            (own, Some(other)) if own.0 == other.0 && own.1 != other.1 => {
                digest_of((identity, own))
            }
            _ => identity,
        }
    }
}
