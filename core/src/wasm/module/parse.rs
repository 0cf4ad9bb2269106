//! Validates a binary and reads its declarations.

use std::sync::OnceLock;

use wasmparser::{
    DataKind, ElementItems, ElementKind, ExternalKind, KnownCustom, Name, NameSectionReader,
    Parser, Payload, TableInit, TypeRef, ValType, ValidPayload, Validator,
};

use super::*;
use crate::pause;

pub(super) async fn load(
    name: &str,
    bytes: Vec<u8>,
    text: Option<TextLines>,
) -> Result<Module, String> {
    check_size(&bytes)?;
    let mut module = Module {
        name: name.to_owned(),
        bytes: Vec::new(),
        types: PrimaryMap::new(),
        signatures: PrimaryMap::new(),
        functions: PrimaryMap::new(),
        globals: PrimaryMap::new(),
        tables: PrimaryMap::new(),
        memories: PrimaryMap::new(),
        tags: PrimaryMap::new(),
        elements: PrimaryMap::new(),
        data: PrimaryMap::new(),
        exports: FxHashMap::default(),
        start: None,
        text,
        component: None,
        custom_sections: Vec::new(),
        code_section_start: 0,
        resources: None,
        debug_info: OnceLock::new(),
        stack_pointer: OnceLock::new(),
        fingerprint: OnceLock::new(),
    };
    read(&mut module, &bytes).await.map_err(|error| explain_invalid(&error))?;
    module.bytes = bytes;
    glue::name_imports(&mut module);
    let section = module.custom_section(component::SECTION);
    module.component = section.map(Component::from_section).transpose()?;
    Ok(module)
}

pub(super) fn check_size(bytes: &[u8]) -> Result<(), String> {
    match bytes.len() {
        0 => Err("the file is empty".to_owned()),
        1..=MAX_MODULE_BYTES => Ok(()),
        _ => Err(format!("it is larger than the limit of {MAX_MODULE_BYTES} bytes")),
    }
}

async fn read(module: &mut Module, bytes: &[u8]) -> wasmparser::Result<()> {
    let mut validator = Validator::new_with_features(FEATURES);
    let mut allocations = Default::default();
    let mut parser = Parser::new(0);
    parser.set_features(FEATURES);
    let mut names = None;
    for payload in parser.parse_all(bytes) {
        let payload = payload?;
        if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
            module.functions[FuncId::from_u32(function.index)].code = body.range();
            module.resources.get_or_insert_with(|| function.resources.clone());
            let mut function = function.into_validator(allocations);
            function.validate(&body)?;
            allocations = function.into_allocations();
            pause().await;
        } else if let Payload::CustomSection(section) = &payload {
            let range = section.data_offset()..section.range().end;
            module.custom_sections.push((section.name().to_owned(), range));
            if let KnownCustom::Name(section) = section.as_known() {
                names = Some(section);
            }
        } else {
            read_section(module, payload)?;
        }
    }
    // A damaged name section costs only the names that follow the damage.
    let _ = names.map(|names| read_names(module, names));
    Ok(())
}

fn read_section(module: &mut Module, payload: Payload<'_>) -> wasmparser::Result<()> {
    match payload {
        Payload::TypeSection(types) => {
            for group in types {
                defined_types::read_group(module, &group?);
            }
        }
        Payload::ImportSection(imports) => {
            for import in imports.into_imports() {
                let wasmparser::Import { module: from, name, ty } = import?;
                let import = Import { module: from.to_owned(), name: name.to_owned() };
                declare(module, ty, Some(import), ConstExpr::default());
            }
        }
        Payload::FunctionSection(types) => {
            for ty in types {
                declare(module, TypeRef::Func(ty?), None, ConstExpr::default());
            }
        }
        Payload::TableSection(tables) => {
            for table in tables {
                let table = table?;
                let init = match &table.init {
                    TableInit::RefNull => ConstExpr::default(),
                    TableInit::Expr(expr) => ConstExpr::read(module, expr)?,
                };
                declare(module, TypeRef::Table(table.ty), None, init);
            }
        }
        Payload::MemorySection(memories) => {
            for memory in memories {
                declare(module, TypeRef::Memory(memory?), None, ConstExpr::default());
            }
        }
        Payload::TagSection(tags) => {
            for tag in tags {
                declare(module, TypeRef::Tag(tag?), None, ConstExpr::default());
            }
        }
        Payload::GlobalSection(globals) => {
            for global in globals {
                let global = global?;
                let init = ConstExpr::read(module, &global.init_expr)?;
                declare(module, TypeRef::Global(global.ty), None, init);
            }
        }
        Payload::ExportSection(exports) => {
            for export in exports {
                read_export(module, export?);
            }
        }
        Payload::StartSection { func, .. } => module.start = Some(FuncId::from_u32(func)),
        Payload::ElementSection(elements) => {
            for element in elements {
                module.elements.push(read_element(module, element?)?);
            }
        }
        Payload::DataSection(segments) => {
            for data in segments {
                module.data.push(read_data(module, data?)?);
            }
        }
        Payload::CodeSectionStart { range, .. } => module.code_section_start = range.start,
        _ => {}
    }
    Ok(())
}

