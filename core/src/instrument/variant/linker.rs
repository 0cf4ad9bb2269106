//! Finds, in the new module, what old code refers to, and copies over what the new module lacks.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use walrus::ir::{Instr, InstrLocId, Value, Visitor, dfs_in_order};
use walrus::{
    ConstExpr, ElementItems, ElementKind, FunctionBuilder, FunctionId, LocalFunction, RefType,
    ValType,
};

use super::data::Copies;
use super::references::TypeMap;
use crate::diff::{ChangeId, Diff, Pairing, Prerequisites};
use crate::wasm::component::{self, Component};
use crate::wasm::module::{FuncId, GlobalId, MemoryId, Module, TableId, Type, TypeId};
use crate::{Both, Side};

pub(super) struct Linker<'a> {
    pub diff: &'a Diff,
    pub output: walrus::Module,
    pub prerequisites: Prerequisites,
    /// A global for each change, which is 1 while the change is undone.
    pub switches: SecondaryMap<ChangeId, Option<walrus::GlobalId>>,
    /// Old functions that have a place in the output and no body yet, and the change that needs each.
    pub pending: Vec<(FuncId, Option<ChangeId>)>,
    pub copies: Copies,
    pub types: TypeMap,
    pub old: walrus::Module,
    functions: Both<PrimaryMap<FuncId, FunctionId>>,
    pub globals: Both<PrimaryMap<GlobalId, walrus::GlobalId>>,
    type_ids: Both<PrimaryMap<TypeId, walrus::TypeId>>,
    copied_functions: FxHashMap<FuncId, FunctionId>,
    pub copied_globals: FxHashMap<GlobalId, walrus::GlobalId>,
}

/// What becomes of a constant, or of the offset of a load or store.
#[derive(Clone, Copy)]
pub(super) enum Number {
    AsItIs,
    Moved(u64),
    /// An address in data that the change has resized, so that its two versions lie apart.
    Switched(ChangeId, Both<u64>),
}

