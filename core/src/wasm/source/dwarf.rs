//! Reads DWARF. Units are indexed at once; each one's lines and inlined calls wait until asked for.
//!
//! The addr2line crate was declined: linkers leave dead code at address 0, where its sequences
//! overlap live code, and its contexts cannot be shared between threads.

use std::ops::Range;
use std::sync::OnceLock;

use gimli::{AttributeValue, DebugInfoOffset, EndianSlice, LittleEndian};
use rustc_hash::FxHashMap;

use super::{DebugInfo, FileId, Location, SourceFile, entry_at, join_path};
use crate::wasm::module::Module;

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type UnitRef<'a> = gimli::UnitRef<'a, Reader<'a>>;

#[derive(Default)]
pub(super) struct Units {
    units: Vec<Unit>,
    /// Sorted by address, with the index of the unit that covers each range.
    ranges: Vec<(Range<u64>, usize)>,
}

struct Unit {
    offset: DebugInfoOffset,
    /// By the file's number in the unit's line program.
    files: Vec<Option<FileId>>,
    tables: OnceLock<Tables>,
}

/// Each entry holds from its address to the next entry's.
#[derive(Default)]
struct Tables {
    rows: Vec<(u64, Option<Location>)>,
    innermost_call: Vec<(u64, Option<usize>)>,
    calls: Vec<InlinedCall>,
}

struct InlinedCall {
    location: Option<Location>,
    outer: Option<usize>,
}

pub(super) fn read(module: &Module) -> DebugInfo {
    let mut info = DebugInfo::default();
    let mut file_ids = FxHashMap::default();
    let dwarf = sections(module);
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        // A broken unit costs only its own locations.
        let _ = dwarf
            .unit(header)
            .and_then(|unit| index_unit(unit.unit_ref(&dwarf), module, &mut info, &mut file_ids));
    }
    info.units.ranges.sort_by_key(|(range, _)| range.start);
    info
}

impl Units {
    pub(super) fn offset_of_unit_at(&self, address: u64) -> Option<DebugInfoOffset> {
        self.unit_at(address).map(|unit| unit.offset)
    }

    fn unit_at(&self, address: u64) -> Option<&Unit> {
        let after = self.ranges.partition_point(|(range, _)| range.start <= address);
        let covering = self.ranges[..after].last().filter(|(range, _)| range.contains(&address));
        covering.map(|(_, unit)| &self.units[*unit])
    }

    /// Innermost first. A unit that names no wanted file is not read, and gives nothing.
    pub(super) fn frames(
        &self,
        module: &Module,
        file_offset: u32,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> impl Iterator<Item = Location> {
        let address = u64::from(file_offset).saturating_sub(module.code_section_start as u64);
        let unit = self.unit_at(address);
        let unit = unit.filter(|unit| unit.has_file(is_wanted));
        unit.into_iter().flat_map(move |unit| {
            let tables = unit.tables(module);
            let innermost = entry_at(&tables.innermost_call, address);
            let calls = std::iter::successors(innermost, |&call| tables.calls[call].outer);
            let callers = calls.filter_map(|call| tables.calls[call].location);
            entry_at(&tables.rows, address).into_iter().chain(callers)
        })
    }

    /// Those of every unit that names a wanted file.
    pub(super) fn locations(
        &self,
        module: &Module,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> impl Iterator<Item = Location> {
        self.units.iter().filter(move |unit| unit.has_file(&is_wanted)).flat_map(move |unit| {
            let Tables { rows, calls, .. } = unit.tables(module);
            rows.iter().map(|row| row.1).chain(calls.iter().map(|call| call.location)).flatten()
        })
    }
}

pub(super) fn sections(module: &Module) -> gimli::Dwarf<Reader<'_>> {
    let Ok(dwarf) = gimli::Dwarf::load(|section| {
        let bytes = module.custom_section(section.name()).unwrap_or_default();
        Ok::<_, std::convert::Infallible>(EndianSlice::new(bytes, LittleEndian))
    });
    dwarf
}

/// Linkers give the code that they dropped the address 0, -1 or -2.
fn is_live(address: u64, module: &Module) -> bool {
    address > 0 && address < module.bytes.len() as u64
}

fn live_ranges(
    mut ranges: gimli::RangeIter<Reader<'_>>,
    module: &Module,
) -> gimli::Result<Vec<Range<u64>>> {
    let mut live = Vec::new();
    while let Some(range) = ranges.next()? {
        if is_live(range.begin, module) && range.begin < range.end {
            live.push(range.begin..range.end);
        }
    }
    Ok(live)
}

fn index_unit(
    unit: UnitRef<'_>,
    module: &Module,
    info: &mut DebugInfo,
    file_ids: &mut FxHashMap<String, FileId>,
) -> gimli::Result<()> {
    let ranges = live_ranges(unit.unit_ranges()?, module)?;
    let (Some(program), Some(offset)) = (&unit.line_program, unit.header.debug_info_offset())
    else {
        return Ok(());
    };
    if ranges.is_empty() {
        return Ok(());
    }
    let header = program.header();
    let mut files = Vec::new();
    for number in 0..=header.file_names().len() as u64 {
        // Before DWARF 5, file 0 is no file.
        let Some(file) = header.file(number).filter(|_| number > 0 || header.version() >= 5) else {
            files.push(None);
            continue;
        };
        let path = path_of(unit, header, file)?;
        let md5 = Some(*file.md5()).filter(|digest| header.file_has_md5() && *digest != [0; 16]);
        let id = file_ids.entry(path).or_insert_with_key(|path| {
            info.files.push(SourceFile { md5, ..SourceFile::at(path.clone()) })
        });
        files.push(Some(*id));
    }
    let index = info.units.units.len();
    info.units.ranges.extend(ranges.into_iter().map(|range| (range, index)));
    info.units.units.push(Unit { offset, files, tables: OnceLock::new() });
    Ok(())
}

pub(super) fn path_of<'a>(
    unit: UnitRef<'a>,
    header: &gimli::LineProgramHeader<Reader<'a>>,
    file: &gimli::FileEntry<Reader<'a>>,
) -> gimli::Result<String> {
    let directory = file.directory(header).filter(|_| file.directory_index() > 0);
    let directory = directory.map(|it| unit.attr_string(it)).transpose()?;
    let parts = [unit.comp_dir, directory, Some(unit.attr_string(file.path_name())?)];
    Ok(join_path(parts.iter().flatten().map(Reader::to_string_lossy)))
}

