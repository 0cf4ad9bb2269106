//! What compilers and linkers are known to do. Each has a file here, and the rest of matching knows
//! them only through what this module exports.

mod assemblyscript;
mod clang;
mod emscripten;
mod go;
mod lld;
mod rustc;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::assemblyscript::{HEADER_BYTES, is_position_argument};
pub(super) use self::clang::path_before_argument;
pub(super) use self::emscripten::{has_minified_exports, packed_halves};
pub(super) use self::lld::{HEAP_ALIGNMENT, is_padded_reference, pads_references};
use super::Evidence;
use super::layout::{Contents, Layout, Use, memory_bytes, stack_top};
use crate::wasm::module::{DataId, FuncId, Module};
use crate::{Both, Side};

/// What a build's toolchain reveals of its layout.
#[derive(Default)]
pub(super) struct Facts {
    pub has_wide_pointers: bool,
    /// Every word of static data that is a reference, where the linker lists them.
    pub relocations: Option<FxHashMap<u64, Kind>>,
    /// Sorted.
    pub symbols: Vec<Symbol>,
    /// Whether each segment begins an object, and all that is not in `constants` can be written.
    pub has_named_segments: bool,
    pub constants: Vec<Range<u64>>,
    /// Addresses at which no object lies, but a part of the memory begins or ends.
    pub landmarks: BTreeMap<&'static str, u64>,
    /// By their first bytes.
    pub positions: BTreeMap<u64, Position>,
    /// Passive segments that `loader` copies to fixed addresses before anything else runs.
    pub copied_segments: Vec<(DataId, Range<u64>)>,
    pub loader: Option<FuncId>,
    /// A pointer to a function is its slot, followed by the number of a block in this many bits.
    pub block_bits: u32,
    /// Here a word may also be an offset from the start of the range, or a bare slot.
    pub type_descriptors: Range<u64>,
    /// A garbage collector's maps of pointers, eight bytes each. Nothing need refer to them.
    pub bitmaps: Range<u64>,
    /// Tables that follow from the code and the other data, with their addresses. They are taken
    /// out of the contents.
    pub derived_tables: Vec<(u64, Vec<u8>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Address,
    Slot,
}

pub(super) struct Symbol {
    /// Literals have none that a rebuild keeps.
    pub name: Option<String>,
    pub bytes: Range<u64>,
}

/// Static data that has the shape of a source position.
pub(super) struct Position {
    pub bytes: Range<u64>,
    pub form: Form,
}

#[derive(PartialEq)]
pub(super) enum Form {
    Path,
    /// A pointer to a path, with a line and a column.
    Location {
        path: Range<u64>,
        line: u64,
        column: u64,
    },
    /// The line in text such as `main.rs:12`.
    Digits,
    /// Where a test harness says that a test is. It shows that only when it lists tests.
    TestSpan,
}

impl Facts {
    /// Adds to `segments` those that the module puts in place itself.
    pub fn of_linker(module: &Module, segments: &mut Vec<(DataId, Range<u64>)>) -> Facts {
        let mut facts = Facts::default();
        lld::describe(module, segments, &mut facts);
        facts
    }
}

/// Where static data can be, the zeroed included. `segments` is sorted.
pub(super) fn find_statics(
    module: &Module,
    segments: &[Range<u64>],
    contents: &mut Contents,
    facts: &mut Facts,
) -> RangeInclusive<u64> {
    let data_end = segments.iter().map(|range| range.end).max();
    let start = segments.first().map(|range| range.start).or(lld::start_of_zeroed_data(module));
    let mut start = start.unwrap_or(u64::MAX);
    if let Some(end) = data_end
        && go::describe(module, contents, start..end, facts).is_some()
    {
        start = start.min(facts.type_descriptors.start);
    }
    let top = stack_top(module).filter(|&top| data_end.is_some_and(|end| top >= end));
    let end = top.map_or(memory_bytes(module), |top| top + assemblyscript::BYTES_PAST_STACK);
    start..=end.max(data_end.unwrap_or(0))
}

/// Where two overlap, the one with more structure stays.
pub(super) fn find_positions(layout: &Layout) -> BTreeMap<u64, Position> {
    let files = SourceFiles::of(layout);
    let mut positions = BTreeMap::<u64, Position>::new();
    for position in rustc::positions(layout).chain(clang::positions(layout, &files)) {
        let before = positions.range(..position.bytes.end).next_back();
        if before.is_none_or(|(_, before)| before.bytes.end <= position.bytes.start) {
            positions.insert(position.bytes.start, position);
        }
    }
    positions
}

impl Position {
    /// A position is proven if debug information says the same of an instruction that uses it.
    pub fn evidence(&self, layout: &Layout) -> Evidence {
        let module = &layout.module;
        let is_used_at = |path: &str, line: Option<u64>| {
            layout.uses_of(self.bytes.start).iter().any(|used| {
                let is_file = |file| module.path(file).ends_with(path);
                let frame = module.innermost_frame_in(used.offset, is_file);
                frame.is_some_and(|frame| line.is_none_or(|line| line == u64::from(frame.line)))
            })
        };
        Evidence::proven_if(match &self.form {
            Form::Path => is_used_at(text(layout, &self.bytes).trim_start_matches("./"), None),
            Form::Location { path, line, .. } => {
                is_used_at(file_name(&text(layout, path)), Some(*line))
            }
            Form::Digits => false,
            Form::TestSpan => true,
        })
    }

