//! Adds a module to a store, and gives its things their initial state.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use ripple_core::suite::outputs::{Ending, Limit, Trap};
use ripple_core::wasm::module::{
    ConstExpr, Import, MAX_WIDE_PAGES, MemoryId, Module, Placement, Size, TableId, Type,
};

use super::{FirstOwn, Function, Instance, MAX_TABLE_LEN, Memory, Store, Table, part, width};
use crate::sandbox::GuestMemory;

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
        let types = module.signatures.values().map(|signature| {
            let next = self.types.len() as u32;
            *self.types.entry(signature.identity).or_insert(next)
        });
        let types: cranelift_entity::PrimaryMap<_, _> = types.collect();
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
        instance: usize,
        supply: impl Fn(&Import, Type) -> u128,
    ) -> Result<(), Ending> {
        if instance == 0 {
            self.exceptions.clear();
        }
        let instance = &self.instances[instance];
        let module = &instance.module;
        let evaluate = |globals: &[u64], expr: &ConstExpr| {
            let global = |id| {
                let slots =
                    &globals[instance.globals[id] as usize..][..width(module.globals[id].ty)];
                slots.iter().rfold(0, |bits, &slot| bits << 64 | u128::from(slot))
            };
            expr.evaluate(global, |function| instance.reference(function).into())
        };

        for (id, global) in module
            .globals
            .iter()
            .filter(|(id, _)| instance.globals[*id] >= instance.first_own.global)
        {
            let bits = match &global.import {
                Some(import) => supply(import, global.ty),
                None => evaluate(&self.globals, &global.init),
            };
            for half in 0..width(global.ty) {
                self.globals[instance.globals[id] as usize + half] = (bits >> (64 * half)) as u64;
            }
        }
        for &memory in
            instance.memories.values().filter(|&&memory| memory >= instance.first_own.memory)
        {
            let Size { initial, is_wide, .. } = self.memories[memory].declared;
            if is_wide && initial > MAX_WIDE_PAGES {
                return Err(Limit::Memory.into());
            }
            self.memories[memory].reset();
        }
        for (id, table) in
            module.tables.iter().filter(|(id, _)| instance.tables[*id] >= instance.first_own.table)
        {
            if table.size.initial > MAX_TABLE_LEN {
                return Err(Limit::Memory.into());
            }
            let entries = &mut self.tables[instance.tables[id]].entries;
            entries.clear();
            entries
                .resize(table.size.initial as usize, evaluate(&self.globals, &table.init) as u32);
        }

        for (id, element) in &module.elements {
            let items = &mut self.elements[instance.elements[id]];
            items.clear();
            items.extend(element.items.iter().map(|item| evaluate(&self.globals, item) as u32));
        }
        for (id, data) in &module.data {
            self.data[instance.data[id]].1 = data.bytes.clone();
        }
        for (id, element) in &module.elements {
            let items = &mut self.elements[instance.elements[id]];
            if let Placement::Active { target, offset } = &element.placement {
                let entries = &mut self.tables[instance.tables[*target]].entries;
                let start = evaluate(&self.globals, offset) as u64;
                let slots = part(entries, start, items.len() as u64, Trap::TableOutOfBounds)?;
                entries[slots].copy_from_slice(items);
            }
            if !matches!(element.placement, Placement::Passive) {
                items.clear();
            }
        }
        for (id, data) in &module.data {
            if let Placement::Active { target, offset } = &data.placement {
                let (start, bytes) =
                    (evaluate(&self.globals, offset) as u64, module.data_bytes(id));
                self.memories[instance.memories[*target]]
                    .bytes(start, bytes.len() as u64)?
                    .copy_from_slice(bytes);
                self.data[instance.data[id]].1 = 0..0;
            }
        }
        Ok(())
    }
}
