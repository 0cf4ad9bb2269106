//! Adds a module to a store, and gives its things their initial state.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap};
use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::module::{
    ConstExpr, Import, MAX_WIDE_PAGES, MemoryId, Module, Placement, Size, TableId, Type,
};

use super::{
    FirstOwn, Function, Instance, MAX_TABLE_LEN, Memory, Store, Table, objects, part, width,
};
use crate::sandbox::{Effects, GuestMemory, Reference};

impl Store {
    /// `link` gives the address that another instance exports for an import. The store supplies the
    /// other imports itself.
    pub fn add(
        &mut self,
        module: &Arc<Module>,
        link: impl Fn(&Store, &Import) -> Option<u32>,
    ) -> usize {
        let index = self.instances.len();
        let first_own = FirstOwn {
            memory: self.memories.next_key(),
            table: self.tables.next_key(),
            global: self.globals.len() as u32,
        };
        let mut types = PrimaryMap::new();
        for ty in module.types.values() {
            types.push(*self.types.entry(ty.identity).or_insert_with(|| {
                self.supertypes.push(ty.supertype.map_or(u32::MAX, |it| types[it]));
                self.shapes.push(ty.shape.clone());
                self.shapes.len() as u32 - 1
            }));
        }
        let mut place = |import: &Option<Import>, create: &mut dyn FnMut(&mut Store) -> usize| {
            import
                .as_ref()
                .and_then(|import| link(self, import))
                .unwrap_or_else(|| create(self) as u32)
        };

        let functions = module.functions.iter().map(|(id, function)| {
            place(&function.import, &mut |store| {
                let (entry, ty) = (Default::default(), types[function.ty]);
                store.functions.push(Function { entry, ty, instance: index as u32, id });
                store.functions.len() - 1
            })
        });
        let functions = functions.collect();
        let memories = module.memories.values().map(|memory| {
            place(&memory.import, &mut |store| {
                store.memories.push(Memory::new(memory.pages)).index()
            })
        });
        let memories = memories.map(MemoryId::from_u32).collect();
        let tables = module.tables.values().map(|table| {
            let declared = table.size;
            place(&table.import, &mut |store| {
                store.tables.push(Table { entries: Vec::new(), declared }).index()
            })
        });
        let tables = tables.map(TableId::from_u32).collect();
        let globals = module.globals.values().map(|global| {
            place(&global.import, &mut |store| {
                store.globals.resize(store.globals.len() + width(global.ty), 0);
                store.globals.len() - width(global.ty)
            })
        });
        let globals = globals.collect();
        let tags = module.tags.values().map(|tag| {
            place(&tag.import, &mut |store| {
                store.tag_count += 1;
                store.tag_count as usize
            })
        });
        let tags = tags.collect();
        let data = module.data.keys().map(|_| self.data.push((module.clone(), 0..0))).collect();
        let elements = module.elements.keys().map(|_| self.elements.push(Vec::new())).collect();
        let module = module.clone();
        self.instances.push(Instance {
            module,
            functions,
            memories,
            tables,
            globals,
            data,
            elements,
            tags,
            types,
            first_own,
        });
        index
    }

    /// Does all of instantiation but run the start function. `supply` gives an imported global's value.
    pub fn initialize(
        &mut self,
        index: usize,
        supply: impl Fn(&Import, Type) -> u128,
    ) -> Result<(), Ending> {
        let module = self.instances[index].module.clone();
        self.initialize_globals(index, &module, supply)?;
        let instance = &self.instances[index];
        for &memory in
            instance.memories.values().filter(|&&memory| memory >= instance.first_own.memory)
        {
            let Size { initial, is_wide, .. } = self.memories[memory].declared;
            if is_wide && initial > MAX_WIDE_PAGES {
                return Err(Limit::Memory.into());
            }
            self.memories[memory].reset();
        }
        for (id, data) in &module.data {
            self.data[instance.data[id]].1 = data.bytes.clone();
        }
        self.initialize_tables(index, &module)?;
        for (id, data) in &module.data {
            if let Placement::Active { target, offset } = &data.placement {
                let (start, bytes) = (self.evaluate(index, offset)? as u64, module.data_bytes(id));
                let instance = &self.instances[index];
                self.memories[instance.memories[*target]]
                    .bytes(start, bytes.len() as u64)?
                    .copy_from_slice(bytes);
                self.data[instance.data[id]].1 = 0..0;
            }
        }
        Ok(())
    }

