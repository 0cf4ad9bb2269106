//! Recognises the source positions that compilers put in static data.

use std::ops::Range;

use super::Image;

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
