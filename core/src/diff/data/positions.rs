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
    pub(in crate::diff) fn location_at(&self, address: u32) -> Option<Range<u32>> {
        self.rust_path_at(address).filter(|_| self.is_line_and_column(address.wrapping_add(8)))
    }

    /// Whether a word is one of the lines and columns between which libtest says a test's name is.
    pub(super) fn is_in_span_of_test(&self, address: u32) -> bool {
        [0, 4, 8, 12].into_iter().map(|back| address.wrapping_sub(back)).any(|span| {
            let end = span.wrapping_add(8);
            self.is_line_and_column(span)
                && self.is_line_and_column(end)
                && self.contents.word(span) == self.contents.word(end)
                && [8, 16]
                    .into_iter()
                    .any(|back| self.rust_path_at(span.wrapping_sub(back)).is_some())
        })
    }

    /// Whether a byte is a digit of the line in text such as `main.rs:12`, as `dbg!` makes it.
    pub(super) fn is_in_spelled_line(&self, address: u32) -> bool {
        const LOOKBACK: u32 = 16;
        let text: Vec<u8> =
            (address.saturating_sub(LOOKBACK)..=address).map(|it| self.contents.byte(it)).collect();
        let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let name = text[..text.len() - digits].strip_suffix(b":").filter(|_| digits > 0);
        let extension = name.and_then(|name| name.rsplit(|&byte| byte == b'.').next());
        extension.is_some_and(|found| SOURCE_EXTENSIONS.iter().any(|it| it.as_bytes() == found))
    }

    /// The text of the `&str` at an address, if it is the path of a Rust file.
    fn rust_path_at(&self, address: u32) -> Option<Range<u32>> {
        let start =
            Some(self.contents.word(address)).filter(|start| self.statics.contains(start))?;
        let length = Some(self.contents.word(address.wrapping_add(4)));
        let end = start.checked_add(length.filter(|it| (4..LONGEST_PATH).contains(it))?)?;
        let is_path = self.contents.word(end - 4).to_le_bytes().ends_with(b".rs");
        (is_path && address.is_multiple_of(4)).then_some(start..end)
    }

    fn is_line_and_column(&self, address: u32) -> bool {
        (1..1 << 20).contains(&self.contents.word(address))
            && (1..1 << 16).contains(&self.contents.word(address.wrapping_add(4)))
    }

    /// The NUL-terminated path of a source file at an address, as `__FILE__` leaves it.
    pub(in crate::diff) fn source_path_at(&self, address: u32) -> Option<String> {
        // Rust's strings have no terminators, so most runs of text are long, and are no paths.
        let end = self.contents.first_zero(address..address.saturating_add(LONGEST_PATH))?;
        if !self.contents.word(end.wrapping_sub(4)).to_le_bytes().contains(&b'.') {
            return None;
        }
        let path = String::from_utf8(self.contents.text(address).collect()).ok()?;
        let (stem, extension) = file_name(&path).rsplit_once('.')?;
        let is_path = SOURCE_EXTENSIONS.contains(&extension)
            && !stem.is_empty()
            && !stem.contains([' ', '%', '*'])
            && !path.contains(char::is_control);
        is_path.then_some(path)
    }
}

pub(in crate::diff) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
