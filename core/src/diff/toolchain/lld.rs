//! What LLVM's linker reveals, for C, C++, Rust and Zig alike: padded references, named segments,
//! and with `--emit-relocs` its symbols and relocations.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wasmparser::{
    BinaryReader, Linking, LinkingSectionReader, Operator, Parser, Payload, RelocSectionReader,
    RelocationEntry, RelocationType, SymbolFlags, SymbolInfo,
};

use super::{Facts, Kind, Symbol};
use crate::diff::layout::{initial_value, stack_top};
use crate::diff::outline::{each_instruction, ends_padded, trailing_number};
use crate::wasm::ir::{Bulk, Op};
use crate::wasm::module::{DataId, Item, Module, PAGE_BYTES, Placement};

pub(in crate::diff) const HEAP_ALIGNMENT: u64 = 16;
/// Where data begins, unless the stack comes first.
const GLOBAL_BASE: u64 = 1024;
const LANDMARKS: [&str; 5] =
    ["__data_end", "__heap_base", "__heap_end", "__stack_low", "__stack_high"];
/// A linked module uses its stack pointer or its data in one of its first few functions.
const FUNCTIONS_SEARCHED: usize = 256;
/// A constant this large takes five bytes anyway.
const FIVE_BYTES_UNPADDED: u64 = 1 << 27;

pub(super) fn describe(
    module: &Module,
    segments: &mut Vec<(DataId, Range<u64>)>,
    facts: &mut Facts,
) {
    if let Some(copied) = copied_segments(module) {
        segments.extend(copied.iter().cloned());
        (facts.copied_segments, facts.loader) = (copied, module.start);
    }
    let named =
        segments.iter().filter_map(|(id, bytes)| Some((module.data[*id].symbol.as_ref()?, bytes)));
    for (name, bytes) in named {
        facts.has_named_segments |= name.starts_with('.');
        facts.constants.extend(name.starts_with(".rodata").then(|| bytes.clone()));
    }
    let exported = module.exports.iter().filter_map(|(name, item)| match item {
        Item::Global(global) => Some((name, &module.globals[*global])),
        _ => None,
    });
    let named = module.globals.values().filter_map(|it| Some((it.symbol.as_ref()?, it)));
    for (name, global) in exported.chain(named) {
        let landmark = LANDMARKS.into_iter().find(|it| name.ends_with(it));
        facts.landmarks.extend(landmark.zip(Some(initial_value(module, &global.init) as u64)));
    }
    if has_current_relocations(module) {
        facts.relocations = data_relocations(module, segments);
        facts.symbols = symbols(module, segments).unwrap_or_default();
    }
}

/// Without segments, zeroed data lies beside the stack, if a linker made the module at all.
pub(super) fn start_of_zeroed_data(module: &Module) -> Option<u64> {
    stack_top(module).map(|top| if top.is_multiple_of(PAGE_BYTES) { top } else { GLOBAL_BASE })
}

/// Whether each address and table slot in the code takes five bytes, as the linker leaves them.
/// Calls do not count, since Go pads them and nothing else.
pub(in crate::diff) fn pads_references(module: &Module) -> bool {
    let defined = module.functions.iter().filter(|(_, function)| function.import.is_none());
    defined.take(FUNCTIONS_SEARCHED).any(|(function, _)| {
        let mut is_found = false;
        each_instruction(module, function, |operator, place| {
            let is_padded = ends_padded(&module.bytes[place]);
            is_found |= operator.is_some_and(|operator| match operator {
                Operator::GlobalGet { .. } => is_padded,
                _ => {
                    trailing_number(&operator).is_some_and(|it| is_padded_reference(it, is_padded))
                }
            });
        });
        is_found
    })
}

pub(in crate::diff) fn is_padded_reference(number: u64, takes_five_bytes: bool) -> bool {
    takes_five_bytes && number < FIVE_BYTES_UNPADDED
}

/// With shared memory, segments are passive, and a start function that the linker writes copies
/// each to its place. It is known by taking a lock first and by calling nothing.
fn copied_segments(module: &Module) -> Option<Vec<(DataId, Range<u64>)>> {
    let body = module.body(module.start.filter(|_| module.text.is_none())?);
    let ops = || body.instructions().map(|node| body.nodes[node].op);
    let is_loader = matches!(ops().next()?, Op::CheckAlignment(_))
        && !ops().any(|op| matches!(op, Op::Call { .. }));
    let copies = body.nodes.iter().filter_map(|(id, node)| {
        let Op::Bulk(Bulk::MemoryInit(_, data)) = node.op else { return None };
        let start = body.constant(body.operands(id)[0])? as u64;
        Some((data, start..start + module.data[data].bytes.len() as u64))
    });
    let copies = Vec::from_iter(copies);
    let passive = module.data.values().filter(|it| matches!(it.placement, Placement::Passive));
    (is_loader && !copies.is_empty() && copies.len() == passive.count()).then_some(copies)
}