impl Unit {
    fn has_file(&self, is_wanted: impl Fn(FileId) -> bool) -> bool {
        self.files.iter().flatten().copied().any(is_wanted)
    }

    fn tables(&self, module: &Module) -> &Tables {
        self.tables.get_or_init(|| self.read_tables(module).unwrap_or_default())
    }

    fn read_tables(&self, module: &Module) -> gimli::Result<Tables> {
        let dwarf = sections(module);
        let unit = dwarf.unit(dwarf.unit_header(self.offset)?)?;
        let mut tables = Tables { rows: self.read_rows(&unit, module)?, ..Tables::default() };
        let spans = self.read_inlined_calls(unit.unit_ref(&dwarf), module, &mut tables.calls)?;
        tables.innermost_call = flatten(spans);
        Ok(tables)
    }

    fn location(&self, file: u64, line: u64, column: u64) -> Option<Location> {
        let file = (*self.files.get(usize::try_from(file).ok()?)?)?;
        Some(Location { file, line: line as u32, column: column as u32 })
    }

    fn read_rows(
        &self,
        unit: &gimli::Unit<Reader<'_>>,
        module: &Module,
    ) -> gimli::Result<Vec<(u64, Option<Location>)>> {
        let mut table = Vec::new();
        let Some(mut rows) = unit.line_program.clone().map(|it| it.rows()) else {
            return Ok(table);
        };
        let mut sequence_is_live = None;
        while let Some((_, row)) = rows.next_row()? {
            if *sequence_is_live.get_or_insert_with(|| is_live(row.address(), module)) {
                let column = match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => column.get(),
                };
                let location =
                    self.location(row.file_index(), row.line().map_or(0, u64::from), column);
                table.push((row.address(), location.filter(|_| !row.end_sequence())));
            }
            sequence_is_live.take_if(|_| row.end_sequence());
        }
        // A sequence's end sorts before the start of the next one at the same address.
        table.sort_by_key(|(address, location)| (*address, location.is_some()));
        Ok(table)
    }

    /// Fills `calls`, and gives the address ranges of each.
    fn read_inlined_calls(
        &self,
        unit: UnitRef<'_>,
        module: &Module,
        calls: &mut Vec<InlinedCall>,
    ) -> gimli::Result<Vec<(Range<u64>, usize)>> {
        let mut spans = Vec::new();
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut dead_function_depth = None;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            while open.pop_if(|(depth, _)| *depth >= entry.depth()).is_some() {}
            dead_function_depth.take_if(|depth| *depth >= entry.depth());
            let ranges = || live_ranges(unit.die_ranges(entry)?, module);
            if dead_function_depth.is_some() {
                continue;
            } else if entry.tag() == gimli::DW_TAG_subprogram && ranges()?.is_empty() {
                dead_function_depth = Some(entry.depth());
            } else if entry.tag() == gimli::DW_TAG_inlined_subroutine {
                let number = |name| match entry.attr_value(name) {
                    Some(AttributeValue::FileIndex(index)) => index,
                    value => value.and_then(|value| value.udata_value()).unwrap_or(0),
                };
                let [file, line, column] =
                    [gimli::DW_AT_call_file, gimli::DW_AT_call_line, gimli::DW_AT_call_column]
                        .map(number);
                spans.extend(ranges()?.into_iter().map(|range| (range, calls.len())));
                let outer = open.last().map(|(_, call)| *call);
                open.push((entry.depth(), calls.len()));
                calls.push(InlinedCall { location: self.location(file, line, column), outer });
            }
        }
        Ok(spans)
    }
}

/// Turns nested spans, of which the inner have higher numbers, into the innermost at each address.
fn flatten(spans: Vec<(Range<u64>, usize)>) -> Vec<(u64, Option<usize>)> {
    let edges = spans
        .into_iter()
        .flat_map(|(range, call)| [(range.start, true, call), (range.end, false, call)]);
    let mut edges: Vec<_> = edges.collect();
    edges.sort_unstable();
    let mut open = std::collections::BTreeSet::new();
    let table = edges.into_iter().map(|(address, opens, call)| {
        if opens {
            open.insert(call)
        } else {
            open.remove(&call)
        };
        (address, open.last().copied())
    });
    table.collect()
}
