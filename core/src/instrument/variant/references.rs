//! What typed references need in a variant.
//!
//! The lifted form keeps only a reference's kind, so a merged function holds each in a local of the
//! widest type, and casts it back where an instruction asks for more. Old instructions and constants
//! take the partners of their types.

use rustc_hash::FxHashMap;
use walrus::ir::{self as wasm, Instr};
use walrus::{AbstractHeapType, HeapType, RefType, TypeId, ValType};

/// For each type of either build, what stands for it in the variant.
pub(super) struct TypeMap(pub FxHashMap<TypeId, TypeId>);

impl TypeMap {
    pub fn defined(&self, ty: TypeId) -> Option<TypeId> {
        self.0.get(&ty).copied()
    }

    pub fn value(&self, ty: ValType) -> Option<ValType> {
        let ValType::Ref(reference) = ty else { return Some(ty) };
        self.reference(reference).map(ValType::Ref)
    }

    pub fn reference(&self, ty: RefType) -> Option<RefType> {
        Some(RefType { heap_type: self.heap(ty.heap_type)?, ..ty })
    }

    fn heap(&self, ty: HeapType) -> Option<HeapType> {
        match ty {
            HeapType::Concrete(id) => self.defined(id).map(HeapType::Concrete),
            _ => Some(ty),
        }
    }

    /// An instruction on objects. A branch on a cast gives its test.
    pub fn instruction(&self, mut instruction: Instr) -> Option<Instr> {
        use Instr::*;
        match &mut instruction {
            StructNew(wasm::StructNew { ty })
            | StructNewDefault(wasm::StructNewDefault { ty })
            | StructGet(wasm::StructGet { ty, .. })
            | StructGetS(wasm::StructGetS { ty, .. })
            | StructGetU(wasm::StructGetU { ty, .. })
            | StructSet(wasm::StructSet { ty, .. })
            | ArrayNew(wasm::ArrayNew { ty })
            | ArrayNewDefault(wasm::ArrayNewDefault { ty })
            | ArrayNewFixed(wasm::ArrayNewFixed { ty, .. })
            | ArrayNewData(wasm::ArrayNewData { ty, .. })
            | ArrayNewElem(wasm::ArrayNewElem { ty, .. })
            | ArrayGet(wasm::ArrayGet { ty })
            | ArrayGetS(wasm::ArrayGetS { ty })
            | ArrayGetU(wasm::ArrayGetU { ty })
            | ArraySet(wasm::ArraySet { ty })
            | ArrayFill(wasm::ArrayFill { ty })
            | ArrayInitData(wasm::ArrayInitData { ty, .. })
            | ArrayInitElem(wasm::ArrayInitElem { ty, .. }) => *ty = self.defined(*ty)?,
            ArrayCopy(wasm::ArrayCopy { dst_ty, src_ty }) => {
                (*dst_ty, *src_ty) = (self.defined(*dst_ty)?, self.defined(*src_ty)?);
            }
            RefTest(wasm::RefTest { heap_type, .. }) | RefCast(wasm::RefCast { heap_type, .. }) => {
                *heap_type = self.heap(*heap_type)?;
            }
            BrOnCast(wasm::BrOnCast { to_nullable, to_heap_type, .. })
            | BrOnCastFail(wasm::BrOnCastFail { to_nullable, to_heap_type, .. }) => {
                let heap_type = self.heap(*to_heap_type)?;
                return Some(wasm::RefTest { nullable: *to_nullable, heap_type }.into());
            }
            _ => {}
        }
        Some(instruction)
    }
}

/// The types that an instruction asks of its first operands. Only the references among them matter.
pub(super) fn operand_types(module: &walrus::Module, instruction: &Instr) -> Vec<ValType> {
    use Instr::*;
    let nullable = |heap_type| ValType::Ref(RefType { nullable: true, heap_type });
    let any_of = |ty| nullable(HeapType::Abstract(ty));
    let object = |ty: &TypeId| nullable(HeapType::Concrete(*ty));
    let fields = |ty: &TypeId| {
        let fields = &module.types.get(*ty).kind().unwrap_struct().fields;
        Vec::from_iter(fields.iter().map(|field| field.element_type.unpack()))
    };
    let item =
        |ty: &TypeId| module.types.get(*ty).kind().unwrap_array().field.element_type.unpack();
    let params = |ty: &TypeId| module.types.params(*ty).to_vec();
    let entry = |table| ValType::Ref(module.tables.get(table).element_ty);
    let index = ValType::I32;
    match instruction {
        Call(wasm::Call { func }) | ReturnCall(wasm::ReturnCall { func }) => {
            params(&module.funcs.get(*func).ty())
        }
        CallIndirect(wasm::CallIndirect { ty, .. })
        | ReturnCallIndirect(wasm::ReturnCallIndirect { ty, .. }) => params(ty),
        CallRef(wasm::CallRef { ty }) | ReturnCallRef(wasm::ReturnCallRef { ty }) => {
            [params(ty), vec![object(ty)]].concat()
        }
        GlobalSet(it) => vec![module.globals.get(it.global).ty],
        TableGrow(it) => vec![entry(it.table)],
        TableSet(wasm::TableSet { table }) | TableFill(wasm::TableFill { table }) => {
            vec![index, entry(*table)]
        }
        StructNew(it) => fields(&it.ty),
        StructSet(it) => vec![object(&it.ty), fields(&it.ty)[it.field as usize]],
        ArrayNew(it) => vec![item(&it.ty)],
        ArrayNewFixed(it) => vec![item(&it.ty); it.len as usize],
        StructGet(wasm::StructGet { ty, .. })
        | StructGetS(wasm::StructGetS { ty, .. })
        | StructGetU(wasm::StructGetU { ty, .. })
        | ArrayGet(wasm::ArrayGet { ty })
        | ArrayGetS(wasm::ArrayGetS { ty })
        | ArrayGetU(wasm::ArrayGetU { ty })
        | ArrayInitData(wasm::ArrayInitData { ty, .. })
        | ArrayInitElem(wasm::ArrayInitElem { ty, .. }) => vec![object(ty)],
        ArraySet(wasm::ArraySet { ty }) | ArrayFill(wasm::ArrayFill { ty }) => {
            vec![object(ty), index, item(ty)]
        }
        ArrayCopy(it) => vec![object(&it.dst_ty), index, object(&it.src_ty)],
        ArrayLen(_) => vec![any_of(AbstractHeapType::Array)],
        I31GetS(_) | I31GetU(_) => vec![any_of(AbstractHeapType::I31)],
        RefEq(_) => vec![any_of(AbstractHeapType::Eq); 2],
        _ => Vec::new(),
    }
}

/// What makes a local's value fit a type, unless it does already.
pub(super) fn cast_to(ty: ValType) -> Option<Instr> {
    let widest = [RefType::ANYREF, RefType::EXTERNREF, RefType::FUNCREF, RefType::EXNREF];
    let ValType::Ref(ty @ RefType { nullable, heap_type }) = ty else { return None };
    (!widest.contains(&ty)).then(|| wasm::RefCast { nullable, heap_type }.into())
}
