//! What a test put out: for one build, or for two side by side.

use std::collections::BTreeMap;

use imara_diff::{Algorithm, Diff, InternedInput};
use ripple_core::Both;
use ripple_core::report::RunReport;
use ripple_core::suite::outputs::{Ending, Outputs};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{BOLD, FAINT, NEW, OLD, count, limit_advice, text};

const COLUMN_WIDTH: usize = 44;
const ROWS_SHOWN: usize = 12;
const CONTEXT_LINES: u32 = 1;

pub fn run(report: &RunReport) -> String {
    let mut out = String::new();
    for test in &report.tests {
        out += &format!(
            "{BOLD}{}{BOLD:#}: {}\n",
            text(&test.name),
            text(&test.outputs.ending.to_string())
        );
        for ((_, name), content) in
            parts(&test.outputs).iter().filter(|((_, name), _)| name != "ending")
        {
            out += &format!("  {FAINT}{}{FAINT:#}\n", text(name));
            out.extend(lines(content).map(|line| format!("    {}\n", printable(line))));
        }
    }
    out += &limit_advice(report.tests.iter().map(|test| &test.outputs.ending));
    let succeeded =
        report.tests.iter().filter(|test| test.outputs.ending == Ending::SUCCESS).count();
    let interrupted = if report.interrupted { " Interrupted before the other tests." } else { "" };
    out + &format!(
        "{BOLD}{succeeded} of {} ended with status 0.{interrupted}{BOLD:#}\n",
        count(report.tests.len(), "test")
    )
}

/// Shows what differs, or everything if nothing does.
pub fn side_by_side(outputs: &Both<Outputs>) -> String {
    side_by_side_as("old", outputs)
}

/// The same, with another heading for the old side.
pub fn side_by_side_as(old_name: &str, outputs: &Both<Outputs>) -> String {
    let parts = outputs.as_ref().map(parts);
    let names: std::collections::BTreeSet<_> = parts.old.keys().chain(parts.new.keys()).collect();
    let mut table = Vec::new();
    for key in names {
        let contents = parts.as_ref().map(|parts| parts.get(key).map_or(&[][..], Vec::as_slice));
        if outputs.agree() || !contents.agree() {
            let names = std::iter::once(text(&key.1)).chain(std::iter::repeat(String::new()));
            table.extend(names.zip(rows(contents)));
        }
    }
    let name_width = table.iter().map(|(name, _)| name.width()).max().unwrap_or(0);
    let old_width =
        table.iter().map(|(_, row)| row.cells.old.width()).max().unwrap_or(0).max(old_name.len());
    let heading = if outputs.agree() { "The outputs are the same." } else { "The outputs differ." };
    let mut out = format!(
        "{BOLD}{heading}{BOLD:#}\n  {}  {BOLD}{}   new{BOLD:#}\n",
        pad("", name_width),
        pad(old_name, old_width)
    );
    for (name, Row { cells, differs }) in table {
        let (name, old, new) = (pad(&name, name_width), pad(&cells.old, old_width), cells.new);
        out += &match differs {
            true => format!("  {FAINT}{name}{FAINT:#}  {OLD}{old}{OLD:#} ≠ {NEW}{new}{NEW:#}\n"),
            false => format!("  {FAINT}{name}{FAINT:#}  {old}   {new}\n"),
        };
    }
    out
}

/// Each output that is not empty, as lines of text, under its rank and its name.
fn parts(outputs: &Outputs) -> BTreeMap<(u8, String), Vec<u8>> {
    let results: String = outputs.results.iter().map(|result| format!("{result}\n")).collect();
    let streams = [
        ("results", results.as_bytes()),
        ("stdout", &outputs.stdout),
        ("stderr", &outputs.stderr),
        ("imports", &outputs.imports),
    ];
    let streams = (0..).zip(streams).filter(|(_, (_, bytes))| !bytes.is_empty());
    let mut parts: BTreeMap<_, _> =
        streams.map(|(rank, (name, bytes))| ((rank, name.to_owned()), bytes.to_vec())).collect();
    for (path, contents) in &outputs.files {
        let contents = contents
            .as_deref()
            .map_or(&b"(removed)"[..], |bytes| if bytes.is_empty() { b"(empty)" } else { bytes });
        parts.insert((u8::MAX - 1, format!("file {path}")), contents.to_vec());
    }
    parts.insert((u8::MAX, "ending".to_owned()), outputs.ending.to_string().into_bytes());
    parts
}

struct Row {
    cells: Both<String>,
    differs: bool,
}

fn rows(contents: Both<&[u8]>) -> Vec<Row> {
    let lines: Both<Vec<&[u8]>> = contents.map(|content| lines(content).collect());
    let mut input = InternedInput::<&[u8]>::default();
    input.update_before(lines.old.iter().copied());
    input.update_after(lines.new.iter().copied());
    let edits = Diff::compute(Algorithm::Myers, &input);

    let same = |line: &&[u8]| Row {
        cells: Both::from_fn(|_| shorten(&printable(line), COLUMN_WIDTH)),
        differs: false,
    };
    let mut rows = Vec::new();
    let mut shown_until = 0;
    for hunk in edits.hunks().take(ROWS_SHOWN + 1) {
        let context =
            hunk.after.start.saturating_sub(CONTEXT_LINES).max(shown_until)..hunk.after.start;
        rows.extend((context.start > shown_until).then(|| same(&"…".as_bytes())));
        rows.extend(lines.new[context.start as usize..context.end as usize].iter().map(same));
        shown_until = hunk.after.end;
        let mut numbers = Both { old: hunk.before, new: hunk.after };
        let pairs = std::iter::repeat_with(|| {
            Both::from_fn(|side| Some(lines[side][numbers[side].next()? as usize]))
        });
        rows.extend(
            pairs
                .take_while(|pair| *pair != Both::default())
                .take(ROWS_SHOWN + 1)
                .map(differing_row),
        );
    }
    if contents.agree() {
        rows.extend(lines.new.iter().take(ROWS_SHOWN + 1).map(same));
    }
    if rows.len() > ROWS_SHOWN {
        rows.splice(ROWS_SHOWN.., [same(&"…".as_bytes())]);
    }
    rows
}

/// Long lines are shown from just before the first place where they differ.
fn differing_row(lines: Both<Option<&[u8]>>) -> Row {
    let mut cells = lines.map(|line| line.map(printable).unwrap_or_default());
    if cells.agree() {
        cells =
            lines.map(|line| line.map(|line| line.escape_ascii().to_string()).unwrap_or_default());
    }
    let alike =
        cells.old.chars().zip(cells.new.chars()).take_while(|(old, new)| old == new).count();
    let skipped = if alike < COLUMN_WIDTH * 3 / 4 { 0 } else { alike - COLUMN_WIDTH / 4 };
    let cut = |cell: String| {
        (skipped > 0)
            .then_some('…')
            .into_iter()
            .chain(cell.chars().skip(skipped))
            .collect::<String>()
    };
    Row { cells: cells.map(|cell| shorten(&cut(cell), COLUMN_WIDTH)), differs: true }
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split_inclusive(|&byte| byte == b'\n')
}

fn printable(line: &[u8]) -> String {
    text(&String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line)))
}

pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

pub fn shorten(text: &str, width: usize) -> String {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used < width
    };
    if text.width() <= width {
        text.to_owned()
    } else {
        text.chars().take_while(fits).chain(['…']).collect()
    }
}
