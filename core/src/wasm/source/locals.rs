//! Reads the names of one function's local variables, and where each is kept.

use std::ops::Range;

use gimli::{AttributeValue, Expression, Operation};
use wasmparser::{BinaryReader, Name, NameSectionReader};

use super::dwarf::{Reader, UnitRef, sections};
use super::variables::{DEEPEST_TYPE, Entry, referenced, size_of};
use crate::wasm::module::{FuncId, Module};

/// Those of enclosing scopes come before those of what is inlined into them.
pub struct Locals(Vec<Local>);

struct Local {
    name: String,
    home: Home,
    depth: isize,
}

enum Home {
    /// Bytes counted from the function's own stack pointer, and the file offsets at which that holds.
    Frame { bytes: Range<i64>, code: Range<u64> },
    /// Optimised code reuses a wasm local sooner than DWARF says, so only the file offset at which
    /// the variable moves in can be trusted. A local that the name section names has none.
    Local { index: u32, from: Option<u64> },
}

impl Locals {
    /// From DWARF, or else from the name section. What is broken is left out.
    pub fn of(module: &Module, function: FuncId) -> Locals {
        let mut locals = Vec::new();
        let _ = read_dwarf(module, function, &mut locals);
        locals.sort_by_key(|local| local.depth);
        locals.extend(named(module, function).into_iter().flatten());
        Locals(locals)
    }

    /// The name and bytes of the variable that a byte of the frame belongs to, at a file offset.
    pub fn in_frame(&self, byte: i64, offset: u64) -> Option<(&str, Range<i64>)> {
        self.0.iter().find_map(|local| match &local.home {
            Home::Frame { bytes, code } if bytes.contains(&byte) && code.contains(&offset) => {
                Some((&*local.name, bytes.clone()))
            }
            _ => None,
        })
    }

    /// Where objects start in the frame. A variable that is a field of another starts none.
    pub fn frame_starts(&self) -> Vec<i64> {
        let mut homes = Vec::from_iter(self.0.iter().filter_map(|local| match &local.home {
            Home::Frame { bytes, .. } => Some((bytes.start, bytes.end)),
            Home::Local { .. } => None,
        }));
        homes.sort_unstable();
        let mut covered = i64::MIN;
        homes.retain(|&(start, end)| {
            let is_outermost = start >= covered;
            covered = covered.max(end);
            is_outermost
        });
        homes.into_iter().map(|(start, _)| start).collect()
    }

    /// The variable that is assigned by setting a wasm local just before a file offset.
    pub fn in_local(&self, local: u32, offset: u64) -> Option<&str> {
        let is_home = |it: &&Local| matches!(it.home, Home::Local { index, from } if index == local && from.is_none_or(|it| it == offset));
        self.0.iter().find(is_home).map(|local| &*local.name)
    }
}

fn named(module: &Module, function: FuncId) -> Option<impl Iterator<Item = Local>> {
    let section = NameSectionReader::new(BinaryReader::new(module.custom_section("name")?, 0));
    let functions = section.map_while(Result::ok).find_map(|subsection| match subsection {
        Name::Local(functions) => Some(functions),
        _ => None,
    });
    let locals =
        functions?.into_iter().map_while(Result::ok).find(|it| it.index == function.as_u32());
    Some(locals?.names.into_iter().map_while(Result::ok).map(|it| Local {
        name: it.name.to_owned(),
        home: Home::Local { index: it.index, from: None },
        depth: 0,
    }))
}

fn read_dwarf(module: &Module, function: FuncId, locals: &mut Vec<Local>) -> Option<()> {
    let base = module.code_section_start as u64;
    let address = (module.functions[function].code.end as u64).checked_sub(base + 1)?;
    let dwarf = sections(module);
    let header = dwarf.unit_header(module.debug_info().units.offset_of_unit_at(address)?).ok()?;
    let unit = dwarf.unit(header).ok()?;
    let unit = unit.unit_ref(&dwarf);

    let mut entries = unit.entries();
    let depth = loop {
        let entry = entries.next_dfs().ok()??;
        if entry.tag() == gimli::DW_TAG_subprogram && covers(unit, entry, address) {
            break entry.depth();
        }
    };
    while let Some(entry) = entries.next_dfs().ok()?.filter(|entry| entry.depth() > depth) {
        if matches!(entry.tag(), gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter) {
            let _ = read_variable(unit, entry, base, locals);
        }
    }
    Some(())
}

/// What the linker dropped is left at address 0.
fn covers<'a>(unit: UnitRef<'a>, entry: &Entry<'a>, address: u64) -> bool {
    let Ok(mut ranges) = unit.die_ranges(entry) else { return false };
    let mut ranges = std::iter::from_fn(|| ranges.next().ok()?);
    ranges.any(|it| it.begin > 0 && (it.begin..it.end).contains(&address))
}

fn read_variable<'a>(
    unit: UnitRef<'a>,
    entry: &Entry<'a>,
    base: u64,
    locals: &mut Vec<Local>,
) -> Option<()> {
    let origin = referenced(unit, entry, gimli::DW_AT_abstract_origin);
    let declared = origin.as_ref().unwrap_or(entry);
    let name = unit.attr_string(declared.attr_value(gimli::DW_AT_name)?).ok()?;
    let ty = referenced(unit, declared, gimli::DW_AT_type);
    let size = ty.and_then(|ty| size_of(unit, &ty, DEEPEST_TYPE)).unwrap_or(1);
    let mut add = |location: Expression<Reader<'a>>, code: Range<u64>| {
        let home = match location.operations(unit.encoding()).next() {
            Ok(Some(Operation::FrameOffset { offset })) => {
                Home::Frame { bytes: offset..offset.saturating_add_unsigned(size), code }
            }
            Ok(Some(Operation::WasmLocal { index })) => {
                Home::Local { index, from: Some(code.start) }
            }
            _ => return,
        };
        let name = name.to_string_lossy().into_owned();
        locals.push(Local { name, home, depth: entry.depth() });
    };
    match entry.attr_value(gimli::DW_AT_location)? {
        AttributeValue::Exprloc(location) => add(location, 0..u64::MAX),
        list => {
            let mut list = unit.attr_locations(list).ok()??;
            while let Some(gimli::LocationListEntry { range, data }) = list.next().ok()? {
                add(data, range.begin.saturating_add(base)..range.end.saturating_add(base));
            }
        }
    }
    Some(())
}