    /// Whether two positions can be versions of one. Paths may differ only in their folders.
    pub fn are_versions(positions: Both<&Position>, layouts: Both<&Layout>) -> bool {
        let path = |side: Side| text(layouts[side], &positions[side].bytes);
        positions.map(|it| std::mem::discriminant(&it.form)).agree()
            && (positions.old.form != Form::Path
                || file_name(&path(Side::Old)) == file_name(&path(Side::New)))
    }
}

/// Whether two numbers may follow from the places of the stack and the heap, in a build whose
/// references are not marked. `heaps` holds the addresses at which the heap may begin.
pub(super) fn follow_from_landmarks(
    layouts: Both<&Layout>,
    heaps: &[Both<u64>],
    numbers: Both<u64>,
) -> bool {
    let is_size = |&heap: &Both<u64>| emscripten::is_size_of_heap(layouts, heap, numbers);
    heaps.iter().any(is_size) || assemblyscript::is_beside_stack(layouts, heaps, numbers)
}

/// The names of the files that debug information lists.
struct SourceFiles<'a> {
    layout: &'a Layout,
    names: FxHashSet<&'a str>,
}

impl<'a> SourceFiles<'a> {
    fn of(layout: &'a Layout) -> SourceFiles<'a> {
        let names = layout.module.debug_info().files.values().map(|file| file_name(&file.path));
        SourceFiles { layout, names: names.collect() }
    }

    /// Whether text may name a source file. It does not if the code that uses it has debug
    /// information, which knows no such file.
    fn may_include(&self, bytes: &Range<u64>) -> bool {
        const EXTENSIONS: &[&str] =
            &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "inc", "rs", "zig", "go", "ts"];
        let (layout, path) = (self.layout, text(self.layout, bytes));
        let name = file_name(&path);
        let has_shape = name.rsplit_once('.').is_some_and(|(stem, extension)| {
            EXTENSIONS.contains(&extension) && !stem.is_empty() && !stem.contains([' ', '%', '*'])
        });
        let has_line =
            |used: &Use| layout.module.innermost_frame_in(used.offset, |_| true).is_some();
        has_shape
            && (self.names.contains(name) || !layout.nearest_uses(bytes.start).iter().any(has_line))
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn text(layout: &Layout, bytes: &Range<u64>) -> String {
    String::from_utf8_lossy(&layout.contents.bytes(bytes.clone())).into_owned()
}
