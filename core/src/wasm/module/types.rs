//! Value types, function signatures and size limits.

use std::hash::{DefaultHasher, Hash, Hasher};

use cranelift_entity::PrimaryMap;
use wasmparser::{AbstractHeapType, FuncType, HeapType, ValType};

use super::TypeId;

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
}

impl From<ValType> for Type {
    fn from(ty: ValType) -> Type {
        use AbstractHeapType::{Exn, Extern, NoExn, NoExtern};
        match ty {
            ValType::I32 => Type::I32,
            ValType::I64 => Type::I64,
            ValType::F32 => Type::F32,
            ValType::F64 => Type::F64,
            ValType::V128 => Type::V128,
            ValType::Ref(reference) => match reference.heap_type() {
                HeapType::Abstract { ty: Extern | NoExtern, .. } => Type::ExternRef,
                HeapType::Abstract { ty: Exn | NoExn, .. } => Type::ExnRef,
                _ => Type::FuncRef,
            },
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    /// Equal, in any two modules, when `call_indirect` takes one signature for the other.
    pub identity: u64,
}

impl Signature {
    pub(super) fn new(ty: &FuncType, earlier: &PrimaryMap<TypeId, Signature>) -> Signature {
        let mut hasher = DefaultHasher::new();
        (ty.params().len() as u32).hash(&mut hasher);
        for value in ty.params().iter().chain(ty.results()) {
            let reference = value.as_reference_type();
            match reference.and_then(|it| it.type_index()?.as_module_index()) {
                Some(index) => {
                    let target = earlier.get(TypeId::from_u32(index)).map(|it| it.identity);
                    (target, reference.map(|it| it.is_nullable())).hash(&mut hasher);
                }
                None => value.hash(&mut hasher),
            }
        }
        let convert = |types: &[ValType]| types.iter().map(|&ty| ty.into()).collect();
        Signature {
            params: convert(ty.params()),
            results: convert(ty.results()),
            identity: hasher.finish(),
        }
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
