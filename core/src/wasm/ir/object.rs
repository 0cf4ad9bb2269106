//! The instructions on structs and arrays, and casts.
//!
//! An access names where a value lies and not the type that it belongs to, since that is all that
//! decides what it does. So a field that keeps its place is read alike whatever else a type gains.

use wasmparser::{AbstractHeapType, HeapType, Operator};

use crate::wasm::module::{DataId, ElementId, Module, Shape, Storage, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    StructNew { ty: TypeId, is_default: bool },
    StructGet { slot: u32, storage: Storage, signed: bool },
    StructSet { slot: u32, storage: Storage },
    ArrayNew(TypeId, Items),
    ArrayGet { storage: Storage, signed: bool },
    ArraySet(Storage),
    ArrayLen,
    ArrayFill(Storage),
    ArrayCopy(Storage),
    ArrayInit(Storage, Segment),
    RefTest(Expected),
    RefCast(Expected),
}

/// What a new array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Items {
    Default,
    Repeated,
    Listed(u32),
    Of(Segment),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Data(DataId),
    Element(ElementId),
}

/// The type that a cast asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Expected {
    pub class: Class,
    pub is_nullable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Anything,
    Nothing,
    Eq,
    I31,
    Struct,
    Array,
    Defined(TypeId),
}

impl Object {
    /// A branch on a cast gives its test.
    pub fn read(module: &Module, operator: &Operator<'_>) -> Option<Object> {
        use Operator::*;
        let id = TypeId::from_u32;
        let item = |ty| match module.types[id(ty)].shape {
            Shape::Array(storage) => Some(storage),
            _ => None,
        };
        let field = |ty, index: u32| match &module.types[id(ty)].shape {
            Shape::Struct(fields) => {
                let (before, rest) = fields.split_at(index as usize);
                Some((before.iter().map(|it| it.slots()).sum(), rest[0]))
            }
            _ => None,
        };
        let data = |index| Segment::Data(DataId::from_u32(index));
        let element = |index| Segment::Element(ElementId::from_u32(index));
        let signed = matches!(operator, StructGetS { .. } | ArrayGetS { .. });
        Some(match *operator {
            StructNew { struct_type_index: ty } | StructNewDefault { struct_type_index: ty } => {
                let is_default = matches!(operator, StructNewDefault { .. });
                Object::StructNew { ty: id(ty), is_default }
            }
            StructGet { struct_type_index: ty, field_index }
            | StructGetS { struct_type_index: ty, field_index }
            | StructGetU { struct_type_index: ty, field_index } => {
                let (slot, storage) = field(ty, field_index)?;
                Object::StructGet { slot, storage, signed }
            }
            StructSet { struct_type_index: ty, field_index } => {
                let (slot, storage) = field(ty, field_index)?;
                Object::StructSet { slot, storage }
            }
            ArrayNew { array_type_index: ty } => Object::ArrayNew(id(ty), Items::Repeated),
            ArrayNewDefault { array_type_index: ty } => Object::ArrayNew(id(ty), Items::Default),
            ArrayNewFixed { array_type_index: ty, array_size } => {
                Object::ArrayNew(id(ty), Items::Listed(array_size))
            }
            ArrayNewData { array_type_index: ty, array_data_index } => {
                Object::ArrayNew(id(ty), Items::Of(data(array_data_index)))
            }
            ArrayNewElem { array_type_index: ty, array_elem_index } => {
                Object::ArrayNew(id(ty), Items::Of(element(array_elem_index)))
            }
            ArrayGet { array_type_index: ty }
            | ArrayGetS { array_type_index: ty }
            | ArrayGetU { array_type_index: ty } => Object::ArrayGet { storage: item(ty)?, signed },
            ArraySet { array_type_index: ty } => Object::ArraySet(item(ty)?),
            ArrayLen => Object::ArrayLen,
            ArrayFill { array_type_index: ty } => Object::ArrayFill(item(ty)?),
            ArrayCopy { array_type_index_dst: ty, .. } => Object::ArrayCopy(item(ty)?),
            ArrayInitData { array_type_index: ty, array_data_index } => {
                Object::ArrayInit(item(ty)?, data(array_data_index))
            }
            ArrayInitElem { array_type_index: ty, array_elem_index } => {
                Object::ArrayInit(item(ty)?, element(array_elem_index))
            }
            RefTestNonNull { hty } => Object::RefTest(Expected::new(hty, false)),
            RefTestNullable { hty } => Object::RefTest(Expected::new(hty, true)),
            RefCastNonNull { hty } => Object::RefCast(Expected::new(hty, false)),
            RefCastNullable { hty } => Object::RefCast(Expected::new(hty, true)),
            BrOnCast { to_ref_type: ty, .. } | BrOnCastFail { to_ref_type: ty, .. } => {
                Object::RefTest(Expected::new(ty.heap_type(), ty.is_nullable()))
            }
            _ => return None,
        })
    }

    /// How many operands it takes, for one that can stand in a constant expression.
    pub(in crate::wasm) fn constant_operands(self, module: &Module) -> u32 {
        match self {
            Object::StructNew { ty, is_default: false } => match &module.types[ty].shape {
                Shape::Struct(fields) => fields.len() as u32,
                _ => 0,
            },
            Object::ArrayNew(_, Items::Default) => 1,
            Object::ArrayNew(_, Items::Repeated) => 2,
            Object::ArrayNew(_, Items::Listed(count)) => count,
            _ => 0,
        }
    }

    pub fn type_mut(&mut self) -> Option<&mut TypeId> {
        use Object::{ArrayNew, RefCast, RefTest, StructNew};
        match self {
            StructNew { ty, .. }
            | ArrayNew(ty, _)
            | RefTest(Expected { class: Class::Defined(ty), .. })
            | RefCast(Expected { class: Class::Defined(ty), .. }) => Some(ty),
            _ => None,
        }
    }

    pub fn segment(mut self) -> Option<Segment> {
        self.segment_mut().copied()
    }

    /// The same instruction, with other numbers for its segment.
    pub fn with_segment(
        mut self,
        data: impl FnOnce(DataId) -> DataId,
        element: impl FnOnce(ElementId) -> ElementId,
    ) -> Object {
        match self.segment_mut() {
            Some(Segment::Data(id)) => *id = data(*id),
            Some(Segment::Element(id)) => *id = element(*id),
            None => {}
        }
        self
    }

    pub fn allocates(self) -> bool {
        matches!(self, Object::StructNew { .. } | Object::ArrayNew(..))
    }

    fn segment_mut(&mut self) -> Option<&mut Segment> {
        match self {
            Object::ArrayNew(_, Items::Of(segment)) | Object::ArrayInit(_, segment) => {
                Some(segment)
            }
            _ => None,
        }
    }
}

impl Expected {
    fn new(ty: HeapType, is_nullable: bool) -> Expected {
        use AbstractHeapType as Abstract;
        let class = match ty {
            HeapType::Abstract { ty, .. } => match ty {
                Abstract::None | Abstract::NoFunc | Abstract::NoExtern | Abstract::NoExn => {
                    Class::Nothing
                }
                Abstract::Eq => Class::Eq,
                Abstract::I31 => Class::I31,
                Abstract::Struct => Class::Struct,
                Abstract::Array => Class::Array,
                _ => Class::Anything,
            },
            HeapType::Concrete(index) | HeapType::Exact(index) => index
                .as_module_index()
                .map_or(Class::Nothing, |it| Class::Defined(TypeId::from_u32(it))),
        };
        Expected { class, is_nullable }
    }
}
