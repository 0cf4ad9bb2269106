//! Finds the WIT type of each of a guest's imports and exports. wit-parser decodes them and lays
//! them out, and the guest names them as wit-bindgen does.

use wit_parser::abi::{AbiVariant, FlatTypes, WasmType};
use wit_parser::decoding::{DecodedWasm, decode};
use wit_parser::{
    Function, Handle, Int, Resolve, SizeAlign, Type as Wit, TypeDefKind, TypeId, TypeOwner, World,
    WorldItem, WorldKey,
};

use super::{
    Cases, Component, Field, Imported, Kind, MAX_FLAT_PARAMS, POST_RETURN, REALLOC, WitFunction,
    WitType, is_command, without_version,
};
use crate::wasm::module::{FuncId, Import, Module, Type};

/// The module of a function that the world imports directly.
pub const ROOT: &str = "$root";
/// The host has this itself, so the component's adapter is not needed.
const PREVIEW_1: &str = "wasi_snapshot_preview1";

pub fn describe(component: &[u8], guest: &Module) -> Result<Component, String> {
    let decoded = decode(component);
    let decoded = decoded.map_err(|error| format!("it is not a valid component: {error:#}"))?;
    let DecodedWasm::Component(resolve, world) = &decoded else {
        return Err("it is a WIT package, and no program".to_owned());
    };
    let mut sizes = SizeAlign::default();
    sizes.fill(resolve);
    let decoder = Decoder { resolve, world: &resolve.worlds[*world], sizes, guest };

    let mut described = Component::default();
    for import in guest.imports().filter(|import| import.module != PREVIEW_1) {
        described.imports.insert(import.to_string(), decoder.import(import)?);
    }
    for (key, item) in &decoder.world.exports {
        for function in decoder.functions_of(item) {
            let name = match item {
                WorldItem::Function(_) => function.name.clone(),
                _ => format!("{}#{}", resolve.name_world_key(key), function.name),
            };
            described.exports.extend(decoder.export(&name, function)?);
        }
    }
    if guest.exported_function(REALLOC).is_some() {
        decoder.check_export(REALLOC, &[Type::I32; 4], &[Type::I32])?;
    }
    Ok(described)
}

struct Decoder<'a> {
    resolve: &'a Resolve,
    world: &'a World,
    sizes: SizeAlign,
    guest: &'a Module,
}

impl<'a> Decoder<'a> {
    fn import(&self, import: &Import) -> Result<Imported, String> {
        let unknown = || {
            format!(
                "its module imports `{import}`, which is no import of the component's; only \
                 components that wit-component made, with no adapter but WASI's, are supported"
            )
        };
        let mut functions = self.guest.functions.iter();
        let found = functions.find(|(_, it)| it.import.as_ref() == Some(import));
        let (id, _) = found.ok_or_else(unknown)?;
        let (imported, results): (_, &[Type]) =
            match (import.module.strip_prefix("[export]"), import.name.split_once(']')) {
                (Some(_), Some(("[resource-new", _))) => (Imported::NewHandle, &[Type::I32]),
                (Some(_), Some(("[resource-rep", _))) => (Imported::Representation, &[Type::I32]),
                (Some(interface), Some(("[resource-drop", resource))) => {
                    let name = format!("{interface}#[dtor]{resource}");
                    let destructor = self.guest.exports.contains_key(&name).then_some(name);
                    destructor
                        .iter()
                        .try_for_each(|it| self.check_export(it, &[Type::I32], &[]))?;
                    (Imported::Destroy(destructor), &[])
                }
                (None, Some(("[resource-drop", _))) => (Imported::Drop, &[]),
                _ if import.name.starts_with("[async") => return Err(is_async(&import.name)),
                _ => {
                    let function = self.imported_function(import).ok_or_else(unknown)?;
                    return self
                        .function(function, id, AbiVariant::GuestImport)
                        .map(Imported::Function);
                }
            };
        self.check_signature(id, &[Type::I32], results).map(|()| imported)
    }

