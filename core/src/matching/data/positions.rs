//! Recognises the source positions that compilers put in static data.

use std::ops::Range;

use super::{Contents, Image};

/// Rust's `panic::Location`: a path's address and length, a line and a column.
pub(super) const LOCATION_BYTES: u32 = 16;
const LONGEST_PATH: u32 = 4096;
const SOURCE_EXTENSIONS: &[&str] =
    &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "inc", "rs", "zig", "go", "ts"];

impl Image {
    /// The path of the panic location at an address, if there is one.
    pub(in crate::matching) fn location_at(&self, address: u32) -> Option<Range<u32>> {
        let field = |index: u32| self.contents.word(address.wrapping_add(4 * index));
        let start = Some(field(0)).filter(|start| self.statics.contains(start))?;
        let end = start.checked_add(Some(field(1)).filter(|it| (4..LONGEST_PATH).contains(it))?)?;
        let is_location = address.is_multiple_of(4)
            && self.contents.word(end - 4).to_le_bytes().ends_with(b".rs")
            && (1..1 << 20).contains(&field(2))
            && (1..1 << 16).contains(&field(3));
        is_location.then_some(start..end)
    }

    /// The NUL-terminated path of a source file at an address, as `__FILE__` leaves it.
    pub(in crate::matching) fn source_path_at(&self, address: u32) -> Option<String> {
        let text = self.contents.text(address).take(LONGEST_PATH as usize).collect();
        let path = String::from_utf8(text).ok()?;
        let (stem, extension) = file_name(&path).rsplit_once('.')?;
        let is_path = SOURCE_EXTENSIONS.contains(&extension)
            && !stem.is_empty()
            && !stem.contains([' ', '%', '*'])
            && !path.contains(char::is_control);
        is_path.then_some(path)
    }
}

pub(in crate::matching) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The table from which Go's runtime makes stack traces: names, paths and lines, by code address.
pub(in crate::matching) struct LineTable {
    pub start: u32,
    pub contents: Vec<u8>,
}

impl LineTable {
    /// Erases the table, and the slices of it that the module's descriptor holds.
    pub(super) fn take(memory: &mut Contents, data: Range<u32>) -> Option<LineTable> {
        const HEADER: [u32; 2] = [0xffff_fff1, 0x0801_0000];
        const SLICE_BYTES: u32 = 24;
        const SLICES: u32 = 6;
        let mut addresses =
            (data.start & !7..data.end.saturating_sub(8 + SLICES * SLICE_BYTES)).step_by(8);
        let start =
            addresses.clone().find(|&at| [memory.word(at), memory.word(at + 4)] == HEADER)?;
        let (descriptor, end) = addresses.find_map(|at| {
            let functions = at + 8 + 4 * SLICE_BYTES;
            let end = || memory.word(functions).checked_add(memory.word(functions + 8));
            let end = (memory.word(at) == start).then(end)??;
            (start < end && end <= data.end).then_some((at, end))
        })?;
        let contents = (start..end).map(|address| memory.byte(address)).collect();
        memory.erase(start..end);
        memory.erase(descriptor..descriptor + 8 + SLICES * SLICE_BYTES);
        Some(LineTable { start, contents })
    }
}
