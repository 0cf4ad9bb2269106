//! Takes the guest module out of a component.

use std::ops::Range;

use wasm_encoder::{CustomSection, Section};
use wasmparser::{CanonicalFunction, CanonicalOption, KnownCustom, Name, Parser, Payload};

use super::{SECTION, wit};
use crate::wasm::module::{LoadError, Module, explain_invalid};

/// What a component holds, at any depth.
#[derive(Default)]
struct Parts<'a> {
    modules: Vec<CoreModule<'a>>,
    /// Those of the outermost component.
    custom_sections: Vec<(&'a str, &'a [u8])>,
    has_other_encoding: bool,
}

struct CoreModule<'a> {
    bytes: Range<usize>,
    name: Option<&'a str>,
    /// Adapters and shims come after their guest, and have neither a memory nor data of their own.
    is_guest: bool,
}

/// Gives the guest, with a section that holds its WIT types.
pub(in crate::wasm) fn unbundle(name: &str, component: &[u8]) -> Result<Vec<u8>, LoadError> {
    let refuse = |cause: String| LoadError { module: name.to_owned(), cause };
    let parts = Parts::read(component).map_err(|error| refuse(explain_invalid(&error)))?;
    let mut bytes = component[parts.guest().map_err(refuse)?].to_vec();
    if parts.has_other_encoding {
        return Err(refuse("it passes strings as UTF-16, and only UTF-8 is supported".to_owned()));
    }
    let guest = Module::from_binary(name, bytes.clone(), None)?;
    let types = wit::describe(component, &guest).map_err(refuse)?.to_section();

    // A debug file is appended to whatever file it lies beside.
    let is_debug = |name: &str| name.starts_with(".debug_") || name.starts_with("wasm-ripple.");
    let debug_sections = parts.custom_sections.into_iter().filter(|(name, _)| is_debug(name));
    for (name, data) in [(SECTION, &types[..])].into_iter().chain(debug_sections) {
        CustomSection { name: name.into(), data: data.into() }.append_to(&mut bytes);
    }
    Ok(bytes)
}

impl<'a> Parts<'a> {
    fn read(component: &'a [u8]) -> wasmparser::Result<Parts<'a>> {
        let mut parts = Parts::default();
        // For each component that is open, whether it has had a module yet.
        let mut components = vec![false];
        let mut is_in_module = false;
        for payload in Parser::new(0).parse_all(component) {
            match (payload?, parts.modules.last_mut().filter(|_| is_in_module)) {
                (Payload::End(_), Some(_)) => is_in_module = false,
                (Payload::MemorySection(_) | Payload::DataSection(_), Some(module)) => {
                    module.is_guest = true;
                }
                (Payload::CustomSection(section), Some(module)) => {
                    module.name = module.name.or(module_name(section.as_known()));
                }
                (Payload::ModuleSection { unchecked_range: bytes, .. }, _) => {
                    let is_guest = components.pop() == Some(false);
                    components.push(true);
                    parts.modules.push(CoreModule { bytes, name: None, is_guest });
                    is_in_module = true;
                }
                (Payload::ComponentSection { .. }, _) => components.push(false),
                (Payload::End(_), None) => _ = components.pop(),
                (Payload::CustomSection(section), None) if components.len() == 1 => {
                    parts.custom_sections.push((section.name(), section.data()));
                }
                (Payload::ComponentCanonicalSection(functions), _) => {
                    for function in functions {
                        parts.has_other_encoding |= has_other_encoding(&function?);
                    }
                }
                _ => {}
            }
        }
        Ok(parts)
    }

    fn guest(&self) -> Result<Range<usize>, String> {
        let guests = Vec::from_iter(self.modules.iter().enumerate().filter(|(_, it)| it.is_guest));
        let name = |(index, module): &(usize, &CoreModule<'_>)| match module.name {
            Some(name) => format!("`{name}`"),
            None => format!("module {index}"),
        };
        match guests[..] {
            [] => Err("it is a component with no code, such as a WIT package".to_owned()),
            [(_, guest)] => Ok(guest.bytes.clone()),
            _ => Err(format!(
                "it is a composition of several guests ({}); give the component of one of them",
                Vec::from_iter(guests.iter().map(name)).join(", ")
            )),
        }
    }
}

fn module_name(section: KnownCustom<'_>) -> Option<&str> {
    let KnownCustom::Name(mut names) = section else { return None };
    match names.next()? {
        Ok(Name::Module { name, .. }) => Some(name),
        _ => None,
    }
}

fn has_other_encoding(function: &CanonicalFunction) -> bool {
    let (CanonicalFunction::Lift { options, .. } | CanonicalFunction::Lower { options, .. }) =
        function
    else {
        return false;
    };
    options.iter().any(|it| matches!(it, CanonicalOption::UTF16 | CanonicalOption::CompactUTF16))
}
