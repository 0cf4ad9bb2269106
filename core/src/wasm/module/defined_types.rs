//! The types that a module defines: of functions, structs and arrays.

use cranelift_entity::EntityRef;
use wasmparser::{
    CompositeInnerType, FieldType, RecGroup, StorageType, SubType, UnpackedIndex, ValType,
    WasmModuleResources,
};

use super::{Module, Signature, Type, TypeId};
use crate::digest_of;

pub struct DefinedType {
    pub shape: Shape,
    pub supertype: Option<TypeId>,
    /// Equal, in any two modules, exactly when a cast or `call_indirect` takes them for one type.
    pub identity: u64,
    /// The defined types among its fields, parameters and results.
    pub mentions: Vec<TypeId>,
    pub symbol: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Function,
    Struct(Vec<Storage>),
    Array(Storage),
}

/// The type of a field or an item. A packed one is an `i32` of fewer bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    pub ty: Type,
    pub bytes: u8,
}

impl Storage {
    /// How many of a struct's 64-bit slots it takes.
    pub fn slots(self) -> u32 {
        self.bytes.div_ceil(8).into()
    }
}

impl Module {
    pub fn value_type(&self, ty: ValType) -> Type {
        Type::new(ty, |index| self.is_function_type(index))
    }

    /// Whether it defines a struct or an array.
    pub fn has_object_types(&self) -> bool {
        self.types.values().any(|ty| ty.shape != Shape::Function)
    }

    /// The validator names types by ids of its own.
    fn is_function_type(&self, index: UnpackedIndex) -> bool {
        match (index, &self.resources) {
            (UnpackedIndex::Id(id), Some(resources)) => is_function(resources.sub_type_at_id(id)),
            _ => type_id(index).is_some_and(|id| self.types[id].shape == Shape::Function),
        }
    }
}

/// Adds the types of a group, which may refer to each other.
pub(super) fn read_group(module: &mut Module, group: &RecGroup) {
    let (first, group) = (module.types.len(), Vec::from_iter(group.types()));
    let in_group = |index| type_id(index)?.index().checked_sub(first);
    let name = |index| match in_group(index) {
        Some(position) => Ok(position as u64),
        None => Err(type_id(index).map(|id| module.types[id].identity)),
    };
    let digest_of_field = |field: FieldType| match defined_type_in(field) {
        Some(index) => {
            let is_nullable =
                field.element_type.unpack().as_reference_type().map(|it| it.is_nullable());
            digest_of((name(index), is_nullable, field.mutable))
        }
        None => digest_of(field),
    };
    let digest = digest_of(Vec::from_iter(group.iter().map(|ty| {
        let kind = match &ty.composite_type.inner {
            CompositeInnerType::Func(function) => function.params().len() as i64,
            CompositeInnerType::Array(_) => -1,
            _ => -2,
        };
        let fields = Vec::from_iter(fields_of(ty).into_iter().map(digest_of_field));
        (kind, fields, ty.is_final, ty.supertype_idx.map(|it| name(it.unpack())))
    })));

    let value_type = |ty| {
        Type::new(ty, |index| {
            in_group(index)
                .map_or_else(|| module.is_function_type(index), |at| is_function(group[at]))
        })
    };
    let storage = |field: &FieldType| {
        let ty = value_type(field.element_type.unpack());
        let bytes = match (field.element_type, ty) {
            (StorageType::I8, _) => 1,
            (StorageType::I16, _) => 2,
            (_, Type::I32 | Type::F32) => 4,
            (_, Type::V128) => 16,
            _ => 8,
        };
        Storage { ty, bytes }
    };
    let defined = Vec::from_iter(group.iter().zip(0u64..).map(|(ty, position)| {
        let (shape, values): (_, [&[ValType]; 2]) = match &ty.composite_type.inner {
            CompositeInnerType::Func(it) => (Shape::Function, [it.params(), it.results()]),
            CompositeInnerType::Array(it) => (Shape::Array(storage(&it.0)), [&[], &[]]),
            _ => (Shape::Struct(fields_of(ty).iter().map(storage).collect()), [&[], &[]]),
        };
        let [params, results] = values.map(|types| types.iter().copied().map(value_type).collect());
        let defined = DefinedType {
            shape,
            supertype: ty.supertype_idx.and_then(|it| type_id(it.unpack())),
            identity: digest_of((digest, position)),
            mentions: fields_of(ty)
                .into_iter()
                .filter_map(|it| type_id(defined_type_in(it)?))
                .collect(),
            symbol: None,
        };
        (defined, Signature::new(params, results))
    }));
    for (ty, signature) in defined {
        module.types.push(ty);
        module.signatures.push(signature);
    }
}

/// A function's are its parameters and results.
fn fields_of(ty: &SubType) -> Vec<FieldType> {
    match &ty.composite_type.inner {
        CompositeInnerType::Func(function) => {
            let values = function.params().iter().chain(function.results());
            values
                .map(|&ty| FieldType { element_type: StorageType::Val(ty), mutable: false })
                .collect()
        }
        CompositeInnerType::Array(array) => vec![array.0],
        CompositeInnerType::Struct(fields) => fields.fields.to_vec(),
        CompositeInnerType::Cont(_) => Vec::new(),
    }
}

fn defined_type_in(field: FieldType) -> Option<UnpackedIndex> {
    Some(field.element_type.unpack().as_reference_type()?.type_index()?.unpack())
}

fn is_function(ty: &SubType) -> bool {
    matches!(ty.composite_type.inner, CompositeInnerType::Func(_))
}

fn type_id(index: UnpackedIndex) -> Option<TypeId> {
    index.as_module_index().map(TypeId::from_u32)
}
