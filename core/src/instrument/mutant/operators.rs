//! The operators that mutants change, as source code spells them and as instructions compute them.

use crate::wasm::ir::Opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Operator {
    const ALL: [Operator; 10] = {
        use Operator::*;
        [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr]
    };

    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][self as usize]
    }

    /// The name of its instruction, without the type and the sign.
    pub fn name(self) -> &'static str {
        ["add", "sub", "mul", "div", "rem", "and", "or", "xor", "shl", "shr"][self as usize]
    }

    pub fn of_symbol(symbol: &str) -> Option<Operator> {
        Operator::ALL.into_iter().find(|it| it.symbol() == symbol)
    }

    pub fn of_opcode(opcode: Opcode) -> Option<Operator> {
        let name = scalar_name(opcode)?;
        Operator::ALL.into_iter().find(|it| it.name() == name)
    }

    /// The operator that an author might have written in its place.
    pub fn mistaken(self) -> Operator {
        use Operator::*;
        match self {
            Add => Sub,
            Sub => Add,
            Mul | Rem => Div,
            Div => Mul,
            And | Xor => Or,
            Or => And,
            Shl => Shr,
            Shr => Shl,
        }
    }

    pub fn commutes(self) -> bool {
        matches!(self, Operator::Add | Operator::Mul) || self.is_bitwise()
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Operator::And | Operator::Or | Operator::Xor)
    }
}

impl Relation {
    const ALL: [Relation; 6] = {
        use Relation::*;
        [Eq, Ne, Lt, Le, Gt, Ge]
    };

    pub fn symbol(self) -> &'static str {
        ["==", "!=", "<", "<=", ">", ">="][self as usize]
    }

    /// The name of its instruction, and of its method in Rust.
    pub fn name(self) -> &'static str {
        ["eq", "ne", "lt", "le", "gt", "ge"][self as usize]
    }

    pub fn of_symbol(symbol: &str) -> Option<Relation> {
        Relation::ALL.into_iter().find(|it| it.symbol() == symbol)
    }

    /// `eqz` counts as `==`.
    pub fn of_opcode(opcode: Opcode) -> Option<Relation> {
        let name = scalar_name(opcode)?;
        Relation::ALL.into_iter().find(|it| it.name() == name.trim_end_matches('z'))
    }

    pub fn negated(self) -> Relation {
        use Relation::*;
        [Ne, Eq, Ge, Gt, Le, Lt][self as usize]
    }

    /// The same relation with its operands exchanged.
    pub fn mirrored(self) -> Relation {
        use Relation::*;
        [Eq, Ne, Gt, Ge, Lt, Le][self as usize]
    }

    /// The order that differs from this one only where the operands are equal.
    pub fn with_other_bound(self) -> Option<Relation> {
        use Relation::*;
        [None, None, Some(Le), Some(Lt), Some(Ge), Some(Gt)][self as usize]
    }

    pub fn is_order(self) -> bool {
        !matches!(self, Relation::Eq | Relation::Ne)
    }

    pub fn is_strict(self) -> bool {
        matches!(self, Relation::Lt | Relation::Gt)
    }

    pub fn is_less(self) -> bool {
        matches!(self, Relation::Lt | Relation::Le)
    }
}

/// Nothing for an instruction that works alike on signed and unsigned numbers.
pub fn signedness(opcode: Opcode) -> Option<bool> {
    match opcode.name().rsplit('_').next() {
        Some("s") => Some(true),
        Some("u") => Some(false),
        _ => None,
    }
}

/// `lt` for `i32.lt_s`. Nothing for an instruction on vectors.
fn scalar_name(opcode: Opcode) -> Option<&'static str> {
    let mut parts = opcode.name().split('_');
    matches!(parts.next()?, "i32" | "i64" | "f32" | "f64").then(|| parts.next())?
}