fn data_relocations(
    module: &Module,
    segments: &[(DataId, Range<u64>)],
) -> Option<FxHashMap<u64, Kind>> {
    let section = Parser::new(0).parse_all(&module.bytes).find_map(|payload| match payload {
        Ok(Payload::DataSection(section)) => Some(section.range().start),
        _ => None,
    })?;
    let mut found = FxHashMap::default();
    for entry in relocations(module, "reloc.DATA")? {
        let kind = match entry.ty {
            RelocationType::MemoryAddrI32 | RelocationType::MemoryAddrI64 => Kind::Address,
            RelocationType::TableIndexI32 | RelocationType::TableIndexI64 => Kind::Slot,
            _ => return None,
        };
        let offset = section + entry.offset as usize;
        let (data, bytes) = segments.iter().find(|it| module.data[it.0].bytes.contains(&offset))?;
        found.insert(bytes.start + (offset - module.data[*data].bytes.start) as u64, kind);
    }
    Some(found)
}

fn symbols(module: &Module, segments: &[(DataId, Range<u64>)]) -> Option<Vec<Symbol>> {
    let section =
        LinkingSectionReader::new(BinaryReader::new(module.custom_section("linking")?, 0));
    let table = section.ok()?.subsections().find_map(|subsection| match subsection {
        Ok(Linking::SymbolTable(table)) => table.into_iter().collect::<Result<Vec<_>, _>>().ok(),
        _ => None,
    })?;
    let defined = |symbol: &SymbolInfo<'_>| match *symbol {
        SymbolInfo::Data { flags, name, symbol: Some(place) } if place.size > 0 => {
            let is_placed = !flags.intersects(SymbolFlags::ABSOLUTE | SymbolFlags::TLS);
            is_placed.then(|| (format!("{:#}", rustc_demangle::demangle(name)), place))
        }
        _ => None,
    };
    // The zeroed data has no segment, but the code that uses it gives its address away.
    let mut bases = FxHashMap::from_iter(segments.iter().map(|it| (it.0.as_u32(), it.1.start)));
    for entry in relocations(module, "reloc.CODE")? {
        use RelocationType::{MemoryAddrLeb, MemoryAddrLeb64, MemoryAddrSleb, MemoryAddrSleb64};
        if matches!(entry.ty, MemoryAddrLeb | MemoryAddrSleb | MemoryAddrLeb64 | MemoryAddrSleb64)
            && let Some(SymbolInfo::Data { symbol: Some(place), .. }) =
                table.get(entry.index as usize)
            && let Some(address) = padded_number(module, &entry)
        {
            let base = address.checked_add_signed(-entry.addend - i64::from(place.offset));
            bases.entry(place.index).or_insert(base.unwrap_or_default());
        }
    }
    let symbols = table.iter().filter_map(defined).filter_map(|(name, place)| {
        let start = bases.get(&place.index)? + u64::from(place.offset);
        let name = Some(name).filter(|name| !name.starts_with(".L"));
        Some(Symbol { name, bytes: start..start + u64::from(place.size) })
    });
    let mut symbols = Vec::from_iter(symbols);
    symbols.sort_by_key(|symbol| symbol.bytes.start);
    Some(symbols)
}

/// Tools that rewrite a module may keep these sections as they were. Then they no longer point to
/// padded numbers.
fn has_current_relocations(module: &Module) -> bool {
    let entries = relocations(module, "reloc.CODE").unwrap_or_default();
    !entries.is_empty() && entries.iter().all(|entry| padded_number(module, entry).is_some())
}

/// A section that would be empty is left out. One that is damaged gives nothing.
fn relocations(module: &Module, name: &str) -> Option<Vec<RelocationEntry>> {
    let Some(section) = module.custom_section(name) else { return Some(Vec::new()) };
    let entries = RelocSectionReader::new(BinaryReader::new(section, 0)).ok()?.entries();
    entries.into_iter().collect::<Result<_, _>>().ok()
}

fn padded_number(module: &Module, entry: &RelocationEntry) -> Option<u64> {
    let rest = module.bytes.get(module.code_section_start + entry.offset as usize..)?;
    let mut reader = BinaryReader::new(rest, 0);
    reader.read_var_u64().ok().filter(|_| matches!(reader.current_position(), 5 | 10))
}
