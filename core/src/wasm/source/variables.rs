//! Reads the static variables that DWARF describes.

use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, Operation};

use super::dwarf::{Reader, UnitRef, path_of, sections};
use crate::wasm::module::Module;

pub(super) type Entry<'a> = DebuggingInformationEntry<Reader<'a>>;

/// Ends the search in a type that contains itself.
pub(super) const DEEPEST_TYPE: u32 = 16;
const POINTER_BYTES: u64 = 4;

pub struct Variable {
    pub name: String,
    pub bytes: Range<u32>,
    /// The path and line of its definition.
    pub defined: Option<(String, u32)>,
}

pub(super) fn read(module: &Module) -> Vec<Variable> {
    let dwarf = sections(module);
    let mut variables = Vec::new();
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        // A broken unit costs only its own variables.
        let _ = dwarf.unit(header).and_then(|it| read_unit(it.unit_ref(&dwarf), &mut variables));
    }
    variables.sort_by_key(|variable| variable.bytes.start);
    variables
}

fn read_unit(unit: UnitRef<'_>, variables: &mut Vec<Variable>) -> gimli::Result<()> {
    let mut entries = unit.entries_raw(None)?;
    while !entries.is_empty() {
        let offset = entries.next_offset();
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        entries.skip_attributes(abbreviation.attributes())?;
        let has = |name| abbreviation.attributes().iter().any(|it| it.name() == name);
        if abbreviation.tag() == gimli::DW_TAG_variable && has(gimli::DW_AT_location) {
            variables.extend(variable(unit, unit.entry(offset)?));
        }
    }
    Ok(())
}

fn variable<'a>(unit: UnitRef<'a>, entry: Entry<'a>) -> Option<Variable> {
    let location = entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
    let mut operations = location.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    // What the linker dropped has the address 0 or -1.
    let start = u32::try_from(address).ok().filter(|&start| start > 0)?;
    let entry = referenced(unit, &entry, gimli::DW_AT_specification).unwrap_or(entry);
    let size = size_of(unit, &referenced(unit, &entry, gimli::DW_AT_type)?, DEEPEST_TYPE)?;
    let name = unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?;
    let defined = || {
        let header = unit.line_program.as_ref()?.header();
        let AttributeValue::FileIndex(file) = entry.attr_value(gimli::DW_AT_decl_file)? else {
            return None;
        };
        let line = entry.attr_value(gimli::DW_AT_decl_line)?.udata_value()?;
        Some((path_of(unit, header, header.file(file)?).ok()?, line as u32))
    };
    Some(Variable {
        name: name.to_string_lossy().into_owned(),
        bytes: start..start.checked_add(u32::try_from(size).ok()?)?,
        defined: defined(),
    })
}

pub(super) fn referenced<'a>(
    unit: UnitRef<'a>,
    entry: &Entry<'a>,
    name: gimli::DwAt,
) -> Option<Entry<'a>> {
    match entry.attr_value(name)? {
        AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
        _ => None,
    }
}

pub(super) fn size_of<'a>(unit: UnitRef<'a>, ty: &Entry<'a>, depth: u32) -> Option<u64> {
    if let Some(size) = ty.attr_value(gimli::DW_AT_byte_size) {
        return size.udata_value();
    } else if matches!(ty.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type) {
        return Some(POINTER_BYTES);
    }
    let mut size = size_of(unit, &referenced(unit, ty, gimli::DW_AT_type)?, depth.checked_sub(1)?)?;
    if ty.tag() == gimli::DW_TAG_array_type {
        let mut tree = unit.entries_tree(Some(ty.offset())).ok()?;
        let mut dimensions = tree.root().ok()?.children();
        while let Some(dimension) = dimensions.next().ok()? {
            let number = |name| dimension.entry().attr_value(name)?.udata_value();
            let last = || number(gimli::DW_AT_upper_bound)?.checked_add(1);
            size = size.checked_mul(number(gimli::DW_AT_count).or_else(last)?)?;
        }
    }
    Some(size)
}