impl<'a> Linker<'a> {
    pub fn new(diff: &'a Diff) -> Option<Linker<'a>> {
        let parsed = Both::try_from_fn(|side| parse(&diff.modules[side]).ok_or(())).ok()?;
        let type_ids = parsed.as_ref().map(|(_, types)| types.clone());
        let mut modules = parsed.map(|(module, _)| module);
        let moved = diff.types.iter().map(|(&old, &new)| (type_ids.old[old], type_ids.new[new]));
        let types = TypeMap(moved.chain(type_ids.new.values().map(|&it| (it, it))).collect());
        add_old_wit_imports(diff, &mut modules.new);
        // walrus keeps each kind of item in the order of the indices.
        let functions = modules.as_ref().map(|it| it.funcs.iter().map(|it| it.id()).collect());
        Some(Linker {
            diff,
            globals: modules.as_ref().map(|it| it.globals.iter().map(|it| it.id()).collect()),
            types,
            type_ids,
            functions,
            output: modules.new,
            old: modules.old,
            prerequisites: Prerequisites::default(),
            switches: SecondaryMap::new(),
            pending: Vec::new(),
            copies: Copies::new(diff),
            copied_functions: FxHashMap::default(),
            copied_globals: FxHashMap::default(),
        })
    }

    pub fn switch(&mut self, change: ChangeId) -> walrus::GlobalId {
        let off = ConstExpr::Value(Value::I32(0));
        let add = || self.output.globals.add_local(ValType::I32, true, false, off);
        *self.switches[change].get_or_insert_with(add)
    }

    /// A function's instructions as they were loaded, by file offset.
    pub fn instructions(&self, side: Side, function: FuncId) -> FxHashMap<u32, Instr> {
        struct Collect(FxHashMap<u32, Instr>);
        impl<'a> Visitor<'a> for Collect {
            fn visit_instr(&mut self, instruction: &'a Instr, offset: &'a InstrLocId) {
                if !offset.is_default() {
                    self.0.insert(offset.data(), instruction.clone());
                }
            }
        }
        let module = Both { old: &self.old, new: &self.output }[side];
        let body = module.funcs.get(self.functions[side][function]).kind.unwrap_local();
        let mut collect = Collect(FxHashMap::default());
        dfs_in_order(&mut collect, body, body.entry_block());
        collect.0
    }

    /// `user` is the change that asks for it.
    pub fn function(&mut self, side: Side, id: FuncId, user: Option<ChangeId>) -> FunctionId {
        if side == Side::New {
            return self.functions.new[id];
        } else if let Some(partner) = interchangeable(self.diff, side, id) {
            return self.functions.new[partner];
        } else if let Some(&copy) = self.copied_functions.get(&id) {
            return copy;
        }
        let module = &self.diff.modules.old;
        let ty = self.ty(side, module.functions[id].ty);
        let copy = match &module.functions[id].import {
            Some(import) => self.output.add_import_func(&import.module, &import.name, ty).0,
            None => {
                self.pending.push((id, user));
                self.add_trap(ty)
            }
        };
        self.copied_functions.insert(id, copy);
        copy
    }

    /// The instruction that pushes a reference to a function.
    pub fn reference_to(&mut self, side: Side, id: FuncId, user: Option<ChangeId>) -> Instr {
        let func = self.function(side, id, user);
        self.output.elements.add(ElementKind::Declared, ElementItems::Functions(vec![func]));
        walrus::ir::RefFunc { func }.into()
    }

    pub fn body_of(&mut self, function: FunctionId) -> &mut LocalFunction {
        self.output.funcs.get_mut(function).kind.unwrap_local_mut()
    }

    fn add_trap(&mut self, ty: walrus::TypeId) -> FunctionId {
        let (params, results) = self.output.types.params_results(ty);
        let (params, results) = (params.to_vec(), results.to_vec());
        let args = params.iter().map(|&ty| self.output.locals.add(ty)).collect();
        let mut builder = FunctionBuilder::new(&mut self.output.types, &params, &results);
        builder.func_body().unreachable();
        builder.finish(args, &mut self.output.funcs)
    }

    pub fn stack_pointer(&self) -> Option<walrus::GlobalId> {
        Some(self.globals.new[self.diff.modules.new.stack_pointer()?])
    }

    pub fn memory(&self, side: Side, id: MemoryId) -> Option<walrus::MemoryId> {
        let index = in_new(&self.diff.items.memories, side, id)?.index();
        Some(self.output.memories.iter().nth(index)?.id())
    }

    pub fn table(&self, side: Side, id: TableId) -> Option<walrus::TableId> {
        let index = in_new(&self.diff.items.tables, side, id)?.index();
        Some(self.output.tables.iter().nth(index)?.id())
    }

    /// The type of a function. One that the new build lacks is added.
    pub fn ty(&mut self, side: Side, id: TypeId) -> walrus::TypeId {
        self.types.defined(self.type_ids[side][id]).unwrap_or_else(|| {
            let signature = &self.diff.modules[side].signatures[id];
            self.output.types.add(&value_types(&signature.params), &value_types(&signature.results))
        })
    }
}

/// walrus merges equal types, so only its parser can tell which id each index got.
fn parse(module: &Module) -> Option<(walrus::Module, PrimaryMap<TypeId, walrus::TypeId>)> {
    let (count, (sender, receiver)) = (module.types.len() as u32, std::sync::mpsc::channel());
    let mut config = walrus::ModuleConfig::new();
    config.on_parse(move |_, ids| {
        _ = sender.send((0..count).map(|index| ids.get_type(index).ok()).collect());
        Ok(())
    });
    let parsed = config.parse(&module.bytes).ok()?;
    let types: Option<_> = receiver.try_recv().ok()?;
    Some((parsed, types?))
}

/// Old code may call an import that the new component lacks, and the host needs its WIT type.
fn add_old_wit_imports(diff: &Diff, output: &mut walrus::Module) {
    if let Some(Both { old, new }) =
        diff.modules.as_ref().map(|it| it.component.as_ref()).transpose()
    {
        let mut merged = Component { imports: old.imports.clone(), exports: new.exports.clone() };
        merged.imports.extend(new.imports.clone());
        let name = component::SECTION.to_owned();
        output.customs.remove_raw(&name);
        output.customs.add(walrus::RawCustomSection { name, data: merged.to_section() });
    }
}

/// The function's partner, if a call to one can go to the other.
pub(super) fn interchangeable(diff: &Diff, side: Side, function: FuncId) -> Option<FuncId> {
    let pair = diff.pair_of(side, function).transpose()?;
    Both::from_fn(|it| diff.modules[it].signature(pair[it])).agree().then_some(pair[side.other()])
}

pub(super) fn in_new<Id: EntityRef>(pairing: &Pairing<Id>, side: Side, id: Id) -> Option<Id> {
    if side == Side::New { Some(id) } else { pairing.partner(side, id) }
}

fn value_types(types: &[Type]) -> Vec<ValType> {
    types.iter().copied().map(value_type).collect()
}

pub(super) fn value_type(ty: Type) -> ValType {
    match ty {
        Type::I32 => ValType::I32,
        Type::I64 => ValType::I64,
        Type::F32 => ValType::F32,
        Type::F64 => ValType::F64,
        Type::V128 => ValType::V128,
        Type::FuncRef => ValType::Ref(RefType::FUNCREF),
        Type::ExternRef => ValType::Ref(RefType::EXTERNREF),
        Type::AnyRef => ValType::Ref(RefType::ANYREF),
        Type::ExnRef => ValType::Ref(RefType::EXNREF),
    }
}

/// The instruction that pushes a constant.
pub(super) fn constant(bits: u128, ty: Type) -> Instr {
    let value = match value_type(ty) {
        ValType::I32 => Value::I32(bits as i32),
        ValType::I64 => Value::I64(bits as i64),
        ValType::F32 => Value::F32(f32::from_bits(bits as u32)),
        ValType::F64 => Value::F64(f64::from_bits(bits as u64)),
        ValType::V128 => Value::V128(bits),
        ValType::Ref(ty) => return walrus::ir::RefNull { ty }.into(),
    };
    walrus::ir::Const { value }.into()
}