    /// The component may import a later version of an interface than the guest does.
    fn imported_function(&self, import: &Import) -> Option<&'a Function> {
        let module_of = |key: &WorldKey, item: &WorldItem| match item {
            WorldItem::Function(_) => ROOT.to_owned(),
            _ => self.resolve.name_world_key(key),
        };
        let candidates = self.world.imports.iter().flat_map(|(key, item)| {
            let named = self.functions_of(item).into_iter().filter(|it| it.name == import.name);
            named.map(move |function| (module_of(key, item), function))
        });
        let candidates = candidates
            .filter(|(module, _)| without_version(module) == without_version(&import.module));
        candidates.min_by_key(|(module, _)| *module != import.module).map(|(_, function)| function)
    }

    /// Gives nothing for a command that the adapter of preview 1 makes of the guest's `_start`.
    fn export(
        &self,
        name: &str,
        function: &Function,
    ) -> Result<Option<(String, WitFunction)>, String> {
        let id = match self.guest.exported_function(name) {
            Some(id) => id,
            None if is_command(name) && self.guest.exports.contains_key("_start") => {
                return Ok(None);
            }
            None if self.guest.exports.keys().any(|it| it.starts_with("[async")) => {
                return Err(is_async(name));
            }
            None => {
                return Err(format!(
                    "it exports `{name}`, and its module has no export of that name; only \
                     components that wit-component made are supported"
                ));
            }
        };
        let post_return = format!("{POST_RETURN}{name}");
        if self.guest.exports.contains_key(&post_return) {
            self.check_export(&post_return, &self.guest.signature(id).results, &[])?;
        }
        Ok(Some((name.to_owned(), self.function(function, id, AbiVariant::GuestExport)?)))
    }

    fn functions_of(&self, item: &'a WorldItem) -> Vec<&'a Function> {
        match item {
            WorldItem::Interface { id, .. } => {
                self.resolve.interfaces[*id].functions.values().collect()
            }
            WorldItem::Function(function) => vec![function],
            WorldItem::Type { .. } => Vec::new(),
        }
    }

    fn function(
        &self,
        function: &Function,
        id: FuncId,
        variant: AbiVariant,
    ) -> Result<WitFunction, String> {
        let in_function = |cause| format!("`{}` {cause}, which is not supported", function.name);
        let is_export = variant == AbiVariant::GuestExport;
        let types = Vec::from_iter(function.params.iter().map(|param| param.ty));
        let fields =
            self.fields(types.iter().map(|ty| ("", ty)), is_export).map_err(in_function)?;
        let layout = self.sizes.params(&types);
        let params = WitType {
            flat: fields.iter().map(|it| it.ty.flat).sum::<u32>().min(MAX_FLAT_PARAMS + 1),
            kind: Kind::Tuple(fields),
            size: layout.size.size_wasm32() as u32,
            align: layout.align.align_wasm32() as u32,
        };
        let result = function.result.map(|ty| self.ty(&ty, is_export));
        let result = result.transpose().map_err(in_function)?;

        let core = self.resolve.wasm_signature(variant, function);
        let [core_params, core_results] = [&core.params, &core.results]
            .map(|types| Vec::from_iter(types.iter().copied().map(core_type)));
        self.check_signature(id, &core_params, &core_results)?;
        let pointers = core.params.iter().enumerate().filter(|(_, ty)| **ty == WasmType::Pointer);
        Ok(WitFunction { params, result, pointers: pointers.map(|(index, _)| 1 << index).sum() })
    }

    fn ty(&self, ty: &Wit, is_export: bool) -> Result<WitType, &'static str> {
        let kind = match *ty {
            Wit::Bool => Kind::Bool,
            Wit::U8 | Wit::U16 | Wit::U32 | Wit::U64 => Kind::Unsigned,
            Wit::S8 | Wit::S16 | Wit::S32 | Wit::S64 => Kind::Signed,
            Wit::F32 | Wit::F64 => Kind::Float,
            Wit::Char => Kind::Char,
            Wit::String => Kind::String,
            Wit::ErrorContext => return Err("uses an error context"),
            Wit::Id(id) => self.kind(id, is_export)?,
        };
        let mut room = [WasmType::I32; MAX_FLAT_PARAMS as usize];
        let mut flat = FlatTypes::new(&mut room);
        let fits = self.resolve.push_flat(ty, &mut flat);
        Ok(WitType {
            kind,
            size: self.sizes.size(ty).size_wasm32() as u32,
            align: self.sizes.align(ty).align_wasm32() as u32,
            flat: if fits { flat.to_vec().len() as u32 } else { MAX_FLAT_PARAMS + 1 },
        })
    }

    fn kind(&self, id: TypeId, is_export: bool) -> Result<Kind, &'static str> {
        let cases = |tag, cases: Vec<(&str, Option<&Wit>)>| self.cases(tag, &cases, is_export);
        Ok(match &self.resolve.types[id].kind {
            TypeDefKind::Type(alias) => self.ty(alias, is_export)?.kind,
            TypeDefKind::List(item) => Kind::List(Box::new(self.ty(item, is_export)?)),
            TypeDefKind::Record(record) => {
                let fields = record.fields.iter().map(|it| (it.name.as_str(), &it.ty));
                Kind::Record(self.fields(fields, is_export)?)
            }
            TypeDefKind::Tuple(tuple) => {
                Kind::Tuple(self.fields(tuple.types.iter().map(|ty| ("", ty)), is_export)?)
            }
            TypeDefKind::Variant(variant) => {
                let named = variant.cases.iter().map(|it| (it.name.as_str(), it.ty.as_ref()));
                Kind::Variant(cases(variant.tag(), named.collect())?)
            }
            TypeDefKind::Enum(names) => {
                let named = names.cases.iter().map(|it| (it.name.as_str(), None));
                Kind::Variant(cases(names.tag(), named.collect())?)
            }
            TypeDefKind::Result(result) => {
                let named = vec![("ok", result.ok.as_ref()), ("err", result.err.as_ref())];
                Kind::Variant(cases(Int::U8, named)?)
            }
            TypeDefKind::Option(some) => {
                Kind::Option(cases(Int::U8, vec![("none", None), ("some", Some(some))])?)
            }
            TypeDefKind::Flags(it) => {
                Kind::Flags(it.flags.iter().map(|it| it.name.clone()).collect())
            }
            TypeDefKind::Handle(Handle::Borrow(id)) if is_export && self.is_guests_own(*id) => {
                Kind::Loan
            }
            TypeDefKind::Handle(_) => Kind::Handle,
            TypeDefKind::Future(_) | TypeDefKind::Stream(_) => return Err("is asynchronous"),
            _ => return Err("uses a map or a list of fixed length"),
        })
    }

    fn fields<'b>(
        &self,
        fields: impl Iterator<Item = (&'b str, &'b Wit)> + Clone,
        is_export: bool,
    ) -> Result<Vec<Field>, &'static str> {
        let offsets = self.sizes.field_offsets(fields.clone().map(|(_, ty)| ty));
        let fields = fields.zip(offsets).map(|((name, ty), (offset, _))| {
            let (name, offset) = (name.to_owned(), offset.size_wasm32() as u32);
            Ok(Field { name, offset, ty: self.ty(ty, is_export)? })
        });
        fields.collect()
    }

    fn cases(
        &self,
        tag: Int,
        cases: &[(&str, Option<&Wit>)],
        is_export: bool,
    ) -> Result<Cases, &'static str> {
        let tag_size = match tag {
            Int::U8 => 1,
            Int::U16 => 2,
            Int::U32 | Int::U64 => 4,
        };
        let offset = self.sizes.payload_offset(tag, cases.iter().map(|(_, payload)| *payload));
        let cases = cases.iter().map(|&(name, payload)| {
            Ok((name.to_owned(), payload.map(|ty| self.ty(ty, is_export)).transpose()?))
        });
        let cases = cases.collect::<Result<_, &str>>()?;
        Ok(Cases { tag_size, payload_offset: offset.size_wasm32() as u32, cases })
    }

    fn is_guests_own(&self, resource: TypeId) -> bool {
        let declared = &self.resolve.types[resource];
        match declared.kind {
            TypeDefKind::Type(Wit::Id(original)) => self.is_guests_own(original),
            _ => self.world.exports.values().any(|item| {
                matches!(item, WorldItem::Interface { id, .. } if declared.owner == TypeOwner::Interface(*id))
            }),
        }
    }

    fn check_export(&self, name: &str, params: &[Type], results: &[Type]) -> Result<(), String> {
        let function = self.guest.exported_function(name);
        let function = function.ok_or_else(|| format!("its module's `{name}` is no function"))?;
        self.check_signature(function, params, results)
    }

    fn check_signature(&self, id: FuncId, params: &[Type], results: &[Type]) -> Result<(), String> {
        let signature = self.guest.signature(id);
        match signature.params == params && signature.results == results {
            true => Ok(()),
            false => Err(format!(
                "its module's `{}` has another signature than the component needs",
                self.guest.function_name(id)
            )),
        }
    }
}

fn is_async(function: &str) -> String {
    format!("`{function}` is asynchronous, which is not supported")
}

fn core_type(ty: WasmType) -> Type {
    match ty {
        WasmType::I32 | WasmType::Pointer | WasmType::Length => Type::I32,
        WasmType::I64 | WasmType::PointerOrI64 => Type::I64,
        WasmType::F32 => Type::F32,
        WasmType::F64 => Type::F64,
    }
}
