//! Value types, function signatures and size limits.

use wasmparser::{AbstractHeapType, HeapType, UnpackedIndex, ValType};

use crate::digest_of;

/// A value type. References keep only their kind, which is all that running needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    I32,
    I64,
    F32,
    F64,
    V128,
    FuncRef,
    ExternRef,
    ExnRef,
    /// A struct, an array or an `i31`.
    AnyRef,
}

impl Type {
    /// `is_function` tells the kind of a type that the module defines.
    pub(super) fn new(ty: ValType, is_function: impl FnOnce(UnpackedIndex) -> bool) -> Type {
        use AbstractHeapType::{Exn, Extern, Func, NoExn, NoExtern, NoFunc};
        match ty {
            ValType::I32 => Type::I32,
            ValType::I64 => Type::I64,
            ValType::F32 => Type::F32,
            ValType::F64 => Type::F64,
            ValType::V128 => Type::V128,
            ValType::Ref(reference) => match reference.heap_type() {
                HeapType::Abstract { ty: Extern | NoExtern, .. } => Type::ExternRef,
                HeapType::Abstract { ty: Exn | NoExn, .. } => Type::ExnRef,
                HeapType::Abstract { ty: Func | NoFunc, .. } => Type::FuncRef,
                HeapType::Concrete(index) if is_function(index) => Type::FuncRef,
                _ => Type::AnyRef,
            },
        }
    }

    /// Whether a value of the type can refer to an object.
    pub fn is_managed(self) -> bool {
        matches!(self, Type::ExternRef | Type::ExnRef | Type::AnyRef)
    }
}

/// A managed reference is zero for null, a number of 32 bits for a value of the host's, this bit and
/// its value for an `i31`, and anything larger for an object.
pub const I31_BIT: u64 = 1 << 32;

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    /// A digest of the two. It is equal wherever a call could take one signature for the other.
    pub identity: u64,
}

impl Signature {
    pub(super) fn new(params: Vec<Type>, results: Vec<Type>) -> Signature {
        Signature { identity: digest_of((&params, &results)), params, results }
    }
}

/// The declared size of a memory, in pages, or of a table, in entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub initial: u64,
    pub maximum: Option<u64>,
    /// Its addresses are `i64`.
    pub is_wide: bool,
}

impl Size {
    pub fn address_type(self) -> Type {
        if self.is_wide { Type::I64 } else { Type::I32 }
    }
}