    fn initialize_globals(
        &mut self,
        index: usize,
        module: &Module,
        supply: impl Fn(&Import, Type) -> u128,
    ) -> Result<(), Ending> {
        self.constants.clear();
        for (id, global) in &module.globals {
            let instance = &self.instances[index];
            let slot = instance.globals[id];
            if slot < instance.first_own.global {
                continue;
            }
            let mut made = Vec::new();
            let given = global.import.as_ref().map(|import| supply(import, global.ty));
            let bits = match (given, global.string_constant()) {
                (Some(0), Some(text)) => {
                    let units = Vec::from_iter(text.encode_utf16());
                    let string = self.objects.new_string(&units, &mut Effects::default())?;
                    made.extend(Reference::new(string));
                    string.into()
                }
                (Some(bits), _) => bits,
                (None, _) => self.evaluate_into(index, &global.init, &mut made)?,
            };
            self.constants.extend(made.into_iter().map(|object| (id, object)));
            for half in 0..width(global.ty) {
                self.globals[slot as usize + half] = (bits >> (64 * half)) as u64;
            }
        }
        Ok(())
    }

    fn initialize_tables(&mut self, index: usize, module: &Module) -> Result<(), Ending> {
        for (id, table) in &module.tables {
            let instance = &self.instances[index];
            let address = instance.tables[id];
            if address < instance.first_own.table {
                continue;
            } else if table.size.initial > MAX_TABLE_LEN {
                return Err(Limit::Memory.into());
            }
            let entry = self.evaluate(index, &table.init)? as u64;
            self.tables[address].entries.clear();
            self.tables[address].entries.resize(table.size.initial as usize, entry);
        }
        for (id, element) in &module.elements {
            let items = element.items.iter().map(|item| Ok(self.evaluate(index, item)? as u64));
            let items = items.collect::<Result<_, Ending>>()?;
            self.elements[self.instances[index].elements[id]] = items;
        }
        for (id, element) in &module.elements {
            let address = self.instances[index].elements[id];
            if let Placement::Active { target, offset } = &element.placement {
                let (start, items) =
                    (self.evaluate(index, offset)? as u64, &self.elements[address]);
                let entries = &mut self.tables[self.instances[index].tables[*target]].entries;
                let slots = part(entries, start, items.len() as u64, Trap::TableOutOfBounds)?;
                entries[slots].copy_from_slice(items);
            }
            if !matches!(element.placement, Placement::Passive) {
                self.elements[address].clear();
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, instance: usize, expr: &ConstExpr) -> Result<u128, Ending> {
        self.evaluate_into(instance, expr, &mut Vec::new())
    }

    /// Adds each object that the expression makes to `made`.
    fn evaluate_into(
        &mut self,
        instance: usize,
        expr: &ConstExpr,
        made: &mut Vec<Reference>,
    ) -> Result<u128, Ending> {
        let Store { instances, globals, objects, shapes, .. } = self;
        let (instance, mut failure) = (&instances[instance], None);
        let global = |id| {
            let slots =
                &globals[instance.globals[id] as usize..][..width(instance.module.globals[id].ty)];
            slots.iter().rfold(0, |bits, &slot| bits << 64 | u128::from(slot))
        };
        let new = |object, values: &[u128]| {
            let (object, effects) = (instance.in_store(object), &mut Effects::default());
            let operands = objects::constant_operands(shapes, object, values);
            let outcome = objects::create(objects, shapes, object, &operands, effects);
            made.extend(outcome);
            outcome.inspect_err(|&limit| failure = Some(limit)).map_or(0, |it| it.bits().into())
        };
        let bits = expr.evaluate_with(global, |function| instance.reference(function).into(), new);
        failure.map_or(Ok(bits), |limit| Err(limit.into()))
    }
}
