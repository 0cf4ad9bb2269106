//! The source positions that rustc puts in static data.

use std::ops::Range;

use super::{Form, Position};
use crate::diff::layout::Layout;

/// Two lines with their columns, or a `&str`, a line and a column.
const RECORD_BYTES: u64 = 16;
const PATH_LENGTHS: Range<u64> = 4..4096;
const LINES: Range<u64> = 1..1 << 20;
const COLUMNS: Range<u64> = 1..1 << 16;

/// Each `panic::Location` with its path, and the span of each test that libtest describes.
pub(super) fn positions(layout: &Layout) -> impl Iterator<Item = Position> {
    let symbols = || layout.module.functions.values().filter_map(|it| it.symbol.as_deref());
    let has_libtest = symbols().any(|symbol| symbol.contains("test_main_static"));
    let paths = layout.pointers.iter().filter_map(|&(_, at)| Some((at, path_at(layout, at)?)));
    paths.flat_map(move |(at, path)| {
        // In a `TestDesc`, the compiler may put the test's name between the path and the span.
        let mut spans = [at + 8, at + 16].into_iter().filter(|_| has_libtest);
        let record = match spans.find(|&span| is_span_of_name(layout, span)) {
            Some(span) => Some((span, Form::TestSpan)),
            None => line_and_column(layout, at + 8)
                .map(|(line, column)| (at, Form::Location { path: path.clone(), line, column })),
        };
        record.into_iter().flat_map(move |(start, form)| {
            let record = Position { bytes: start..start + RECORD_BYTES, form };
            [record, Position { bytes: path.clone(), form: Form::Path }]
        })
    })
}

/// The text of the `&str` at an address, if it is the path of a Rust file.
fn path_at(layout: &Layout, at: u64) -> Option<Range<u64>> {
    let (start, length) = (layout.contents.word(at), layout.contents.word(at + 4));
    let end = start + Some(length).filter(|it| PATH_LENGTHS.contains(it))?;
    (layout.contents.bytes(end - 3..end) == b".rs").then_some(start..end)
}

fn line_and_column(layout: &Layout, at: u64) -> Option<(u64, u64)> {
    let (line, column) = (layout.contents.word(at), layout.contents.word(at + 4));
    (LINES.contains(&line) && COLUMNS.contains(&column)).then_some((line, column))
}

/// A name begins and ends on one line, and no object begins inside its span.
fn is_span_of_name(layout: &Layout, at: u64) -> bool {
    let ends = line_and_column(layout, at).zip(line_and_column(layout, at + 8));
    ends.is_some_and(|(start, end)| start.0 == end.0 && start.1 < end.1)
        && layout.room(at) >= RECORD_BYTES
}
