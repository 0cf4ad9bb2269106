//! A component, as its one guest module and the WIT types at that module's boundary.
//!
//! The adapters and shims around the guest are left out, and the host does their work. Running them
//! was declined: they hold none of the author's code, and every analysis would need several instances.
//! The types travel in a custom section, so whatever stores or rewrites the module keeps them.

mod unbundle;
mod wit;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use self::unbundle::unbundle;
use crate::wasm::module::Import;

pub(crate) const SECTION: &str = "wasm-ripple.component";

/// The export through which the host gets room in the guest's memory.
pub const REALLOC: &str = "cabi_realloc";
/// Before an export's name, this names the function that frees its result.
pub const POST_RETURN: &str = "cabi_post_";

/// More parameters than this are passed in memory, and so are more results.
pub const MAX_FLAT_PARAMS: u32 = 16;
pub const MAX_FLAT_RESULTS: u32 = 1;

/// Both maps go by the guest's own names.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Component {
    pub imports: BTreeMap<String, Imported>,
    pub exports: BTreeMap<String, WitFunction>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Imported {
    Function(WitFunction),
    /// Gives up a handle to one of the host's resources.
    Drop,
    /// Makes a handle for the number by which the guest knows one of its own resources.
    NewHandle,
    /// Gives that number back.
    Representation,
    /// Gives up such a handle, and calls the export that frees the resource, if there is one.
    Destroy(Option<String>),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WitFunction {
    /// A tuple.
    pub params: WitType,
    pub result: Option<WitType>,
    /// A bit for each core parameter that is an address.
    pub pointers: u32,
}

/// A type, with its layout in the canonical ABI.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WitType {
    pub kind: Kind,
    pub size: u32,
    pub align: u32,
    /// How many core values stand for it, counted to one more than can be passed.
    pub flat: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Char,
    String,
    List(Box<WitType>),
    Record(Vec<Field>),
    Tuple(Vec<Field>),
    /// Also an enum or a result.
    Variant(Cases),
    Option(Cases),
    Flags(Vec<String>),
    Handle,
    /// A handle that lends the guest one of its own resources. The guest gets its own number for it.
    Loan,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub offset: u32,
    pub ty: WitType,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Cases {
    pub tag_size: u32,
    pub payload_offset: u32,
    pub cases: Vec<(String, Option<WitType>)>,
}

impl Component {
    pub(crate) fn from_section(section: &[u8]) -> Result<Component, String> {
        serde_json::from_slice(section)
            .map_err(|error| format!("its WIT types cannot be read: {error}"))
    }

    pub(crate) fn to_section(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it is plain data")
    }

    pub fn import(&self, import: &Import) -> Option<&Imported> {
        self.imports.get(&import.to_string())
    }

    /// Finds an export by its whole name, or by any end of it that no other shares, such as `parse`
    /// or `api#parse` for `docs:reader/api@1.0.0#parse`.
    pub fn export(&self, name: &str) -> Result<(&str, &WitFunction), String> {
        let is_meant = |export: &str| {
            let export = without_version(export);
            export.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with(['#', '/']))
        };
        let mut found = Vec::from_iter(self.exports.get_key_value(name));
        if found.is_empty() {
            found.extend(self.exports.iter().filter(|(export, _)| is_meant(export)));
        }
        match found[..] {
            [] => Err(format!("exports no function `{name}`")),
            [(export, function)] => Ok((export, function)),
            [(first, _), (second, _), ..] => {
                Err(format!("exports both `{first}` and `{second}`, and `{name}` could be either"))
            }
        }
    }

    /// The export that runs a command.
    pub fn command(&self) -> Option<&str> {
        self.exports.keys().map(String::as_str).find(|name| is_command(name))
    }
}

impl Imported {
    /// The export that the host may call before this import returns.
    pub fn callback(&self) -> Option<&str> {
        match self {
            Imported::Function(function) => {
                function.result.as_ref().is_some_and(WitType::has_lists).then_some(REALLOC)
            }
            Imported::Destroy(destructor) => destructor.as_deref(),
            Imported::Drop | Imported::NewHandle | Imported::Representation => None,
        }
    }
}

impl WitFunction {
    pub fn has_params_in_memory(&self) -> bool {
        self.params.flat > MAX_FLAT_PARAMS
    }

    pub fn has_result_in_memory(&self) -> bool {
        self.result.as_ref().is_some_and(|ty| ty.flat > MAX_FLAT_RESULTS)
    }
}

impl WitType {
    /// Strings count as lists.
    fn has_lists(&self) -> bool {
        match &self.kind {
            Kind::String | Kind::List(_) => true,
            Kind::Record(fields) | Kind::Tuple(fields) => fields.iter().any(|it| it.ty.has_lists()),
            Kind::Variant(it) | Kind::Option(it) => {
                it.cases.iter().filter_map(|(_, payload)| payload.as_ref()).any(WitType::has_lists)
            }
            _ => false,
        }
    }

    pub fn is_byte(&self) -> bool {
        self.kind == Kind::Unsigned && self.size == 1
    }
}

/// What people call a guest's import: `docs:reader/host#log`, or `log` if it is in no interface.
pub fn import_name(import: &Import) -> String {
    match import.module.as_str() {
        wit::ROOT => import.name.clone(),
        interface => format!("{}#{}", without_version(interface), import.name),
    }
}

fn is_command(export: &str) -> bool {
    export.starts_with("wasi:cli/run@0.2") && export.ends_with("#run")
}

/// For an interface's name, which a `#` and a function's may follow.
fn without_version(name: &str) -> String {
    match name.split_once('@') {
        Some((interface, rest)) => {
            format!("{interface}{}", rest.find('#').map_or("", |start| &rest[start..]))
        }
        None => name.to_owned(),
    }
}