fn declare(module: &mut Module, ty: TypeRef, import: Option<Import>, init: ConstExpr) {
    match ty {
        TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
            module.functions.push(Function {
                ty: TypeId::from_u32(ty),
                import,
                symbol: None,
                export: None,
                code: 0..0,
                named_locals: Vec::new(),
                body: OnceLock::new(),
            });
        }
        TypeRef::Table(table) => {
            let size =
                Size { initial: table.initial, maximum: table.maximum, is_wide: table.table64 };
            let element = module.value_type(ValType::Ref(table.element_type));
            module.tables.push(Table { element, size, import, init });
        }
        TypeRef::Memory(memory) => {
            let pages =
                Size { initial: memory.initial, maximum: memory.maximum, is_wide: memory.memory64 };
            module.memories.push(Memory { pages, shared: memory.shared, import });
        }
        TypeRef::Global(global) => {
            let (ty, mutable) = (module.value_type(global.content_type), global.mutable);
            let initial = init.evaluate(|id| module.globals[id].initial, |_| 0);
            let depends_on_import =
                import.is_some() || init.globals().any(|id| module.globals[id].depends_on_import);
            module.globals.push(Global {
                ty,
                mutable,
                import,
                symbol: None,
                init,
                initial,
                depends_on_import,
            });
        }
        TypeRef::Tag(tag) => {
            module.tags.push(Tag { ty: TypeId::from_u32(tag.func_type_idx), import });
        }
    }
}

fn read_export(module: &mut Module, export: wasmparser::Export<'_>) {
    let item = match export.kind {
        ExternalKind::Func | ExternalKind::FuncExact => {
            let function = FuncId::from_u32(export.index);
            module.functions[function].export.get_or_insert_with(|| export.name.to_owned());
            Item::Function(function)
        }
        ExternalKind::Table => Item::Table(TableId::from_u32(export.index)),
        ExternalKind::Memory => Item::Memory(MemoryId::from_u32(export.index)),
        ExternalKind::Global => Item::Global(GlobalId::from_u32(export.index)),
        ExternalKind::Tag => Item::Tag(TagId::from_u32(export.index)),
    };
    module.exports.insert(export.name.to_owned(), item);
}

fn read_element(module: &Module, element: wasmparser::Element<'_>) -> wasmparser::Result<Element> {
    let placement = match element.kind {
        ElementKind::Passive => Placement::Passive,
        ElementKind::Declared => Placement::Declared,
        ElementKind::Active { table_index, offset_expr } => Placement::Active {
            target: TableId::from_u32(table_index.unwrap_or(0)),
            offset: ConstExpr::read_offset(module, &offset_expr)?,
        },
    };
    let items: wasmparser::Result<_> = match element.items {
        ElementItems::Functions(functions) => functions
            .into_iter()
            .map(|index| Ok(ConstExpr(vec![ConstOp::Function(FuncId::from_u32(index?))])))
            .collect(),
        ElementItems::Expressions(_, exprs) => {
            exprs.into_iter().map(|expr| ConstExpr::read(module, &expr?)).collect()
        }
    };
    Ok(Element { placement, items: items? })
}

fn read_data(module: &Module, data: wasmparser::Data<'_>) -> wasmparser::Result<Data> {
    let placement = match data.kind {
        DataKind::Passive => Placement::Passive,
        DataKind::Active { memory_index, offset_expr } => Placement::Active {
            target: MemoryId::from_u32(memory_index),
            offset: ConstExpr::read_offset(module, &offset_expr)?,
        },
    };
    Ok(Data { placement, symbol: None, bytes: data.range.end - data.data.len()..data.range.end })
}

fn read_names(module: &mut Module, names: NameSectionReader<'_>) -> wasmparser::Result<()> {
    fn assign<Id: cranelift_entity::EntityRef, T>(
        names: wasmparser::NameMap<'_>,
        items: &mut PrimaryMap<Id, T>,
        symbol: fn(&mut T) -> &mut Option<String>,
    ) -> wasmparser::Result<()> {
        for naming in names {
            let naming = naming?;
            if let Some(item) = items.values_mut().into_slice().get_mut(naming.index as usize) {
                *symbol(item) = Some(naming.name.to_owned());
            }
        }
        Ok(())
    }
    for subsection in names {
        match subsection? {
            Name::Function(names) => assign(names, &mut module.functions, |it| &mut it.symbol)?,
            Name::Global(names) => assign(names, &mut module.globals, |it| &mut it.symbol)?,
            Name::Type(names) => assign(names, &mut module.types, |it| &mut it.symbol)?,
            Name::Data(names) => assign(names, &mut module.data, |it| &mut it.symbol)?,
            Name::Local(functions) => {
                for locals in functions {
                    let locals = locals?;
                    let Some(function) = module.functions.values_mut().nth(locals.index as usize)
                    else {
                        continue;
                    };
                    for local in locals.names {
                        function.named_locals.push(local?.index);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}
